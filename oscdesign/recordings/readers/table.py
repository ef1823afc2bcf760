"""What every kind of file is read into: columns, before any is known to be time."""

from dataclasses import dataclass, field

from oscdesign.errors import InputError
from oscdesign.values import Array

MAX_BYTES, MAX_COLUMNS, MAX_VALUES = 2_000_000_000, 2_000, 200_000_000


@dataclass(eq=False)
class Column:
    """`values` has NaN where a cell is empty. It is None if the column holds text."""

    values: Array | None
    name: str = ""
    unit: str = ""
    clock: bool = False  # times of day or dates, now in seconds
    fault: str = ""  # its first cell that is not a number, which matters only if it is used


@dataclass(eq=False)
class Table:
    columns: list[Column]
    lines: Array | None = None  # each row's line in the file
    dt: float | None = None  # where the file states it
    loops: bool = False  # the format ends a cycle with its first frame again
    remarks: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return max((len(c.values) for c in self.columns if c.values is not None), default=0)

    def place(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it is over the limit of {MAX_BYTES // 10**9} GB: cut it shorter")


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


def pick(demo: int | str | None, names: list[str], kind: str, remarks: list[str]) -> int:
    """Which of several demonstrations or sheets to read. By default, the first."""
    if demo in names:
        return names.index(str(demo))
    if demo is None:
        if len(names) > 1:
            remarks.append(f"Read the first of {len(names)} {kind}s. --demo picks another.")
        return 0
    if isinstance(demo, str) or not 0 <= demo < len(names):
        asked = repr(demo) if isinstance(demo, str) else f"number {demo + 1}"
        known = f": {', '.join(names)}" if all(names) else ""
        raise InputError(f"--demo asks for {asked}, but it has {len(names)} {kind}(s){known}")
    return demo
