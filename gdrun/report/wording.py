"""Sentences about a result that the terminal, the page and the figures share."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gdrun.arrays import Integers
from gdrun.results import ranking
from gdrun.results.summary import CheckSummary, ComparisonSummary, RunSummary, SweepSummary
from gdrun.solvers.solver import OPTIMIZERS
from gdrun.spelling import listing
from gdrun.wording import counted
from gdrun.wording import number as number

UNSOUND = {"diverged": "diverged", "interrupted": "was interrupted"}
_ALL_ROWS, _USUAL_ROWS = 101, 40


def outcome(summary: RunSummary) -> str:
    if summary["status"] == "capped":
        return f"Capped: {summary['reason']}."
    after = counted(summary["iterations"], "iteration")
    return f"{summary['status'].capitalize()} after {after}: {summary['reason']}."


def verdict(summary: SweepSummary | ComparisonSummary) -> str:
    if "trials" in summary:
        return str(summary.get("verdict", f"{len(summary['runs'])} contenders."))
    return ranking.verdict(summary["runs"], summary["best"], summary["reason"])


def _in_brackets(options: dict[str, float]) -> str:
    listed = ", ".join(f"{key} {number(value)}" for key, value in options.items())
    return listed and f" ({listed})"


def describe_method(summary: RunSummary | CheckSummary) -> str:
    method, step = summary["method"], summary["method"]["step_size"]
    is_chosen, optimizer = "optimizer" in method["automatic"], OPTIMIZERS.get(method["optimizer"])
    options = {key: value for key, value in method["options"].items() if value or not is_chosen}
    parts = ["auto: " * is_chosen + method["optimizer"] + _in_brackets(options)]
    if method["sampling"]:
        parts.append(f"batch {method['batch_size']}, {method['sampling'].replace('_', ' ')}")
    automatic = " (auto)" * ("step_size" in method["automatic"] and not is_chosen)
    if isinstance(step, str):
        given = {} if "step_size" in method["automatic"] else method.get("search_options", {})
        parts.append(
            f"{step} step{automatic}{_in_brackets({key: each for key, each in given.items() if each})}"
        )
    elif not (
        optimizer and optimizer.traits.finds_its_steps and step == 1 and optimizer.traits.search is None
    ):
        parts.append(f"step {number(step)}{automatic}")
    if method["schedule"] != "constant":
        parts.append(f"schedule {method['schedule']}")
    if method["gradient_noise"]:
        parts.append(f"noise {number(method['gradient_noise'])}")
    return ", ".join(parts + ["standardized"] * method["standardize"])


def describe_problem(summary: RunSummary | CheckSummary) -> list[tuple[str, str]]:
    """Labelled lines on what is descended, and on what was decided about the data."""
    problem, data = summary["problem"], summary["data"]
    if data is None:
        return [
            ("maximize" if problem["maximize"] else "minimize", problem["formula"] or "a Python function")
        ]
    rows = [counted(data["samples"], "row")]
    rows += [f"{data['validation_samples']:,} more held out"] * bool(data["validation_samples"])
    rows += [f"{data['dropped_rows']:,} dropped for missing cells"] * bool(data["dropped_rows"])
    classes = (
        f" (class 1 is {data['classes'][1]}, class 0 is {data['classes'][0]})" if data["classes"] else ""
    )
    lines = [
        (
            "data",
            f"{', '.join(rows)}; target {data['target']}{classes}; features {listing(data['features'], 16)}",
        )
    ]
    lines += [("", note) for note in data["notes"][:12]]
    lines += [("", f"and {len(data['notes']) - 12:,} more, in summary.json")] * (len(data["notes"]) > 12)
    return lines + ([("model", problem["formula"])] if problem["formula"] else [])


def table_rows(iterations: Integers, wanted: int | None) -> Integers:
    """Which recorded rows to show: the first and the last, and most densely the early ones."""
    count = len(iterations)
    wanted = max(wanted or (count if count <= _ALL_ROWS else _USUAL_ROWS), 2)
    if count <= wanted:
        return np.arange(count)
    # Round iterations read best, so the ladders run from the coarsest to the finest.
    leading = iterations / 10 ** np.floor(np.log10(np.maximum(iterations, 1)))
    ladders = [
        np.isin(leading, (1, 2, 5)),
        leading % 1 == 0,
        leading * 2 % 1 == 0,
        np.round(leading * 10, 9) % 1 == 0,
    ]
    shown = np.zeros(count, dtype=bool)
    shown[[0, -1]] = True
    for ladder in (*ladders, ~shown):
        candidates, room = np.flatnonzero(ladder & ~shown), wanted - int(shown.sum())
        shown[
            candidates[np.linspace(0, len(candidates) - 1, min(room, len(candidates))).round().astype(int)]
        ] = True
    return np.flatnonzero(shown)


def tally(summary: SweepSummary) -> str:
    statuses = Counter(run["status"] for run in summary["runs"])
    statuses["still to run"] = math.prod(map(len, summary["over"].values())) - len(summary["runs"])
    return ", ".join(f"{count:,} {status}" for status, count in statuses.items() if count)


def advice_of(runs: Sequence[RunSummary]) -> list[str]:
    """Each piece of advice once, led by the names of the runs that it is for."""
    names: dict[str, list[str]] = {}
    for run in runs:
        for line in run["advice"]:
            names.setdefault(line, []).append(run["name"])
    return [f"{', '.join(whose)}: {line}" for line, whose in names.items()]
