"""Reads people's own tables: files and data frames, for a fit or for predictions."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from gdrun.arrays import Floats
from gdrun.data.cells import tidy
from gdrun.data.dataset import Column, Dataset
from gdrun.data.features import to_dataset, to_new_rows
from gdrun.data.options import UNREAD_SUFFIXES, Choice, Layout
from gdrun.data.table import Table
from gdrun.data.text import read_text
from gdrun.data.typed import as_series, frame_table, read_npy, read_parquet
from gdrun.errors import InputError

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_file(path: Path, layout: Layout, choice: Choice) -> Dataset:
    return to_dataset(_file_table(path, layout, ()), choice, layout.decimal)


def read_frame(frame: object, y: object | None, choice: Choice) -> Dataset:
    """A pandas or polars frame. The target is `y`, or without it one of the frame's columns."""
    table = frame_table(frame)
    if y is None:
        return to_dataset(table, choice, None)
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
    return to_dataset(table, replace(choice, target=name), None)


def read_new_rows(
    source: Path | object, columns: Sequence[Column], layout: Layout, missing: tuple[str | float, ...]
) -> Floats:
    """The features of each row of a file or frame, for a fit on `columns`; NaN in incomplete rows."""
    names = [column.name for column in columns]
    table = _file_table(source, layout, names) if isinstance(source, Path) else frame_table(source)
    return to_new_rows(table, columns, missing, layout.decimal)


def write_table(dataset: Dataset, path: Path) -> None:
    """Store the columns and the target as Parquet, from which `read_file` gives the same `x` and `y`."""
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


def _file_table(path: Path, layout: Layout, names: Collection[str]) -> Table:
    """The content says what a file is, since endings are often wrong."""
    try:
        if not path.is_file():
            raise InputError(f"{path} is not a file. Check the path of the data.")
        if path.suffix.lower() in UNREAD_SUFFIXES:
            raise InputError(
                f"{path}: gdrun does not read {path.suffix} files. "
                "Unpack it, or save it as CSV, .xlsx, .parquet or .npy."
            )
        with path.open("rb") as stream:
            signature = stream.read(8)
        if signature.startswith(_WORKBOOK_SIGNATURES):
            from gdrun.data.workbook import read_workbook

            _require_only(layout, path, "sheet", "skip_rows", "header")
            return read_workbook(path, layout, names)
        if signature.startswith((b"PAR1\x15", b"\x93NUMPY")) or path.suffix.lower() == ".parquet":
            _require_only(layout, path)
            return read_npy(path) if signature.startswith(b"\x93") else read_parquet(path)
        _require_only(layout, path, "separator", "encoding", "skip_rows", "header")
        return read_text(path, layout, names)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def _require_only(layout: Layout, path: Path, *keys: str) -> None:
    for key, value in vars(layout).items():
        if value is not None and key not in (*keys, "decimal"):
            raise InputError(f"data.{key} does not apply to {path}. Remove it, or add -s data.{key}=null.")
