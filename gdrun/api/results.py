"""What `run`, `compare`, `sweep` and `load` return."""

import os
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

lazy from matplotlib.figure import Figure

from gdrun import spelling
from gdrun.arrays import Floats, Integers
from gdrun.data.options import Layout
from gdrun.errors import InputError
from gdrun.report import latex, pictures, wording
from gdrun.report.figures import Format
from gdrun.report.figures.options import PlotOptions
from gdrun.results import predicting
from gdrun.results.records import ComparisonRecord, RunRecord, SuiteRecord, SweepRecord
from gdrun.results.store import saving
from gdrun.results.store.folder import Destination
from gdrun.results.store.names import BEST
from gdrun.results.summary import ComparisonSummary, RunSummary, SuiteSummary, SweepSummary
from gdrun.threads import repeatable_arithmetic
lazy from gdrun.report import suite_pictures


class Stored[AnyRecord: (RunRecord, ComparisonRecord, SuiteRecord, SweepRecord)]:
    """What every kind of result can do."""

    summary: Any

    def __init__(self, record: AnyRecord, folder: Path | None = None) -> None:
        self.record: AnyRecord = record
        self.summary = record.summary
        # Where it was last saved to or loaded from.
        self.folder = folder

    @property
    def _pictures(self) -> ModuleType:
        """What draws this kind of result."""
        return pictures

    @property
    def passed(self) -> bool:
        """Whether every expectation, and the baseline, holds."""
        return all(check["passed"] for check in self.summary["checks"])

    def save(
        self, folder: str | os.PathLike[str] | None = None, *, overwrite: bool = False, plots: bool = True
    ) -> Path:
        """Write the result folder: `folder`, or else the next free `outputs/NAME-001`."""
        destination = Destination(folder, overwrite=overwrite)
        destination.check(saving.subfolders_of(self.record), saving.data_files_of(self.record))
        self.folder = saving.save(self.record, destination)
        for failure in self.plot().failures if plots else ():
            warnings.warn(failure, stacklevel=2)
        return self.folder

    def plot(self, format: Format = "png", *, animate: bool = False, **options: Any) -> pictures.Written:
        """Draw the figures into the result's folder; as PNG and with no `options`, also `report.html`.

        `options` are those of `gdrun plot`, such as `x="epoch"`, `size=(3.25, 2.5)` and `only="loss"`.
        """
        if format not in get_args(Format):
            raise InputError(f"There is no format {format!r}. Choose from: {', '.join(get_args(Format))}.")
        if self.folder is None:
            raise InputError("This result has no folder to draw into yet. Call save(), which draws too.")
        return self._pictures.write(self.record, self.folder, format, animate, PlotOptions.of(**options))  # type: ignore[no-any-return]

    def figure(self, name: str, **options: Any) -> Figure:
        """One matplotlib figure, such as "loss" or "path". Nothing is saved. `options` are as in `plot`."""
        return self._pictures.figure(self.record, name, PlotOptions.of(**options))  # type: ignore[no-any-return]

    def show(self, **options: Any) -> None:
        """Open the figures in windows."""
        self._pictures.show(self.record, PlotOptions.of(**options))

    def _repr_html_(self) -> str:
        return str(self._pictures.inline(self.record, self.folder))


class Result(Stored[RunRecord]):
    """One run."""

    summary: RunSummary

    @property
    def trace(self) -> dict[str, Floats | Integers]:
        """The columns of `trace.csv`, such as `trace["loss"]` and `trace["parameters.x1"]`."""
        return self.record.trace.columns()

    @property
    def parameters(self) -> Floats:
        """The final parameters, also where they are too many for the summary."""
        return self.record.trace.parameters[-1].copy()  # type: ignore[no-any-return]

    @property
    def seconds(self) -> Floats | None:
        """The descent's own time at each row of the trace. None for a result stored without `times.csv`."""
        return self.record.trace.seconds

    @property
    def config(self) -> dict[str, Any]:
        """Every setting in force."""
        return self.record.config

    @repeatable_arithmetic()
    def predict(self, rows: Any, *, missing: tuple[str | float, ...] = (), **layout: Any) -> Floats:
        """Predictions for an array, a list of rows, a data frame or a file; for classes, probabilities.

        Under softmax each row gets one for each class. A row with a missing cell gives NaN.
        `layout` takes a file's keys, such as `separator` and `sheet`.
        """
        if unknown := next((key for key in layout if key not in vars(Layout())), None):
            raise InputError(f"predict has no option {unknown}. {spelling.suggest(unknown, vars(Layout()))}")
        if self.summary["status"] in ("diverged", "interrupted"):
            warnings.warn(
                f"This fit {wording.UNSOUND[self.summary['status']]}, so its predictions may be far off.",
                stacklevel=3,
            )
        return predicting.predict(self.record, rows, Layout(**layout), missing)

    def __repr__(self) -> str:
        run = self.summary
        return f"<gdrun.Result {run['name']}, loss {run['loss']:.6g}. {wording.outcome(run)}>"


class Comparison(Stored[ComparisonRecord]):
    """Several methods on one problem."""

    summary: ComparisonSummary

    @property
    def runs(self) -> list[Result]:
        names = saving.subfolders_of(self.record)
        return [
            Result(run, self.folder and self.folder / name)
            for run, name in zip(self.record.runs, names, strict=True)
        ]

    def latex(self) -> str:
        """Its table, for booktabs."""
        return latex.table(self.summary)

    def __repr__(self) -> str:
        runs = ", ".join(
            f"{run['name']} {run['status']} at {run['loss']:.6g}" for run in self.summary["runs"]
        )
        return f"<gdrun.Comparison: {runs}>"


class Suite(Stored[SuiteRecord]):
    """Several methods on several problems."""

    summary: SuiteSummary

    @property
    def _pictures(self) -> ModuleType:
        return suite_pictures

    @property
    def problems(self) -> list[Comparison]:
        pairs = zip(self.record.problems, saving.subfolders_of(self.record), strict=False)
        return [Comparison(problem, self.folder and self.folder / name) for problem, name in pairs]

    def latex(self) -> str:
        """Its table, for booktabs."""
        return latex.table(self.summary)

    def __repr__(self) -> str:
        return f"<gdrun.Suite of {len(self.summary['problems'])} problems. {self.summary['verdict']}>"


class Sweep(Stored[SweepRecord]):
    """A grid of settings: the summary of every run, and the whole of the best."""

    summary: SweepSummary

    @property
    def best(self) -> Result | None:
        return Result(self.record.best, self.folder and self.folder / BEST) if self.record.best else None

    def __repr__(self) -> str:
        return f"<gdrun.Sweep of {len(self.summary['runs']):,} runs. {wording.verdict(self.summary)}>"
