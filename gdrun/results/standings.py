"""Sums up the comparisons of a suite: each contender's mean rank, and what a performance profile shows."""

import math
from collections.abc import Sequence

import numpy as np

from gdrun.arrays import Floats
from gdrun.results.ranking import ranks
from gdrun.results.records import ComparisonRecord, RunRecord
from gdrun.results.summary import SHARES, Standing, SuiteSummary
from gdrun.wording import counted, number

_RULES = "loss", "gap", "gradient_norm", "relative_gradient", "loss_change"


def standing_of(comparison: ComparisonRecord) -> Standing:
    runs = comparison.runs
    if all(map(_has_a_stop_rule, runs)):
        epochs = [run.summary["epochs"] if _met_its_stop_rule(run) else None for run in runs]
        return {"ranks": ranks(comparison.summary["runs"]), "goal": "stop rule", "epochs": epochs}
    if comparison.summary["reference"]:
        goal, epochs = "99% of the gap", [run.summary["epochs_to_close"]["99%"] for run in runs]
    else:
        goal, epochs = "99% of the best gain", _epochs_to_the_best(runs)
    sound = [
        None if run.summary["status"] == "diverged" else each for run, each in zip(runs, epochs, strict=True)
    ]
    return {"ranks": ranks(comparison.summary["runs"]), "goal": goal, "epochs": sound}


def _has_a_stop_rule(run: RunRecord) -> bool:
    """One that the user gave."""
    stop = run.config.get("stop", {})
    return any(rule in stop for rule in _RULES) and not stop.get("stationary")


def _met_its_stop_rule(run: RunRecord) -> bool:
    """A method that ends at a minimum may be short of a bound, but its loss changes no more."""
    has_met = run.summary["cause"] in _RULES or "loss_change" in run.config["stop"]
    return has_met and run.summary["status"] == "converged"


def _epochs_to_the_best(runs: Sequence[RunRecord]) -> list[float | None]:
    """With no optimum, the lowest loss of any contender stands in for it (Moré and Wild, 2009)."""
    sign = -1 if runs[0].summary["problem"]["maximize"] else 1
    losses = [sign * run.trace.loss for run in runs]
    least = min(
        (each.min() for each, run in zip(losses, runs, strict=True) if run.summary["status"] != "diverged"),
        default=math.nan,
    )
    reached = [np.flatnonzero(each - least <= SHARES["99%"] * (each[0] - least)) for each in losses]
    return [
        float(run.trace.epoch[rows[0]]) if len(rows) else None
        for run, rows in zip(runs, reached, strict=True)
    ]


def ratios(standings: Sequence[Standing]) -> Floats:
    """A row for each problem: each contender's epochs over the fewest; infinite if it never got there."""
    epochs = np.array([[math.inf if each is None else each for each in it["epochs"]] for it in standings])
    fewest = epochs.min(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        return np.where(np.isinf(epochs), np.inf, np.where(epochs == fewest, 1.0, epochs / fewest))


def overall(standings: Sequence[Standing]) -> tuple[list[float], list[int]]:
    """The mean ranks; and the contenders' positions, best first. Among equals, the profile decides."""
    if not standings:
        return [], []
    means, table = np.mean([each["ranks"] for each in standings], axis=0), ratios(standings)
    misses, excess = np.isinf(table).sum(axis=0), np.log(np.where(np.isinf(table), 1.0, table)).sum(axis=0)
    return means.tolist(), np.lexsort((excess, misses, means.round(9))).tolist()


def verdict(summary: SuiteSummary) -> str:
    if (best := summary["best"]) is None:
        why = "not all have ended" if summary["interrupted"] else "every run diverged"
        return f"No contender is best: {why}."
    means, count = summary["mean_ranks"], len(summary["problems"])
    wins = sum(problem["best"] == best for problem in summary["problems"])
    equals = [
        name
        for at, name in enumerate(summary["contenders"])
        if at != best and math.isclose(means[at], means[best])
    ]
    level = f", level with {' and '.join(equals)}" * bool(equals)
    return (
        f"Best is {summary['contenders'][best]}: its mean rank is {number(means[best], 3)}{level}, "
        f"and it is first on {wins} of {counted(count, 'problem')}."
    )
