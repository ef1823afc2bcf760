"""What a free run can end on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.numerics.curves import FEWEST_POINTS, extent, nearest_on_curve, turns_in
from oscdesign.systems.box import Box
from oscdesign.systems.system import System
from oscdesign.values import Array

FIXED_POINT, CYCLE, OTHER = "fixed point", "cycle", "other"
TORUS, CHAOS, NEUTRAL = "torus", "chaos", "neutral"  # the types of `other`
STABLE, UNSTABLE, UNCERTAIN = "stable", "unstable", "uncertain"
NAMES = {TORUS: "torus", CHAOS: "chaos", NEUTRAL: "continuum of cycles"}
UNDECIDED, DIVERGED = -1, -2  # the labels of starts that reach no attractor
NEAR = 0.02  # a start this close to an attractor, in the box's units, has converged
LOCKED = 0.9  # a map whose phase has a smaller multiplier is locked to whole steps
_LEAST_ERROR = 5e-7  # of a multiplier
_FEWEST_SMOOTH = 17  # states of a cycle; fewer do not say what lies between them


@dataclass(frozen=True, eq=False, repr=False)
class Attractor:
    """A fixed point, a cycle, or `other`. Fields that do not apply are None.

    The `type` of an `other` is `torus`, `chaos`, or `neutral` for a continuum of cycles.
    `states` has one row for a fixed point, even phases from phase 0 for a cycle, and otherwise a
    sample of a long run. `exponents` are the largest Lyapunov exponents, per unit of time.
    """

    kind: str
    states: Array
    verdict: str = STABLE
    eigenvalues: Array | None = None  # of the Jacobian at a fixed point
    exponents: Array | None = None
    exponent_errors: Array | None = None
    type: str | None = None
    period: float | None = None
    steps: float | None = None  # in a map's period
    multipliers: Array | None = None
    floquet: float | None = None  # the largest non-trivial multiplier
    floquet_error: float | None = None

    @classmethod
    def cycle(
        cls,
        states: Array,
        period: float,
        multipliers: Array,
        floquet: float,
        error: float,
        steps: float | None = None,
    ) -> Self:
        floquet, error = float(floquet), max(float(error), _LEAST_ERROR)
        verdict, figures = (
            verdict_on(floquet, 1, error),
            (period, steps, multipliers, floquet, error),
        )
        return cls(CYCLE, states, verdict, None, None, None, None, *figures)

    def __repr__(self) -> str:
        period = "" if self.period is None else f", period={self.period:.6g}"
        return f"Attractor({self.verdict} {self.type or self.kind}{period})"

    @property
    def has_phase(self) -> bool:
        """Whether a kick can shift its phase for good. A map locked to whole steps has none."""
        if self.multipliers is None or self.steps is None:
            return self.kind == CYCLE
        return bool(np.abs(self.multipliers[0]) > max(LOCKED, self.floquet or 0))

    @property
    def is_locked(self) -> bool:
        """Whether it is a map's orbit of whole steps, and its states are exactly those."""
        return self.steps == len(self.states) and not self.has_phase

    @property
    def is_gradual(self) -> bool:
        """Whether a run passes along it in small steps, and does not jump about."""
        return (self.steps or np.inf) >= FEWEST_POINTS * turns_in(self.states)

    @property
    def rotation_rate(self) -> float | None:
        """A map's turns in a step."""
        return self.steps and (turns_in(self.states) if self.is_locked else 1) / self.steps

    @property
    def multiplier_errors(self) -> Array | None:
        if self.multipliers is None or self.exponent_errors is None or self.period is None:
            return None
        return np.abs(self.multipliers) * np.expm1(
            np.minimum(self.exponent_errors * self.period, 9)
        )

    @property
    def is_smooth(self) -> bool:
        """Whether its states sample a closed curve, and can be interpolated."""
        if self.steps is None:
            return self.kind == CYCLE
        return len(self.states) >= _FEWEST_SMOOTH and (self.has_phase or self.is_gradual)

    def decay(self, slowest: float) -> float:
        """The share of an offset lost in a lap. For a fixed point, its rate in the slowest time."""
        if self.kind == FIXED_POINT and self.exponents is not None:
            return -self.exponents[0] * slowest
        return 1 - (self.floquet or 0)

    def laps_to_shrink(self, share: float) -> int:
        """How many it takes a small offset from this cycle to shrink to that share."""
        return int(np.ceil(np.log(share) / np.log(np.clip(self.floquet or 0, 1e-9, 1 - 1e-9))))

    def at_phases(self, count: int) -> Array:
        """At least so many states, if it is smooth."""
        if len(self.states) >= count or not self.is_smooth:
            return self.states
        return fourier.resample(self.states, count)

    def passes(self, state: Array, within: float) -> bool:
        """Whether it comes this near the state, as a share of its extent."""
        [distance], _ = nearest_on_curve(state[None], self.at_phases(1024))
        return bool(distance * np.sqrt(len(state)) < within * extent(self.states))

    def shifted(self, phase: float) -> Self:
        """The same cycle, with its states starting `phase` cycles later."""
        count = len(self.states)
        if not self.is_locked:
            return replace(self, states=fourier.resample(self.states, count, phase))
        return replace(self, states=np.roll(self.states, -round(phase * count), axis=0))

    def from_phase_0(self, system: System) -> Self:
        """That is by x0, if x0 is on it or is said to be, or else the first moving state's peak."""
        states = system.box.scaled(self.at_phases(1024))
        if system.x0 is not None and (system.period or self.passes(system.start, within=0.01)):
            _, [phase] = nearest_on_curve(system.box.scaled(system.start)[None], states)
            return self.shifted(phase)
        height = states[:, np.argmax(np.ptp(states, axis=0) > 1e-6 * extent(states))]
        return self.shifted(fourier.peak(height))

    @property
    def amplitudes(self) -> Array:
        """Half of each state's range."""
        return np.ptp(self.at_phases(1024), axis=0) / 2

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
            found["state"] = self.states[0].tolist()
            return found | {"eigenvalues": _pairs(self.eigenvalues)}
        found["centre"] = self.states.mean(axis=0).tolist()
        found["amplitudes"] = self.amplitudes.tolist()
        if self.type is not None:
            found["type"] = self.type
        if self.exponents is not None and self.exponent_errors is not None:
            found["lyapunov"] = self.exponents.tolist()
            found["lyapunov_errors"] = self.exponent_errors.tolist()
        if self.multiplier_errors is not None:
            found["multiplier_errors"] = self.multiplier_errors.tolist()
        if self.steps is not None:
            found["rotation_rate"] = self.rotation_rate
        if self.kind == CYCLE:
            found |= {key: getattr(self, key) for key in ("period", "floquet", "floquet_error")}
            found["multipliers"] = _pairs(self.multipliers)
            found["phase_lags"] = [None if np.isnan(lag) else lag for lag in self.lags.tolist()]
        return found


def verdict_on(value: float, limit: float, error: float) -> str:
    """Stable if the value is under the limit, unless twice its error could change that."""
    if abs(value - limit) <= 2 * error + 1e-8:
        return UNCERTAIN
    return STABLE if value < limit else UNSTABLE


def safe_radius(kind: str, states: Array, decay: Array | float, box: Box) -> Array:
    """How near a run must be to count as caught, in the box's units, for one attractor or many.

    A weak one may have the edge of its basin close by.
    """
    if kind == FIXED_POINT:
        return NEAR * np.minimum(1, 3 * np.sqrt(np.maximum(0, decay)))
    return np.minimum(NEAR, 0.05 * extent(box.scaled(states))) * np.minimum(1, 3 * decay)


def _pairs(values: Array | None) -> list[list[float]]:
    return [] if values is None else np.c_[values.real, values.imag].tolist()
