"""Parquet and NumPy files to a `Table`."""

import numpy as np
import polars as pl

from gdrun.data.files.file import File
from gdrun.data.options import Layout
from gdrun.data.table import Table
from gdrun.data.typed import as_series
from gdrun.errors import InputError

# pandas stores an index that is not a plain range under this name.
_PANDAS_INDEX = "__index_level_"


def read_parquet(file: File, layout: Layout) -> Table:
    try:
        scan = pl.scan_parquet(
            file.path.resolve(), glob=False, hive_partitioning=False, n_rows=layout.max_rows
        )
        scan = scan.drop(pl.selectors.starts_with(_PANDAS_INDEX))
        file.require_memory(16 * len(scan.collect_schema()) * scan.select(pl.len()).collect().item())
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{file} cannot be read as Parquet: {error}. Write it again.") from None
    return Table(file.name, frame.columns, frame.get_columns())


def read_npy(file: File, layout: Layout) -> Table:
    try:
        array = np.load(file.path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # A damaged header fails in Python's parser, in many ways.
        raise InputError(f"{file} cannot be read as an array: {error}. Save one of numbers.") from None
    if array.ndim not in (1, 2):
        raise InputError(f"{file} holds an array of shape {array.shape}. Save a table of rows and columns.")
    array = array[: layout.max_rows]
    file.require_memory(2 * array.nbytes)
    if array.dtype.names and array.ndim == 1:
        return Table(
            file.name, array.dtype.names, [as_series(array[name].copy()) for name in array.dtype.names]
        )
    return Table(file.name, None, [as_series(column) for column in np.array(array.T, order="C", ndmin=2)])
