"""Choose the reader for a file."""

from pathlib import Path

from oscdesign.disk import PathLike, read_npy
from oscdesign.errors import InputError
from oscdesign.recordings.readers.arrays import array_table, read_archive, read_clip
from oscdesign.recordings.readers.table import Table, check_bytes, pick


def read_table(source: PathLike, demo: int | str | None = None) -> Table:
    """`demo` picks among a file's demonstrations or sheets. pandas is imported only for text."""
    path = Path(source)
    check_bytes(path.stat().st_size)
    if not path.is_file():
        raise InputError("it is a folder or a pipe: give a file")
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return array_table(read_npy(path), demo)
    if suffix == ".npz":
        return read_archive(path, demo)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        from oscdesign.recordings.readers.workbook import read_workbook

        return read_workbook(path, demo)
    pick(demo, [""], "demonstration", [])
    with path.open("rb") as file:  # clips are published as .txt
        if suffix == ".json" or file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            return read_clip(path)
    from oscdesign.recordings.readers.text_table import read_text_table

    return read_text_table(path)
