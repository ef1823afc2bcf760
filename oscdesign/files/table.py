"""A table of numbers, with or without a header, from a text or .npy file."""

import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oscdesign.errors import InputError
from oscdesign.files.disk import PathLike, read_npy, read_text
from oscdesign.values import Array, numbers

# A spreadsheet's #N/A or #DIV/0! starts a faulty row, which must not vanish as a comment.
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, eq=False)
class Table:
    values: Array  # (rows, columns)
    header: tuple[str, ...] | None = None


def read_table(path: PathLike) -> Table:
    if Path(path).suffix.lower() == ".npy":
        return array_table(read_npy(path))
    return parse_table(read_text(path))


def array_table(array: object) -> Table:
    """One row a sample. A flat array is one channel."""
    flat = isinstance(array, np.ndarray | list) and len(np.shape(array[:1])) == 1
    return Table(numbers("the array", np.c_[array] if flat else array, (None, None)))


def parse_table(text: str) -> Table:
    """Fields may be split by tabs, semicolons, commas or spaces. Lines with # are comments."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;"')]
    body = [(n, line) for n, line in lines if not _COMMENT.match(line)]
    if not body:
        raise InputError("it holds no numbers")
    delimiter = next((mark for mark in "\t;," if mark in body[-1][1].strip()), " ")
    # `numpy.savetxt` writes the header as a comment, just above the numbers.
    comment = [line.lstrip("# ") for n, line in lines if n == body[0][0] - 1]
    rows = [(n, _fields(line, delimiter)) for n, line in body]
    header = None
    if _is_header(rows[0][1]):
        header = rows.pop(0)[1]
    if not rows:
        raise InputError("it holds no numbers")
    width = len(rows[-1][1]) if header is None else max(len(header), len(rows[0][1]))
    if header is None and comment and len(_fields(comment[0], delimiter)) == width:
        header = _fields(comment[0], delimiter)
    values = np.array([_numbers(n, fields, width, delimiter) for n, fields in rows])
    if header is not None and len(header) != width:
        raise InputError(f"its header has {len(header)} names, but its rows have {width} fields")
    return Table(values, None if header is None else tuple(header))


def _is_header(fields: list[str]) -> bool:
    """Names, of which any that are numbers count the columns. Other mixtures are faulty rows."""
    found = [value for value in map(_number, fields) if value is not None]
    counting = found in ([*range(len(found))], [*range(1, len(found) + 1)])
    return len(found) < len(fields) and counting


def _fields(line: str, delimiter: str) -> list[str]:
    try:
        fields = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"it is not a text table ({error})") from None
    while fields and not fields[-1].strip():  # spreadsheets pad rows with empty cells
        fields.pop()
    return [field.strip() for field in fields]


def _number(field: str) -> float | None:
    try:
        # A comma that is still inside a field is a decimal comma.
        return float(field.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def _numbers(line: int, fields: list[str], width: int, delimiter: str) -> list[float]:
    values = []
    for column, field in enumerate(fields, 1):
        value = _number(field)
        if value is None or not math.isfinite(value):
            fault = "empty" if not field else "not a number" if value is None else "not finite"
            raise InputError(
                f"line {line}, column {column} is {fault} ({field[:30]!r}): "
                "give at most one row of names, then numbers only"
            )
        if delimiter != ";" and _MAYBE_THOUSANDS.fullmatch(field):
            raise InputError(
                f"line {line}, column {column} has {field!r}, whose comma may mark decimals or "
                "thousands: save the numbers with decimal points and no grouping"
            )
        values.append(value)
    if len(values) != width:
        raise InputError(f"line {line} has {len(values)} fields, but the table has {width} columns")
    return values
