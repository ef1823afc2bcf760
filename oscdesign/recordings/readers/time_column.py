"""Which column is time."""

import re
from collections.abc import Collection

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.readers.clock import TIME_UNIT, is_percent, unwrapped
from oscdesign.recordings.readers.table import Column, Table
from oscdesign.values import Array

_PLAIN = re.compile(rf"[%_]*(t|time|timestamp)([ _]?[(\[].*|[ _/]({TIME_UNIT}))?", re.IGNORECASE)
_TIMELIKE = re.compile(
    r"time|stamp|elapsed|clock|zeit|temps|tiempo|date"
    r"|(^|[\W_])(t|s|[mnuµμ]s|[mnu]?secs?|(nano|micro|milli)?seconds?|nanosec|millis|micros"
    r"|minutes?|hours?|years?|days?)(\(\))?$|^min$",
    re.IGNORECASE,
)
_PART_OF_TIME = re.compile(r"(stamp[._/]\w*secs?|nanosec|nsecs?|sub.?frame)$", re.IGNORECASE)
_POSITION = re.compile(r"pos|dist|odom|forward|\w[ ._/]t?[xyz]$", re.IGNORECASE)
_FRAME = re.compile(r"frames?([ _]?(#|idx|index|id|no|num|number))?", re.IGNORECASE)

# Steps that are unrelated pass either of these limits in about one log of 5,000.
_CORRELATION_LIMIT = 3.5  # standard errors
_PEAK_LIMIT = 8.5  # in mean powers, above the highest that chance is expected to give
_STEADY = 0.02  # of a step; a clock may run this unevenly, and nothing that walks is so steady
_SLOW_ROWS = 6  # a cycle has at least this many rows, and a clock's beats are usually shorter


def find_time(table: Table, has_step: bool, channels: Collection[int]) -> int | None:
    """As declared or named. Otherwise, with no step given, a rising column not in `channels`."""
    usable = [(c, column) for c, column in enumerate(table.columns) if column.sample.size]
    declared = [c for c, column in usable if column.is_time]
    declared += [c for c, column in usable if is_plain_time(column)]
    if declared or has_step:
        return next(iter(declared), None)
    rising = [(c, column) for c, column in usable if c not in channels and _rises(column)]
    named = [c for c, column in rising if column.clock or _TIMELIKE.search(column.name)]
    named = [c for c in named if not _PART_OF_TIME.search(table.columns[c].name)] or named
    named += [c for c, column in rising if is_percent(column)]
    if named:
        return named[0]
    leading = [c for (c, _), (first, _) in zip(rising, usable[:2], strict=False) if c == first]
    clocks = [c for c in leading if _ticks_like_a_clock(table.columns[c])]
    if leading and leading[0] not in clocks:
        column = table.columns[leading[0]]
        label = repr(column.name) if column.name else "a leading column"
        raise InputError(
            f"{label} rises, but more like a position than a clock, so it may not be time: give "
            f"the time between rows with `dt`, or `time={leading[0]}` if it is time"
        )
    if len(clocks) == 2 and is_index(table.columns[clocks[0]]):
        return clocks[1]
    return next(iter(clocks), None)


def is_plain_time(column: Column) -> bool:
    return bool(_PLAIN.fullmatch(column.name))


def is_index(column: Column) -> bool:
    """Whether it counts the rows, perhaps with a few lost."""
    values = column.sample
    steps = np.diff(values)
    return bool(len(steps) and np.mean(steps == 1) > 0.9 and not (values % 1).any())


def frame_counts(table: Table) -> Array:
    """Each row's frame from the first. Trackers leave out the frames in which they saw nothing."""
    for column in table.columns:
        counts_frames = _FRAME.fullmatch(column.name) and is_index(column)
        if counts_frames and column.values is not None and (np.diff(column.values) > 0).all():
            return column.values - column.values[0]
    return np.arange(table.rows)


def bookkeeping(column: Column) -> str | None:
    """Why a column that is not the time is no channel either."""
    if is_index(column):
        return "it is a sample index"
    named = _TIMELIKE.search(column.name) or _FRAME.fullmatch(column.name) or is_percent(column)
    stated = column.clock or column.is_time or _PART_OF_TIME.search(column.name)
    if stated or (named and _rises(column)):
        return "it is another measure of time"
    return None


def _rises(column: Column) -> bool:
    """Nearly always, so that time with a fault in it is still found, and the fault named."""
    values = column.sample
    if len(values) and is_percent(column):
        values = unwrapped(values)
    steps = np.diff(values)
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(up >= 2 and (down == 0 or down <= up / 15 and values[-1] > values[0]))


def _ticks_like_a_clock(column: Column) -> bool:
    """A clock's jitter is unrelated from step to step. A speed varies smoothly or with a rhythm."""
    if _POSITION.search(column.name):
        return False
    steps = np.diff(column.sample)
    steps = steps[steps > 0]
    # An even clock, once rounded, has two sizes of step in a pattern that looks like a rhythm.
    _, counts = np.unique(np.round(steps / np.median(steps), 3), return_counts=True)
    if np.sort(counts)[-2:].sum() >= 0.8 * len(steps):
        return True
    steps = np.clip(steps, *np.quantile(steps, [0.1, 0.9]))  # so that a few gaps count for little
    if np.ptp(steps) < _STEADY * steps.mean():
        return True
    steps = (steps - steps.mean()) / steps.std()
    if steps[1:] @ steps[:-1] > _CORRELATION_LIMIT * np.sqrt(len(steps)):
        return False
    slow = np.abs(np.fft.rfft(steps)[1 : 2 + len(steps) // _SLOW_ROWS]) ** 2 / len(steps)
    return bool(slow.max() < np.log(len(slow)) + _PEAK_LIMIT)
