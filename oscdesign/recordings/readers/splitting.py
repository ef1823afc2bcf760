"""Decode a text file and split it into fields. Only the delimiter is ours to choose."""

import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from oscdesign.errors import InputError
from oscdesign.recordings.readers import cells
from oscdesign.recordings.readers.layout import Row
from oscdesign.recordings.readers.table import check_shape

SPACES = r"\s+"
_HEAD_BYTES, _HEAD_LINES = 2**20, 400


@dataclass(frozen=True)
class Head:
    """The first rows as text, and what they tell of the rest."""

    rows: list[Row]
    encoding: str
    delimiter: str
    lines: float  # in the whole file, as an estimate


def read_head(path: Path) -> Head:
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    if len(start) == _HEAD_BYTES:
        start = start.rstrip(bytes(range(128, 256)))  # a character may be cut in two
    text = from_bytes(start, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if text is None or "\0" in str(text):
        raise InputError("it is not text, and not a .xlsx, .npy or .npz file: save it as CSV")
    every = io.StringIO(str(text), newline=None).read().split("\n")
    whole = len(start) == path.stat().st_size
    lines = every[: _HEAD_LINES if whole else min(_HEAD_LINES, len(every) - 1)]
    delimiter = _delimiter(lines)
    widths = [count_fields(line, delimiter) for line in lines]
    check_shape(0, max(widths, default=0) if lines else len(every[0]) // 20)
    estimate = len(every) * path.stat().st_size / max(1, len(start))
    return Head(_rows(lines, delimiter, widths), text.encoding, delimiter, estimate)


def split(source: Path | io.StringIO, delimiter: str, width: int, **options: Any) -> pd.DataFrame:
    """Every line gives a row, so that messages can name it."""
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                source,
                sep=delimiter,
                header=None,
                names=range(width),
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                compression=None,
                encoding_errors="replace",
                **options,
            )
    except pd.errors.ParserError as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise InputError(f"it is not a regular table ({cause}): mend that line") from None


def _delimiter(lines: list[str]) -> str:
    rows = [line for line in lines if re.search(r"\d", line) and not cells.COMMENT.match(line)]
    sample = [re.sub(r'"[^"]*"', "0", line).strip() for line in rows[-40:]]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in sample) > len(sample)

    if mostly(r"\d +[-+]?\d") and not mostly("[,;|:]") or mostly(r"^\S+,\d+ +-?\d+,\d"):
        return SPACES
    if mostly(r"^-?\d+,\d+$"):  # one column with decimal commas, or two of whole numbers
        names = [line for line in lines if re.search("[A-Za-z]", line)][-1:]
        if any(re.search(r"^-0,|,0\d", line) for line in rows) or names and "," not in names[0]:
            return ";"
    one = "," if not any("," in line for line in sample) else ";"
    return next(
        (mark for mark in "\t;|," if mostly(re.escape(mark))), SPACES if mostly(" ") else one
    )


def count_fields(line: str, delimiter: str) -> int:
    bare = re.sub(r'"[^"]*"', "0", line) if '"' in line else line
    return len(bare.split() if delimiter == SPACES else bare.split(delimiter))


def _rows(lines: list[str], delimiter: str, widths: list[int]) -> list[Row]:
    """The first rows as text, each as long as its line."""
    if not any(line.strip() for line in lines):
        return []
    slack = sum(len(line) for line in lines if line.count('"') % 2)  # a quote may join lines
    text = io.StringIO("\n".join(lines) + "\n")
    frame = split(text, delimiter, max(widths) + slack + 1, dtype=object, na_filter=False)
    rows, line = [], 0
    for row in frame.to_numpy().tolist():
        spanned = 1 + "".join(row).count("\n")
        width = count_fields(" ".join(lines[line : line + spanned]), delimiter)
        rows.append([cell.strip() for cell in row[: max(1, width)]])
        line += spanned
    return rows
