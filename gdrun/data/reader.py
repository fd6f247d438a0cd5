"""Reads people's own data: files and data frames, for a fit or for predictions."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from gdrun.arrays import Floats, is_sparse
from gdrun.data import files
from gdrun.data.cells import tidy
from gdrun.data.dataset import Column, Dataset
from gdrun.data.features import to_dataset, to_new_rows
from gdrun.data.options import Choice, Layout, setting
from gdrun.data.sparse import SparseTable, write_sparse
from gdrun.data.table import Table
from gdrun.data.typed import as_series, frame_table
from gdrun.errors import InputError
from gdrun.spelling import listing, match


def read_file(path: Path, layout: Layout, choice: Choice) -> Dataset:
    table, choice = files.read(path, layout, choice)
    if isinstance(table, SparseTable):
        return table.to_dataset(layout, choice)
    return to_dataset(table.named(layout.names), layout, choice)


def read_frame(frame: object, y: object | None, choice: Choice, dates: str | None = None) -> Dataset:
    """A pandas or polars frame. The target is `y`, or without it one of the frame's columns."""
    table, layout = frame_table(frame), Layout(dates=dates)
    if y is None:
        return to_dataset(table, layout, choice)
    name = choice.target
    if hasattr(y, "columns") and len(single := frame_table(y).columns) == 1:
        name, y = name or str(y.columns[0]), single[0]
    if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        y = y[:, 0]
    shape = (len(y),) if isinstance(y, list | tuple | range) else getattr(y, "shape", None)
    if shape != (table.height,):
        found = f"has shape {shape}" if shape else f"is a {type(y).__name__}"
        raise InputError(
            f"y needs one value for each of the data frame's {table.height:,} rows, but {found}."
        )
    values, names = as_series(y), table.names()
    name = tidy(name or str(getattr(y, "name", None) or "")) or "y"
    # The frame may still hold the target, which must not become a feature.
    if not any(names[at] == name and table.columns[at].equals(values) for at in names):
        while name in names.values():
            name += "_"
        header = table.header or [names.get(at, "") for at in range(len(table.columns))]
        table = replace(table, header=[*header, name], columns=[*table.columns, values])
    return to_dataset(table, layout, replace(choice, target=name))


def read_new_rows(
    source: Path | object,
    columns: Sequence[Column],
    layout: Layout,
    choice: Choice,
    names: Sequence[str] = (),
) -> Floats:
    """The features of each row of a file or frame, for a fit on `columns`; NaN in incomplete rows."""
    table = read_new_table(source, columns, layout, choice, names)
    if isinstance(table, SparseTable):
        return table.to_new_rows([column.name for column in columns])
    for warning in table.reading.warnings:
        warnings.warn(warning, stacklevel=5)
    return to_new_rows(table, columns, layout, choice)


def read_new_table(
    source: Path | object, columns: Sequence[Column], layout: Layout, choice: Choice, names: Sequence[str]
) -> Table | SparseTable:
    """`names` are those that the fit gave to its own file's columns. They serve for rows without a header."""
    choice = replace(choice, expected=tuple(column.name for column in columns))
    # Labels must be kept as text, also where the reader knows their columns only by number.
    numbered = (f"x{at + 1}" for at, name in enumerate(names) if match(name, choice.labels))
    hints = replace(choice, labels=(*choice.labels, *numbered))
    table = files.read(source, layout, hints)[0] if isinstance(source, Path) else frame_table(source)
    if isinstance(table, SparseTable):
        return table
    # The target, at the end, may be left off.
    given = layout.names or (names[: len(table.used())] if names and table.header is None else None)
    table = table.named(given)
    if (
        names
        and len(names) == len(found := table.names().values())
        and not any(match(name, found) for name in names)
    ):
        raise InputError(
            f"{table.source} has the columns {listing(found)}, and the fit gave its own other names. "
            f"If they are in the same order, add {setting('names', list(names))}."
        )
    return table


def write_table(dataset: Dataset, path: Path) -> None:
    """Store the columns and the target as Parquet, from which `read_file` gives the same `x` and `y`."""
    if is_sparse(dataset.x):
        return write_sparse(dataset, path)
    series, at = [], 0
    for column in dataset.columns:
        features = dataset.x[:, at : at + len(column.features)]
        at += len(column.features)
        if column.labels:
            codes = (features @ np.arange(1, len(column.labels))).astype(np.int64)
            # As categories, labels stay labels even where most of them look like numbers.
            series.append(pl.Series(column.name, column.labels, pl.Enum(column.labels)).gather(codes))
        else:
            series.append(pl.Series(column.name, features[:, 0].astype(np.float64)))
    y = pl.Series(dataset.y)
    y = pl.Series(dataset.classes).gather(y.cast(pl.Int64)) if dataset.classes else y
    try:
        pl.DataFrame([*series, y.alias(dataset.target)]).write_parquet(path)
    except pl.exceptions.ComputeError as error:  # what polars makes of a full disk
        raise OSError(f"Cannot write {path.name}: {error}") from error
