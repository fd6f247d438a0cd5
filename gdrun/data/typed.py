"""Sources whose columns have types already, to a `Table`: Parquet, NumPy files and data frames."""

import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gdrun.data.table import Table
from gdrun.errors import InputError
from gdrun.limits import require_memory

_SMALLER = "Fit a sample of its rows."
# pandas stores an index that is not a plain range under this name.
_PANDAS_INDEX = "__index_level_"


def read_parquet(path: Path) -> Table:
    try:
        scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        scan = scan.drop(pl.selectors.starts_with(_PANDAS_INDEX))
        cells = len(scan.collect_schema()) * scan.select(pl.len()).collect().item()
        require_memory(16 * cells, f"Reading {path}", _SMALLER)
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}. Write it again.") from None
    return Table(str(path), frame.columns, frame.get_columns())


def read_npy(path: Path) -> Table:
    require_memory(2 * path.stat().st_size, f"Reading {path}", _SMALLER)
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # A damaged header fails in Python's parser, in many ways.
        raise InputError(f"{path} cannot be read as an array: {error}. Save one of numbers.") from None
    if array.dtype.names and array.ndim == 1:
        return Table(str(path), array.dtype.names, [as_series(array[name]) for name in array.dtype.names])
    if array.ndim not in (1, 2):
        raise InputError(f"{path} holds an array of shape {array.shape}. Save a table of rows and columns.")
    columns = np.array(array.T, order="C", ndmin=2)
    return Table(str(path), None, [as_series(column) for column in columns])


def frame_table(frame: Any) -> Table:
    """A pandas or polars frame. Numeric columns are shared with it where they can be, and only read."""
    source = "the data frame"
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return Table(source, frame.columns, frame.get_columns())
    if not hasattr(frame, "columns") or not hasattr(frame, "items"):
        raise InputError(f"Expected a pandas or polars data frame, not {type(frame).__name__}.")
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    is_unnamed = list(frame.columns) == list(range(len(names)))
    return Table(source, None if is_unnamed else names, [as_series(cells) for _, cells in frame.items()])


def as_series(values: Any) -> pl.Series:
    """A column from a polars or pandas series, an array or a list; pandas goes without pyarrow."""
    if isinstance(values, pl.Series):
        return values
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iufb":
        array = np.asarray(values)
        is_usual = dtype.isnative and dtype.char not in "eg"
        return pl.Series(array if is_usual else array.astype(np.float64))
    cells = list(values.to_numpy(dtype=object, na_value=None) if hasattr(values, "isna") else values)
    if all(cell is None or type(cell) is float for cell in cells):
        series = pl.Series(cells, dtype=pl.Float64)
    else:
        series = pl.Series([None if cell is None else _as_text(cell) for cell in cells], dtype=pl.String)
    return series.cast(pl.String).cast(pl.Categorical) if str(dtype) == "category" else series


def _as_text(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, datetime.timedelta):
        return str(cell.total_seconds())
    text = str(cell).encode(errors="replace").decode()
    if isinstance(cell, bool | np.bool_):
        return text.lower()
    return None if text == "NaT" else text
