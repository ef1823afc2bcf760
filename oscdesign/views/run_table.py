"""Write a run as CSV."""

import csv
from collections.abc import Iterable, Sequence
from typing import TextIO

import numpy as np
import orjson

from oscdesign.runtime.simulation import Run
from oscdesign.values import Array

_POWERS = np.array([float(10**k) for k in range(23)])


def as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return "'" + name if name.startswith(tuple("=+-@\t\r")) else name


def write_run(file: TextIO, channels: Sequence[str], pieces: Iterable[Run]) -> None:
    """A header, then `t` and the channels from each piece as it arrives."""
    csv.writer(file, lineterminator="\n").writerow(["t", *map(as_text, channels)])
    for piece in pieces:
        rows = np.c_[_rounded(piece.t, 12), _rounded(piece.outputs, 9)]
        # orjson prints floats several times as fast as Python does, and its rows are nearly CSV.
        text = orjson.dumps(np.ascontiguousarray(rows), option=orjson.OPT_SERIALIZE_NUMPY)
        file.write(text[2:-2].replace(b"],[", b"\n").decode() + "\n")


def _rounded(values: Array, digits: int) -> Array:
    """To so many significant digits, where a power of ten that is exact can do it."""
    places = digits - 1 - np.floor(np.log10(np.abs(values) + 1e-300)).astype(int)
    scale = _POWERS[places.clip(0, 22)]
    return np.where((places >= 0) & (places <= 22), np.rint(values * scale) / scale, values)
