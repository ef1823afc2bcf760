"""Choose the reader for a file. Those that import pandas are imported only when needed."""

from pathlib import Path

from oscdesign.disk import PathLike, read_npy
from oscdesign.errors import InputError
from oscdesign.recordings.readers.archives import read_npz
from oscdesign.recordings.readers.arrays import array_table
from oscdesign.recordings.readers.c3d import read_c3d
from oscdesign.recordings.readers.clips import is_clip, read_clip
from oscdesign.recordings.readers.matlab import read_mat
from oscdesign.recordings.readers.ros_bag import bag_files, read_bag
from oscdesign.recordings.readers.table import Demo, Table, check_bytes, check_only_demo


def read_table(
    source: PathLike, demo: Demo = None, topic: str | None = None, comma_splits: bool | None = None
) -> Table:
    """`comma_splits` says whether `500,453` is two numbers, for a file that does not show it."""
    path = Path(source)
    size = path.stat().st_size
    if files := bag_files(path):  # one topic of a large bag may be small, so any size will do
        if demo is not None:
            raise InputError("a ROS bag has no demonstrations: use `topic` in place of `demo`")
        return read_bag(files, topic)
    check_bytes(size)
    if not path.is_file():
        raise InputError(
            "it is a folder or a pipe: give a file, or a folder of .db3 or .mcap files"
        )
    if topic is not None:
        raise InputError("`topic` is for a ROS bag, and this is not one: leave it out")
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return array_table(read_npy(path), demo)
    if suffix == ".npz":
        return read_npz(path, demo)
    if suffix == ".mat":
        return read_mat(path, demo)
    if suffix == ".c3d":
        return read_c3d(path, demo)
    if suffix in (".parquet", ".pq"):
        from oscdesign.recordings.readers.frames import read_parquet

        check_only_demo(demo)
        return read_parquet(path)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        from oscdesign.recordings.readers.workbook import read_workbook

        return read_workbook(path, demo)
    if is_clip(path):
        check_only_demo(demo)
        return read_clip(path)
    from oscdesign.recordings.readers.text_formats import read_text_file

    return read_text_file(path, demo, comma_splits)
