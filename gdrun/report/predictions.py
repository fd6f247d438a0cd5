"""Predictions as CSV."""

from collections.abc import Iterator

import polars as pl

from gdrun.arrays import Floats
from gdrun.report.terminal.screen import printable
from gdrun.results.store.saving import csv_cell
from gdrun.results.summary import RunSummary
from gdrun.wording import number

_ROWS_AT_ONCE = 100_000


def as_csv(predictions: Floats, summary: RunSummary) -> Iterator[str]:
    table = pl.DataFrame({"prediction": predictions}).fill_nan(None).with_row_index("row", offset=1)
    if classes := summary["data"] and summary["data"]["classes"]:
        labels = [
            csv_cell(printable(each)) if isinstance(each, str) else number(each, 15) for each in classes
        ]
        table = table.with_columns(
            pl.Series("class", labels).gather((table["prediction"] > 0.5).cast(pl.UInt8))
        )
    for first in range(0, max(table.height, 1), _ROWS_AT_ONCE):
        yield table.slice(first, _ROWS_AT_ONCE).write_csv(include_header=first == 0)
