"""A table from a TRC file of marker positions, as Motion Analysis and OpenSim write them."""

import re

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.readers.cells import is_value
from oscdesign.recordings.readers.splitting import SPACES, split_lines
from oscdesign.recordings.readers.table import Table, distinct
from oscdesign.recordings.readers.text_table import read_rows, stated_number

_MARKERS = re.compile(r'\W*Frame ?#"?([\t,;]| )\W*Time', re.IGNORECASE)


def is_trc(lines: list[str]) -> bool:
    return any("DataRate" in line for line in lines) and any(map(_MARKERS.match, lines))


def read_trc(lines: list[str]) -> Table:
    header, found = next((n, m) for n, m in enumerate(map(_MARKERS.match, lines)) if m)
    delimiter = SPACES if found[1] == " " else found[1]
    rows = split_lines(lines[: header + 10], delimiter)
    facts: dict[str, str] = {}
    for keys, values in zip(rows[:header], rows[1:], strict=False):
        if "DataRate" in keys:
            facts = dict(zip(filter(None, keys), filter(None, values), strict=False))
    start = next((n for n in range(header, len(rows)) if is_value(rows[n][0])), None)
    if start is None:
        raise InputError("it is a TRC header with no frames: export it again")

    markers = distinct(filter(None, rows[header][2:]))
    names = [f"{marker} {axis}" for marker in markers for axis in "XYZ"]
    units = [facts.get("Units", "")] * len(names)
    table = read_rows(lines, start, delimiter, ["Frame#", "Time", *names], ["", "s", *units])
    for c, column in enumerate(table.columns[2:]):
        column.alias = f"{'XYZ'[c % 3]}{c // 3 + 1}"
        if markers and not column.name:  # a stray reflection, as a rule
            column.aside = "it is a marker with no name"
    _restore_time(table, stated_number("its DataRate", facts.get("DataRate", "")))
    return table


def _restore_time(table: Table, rate: float) -> None:
    """Time is written to a few decimals. The rate gives the rest, if the two agree."""
    frames, written = table.columns[0].values, table.columns[1].values
    if frames is None or written is None or not len(frames):
        return
    exact = written[0] + (frames - frames[0]) / rate
    if (np.abs(exact - written) < 1 / rate).all() or (written == written[0]).all():
        table.columns[1].values = exact
    elif np.isfinite(exact + written).all():
        table.remarks.append(f"Its Time column was used, though its DataRate of {rate:g} differs.")
