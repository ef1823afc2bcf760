"""A table from one sheet of a spreadsheet."""

import csv
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from oscdesign.errors import InputError
from oscdesign.recordings.diagnostics import listed
from oscdesign.recordings.readers.cells import is_value
from oscdesign.recordings.readers.table import Demo, Table, check_shape, check_unzipped_bytes, pick
from oscdesign.recordings.readers.text_formats import read_text_file
from oscdesign.targets.target import MIN_SAMPLES


def read_workbook(path: Path, demo: Demo) -> Table:
    """The sheet goes through the text reader, so that both find their block in the same way."""
    remarks: list[str] = []
    try:
        if zipfile.is_zipfile(path):
            check_unzipped_bytes(path)
        with CalamineWorkbook.from_path(str(path)) as book:
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
                or sheet.name.casefold() == str(demo).casefold()
            ]
            if hidden := [name for name in book.sheet_names if name not in names]:
                remarks.append(f"Hidden sheets, read only if `demo` names them: {listed(hidden)}.")
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
            # A cover sheet or an empty one is no demonstration.
            sheets = [sheet for sheet in sheets if _has_numbers(sheet.to_python(nrows=400))]
            if not sheets:
                unread = f", unless in {listed(hidden)}: `demo` reads a hidden sheet"
                raise InputError("it holds no table of numbers" + (unread if hidden else ""))
            # Where there is no choice of sheet, `demo` may choose among a Vicon sheet's sections.
            section = None
            if len(sheets) == 1 and str(demo).casefold() != sheets[0].name.casefold():
                section, demo = demo, None
            sheet = sheets[pick(demo, [sheet.name for sheet in sheets], "sheet", remarks)]
            check_shape(sheet.height, sheet.width)
            rows = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"it cannot be read as a workbook ({error}): save it as CSV") from None
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "sheet.csv")
        with text.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="\t").writerows(rows)
        table = read_text_file(text, section, comma_splits=False)
    table.remarks[:0] = remarks
    return table


def _has_numbers(rows: list[list[Any]]) -> bool:
    return sum(any(is_value(str(cell)) for cell in row) for row in rows) >= MIN_SAMPLES
