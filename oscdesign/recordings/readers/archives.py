"""A table from named arrays, as a .npz or .mat file holds them."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from oscdesign.disk import NOT_PLAIN
from oscdesign.errors import InputError
from oscdesign.recordings.readers.arrays import array_table, holds_bodies, matrix_columns
from oscdesign.recordings.readers.table import Column, Demo, Table, check_unzipped_bytes, pick
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array, positive

_STEP = re.compile(r"dt|time_?step|(frame|sample)_?(time|duration|period)", re.IGNORECASE)
# A bare "frequency" is left out, as it may be the rhythm's own.
_RATE = re.compile(
    r"fs|hz|s?rate|(\w+_)?(fps|(frame|data|sample|sampling)_?(rate|freq|frequency))(_hz)?",
    re.IGNORECASE,
)
_JOINTS = re.compile(r"(dof|joint)s?_?(pos|angle)|qpos|^dofs?$", re.IGNORECASE)
_RUN = re.compile(r"(?:t|time)_(\w+)", re.IGNORECASE)
_BODIES = re.compile(r"body|bodies|link|marker|keypoint", re.IGNORECASE)


def read_npz(path: Path, demo: Demo) -> Table:
    arrays, pickled = {}, []
    try:
        check_unzipped_bytes(path)
        with np.load(path) as archive:
            for key in archive:
                try:
                    arrays[key] = np.asarray(archive[key])
                except ValueError:
                    pickled.append(key)
    except InputError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(NOT_PLAIN) from None
    if pickled and not any(map(_is_series, arrays.values())):
        raise InputError(NOT_PLAIN)
    table = archive_table(arrays, demo)
    if pickled:
        table.remarks.append(f"Skipped, as they are not plain arrays: {', '.join(pickled)}.")
    return table


def archive_table(arrays: dict[str, Array], demo: Demo) -> Table:
    """Arrays of one length are columns side by side, as in `savez(t=…, q=…)`."""
    series = {key: array for key, array in arrays.items() if _is_series(array)}
    if not series:
        raise InputError("it holds no array of numbers")
    table = Table([])
    bodies = [key for key in series if _are_bodies(key, series)]
    moving = [key for key in series if key not in bodies and series[key].ndim > 1]
    if bodies and moving:
        series = {key: array for key, array in series.items() if key not in bodies}
        table.remarks.append(f"Skipped, as they have an axis of bodies: {', '.join(bodies)}.")

    if len(runs := _runs(series)) > 1:
        chosen, demo = runs[pick(demo, runs, "demonstration", table.remarks)], None
        skipped = tuple(f"_{run}" for run in runs if run != chosen)
        series = {key: array for key, array in series.items() if not key.endswith(skipped)}
        arrays = {key: array for key, array in arrays.items() if not key.endswith(skipped)}

    main = max(series, key=lambda key: (bool(_JOINTS.search(key)), series[key].size))
    stem = re.sub(r"\d+$", "", main)
    trials = [key for key in series if re.sub(r"\d+$", "", key) == stem and series[key].ndim == 2]
    if len(trials) > 1:
        main, demo = trials[pick(demo, trials, "demonstration", table.remarks)], None
    first = (
        Table(matrix_columns(series[main])) if main in bodies else array_table(series[main], demo)
    )
    table.remarks += first.remarks
    used = [*bodies, *trials, *_name_channels(first.columns, main in bodies, arrays)]

    for key, array in series.items():
        if key == main:
            columns = first.columns
        elif key in trials or first.rows not in array.shape:
            continue
        elif array.dtype.names or array.ndim == 3 and key not in bodies:
            other = array_table(array, demo if array.ndim == 3 else None)
            columns = other.columns if other.rows == first.rows else []
        else:
            columns = matrix_columns(np.moveaxis(array, array.shape.index(first.rows), 0))
        for c, column in enumerate(columns, 1):
            if not column.name and not key.startswith("arr_"):
                column.name = key if len(columns) == 1 else f"{key}{c}"
        table.columns += columns
        if columns:
            used.append(key)

    if stated := stated_step({key: a.item() for key, a in arrays.items() if a.size == 1}):
        used.append(stated[0])
        table.dt = stated[1]
    if others := [key for key in arrays if key not in used]:
        table.remarks.append(f"Skipped, as they are not {first.rows:,} long: {', '.join(others)}.")
    return table


def stated_step(facts: Mapping[str, Any]) -> tuple[str, float] | None:
    """The key that gives the time between rows, and that time.

    A rate comes first, because a `dt` beside it is usually a simulator's own step.
    """
    for key, value in facts.items():
        if _RATE.fullmatch(key) and isinstance(value, int | float):
            return key, 1 / positive(f"its {key}", value)
    for key, value in facts.items():
        if _STEP.fullmatch(key):
            return key, positive(f"its {key}", value)
    return None


def _is_series(array: Array) -> bool:
    numeric = array.dtype.kind in "iuf" or array.dtype.names is not None and array.ndim == 1
    return numeric and array.size >= MIN_SAMPLES


def _runs(series: dict[str, Array]) -> list[str]:
    """Names such as `slow` and `fast`, where `time_slow` and `time_fast` are different clocks."""
    clocks = {named[1]: array for key, array in series.items() if (named := _RUN.fullmatch(key))}
    runs = [run for run in clocks if sum(key.endswith(f"_{run}") for key in series) > 1]
    shared = all(np.array_equal(clocks[run], clocks[runs[0]]) for run in runs)
    return [] if shared else runs


def _are_bodies(key: str, series: dict[str, Array]) -> bool:
    """Whether its first axis is time, where that of other 3-D arrays counts demonstrations."""
    array = series[key]
    if array.ndim != 3:
        return array.ndim > 3
    others = [other for other in series.values() if other.ndim < 3]
    longest = max(map(len, others), default=0)
    if longest == len(array) != array.shape[1]:
        return len(array) > array.shape[1] or any(map(_JOINTS.search, series))
    return holds_bodies(array) or bool(_BODIES.search(key)) and len(array) > array.shape[1]


def _name_channels(columns: list[Column], of_bodies: bool, arrays: dict[str, Array]) -> list[str]:
    """Name them from a list of the right length, and return its key if there is one."""
    lists = {key: a for key, a in arrays.items() if a.dtype.kind in "US" and a.ndim == 1 and a.size}
    for key in sorted(lists, key=lambda key: bool(_BODIES.search(key)) != of_bodies):
        texts = lists[key]
        if texts.dtype.kind == "S":
            texts = np.strings.decode(texts, errors="replace")
        names = [str(text).strip() for text in texts]
        each, rest = divmod(len(columns), len(names))
        if rest or each != 1 and not of_bodies:
            continue
        for c, column in enumerate(columns):
            column.name = names[c] if each == 1 else f"{names[c // each]} {c % each + 1}"
        return [key]
    return []
