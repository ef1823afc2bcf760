"""How firmly a cycle holds: the reach of its basin, and the outputs' answer to a kick."""

import numpy as np

from oscdesign.analysis.performance import matching_outputs
from oscdesign.numerics import fourier
from oscdesign.numerics.curves import nearest_on_curve, spread_of
from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.rollout import Rollout
from oscdesign.targets.target import Target
from oscdesign.values import Array

STARTS = 256
KICKS = 128
_MIN_LAPS, _MAX_LAPS = 40, 1000
_ARRIVED = 0.02  # RMS distance from the cycle, in standard deviations
_CURVE_POINTS = 1024


def reach(rollout: Rollout, cycle: Attractor, dt: float, width: float = 2) -> float:
    """The share of random starts that arrive on the cycle, by steps of dt.

    Starts are normal about the cycle's mean, `width` times as wide as the cycle in each neuron.
    They get 40 periods, or for a weak cycle the time that shrinks an offset 10,000-fold.
    """
    assert cycle.period is not None
    laps = int(np.clip(cycle.laps_to_shrink(1e-4), _MIN_LAPS, _MAX_LAPS))
    centre, spread = cycle.states.mean(axis=0), spread_of(cycle.states, rollout.box.half)
    curve = (fourier.resample(cycle.states, _CURVE_POINTS) - centre) / spread
    x = centre + width * spread * np.random.default_rng(1).normal(size=(STARTS, len(centre)))
    arrived = 0
    for _ in range(laps):
        before = x
        with np.errstate(over="ignore", invalid="ignore"):
            # The odd step has each look catch a start at a new phase, not at one sharp corner.
            x = rollout.trace(x, dt, round(cycle.period / dt) + 1)[1]
            on_cycle = nearest_on_curve((x - centre) / spread, curve)[0] < _ARRIVED
            # Starts that rest on a fixed point, or have diverged, need no more work.
            moving = np.abs((x - before) / spread).max(axis=1) > 1e-8
        x, arrived = x[moving & ~on_cycle], arrived + int(on_cycle.sum())
        if not len(x):
            break
    return arrived / STARTS


def kick_response(rollout: Rollout, cycle: Attractor, dt: float, target: Target) -> float:
    """How far the outputs stray from their cycle after a random kick of 10% to every neuron.

    It is the median over kicks of the peak RMS distance, in the target's standard deviations.
    """
    assert cycle.period is not None
    rng, steps = np.random.default_rng(2), round(cycle.period / dt)
    x = rng.choice(cycle.states, KICKS)
    x = x + 0.1 * spread_of(cycle.states, rollout.box.half) * rng.normal(size=x.shape)

    def outputs(states: Array) -> Array:
        return target.standardise(matching_outputs(rollout.system, target, states))

    curve, peak = outputs(fourier.resample(cycle.states, _CURVE_POINTS // 4)), np.zeros(KICKS)
    gap = 1 + steps // 64
    for done in range(0, steps, gap):
        x = rollout.trace(x, dt, gap if done else 1)[1]
        peak = np.maximum(peak, nearest_on_curve(outputs(x), curve)[0])
    return float(np.median(peak))
