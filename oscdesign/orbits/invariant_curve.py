"""Where a map's free run ends. Its cycle is a closed curve, and seldom a whole number of steps."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from oscdesign.orbits.limit_cycle import (
    LimitCycle,
    NoCycle,
    extent,
    has_stopped,
    returns,
    unsettled,
)
from oscdesign.orbits.lyapunov import exponents
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.system import Tracer, run, trace
from oscdesign.values import Array

LOOPS = 200
_LOOK = 50  # loops; the last look must stay on one curve throughout
_ON_CURVE = 0.003  # RMS distance from the curve, as a share of its extent
_FEWEST_STEPS = 6  # in a lap; fewer do not outline a curve
_LAPS, _ALIGNING = 30, 10  # for the exponents, and before them
_PARTS = 4  # of a lap, so that a strong contraction is not lost in rounding


@dataclass(frozen=True, eq=False)
class InvariantCurve(LimitCycle):
    """`states` are evenly spaced in phase. `multipliers` holds exp(λ · period) for the largest
    Lyapunov exponents λ. The first belongs to the phase: it is 1, or less where the map locks to
    a whole number of steps.
    """

    @property
    def floquet(self) -> float:
        return float(self.multipliers[1]) if len(self.multipliers) > 1 else 0.0

    @property
    def error(self) -> float:
        # The first cannot exceed 1 on a closed curve, so any excess measures the error.
        return float(5e-4 + max(self.multipliers[0] - 1, 0))


def find_curve(net: DiscreteNet, period_guess: float) -> InvariantCurve | NoCycle:
    """Run 200 loops from `net.start`, as a map can follow its target long and then leave."""
    states, steps = net.start[None], max(_FEWEST_STEPS, round(period_guess / net.dt))
    for _ in range(LOOPS // _LOOK):
        states = run(net, states[-1], net.dt, _LOOK * steps)
        if ending := has_stopped(states[-steps:]):
            return ending
    curve = curve_through(net, partial(trace, net), states)
    if curve is None:
        return unsettled(states)
    return curve if curve.stable else NoCycle.UNSETTLED


def curve_through(net: DiscreteNet, tracer: Tracer, states: Array) -> InvariantCurve | None:
    """The closed curve that all these states of a run are on, if there is one."""
    ago = returns(states[:-1], states[-1] - states[-3])
    # A curve may pass close to itself, so the nearest return is not always a whole lap.
    for count, rough in enumerate(ago[:3], 1):
        longest = ago[len(ago) // count * count - 1]
        lap = longest / round(longest / rough)
        if _FEWEST_STEPS <= lap < len(states) / 3 and (curve := _closed(states, lap)) is not None:
            ends = lap * np.arange(1, _PARTS * (_ALIGNING + _LAPS) + 1) / _PARTS
            rates = exponents(tracer, states[-1], net.dt, ends, _PARTS * _ALIGNING, extent(curve))
            return InvariantCurve(curve, lap * net.dt, np.exp(rates * lap * net.dt))
    return None


def _closed(states: Array, lap: float) -> Array | None:
    """One lap at even phases, if the whole run keeps to it."""
    # Importing SciPy takes longer than loading a model and scoring it.
    from scipy.interpolate import make_interp_spline

    known = int(lap) + 12
    spline = make_interp_spline(np.arange(known) - 5, states[-known:], k=5)
    since = np.arange(len(states)) - (len(states) - known + 5)
    distance = np.linalg.norm(spline(since % lap) - states, axis=1)
    if np.sqrt(np.mean(distance**2)) > _ON_CURVE * extent(states):
        return None
    return spline(np.linspace(0, lap, round(lap), endpoint=False))
