"""Applies a fit to new rows. All that it needs is in the run's summary and settings."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gdrun.arrays import Floats, Matrix
from gdrun.config.data import parse_once
from gdrun.data.dataset import Column
from gdrun.data.inline import encode_rows
from gdrun.data.options import Layout
from gdrun.errors import InputError
from gdrun.problems.model import Model
from gdrun.spelling import listing
from gdrun.study.records import RunRecord
from gdrun.study.workshop import bind_model


def predict(record: RunRecord, rows: Any, layout: Layout, missing: tuple[str | float, ...] = ()) -> Floats:
    """NaN for a row with a missing cell."""
    summary, data = record.summary, record.summary["data"]
    if data is None:
        raise InputError(f"{summary['name']} descended a function, so it has no fit to predict with.")
    columns = [Column(name, tuple(labels)) for name, labels in data["columns"].items()]
    if isinstance(rows, str | os.PathLike) or hasattr(rows, "columns"):
        from gdrun.data.reader import read_new_rows

        marks = (*record.config["data"].get("missing", ()), *missing)
        x = read_new_rows(rows if hasattr(rows, "columns") else Path(rows), columns, layout, marks)
    else:
        x = _features(rows, columns)
    formula, names = summary["problem"]["formula"], tuple(summary["parameters"])
    program = bind_model(parse_once(formula), names, tuple(data["features"])) if formula else None
    predictions = Model(program, data["classes"] is not None).predict(
        np.array(list(summary["parameters"].values())), x
    )
    return np.where(np.isfinite(x).all(axis=1), predictions, np.nan)


def _features(rows: Any, columns: list[Column]) -> Matrix:
    if isinstance(rows, Mapping) or not hasattr(rows, "__len__"):
        rows = [rows]
    if not hasattr(rows, "shape") or any(column.labels for column in columns):
        return encode_rows(rows, columns)
    x = np.asarray(rows)
    x = x[:, None] if x.ndim == 1 and len(columns) == 1 else x
    if x.ndim != 2 or x.shape[1] != len(columns) or x.dtype.kind not in "biuf":
        raise InputError(
            f"predict needs numbers in the shape (rows, {len(columns)}), "
            f"for {listing([column.name for column in columns], 8)}. "
            f"This array holds {x.dtype} in the shape {x.shape}."
        )
    return x
