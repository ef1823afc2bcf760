"""Choose a flow's RK4 step. A weak attractor needs a finer one, as the errors add up for longer."""

import numpy as np

from oscdesign.analysis.basins.known import Outline
from oscdesign.errors import InputError
from oscdesign.numerics.curves import thinned
from oscdesign.orbits.attractor import UNCERTAIN, Attractor
from oscdesign.orbits.rollout import MAX_STIFFNESS, Rollout
from oscdesign.systems.box import FAR
from oscdesign.values import Array

# Over two time constants, in the box's units. A larger error can make a cycle chaotic.
_STEP_ERROR, DELICATE = 2e-4, 1e-6
_FINER = 0.7 ** np.arange(12)
_TRIED = 64  # starts


def accurate_step(rollout: Rollout, starts: Array, error: float = _STEP_ERROR) -> float:
    """A step that is stable at the starts, and agrees with its half on most of them."""
    rate, slowest, box = rollout.fastest_rate_at(starts[:1024]), rollout.scales.slowest, rollout.box
    if rate * slowest > MAX_STIFFNESS:
        raise InputError(
            f"the model's slowest time constant is {rate * slowest:.3g} times its fastest, over "
            f"the limit of {MAX_STIFFNESS:,.0f}: slow its fastest part, or narrow the starts' range"
        )
    if not 1e-25 < slowest < 1e25:  # single precision would not hold its rates
        raise InputError(f"the model's time constant is {slowest:.3g}: choose another unit of time")
    size = starts.shape[1]
    starts = np.resize(starts, (_TRIED if size <= 16 else _TRIED // 4, size)).astype(float)
    for dt in 2 / rate * _FINER:
        steps = int(np.clip(2 * slowest / dt, 1, 256))
        coarse, fine = (box.scaled(rollout.trace(starts, dt / k, k * steps)[1]) for k in (1, 2))
        reach = np.abs(np.c_[box.scaled(starts), fine]).max(axis=1, initial=1)
        with np.errstate(invalid="ignore"):  # `truly_diverge` sees to the runs that overflow
            agreed = (np.abs(coarse - fine).max(axis=1) < error * reach) | ~(reach < FAR)
        if agreed.mean() >= 0.9:
            break
    return float(dt)


def truly_diverge(rollout: Rollout, starts: Array, dt: float, steps: int) -> bool:
    """Whether starts that ran off within so many steps do so under a far finer step too."""
    if rollout.rate_is_bounded or not len(starts):
        return True
    ends = rollout.trace(np.resize(starts, (_TRIED, starts.shape[1])), dt / 16, 24 * steps)[1]
    return not (np.abs(rollout.box.scaled(ends)).max(axis=1) < FAR / 100).any()


def keeping_growth(dt: float, point: Attractor) -> float:
    """The step, or a finer one under which the point's leading growth rate is right to 2%."""
    assert point.eigenvalues is not None
    if point.verdict == UNCERTAIN:
        return dt
    z = point.eigenvalues[0] * dt * _FINER[:6]
    error = np.abs(np.log(np.abs(1 + z + z**2 / 2 + z**3 / 6 + z**4 / 24)) - z.real)
    # A fast decay need not be timed well.
    return float(dt * _FINER[np.sum((error > 0.02 * np.abs(z.real)) & (z.real > -0.2))])


def keeping_cycle(dt: float, rollout: Rollout, cycle: Attractor, outline: Outline) -> float:
    """The step, or a finer one whose own cycle lies well within the true one's outline."""
    assert cycle.period is not None
    dt = min(dt, 2 / rollout.fastest_rate_at(thinned(cycle.states, 512)))
    laps = min(cycle.laps_to_shrink(0.05), 20)
    grown = 1 - (cycle.floquet or 0) ** laps  # the share of the final error that shows by then
    for step in dt * _FINER[:7]:
        lap = int(np.ceil(cycle.period / step))
        states = thinned(rollout.run(cycle.states[0], step, (laps + 1) * lap)[-lap:], 256)
        if (
            outline.distance(rollout.box.scaled(states)).max()
            < outline.radius * (1 + 2 * grown) / 6
        ):
            break
    return float(step)
