"""Pivot a table that has a row for each joint at each time."""

from dataclasses import replace

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.readers.clock import words
from oscdesign.recordings.readers.table import SAMPLE_ROWS, Column, Table, check_shape, placed
from oscdesign.recordings.readers.time_column import bookkeeping
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

# A column of numbers, or one that changes only between blocks, is a key if it is named as one.
_KEY_WORDS = {
    *("joint", "motor", "servo", "leg", "limb", "marker", "landmark", "keypoint", "bodypart"),
    *("node", "sensor", "channel", "signal", "variable", "topic", "track", "name", "id", "index"),
}


def find_key(table: Table, timer: int | None) -> int | None:
    """The column that says which joint each row is about, if there is one."""
    for c, column in enumerate(table.columns):
        named = bool(name := words(column.name)) and set(name) <= _KEY_WORDS
        if c == timer or column.text is None and not (named and _is_whole(column)):
            continue
        labels = _labels(column, SAMPLE_ROWS)
        joints = len(set(labels.tolist()))
        if joints * MIN_SAMPLES > len(labels):
            continue
        # Whole numbers under "servo" may be its angles. Numbers that are labels take turns.
        take_turns = np.mean(labels[joints:] == labels[:-joints]) > 0.5
        are_labels = column.text is not None or name[-1] == "id" or take_turns
        if are_labels and np.mean(labels[1:] != labels[:-1]) > 0.5:
            return c
        if named and timer is not None and _is_in_blocks(column, table.columns[timer]):
            return c
    return None


def _is_in_blocks(key: Column, time: Column) -> bool:
    """Whether time starts again just where the label changes."""
    restarts = np.flatnonzero(np.diff(np.asarray(time.values)) < 0)
    if not len(restarts):
        return False
    labels = _labels(key, None)
    return np.array_equal(restarts, np.flatnonzero(labels[1:] != labels[:-1]))


def pivot(table: Table, key: int, timer: int | None, dropped: dict[str, str]) -> Table:
    """A column for each joint and measure, after time if there is any."""
    labels = _labels(table.columns[key], None)
    measures = []
    for c, column in enumerate(table.columns):
        if column.fault:
            raise InputError(column.fault)
        if c in (key, timer):
            continue
        if reason := "it holds text" if column.values is None else bookkeeping(column):
            dropped[column.name or f"column {c + 1}"] = reason
        elif column.sample.size:
            measures.append(column)

    wide = Table([], dt=table.dt, remarks=table.remarks)
    if timer is None:
        rows = np.zeros(table.rows, int)
        for label in set(labels.tolist()):
            rows[labels == label] = np.arange(np.count_nonzero(labels == label))
    else:
        times, rows = np.unique(np.asarray(table.columns[timer].values), return_inverse=True)
        wide.columns.append(replace(table.columns[timer], values=times))
    joints, length = dict.fromkeys(labels.tolist()), int(rows.max()) + 1
    check_shape(length, len(joints) * len(measures))
    heading = table.columns[key].name or f"column {key + 1}"
    for joint in joints:
        own = labels == joint
        if len(np.unique(rows[own])) < 0.8 * np.count_nonzero(own):
            raise InputError(
                f"it has a row for each {heading!r}, and {joint!r} has several at one time: "
                "give a row for each time and a column for each channel"
            )
        stem = joint if table.columns[key].text is not None else f"{heading} {joint}"
        for c, column in enumerate(measures, 1):
            name = stem if len(measures) == 1 else f"{stem} {column.name or c}"
            values = placed(np.asarray(column.values)[own], rows[own], length)
            wide.columns.append(replace(column, values=values, name=name))
    wide.remarks.append(f"It has a row for each {heading!r}, so each of those became a channel.")
    return wide


def _is_whole(column: Column) -> bool:
    return bool(column.sample.size) and not (column.sample % 1).any()


def _labels(column: Column, rows: int | None) -> Array:
    if column.text is not None:
        return np.strings.strip(column.text[:rows].astype(str))
    return np.strings.replace(np.asarray(column.values)[:rows].astype(str), ".0", "")
