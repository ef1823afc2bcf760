"""A table from a text file, as people, loggers and spreadsheets save them."""

import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from pathlib import Path

import numpy as np
import pandas as pd

from oscdesign.errors import InputError
from oscdesign.recordings.readers import cells
from oscdesign.recordings.readers.layout import Layout, Row, find_layout
from oscdesign.recordings.readers.splitting import (
    HEAD_LINES,
    SPACES,
    Head,
    count_fields,
    find_delimiter,
    split,
    split_lines,
)
from oscdesign.recordings.readers.table import Column, Table, check_shape
from oscdesign.values import Array, positive

_MOST_FOOTER = 12  # lines
# Above the table: "Sampling rate (Hz): 1000" or "Sample rate, 200 Hz".
_RATE = re.compile(
    r"sampl\w+[ _](?:rate|frequency)(?:[ _]?[(\[]?hz\W+(\d+(?:\.\d+)?)\W*$|\W+(\d+(?:\.\d+)?) ?hz)",
    re.IGNORECASE | re.MULTILINE,
)


def read_text_table(head: Head, comma_splits: bool | None) -> Table:
    delimiter = find_delimiter(head.lines, comma_splits)
    rows = split_lines(head.lines, delimiter)
    layout = find_layout(rows, delimiter == SPACES)
    check_shape(head.line_count, len(layout.dense))
    # A quoted name may hold a line break.
    first_line = 1 + layout.start + sum("".join(row).count("\n") for row in rows[: layout.start])
    block = _Block(layout, delimiter, rows[layout.start :], first_line)
    padded = any(" " in line for line in head.lines[layout.start :])
    frame = block.split(head.path.resolve(), head.encoding, padded)
    with head.open() as file:
        table = _table(frame, block, file)
    _check_extra_fields(table, layout)
    if rate := _RATE.search("\n".join(head.lines[: layout.start])):
        table.dt = 1 / stated_number("its sampling rate", rate[1] or rate[2])
    return table


def read_rows(lines: list[str], start: int, delimiter: str, names: Row, units: Row) -> Table:
    """The lines from `start` on, for a format whose header is known."""
    if not any(line.strip() for line in lines[start:]):
        raise InputError("it has a header, but no rows of numbers")
    check_shape(len(lines) - start, len(names))
    # Empty cells at the end of a row may be left off, unless spaces are all that separates them.
    dense = list(range(len(names))) if delimiter == SPACES else [0]
    widest = max(lines[start:], key=lambda line: count_fields(line, delimiter))
    rows = split_lines([widest, *lines[start : start + HEAD_LINES]], delimiter)
    block = _Block(Layout(0, dense, names, units, []), delimiter, rows, start + 1)
    table = _table(block.split(io.StringIO("\n".join(lines[start:]))), block, lines)
    if delimiter == SPACES:
        _check_extra_fields(table, block.layout)
    return table


def stated_number(name: str, text: str) -> float:
    """A rate or a step from a header, where no thousands are grouped."""
    try:
        return positive(name, float(text.replace(",", ".")))
    except ValueError:
        raise InputError(f"{name} is {text.strip()!r}, but must be a number above 0") from None


@dataclass(frozen=True)
class _Block:
    """Where the numbers are, and how they are written."""

    layout: Layout
    delimiter: str
    first_rows: list[Row]
    first_line: int

    @cached_property
    def decimal(self) -> str | None:
        some = self.first_rows[:: 1 + len(self.first_rows[0]) // 8]
        return cells.decimal_mark([cell for row in some for cell in row], self.delimiter)

    def split(
        self, source: Path | io.StringIO, encoding: str | None = None, padded: bool = True
    ) -> pd.DataFrame:
        return split(
            source,
            self.delimiter,
            max(len(self.layout.names), *map(len, self.first_rows)),
            padded,
            encoding=encoding,
            skiprows=self.layout.start,
            decimal=self.decimal or ".",
            na_values=cells.MISSING,
        )


def _table(frame: pd.DataFrame, block: _Block, file: Iterable[str]) -> Table:
    layout = block.layout
    table = Table([], np.arange(len(frame)) + block.first_line, remarks=list(layout.remarks))
    skipped, cut = _odd_rows(frame, layout, table, file, block.delimiter)
    if len(skipped):
        frame, cut = frame.drop(skipped), np.delete(cut, skipped)
        table.lines = np.delete(np.asarray(table.lines), skipped)
    for c in frame:
        column = _column(frame[c].mask(cut) if cut.any() else frame[c], block.decimal, table)
        column.name, column.unit = (
            " ".join(" ".join(row[c : c + 1]).split()) for row in (layout.names, layout.units)
        )
        table.columns.append(column)
    return table


def _odd_rows(
    frame: pd.DataFrame, layout: Layout, table: Table, file: Iterable[str], delimiter: str
) -> tuple[Array, Array]:
    """The rows that are no data, and a mask of those whose values cannot be placed."""
    assert table.lines is not None
    first, last = frame[0], frame[layout.dense[-1]]
    doubtful = last.isna().to_numpy().copy()
    if len(frame) > 100_000 and doubtful.sum() < 1.2 * frame[layout.dense[-2:][0]].isna().sum():
        # The file marks its missing cells, so it is not worth a second pass to see each.
        doubtful &= frame[layout.dense[0]].isna().to_numpy()
    if not pd.api.types.is_numeric_dtype(first):
        doubtful |= (
            first.astype(str).str.startswith(("#", "//", "%")).to_numpy(bool, na_value=False)
        )
    skipped, blank, cut = [], [], np.zeros(len(frame), bool)
    if doubtful.any():
        lines = compress(islice(file, table.lines[0] - 1, None), doubtful.tobytes())
        for row, line in zip(np.flatnonzero(doubtful), lines, strict=False):
            if cells.COMMENT.match(line):
                skipped.append(row)
            elif not line.strip(" \t\n,;|\x1a"):
                blank.append(row)
            else:
                cut[row] = count_fields(line, delimiter) <= layout.dense[-1]
    rows = np.delete(np.arange(len(frame)), skipped + blank)

    key = frame[layout.dense[0]]
    footer = []
    for row in rows[::-1][:_MOST_FOOTER]:
        if not (cut[row] or cells.is_text(str(key[row]).strip())):
            break
        footer.append(row)
    if footer:
        cut[footer] = False
        table.remarks.append(f"Left out line {table.lines[footer[-1]]} and on, after the table.")
    if cut.any():
        table.remarks.append(
            f"Rows with too few fields were left out: {cut.sum():,}, the first on "
            f"{table.place(int(cut.argmax()))}."
        )
    inside = sum(row < rows[-1 - len(footer)] for row in blank) if len(rows) > len(footer) else 0
    if inside:
        table.remarks.append(f"Empty lines among the numbers, which were skipped: {inside:,}.")
    return np.array(skipped + blank + footer, int), cut


def _column(series: pd.Series, decimal: str | None, table: Table) -> Column:
    if series.dtype.kind in "iuf":
        return Column(series.to_numpy(float))
    # pandas has converted the stretches of the column that held only plain numbers.
    raw = series.to_numpy(object)
    is_text = np.fromiter((isinstance(cell, str | bool) for cell in raw), bool, len(raw))
    values = np.where(is_text, np.nan, raw).astype(float)
    rows = np.flatnonzero(is_text)
    text = pd.Series(raw[rows], dtype=str).str.strip()
    filled = ~text.isin(cells.MISSING).to_numpy()
    rows, text = rows[filled], text[filled]
    if not len(rows):
        return Column(values)
    some = text[:: 1 + len(text) // 200]
    if len(rows) > 9 * np.count_nonzero(~np.isnan(values)) and some.map(cells.is_text).mean() > 0.9:
        return Column(None, text=raw)
    clock = cells.is_clock(text)
    values[rows] = cells.to_seconds(text) if clock else cells.to_numbers(text, decimal)
    column = Column(values, clock=clock)
    if (bad := np.isnan(values[rows])).any():
        cell = text.iloc[int(bad.argmax())][:30]
        column.fault = f"{table.place(rows[bad][0])}, column {series.name + 1} has {cell!r}, " + (
            "whose comma may mark decimals or thousands: save the numbers with decimal points "
            "and no grouping"
            if cells.is_value(cell) and "," in cell
            else "which is not a number: correct it, or leave the cell empty"
        )
    return column


def _check_extra_fields(table: Table, layout: Layout) -> None:
    """A stray delimiter pushes a row's values one column to the right."""
    for column in table.columns[max(len(layout.names), layout.dense[-1] + 1) :][:1]:
        if column.values is not None and 0 < (filled := ~np.isnan(column.values)).mean() < 0.1:
            raise InputError(
                f"{table.place(int(filled.argmax()))} has more fields than the other rows: "
                "remove the extra one"
            )
