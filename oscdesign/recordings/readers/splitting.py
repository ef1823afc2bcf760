"""Decode a text file and split it into fields. Only the delimiter is ours to choose."""

import io
import re
import warnings
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
from charset_normalizer import from_bytes

from oscdesign.errors import InputError
from oscdesign.recordings.readers import cells
from oscdesign.recordings.readers.layout import Row
from oscdesign.recordings.readers.table import check_shape

SPACES = r"\s+"
_HEAD_BYTES, HEAD_LINES = 2**20, 400
# One in ten decimal parts starts with 0, so this many without one are whole numbers (0.2% wrong).
_TELLING_PAIRS = 60


@dataclass(frozen=True)
class Head:
    """The first lines of a text file, and what they tell of the rest."""

    path: Path
    lines: list[str]
    encoding: str
    line_count: float  # in the whole file, as an estimate

    def open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, errors="replace")

    def all_lines(self) -> list[str]:
        with self.open() as file:
            return file.read().removeprefix("\ufeff").split("\n")


def read_head(path: Path) -> Head:
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    if len(start) == _HEAD_BYTES:
        start = start.rstrip(bytes(range(128, 256)))  # a character may be cut in two
    matches = from_bytes(start, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    # Nearly any bytes pass as Windows-1252, and a table has too few words to tell by.
    text = next((match for match in matches if match.encoding == "utf_8"), matches.best())
    if text is None or "\0" in str(text):
        raise InputError("it is not text, and its suffix is no format that is read: save it as CSV")
    every = io.StringIO(str(text), newline=None).read().split("\n")
    whole = len(start) == path.stat().st_size
    lines = every[: HEAD_LINES if whole else min(HEAD_LINES, len(every) - 1)]
    if not lines:  # one line fills the head, and no number takes over 20 characters
        check_shape(0, len(every[0]) // 20)
    return Head(path, lines, text.encoding, len(every) * path.stat().st_size / max(1, len(start)))


def split(
    source: Path | io.StringIO, delimiter: str, width: int, padded: bool = True, **options: Any
) -> pd.DataFrame:
    """Every line gives a row, so that messages can name it. `padded` cells cost time."""
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                source,
                sep=delimiter,
                header=None,
                names=range(width),
                skip_blank_lines=False,
                skipinitialspace=padded,
                keep_default_na=False,
                compression=None,
                encoding_errors="replace",
                **options,
            )
    except pd.errors.ParserError as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise InputError(f"it is not a regular table ({cause}): mend that line") from None


def find_delimiter(lines: list[str], comma_splits: bool | None) -> str:
    rows = [line for line in lines if re.search(r"\d", line) and not cells.COMMENT.match(line)]
    sample = [re.sub(r'"[^"]*"', "0", line).strip() for line in rows[-40:]]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in sample) > len(sample)

    if mostly(r"\d +[-+]?\d") and not mostly("[,;|:]") or mostly(r"^\S+,\d+ +-?\d+,\d"):
        return SPACES
    if mostly(r"^-?\d+,\d+$") and not _are_pairs(lines, comma_splits):
        return ";"
    if mostly(r"\d,\t"):  # the tabs only pad
        return ","
    one = "," if not any("," in line for line in sample) else ";"
    return next(
        (mark for mark in "\t;|," if mostly(re.escape(mark))), SPACES if mostly(" ") else one
    )


def _are_pairs(lines: list[str], comma_splits: bool | None) -> bool:
    """Whether lines such as `500,453` are two whole numbers, and not one with a decimal comma."""
    pairs = [m for line in lines if (m := re.fullmatch(r"(-?\d+),(-?\d+)", line.strip()))]
    if any(pair[1] == "-0" or re.match(r"0\d", pair[2]) for pair in pairs):
        return False
    names = [line for line in lines if re.search("[A-Za-z]", line)][-1:]
    if names and "," in names[0] or any(pair[2].startswith("-") for pair in pairs):
        return True
    moved = {now[0] for last, now in pairwise(pairs) if now[1] != last[1] and len(now[2]) > 1}
    if len(moved) >= _TELLING_PAIRS:
        return True
    if comma_splits is None:
        raise InputError(
            f"{pairs[-1][0]!r} may be two numbers, or one with a decimal comma: give "
            "`columns=[0, 1]` for two, or `columns=[0]` for one"
        )
    return comma_splits


def count_fields(line: str, delimiter: str) -> int:
    bare = re.sub(r'"[^"]*"', "0", line) if '"' in line else line
    return len(bare.split() if delimiter == SPACES else bare.split(delimiter))


def split_lines(lines: list[str], delimiter: str) -> list[Row]:
    """A few rows as text, each as long as its line."""
    if not any(line.strip() for line in lines):
        return []
    widths = [count_fields(line, delimiter) for line in lines]
    check_shape(0, max(widths))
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
