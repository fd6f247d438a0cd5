"""What the summary section of the page says: labelled facts, then tables."""

from itertools import groupby

from gdrun.report import tables, wording
from gdrun.report.tables import TableColumn
from gdrun.report.wording import number
from gdrun.results.records import ComparisonRecord, Record, RunRecord
from gdrun.results.summary import RunSummary

_MOST_RUNS = 200


def facts_of(record: Record) -> list[tuple[str, str]]:
    if isinstance(record, RunRecord):
        return wording.describe_problem(record.summary) + _findings(record.summary)
    if isinstance(record, ComparisonRecord):
        runs = record.summary["runs"]
        return wording.describe_problem(runs[0]) + [
            (run["name"], wording.describe_method(run)) for run in runs
        ]
    problem = wording.describe_problem(record.best.summary) if record.best else []
    partial = f"; {_MOST_RUNS} are listed here, and all in runs.csv" * (
        len(record.summary["runs"]) > _MOST_RUNS
    )
    return [*problem, ("runs", wording.tally(record.summary) + partial)]


def tables_of(record: Record) -> list[list[TableColumn]]:
    if isinstance(record, RunRecord):
        found = [tables.parameters(record.summary, most=500), tables.predictions(record.summary)]
    elif isinstance(record, ComparisonRecord):
        found = [tables.comparison(record.summary)]
    else:
        found = [tables.sweep(record.summary, _MOST_RUNS)]
    return [columns for columns in found if columns and columns[0].cells]


def loss_table(record: RunRecord, wanted: int | None = None) -> list[TableColumn]:
    columns, parameters = tables.trace(record, wanted)
    return columns + parameters[: tables.MOST_PARAMETERS]


def groups_of(columns: list[TableColumn]) -> list[tuple[str, int]]:
    """The line above the headings: each group's name, and how many columns it spans."""
    return [(name, len(list(members))) for name, members in groupby(column.group for column in columns)]


def _findings(run: RunSummary) -> list[tuple[str, str]]:
    numbers = {
        f"final {run['problem']['loss']}": run["loss"],
        "gap to the optimum": run["gap"],
        "validation loss": run["validation_loss"],
        **(run["metrics"] or {}),
        "condition number": run["analysis"]["condition"],
        "step limit": run["analysis"]["step_limit"],
    }
    findings = [("method", wording.describe_method(run))]
    if repeats := run["repeats"]:
        seeds = f"the median of {repeats['count']} is shown; {repeats['diverged']} diverged"
        findings.append(("seeds", f"{seeds}; loss quartiles {tables.quartiles(run)}"))
    return findings + [(name, number(value)) for name, value in numbers.items() if value is not None]
