"""Sampled curves, with a row for each point. Most functions take a first axis of many curves."""

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.values import Array

FEWEST_POINTS = 6  # in a turn; fewer do not outline a curve
STENCIL = 12  # rows that an interpolating polynomial passes through


def extent(states: Array) -> Array:
    """The diagonal of the box that holds the points."""
    return np.linalg.norm(np.ptp(states, axis=-2), axis=-1)


def interpolated(points: Array, rows: Array) -> Array:
    """At fractional rows, by Lagrange's formula. SciPy's splines would take longer to import."""
    first = (rows.astype(int) - STENCIL // 2 + 1).clip(0, len(points) - STENCIL)
    nodes = np.arange(STENCIL)
    weights = np.ones((len(rows), STENCIL))
    for node in nodes:
        others = nodes != node
        weights[:, others] *= (rows - first - node)[:, None] / (nodes[others] - node)
    return (weights[:, None] @ points[first[:, None] + nodes])[:, 0]


def outlines_a_curve(lap: Array) -> bool:
    """Whether its points follow one another closely, and do not jump about."""
    turns = np.linalg.norm(fourier.harmonics(lap)[1:], axis=1).argmax() + 1
    return bool(turns * FEWEST_POINTS <= len(lap))


def returns(trails: Array, heading: Array, close: float) -> Array:
    """How many rows ago each trail passed its last point with this heading, the latest first.

    It must pass within `close` times its late extent. Infinity fills up the shorter lists.
    """
    offset = trails[:, :-1] - trails[:, -1:]
    side = (offset @ heading[:, :, None])[..., 0]
    trail, before = np.nonzero((side[:, :-1] < 0) & (side[:, 1:] >= 0))
    part = side[trail, before] / (side[trail, before] - side[trail, before + 1])
    early, late = offset[trail, before], offset[trail, before + 1]
    crossing = early + part[:, None] * (late - early)
    width = extent(trails[:, trails.shape[1] // 2 :])
    near = np.linalg.norm(crossing, axis=1) < close * width[trail]
    ago = np.full(side.shape, np.inf)
    ago[trail[near], before[near]] = offset.shape[1] - (before + part)[near]
    return np.sort(ago, axis=1)[:, : np.bincount(trail[near]).max(initial=0)]


def spread_of(states: Array, units: Array) -> Array:
    """Each state's deviation on a cycle, with a floor in `units` for those that hardly move."""
    deviation = states.std(axis=0) / units
    return np.maximum(deviation, 0.01 * deviation.max()) * units


@np.errstate(over="ignore", invalid="ignore")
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
