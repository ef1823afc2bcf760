"""Find the block of numbers in the first rows of a table, and the names and units above it."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from oscdesign.errors import InputError
from oscdesign.recordings.readers.cells import COMMENT, is_text, is_value
from oscdesign.recordings.readers.clock import TIME_UNIT

Row = list[str]
_PERCENT_OF_CYCLE = re.compile(r"% (of )?(the )?(gait|stride|step|cycle|stance)", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|units?:?|-|%|°|a\.?u\.?|(?:[mµμunkc]?(?:s|m|g|v|a|n|nm|w|pa|hz)|px|pixels?"
    rf"|{TIME_UNIT}|deg(?:rees?)?|rad(?:ians?)?|rpm|bw|percent|frames?)(?:[/*·^][\w²/*·^]+)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    start: int  # the first row of numbers
    dense: list[int]  # the columns that usually hold one
    names: Row
    units: Row
    remarks: list[str]


def find_layout(rows: list[Row], spaced: bool) -> Layout:
    """Rows are as long as their lines' fields. In a `spaced` table no cell can be empty."""
    sample = [row for row in rows if _has_value(row)][-60:]
    if not sample:
        raise InputError("it holds no numbers")
    counts = [
        sum(c < len(row) and is_value(row[c]) for row in sample)
        for c in range(max(map(len, sample)))
    ]
    dense = [c for c, count in enumerate(counts) if count > max(counts) / 2]
    start = _first_data_row(rows, dense)
    fields = sorted(map(len, sample))[len(sample) // 2]
    above = [(n, row) for n, row in enumerate(rows[:start]) if re.search(r"[\w%°]", "".join(row))]
    wide = [(n, row) for n, row in ((n, _uncommented(row, spaced)) for n, row in above[-3:])]
    wide = [(n, row) for n, row in wide if _could_name(row, rows[n], dense, fields)]

    names: Row = []
    units: Row = []
    used, remarks = [], []
    if len(wide) > 1 and _are_units(wide[-1][1]):
        n, units = wide.pop()
        used.append(n)
    if wide:
        n, names = wide.pop()
        used.append(n)
        if spaced:
            names = _with_units_joined(names)
        filled = [name for name in names if name]
        if names[0] == "coords":  # DeepLabCut names the animal and the body part in rows above
            for m, row in reversed(above):
                if row[0] in ("individuals", "bodyparts"):
                    names = grouped(row, names)
                if row[0] in ("scorer", "individuals", "bodyparts"):
                    used.append(m)
            names[0] = "frame"
        elif wide and wide[-1][0] == n - 1 and len(set(filled)) < len(filled):
            used.append(n - 1)
            names = grouped(wide[-1][1], names)
        named = max(c for c, name in enumerate(names) if name) + 1
        if len(names) <= dense[-1] or named > max(map(len, sample)):
            remarks.append(
                f"Its header has {named} names, but its rows have {fields} fields, so the "
                "channels are numbered."
            )
            names = []
    if skipped := sum(n not in used and not COMMENT.match(row[0]) for n, row in above):
        remarks.append(f"Lines of text above the table, which were skipped: {skipped}.")
    aligned = not spaced or len(units) == fields
    return Layout(start, dense, names, [u.strip("()[]") for u in units if aligned], remarks)


def _has_value(row: Row) -> bool:
    return any(map(is_value, row)) and not COMMENT.match(row[0])


def _first_data_row(rows: list[Row], dense: list[int]) -> int:
    """A row with a fault in it still counts, so that the fault is reported."""
    cells = [[row[c] if c < len(row) else "" for c in dense] for row in rows]

    def is_data(n: int) -> bool:
        values, texts = sum(map(is_value, cells[n])), sum(map(is_text, cells[n]))
        return _has_value(rows[n]) and values >= max(texts, len(dense) / 2)

    def is_names(n: int) -> bool:
        mostly_text = sum(map(is_text, cells[n])) >= max(2, len(dense) / 2)
        return mostly_text and not any(map(is_value, cells[n])) and not COMMENT.match(rows[n][0])

    for n in filter(is_data, range(len(rows))):
        next_rows = [m for m in range(n + 1, min(n + 5, len(rows))) if any(rows[m])]
        names_follow = any(map(is_names, next_rows))
        # A line such as "Rate,100" can pass for data, and so can a header of 0,1,2.
        if names_follow and next_rows[-1] > n + 3 or _counts(cells[n], cells[n + 1 : n + 9]):
            continue
        while n and _has_value(rows[n - 1]) and not any(map(is_text, rows[n - 1])):
            if is_data(n - 1) or len(rows[n - 1]) < len(rows[n]):
                break
            n -= 1  # the first rows may lack most of their values
        return n
    raise InputError("it holds no table of numbers")


def _counts(cells: Row, below: list[Row]) -> bool:
    """Whether the numbers in this row only count the columns, and so are their names."""
    found = [cell for cell in cells if is_value(cell)]
    if found not in ([str(k + first) for k in range(len(found))] for first in (0, 1)):
        return False
    if len(found) < len(cells):
        return True
    firsts = [float(row[0]) for row in below if re.fullmatch(r"-?\d+\.\d+", row[0])]
    rising = firsts == sorted(firsts) and firsts[:1] > [float(found[0])]  # as time would be
    return len(found) > 1 and len(firsts) == len(below) > 4 and not rising


def _uncommented(row: Row, spaced: bool) -> Row:
    """`numpy.savetxt` writes the header as a comment."""
    if row[0] == "#" and not spaced:  # the name of a column of row numbers
        return row
    if len(row) > 1 and _PERCENT_OF_CYCLE.match(row[0]):  # not a MATLAB comment
        return row
    first = (
        COMMENT.sub("", row[0] + " ", count=1).strip() if COMMENT.match(row[0] + " ") else row[0]
    )
    return [first, *row[1:]] if first or not spaced else row[1:]


def _could_name(row: Row, written: Row, dense: list[int], fields: int) -> bool:
    if row != written:  # most comments are prose, so they must fit exactly
        return len(_with_units_joined(row)) == fields and (fields > 1 or " " not in row[0])
    filled = sum(map(bool, row))
    if filled == 1 and len(dense) > 1:
        return _are_units(row) or len(dense) == 2 and len(row) >= 2 and not row[0]
    return filled >= min(len(dense) / 4, 2) and not row[0].endswith((":", "="))


def _are_units(row: Row) -> bool:
    filled = [cell for cell in row if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in filled) >= len(filled)


def _with_units_joined(names: Row) -> Row:
    """Spaces split "hip (deg)" in two."""
    joined: Row = []
    for name in names:
        if joined and re.fullmatch(r"[(\[].*[)\]]", name):
            joined[-1] += " " + name
        else:
            joined.append(name)
    return joined


def grouped(groups: Row, names: Row) -> Row:
    """Join a row such as "Hip,,Knee," to the "X,Y,X,Y" under it."""
    joined, group = [], ""
    for above, name in zip_longest(groups, names, fillvalue=""):
        group = above or group
        joined.append(f"{group} {name}".strip() if above or name else "")
    return joined
