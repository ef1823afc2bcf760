"""A target from whatever the user names: a built-in shape, a file or an array."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.files.cycle_table import to_target
from oscdesign.files.disk import PathLike, blaming
from oscdesign.files.table import array_table, read_table
from oscdesign.targets.shapes import SHAPES
from oscdesign.targets.target import Target


def read_target(
    source: PathLike | Target | ArrayLike | None,
    dt: float | None,
    columns: Sequence[int | str] | None,
    period: float | None,
) -> tuple[Target | None, list[str]]:
    """The target, and remarks on how it was read."""
    if isinstance(source, str) and source in SHAPES:
        source = SHAPES[source]
    if source is None or isinstance(source, Target):
        if dt is not None or columns is not None:
            raise InputError("--dt and --columns say how to read a file, but none was given")
        return source and replace(source, period=period or source.period), []
    if not isinstance(source, str | os.PathLike):
        return to_target(array_table(source), dt, columns, period)
    with blaming(source):
        if not Path(source).exists():
            raise InputError(f"no such file, and no built-in target ({', '.join(SHAPES)}) either")
        return to_target(read_table(source), dt, columns, period)
