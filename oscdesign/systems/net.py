"""What a net of either family holds beside its dynamics."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.systems.readout import Readout
from oscdesign.systems.system import NEAR_ORIGIN
from oscdesign.targets.target import Target
from oscdesign.values import Array, names, numbered, numbers, positive

if TYPE_CHECKING:
    from oscdesign.runtime.stepper import Stepper


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Net(ABC):
    """An immutable `Model`. `dataclasses.replace` gives a changed copy.

    A fit fills in `x0` (on the cycle, at the target's phase 0), the measured `period`, the
    `target`, and `notes`, which holds how the net was made and any other keys of its file.
    """

    readout: Readout
    channels: tuple[str, ...]
    x0: Array | None
    period: float | None
    target: Target | None
    notes: Mapping[str, Any]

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
    @abstractmethod
    def size(self) -> int:
        """The length of the state."""

    @property
    @abstractmethod
    def likely_period(self) -> float:
        """The measured period, or else a guess."""

    @abstractmethod
    def time_step(self, period: float) -> float: ...

    @abstractmethod
    def advance(self, x: Array, dt: float) -> Array: ...

    @abstractmethod
    def outputs(self, x: Array) -> Array: ...

    @abstractmethod
    def drift(self, x: Array) -> Array:
        """Where the state is heading: a flow's velocity, or the change in a map's step."""

    @property
    def neurons(self) -> int:
        return self.size

    @property
    def layout(self) -> str:
        return f"{self.neurons} neurons"

    @property
    def start(self) -> Array:
        return np.full(self.size, NEAR_ORIGIN) if self.x0 is None else self.x0

    def near_origin(self, target: Target) -> Array:
        return np.full(self.size, NEAR_ORIGIN)

    def stepper(self, dt: float, **options: Any) -> "Stepper":
        """This net inside a control loop. The options are those of `Stepper`."""
        from oscdesign.runtime.stepper import Stepper

        return Stepper(cast(Any, self), dt, **options)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, atomically."""
        from oscdesign.systems.model_file import save

        save(self, path)
