"""What the page says in words and tables."""

from itertools import groupby
from typing import NamedTuple

from gdrun.config.yaml_text import dump
from gdrun.report import tables, wording
from gdrun.report.tables import TableColumn
from gdrun.results.records import ComparisonRecord, Record, RunRecord
from gdrun.results.summary import RunSummary
from gdrun.results.thinning import MOST_RUNS

Table = list[TableColumn]
_MOST_PARAMETERS, _TRACE_ROWS = 500, 101


class Facts(NamedTuple):
    # The run that answers the question: the only one, or the best.
    best: RunSummary | None
    # For the first screen: a comparison in brief, and the tables of the best run's fit.
    ranking: Table
    fit: list[Table]
    # For further down.
    labelled: list[tuple[str, str]]
    runs: Table
    trace: Table
    # Each under its title.
    configs: list[tuple[str, str]]


def facts_of(record: Record) -> Facts:
    ranking: Table = []
    runs: Table = []
    if isinstance(record, RunRecord):
        best: RunRecord | None = record
        labelled, configs = (
            wording.describe_problem(record.summary),
            [(record.summary["name"], record.config)],
        )
    elif isinstance(record, ComparisonRecord):
        at, every = record.summary.get("best"), record.summary["runs"]
        best, runs = None if at is None else record.runs[at], tables.comparison(record.summary)
        ranking = [column for column in tables.ungrouped(runs) if column.rank == 0]
        if every[0]["validation_loss"] is not None:  # that is what they are ranked by
            ranking = [column for column in ranking if column.heading != every[0]["problem"]["loss"]]
        labelled = wording.describe_problem(every[0])
        labelled += [
            (run["name"], f"{wording.describe_method(run)}. {wording.outcome(run)}") for run in every
        ]
        configs = [(run.summary["name"], run.config) for run in record.runs]
    else:
        best, every, runs = record.best, record.summary["runs"], tables.sweep(record.summary, MOST_RUNS)
        partial = f"; {MOST_RUNS} are listed here, and all in runs.csv" * (len(every) > MOST_RUNS)
        labelled = [
            *wording.describe_sweep(record.summary),
            ("runs", wording.tally(record.summary) + partial),
        ]
        configs = [*([("The best run", best.config)] if best else []), ("The whole sweep", record.config)]
    alone = None if isinstance(record, ComparisonRecord) else best
    return Facts(
        best.summary if best else None,
        ranking,
        _fit(best.summary) if best else [],
        labelled + (_findings(alone.summary) if alone else []),
        _loss_first(runs),
        tables.trace(alone, _TRACE_ROWS, tables.MOST_PARAMETERS) if alone else [],
        [(title, dump(config)) for title, config in configs],
    )


def _loss_first(runs: Table) -> Table:
    """A phone shows only the first columns. The loss that ranks the runs is the outcome's last of rank 0."""
    losses = [column for column in runs if column.group == "outcome" and column.rank == 0][-1:]
    return tables.ungrouped([*runs[:1], *losses, *(column for column in runs[1:] if column not in losses)])


def _fit(run: RunSummary) -> list[Table]:
    """A diverged run has none."""
    if run["status"] == "diverged":
        return []
    found = [tables.metrics(run)] if run["data"] else []
    found += [tables.parameters(run, _MOST_PARAMETERS)] if run["parameters"] else []
    return found + ([tables.predictions(run)] if run["predictions"] else [])


def _findings(run: RunSummary) -> list[tuple[str, str]]:
    findings = [("method", wording.describe_method(run)), (run["problem"]["loss"], wording.final_loss(run))]
    return findings + tables.repeats(run) + wording.analysis(run)


def groups_of(columns: Table) -> list[tuple[str, int]]:
    """The line above the headings: each group's name, and how many columns it spans."""
    return [(name, len(list(members))) for name, members in groupby(column.group for column in columns)]
