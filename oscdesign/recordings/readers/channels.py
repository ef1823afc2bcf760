"""Sort a table's columns into time, channels and the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.findings import Findings, listed
from oscdesign.recordings.readers import time_column
from oscdesign.recordings.readers.table import Column, Table
from oscdesign.recordings.readers.time_column import Clock
from oscdesign.recordings.recording import Recording
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import numbered, positive

MAX_CHANNELS = 500
Columns = Sequence[int | str] | None


@dataclass(frozen=True, eq=False)
class Selection:
    recording: Recording
    clock: Clock
    time_name: str | None
    units: dict[str, str]


def select(
    table: Table, dt: float | None, columns: Columns, timeless: bool, found: Findings
) -> Selection:
    """`timeless` lets rows stand for time where there is nothing else."""
    rows = table.rows
    if rows < MIN_SAMPLES:
        raise InputError(
            f"a cycle needs at least {MIN_SAMPLES} rows, one for each time, not {rows}"
        )
    labels = _labels(table)
    dt = table.dt if dt is None else _checked(positive("--dt", dt), table.dt, "it states a step of")
    timer = time_column.find_time(table.columns, dt)
    if columns is None:
        chosen = _channels(table, labels, timer, found)
    else:
        asked = [columns] if isinstance(columns, str) else columns
        chosen = [_index(column, table, labels, timer) for column in asked]
        unasked = (c for c in range(len(labels)) if c not in (timer, *chosen))
        found.dropped |= {labels[c]: "it is not in --columns" for c in unasked}
    for c in ([] if timer is None else [timer]) + chosen:
        if table.columns[c].fault:
            raise InputError(table.columns[c].fault)
    if not chosen:
        raise found.no_rhythm("it has no channel besides time")
    if len(chosen) > MAX_CHANNELS:
        raise InputError(
            f"its {len(chosen)} channels are over the limit of {MAX_CHANNELS}: pick with --columns"
        )

    if timer is not None:
        clock = time_column.read_clock(table, table.columns[timer], labels[timer])
        if not time_column.is_plain_time(table.columns[timer]):
            counts = time_column.is_index(table.columns[timer])
            hint = " If it only counts the rows, give their step with --dt." * counts
            table.remarks.append(f"Took {labels[timer]!r} as time.{hint}")
    elif dt is None and not timeless:
        raise InputError("it has no time column, so give the time between rows with --dt")
    else:
        clock = Clock((dt or 1.0) * np.arange(rows))
    named = any(column.name for c, column in enumerate(table.columns) if c != timer)
    names = tuple(labels[c] for c in chosen) if named else numbered("y", len(chosen))
    time, values = clock.time, tuple(np.asarray(table.columns[c].values) for c in chosen)
    if (untimed := np.isnan(time)).any():
        table.remarks.append(
            f"Rows with no time were left out: {untimed.sum():,}, the first on "
            f"{table.place(int(untimed.argmax()))}."
        )
        time, values = time[~untimed], tuple(y[~untimed] for y in values)
    recording = Recording(time, values, names)
    if timer is not None and dt is not None:
        _checked(dt, recording.step, "its time column steps by")
    found.remarks += table.remarks
    units = {name: table.columns[c].unit for name, c in zip(names, chosen, strict=True)}
    return Selection(recording, clock, None if timer is None else labels[timer], units)


def _checked(dt: float, step: float | None, source: str) -> float:
    if step is not None and abs(dt / step - 1) > 1e-3:
        raise InputError(f"--dt is {dt:g}, but {source} {step:g}: drop --dt")
    return dt


def _labels(table: Table) -> list[str]:
    """A different name for every column."""
    counts = Counter(column.name for column in table.columns)
    if twice := [name for name, count in counts.items() if name and count > 1]:
        table.remarks.append(f"Columns share the name {listed(twice)}, so they are numbered too.")
    return [
        column.name if counts[column.name] == 1 and column.name else _numbered(column.name, c)
        for c, column in enumerate(table.columns)
    ]


def _numbered(name: str, index: int) -> str:
    return f"{name} (column {index + 1})" if name else f"column {index + 1}"


def _channels(table: Table, labels: list[str], timer: int | None, found: Findings) -> list[int]:
    reasons = {
        c: _unusable(column) or time_column.bookkeeping(column)
        for c, column in enumerate(table.columns)
        if c != timer
    }
    flags = [c for c, reason in reasons.items() if not reason and _is_flag(table.columns[c])]
    if len(flags) < sum(not reason for reason in reasons.values()):
        reasons |= dict.fromkeys(flags, "it is an on/off flag, kept only if --columns names it")
    # Spreadsheets pad rows with empty cells, which are no columns of the user's.
    for c in reversed(list(reasons)):
        if table.columns[c].name or reasons[c] != "it is empty":
            break
        del reasons[c]
    found.dropped |= {labels[c]: reason for c, reason in reasons.items() if reason}
    return [c for c, reason in reasons.items() if not reason]


def _unusable(column: Column) -> str | None:
    if column.values is None:
        return "it holds text"
    empty = np.isnan(column.values[0]) and np.isnan(column.values).all()
    return "it is empty" if empty and not column.fault else None


def _is_flag(column: Column) -> bool:
    """A foot contact, say. No smooth net can follow its jumps, so it would spoil the fit."""
    some = np.asarray(column.values)[:20_000]
    return np.array_equal(np.unique(some[~np.isnan(some)]), [0, 1])


def _index(column: int | str, table: Table, labels: list[str], timer: int | None) -> int:
    if column in labels:
        index = labels.index(str(column))
    elif isinstance(column, int | np.integer) and 0 <= column < len(labels):
        index = int(column)
    else:
        asked = repr(column) if isinstance(column, str) else f"column {column + 1}"
        raise InputError(f"--columns asks for {asked}, but its columns are: {', '.join(labels)}")
    if index == timer:
        raise InputError(f"--columns includes {labels[index]!r}, which is time: leave it out")
    if reason := _unusable(table.columns[index]):
        raise InputError(f"--columns includes {labels[index]!r}, but {reason}: leave it out")
    return index
