"""Sort a table's columns into time, channels and the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.diagnostics import Diagnostics, listed
from oscdesign.recordings.readers import long_format, time_column
from oscdesign.recordings.readers.clock import Clock, is_percent, read_clock, words
from oscdesign.recordings.readers.scores import is_score, without_doubtful_points
from oscdesign.recordings.readers.table import Column, Table
from oscdesign.recordings.recording import Recording
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import numbered, positive

MAX_CHANNELS = 500
Columns = Sequence[int | str] | None
_UNLESS_NAMED = ", kept only if `columns` names it"
_SAME_STEP = 1e-3  # relative; a step is typed with about four digits


@dataclass(frozen=True, eq=False)
class Selection:
    recording: Recording
    clock: Clock
    time_name: str | None
    units: dict[str, str]


def select(
    table: Table,
    found: Diagnostics,
    *,
    dt: float | None,
    time: int | str | None,
    columns: Columns,
    timeless: bool,
) -> Selection:
    """`timeless` lets rows stand for time where there is nothing else."""
    if table.rows < MIN_SAMPLES:
        raise InputError(
            f"a cycle needs at least {MIN_SAMPLES} rows, one for each time, not {table.rows}"
        )
    dt = None if dt is None else positive("`dt`", dt)
    timer = _timer(table, time, dt, columns)
    if (key := long_format.find_key(table, timer)) is not None:
        table = long_format.pivot(table, key, timer, found.dropped)
        timer = None if timer is None else 0
    labels = _labels(table)
    _remark_on_shared_names(table)
    if columns is None:
        chosen = _channels(table, labels, timer, found)
    else:
        chosen = [_asked_channel(column, table, timer) for column in columns]
        unasked = (c for c in range(len(labels)) if c not in (timer, *chosen))
        found.dropped |= {labels[c]: "it is not in `columns`" for c in unasked}
    for c in ([] if timer is None else [timer]) + chosen:
        if table.columns[c].fault:
            raise InputError(table.columns[c].fault)
    if not chosen:
        raise found.no_rhythm("it has no channel besides time")
    if len(chosen) > MAX_CHANNELS:
        raise InputError(
            f"its {len(chosen)} channels are over the limit of {MAX_CHANNELS}: pick with `columns`"
        )

    if timer is None:
        clock = _even_clock(table, dt, overrides=time is not None, timeless=timeless)
    else:
        clock = read_clock(table, table.columns[timer], labels[timer])
        if time is None:
            _remark_on_guess(table, table.columns[timer], labels[timer])
    named = any(table.columns[c].name for c in chosen)
    names = tuple(labels[c] for c in chosen) if named else numbered("y", len(chosen))
    without_doubtful_points(table, chosen)
    recording = _timed_rows(table, clock, chosen, names)
    if timer is not None and dt is not None:
        _check_step(dt, recording.step, clock.unit, "its time column steps by")
    if table.loops:
        clock = replace(clock, period=float(recording.time[-1] - recording.time[0]), loops=True)
    found.remarks += table.remarks
    units = {name: table.columns[c].unit for name, c in zip(names, chosen, strict=True)}
    return Selection(recording, clock, None if timer is None else labels[timer], units)


def _timer(table: Table, time: int | str | None, dt: float | None, columns: Columns) -> int | None:
    if time is None:
        channels = [_position(column, table) for column in columns or ()]
        has_step = dt is not None or table.dt is not None
        return time_column.find_time(table, has_step, [c for c in channels if c is not None])
    if isinstance(time, str) and time.lower() == "none":
        return None
    timer = _asked("time", time, table)
    if not table.columns[timer].sample.size:
        raise InputError(f"`time` asks for {_labels(table)[timer]!r}, which starts with no times")
    return timer


def _even_clock(table: Table, dt: float | None, overrides: bool, timeless: bool) -> Clock:
    """`overrides` lets `dt` differ from the step that the file states."""
    if dt is None and table.dt is None:
        if not timeless:
            raise InputError(
                "it has no time column, so give the time between rows with `dt`, or name one "
                "with `time`"
            )
        return Clock(np.arange(table.rows, dtype=float))
    if dt is not None and table.dt is not None and not overrides:
        _check_step(dt, table.dt, "s", "it states a step of")
    step = dt or table.dt or 1.0
    return Clock(step * time_column.frame_counts(table), "" if table.dt is None else "s")


def _check_step(dt: float, step: float, unit: str, source: str) -> None:
    if abs(dt / step - 1) > _SAME_STEP:
        stated = f"{step:g} {unit}".strip()
        raise InputError(
            f"`dt` is {dt:g}, but {source} {stated}: drop `dt`, or add `time='none'` to insist"
        )


def _remark_on_guess(table: Table, column: Column, label: str) -> None:
    if column.is_time or time_column.is_plain_time(column):
        return
    table.remarks.append(f"Took {label!r} as time.")
    if time_column.is_index(column) and not (column.clock or is_percent(column)):
        table.remarks[-1] += " If it only counts the rows, give their step with `dt`."


def _timed_rows(table: Table, clock: Clock, chosen: list[int], names: tuple[str, ...]) -> Recording:
    time, values = clock.time, tuple(np.asarray(table.columns[c].values) for c in chosen)
    if (untimed := np.isnan(time)).any():
        table.remarks.append(
            f"Rows with no time were left out: {untimed.sum():,}, the first on "
            f"{table.place(int(untimed.argmax()))}."
        )
        time, values = time[~untimed], tuple(y[~untimed] for y in values)
    return Recording(time, values, names)


def _remark_on_shared_names(table: Table) -> None:
    counts = Counter(column.name for column in table.columns)
    if twice := [name for name, count in counts.items() if name and count > 1]:
        table.remarks.append(f"Columns share the name {listed(twice)}, so they are numbered too.")


def _labels(table: Table) -> list[str]:
    """A different name for every column."""
    counts = Counter(column.name for column in table.columns)
    return [
        column.name if counts[column.name] == 1 and column.name else _numbered(column.name, c)
        for c, column in enumerate(table.columns)
    ]


def _numbered(name: str, index: int) -> str:
    return f"{name} (column {index + 1})" if name else f"column {index + 1}"


def _channels(table: Table, labels: list[str], timer: int | None, found: Diagnostics) -> list[int]:
    reasons = {c: _no_channel(column) for c, column in enumerate(table.columns) if c != timer}
    doubts = {c: _set_aside(table.columns[c]) for c, reason in reasons.items() if not reason}
    if not all(doubts.values()):  # a file with nothing else in it is about them
        reasons |= {c: doubt + _UNLESS_NAMED for c, doubt in doubts.items() if doubt}
    # Spreadsheets pad rows with empty cells, which are no columns of the user's.
    for c in reversed(list(reasons)):
        if table.columns[c].name or reasons[c] != "it is empty":
            break
        del reasons[c]
    found.dropped |= {labels[c]: reason for c, reason in reasons.items() if reason}
    return [c for c, reason in reasons.items() if not reason]


def _no_channel(column: Column) -> str | None:
    if reason := _unusable(column):
        return reason
    if reason := column.aside or _ros_bookkeeping(column):
        return reason + _UNLESS_NAMED
    return time_column.bookkeeping(column)


def _unusable(column: Column) -> str | None:
    if column.values is None:
        return "it holds text"
    empty = np.isnan(column.values[0]) and np.isnan(column.values).all()
    return "it is empty" if empty and not column.fault else None


def _set_aside(column: Column) -> str | None:
    """Why a column of measurements is probably not the motion."""
    if is_score(column):
        return "it is a tracker's score"
    # No smooth net can follow the jumps of a foot contact, say, so it would spoil the fit.
    if np.array_equal(np.unique(column.sample), [0, 1]):
        return "it is an on/off flag"
    return None


def _ros_bookkeeping(column: Column) -> str | None:
    name = words(column.name)
    if name[-1:] == ["seq"] or "covariance" in name or "layout" in name:
        return "it is a message's bookkeeping"
    return None


def _position(column: int | str, table: Table) -> int | None:
    """Which column has this name or index."""
    if isinstance(column, int | np.integer):
        return int(column) if 0 <= column < len(table.columns) else None
    for names in (_labels(table), [other.alias for other in table.columns]):
        if column and column in names:
            return names.index(column)
    return None


def _asked(option: str, column: int | str, table: Table) -> int:
    labels, index = _labels(table), _position(column, table)
    if index is None:
        asked = int(column) if isinstance(column, np.integer) else column
        raise InputError(f"`{option}={asked!r}` is none of its columns: {', '.join(labels)}")
    if reason := _unusable(table.columns[index]):
        raise InputError(f"`{option}` includes {labels[index]!r}, but {reason}: leave it out")
    return index


def _asked_channel(column: int | str, table: Table, timer: int | None) -> int:
    index = _asked("columns", column, table)
    if index == timer:
        raise InputError(
            f"`columns` includes {_labels(table)[index]!r}, which is time: leave it out, or give "
            "`time='none'`"
        )
    return index
