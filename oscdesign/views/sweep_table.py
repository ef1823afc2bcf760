"""Write a sweep as CSV."""

import csv

import numpy as np

from oscdesign.analysis.sweeps.rows import empty_rows
from oscdesign.analysis.sweeps.sweep import Sweep
from oscdesign.disk import PathLike, replacing
from oscdesign.views.run_table import as_text


def write_sweep(sweep: Sweep, path: PathLike) -> None:
    """A value with no attractor gets a row of the kind "none", so that none is missing."""
    bare = np.setdiff1d(np.arange(np.prod(sweep.shape)), sweep.rows["cell"])
    none = empty_rows(sweep.model, len(bare))
    none["cell"], none["kind"], none["branch"], none["low"] = bare, "none", -1, np.nan
    rows = np.concatenate([sweep.rows, none])
    rows = rows[np.argsort(rows["cell"], kind="stable")]
    low, high = rows["low"], rows["high"]
    swings, centres = (high - low) / 2, (high + low) / 2
    figures = np.c_[rows["period"], rows["floquet"], rows["share"], swings, centres]
    each = [f"{what}_{name}" for what in ("amplitude", "centre") for name in sweep.model.channels]
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        names = map(as_text, sweep.names)
        writer.writerow([*names, "branch", "kind", "period", "floquet", "share", *each, "type"])
        lists = (sweep.values_at(rows["cell"]), rows["branch"], rows["kind"], figures, rows["type"])
        for values, branch, kind, numbers, sort in zip(*(a.tolist() for a in lists), strict=True):
            texts = ("" if number != number else f"{number:.7g}" for number in numbers)
            writer.writerow([*(f"{value:.12g}" for value in values), branch, kind, *texts, sort])
