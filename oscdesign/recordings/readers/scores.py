"""The scores that trackers write beside each point."""

import re

import numpy as np

from oscdesign.recordings.readers.clock import words
from oscdesign.recordings.readers.table import Column, Table

_CHANCES = {"score", "scores", "likelihood", "confidence", "conf"}
_SCORES = {*_CHANCES, "visibility", "presence", "residual", "residuals", "ncams"}
_UNSEEN = 0.1  # trackers still write a position for a point that they did not find


def is_score(column: Column) -> bool:
    name = words(column.name)
    return bool(_SCORES.intersection(name)) and name[-2:] != ["z", "score"]


def without_doubtful_points(table: Table, chosen: list[int]) -> None:
    """Make a point's coordinates missing wherever its score says that it was not seen."""
    unseen = {
        _point(column): column.values < _UNSEEN
        for column in table.columns
        if column.values is not None
        and is_score(column)
        and words(column.name)[-1] in _CHANCES
        and np.nanmax(column.values, initial=0) > _UNSEEN
    }
    count = 0
    for column in (table.columns[c] for c in chosen):
        rows = unseen.get(_point(column))
        if rows is not None and words(column.name)[-1:] in (["x"], ["y"], ["z"]):
            column.values = np.where(rows, np.nan, np.asarray(column.values))
            count += int(rows.sum())
    if count:
        table.remarks.append(f"Values with a score under {_UNSEEN} count as missing: {count:,}.")


def _point(column: Column) -> str:
    """`nose.x` and `nose.score` are of one point."""
    return re.sub(r"[\W_]*[A-Za-z]+$", "", column.name)
