"""An input that changes with time, from a table with a column of times."""

import numpy as np

from oscdesign.disk import PathLike, blaming
from oscdesign.errors import InputError
from oscdesign.recordings.readers.clock import stated_seconds
from oscdesign.recordings.readers.formats import read_table
from oscdesign.recordings.readers.time_column import is_plain_time
from oscdesign.values import Array, numbered


def read_input(path: PathLike, size: int) -> tuple[Array, Array]:
    """The times, and a row of `size` values for each. A time that is repeated makes a jump."""
    with blaming(path):
        table = read_table(path)
        if faults := [column.fault for column in table.columns if column.fault]:
            raise InputError(faults[0])
        # Columns of remarks, and empty ones with no name, drive nothing.
        columns = [c for c in table.columns if c.values is not None and (c.name or len(c.sample))]
        columns.sort(key=lambda column: not is_plain_time(column))  # or else time is the first
        if len(columns) < 2:
            raise InputError("an input needs a column of times, then one of values or more")
        rows = np.transpose([c.values for c in columns if c.values is not None])
        used = np.flatnonzero(~np.isnan(rows).all(axis=1))
        if len(gaps := used[~np.isfinite(rows[used]).all(axis=1)]):
            raise InputError(f"{table.place(gaps[0])} lacks a number: fill it in")
        if not len(used):
            raise InputError("it has no rows")
        times = rows[used, 0] * (stated_seconds(columns[0]) or 1)
        if len(falls := used[1:][np.diff(times) < 0]):
            raise InputError(f"its time runs backwards at {table.place(falls[0])}")
        return times, rows[used, 1:] @ _routes([column.name for column in columns[1:]], size)


def _routes(names: list[str], size: int) -> Array:
    """Which states each column drives: that of its name, such as x2 or I2, or else by its place."""
    states = [name.lower().removeprefix("input").lstrip("xiu_ ") for name in names]
    known = numbered("", size)
    if all(state.isdecimal() for state in states):
        if set(states) <= set(known) and len(set(states)) == len(states):
            return np.eye(size)[[known.index(state) for state in states]]
        if states != [str(k) for k in range(size)]:
            raise InputError(f"its columns must name different states, from x1 to x{size}")
    if len(names) not in (1, size):
        raise InputError(
            f"it has {len(names)} columns after time, but the model has {size} states: give one "
            "for all, one for each, or name them x1, x2, …"
        )
    return np.eye(size) if len(names) == size else np.ones((1, size))
