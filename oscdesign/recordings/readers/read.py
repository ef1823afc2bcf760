"""The one way in to the readers."""

import os
from typing import Any

from numpy.typing import ArrayLike

from oscdesign.disk import PathLike
from oscdesign.errors import InputError
from oscdesign.recordings.diagnostics import Diagnostics
from oscdesign.recordings.readers.arrays import array_table
from oscdesign.recordings.readers.channels import Columns, Selection, select
from oscdesign.recordings.readers.formats import read_table
from oscdesign.recordings.readers.ros_columns import label_ros_columns
from oscdesign.recordings.readers.table import Demo, Table, check_only_demo


def read(
    source: PathLike | ArrayLike,
    found: Diagnostics,
    *,
    dt: float | None,
    time: int | str | None,
    columns: Columns,
    demo: int | str | None,
    topic: str | None,
    timeless: bool,
) -> Selection:
    """The options are those of `inspect`. `timeless` lets rows stand for time."""
    if isinstance(columns, str):
        columns = [columns]
    table = table_of(source, demo, topic, comma_splits=None if columns is None else 1 in columns)
    label_ros_columns(table)
    return select(table, found, dt=dt, time=time, columns=columns, timeless=timeless)


def table_of(
    source: Any, demo: Demo = None, topic: str | None = None, comma_splits: bool | None = None
) -> Table:
    if isinstance(source, str | os.PathLike):
        return read_table(source, demo, topic, comma_splits)
    if topic is not None:
        raise InputError("`topic` is for a ROS bag, not an array: leave it out")
    if hasattr(source, "iloc"):  # a pandas DataFrame or Series
        from oscdesign.recordings.readers.frames import frame_table

        check_only_demo(demo)
        return frame_table(source)
    return array_table(source, demo)
