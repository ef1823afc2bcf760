"""Write a run as CSV."""

import csv
from collections.abc import Iterable, Sequence
from typing import TextIO

import numpy as np

from oscdesign.runtime.simulation import Run


def as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return "'" + name if name.startswith(tuple("=+-@\t\r")) else name


def write_run(file: TextIO, channels: Sequence[str], pieces: Iterable[Run]) -> None:
    """A header, then `t` and the channels from each piece as it arrives."""
    csv.writer(file, lineterminator="\n").writerow(["t", *map(as_text, channels)])
    row = "%.12g" + ",%.9g" * len(channels) + "\n"
    for piece in pieces:
        file.write(row * len(piece.t) % tuple(np.c_[piece.t, piece.outputs].ravel().tolist()))
