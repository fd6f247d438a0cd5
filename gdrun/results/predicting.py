"""Applies a fit to new rows. All that it needs is in the run's summary and settings."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from gdrun.arrays import Floats, Matrix, is_sparse
from gdrun.config.data import ROWS
from gdrun.config.values import ordinary
from gdrun.data.dataset import Column, feature_names
from gdrun.data.inline import cells_of, encode_rows
from gdrun.data.options import Choice, Layout
from gdrun.errors import InputError
from gdrun.results.models import columns_of, model_of, with_products
from gdrun.results.records import RunRecord
from gdrun.spelling import listing, match
lazy from gdrun.data.reader import read_new_rows

Marks = tuple[str | float, ...]


def predict(record: RunRecord, rows: Any, layout: Layout, missing: Marks = ()) -> Floats:
    """NaN for a row with a missing cell. Under softmax, a row of probabilities for each."""
    summary, data = record.summary, record.summary["data"]
    if data is None:
        raise InputError(f"{summary['name']} descended a function, so it has no fit to predict with.")
    stored, columns = record.config["data"], columns_of(data)
    marks = (*stored.get("missing", ()), *missing)
    if isinstance(rows, str | os.PathLike) or hasattr(rows, "columns"):
        labels = tuple(name for name in stored.get("labels", ()) if match(name, data["columns"]))
        layout = replace(layout, dates=layout.dates or stored.get("dates"))
        source = rows if hasattr(rows, "columns") else Path(rows)
        features = tuple(stored.get("features", ())) if "file" in stored else None
        choice = Choice(features=features, missing=marks, labels=labels)
        x = read_new_rows(source, columns, layout, choice, stored.get("names", ()))
    elif _is_array_of_numbers(rows) and not any(column.labels for column in columns):
        x = _from_array(rows, columns, marks)
    else:
        x = _from_rows(_as_rows(rows), columns, marks)
    x = with_products(x, data)
    model = model_of(summary, record.trace.names)
    with np.errstate(all="ignore"):
        predictions = model.predict(record.trace.parameters[-1], x)
        predictions[~np.isfinite(x.sum(axis=1))] = np.nan
    return predictions


def _is_array_of_numbers(rows: Any) -> bool:
    return is_sparse(rows) or (bool(getattr(rows, "shape", ())) and np.asarray(rows).dtype.kind in "biuf")


def _from_array(rows: Any, columns: list[Column], marks: Marks) -> Matrix:
    x: Matrix = ROWS.read(rows) if is_sparse(rows) else np.asarray(rows)
    x = rows.astype(np.float64).filled(np.nan) if not is_sparse(x) and np.ma.is_masked(rows) else x
    x = x[:, None] if x.ndim == 1 and len(columns) == 1 else x
    if x.ndim != 2 or x.shape[1] != len(columns):
        raise InputError(
            f"predict needs the shape (rows, {len(columns)}), for "
            f"{listing([column.name for column in columns], 8)}. This array has the shape {x.shape}."
        )
    if is_sparse(x):
        return x
    numbers = [mark for mark in marks if not isinstance(mark, str)]
    x = np.where(np.isin(x, numbers), np.nan, x) if numbers else x
    fills = np.array([column.fill for column in columns], np.float64)
    return x if np.isnan(fills).all() else np.where(np.isnan(x), fills, x)


def _as_rows(given: Any) -> list[Any]:
    """A mapping is one row, or else a list for each column."""
    if not isinstance(given, Mapping):
        return list(given) if _is_series(given) else [ordinary(given)]
    if not (given and all(map(_is_series, given.values()))):
        return [given]
    columns = [list(column) for column in given.values()]
    if len(set(map(len, columns))) > 1:
        raise InputError("predict: the columns differ in length. Give each a value for every row.")
    return [dict(zip(given, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _is_series(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "shape", None) != ()


def _from_rows(rows: list[Any], columns: list[Column], marks: Marks) -> Floats:
    names = [column.name for column in columns]
    cells = [cells_of(_without_others(row, names), names) for row in rows]
    cells = [
        {it.name: it.fill if _is_gap(row[it.name], marks) else row[it.name] for it in columns}
        for row in cells
    ]
    complete = [at for at, row in enumerate(cells) if all(cell is not None for cell in row.values())]
    x = np.full((len(rows), len(feature_names(columns))), np.nan)
    x[complete] = encode_rows([cells[at] for at in complete], columns)
    return x


def _without_others(row: Any, names: list[str]) -> Any:
    """As in a file, a row may hold further columns, such as the target."""
    if not isinstance(row, Mapping):
        return row
    used = {name: cell for name, cell in row.items() if match(str(name), names)}
    return used if len(used) == len(names) else row


def _is_gap(cell: Any, marks: Marks) -> bool:
    return isinstance(cell, str | Real | None) and (cell != cell or cell in (None, "", *marks))
