"""Sampled curves, with a row for each point. Most functions take a first axis of many curves."""

from typing import Any

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.values import Array

FEWEST_POINTS = 6  # in a turn; fewer do not outline a curve


def extent(states: Array) -> Array:
    """The diagonal of the box that holds the points."""
    return np.linalg.norm(np.ptp(states, axis=-2), axis=-1)


def thinned(states: Array, most: int) -> Array:
    return states[np.linspace(0, len(states), min(most, len(states)), endpoint=False).astype(int)]


def squared_distances(points: Array, others: Array) -> Array:
    squared = points @ (-2 * others.T)
    squared += np.vecdot(others, others)
    squared += np.vecdot(points, points)[:, None]
    return squared


@np.errstate(over="ignore", invalid="ignore")
def nearest(points: Array, others: Array) -> Array:
    """Each point's distance to the nearest of the others."""
    if not len(others):
        return np.full(len(points), np.inf)
    return np.linalg.norm(points - others[nearest_rows(points, others)], axis=-1)


def nearest_rows(points: Array, others: Array) -> Array:
    """Which of the others is nearest to each point. Both may have a first axis, for many sets."""
    halves = np.vecdot(others, others)[..., None] / 2
    # One product gives |other|² / 2 − point · other, in pieces that stay in the cache.
    columns = np.concatenate([-others, halves], axis=-1).mT
    rows = np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)
    pieces = min(points.shape[-2], points[..., 0].size * others.shape[-2] // 2**17)
    found = [(some @ columns).argmin(axis=-1) for some in np.array_split(rows, pieces or 1, -2)]
    return np.concatenate(found, axis=-1)


def along(lap: Array, spacing: float, most: int) -> Array:
    """Points at even distances along a closed curve."""
    lap = np.vstack([lap, lap[:1]])
    length = np.r_[0, np.cumsum(np.linalg.norm(np.diff(lap, axis=0), axis=1))]
    places = np.linspace(0, length[-1], int(np.clip(length[-1] / spacing, 8, most)), endpoint=False)
    return np.transpose([np.interp(places, length, column) for column in lap.T])


def evenly_along(lap: Array, within: float) -> Array:
    """As few such points as outline the curve to within this distance."""
    for count in (2**k for k in range(6, 13)):
        points = along(lap, 1e-300, count)
        if nearest_on_curve(thinned(lap, 512), points)[0].max() * np.sqrt(lap.shape[1]) < within:
            break
    return points


def turns_in(lap: Array) -> int:
    """How often its strongest harmonic turns."""
    return int(np.linalg.norm(fourier.harmonics(lap)[1:], axis=1).argmax()) + 1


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
    count, rows = curve.shape[-2], nearest_rows(points, curve)
    before, at, after = (
        np.take_along_axis(curve, (rows[..., None] + k) % count, axis=-2) for k in (-1, 0, 1)
    )
    offset, chord = points - at, after - before
    part = np.clip(np.vecdot(offset, chord) / (np.vecdot(chord, chord) + 1e-30), -0.5, 0.5)
    across = offset - part[..., None] * chord
    return np.sqrt(np.vecdot(across, across) / points.shape[-1]), (rows + 2 * part) / count


def hermite(t: Any) -> tuple[Any, ...]:
    """A cubic's weights at t from 0 to 1, for the value and slope at 0 and then at 1."""
    late, bow = t * t * (3 - 2 * t), t * (1 - t)
    return 1 - late, bow * (1 - t), late, -bow * t
