"""The tables of the report page, as text."""

import json
from typing import Any, NamedTuple

from gdrun.report.wording import describe_method, number, table_rows
from gdrun.study.history import History
from gdrun.study.records import ComparisonRecord, Record, RunRecord, SweepRecord
from gdrun.study.summary import RunSummary, SweepSummary

_MOST_PARAMETERS = 8
_MOST_RUNS = 200


class Table(NamedTuple):
    # Empty for a list of facts, in which each row starts with its name.
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def overview(record: Record) -> Table:
    if isinstance(record, SweepRecord):
        return _sweep(record.summary)
    if isinstance(record, ComparisonRecord):
        return _side_by_side([{"name": run["name"]} | _result(run) for run in record.summary["runs"]])
    return _facts(record.summary)


def trace(record: RunRecord) -> Table:
    history = record.history
    rows = table_rows(history.iteration, None)
    table = recorded_rows(history, record.summary["problem"]["loss"], rows.tolist())
    whole = len(rows) == len(history.iteration) and len(history.names) <= _MOST_PARAMETERS
    return table if whole else table._replace(note="The result folder has every row and every parameter.")


def recorded_rows(history: History, loss_name: str, rows: list[int]) -> Table:
    columns = [("epoch", history.epoch), (loss_name, history.loss)]
    if history.validation_loss is not None:
        columns.append(("validation", history.validation_loss))
    columns.append(("gradient norm", history.gradient_norm))
    columns += zip(history.names[:_MOST_PARAMETERS], history.parameters.T, strict=False)
    cells = [map(number, values[rows].tolist()) for _, values in columns]
    iterations = (f"{iteration:,}" for iteration in history.iteration[rows].tolist())
    header = ["iteration", *(name for name, _ in columns)]
    return Table(header, [list(row) for row in zip(iterations, *cells, strict=True)])


def _setting(value: Any) -> str:
    if isinstance(value, float):
        return number(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _listed(values: dict[str, Any]) -> str:
    shown = [f"{name} = {_setting(value)}" for name, value in list(values.items())[:_MOST_PARAMETERS]]
    return ", ".join(shown) + (f", and {len(values) - len(shown):,} more" if len(values) > len(shown) else "")


def _known(values: dict[str, Any]) -> dict[str, str]:
    return {name: _setting(value) for name, value in values.items() if value is not None}


def _result(run: RunSummary) -> dict[str, str]:
    """The columns that a run has in a comparison or a sweep."""
    repeats = run["repeats"]
    closing = {f"epochs to close {share}": epochs for share, epochs in run.get("epochs_to_close", {}).items()}
    return _known(run.get("settings", {})) | _known(
        {
            "status": run["status"],
            "iterations": f"{run['iterations']:,}",
            "epochs": run["epochs"],
            "final loss": run["loss"],
            "gap": run["gap"],
            "validation loss": run["validation_loss"],
            "seeds diverged": repeats and f"{repeats['diverged']} of {repeats['count']}",
            **{name: number(epochs) for name, epochs in closing.items()},
            "seconds": number(run["seconds"].get("descent"), 2),
            "parameters": _listed(run["parameters"]),
        }
    )


def _side_by_side(results: list[dict[str, str]], note: str = "") -> Table:
    # The fullest row leads, so that a column which some runs lack keeps its place.
    header = list(dict.fromkeys(name for result in sorted(results, key=len, reverse=True) for name in result))
    return Table(header, [[result.get(name, number(None)) for name in header] for result in results], note)


def _sweep(summary: SweepSummary) -> Table:
    runs, best = summary["runs"], summary["best"]
    start = max(0, min((best or 0) - _MOST_RUNS // 2, len(runs) - _MOST_RUNS))
    shown = range(start, min(len(runs), start + _MOST_RUNS))
    results = [{"run": f"{at}{' (best)' * (at == best)}"} | _result(runs[at]) for at in shown]
    partial = f"{len(shown)} of {len(runs):,} runs are shown; runs.csv has them all."
    return _side_by_side(results, partial if len(shown) < len(runs) else "")


def _facts(run: RunSummary) -> Table:
    data, optimum, analysis = run["data"], run["optimum"], run["analysis"]
    facts = {
        "formula": run["problem"]["formula"],
        "data": data
        and " ".join([f"{data['samples']:,} rows; the target is {data['target']}.", *data["notes"]]),
        "method": describe_method(run),
        **_result(run),
        "optimum": optimum and f"{number(optimum['loss'])} at {_listed(optimum['parameters'])}",
        "condition number": analysis["condition"],
        "step limit": analysis["step_limit"],
        **(run["metrics"] or {}),
    }
    for each in run["predictions"] or ():
        facts[f"prediction at {_listed(each['input'])}"] = (
            f"{number(each['before'])} before, {number(each['after'])} after"
        )
    return Table([], [list(fact) for fact in _known(facts).items()])
