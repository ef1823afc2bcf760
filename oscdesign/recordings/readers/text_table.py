"""A table from a text file, as people, loggers and spreadsheets save them."""

import io
from itertools import compress, islice
from pathlib import Path

import numpy as np
import pandas as pd

from oscdesign.errors import InputError
from oscdesign.recordings.readers import cells
from oscdesign.recordings.readers.layout import Layout, find_layout
from oscdesign.recordings.readers.splitting import SPACES, count_fields, read_head, split
from oscdesign.recordings.readers.table import Column, Table, check_shape
from oscdesign.values import Array

_MOST_FOOTER = 12  # lines


def read_text_table(path: Path) -> Table:
    found = read_head(path)
    head, delimiter, encoding = found.rows, found.delimiter, found.encoding
    layout = find_layout(head, delimiter == SPACES)
    check_shape(found.lines, len(layout.dense))

    sample = [cell for row in head[layout.start :][:: 1 + len(layout.dense) // 8] for cell in row]
    decimal = cells.decimal_mark(sample, delimiter)
    width = max(len(layout.names), *map(len, head[layout.start :]))
    options = {"skiprows": layout.start, "decimal": decimal or ".", "na_values": cells.MISSING}
    frame = split(path.resolve(), delimiter, width, encoding=encoding, **options)
    # A quoted name may hold a line break.
    first_line = 1 + layout.start + sum("".join(row).count("\n") for row in head[: layout.start])
    table = Table([], np.arange(len(frame)) + first_line, remarks=list(layout.remarks))
    with path.open(encoding=encoding, errors="replace") as file:
        skipped, cut = _odd_rows(frame, layout, table, file, delimiter)
    if len(skipped):
        frame, cut = frame.drop(skipped), np.delete(cut, skipped)
        table.lines = np.delete(np.asarray(table.lines), skipped)
    for c in frame:
        column = _column(frame[c], decimal, table)
        column.name, column.unit = (
            " ".join(" ".join(row[c : c + 1]).split()) for row in (layout.names, layout.units)
        )
        if column.values is not None and cut.any():
            column.values = np.where(cut, np.nan, column.values)
        table.columns.append(column)
    _check_extra_fields(table, layout)
    return table


def _odd_rows(
    frame: pd.DataFrame, layout: Layout, table: Table, file: io.TextIOBase, delimiter: str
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
    if (
        inside := sum(row < rows[-1 - len(footer)] for row in blank)
        if len(rows) > len(footer)
        else 0
    ):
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
        return Column(None)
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
