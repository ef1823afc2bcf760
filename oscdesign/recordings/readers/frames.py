"""A table from a pandas DataFrame or Series, or from a Parquet file."""

from pathlib import Path

import numpy as np
import pandas as pd

from oscdesign.recordings.readers.arrays import matrix_columns, typed_column
from oscdesign.recordings.readers.libraries import needing, parsing
from oscdesign.recordings.readers.table import Column, Table, check_shape
from oscdesign.recordings.readers.time_column import is_plain_time


def read_parquet(path: Path) -> Table:
    with needing("parquet", "a Parquet file"):
        from pyarrow import parquet
    with parsing("a Parquet file"), parquet.ParquetFile(path) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().flatten().to_pandas()
    return frame_table(frame)


def frame_table(frame: pd.DataFrame | pd.Series) -> Table:
    """An index of dates, durations or floats is time, unless a column is named as time."""
    if isinstance(frame, pd.Series):
        frame = frame.to_frame(name="" if frame.name is None else frame.name)
    check_shape(*frame.shape)
    if "scorer" in frame.columns.names:  # DeepLabCut's top level names only its network
        frame = frame.droplevel("scorer", axis="columns")
    columns = [column for key, series in frame.items() for column in _columns(series, _name(key))]

    untimed = not any(map(is_plain_time, columns))
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        if isinstance(index, pd.PeriodIndex):
            index = index.to_timestamp()
        column = _columns(index.to_series(), "index" if index.name is None else str(index.name))[0]
        column.is_time = untimed and index.dtype.kind in "fMm"
        if index.name is not None:
            columns.insert(0, column)
        elif column.is_time:
            columns.append(column)
    return Table(columns)


def _name(key: object) -> str:
    return " ".join(map(str, key)).strip() if isinstance(key, tuple) else str(key)


def _columns(series: pd.Series, name: str) -> list[Column]:
    """One column, or several if each cell is a list of one length."""
    if series.dtype.kind == "M":
        dates = pd.to_datetime(series, utc=True).dt.tz_localize(None)
        return [typed_column(dates.to_numpy(), name)]
    if series.dtype.kind == "m":
        return [typed_column(series.to_numpy("timedelta64[ns]"), name)]
    if series.dtype.kind in "biuf":
        return [Column(series.to_numpy(float, na_value=np.nan), name)]
    cells = series.to_numpy(object, na_value=np.nan)
    try:
        values = np.array(cells.tolist(), float)
    except (TypeError, ValueError):
        return [Column(None, name, text=cells)]
    if values.ndim == 1:
        return [Column(values, name)]
    columns = matrix_columns(values)
    for c, column in enumerate(columns, 1):
        column.name = f"{name}{c}"
    return columns
