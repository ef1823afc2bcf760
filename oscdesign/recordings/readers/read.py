"""The one way in to the readers."""

import os

from numpy.typing import ArrayLike

from oscdesign.disk import PathLike
from oscdesign.recordings.findings import Findings
from oscdesign.recordings.readers.arrays import array_table
from oscdesign.recordings.readers.channels import Columns, Selection, select
from oscdesign.recordings.readers.formats import read_table


def read(
    source: PathLike | ArrayLike,
    found: Findings,
    *,
    dt: float | None,
    time: int | str | None,
    columns: Columns,
    demo: int | str | None,
    topic: str | None,
    timeless: bool,
) -> Selection:
    """The options are those of `inspect`. `timeless` lets rows stand for time."""
    if isinstance(source, str | os.PathLike):
        table = read_table(source, demo)
    else:
        table = array_table(source, demo)
    return select(table, dt, columns, timeless, found)
