"""Values that stand for no reading: markers such as 0, glitches, and frozen values."""

from dataclasses import replace

import numpy as np

from oscdesign.recordings.extraction.regression import Phases
from oscdesign.recordings.extraction.roughness import BULK, is_smooth, largest_step
from oscdesign.recordings.extraction.series import flagged, lengths, runs
from oscdesign.recordings.recording import Recording, thinned
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

JUMP = 4  # times the largest steps of the motion itself
_WILD = 6  # times the range of the bulk of a channel, beyond that range
_SWITCHED = 0.25  # of every cycle; a signal that is off for longer has not been lost
_PARTS = 16  # of a cycle, in which holds are counted


def lost(y: Array) -> Array:
    """Where values stand for no reading. `y` has no NaN."""
    for marker in (0, -1, y.min(), y.max()):
        if _is_marker(y, flags := y == marker):
            return flags
    return _glitches(y)


def _is_marker(y: Array, flags: Array) -> bool:
    """Whether a smooth signal jumps to this one value and back."""
    spans = runs(flags)
    edges = spans[(spans > 0) & (spans < len(y))]
    if not len(edges) or not is_smooth(rest := y[~flags]):
        return False
    if y[flags][0] != 0 and lengths(spans).max() <= 2:
        return False  # a peak, or a wrap
    stretches = np.diff(edges)
    regular = np.allclose(stretches[2:], stretches[:-2], rtol=_SWITCHED, atol=1)
    if len(edges) > 1 and regular and flags.mean() > _SWITCHED:
        return False
    return bool(np.median(np.abs(y[edges] - y[edges - 1])) > JUMP * largest_step(np.diff(rest)))


def _glitches(y: Array) -> Array:
    """Lone values such as 9999. A real spike has flanks, and is none."""
    bottom, top = np.quantile(thinned(y), [1 - BULK, BULK])
    if top == bottom:
        return np.zeros(len(y), bool)
    beyond = np.maximum(y - top, bottom - y) / (top - bottom)
    wild = beyond > _WILD
    flanks = np.count_nonzero(beyond > 1) - np.count_nonzero(wild)
    spans = runs(wild)
    # A brief motion in a long rest is far out of range too, but it lasts.
    lone = lengths(spans) <= MIN_SAMPLES
    if flanks > np.count_nonzero(wild) / 2 or np.count_nonzero(~lone) > np.count_nonzero(lone) / 2:
        return np.zeros(len(y), bool)
    return wild


def without_long_freezes(recording: Recording, period: float) -> Recording:
    """A value that holds for a whole period is no part of the rhythm: a lost marker, or a rest."""

    def thaw(c: int) -> Array:
        y = recording.values[c]
        spans = _at_rare_values(y, _holds(y))
        spans = spans[recording.time[spans[:, 1] - 1] - recording.time[spans[:, 0]] > period]
        if not len(spans):
            return y
        thawed = np.where(flagged(spans, len(y)), np.nan, y)
        return thawed if np.count_nonzero(~np.isnan(thawed)) >= MIN_SAMPLES else y

    return replace(recording, values=tuple(recording.for_each(thaw)))


def short_freezes(y: Array, phase: Array) -> Array:
    """Where a value holds at phases at which most cycles move on."""
    spans = _holds(y)
    spans = spans[phase[spans[:, 1] - 1] - phase[spans[:, 0]] > 1 / (2 * _PARTS)]
    rare = flagged(_at_rare_values(y, spans), len(y))
    if not rare.any():
        return rare
    parts = Phases(phase, _PARTS)
    held, counts = parts.sums(np.where(np.isnan(y), np.nan, flagged(spans, len(y))))
    return rare & (held < counts / 2)[parts.bins]


def _holds(y: Array) -> Array:
    """The `runs` of rows that repeat the row before."""
    return runs(y[1:] == y[:-1]) + 1


def _at_rare_values(y: Array, spans: Array) -> Array:
    """A marker freezes wherever it is. A floor, a limit or an idle joint returns to one value."""
    _, which, counts = np.unique(y[spans[:, 0]], return_inverse=True, return_counts=True)
    return spans[counts[which] <= 2]
