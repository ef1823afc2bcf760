"""A table from a Biovision hierarchy: each joint's channels, as the file has them."""

import re

from oscdesign.errors import InputError
from oscdesign.recordings.readers.splitting import SPACES, split_lines
from oscdesign.recordings.readers.table import Table, distinct
from oscdesign.recordings.readers.text_table import read_rows, stated_number

_JOINT = re.compile(r"\s*(?:ROOT|JOINT)\s+([^{]*)", re.IGNORECASE)
_CHANNEL = re.compile(r"\b[XYZ](?:position|rotation|scale)\b", re.IGNORECASE)
_FRAME_TIME = re.compile(r"\s*Frame\s*Time\s*:?(.*)", re.IGNORECASE)


def is_bvh(lines: list[str]) -> bool:
    return any(line.strip().upper() == "HIERARCHY" for line in lines)


def read_bvh(lines: list[str]) -> Table:
    """Names and rows are all that is needed, so the skeleton is not built."""
    joint = ""
    names: list[str] = []
    for n, line in enumerate(lines):
        if stated := _FRAME_TIME.match(line):
            table = _motion(lines, n + 1, distinct(names))
            table.dt = stated_number("its Frame Time", stated[1])
            return table
        if named := _JOINT.match(line):
            joint = named[1].strip()
        names += [f"{joint} {channel}" for channel in _CHANNEL.findall(line)]
    raise InputError("it is a BVH skeleton with no 'Frame Time': export it with its motion")


def _motion(lines: list[str], start: int, names: list[str]) -> Table:
    width = max(map(len, split_lines(lines[start : start + 5], SPACES)), default=0)
    if width != len(names):
        raise InputError(
            f"its joints have {len(names)} channels, but line {start + 1} has {width} values: "
            "export it again"
        )
    units = ["deg" if name.lower().endswith("rotation") else "" for name in names]
    return read_rows(lines, start, SPACES, names, units)
