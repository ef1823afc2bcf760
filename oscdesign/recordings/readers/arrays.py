"""A table from an array, a .npz archive or a JSON motion clip."""

import json
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from oscdesign.disk import NOT_PLAIN, read_text
from oscdesign.errors import InputError
from oscdesign.recordings.readers.table import (
    MAX_COLUMNS,
    Column,
    Table,
    check_bytes,
    check_shape,
    pick,
)
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array, positive


def array_table(source: Any, demo: int | str | None = None) -> Table:
    """One row a sample. A flat array is one channel, and a third axis counts demonstrations."""
    if hasattr(source, "to_records"):  # a pandas DataFrame
        source = source.to_records(index=source.index.name is not None)
    try:
        array = np.asarray(source)
    except ValueError:
        raise InputError("the array has rows of different lengths") from None
    table = Table([])
    chosen = pick(
        demo, [""] * (len(array) if array.ndim == 3 else 1), "demonstration", table.remarks
    )
    if array.dtype.names and array.ndim == 1:
        table.columns = [_field(array[name], name) for name in array.dtype.names]
        return table
    array = array[chosen] if array.ndim == 3 else array
    if array.dtype.kind not in "iuf":
        raise InputError("the array must hold real numbers and nothing else")
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"the array must have a row for each time, but its shape is {array.shape}")
    array = array.reshape(len(array), -1)
    if _lies_on_its_side(array):
        array = array.T
        table.remarks.append(f"Took the array's {array.shape[1]} rows as its channels.")
    check_shape(*array.shape)
    table.columns = [Column(values) for values in np.ascontiguousarray(array.T, float)]
    return table


def read_archive(path: Path, demo: int | str | None) -> Table:
    """Arrays of one length are columns side by side, as in `savez(t=…, q=…)`."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_bytes(sum(item.file_size for item in archive.infolist()))
        with np.load(path) as archive:
            arrays = {key: np.asarray(archive[key]) for key in archive}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(NOT_PLAIN) from None
    tables = {k: a for k, a in arrays.items() if a.dtype.kind in "iufV" and a.size >= MIN_SAMPLES}
    if not tables:
        raise InputError("it holds no array of numbers")
    table, main = Table([]), max(tables, key=lambda key: tables[key].size)
    stem = re.sub(r"\d+$", "", main)
    trials = [key for key in tables if re.sub(r"\d+$", "", key) == stem and tables[key].ndim == 2]
    if len(trials) > 1:
        main, demo = trials[pick(demo, trials, "demonstration", table.remarks)], None
    parts = {main: array_table(tables[main], demo)}
    table.remarks += parts[main].remarks
    rows = parts[main].rows
    for key, array in tables.items():
        if key not in (main, *trials) and rows in array.shape:
            parts[key] = array_table(array, demo if array.ndim == 3 else None)
    used = [*parts, *trials]
    for key in (key for key in tables if key in parts):
        columns = parts[key].columns
        shape = (len(columns),)
        labels = [k for k, a in arrays.items() if a.dtype.kind == "U" and a.shape == shape][:1]
        for c, column in enumerate(columns):
            if labels and key == main:
                column.name = str(arrays[labels[0]][c])
                used += labels
            elif not column.name and not key.startswith("arr_"):
                column.name = key if len(columns) == 1 else f"{key}{c + 1}"
        table.columns += columns
    if "dt" in arrays and arrays["dt"].size == 1:
        table.dt = positive("its dt", arrays["dt"].item())
    if others := [key for key in arrays if key not in (*used, "dt")]:
        table.remarks.append(f"Skipped, as they are not {rows:,} long: {', '.join(others)}.")
    return table


def read_clip(path: Path) -> Table:
    """`Frames` and `FrameDuration`. Without the latter, each frame starts with its own duration."""
    try:
        clip = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"it is bad JSON ({error})") from None
    if not isinstance(clip, dict) or not isinstance(clip.get("Frames"), list):
        raise InputError('it is JSON, but not a motion clip, as it lacks a list of "Frames"')
    frames = [frame if isinstance(frame, list) else [frame] for frame in clip["Frames"]]
    for row, frame in enumerate(frames, 1):
        if len(frame) != len(frames[0]):
            raise InputError(
                f"frame {row} has {len(frame)} values, but frame 1 has {len(frames[0])}"
            )
        if text := [value for value in frame if type(value) not in (int, float, type(None))]:
            raise InputError(f"frame {row} has {str(text[0])[:30]!r}, which is not a number")
    values = np.array(frames, float)
    table = array_table(values)
    table.loops = True
    if "FrameDuration" in clip:
        table.dt = positive('"FrameDuration"', clip["FrameDuration"])
    elif len(values) > 1 and values[0, 0] > 0 and np.ptp(values[:-1, 0]) < 0.01 * values[0, 0]:
        table.columns[0] = Column(np.r_[0, np.cumsum(values[:-1, 0])], "time")
        table.remarks.append("Took each frame's first value as its duration.")
    return table


def _field(values: Array, name: str) -> Column:
    if values.dtype.kind in "Mm":
        return Column((values - values[0]) / np.timedelta64(1, "s"), name, clock=True)
    usable = values.dtype.kind in "iuf" and values.ndim == 1
    return Column(values.astype(float) if usable else None, name)


def _lies_on_its_side(array: Array) -> bool:
    """Whether time runs along the rows: they are much the longer, and the smoother way."""
    rows, columns = array.shape
    if columns < max(3 * rows, 16):
        return False
    if rows < MIN_SAMPLES or columns > MAX_COLUMNS:
        return True
    down, along = (np.nanmean(np.abs(np.diff(array * 1.0, 2, axis))) for axis in (0, 1))
    return bool(along < down)
