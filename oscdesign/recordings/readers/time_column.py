"""Which column is time, and the times that it gives."""

import re
from dataclasses import dataclass

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.readers.table import Column, Table
from oscdesign.values import Array

_PLAIN = re.compile(r"%?(t|time|timestamp)([ _]?[(\[].*|[ _/](s|sec|ms|us|ns))?", re.IGNORECASE)
_TIMELIKE = re.compile(
    r"time|stamp|elapsed|clock|zeit|temps|tiempo|date"
    r"|(^|[\W_])(t|s|ms|[nm]?secs?|(nano|milli)?seconds?|nanosec|millis|micros|years?|days?)$",
    re.IGNORECASE,
)
_PERCENT = re.compile(r"%(?!time)|percent|pct", re.IGNORECASE)
_BOOKKEEPING = re.compile(r"(stamp[._/]\w*secs?|nanosec|nsecs?|sub.?frame)$", re.IGNORECASE)
_UNIT = re.compile(r"(?:^|[\W_])(s|ms|us|µs|ns|millis|micros)[)\]]?$")


@dataclass(frozen=True, eq=False)
class Clock:
    """`time` is NaN in rows that have none. `period` is the cycle's length, if the unit says it."""

    time: Array
    unit: str = ""
    period: float | None = None


def find_time(columns: list[Column], dt: float | None) -> int | None:
    """By name if it can be. Otherwise, without `dt`, a leading column that rises."""
    usable = [(c, column) for c, column in enumerate(columns) if _known(column).size]
    for c, column in usable:
        if is_plain_time(column):
            return c
    if dt is not None:
        return None
    rising = [(c, column) for c, column in usable if _rises(_known(column))]
    named = [c for c, column in rising if column.clock or _TIMELIKE.search(column.name)]
    named = [c for c in named if not _BOOKKEEPING.search(columns[c].name)] or named
    percent = [c for c, column in rising if _is_percent(column)]
    leading = [c for (c, _), (first, _) in zip(rising, usable[:2], strict=False) if c == first]
    if len(leading) == 2 and is_index(columns[leading[0]]) and _is_steady(columns[leading[1]]):
        del leading[0]
    return next(iter(named + percent + leading), None)


def is_plain_time(column: Column) -> bool:
    return bool(_PLAIN.fullmatch(column.name))


def is_index(column: Column) -> bool:
    """Whether it counts the rows, perhaps with a few lost."""
    values = _known(column)[:4096]
    steps = np.diff(values)
    return bool(len(steps) and np.mean(steps == 1) > 0.9 and not (values % 1).any())


def bookkeeping(column: Column) -> str | None:
    """Why a column that is not the time is no channel either."""
    if is_index(column):
        return "it is a sample index"
    named = _TIMELIKE.search(column.name) or _is_percent(column)
    if column.clock or _BOOKKEEPING.search(column.name) or named and _rises(_known(column)):
        return "it is another measure of time"
    return None


def read_clock(table: Table, column: Column, label: str) -> Clock:
    """Time keeps its unit, except that clock times and stamps become seconds from the first."""
    assert column.values is not None
    timed = np.isfinite(column.values)
    known = column.values if timed.all() else column.values[timed]
    written = _UNIT.search(column.name)
    unit, period = column.unit or (written[1] if written else ""), None
    if _is_percent(column):
        unit, period = "% of a cycle", 100.0
        if known.max() <= 1.001:
            unit, period = "cycles", 1.0
        if np.ptp(known) < 0.8 * period:
            period = None
        else:
            known = known + period * np.cumsum(np.diff(known, prepend=0) < -0.7 * period)
    elif column.clock or column.name.lower() == "%time" or _is_epoch(known):
        per_second = 10 ** (3 * round(np.log10(known[0] / 2e9) / 3)) if _is_epoch(known) else 1e9
        known, unit = (known - known[0]) / (1 if column.clock else per_second), "s"
    steps = np.diff(known)
    if (steps < 0).any():
        at = int(np.argmax(steps < 0))
        row = np.flatnonzero(timed)[at + 1]
        raise InputError(
            f"time runs backwards at {table.place(row)}, where {label!r} falls by "
            f"{-steps[at]:g}: sort the rows, or split the file there"
        )
    ticks = np.count_nonzero(steps)
    if ticks < 2:
        raise InputError(
            f"{label!r} hardly changes, so it cannot be time: remove it, and give --dt"
        )
    if ticks < 0.8 * len(steps):
        known = _spread(known, np.flatnonzero(steps) + 1)
        table.remarks.append(f"{label!r} is coarser than the rows, so they were spread evenly.")
    time = np.full(len(timed), np.nan)
    time[timed] = known
    return Clock(time, unit, period)


def _spread(known: Array, ticks: Array) -> Array:
    """A clock that ticks every few rows is right at each tick, and lags between them."""
    step = (known[ticks[-1]] - known[ticks[0]]) / (ticks[-1] - ticks[0])
    ends = known[ticks[0]] - step * ticks[0], known[ticks[-1]] + step * (len(known) - ticks[-1])
    return np.interp(
        np.arange(len(known)), np.r_[0, ticks, len(known)], np.r_[ends[0], known[ticks], ends[1]]
    )


def _known(column: Column) -> Array:
    """Enough of its first values to tell what kind of column it is."""
    if column.values is None:
        return np.empty(0)
    first = column.values[:20_000]
    return first[np.isfinite(first)]


def _rises(values: Array) -> bool:
    """Nearly always, so that time with a fault in it is still found, and the fault named."""
    steps = np.diff(values)
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(up >= 2 and (down == 0 or down <= up / 15 and values[-1] > values[0]))


def _is_steady(column: Column) -> bool:
    steps = np.diff(_known(column))
    return bool(np.median(np.abs(steps / steps.mean() - 1)) < 0.3)


def _is_percent(column: Column) -> bool:
    return bool(_PERCENT.search(column.name) or column.unit == "%")


def _is_epoch(time: Array) -> bool:
    """Whether it counts from 1970, in seconds or in thousandths of the unit before."""
    return any(1e9 < time[0] / 1000**k < 4e9 for k in range(4))
