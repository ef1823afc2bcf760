"""How firmly a cycle holds: the reach of its basin, and the outputs' answer to a kick."""

import numpy as np

from oscdesign.analysis.performance import matching_outputs
from oscdesign.numerics import fourier
from oscdesign.orbits.limit_cycle import LimitCycle
from oscdesign.systems.system import Model
from oscdesign.targets.target import Target
from oscdesign.values import Array

STARTS = 256
KICKS = 128
_MIN_LAPS, _MAX_LAPS = 40, 1000
_ARRIVED = 0.02  # RMS distance from the cycle, in standard deviations
_CURVE_POINTS = 1024


def reach(model: Model, cycle: LimitCycle, laps: int | None = None, width: float = 2) -> float:
    """The share of random starts that arrive on the cycle within `laps` periods.

    Starts are normal about the cycle's mean, `width` times as wide as the cycle in each neuron. By
    default they get 40 periods, or for a weak cycle the time that shrinks an offset 10,000-fold.
    """
    if laps is None:
        needed = np.log(1e-4) / np.log(max(cycle.floquet, 1e-9))
        laps = int(np.clip(needed, _MIN_LAPS, _MAX_LAPS))
    centre, spread = cycle.states.mean(axis=0), spread_of(cycle.states)
    curve = (fourier.resample(cycle.states, _CURVE_POINTS) - centre) / spread
    x = centre + width * spread * np.random.default_rng(1).normal(size=(STARTS, len(centre)))
    arrived = 0
    for _ in range(laps):
        before = x
        with np.errstate(over="ignore", invalid="ignore"):
            # The odd step has each look catch a start at a new phase, not at one sharp corner.
            for _ in range(len(cycle.states) + 1):
                x = model.advance(x, cycle.dt)
            on_cycle = nearest_on_curve((x - centre) / spread, curve)[0] < _ARRIVED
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
    x = x + 0.1 * spread_of(cycle.states) * rng.normal(size=x.shape)

    def outputs(states: Array) -> Array:
        return target.standardise(matching_outputs(model, target, states))

    curve, peak = outputs(fourier.resample(cycle.states, _CURVE_POINTS // 4)), np.zeros(KICKS)
    for step in range(steps):
        x = model.advance(x, cycle.dt)
        if step % (1 + steps // 64) == 0:
            peak = np.maximum(peak, nearest_on_curve(outputs(x), curve)[0])
    return float(np.median(peak))


def spread_of(states: Array) -> Array:
    """Each state's deviation on a cycle, with a floor for those that hardly move."""
    deviation = states.std(axis=0)
    return np.maximum(deviation, 0.01 * deviation.max())


def nearest_on_curve(points: Array, curve: Array) -> tuple[Array, Array]:
    """Each point's RMS distance to a closed curve, and the phase of the nearest place on it.

    The curve is taken as straight near each sample. Both may have a first axis, for many curves.
    """
    count, halves = curve.shape[-2], np.sum(curve**2, axis=-1)[..., None, :] / 2
    pieces = np.array_split(points, 1 + points[..., 0].size * count // 2**20, axis=-2)
    nearest = np.concatenate([(halves - some @ curve.mT).argmin(axis=-1) for some in pieces], -1)
    before, at, after = (
        np.take_along_axis(curve, (nearest[..., None] + k) % count, axis=-2) for k in (-1, 0, 1)
    )
    offset, chord = points - at, after - before
    along = np.clip(np.vecdot(offset, chord) / (np.vecdot(chord, chord) + 1e-300), -0.5, 0.5)
    across = offset - along[..., None] * chord
    return np.sqrt(np.vecdot(across, across) / points.shape[-1]), (nearest + 2 * along) / count
