"""The tables of a result as columns of text, for the terminal, Markdown and the page to lay out."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gdrun.problems.names import label_of
from gdrun.report import wording
from gdrun.report.wording import number, setting, table_rows
from gdrun.results.ranking import validation_loss
from gdrun.results.records import RunRecord
from gdrun.results.summary import SHARES, CheckSummary, ComparisonSummary, RunSummary, SweepSummary

MOST_PARAMETERS = 8
BEST = "(best)"


class TableColumn(NamedTuple):
    heading: str
    cells: Sequence[str]
    numeric: bool = True
    # A line above the headings of the columns that share it.
    group: str = ""
    # Where room is short, the highest ranks are left out first, and 0 never is.
    rank: int = 0


def _numbers(
    heading: str, values: Iterable[float | None], digits: int = 6, group: str = "", rank: int = 0
) -> TableColumn:
    return TableColumn(heading, [number(value, digits) for value in values], group=group, rank=rank)


def trace(record: RunRecord, wanted: int | None = None, parameters: int = 24) -> list[TableColumn]:
    """The loss table, with so many of the first parameters."""
    trace = record.trace
    rows = table_rows(trace.iteration, wanted)
    columns = [TableColumn("iteration", list(map(str, trace.iteration[rows].tolist())))]
    if record.summary["epochs"] != record.summary["iterations"]:
        columns.append(_numbers("epoch", trace.epoch[rows].tolist()))
    columns.append(_numbers(record.summary["problem"]["loss"], trace.loss[rows].tolist(), 7))
    if trace.validation_loss is not None:
        columns.append(_numbers("validation", trace.validation_loss[rows].tolist(), 7))
    columns.append(_numbers("gradient", trace.gradient_norm[rows].tolist(), 4))
    method = record.summary["method"]
    if isinstance(method["step_size"], str) or len(set(trace.step_size.tolist())) > 1:
        columns.append(_numbers("step", [None, *trace.step_size[rows[1:]].tolist()], 4))
    names = trace.names[:parameters] if record.summary["parameters"] else ()
    # Parameters that move as one, as in a symmetric problem, share a column.
    alike: dict[tuple[str, ...], list[str]] = {}
    for j, name in enumerate(names):
        alike.setdefault(tuple(map(number, trace.parameters[rows, j].tolist())), []).append(name)
    return columns + [
        TableColumn(" = ".join(equal[:3] + ["…"] * (len(equal) > 3)), cells, rank=rank)
        for rank, (cells, equal) in enumerate(alike.items(), 1)
    ]


def parameters(summary: RunSummary | CheckSummary, most: int = 40) -> list[TableColumn]:
    found: dict[str, float] | None = summary.get("parameters")  # type: ignore[assignment]
    optimum = summary["optimum"]
    best = optimum and optimum["parameters"]
    names = list(found or best or ())[:most]
    columns = [TableColumn("parameter", names, numeric=False)]
    if found:
        columns.append(_numbers("value", (found[name] for name in names), 7))
    if optimum and best:
        heading = "one optimum" if optimum["unique"] is False else "optimum"
        columns.append(_numbers(heading, (best[name] for name in names), 7))
    is_there = found and best and all(math.isclose(found[name], best[name], rel_tol=1e-6) for name in names)
    return columns[:2] if is_there else columns


def metrics(run: RunSummary) -> list[TableColumn]:
    found = wording.metrics(run)
    names = list(found["training"])
    return [
        TableColumn("", names, numeric=False),
        *(_numbers(rows, map(values.get, names), 5) for rows, values in found.items()),
    ]


def predictions(summary: RunSummary) -> list[TableColumn]:
    rows = summary["predictions"] or []
    inputs = [", ".join(f"{name} = {setting(value)}" for name, value in row["input"].items()) for row in rows]
    columns = [TableColumn("predict at", inputs, numeric=False)]
    if rows and "probabilities" in rows[0]:
        labels = [label_of(row["after"] or 0) for row in rows]
        chances = (row["probabilities"][label] for row, label in zip(rows, labels, strict=True))
        return [*columns, TableColumn("class", labels, numeric=False), _numbers("probability", chances, 4)]
    values: Any = rows
    return columns + [_numbers(key, (row[key] for row in values), 7) for key in ("before", "after")]


def _settings(runs: Sequence[RunSummary]) -> list[TableColumn]:
    keys = dict.fromkeys(key for run in runs for key in run["settings"])
    return [
        TableColumn(key, [setting(run["settings"].get(key)) for run in runs], False, "settings")
        for key in keys
    ]


def _outcomes(runs: Sequence[RunSummary]) -> list[TableColumn]:
    columns = [
        TableColumn("status", list(map(wording.status, runs)), numeric=False),
        TableColumn("iterations", [f"{run['iterations']:,}" for run in runs], rank=1),
        _numbers("epochs", (run["epochs"] for run in runs), 5),
        _numbers(runs[0]["problem"]["loss"], (run["loss"] for run in runs)),
        _numbers("validation", map(validation_loss, runs)),
        _numbers("gap", (run["gap"] for run in runs), 3, rank=4),
        TableColumn("seconds", [f"{run['seconds']['descent']:.3f}" for run in runs], rank=6),
    ]
    repeated = {
        "iterations": all(run["iterations"] == run["epochs"] for run in runs),
        "gap": all(number(run["gap"], 3) == number(run["loss"], 3) for run in runs),
    }
    columns = [
        column._replace(group="outcome")
        for column in columns
        if set(column.cells) != {number(None)} and not repeated.get(column.heading)
    ]
    if any(run["repeats"] for run in runs):
        diverged = [
            f"{each['diverged']} of {each['count']}" if (each := run["repeats"]) else "–" for run in runs
        ]
        any_diverged = any(run["repeats"] and run["repeats"]["diverged"] for run in runs)
        columns += [
            TableColumn("loss quartiles", quartiles(runs), group="over seeds", rank=1),
            TableColumn("diverged", diverged, group="over seeds", rank=0 if any_diverged else 4),
        ]
    return columns


def quartiles(runs: Sequence[RunSummary]) -> list[str]:
    """The middle half of each run's final losses, in as many digits as tell them all apart."""
    every = list(map(_middle_half, runs))
    values = {loss for ends in every for loss in ends if loss is not None}
    # Beyond 12 digits, losses differ only by rounding.
    distinct = [len({number(loss, digits) for loss in values}) for digits in range(3, 13)]
    digits = 3 + distinct.index(max(distinct))
    texts = (("diverged" if loss is None else number(loss, digits) for loss in ends) for ends in every)
    return [" to ".join(dict.fromkeys(ends)) or "–" for ends in texts]


def repeats(run: RunSummary) -> list[tuple[str, str]]:
    """A labelled line on the seeds, if there were several."""
    if not (seeds := run["repeats"]):
        return []
    spread = f"loss quartiles {quartiles([run])[0]}; {seeds['diverged']} diverged"
    return [("repeats", f"this is the median of {seeds['count']:,} seeds; {spread}")]


def _middle_half(run: RunSummary) -> list[float | None]:
    """Diverged seeds are None, at the bad end."""
    if not run["repeats"]:
        return []
    losses = (loss for loss in run["repeats"]["losses"] if loss is not None)
    ranked = [*sorted(losses, reverse=run["problem"]["maximize"]), *[None] * run["repeats"]["diverged"]]
    quarter = round((len(ranked) - 1) / 4)
    return [ranked[quarter], ranked[-1 - quarter]]


def _final_parameters(runs: Sequence[RunSummary]) -> list[TableColumn]:
    names = list(runs[0]["parameters"] or ())
    group = (
        "parameters"
        if len(names) <= MOST_PARAMETERS
        else f"first {MOST_PARAMETERS} of {len(names):,} parameters"
    )
    return [
        _numbers(name, ((run["parameters"] or {}).get(name) for run in runs), group=group, rank=7)
        for name in names[:MOST_PARAMETERS]
    ]


def comparison(summary: ComparisonSummary) -> list[TableColumn]:
    runs, best = summary["runs"], summary.get("best")
    names = [run["name"] for run in runs]
    # Seconds are shown only with the engines that they were taken on.
    ranks = {"step_size": 1 if summary["trials"] else 2, "batch_size": 2, "engine": 6}
    # An option that only some methods have tells least.
    settings = [
        column._replace(rank=ranks.get(column.heading, 8 if number(None) in column.cells else 3))
        for column in _settings(runs)
    ]
    closing = [
        _numbers(share, (run["epochs_to_close"][share] for run in runs), 4, "epochs to close the gap", 5)
        for share in SHARES
    ]
    labels = [f"{name} {BEST}" if at == best else name for at, name in enumerate(names)]
    return [
        TableColumn("", labels, numeric=False),
        *(column for column in settings if list(column.cells) != names),
        *_outcomes(runs),
        *(closing if any(set(column.cells) != {number(None)} for column in closing) else []),
        *_final_parameters(runs),
    ]


def sweep(summary: SweepSummary, wanted: int | None = None) -> list[TableColumn]:
    """Every run, or for a long sweep some from all over it and the best."""
    every, best = summary["runs"], summary["best"]
    count = min(len(every), wanted or (len(every) if len(every) <= 20 else wording.USUAL_ROWS))
    shown = {round(row * (len(every) - 1) / max(count - 1, 1)) for row in range(count)}
    positions = sorted(shown if best is None else shown | {best})
    if not positions:
        return []
    runs = [every[position] for position in positions]
    labels = [f"{every[at]['index']} {BEST}" if at == best else str(every[at]["index"]) for at in positions]
    # A sweep may change which parameters there are.
    names = {tuple(run["parameters"] or ()) for run in runs}
    few = _final_parameters(runs) if len(names) == 1 and len(names.pop()) <= 3 else []
    return [TableColumn("run", labels, numeric=False), *_settings(runs), *_outcomes(runs), *few]


def ungrouped(columns: Iterable[TableColumn]) -> list[TableColumn]:
    """Without the names of those groups whose headings speak for themselves."""
    plain = ("settings", "outcome", "over seeds")
    return [column._replace(group="") if column.group in plain else column for column in columns]
