"""Where a map's free run ends. Its cycle is a closed curve, and seldom a whole number of steps."""

from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.limit_cycle import (
    LimitCycle,
    NoCycle,
    extent,
    has_stopped,
    returns,
    unsettled,
)
from oscdesign.models.discrete import DiscreteNet
from oscdesign.models.interface import run
from oscdesign.values import Array

LOOPS = 200
_LOOK = 50  # loops; the last look must stay on one curve throughout
_ON_CURVE = 0.003  # RMS distance from the curve, as a share of its extent
_FEWEST_STEPS = 6  # in a lap; fewer do not outline a curve
_LAPS, _ALIGNING = 30, 10  # for the exponents, and before them


@dataclass(frozen=True, eq=False)
class InvariantCurve(LimitCycle):
    """`states` are evenly spaced in phase. `multipliers` holds exp(λ · period) for the two largest
    Lyapunov exponents λ. The first belongs to the phase: it is 1, or less where the map locks to
    a whole number of steps.
    """

    @property
    def floquet(self) -> float:
        return float(self.multipliers[1])

    @property
    def stable(self) -> bool:
        # The first cannot exceed 1 on a closed curve, so any excess measures the error.
        return bool(self.floquet < 1 - 1e-3 - 2 * max(self.multipliers[0] - 1, 0))


def find_curve(net: DiscreteNet, period_guess: float) -> InvariantCurve | NoCycle:
    """Run 200 loops from `net.start`, as a map can follow its target long and then leave."""
    states, steps = net.start[None], max(_FEWEST_STEPS, round(period_guess / net.dt))
    for _ in range(LOOPS // _LOOK):
        states = run(net, states[-1], net.dt, _LOOK * steps)
        if ending := has_stopped(states[-steps:]):
            return ending
    ago = returns(states[:-1], states[-1] - states[-3])
    # A curve may pass close to itself, so the nearest return is not always a whole lap.
    for count, rough in enumerate(ago[:3], 1):
        laps = len(ago) // count
        lap = ago[laps * count - 1] / round(ago[laps * count - 1] / rough)
        if _FEWEST_STEPS <= lap < len(states) / 3 and (curve := _closed(states, lap)) is not None:
            found = InvariantCurve(
                curve, lap * net.dt, _multipliers(net, states[-1], lap, extent(curve))
            )
            return found if found.stable else NoCycle.UNSETTLED
    return unsettled(states)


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


def _multipliers(net: DiscreteNet, x: Array, lap: float, scale: float) -> Array:
    """Benettin's method: carry two offsets along, and make them orthonormal after each lap."""
    nudge, growth = 1e-6 * scale, []
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(net.size, 2)))[0].T
    for steps in np.diff(np.round(lap * np.arange(_ALIGNING + _LAPS + 1)).astype(int)):
        ends = run(net, np.vstack([x, x + nudge * basis, x - nudge * basis]), net.dt, steps)[-1]
        ahead, behind = np.split(ends[1:], 2)
        orthonormal, stretch = np.linalg.qr((ahead - behind).T / (2 * nudge))
        x, basis = ends[0], orthonormal.T
        growth.append(np.log(np.abs(np.diag(stretch)) + 1e-300))
    # A net with one state has no direction across its curve.
    return np.sort(np.r_[np.exp(np.mean(growth[_ALIGNING:], axis=0)), 0])[::-1][:2]
