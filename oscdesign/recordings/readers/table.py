"""What every kind of file is read into: columns, before any is known to be time."""

import zipfile
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from oscdesign.errors import InputError
from oscdesign.values import Array

MAX_BYTES, MAX_COLUMNS, MAX_VALUES = 2_000_000_000, 2_000, 200_000_000
SAMPLE_ROWS = 20_000  # enough to tell what kind a column is, without a pass over a long one
Demo = int | str | None


@dataclass(eq=False)
class Column:
    """`values` has NaN where a cell is empty. It is None if the column holds text."""

    values: Array | None
    name: str = ""
    unit: str = ""
    clock: bool = False  # dates, times of day or durations, now in seconds
    fault: str = ""  # its first cell that is not a number, which matters only if it is used
    text: Array | None = None  # its cells, if it holds text
    is_time: bool = False  # the format says so
    aside: str = ""  # why it is a channel only if `columns` names it
    alias: str = ""  # its heading in the file, where `name` is a better one

    @property
    def sample(self) -> Array:
        """Its first values that are not missing."""
        if self.values is None:
            return np.empty(0)
        first = self.values[:SAMPLE_ROWS]
        return first[np.isfinite(first)]


@dataclass(eq=False)
class Table:
    columns: list[Column]
    lines: Array | None = None  # each row's line in the file
    dt: float | None = None  # in seconds, where the file states it
    loops: bool = False  # the file says that it is one cycle, from its first row to its last
    remarks: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return max((len(c.values) for c in self.columns if c.values is not None), default=0)

    def place(self, row: int) -> str:
        return f"`rows[{row}]`" if self.lines is None else f"line {self.lines[row]}"


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it is over the limit of {MAX_BYTES // 10**9} GB: cut it shorter")


def check_unzipped_bytes(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(item.file_size for item in archive.infolist()))


def check_shape(rows: float, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"its {columns:,} columns are over the limit of {MAX_COLUMNS:,}: "
            "give a row for each time and a column for each channel"
        )
    if rows * columns > MAX_VALUES:
        raise InputError(
            f"about {rows:,.0f} rows of {columns} columns are over the limit of {MAX_VALUES:,} "
            "values: cut it shorter"
        )


def pick(demo: Demo, names: list[str], kind: str, remarks: list[str]) -> int:
    """Which of several demonstrations, sheets or sections to read. By default, the first."""
    if demo is None:
        if len(names) > 1:
            remarks.append(f"Read the first of {len(names)} {kind}s. `demo` picks another.")
        return 0
    if demo in names:
        return names.index(str(demo))
    folded = [name.casefold() for name in names]
    if isinstance(demo, str) and demo.casefold() in folded:
        return folded.index(demo.casefold())
    if isinstance(demo, str) or not 0 <= demo < len(names):
        known = f": {', '.join(names)}" if all(names) else ""
        raise InputError(f"there is no `demo={demo!r}`, as it has {len(names)} {kind}(s){known}")
    return demo


def check_only_demo(demo: Demo) -> None:
    """For a source that holds just one demonstration."""
    pick(demo, [""], "demonstration", [])


def declared_time(seconds: Array) -> Column:
    """Readers put it last, so that the file's own columns keep their numbers."""
    return Column(seconds, "time", "s", clock=True, is_time=True)


def distinct(names: Iterable[str]) -> list[str]:
    """The second `knee` becomes `knee_2`."""
    counts: dict[str, int] = defaultdict(int)
    result = []
    for name in names:
        counts[name] += 1
        result.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
    return result


def gathered(records: Iterable[Mapping[str, float]]) -> dict[str, Array]:
    """A column for each name, with a row for each record and NaN where that lacks the name."""
    columns: dict[str, array[float]] = defaultdict(lambda: array("d"))
    rows = 0
    for record in records:
        for name, value in record.items():
            column = columns[name]
            if len(column) < rows:
                column.extend([np.nan] * (rows - len(column)))
            column.append(value)
        rows += 1
        check_shape(rows, len(columns))
    return {name: np.r_[y, np.full(rows - len(y), np.nan)] for name, y in columns.items()}


def placed(values: Array, rows: Array, length: int) -> Array:
    """A column with each of `values` in its row, and NaN between. No value is carried forward."""
    column = np.full(length, np.nan)
    known = ~np.isnan(values)
    column[rows[known]] = values[known]
    return column
