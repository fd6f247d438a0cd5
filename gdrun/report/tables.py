"""The tables of a result as columns of text, for the terminal, Markdown and the page to lay out."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gdrun.config.yaml_text import dump_value
from gdrun.report.wording import number, table_rows
from gdrun.results.records import RunRecord
from gdrun.results.summary import SHARES, CheckSummary, ComparisonSummary, RunSummary, SweepSummary

MOST_PARAMETERS, MOST_SWEEP_ROWS = 8, 40


class TableColumn(NamedTuple):
    heading: str
    cells: Sequence[str]
    numeric: bool = True
    # A line above the headings of the columns that share it.
    group: str = ""


def _numbers(heading: str, values: Iterable[float | None], digits: int = 6, group: str = "") -> TableColumn:
    return TableColumn(heading, [number(value, digits) for value in values], group=group)


def trace(record: RunRecord, wanted: int | None = None) -> tuple[list[TableColumn], list[TableColumn]]:
    """The loss table's own columns, and those of the first parameters."""
    trace = record.trace
    rows = table_rows(trace.iteration, wanted)
    columns = [
        TableColumn("iteration", list(map(str, trace.iteration[rows].tolist()))),
        _numbers("epoch", trace.epoch[rows].tolist()),
        _numbers(record.summary["problem"]["loss"], trace.loss[rows].tolist(), 7),
    ]
    if trace.validation_loss is not None:
        columns.append(_numbers("validation", trace.validation_loss[rows].tolist(), 7))
    columns.append(_numbers("gradient", trace.gradient_norm[rows].tolist(), 4))
    method = record.summary["method"]
    if isinstance(method["step_size"], str) or len(set(trace.step_size.tolist())) > 1:
        columns.append(_numbers("step", [None, *trace.step_size[rows[1:]].tolist()], 4))
    return columns, [
        _numbers(name, trace.parameters[rows, j].tolist()) for j, name in enumerate(trace.names[:24])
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
    return columns


def predictions(summary: RunSummary) -> list[TableColumn]:
    rows = summary["predictions"] or []
    inputs = [", ".join(f"{name} = {setting(value)}" for name, value in row["input"].items()) for row in rows]
    before, after = [row["before"] for row in rows], [row["after"] for row in rows]
    return [
        TableColumn("predict at", inputs, numeric=False),
        _numbers("before", before, 7),
        _numbers("after", after, 7),
    ]


def setting(value: Any) -> str:
    if isinstance(value, float) or value is None:
        return number(value)
    text = value if isinstance(value, str) else dump_value(value)
    return text if len(text) <= 60 else text[:59] + "…"


def _settings(runs: Sequence[RunSummary]) -> list[TableColumn]:
    keys = dict.fromkeys(key for run in runs for key in run["settings"])
    return [
        TableColumn(key, [setting(run["settings"].get(key)) for run in runs], False, "settings")
        for key in keys
    ]


def _outcomes(runs: Sequence[RunSummary]) -> list[TableColumn]:
    columns = [
        TableColumn("status", [run["status"] for run in runs], numeric=False),
        TableColumn("iterations", [f"{run['iterations']:,}" for run in runs]),
        _numbers("epochs", (run["epochs"] for run in runs), 5),
        _numbers(runs[0]["problem"]["loss"], (run["loss"] for run in runs)),
        _numbers("validation", (run["validation_loss"] for run in runs)),
        _numbers("gap", (run["gap"] for run in runs), 3),
        TableColumn("seconds", [f"{run['seconds']['descent']:.3f}" for run in runs]),
    ]
    columns = [column._replace(group="outcome") for column in columns if set(column.cells) != {number(None)}]
    if any(run["repeats"] for run in runs):
        diverged = [
            f"{each['diverged']} of {each['count']}" if (each := run["repeats"]) else "–" for run in runs
        ]
        spread = [quartiles(run) for run in runs]
        columns += [
            TableColumn("loss quartiles", spread, group="over seeds"),
            TableColumn("diverged", diverged, group="over seeds"),
        ]
    return columns


def quartiles(run: RunSummary) -> str:
    """The middle half of the final losses, with diverged seeds at the bad end."""
    if not run["repeats"]:
        return "–"
    losses = sorted(
        (loss for loss in run["repeats"]["losses"] if loss is not None), reverse=run["problem"]["maximize"]
    )
    ranked = [number(loss, 3) for loss in losses] + ["diverged"] * run["repeats"]["diverged"]
    quarter = round((len(ranked) - 1) / 4)
    return f"{ranked[quarter]} to {ranked[-1 - quarter]}"


def _final_parameters(runs: Sequence[RunSummary]) -> list[TableColumn]:
    names = list(runs[0]["parameters"])
    group = (
        "parameters"
        if len(names) <= MOST_PARAMETERS
        else f"first {MOST_PARAMETERS} of {len(names):,} parameters"
    )
    return [
        _numbers(name, (run["parameters"].get(name) for run in runs), group=group)
        for name in names[:MOST_PARAMETERS]
    ]


def comparison(summary: ComparisonSummary) -> list[TableColumn]:
    runs = summary["runs"]
    differing = [column for column in _settings(runs) if list(column.cells) != [run["name"] for run in runs]]
    closing = [
        _numbers(share, (run["epochs_to_close"][share] for run in runs), 4, "epochs to close the gap")
        for share in SHARES
    ]
    names = TableColumn("", [run["name"] for run in runs], numeric=False)
    return [names, *differing, *_outcomes(runs), *closing, *_final_parameters(runs)]


def sweep(summary: SweepSummary, wanted: int | None = None) -> list[TableColumn]:
    """Every run, or for a long sweep some from all over it and the best."""
    every, best = summary["runs"], summary["best"]
    count = min(len(every), wanted or (len(every) if len(every) <= 101 else MOST_SWEEP_ROWS))
    shown = {round(row * (len(every) - 1) / max(count - 1, 1)) for row in range(count)}
    positions = sorted(shown if best is None else shown | {best})
    if not positions:
        return []
    runs = [every[position] for position in positions]
    labels = [("best " if position == best else "") + str(every[position]["index"]) for position in positions]
    few = _final_parameters(runs) if len(runs[0]["parameters"]) <= 3 else []
    return [TableColumn("run", labels), *_settings(runs), *_outcomes(runs), *few]
