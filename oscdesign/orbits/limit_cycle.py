"""Where a flow's free run ends, and its Floquet multipliers if that is a cycle."""

from dataclasses import dataclass
from enum import Enum
from functools import partial

import numpy as np

from oscdesign.errors import SolveError
from oscdesign.numerics import fourier
from oscdesign.orbits.attractor import STABLE, verdict_on
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.system import RUNAWAY, Tracer, run, trace
from oscdesign.values import Array

# Ever longer looks at the run, in guessed periods.
_LOOKS = (3, 6, 12, 24, 48, 96, 192)
_MAX_LOOK = 20_000  # steps
# A run has come round when it is back within this share of its extent.
_CLOSE = 0.05
_NEWTON_STEPS = 8


class NoCycle(Enum):
    """The other ways a run can end. Each value finishes the sentence "In a free run it …"."""

    FIXED_POINT = "ends on a fixed point"
    DIVERGED = "diverges"
    STIFF = "is too stiff to integrate"
    UNSETTLED = "does not settle on a stable cycle"


@dataclass(frozen=True, eq=False)
class LimitCycle:
    """`states[k]` is at time k · period / len(states). `multipliers` has the trivial one too."""

    states: Array
    period: float
    multipliers: Array
    step_error: float = 0.0  # in `floquet`, where that has been measured

    @property
    def dt(self) -> float:
        return self.period / len(self.states)

    @property
    def floquet(self) -> float:
        """The largest non-trivial multiplier: the share of a small offset left after a period."""
        trivial = np.abs(self.multipliers - 1).argmin()
        return float(np.abs(np.delete(self.multipliers, trivial)).max())

    @property
    def error(self) -> float:
        """The trivial multiplier is exactly 1, so its distance from 1 measures the error."""
        return max(float(np.abs(self.multipliers - 1).min()), self.step_error)

    @property
    def verdict(self) -> str:
        return verdict_on(self.floquet, 1, 1e-6 + 2 * self.error)

    @property
    def stable(self) -> bool:
        return self.verdict == STABLE


def find_cycle(net: ContinuousNet, period_guess: float) -> LimitCycle | NoCycle:
    """Run from `net.start` until it settles. A cycle is refined by Newton's method."""
    try:
        dt = net.time_step(period_guess)
    except SolveError:
        return NoCycle.STIFF
    x, steps = net.start, round(period_guess / dt)
    for loops in _LOOKS:
        states = run(net, x, dt, loops * steps)
        x = states[-1]
        if ending := has_stopped(states[-steps:]):
            return ending
        for lap in returns(states, net.velocity(x))[:1]:
            cycle = refine(net, partial(trace, net), x, lap * dt, int(np.ceil(lap)))
            if cycle is not None and cycle.stable:
                return cycle
        if 2 * len(states) > _MAX_LOOK:
            break
    return unsettled(states)


def extent(states: Array) -> float:
    return float(np.linalg.norm(np.ptp(states, axis=0)))


def has_stopped(loop: Array) -> NoCycle | None:
    """How the run has ended, if its last loop shows that it has."""
    size = np.abs(loop[-1]).max()
    if not size < RUNAWAY:
        return NoCycle.DIVERGED
    return NoCycle.FIXED_POINT if extent(loop) < 1e-7 * (1 + size) else None


def unsettled(states: Array) -> NoCycle:
    """The end of a run that has not closed. A steady shrinking is a weakly damped fixed point."""
    first, second, third = np.log([extent(part) for part in np.array_split(states, 3)])
    spirals_in = first - second > 0.1 and second - third > 0.8 * (first - second)
    return NoCycle.FIXED_POINT if spirals_in else NoCycle.UNSETTLED


def returns(states: Array, heading: Array, close: float = _CLOSE) -> Array:
    """How many steps ago the run passed its final state with this heading, the latest first."""
    offset = states[:-1] - states[-1]
    side = offset @ heading
    before = np.flatnonzero((side[:-1] < 0) & (side[1:] >= 0))
    part = side[before] / (side[before] - side[before + 1])
    crossing = offset[before] + part[:, None] * (offset[before + 1] - offset[before])
    near = np.linalg.norm(crossing, axis=1) < close * extent(states[len(states) // 2 :])
    return len(offset) - (before + part)[near][::-1]


def refine(
    net: ContinuousNet, tracer: Tracer, near: Array, period: float, steps: int
) -> LimitCycle | None:
    """Solve flow(x, period) = x for a state close to `near`, if there is one."""
    size, x = net.size, near
    for _ in range(_NEWTON_STEPS):
        states, monodromy = _lap_with_monodromy(tracer, x, period, steps)
        gap, width = states[-1] - x, extent(states)
        if not np.abs(monodromy).max() < RUNAWAY:
            return None
        if np.linalg.norm(gap) < 1e-9 * width:
            # An offset that turns on each lap can make several laps pass for one.
            sizes = np.linalg.norm(fourier.harmonics(states)[1:], axis=1)
            if (laps := int(np.gcd.reduce(np.flatnonzero(sizes > 1e-5 * sizes.max()) + 1))) > 1:
                return refine(net, tracer, x, period / laps, steps // laps + 1)
            return LimitCycle(states, period, np.linalg.eigvals(monodromy))
        # The last row pins the phase: the state may not slide along the cycle.
        system = np.block(
            [[monodromy - np.eye(size), net.velocity(states[-1])[:, None]], [net.velocity(x), 0]]
        )
        change = np.linalg.lstsq(system, np.r_[-gap, 0])[0]
        x, period = x + change[:size], period + change[size]
        # A long jump may land on a cycle that this run would never reach.
        if np.linalg.norm(x - near) > _CLOSE * width or abs(change[size]) > period / 4:
            return None
    return None


def _lap_with_monodromy(tracer: Tracer, x: Array, period: float, steps: int) -> tuple[Array, Array]:
    """One lap's states, and the derivative of its end by its start, from central differences."""
    nudge = 1e-5 * max(np.abs(x).max(), 1e-3)
    nudges = nudge * np.eye(len(x))
    states, ends = tracer(np.vstack([x, x + nudges, x - nudges]), period / steps, steps)
    ahead, behind = np.split(ends[1:], 2)
    return states, (ahead - behind).T / (2 * nudge)
