"""What a free run can end on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.values import Array

FIXED_POINT, CYCLE, OTHER = "fixed point", "cycle", "other"
STABLE, UNSTABLE, UNCERTAIN = "stable", "unstable", "uncertain"
UNDECIDED, DIVERGED = -1, -2  # the labels of starts that reach no attractor


@dataclass(frozen=True, eq=False, repr=False)
class Attractor:
    """A fixed point, a cycle, or `other`: a torus or chaos. Fields that do not apply are None.

    `states` has one row for a fixed point, even phases from phase 0 for a cycle, and otherwise a
    sample of a long run. `exponents` are the largest Lyapunov exponents, per unit of time.
    """

    kind: str
    states: Array
    verdict: str = STABLE
    eigenvalues: Array | None = None  # of the Jacobian at a fixed point
    exponents: Array | None = None
    period: float | None = None
    steps: float | None = None  # in a map's period
    multipliers: Array | None = None
    floquet: float | None = None  # the largest non-trivial multiplier
    floquet_error: float | None = None

    def __repr__(self) -> str:
        period = "" if self.period is None else f", period={self.period:.6g}"
        return f"Attractor({self.verdict} {self.kind}{period})"

    @property
    def has_phase(self) -> bool:
        """Whether a kick can shift its phase for good. A map locked to whole steps has none."""
        if self.multipliers is None or self.steps is None:
            return self.kind == CYCLE
        return bool(self.multipliers[0] > max(0.9, self.floquet or 0))

    @property
    def amplitudes(self) -> Array:
        """Half of each state's range."""
        smooth = self.kind == CYCLE and len(self.states) > 16
        states = (
            fourier.resample(self.states, max(1024, len(self.states))) if smooth else self.states
        )
        return np.ptp(states, axis=0) / 2

    @property
    def lags(self) -> Array:
        """How far each state's first harmonic is behind that of the first that moves, in cycles.

        It is NaN for a state with no first harmonic.
        """
        first = fourier.harmonics(self.states)[1]
        moving = np.abs(first) > 1e-6 * np.abs(first).max()
        lags = np.round(np.angle(first[moving.argmax()] * first.conj()) / (2 * np.pi), 9) % 1
        return np.where(moving, lags, np.nan)

    def figures(self) -> dict[str, Any]:
        """Ready for JSON. A complex number is [real, imaginary]."""
        found: dict[str, Any] = {"kind": self.kind, "verdict": self.verdict}
        if self.kind == FIXED_POINT:
            return found | {
                "state": self.states[0].tolist(),
                "eigenvalues": _pairs(self.eigenvalues),
            }
        found |= {
            "centre": self.states.mean(axis=0).tolist(),
            "amplitudes": self.amplitudes.tolist(),
        }
        if self.exponents is not None:
            found["lyapunov"] = self.exponents.tolist()
        if self.steps is not None:
            found["rotation_rate"] = 1 / self.steps
        if self.kind == CYCLE:
            found |= {key: getattr(self, key) for key in ("period", "floquet", "floquet_error")}
            found["multipliers"] = _pairs(self.multipliers)
            found["phase_lags"] = [None if np.isnan(lag) else lag for lag in self.lags.tolist()]
        return found


def verdict_on(value: float, limit: float, error: float) -> str:
    """Stable if the value is under the limit, unless its error could change that."""
    return UNCERTAIN if abs(value - limit) <= error else STABLE if value < limit else UNSTABLE


def _pairs(values: Array | None) -> list[list[float]]:
    return [] if values is None else np.c_[values.real, values.imag].tolist()
