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
    is_wide = predictions.ndim > 1
    headings = [f"p[{label}]" for label in labels] if is_wide else ["prediction"]
    table = pl.DataFrame(predictions.reshape(-1, len(headings)), headings, orient="row").fill_nan(None)
    if classes:
        likeliest = predictions.argmax(axis=1) if is_wide else (predictions > 0.5).astype(int)
        known = pl.when(pl.nth(0).is_not_null()).then(labels.gather(likeliest)).alias("class")
        table = table.select(known, pl.all()) if is_wide else table.with_columns(known)
    table = table.with_row_index("row", offset=1)
    for first in range(0, max(table.height, 1), _ROWS_AT_ONCE):
        yield table.slice(first, _ROWS_AT_ONCE).write_csv(include_header=first == 0)
