"""Write a basin scan as .npz, and a phase response as CSV."""

from typing import Any

import numpy as np

from oscdesign.analysis.basins.scan import Basins
from oscdesign.analysis.region import Grid
from oscdesign.disk import PathLike, replacing
from oscdesign.values import Array, numbered


def write_basins(basins: Basins, path: PathLike, times: bool = False) -> None:
    """docs/analysis.md lists the arrays. None of them needs pickle."""
    found, starts = basins.attractors, basins.starts
    arrays: dict[str, Any] = {
        "labels": basins.labels,
        "kinds": np.array([attractor.kind for attractor in found], str),
        "types": np.array([attractor.type or "" for attractor in found], str),
        "shares": basins.shares,
        "agreement": basins.agreement,
        "periods": np.array([attractor.period or np.nan for attractor in found]),
        **{f"attractor_{k}": attractor.states for k, attractor in enumerate(found)},
    }
    if isinstance(starts, Grid):
        arrays |= {"x": starts.x, "y": starts.y, "plane": starts.plane, "at": starts.at}
    else:
        arrays["starts"] = starts.points
    if times:
        arrays["times"] = basins.times
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **arrays)


def write_phase_response(phase: Array, advance: Array, path: PathLike) -> None:
    header = ",".join(["phase", *numbered("x", advance.shape[1])])
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        np.savetxt(file, np.c_[phase, advance], "%.9g", ",", header=header, comments="")
