"""Predictions as CSV."""

from collections.abc import Iterator

import polars as pl

from gdrun.arrays import Floats
from gdrun.problems.names import label_of
from gdrun.report.terminal.screen import printable
from gdrun.results.store.saving import csv_cell
from gdrun.results.summary import RunSummary

_ROWS_AT_ONCE = 100_000


def as_csv(predictions: Floats, summary: RunSummary) -> Iterator[str]:
    classes = (summary["data"] and summary["data"]["classes"]) or []
    labels = pl.Series(
        "class",
        [csv_cell(printable(each)) if isinstance(each, str) else label_of(each) for each in classes],
        pl.String,
    )
    if predictions.ndim == 1:
        table, likeliest = pl.DataFrame({"prediction": predictions}), predictions > 0.5
    else:
        table = pl.DataFrame(predictions, [f"p[{label}]" for label in labels], orient="row")
        likeliest = predictions.argmax(axis=1)
    table = table.fill_nan(None).with_row_index("row", offset=1)
    if classes:
        known = pl.when(pl.nth(1).is_not_null()).then(labels.gather(likeliest.astype(int))).alias("class")
        table = table.with_columns(known).select(
            "row", *["class"] * (predictions.ndim > 1), pl.exclude("row", *["class"] * (predictions.ndim > 1))
        )
    for first in range(0, max(table.height, 1), _ROWS_AT_ONCE):
        yield table.slice(first, _ROWS_AT_ONCE).write_csv(include_header=first == 0)
