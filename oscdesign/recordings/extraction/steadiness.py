"""Which part of a recording is one steady rhythm.

Rests, stumbles, other gaits and other speeds are all found in one way: they differ from the
commonest cycle by much more than a cycle differs from the next.
"""

import numpy as np

from oscdesign.recordings.extraction.repeats import FEWEST_CYCLES
from oscdesign.recordings.extraction.series import (
    centred_mean,
    flagged,
    known_mean,
    lengths,
    runs,
    stacked,
)
from oscdesign.values import Array

_ODD = 2.5  # times the usual difference between neighbours
# Differences under these are never odd: in shape as a share of the swing, and in pace.
_SHAPE, _PACE = 0.15, 0.05
_STUMBLE = 0.15  # a change of pace that is odd even among few cycles
_FEWEST = 4  # cycles, for one of them to be odd
_COMPARED = 96  # cycles that the commonest is chosen among
PACED = 3  # cycles that a pace is measured over


def usual_shape(y: Array, lap: int) -> Array:
    """Which samples follow the commonest cycle. `y` is laid out by phase, with a swing of 1."""
    cycles = stacked(y, lap)
    present = np.flatnonzero(np.mean(~np.isnan(cycles).all(axis=0), axis=1) > 1 / 2)
    if len(present) < _FEWEST:
        return np.ones(y.shape[1], bool)
    present = present[:: 1 + len(present) // _COMPARED]
    some, following = cycles[:, present], cycles[:, np.minimum(present + 1, cycles.shape[1] - 1)]
    neighbours = known_mean((some - following) ** 2).sum(axis=0)
    noise = np.median(neighbours[neighbours > 0]) / 2 if neighbours.any() else 0
    limit = max(_ODD**2 * noise, _SHAPE**2)

    apart = _distances(some.swapaxes(0, 1).reshape(len(present), -1)) / lap
    centre = np.minimum(apart, limit).sum(axis=1).argmin()
    template = known_mean(some[:, apart[centre] < limit + noise], axis=1)
    misfit = np.fmax((cycles - template[:, None]) ** 2, 0).sum(axis=0).ravel()[: y.shape[1]]
    # Capped, a rest spoils little of the cycle beside it.
    return centred_mean(np.minimum(misfit, _ODD * limit), lap) < limit


def usual_pace(time: Array, used: Array, lap: int, within: float) -> Array:
    """Which samples have the commonest pace, of those `within` that share of 1.

    `lap` samples make a cycle, and `time` is that of each, in steps that would give a pace of 1.
    """
    steps = np.gradient(time)
    each = np.log(centred_mean(steps, lap)[used][::lap])
    width, limit = lap, _STUMBLE  # too few cycles cannot tell their own jitter
    if len(each) > 2 * PACED:
        jitter = np.mean(np.abs(np.diff(each)))
        width, limit = PACED * lap, max(_ODD * jitter, _PACE)
    pace = np.zeros(len(used))
    pace[used] = np.log(centred_mean(steps[used], width))
    some = pace[used][:: max(1, np.count_nonzero(used) // _COMPARED)]
    near = np.abs(some[:, None] - some) < limit
    durations = np.where(np.abs(some) < within, near @ np.exp(some), -np.abs(some))
    centre = np.median(some[near[durations.argmax()]])
    spans = runs(used & (np.abs(pace - centre) > limit))
    return used & ~flagged(spans[lengths(spans) > width / 2], len(used))


def without_rests(y: Array, active: Array, lap: int) -> Array:
    """The roughly known `active` spans, moved to end exactly where a rest begins."""
    found = active.copy()
    for values, flags in ((y, found), (y[:, ::-1], found[::-1])):
        for first, end in runs(flags):
            if end - first < FEWEST_CYCLES * lap:
                continue
            span, back = values[:, first:end], max(0, first - lap // 2)
            gain = np.median(span[:, lap:] - span[:, :-lap], axis=1, keepdims=True)  # in a cycle
            rest = _onset(values[:, back : first + 2 * lap], gain, lap)
            if rest and end - back - rest > FEWEST_CYCLES * lap:
                flags[back : back + rest], flags[back + rest : first] = False, True
    return found


def _onset(y: Array, gain: Array, lap: int) -> int:
    """The sample from which "as a period later" describes the start better than "at rest"."""
    head = y[:, :-lap] - y[:, :1]
    as_later = np.cumsum(np.sum((y[:, :-lap] + gain - y[:, lap:]) ** 2, axis=0)) / 2
    count = np.arange(1, head.shape[1] + 1)
    at_rest = np.cumsum(np.sum(head**2, axis=0)) - np.sum(np.cumsum(head, axis=1) ** 2, 0) / count
    better = as_later - _ODD * at_rest
    best = int(better.argmax()) + 1
    # A flat part of the cycle gains no more than the difference between any two cycles.
    usual = (as_later[-1] - as_later[best - 1]) / max(1, len(count) - best)
    return best if better.max() > _ODD**2 * best * usual + lap * _SHAPE**2 / 2 else 0


def _distances(rows: Array) -> Array:
    """Squared, between every two rows, scaled up for the values that either lacks."""
    known = (~np.isnan(rows)).astype(float)
    rows = np.nan_to_num(rows)
    squares = rows**2 @ known.T
    return (squares + squares.T - 2 * rows @ rows.T) * rows.shape[1] / (known @ known.T + 1)
