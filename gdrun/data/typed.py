"""Values that have types already, to columns: from Python, NumPy, pandas, JSON or a workbook."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from gdrun.data.table import Table
from gdrun.errors import InputError

# A column of numbers and text. A stored 1.125 is that number, whatever decimal mark the text beside it has.
MIXED = pl.Struct({"text": pl.String, "number": pl.Float64})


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
    if getattr(dtype, "kind", None) == "M":
        # pandas turns moments that have a zone to UTC here.
        return pl.Series(np.asarray(values, dtype="datetime64[us]"))
    if isinstance(dtype, np.dtype) and dtype.kind in "iufbm":
        array = np.asarray(values) / np.timedelta64(1, "s") if dtype.kind == "m" else np.asarray(values)
        is_usual = array.dtype.isnative and dtype.char not in "eg"
        return pl.Series(array if is_usual else array.astype(np.float64))
    cells = values.to_numpy(dtype=object, na_value=None) if hasattr(values, "isna") else values
    series = _from_objects(list(cells))
    return as_written(series).cast(pl.Categorical) if str(dtype) == "category" else series


def _from_objects(cells: Sequence[Any]) -> pl.Series:
    types = set(map(type, cells)) - {type(None)}
    if types & {list, dict}:
        return pl.Series([None if cell is None else [] for cell in cells], dtype=pl.List(pl.Null))
    if types <= {float}:
        return pl.Series(cells, dtype=pl.Float64)
    if types <= {int, float}:
        whole = pl.Series(cells, dtype=pl.Int64 if types == {int} else pl.Float64, strict=False)
        if whole.null_count() == cells.count(None):
            return whole
    texts = pl.Series([None if cell is None else as_text(cell) for cell in cells], dtype=pl.String)
    if float not in types:
        return texts
    numbers = pl.Series([cell if type(cell) is float else None for cell in cells], dtype=pl.Float64)
    return pl.DataFrame({"text": texts, "number": numbers}).to_struct()


def as_text(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, float | datetime.timedelta):
        return str(cell if isinstance(cell, float) else cell.total_seconds()).removesuffix(".0")
    text = str(cell).encode(errors="replace").decode()
    return None if text == "NaT" else text


def as_written(cells: pl.Series) -> pl.Series:
    """A column as text, with whole numbers as people type them."""
    if cells.dtype == MIXED:
        return cells.struct.field("text")
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String, strict=False)
