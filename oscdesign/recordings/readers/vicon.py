"""A table from one section of a Vicon Nexus export.

A section is a title, a rate, a row of groups, "Frame,Sub Frame" and the axes, units, and rows.
"""

import re
from dataclasses import dataclass

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.readers.cells import is_value
from oscdesign.recordings.readers.layout import grouped
from oscdesign.recordings.readers.splitting import split_lines
from oscdesign.recordings.readers.table import Demo, Table, declared_time, pick
from oscdesign.recordings.readers.text_table import read_rows, stated_number

_AXES = re.compile(r'\W*Frame[" ]*([\t,;])\W*Sub\s*Frame', re.IGNORECASE)
_EMPTY = ' \t,;"'


@dataclass(frozen=True)
class _Section:
    title: str
    rate: str
    delimiter: str
    groups: int  # the line of that row, from 0
    axes: int


def is_vicon(lines: list[str]) -> bool:
    return bool(_sections(lines))


def read_vicon(lines: list[str], demo: Demo) -> Table:
    section = _choose(lines, demo)
    rows = _rows(lines, section)
    groups, axes = split_lines([lines[section.groups], lines[section.axes]], section.delimiter)
    units = split_lines(lines[section.axes + 1 : rows.start], section.delimiter)
    names = grouped(groups, axes)
    table = read_rows(
        lines[: rows.stop], rows.start, section.delimiter, names, units[0] if units else []
    )
    for column in table.columns:
        if column.name.startswith("Trajectory Count"):
            column.aside = "it counts the markers in view"
    frames, subframes = table.columns[:2]
    frames.aside = subframes.aside = "it is a sample index"
    if frames.fault or subframes.fault:
        raise InputError(frames.fault or subframes.fault)
    if frames.values is not None and subframes.values is not None:
        # Devices sample several times a frame. A row with nothing in it lacks even its subframe.
        within = np.nan_to_num(subframes.values)
        samples = (frames.values - 1) * (within.max(initial=0) + 1) + within
        table.columns.append(declared_time(samples / stated_number("its rate", section.rate)))
    return table


def _choose(lines: list[str], demo: Demo) -> _Section:
    sections = _sections(lines)
    filled = [section for section in sections if _has_values(lines, section)]
    if not filled:
        raise InputError("its sections are all empty: export it again")
    if demo is None and len(filled) == 1:
        return filled[0]
    choices = ", ".join(f"`demo={sections.index(s)}` for {s.title!r}" for s in filled)
    if demo is None:
        raise InputError(
            f"it has {len(filled)} sections with values, so choose by name or number: {choices}"
        )
    section = sections[pick(demo, [section.title for section in sections], "section", [])]
    if section not in filled:
        raise InputError(f"its section {section.title!r} is empty: give one of {choices}")
    return section


def _sections(lines: list[str]) -> list[_Section]:
    filled = [n for n, line in enumerate(lines) if line.strip(_EMPTY)]
    sections = []
    for title, rate, groups, axes in zip(filled, filled[1:], filled[2:], filled[3:], strict=False):
        if (found := _AXES.match(lines[axes])) and is_value(stated := lines[rate].strip(_EMPTY)):
            sections.append(_Section(lines[title].strip(_EMPTY), stated, found[1], groups, axes))
    return sections


def _rows(lines: list[str], section: _Section) -> range:
    """From the first line with a frame's number, up to the next title."""
    start = len(lines)
    for n in range(section.axes + 1, len(lines)):
        first = lines[n].partition(section.delimiter)[0].strip(_EMPTY)
        if first:
            start = min(start, n)
        if first[:1].isalpha() and first == lines[n].strip(_EMPTY):
            return range(start, n)
    return range(start, len(lines))


def _has_values(lines: list[str], section: _Section) -> bool:
    fields = (lines[n].split(section.delimiter, 2) for n in _rows(lines, section))
    return any("".join(row[2:]).strip(_EMPTY) for row in fields)
