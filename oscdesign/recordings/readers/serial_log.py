"""A table from a serial monitor: `12:00:01.000 -> hip:0.5,knee:0.9`, with either part optional."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oscdesign.errors import InputError
from oscdesign.recordings.readers.cells import to_seconds
from oscdesign.recordings.readers.table import Column, Table, distinct, gathered
from oscdesign.targets.target import MIN_SAMPLES

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan\b|inf\b)"
_STAMP = re.compile(r"\s*(\d\d?:\d\d:\d\d(?:[.,]\d+)?) ?-?> ?")
_LABELLED = re.compile(
    rf"[\s>]*(?:{_NUMBER}[,;\s]+)?"  # perhaps a time with no label
    r"(?:[^\W\d]+ )*[^\W\d][\w./()\[\]]*(?: \d+(?=: ))?"  # such as "Accel X" or "Sensor 1"
    rf" ?[:=]\s*{_NUMBER}"
)
_READING = re.compile(rf"(?:([^\W\d][^,;|\t:=]{{0,60}}?)\s*[:=]\s*|(?<![\w^./]))({_NUMBER})")
_SEPARATOR = re.compile(r"[,;|\s]+")
_BARE = re.compile(rf"(?:{_NUMBER}(?:[,;|\s]+|$))+")
_TELLING_LINES = 10  # the last of the head, which are past any banner


@dataclass
class _Record:
    line: int
    stamp: str
    readings: dict[str, float]


def is_serial_log(lines: list[str]) -> bool:
    last = [line for line in lines if line.strip()][-_TELLING_LINES:]
    return 2 * sum(bool(_STAMP.match(line) or _LABELLED.match(line)) for line in last) > len(last)


def read_serial_log(lines: list[str]) -> Table:
    stamps, texts = [], []
    for line in lines:
        stamp = _STAMP.match(line)
        stamps.append(stamp[1] if stamp else "")
        texts.append(line[stamp.end() if stamp else 0 :].strip())
    labelled = is_serial_log(texts)
    readings, names = (_labelled(texts), None) if labelled else _bare(texts)

    records: list[_Record] = []
    for n, (when, values) in enumerate(zip(stamps, readings, strict=True), 1):
        # A sketch may print each reading of one sample on a line of its own.
        if records and records[-1].stamp == when and records[-1].readings.keys().isdisjoint(values):
            records[-1].readings |= values
        elif values:
            records.append(_Record(n, when, values))
    if not records:
        raise InputError("it holds no table of numbers")

    columns = gathered(record.readings for record in records)
    table = Table([], np.array([record.line for record in records]))
    for name, column in zip(columns if names is None else names, columns.values(), strict=True):
        table.columns.append(Column(column, name))
    if any(stamps):
        # It goes last, so that a time which the board itself prints is preferred.
        seconds = to_seconds(pd.Series([record.stamp for record in records], dtype=str))
        table.columns.append(Column(seconds, "received", clock=True))
    if skipped := sum(1 for text, found in zip(texts, readings, strict=True) if text and not found):
        table.remarks.append(f"Lines with no readings, which were skipped: {skipped:,}.")
    return table


def _labelled(texts: list[str]) -> list[dict[str, float]]:
    """Each line's readings by label. In `acc:1,2,3` they are `acc`, `acc_2` and `acc_3`."""
    lines = []
    for text in texts:
        labels: list[str] = []
        found = _READING.findall(text) if ":" in text or "=" in text else []
        for label, _ in found:
            labels.append(label or (labels[-1] if labels else "value"))
        values = (float(number) for _, number in found)
        lines.append(dict(zip(distinct(labels), values, strict=True)))
    # Banners and cut lines have labels that do not come again.
    counts = Counter(label for line in lines for label in line)
    return [{k: y for k, y in line.items() if counts[k] >= MIN_SAMPLES} for line in lines]


def _bare(texts: list[str]) -> tuple[list[dict[str, float]], list[str]]:
    """The readings of each whole line by position, and their names if a line gives them."""
    fields = [list(filter(None, _SEPARATOR.split(text))) for text in texts]
    numeric = [n for n, text in enumerate(texts) if _BARE.fullmatch(text)]
    if not numeric:
        raise InputError("it holds no table of numbers")
    [(width, _)] = Counter(len(fields[n]) for n in numeric).most_common(1)
    whole = [n for n in numeric if len(fields[n]) == width]
    lines: list[dict[str, float]] = [{} for _ in texts]
    for n in whole:
        lines[n] = {str(c): float(cell) for c, cell in enumerate(fields[n])}
    # A banner of as many words is no header, unless it is separated as the readings are.
    above = whole[0] - 1
    if above >= 0 and _SEPARATOR.findall(texts[above]) == _SEPARATOR.findall(texts[whole[0]]):
        return lines, fields[above] if width > 1 else [""]
    return lines, [""] * width
