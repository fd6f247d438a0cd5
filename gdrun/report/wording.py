"""Sentences about a result that the terminal, the page and the figures share."""

import math
from collections import Counter
from typing import Any

import numpy as np

from gdrun.arrays import Integers
from gdrun.config.yaml_text import dump_value
from gdrun.problems.names import label_of
from gdrun.results import ranking
from gdrun.results.expectations import has_failed
from gdrun.results.summary import CheckSummary, ComparisonSummary, RunSummary, SweepSummary
from gdrun.solvers.solver import OPTIMIZERS
from gdrun.spelling import listing
from gdrun.wording import counted
from gdrun.wording import number as number

UNSOUND = {"diverged": "diverged", "interrupted": "was interrupted"}
_ALL_ROWS, USUAL_ROWS = 16, 15
_ENDS = {
    "minimum": "a minimum: no small move lowers the loss",
    "maximum": "a maximum: no small move raises the value",
    "saddle": "a saddle: level, but downhill one way and uphill another",
    "flat": "flat: level, with no curvature to tell what kind of point it is",
    "not_stationary": "not stationary: the ground still slopes there",
}


def _arrival(run: RunSummary) -> str:
    """Where a run is that used its budget and has nowhere left to go; empty for any other."""
    wanted = "maximum" if run["problem"]["maximize"] else "minimum"
    if run["status"] != "capped" or run["analysis"]["endpoint"] != wanted or has_failed(run):
        return ""
    return "the optimum" if run["optimum"] and run["optimum"]["parameters"] else f"a {wanted}"


def status(run: RunSummary) -> str:
    return f"at {arrival.split()[1]}" if (arrival := _arrival(run)) else run["status"]


def outcome(summary: RunSummary) -> str:
    after = counted(summary["iterations"], "iteration")
    if arrival := _arrival(summary):
        return f"At {arrival}, having used its {after}."
    if summary["status"] == "capped" and "batch_size" in summary["method"]["automatic"]:
        return f"Trained for {after}, which is {counted(round(summary['epochs']), 'epoch')}."
    if summary["status"] == "capped":
        return f"Capped: {summary['reason']}."
    return f"{summary['status'].capitalize()} after {after}: {summary['reason']}."


def verdict(summary: SweepSummary | ComparisonSummary) -> str:
    if "trials" in summary or "problems" in summary:
        return str(summary.get("verdict", f"{len(summary.get('runs', ()))} contenders."))
    if (best := summary["best"]) is None:
        return ranking.verdict([], None, summary["reason"])
    return ranking.verdict(
        [{**summary["runs"][best], "name": name_of(summary["runs"][best])}], 0, summary["reason"]
    )


def fair_clock(run: RunSummary) -> str:
    epochs = "passes over the data" if run["data"] else "evaluations of the function"
    return f"Iterations differ in cost, so judge by epochs: {epochs}."


def name_of(run: RunSummary) -> str:
    """In a sweep that is its settings, whose stored name has them to twelve digits."""
    pairs = (f"{key}={setting(value)}" for key, value in run["settings"].items())
    return ", ".join(pairs) if "index" in run else run["name"]


def setting(value: Any) -> str:
    if isinstance(value, float) or value is None:
        return number(value)
    text = value if isinstance(value, str) else dump_value(value)
    return text if len(text) <= 60 else text[:59] + "…"


def _in_brackets(options: dict[str, Any]) -> str:
    listed = ", ".join(f"{key} {setting(value)}" for key, value in options.items())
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
    elif not method["optimizer"].startswith("scipy.") and not (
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
    bounds = [("bounds", setting(problem.get("bounds")))] * bool(problem.get("bounds"))
    if data is None:
        verb = "maximize" if problem["maximize"] else "minimize"
        return [(verb, problem["formula"] or "a Python function"), *bounds]
    rows = [counted(data["samples"], "row")]
    rows += [f"{data['validation_samples']:,} more held out"] * bool(data["validation_samples"])
    rows += [f"{data['dropped_rows']:,} dropped for missing cells"] * bool(data["dropped_rows"])
    names, classes = list(map(label_of, data["classes"] or ())), ""
    if names:
        is_told = problem["loss"] != "softmax" and names != ["0", "1"]
        classes = (
            f" (class 1 is {names[1]}, class 0 is {names[0]})" if is_told else f" ({len(names):,} classes)"
        )
    lines = [
        (
            "data",
            f"{', '.join(rows)}; target {data['target']}{classes}; features {listing(data['features'], 16)}",
        )
    ]
    lines += [("", note) for note in data["notes"][:12]]
    lines += [("", f"and {len(data['notes']) - 12:,} more, in summary.json")] * (len(data["notes"]) > 12)
    if network := problem.get("network"):
        sizes = [len(data["features"]), *network["hidden"], len(names) if problem["loss"] == "softmax" else 1]
        lines.append(("model", f"a {'-'.join(map(str, sizes))} network with {network['activation']}"))
    lines += [("model", problem["formula"])] if problem["formula"] else []
    penalties = [
        f"{key} {number(value)}" for key, value in (("l1", problem.get("l1")), ("l2", problem["l2"])) if value
    ]
    units = ", on standardized weights" * (problem.get("penalty_units") == "standardized")
    penalty = f"{', '.join(penalties)}{units}; it counts in the training loss"
    return lines + [("penalty", penalty)] * bool(penalties) + bounds


def describe_sweep(summary: SweepSummary) -> list[tuple[str, str]]:
    """The problem of the best run, or else of the first. A line that the sweep changes says so."""
    runs, best = summary["runs"], summary["best"]
    if not runs:
        return []
    run = runs[best or 0]
    others = [
        describe_problem(each) for each in runs if any(each[key] != run[key] for key in ("problem", "data"))
    ]
    whose = f" (in the {'first' if best is None else 'best'} run)"
    return [
        (label, text + whose * any((label, text) not in lines for lines in others))
        for label, text in describe_problem(run)
    ]


def table_rows(iterations: Integers, wanted: int | None) -> Integers:
    """Which recorded rows to show: the first and the last, and most densely the early ones."""
    count = len(iterations)
    wanted = max(wanted or (count if count <= _ALL_ROWS else USUAL_ROWS), 2)
    if count <= wanted:
        return np.arange(count)
    # Round iterations read best, so the ladders run from the coarsest to the finest.
    leading = iterations / 10 ** np.floor(np.log10(np.maximum(iterations, 1)))
    ladders = [
        np.isin(leading, (1, 2, 5)),
        iterations < 5,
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
    statuses = Counter(map(status, summary["runs"]))
    statuses["still to run"] = math.prod(map(len, summary["over"].values())) - len(summary["runs"])
    return ", ".join(f"{count:,} {word}" for word, count in statuses.items() if count)


def final_loss(run: RunSummary) -> str:
    loss = number(run["loss"], 7)
    if not run["optimum"]:
        return loss
    best = number(run["optimum"]["loss"], 7)
    if loss == best:
        return f"{loss}, as at the optimum"
    if best == "0":
        return f"{loss} (0 at the optimum)"
    return f"{loss}, {number(run['gap'], 3)} from the optimum's {best}"


def metrics(run: RunSummary) -> dict[str, dict[str, float | None]]:
    """The loss and the metrics, under "training" and, if rows were held out, under "held-out"."""
    name = run["problem"]["loss"]
    found = {"training": {name: run["loss"], **(run["metrics"] or {})}}
    if run["validation_loss"] is not None:
        held_out: Any = run.get("validation_metrics") or {}
        found["held-out"] = {name: run["validation_loss"], **held_out}
    return found


def analysis(summary: RunSummary | CheckSummary) -> list[tuple[str, str]]:
    """Each finding, with what it means."""
    found, method = summary["analysis"], summary["method"]
    facts = []
    if found["convex"] is not None:
        meaning = "yes: one bowl, so any minimum is the best" if found["convex"] else "no: it is not one bowl"
        facts.append(("convex", meaning))
    if found["condition"]:
        meaning = "the steepest curvature over the flattest; large is slow"
        facts.append(("condition", f"{number(found['condition'], 5)}: {meaning}"))
    if found["step_limit"]:
        who = "plain descent" if "optimizer" in method["automatic"] else method["optimizer"]
        meaning = f"with a longer step, {who}{' on all rows' * bool(method['sampling'])} is unstable"
        facts.append(("limit", f"{number(found['step_limit'], 5)}: {meaning}"))
    return facts + ([("the end", _ENDS[found["endpoint"]])] if found["endpoint"] else [])
