"""A table from a JSON motion clip, as DeepMimic and motion_imitation publish them."""

import json
from pathlib import Path

import numpy as np

from oscdesign.disk import read_text
from oscdesign.errors import InputError
from oscdesign.recordings.readers.archives import stated_step
from oscdesign.recordings.readers.arrays import matrix_columns
from oscdesign.recordings.readers.table import Table, declared_time
from oscdesign.values import Array


def is_clip(path: Path) -> bool:
    with path.open("rb") as file:  # clips are published as .txt
        start = file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n")
    return path.suffix.lower() == ".json" or start.startswith(b"{")


def read_clip(path: Path) -> Table:
    """`Frames` and `FrameDuration`. Without the latter, each frame starts with its own duration."""
    try:
        clip = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"it is bad JSON ({error})") from None
    if not isinstance(clip, dict) or not isinstance(clip.get("Frames"), list):
        raise InputError('it is JSON, but not a motion clip, as it lacks a list of "Frames"')
    frames = [frame if isinstance(frame, list) else [frame] for frame in clip["Frames"]]
    for row, frame in enumerate(frames, 1):
        if len(frame) != len(frames[0]):
            raise InputError(
                f"frame {row} has {len(frame)} values, but frame 1 has {len(frames[0])}"
            )
        if text := [value for value in frame if type(value) not in (int, float, type(None))]:
            raise InputError(f"frame {row} has {str(text[0])[:30]!r}, which is not a number")
    values = np.array(frames, float)
    if not values.size:
        raise InputError('its "Frames" are empty')

    table = Table(matrix_columns(values))
    table.loops = str(clip.get("Loop", clip.get("LoopMode"))).lower() in ("wrap", "true")
    if stated := stated_step(clip):
        table.dt = stated[1]
    elif _are_durations(values[:, 0], declared="Loop" in clip):
        table.columns[0] = declared_time(np.r_[0, np.cumsum(values[:-1, 0])])
        table.remarks.append("Took each frame's first value as its duration.")
    return table


def _are_durations(first: Array, declared: bool) -> bool:
    """DeepMimic's are. In another clip they show it: most are equal, or the last is 0."""
    steps = first[:-1]
    if not (steps >= 0).all() or not steps.any():
        return False
    mostly_equal = np.isclose(steps, np.median(steps), rtol=0.01).mean() > 0.5
    return bool(declared or steps.all() and (mostly_equal or first[-1] == 0))
