"""A table from a C3D file: its points, or its analog channels."""

from collections.abc import Mapping
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.readers.libraries import needing, parsing
from oscdesign.recordings.readers.table import Column, Demo, Table, declared_time, distinct, pick
from oscdesign.values import positive

_SECTIONS = {"points": "points", "analog": "analogs"}  # our names, and ezc3d's
_SIGNATURE = b"P"  # the second byte of every C3D file
# Models store outputs as points. POINT:ANGLES lists some, and POINT:ANGLE_UNITS is their unit.
_OUTPUTS = ("ANGLE", "FORCE", "MOMENT", "POWER")


def read_c3d(path: Path, demo: Demo) -> Table:
    with needing("c3d", "a C3D file"):
        import ezc3d
    with path.open("rb") as file:
        if file.read(2)[1:] != _SIGNATURE:
            raise InputError("it does not start as a C3D file does: export it again")
    with parsing("a C3D file"):
        c3d = ezc3d.c3d(str(path))
    sections = [name for name, key in _SECTIONS.items() if c3d["data"][key].size]
    if not sections:
        raise InputError("it holds no points and no analog channels")
    section = sections[pick(demo, sections, "section", [])]
    table = Table(_points(c3d) if section == "points" else _analog(c3d))
    if demo is None and len(sections) > 1:
        table.remarks.append("Read its points. `demo='analog'` reads its analog channels.")
    header = c3d["header"][_SECTIONS[section]]
    rate = positive("its rate", header["frame_rate"])
    table.columns.append(declared_time((header["first_frame"] + np.arange(table.rows)) / rate))
    return table


def _points(c3d: Any) -> list[Column]:
    """ezc3d gives NaN for a point whose residual marks it as invalid."""
    group, points = c3d["parameters"]["POINT"], c3d["data"]["points"]
    length_unit = "".join(_strings(group, "UNITS")[:1])
    units = {
        label: "".join(_strings(group, f"{kind}_UNITS")[:1])
        for kind in _OUTPUTS
        for label in _strings(group, f"{kind}S")
    }
    return [
        Column(np.array(points[a, p], float), f"{label} {axis}", units.get(label, length_unit))
        for p, label in enumerate(_labels(group, points.shape[1], "point"))
        for a, axis in enumerate("XYZ")
    ]


def _analog(c3d: Any) -> list[Column]:
    group, channels = c3d["parameters"]["ANALOG"], c3d["data"]["analogs"][0]
    units = dict(enumerate(_strings(group, "UNITS")))
    return [
        Column(np.array(channels[c], float), label, units.get(c, ""))
        for c, label in enumerate(_labels(group, len(channels), "analog"))
    ]


def _labels(group: Mapping[str, Any], used: int, kind: str) -> list[str]:
    labels = dict(enumerate(_strings(group, "LABELS")))
    return distinct(labels.get(n) or f"{kind}{n + 1}" for n in range(used))


def _strings(group: Mapping[str, Any], name: str) -> list[str]:
    """A parameter holds 255 strings at most, and goes on in NAME2, NAME3 and so on."""
    keys = takewhile(group.__contains__, (f"{name}{n}" if n > 1 else name for n in count(1)))
    texts = (str(text) for key in keys for text in group[key]["value"])
    # Bytes that are not UTF-8 come as surrogates, which cannot be printed or saved.
    return [text.encode(errors="replace").decode().strip() for text in texts]
