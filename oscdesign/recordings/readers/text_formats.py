"""Choose the reader for a text file by what is in it, since any of them may be named .txt."""

from pathlib import Path

from oscdesign.recordings.readers.bvh import is_bvh, read_bvh
from oscdesign.recordings.readers.serial_log import is_serial_log, read_serial_log
from oscdesign.recordings.readers.splitting import read_head
from oscdesign.recordings.readers.table import Demo, Table, check_only_demo
from oscdesign.recordings.readers.text_table import read_text_table
from oscdesign.recordings.readers.trc import is_trc, read_trc
from oscdesign.recordings.readers.vicon import is_vicon, read_vicon


def read_text_file(path: Path, demo: Demo, comma_splits: bool | None) -> Table:
    head = read_head(path)
    if is_vicon(head.lines):
        return read_vicon(head.all_lines(), demo)
    check_only_demo(demo)
    if is_bvh(head.lines):
        return read_bvh(head.all_lines())
    if is_trc(head.lines):
        return read_trc(head.all_lines())
    if is_serial_log(head.lines):
        return read_serial_log(head.all_lines())
    return read_text_table(head, comma_splits)
