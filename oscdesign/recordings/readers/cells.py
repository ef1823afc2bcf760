"""What the text of a cell stands for: a number, a clock time or a missing value."""

import re
from typing import TYPE_CHECKING

import numpy as np

from oscdesign.values import Array

if TYPE_CHECKING:
    import pandas as pd

MISSING = ("", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-")
# A spreadsheet's #N/A or #DIV/0! starts a faulty row, which must not vanish as a comment.
COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|//|%(?=\s|%))[#%]*\s*")
_NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}]?(?:(?:\d{1,3}(?:[.,' \xa0\u202f]\d{3})+|\d+)(?:[.,]\d*)?|[.,]\d+|inf)"
    r"(?:e[-+]?\d+)? ?[%°]?",
    re.IGNORECASE,
)
_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?"
_TIME_OF_DAY = r"((?:\d+:)?\d+:\d\d(?:[.,]\d+)?) ?(?:[AaPp][Mm])?"
_CLOCK = re.compile(rf"{_DATE}(?:[T ]\d.*)?|(?:[\d./-]+ )?{_TIME_OF_DAY}")
_DECIMAL_COMMA = re.compile(r"[^,]*\d,\d+(?:[eE][-+]?\d+)? ?[%°]?")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:\{0}\d{{3}})+(?:\{1}\d*)?"


def is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _CLOCK.fullmatch(cell))


def is_text(cell: str) -> bool:
    return cell not in MISSING and not is_value(cell)


def decimal_mark(cells: list[str], delimiter: str) -> str | None:
    """The mark that these cells show, or None if every comma might group thousands."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    commas = [cell for cell in numbers if _DECIMAL_COMMA.fullmatch(cell)]
    points = any(re.search(r"\.\d*$|\.\d*[eE]", cell) for cell in numbers)
    sure = any(not re.fullmatch(_GROUPED.format(",", "."), cell) for cell in commas)
    return "," if sure or commas and delimiter == ";" and not points else "." if points else None


def to_numbers(text: "pd.Series", decimal: str | None) -> Array:
    """Stripped cells as numbers, with NaN for those that are none or could be two."""
    import pandas as pd

    text = text.str.replace("\N{MINUS SIGN}", "-").str.replace(
        r"(?<=\d)[' \xa0\u202f](?=\d{3}\b)| ?[%°]$", "", regex=True
    )
    mark, other = (",", ".") if decimal == "," else (".", ",")
    marked = text[text.str.contains(other, regex=False)]
    if marked.str.fullmatch(_GROUPED.format(other, mark)).all():
        text = text.str.replace(other, "" if decimal else "?")
    elif decimal != ",":
        text = text.str.replace(",", "?")
    return pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(float)


def is_clock(text: "pd.Series") -> bool:
    return bool(text[:20].str.fullmatch(_CLOCK).mean() > 0.5)


def to_seconds(text: "pd.Series") -> Array:
    """Clock times as seconds from the first, with NaN for cells that are none."""
    import pandas as pd

    if text[:20].str.match(_DATE).mean() > 0.5:
        iso = text.str.replace(",", ".")
        times = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
    else:
        # Dates such as 01/02/2024 are ambiguous, and not needed: a clock shows its own rollover.
        clock = text.str.extract(_TIME_OF_DAY + "$")[0].str.replace(",", ".")
        clock = clock.where(clock.str.count(":") == 2, "0:" + clock)
        times = pd.to_timedelta(clock, errors="coerce")
    seconds = np.array((times - times.dropna().min()).dt.total_seconds(), float)
    known = ~np.isnan(seconds)
    steps = np.diff(seconds[known], prepend=seconds[known][:1])
    rolled = (steps < -1800) & (steps % 3600 < 60)
    seconds[known] += np.cumsum(np.where(rolled, steps % 3600 - steps, 0))
    return seconds - seconds[known][0] if known.any() else seconds
