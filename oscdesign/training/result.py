"""What every method returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from oscdesign.analysis.performance import Performance, p_ss_figures
from oscdesign.errors import InputError
from oscdesign.orbits.attractor import Attractor
from oscdesign.recordings.inspection import Inspection
from oscdesign.systems.net import Net
from oscdesign.targets.target import Target
from oscdesign.training.accuracy import Accuracy
from oscdesign.values import Array

_POINTS = 150
_NO_ACCURACY = {"peak_error": None, "overshoot": None}


@dataclass(frozen=True, eq=False)
class History:
    """The course of training. Its errors are training errors, not those of a free run.

    Teacher forcing counts `time` in cycles of the target and keeps `weights`, shaped
    (times, n, n). Direct design counts steps and keeps the number of `neurons` at each.
    A discrete net counts cycles, and has its free run's `p_ss` at each. `kept` is the cycle whose
    checkpoint became the net, unless the final weights did.
    """

    time: Array
    error: Array
    weights: Array | None = None
    shape_cost: Array | None = None  # E_h, for hybrid forcing
    neurons: Array | None = None
    p_ss: Array | None = None
    kept: int | None = None

    def to_notes(self) -> dict[str, Any]:
        """For the model file: enough points for a picture, without a large net's weights."""
        count = len(self.time)
        some = np.unique(np.linspace(0, count - 1, min(count, _POINTS)).astype(int))
        series = {name: a for name, a in vars(self).items() if isinstance(a, np.ndarray)}
        if self.weights is not None and self.weights[0].size > 16:
            del series["weights"]
        rounded = np.vectorize(lambda x: float(f"{x:.4g}") if np.isfinite(x) else None, [object])
        return {name: rounded(a[some]).tolist() for name, a in series.items()} | {"kept": self.kept}

    @classmethod
    def from_notes(cls, notes: Any) -> Self:
        """An empty one, if there are none."""
        try:
            parts = {"time": [], "error": [], **(notes or {})}
            kept = parts.pop("kept", None)
            series = {name: np.array(values, float) for name, values in parts.items()}
            if len(set(map(len, series.values()))) > 1:
                raise ValueError("its lists differ in length")
            return cls(**series, kept=None if kept is None else int(kept))
        except (TypeError, ValueError) as error:
            raise InputError(f'the model\'s "history" is damaged ({error}): delete it') from None


class AtCommand(NamedTuple):
    """The free run at one recording's command."""

    command: float
    target: Target
    period: float
    error: float


@dataclass(frozen=True, eq=False, repr=False)
class FitResult:
    """A net and what its free run measured. Figures of the cycle are None if there is none."""

    model: Net
    target: Target
    method: str
    history: History
    performance: Performance
    cycle: Attractor | None = None
    error: float | None = None
    reach: float | None = None
    kick: float | None = None
    accuracy: Accuracy | None = None
    forced: tuple[int, ...] = ()
    on_sinusoids: bool = False  # the neurons themselves trace the shape
    misses: tuple[str, ...] = ()  # each says what fell short
    advice: str = ""  # what to try if anything did
    remarks: tuple[str, ...] = ()
    recording: Inspection | None = None  # how the target was read
    cycles_to_lock: float | None = None  # the longest that limbs take, from random starts
    load_error: float | None = None  # of their sense of load, as a share of its wanted response
    commands: tuple[AtCommand, ...] = ()

    plot: ClassVar[Callable[..., Any]]  # `oscdesign.methods` attaches it

    @property
    def passed(self) -> bool:
        return not self.misses

    @property
    def neurons(self) -> int:
        return self.model.neurons

    @property
    def free(self) -> tuple[int, ...]:
        return tuple(i for i in range(self.neurons) if i not in self.forced)

    @property
    def period(self) -> float | None:
        return self.cycle.period if self.cycle else None

    @property
    def floquet(self) -> float | None:
        return self.cycle.floquet if self.cycle else None

    @property
    def p_ss(self) -> float:
        return self.performance.p_ss

    @property
    def scatter(self) -> float | None:
        """Between the recording's cycles, on the scale of `error`."""
        return self.recording.scatter if self.recording else None

    @property
    def closing_gap(self) -> float | None:
        """How far a single recorded cycle ended from its start, on the same scale."""
        return self.recording.closing_gap if self.recording else None

    @property
    def dropped(self) -> dict[str, str]:
        """The recording's columns that are not outputs, and why."""
        return self.recording.dropped if self.recording else {}

    def figures(self) -> dict[str, Any]:
        """The measured figures, ready for JSON."""
        return {
            "method": self.method,
            "passed": self.passed,
            "misses": list(self.misses),
            "neurons": self.neurons,
            "period": self.period,
            "error": self.error,
            **(self.accuracy.figures() if self.accuracy else _NO_ACCURACY),
            "scatter": self.scatter,
            "standard_error": self.recording and self.recording.standard_error,
            "closing_gap": self.closing_gap,
            "dropped": self.dropped,
            **p_ss_figures(self.performance),
            "floquet": self.floquet,
            "reach": self.reach,
            "kick": self.kick,
            **self._own_figures(),
        }

    def _own_figures(self) -> dict[str, Any]:
        """Those that only a limb network, or a net with commands, has."""
        figures: dict[str, Any] = {}
        if self.cycles_to_lock is not None:
            cycles = self.cycles_to_lock if self.cycles_to_lock < np.inf else None
            figures |= {"cycles_to_lock": cycles, "load_error": self.load_error}
        if self.commands:
            keys = "command", "period", "error"
            figures["commands"] = [{k: getattr(each, k) for k in keys} for each in self.commands]
        return figures
