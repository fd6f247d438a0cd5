"""`gdrun predict`"""

import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gdrun
from gdrun.cli import options as o
from gdrun.cli.guard import warn
lazy from gdrun.config.validation import layout_settings
lazy from gdrun.report.predictions import as_csv
lazy from gdrun.report.terminal.screen import write

File = Annotated[Path, Argument(metavar="FILE", help="New rows, with the columns that the fit used.")]
Set = Annotated[
    list[str] | None,
    Option("--set", "-s", metavar="data.KEY=VALUE", help="Settle the file's layout, as with data.separator."),
]


def predict(result: o.StoredResult, file: File, set_: Set = None, plugin: o.IgnoredPlugin = None) -> None:
    """Apply a stored fit to new rows, and print CSV.

    \b
    Example:
      gdrun predict outputs/houses-001 new-houses.csv > prices.csv
    """
    stored = gdrun.load(result)
    if isinstance(stored, gdrun.Comparison | gdrun.Suite):
        parts = stored.problems if isinstance(stored, gdrun.Suite) else [stored]
        folders = ", ".join(str(run.folder) for part in parts for run in part.runs)
        raise gdrun.InputError(f"{result} is a comparison. Name one contender's folder: {folders}.")
    fit = stored.best if isinstance(stored, gdrun.Sweep) else stored
    if fit is None:
        raise gdrun.InputError(
            f"The sweep {result} has no best run to predict with. Run the point that you want."
        )
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        predictions = fit.predict(file, **layout_settings(set_ or ()))
    warn(*(str(warning.message) for warning in caught))
    for chunk in as_csv(predictions, fit.summary):
        write(sys.stdout, chunk)
