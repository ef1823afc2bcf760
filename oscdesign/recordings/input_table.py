"""An input that changes with time, from a table with a column of times."""

import re
from typing import Any

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.readers.clock import stated_seconds
from oscdesign.recordings.readers.read import table_of
from oscdesign.recordings.readers.time_column import is_index, is_plain_time
from oscdesign.systems.system import System
from oscdesign.values import Array, numbered


def read_input(source: Any, model: System) -> tuple[Array, Array]:
    """The times, and a row with a value for each state. A time that is repeated makes a jump."""
    table = table_of(source)
    if faults := [column.fault for column in table.columns if column.fault]:
        raise InputError(faults[0])
    # Remarks, empty columns with no name, and the row numbers of pandas and R drive nothing.
    columns = [c for c in table.columns if c.values is not None and (c.name or len(c.sample))]
    if any(map(is_plain_time, columns)):
        columns = [c for c in columns if c.name or not is_index(c)]
    columns.sort(key=lambda c: (not is_plain_time(c), not c.is_time))  # or else time is the first
    if len(columns) < 2:
        raise InputError("an input needs a column of times, and one of values or more")
    rows = np.transpose([c.values for c in columns if c.values is not None])
    used = np.flatnonzero(~np.isnan(rows).all(axis=1))
    if len(gaps := used[~np.isfinite(rows[used]).all(axis=1)]):
        raise InputError(f"{table.place(gaps[0])} lacks a number: fill it in")
    if not len(used):
        raise InputError("it has no rows")
    times = rows[used, 0] * (stated_seconds(columns[0]) or 1)
    if len(falls := used[1:][np.diff(times) < 0]):
        raise InputError(f"its time runs backwards at {table.place(falls[0])}")
    return times, rows[used, 1:] @ _routes([column.name for column in columns[1:]], model)


def _routes(names: list[str], model: System) -> Array:
    """Which states each column drives: that of its name, such as x2 or I2, or else by its place."""
    size, bare = model.size, [re.sub(r"\s*[(\[][^0-9]*$", "", name) for name in names]
    known = dict(zip(model.state_names, numbered("", size), strict=True))
    if outputs := [name for name in bare if name in model.channels and name not in known]:
        raise InputError(f"{outputs[0]!r} is an output: name a state, from x1 to x{size}")
    states = [known.get(n) or n.lower().removeprefix("input").lstrip("xiu_ ") for n in bare]
    if any(map(str.isdecimal, states)) and states != [str(k) for k in range(size)]:
        if not set(states) <= set(known.values()) or len(set(states)) < len(states):
            raise InputError(f"its columns must name different states, from x1 to x{size}")
        return np.eye(size)[[int(state) - 1 for state in states]]
    if len(names) not in (1, size):
        raise InputError(
            f"it has {len(names)} columns beside time, but the model has {size} states: give one "
            "for all, one for each, or name them x1, x2, …"
        )
    return np.eye(size) if len(names) == size else np.ones((1, size))
