"""A table from an array."""

from typing import Any

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.readers.table import (
    MAX_COLUMNS,
    Column,
    Demo,
    Table,
    check_only_demo,
    check_shape,
    pick,
)
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array


def array_table(source: Any, demo: Demo = None) -> Table:
    """One row a sample. A flat array is one channel, and a third axis counts demonstrations."""
    try:
        array = source if np.ma.isMaskedArray(source) else np.asarray(source)
    except ValueError:
        raise InputError("the array has rows of different lengths") from None
    table = Table([])
    if array.dtype.names and array.ndim == 1:
        check_only_demo(demo)
        table.columns = [typed_column(array[name], name) for name in array.dtype.names]
        return table
    if array.dtype.kind not in "iuf":
        raise InputError("the array must hold real numbers and nothing else")
    if array.ndim not in (1, 2, 3) or not array.size:
        raise InputError(f"the array must have a row for each time, but its shape is {array.shape}")
    if demo is None and holds_bodies(array):
        table.remarks.append("Took the array's first axis as time, and its second as bodies.")
        table.columns = matrix_columns(array)
        return table
    demonstrations = array if array.ndim == 3 else array[np.newaxis]
    array = demonstrations[pick(demo, [""] * len(demonstrations), "demonstration", table.remarks)]
    array = array.reshape(len(array), -1)
    if _lies_on_its_side(array):
        array = array.T
        table.remarks.append(f"Took the array's {array.shape[1]} rows as its channels.")
    table.columns = matrix_columns(array)
    return table


def matrix_columns(array: Array) -> list[Column]:
    """The columns of an array whose first axis is known to be time."""
    array = array.reshape(len(array), -1)
    check_shape(*array.shape)
    return [Column(values) for values in np.ascontiguousarray(_unmasked(array).T)]


def typed_column(values: Array, name: str) -> Column:
    """Dates count from the first, and durations keep their origin."""
    if values.dtype.kind in "Mm":
        values = np.ma.filled(values, values.dtype.type("NaT"))
        known = values[~np.isnat(values)]
        if values.dtype.kind == "M":
            values = values - (known[0] if len(known) else values)
        return Column(values / np.timedelta64(1, "s"), name, clock=True)
    if values.ndim != 1:
        return Column(None, name)
    if values.dtype.kind in "biuf":
        return Column(_unmasked(values), name)
    return Column(None, name, text=np.asarray(values))


def holds_bodies(array: Array) -> bool:
    """Whether the axes are (time, body, coordinate): the first is the longest, and is smooth."""
    if array.ndim != 3 or len(array) <= max(*array.shape[1:], MIN_SAMPLES):
        return False
    # From one demonstration to the next, values are unrelated, and differencing enlarges them.
    return _roughness(array, 0, order=2) < _roughness(array, 0, order=1)


def _lies_on_its_side(array: Array) -> bool:
    """Whether time runs along the rows: they are much the longer, and the smoother way."""
    rows, columns = array.shape
    if columns < max(3 * rows, 16):
        return False
    if rows < MIN_SAMPLES or columns > MAX_COLUMNS:
        return True
    return _roughness(array, 1, order=2) < _roughness(array, 0, order=2)


def _roughness(array: Array, axis: int, order: int) -> float:
    differences = np.abs(np.diff(_unmasked(array), order, axis))
    known = differences[np.isfinite(differences)]
    return float(known.mean()) if known.size else 0.0


def _unmasked(array: Array) -> Array:
    return np.ma.filled(array.astype(float, copy=False), np.nan)
