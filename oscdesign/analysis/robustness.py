"""How firmly a cycle holds: the reach of its basin, and the outputs' answer to a kick."""

import numpy as np

from oscdesign import fourier
from oscdesign.analysis.limit_cycle import LimitCycle
from oscdesign.analysis.performance import matching_outputs
from oscdesign.models.interface import Model
from oscdesign.targets.target import Target
from oscdesign.values import Array

STARTS = 256
KICKS = 128
_MIN_LOOPS, _MAX_LOOPS = 40, 1000
_ARRIVED = 0.02  # RMS distance from the cycle, in standard deviations
_CURVE_POINTS = 1024


def reach(model: Model, cycle: LimitCycle, loops: int | None = None, width: float = 2) -> float:
    """The share of random starts that arrive on the cycle within `loops` periods.

    Starts are normal about the cycle's mean, `width` times as wide as the cycle in each neuron. By
    default they get 40 periods, or for a weak cycle the time that shrinks an offset 10,000-fold.
    """
    if loops is None:
        needed = np.log(1e-4) / np.log(max(cycle.floquet, 1e-9))
        loops = int(np.clip(needed, _MIN_LOOPS, _MAX_LOOPS))
    centre, spread = cycle.states.mean(axis=0), _spread(cycle)
    curve = (fourier.resample(cycle.states, _CURVE_POINTS) - centre) / spread
    x = centre + width * spread * np.random.default_rng(1).normal(size=(STARTS, len(centre)))
    arrived = 0
    for _ in range(loops):
        before = x
        with np.errstate(over="ignore", invalid="ignore"):
            # The odd step has each look catch a start at a new phase, not at one sharp corner.
            for _ in range(len(cycle.states) + 1):
                x = model.advance(x, cycle.dt)
            on_cycle = _distance((x - centre) / spread, curve) < _ARRIVED
            # Starts that rest on a fixed point, or have diverged, need no more work.
            moving = np.abs((x - before) / spread).max(axis=1) > 1e-8
        x, arrived = x[moving & ~on_cycle], arrived + int(on_cycle.sum())
        if not len(x):
            break
    return arrived / STARTS


def kick_response(model: Model, cycle: LimitCycle, target: Target) -> float:
    """How far the outputs stray from their cycle after a random kick of 10% to every neuron.

    It is the median over kicks of the peak RMS distance, in the target's standard deviations.
    """
    rng, steps = np.random.default_rng(2), len(cycle.states)
    x = rng.choice(cycle.states, KICKS)
    x = x + 0.1 * _spread(cycle) * rng.normal(size=x.shape)

    def outputs(states: Array) -> Array:
        return target.standardise(matching_outputs(model, target, states))

    curve, peak = outputs(fourier.resample(cycle.states, _CURVE_POINTS // 4)), np.zeros(KICKS)
    for step in range(steps):
        x = model.advance(x, cycle.dt)
        if step % (1 + steps // 64) == 0:
            peak = np.maximum(peak, _distance(outputs(x), curve))
    return float(np.median(peak))


def _spread(cycle: LimitCycle) -> Array:
    """Each neuron's deviation on the cycle, with a floor for those that hardly move."""
    deviation = cycle.states.std(axis=0)
    return np.maximum(deviation, 0.01 * deviation.max())


def _distance(points: Array, curve: Array) -> Array:
    """The RMS distance from each point to a closed curve, taken as straight near each sample."""
    nearest = (np.sum(curve**2, axis=1) / 2 - points @ curve.T).argmin(axis=1)
    offset = points - curve[nearest]
    chord = curve[(nearest + 1) % len(curve)] - curve[nearest - 1]
    along = np.sum(offset * chord, axis=1) / (np.sum(chord**2, axis=1) + 1e-300)
    across = offset - np.clip(along, -0.5, 0.5)[:, None] * chord
    return np.sqrt(np.mean(across**2, axis=1))
