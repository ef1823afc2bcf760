"""Turn a clean table of one cycle into a target."""

import re
from collections.abc import Sequence

import numpy as np

from oscdesign.errors import InputError
from oscdesign.files.table import Table
from oscdesign.targets.one_cycle import one_cycle
from oscdesign.targets.target import MIN_SAMPLES, Target
from oscdesign.values import Array, numbered, positive

MAX_ROWS, MAX_CHANNELS, MAX_VALUES = 100_000, 500, 2_000_000
_TIME = re.compile(r"(t|time|timestamp)([ _]?[(\[].*|[ _](s|sec|ms))?", re.IGNORECASE)


def to_target(
    table: Table,
    dt: float | None = None,
    columns: Sequence[int | str] | None = None,
    period: float | None = None,
) -> tuple[Target, list[str]]:
    """The target, and remarks on whatever was left out. `period` replaces the table's own."""
    rows, width = table.values.shape
    if rows < MIN_SAMPLES:
        raise InputError(
            f"a cycle needs at least {MIN_SAMPLES} rows, one for each time, not {rows}"
        )
    header = [name or f"column {i + 1}" for i, name in enumerate(table.header or [""] * width)]
    clock, remarks = _time_column(table), []
    if columns is None:
        chosen = [i for i in range(width) if i != clock]
    else:
        asked = [columns] if isinstance(columns, str) else columns
        chosen = [_column(column, header, clock) for column in asked]
    if not chosen:
        raise InputError("it has no channel besides time")
    if rows > MAX_ROWS or len(chosen) > MAX_CHANNELS or rows * len(chosen) > MAX_VALUES:
        raise InputError(
            f"{rows:,} rows of {len(chosen)} channels is over the limit for one cycle "
            f"({MAX_ROWS:,} rows, {MAX_CHANNELS} channels, {MAX_VALUES:,} values)"
        )

    named = clock is not None and _TIME.fullmatch(header[clock])
    if clock is not None and not named:
        role = "time" if dt is None else "a sample index"
        remarks.append(f"Took {header[clock]!r} as {role}, because it only rises.")
    if clock is not None and (named or dt is None):
        step = _time_step(table.values[:, clock], header[clock])
        if dt is not None and abs(dt / step - 1) > 1e-3:
            raise InputError(f"--dt is {dt:g}, but its time column steps by {step:g}: drop --dt")
    elif dt is None and period is None:
        raise InputError("it has no time column, so give the time between rows with --dt")
    else:
        step = positive("--dt", 1 if dt is None else dt)

    channels = tuple(header[i] for i in chosen) if table.header else numbered("y", len(chosen))
    whole = Target(table.values[:, chosen], rows * step, channels)
    kept, doubts = one_cycle(whole)
    return Target(whole.samples[:kept], period or kept * step, channels), remarks + doubts


def _time_column(table: Table) -> int | None:
    """The column named as time, or else a first column that only rises, as no rhythm does."""
    for index, name in enumerate(table.header or ()):
        if _TIME.fullmatch(name):
            return index
    return 0 if (np.diff(table.values[:, :1], axis=0) > 0).all() else None


def _column(column: int | str, header: list[str], clock: int | None) -> int:
    if column in header:
        index = header.index(str(column))
    elif isinstance(column, int | np.integer) and 0 <= column < len(header):
        index = int(column)
    else:
        asked = repr(column) if isinstance(column, str) else f"column {column + 1}"
        raise InputError(f"--columns asks for {asked}, but its columns are: {', '.join(header)}")
    if index == clock:
        raise InputError(f"--columns includes {header[index]!r}, which is time: leave it out")
    return index


def _time_step(time: Array, name: str) -> float:
    step = float(time[-1] - time[0]) / (len(time) - 1)
    steps = np.diff(time)
    if (steps <= 0).any():
        raise InputError(
            f"{name!r} does not rise at row {np.argmax(steps <= 0) + 2} of the numbers"
        )
    # This allows for times that were rounded when they were written.
    if np.abs(time - time[0] - step * np.arange(len(time))).max() > 0.25 * step:
        raise InputError(
            f"{name!r} is unevenly spaced, most of all at row {np.abs(steps - step).argmax() + 2} "
            "of the numbers: resample the cycle to even steps"
        )
    return step
