"""The times that a column gives, in seconds where it states a unit."""

import re
from dataclasses import dataclass

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.readers.table import Column, Table
from oscdesign.values import Array

# Days and years are not here: nobody wants the lynx's cycle in seconds.
_SECONDS = {
    r"ns|n(ano)?sec(ond)?s?|nanos": 1e-9,
    r"[uµμ]s|([uµμ]|micro)sec(ond)?s?|micros": 1e-6,
    r"ms|m(illi)?sec(ond)?s?|millis": 1e-3,
    r"s|sec(ond)?s?": 1.0,
    r"min(ute)?s?": 60.0,
    r"h|hrs?|hours?": 3600.0,
}
TIME_UNIT = "|".join(_SECONDS)
_PERCENT = re.compile(r"%(?!time)|percent|pct", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Clock:
    """`time` is NaN in rows that have none. `period` is the cycle's length, if that is declared."""

    time: Array
    unit: str = ""
    period: float | None = None
    loops: bool = False  # the period is declared only for all the rows together


def read_clock(table: Table, column: Column, label: str) -> Clock:
    """Time keeps its origin, except that stamps from 1970 count from the first row."""
    assert column.values is not None
    timed = np.isfinite(column.values)
    known = column.values if timed.all() else column.values[timed]
    unit, period = column.unit, None
    if is_percent(column):
        period = _whole_cycle(known)
        unit = "cycles" if period == 1 else "% of a cycle"
        if np.ptp(known) < 0.8 * period:
            period = None
        else:
            known = unwrapped(known)
    elif seconds := stated_seconds(column) or _epoch_seconds(column.sample):
        origin = known[0] if is_epoch(known[0] * seconds) else 0
        known, unit = (known - origin) * seconds, "s"
    steps = np.diff(known)
    if (steps < 0).any():
        at = int(np.argmax(steps < 0))
        row = np.flatnonzero(timed)[at + 1]
        raise InputError(
            f"time runs backwards at {table.place(row)}, where {label!r} falls by "
            f"{-steps[at]:g}: sort the rows or split the file there, or if that is not time, "
            "give another `time`, or `time='none'` with `dt`"
        )
    if np.count_nonzero(steps) < 2:
        raise InputError(
            f"{label!r} hardly changes, so it cannot be time: give `time='none'` with `dt`"
        )
    if not ticks_each_row(steps):
        known = _spread(known, np.flatnonzero(steps) + 1)
        table.remarks.append(f"{label!r} is coarser than the rows, so they were spread evenly.")
    time = np.full(len(timed), np.nan)
    time[timed] = known
    return Clock(time, unit, period)


def stated_seconds(column: Column) -> float | None:
    """The length of its unit, from a row of units or a name such as `t_ms` or `TimeUS`."""
    if column.clock:
        return 1.0
    name = re.sub(r"(time|stamp|elapsed|^t)(?=[mnuµμ]s)", r"\1 ", column.name.lower())
    name_words = re.findall(r"[^\W\d_]+", name) + words(column.name)
    for word in [column.unit.lower(), *reversed(name_words)]:
        for pattern, seconds in _SECONDS.items():
            if re.fullmatch(pattern, word):
                return seconds
    return None


def words(name: str) -> list[str]:
    """`nose.score`, `nose_score` and `noseScore` are the same two words."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())


def is_percent(column: Column) -> bool:
    return bool(_PERCENT.search(column.name) or column.unit == "%")


def unwrapped(percent: Array) -> Array:
    """Percent of a cycle starts again with each cycle."""
    period = _whole_cycle(percent)
    return percent + period * np.cumsum(np.diff(percent, prepend=0) < -0.7 * period)


def ticks_each_row(steps: Array) -> bool:
    """Loggers repeat a row now and then, which does not make their clock a coarse one."""
    return bool(np.count_nonzero(steps) >= 0.8 * len(steps))


def is_epoch(seconds: float) -> bool:
    """Whether it is a date from 2001 to 2096, counted from 1970."""
    return bool(1e9 < seconds < 4e9)


def _whole_cycle(percent: Array) -> float:
    """A column named as percent may hold fractions."""
    return 1.0 if percent.max() <= 1.001 else 100.0


def _epoch_seconds(time: Array) -> float | None:
    """The unit in which these times would count from 1970, if there is one."""
    seconds = next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if is_epoch(time[0] * unit)), None)
    if seconds and len(time) > 1:
        # Uptime in a finer unit reaches this size too. A slow log ticks in whole minutes.
        minutes = np.round(np.median(np.diff(time)) * seconds / 60, 6)
        if minutes > 1 and minutes % 1:
            return None
    return seconds


def _spread(known: Array, ticks: Array) -> Array:
    """A clock that ticks every few rows is right at each tick, and lags between them."""
    step = (known[ticks[-1]] - known[ticks[0]]) / (ticks[-1] - ticks[0])
    ends = known[ticks[0]] - step * ticks[0], known[ticks[-1]] + step * (len(known) - ticks[-1])
    return np.interp(
        np.arange(len(known)), np.r_[0, ticks, len(known)], np.r_[ends[0], known[ticks], ends[1]]
    )
