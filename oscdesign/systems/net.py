"""What a net of either family holds beside its dynamics."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.systems import pytree
from oscdesign.systems.readout import Readout
from oscdesign.systems.system import NEAR_ORIGIN, System
from oscdesign.targets.target import Target
from oscdesign.values import Array, names, numbered, numbers, positive, unchecked

if TYPE_CHECKING:
    from oscdesign.runtime.loop.stepper import Stepper


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Net(System):
    """An immutable system with a readout. `dataclasses.replace` gives a changed copy.

    A fit fills in `x0` (on the cycle, at the target's phase 0), the measured `period`, the
    `target`, and `notes`, which holds how the net was made and any other keys of its file.
    """

    readout: Readout
    channels: tuple[str, ...]
    x0: Array | None
    period: float | None
    target: Target | None
    notes: Mapping[str, Any]

    single_precision = True
    # `oscdesign.methods` attaches these.
    save: ClassVar[Callable[..., None]]
    stepper: ClassVar[Callable[..., "Stepper"]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        pytree.register(cls)

    def _fill(
        self,
        width: int,
        readout: Readout | None,
        channels: tuple[str, ...] | None,
        x0: ArrayLike | None,
        period: float | None,
        target: Target | None,
        notes: Mapping[str, Any] | None,
    ) -> None:
        """Check and set these fields, once `size` is known. The readout takes `width` values."""
        kinds = {
            "readout": (readout, Readout),
            "target": (target, Target),
            "notes": (notes, Mapping),
        }
        for name, (value, kind) in kinds.items():
            if value is not None and not isinstance(value, kind):
                raise InputError(f"`{name}` must be a {kind.__name__}, not {type(value).__name__}")
        if channels is None:
            channels = numbered("y", len(readout.offset)) if readout else numbered("x", width)
        readout = readout or Readout(np.eye(width), np.zeros(width))
        numbers("the readout matrix", readout.matrix, (len(readout.offset), width))
        # The class is frozen, so its fields cannot be assigned one by one.
        vars(self).update(
            readout=readout,
            channels=names("channels", channels, len(readout.offset)),
            x0=None if x0 is None else numbers("x0", x0, (self.size,)),
            period=None if period is None else positive("period", period),
            target=target,
            notes=dict(notes or {}),
        )

    def __repr__(self) -> str:
        period = "" if self.period is None else f", period={self.period:.6g}"
        shown = self.channels if len(self.channels) <= 8 else f"{len(self.channels)}"
        return f"{type(self).__name__}({self.layout}, channels={shown}{period})"

    @property
    def neurons(self) -> int:
        return self.size

    @property
    def layout(self) -> str:
        return f"{self.neurons} neurons"

    @property
    def start(self) -> Array:
        return np.full(self.size, NEAR_ORIGIN) if self.x0 is None else self.x0

    @property
    def moving(self) -> Array:
        return np.abs(self.readout.matrix).max(axis=1) > 0

    def spoilt(self, spoil: Any) -> Self:
        matrix = self.readout.matrix
        if not np.array_equal(matrix, np.eye(*matrix.shape)):
            # Channels have units of their own, so each row of the readout has its own scale.
            matrix = np.array([spoil(row) for row in matrix])
        return unchecked(super().spoilt(spoil), readout=Readout(matrix, self.readout.offset))

    def in_numpy(self) -> Self:
        """With checked NumPy arrays in place of those that JAX has put in."""
        readout = Readout(self.readout.matrix, self.readout.offset)
        x0 = None if self.x0 is None else numbers("x0", self.x0, (None,))
        return unchecked(self.with_params(self.params), readout=readout, x0=x0)
