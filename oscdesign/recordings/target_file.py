"""A target from whatever the user names: a built-in shape, a file or an array."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from oscdesign.errors import InputError
from oscdesign.recordings.inspection import Inspection, inspect
from oscdesign.targets.gaits import GAITS
from oscdesign.targets.shapes import SHAPES
from oscdesign.targets.target import Target

_NAMED = (str, os.PathLike, Target)


def names_a_gait(source: object) -> bool:
    """A file of that name comes first."""
    return isinstance(source, str) and source in GAITS and not Path(source).is_file()


def read_target(
    source: Any, period: float | None = None, **reading: Any
) -> tuple[Target | None, Inspection | None]:
    """The target, and how it was read if it is a recording. `reading` is for `inspect`."""
    if isinstance(source, list | tuple) and any(isinstance(x, _NAMED) for x in source):
        raise InputError("several recordings need a `command` for each, such as its walking speed")
    if isinstance(source, str) and source in SHAPES:
        source = SHAPES[source]
    elif names_a_gait(source):
        source = GAITS[str(source)].target()
    if source is None or isinstance(source, Target):
        if given := [name for name, value in reading.items() if value is not None]:
            raise InputError(f"`{given[0]}` says how to read a file, but none was given")
        return source and replace(source, period=period or source.period), None
    if isinstance(source, str | os.PathLike) and not os.path.exists(source):
        known = ", ".join([*SHAPES, *GAITS])
        raise InputError(f"{source}: no such file, and no built-in target ({known}) either")
    found = inspect(source, period=period, **reading)
    return found.target, found
