"""Runs a grid of settings, keeping the summary of each and the trace of the best."""

import math
from collections.abc import Sequence
from statistics import median_low
from typing import Any

from gdrun.config.schema import Config
from gdrun.experiments import describing
from gdrun.experiments.cache import Cache
from gdrun.experiments.compare import mixed_spaces, named_checks
from gdrun.experiments.executors import Executor, plan_for
from gdrun.experiments.grid import Grid
from gdrun.experiments.journal import Journal
from gdrun.experiments.run import Finished, execute, record_of
from gdrun.experiments.tune import badness
from gdrun.experiments.watch import Watch
from gdrun.results.records import RunRecord, SweepRecord
from gdrun.results.summary import FORMAT, Check, RunSummary, SweepSummary


class Sweep:
    def __init__(self, grid: Grid, cache: Cache, watch: Watch, journal: Journal) -> None:
        self._grid, self._cache, self._watch, self._journal = grid, cache, watch, journal
        # The best run of this sitting. The others' traces are dropped as they end.
        self._leader: Finished | None = None

    def run(self, executor: Executor) -> None:
        grid, journal = self._grid, self._journal
        wanted = [index for index in range(len(grid)) if index not in journal.runs]
        self._watch.begin("sweeping", len(wanted))
        for position, finished in executor.run(grid.configs(wanted)):
            run, index = finished.summary, wanted[position]
            if run["status"] == "interrupted":
                continue
            run["name"], run["index"], run["settings"] = grid.label(index), index, grid.point(index)
            run["source"] = grid.base.source
            journal.add(run)
            if self._leader is None or _rank(run) < _rank(self._leader.summary):
                self._leader = finished

    def record(self) -> SweepRecord:
        grid, runs = self._grid, [run for _, run in sorted(self._journal.runs.items())]
        best, reason = _best(runs)
        first = next(grid.configs([0]))
        in_full = None if best is None else self._in_full(runs[best])
        summary: SweepSummary = {
            "format": FORMAT,
            "name": grid.name,
            "over": grid.axes,
            "best": best,
            "reason": reason,
            "runs": runs,
            "advice": [
                *mixed_spaces(runs),
                *(_on_the_best(grid, runs, runs[best]) if best is not None else ()),
            ],
            "checks": named_checks(runs[best]) if best is not None else _without_best(first, runs, reason),
            "interrupted": len(runs) < len(grid) or (best is not None and in_full is None),
            "fingerprint": self._journal.fingerprint,
            "seconds": {},
            "versions": dict(describing.VERSIONS),
            "output": None,
        }
        return SweepRecord(summary, grid.as_settings(), in_full)

    def _in_full(self, run: RunSummary) -> RunRecord | None:
        """The run with its trace, which is made again if an earlier sitting made it."""
        plan, finished = plan_for(next(self._grid.configs([run["index"]])), self._cache), self._leader
        if finished is None or finished.summary is not run:
            self._watch.begin("running the best again", 1)
            finished = execute(plan, self._cache, self._watch)
            if finished.summary["status"] == "interrupted":
                return None
        return record_of(plan, finished._replace(summary=run))


def _rank(run: RunSummary) -> tuple[float, float, int]:
    held_out = run["data"] and run["data"]["validation_samples"]
    loss = run["validation_loss"] if held_out else run["loss"]
    if over_seeds := run["repeats"] and run["repeats"].get("validation_losses"):
        loss = median_low(math.inf if each is None else each for each in over_seeds)
    if run["status"] == "diverged" or loss is None:
        return math.inf, run["epochs"], run["index"]
    return badness(run, loss), run["epochs"], run["index"]


def _without_best(config: Config, runs: Sequence[RunSummary], reason: str) -> list[Check]:
    """With no best run to judge, `expect` holds only if it does for all."""
    if not config.expect.given():
        return []
    failing = sum(not all(check["passed"] for check in run["checks"]) for run in runs)
    detail = f"{failing:,} of {len(runs):,} runs fail it; none is best, since {reason}"
    return [{"name": "expect", "passed": bool(runs) and not failing, "detail": detail}]


def _yardstick(run: RunSummary) -> dict[str, Any]:
    """What must be equal in runs whose losses are ranked."""
    problem, data = run["problem"], run["data"]
    if data is None:
        return {"function": problem["digest"]}
    return {
        "data": (data["digest"], data["validation_samples"], data["split_seed"]),
        "loss": (problem["loss"], problem["loss_options"]),
        "l2, and no data.validation is held out to judge by": None
        if data["validation_samples"]
        else problem["l2"],
    }


def _best(runs: Sequence[RunSummary]) -> tuple[int | None, str]:
    if not runs:
        return None, "no run has finished"
    first = _yardstick(runs[0])
    for run in runs:
        if differing := [key for key, value in _yardstick(run).items() if first.get(key) != value]:
            return None, f"the losses are not comparable: the runs differ in {differing[0]}"
    best = min(range(len(runs)), key=lambda position: _rank(runs[position]))
    if math.isinf(_rank(runs[best])[0]):
        return None, "every run diverged"
    return best, f"it has the best {'final' if runs[best]['validation_loss'] is None else 'validation'} loss"


def _on_the_best(grid: Grid, runs: Sequence[RunSummary], best: RunSummary) -> list[str]:
    """Among runs that all stop at one rule, the final loss says little."""
    if best["status"] != "converged":
        return _edge(grid, best)
    quickest = min((run for run in runs if run["status"] == "converged"), key=lambda run: run["epochs"])
    same_end = (
        quickest["reason"] == best["reason"] and quickest["problem"]["digest"] == best["problem"]["digest"]
    )
    if not same_end or best["optimum"] is None or quickest["epochs"] > 0.8 * best["epochs"]:
        return []
    return [
        f"Best means the best loss. The quickest to meet the stop rule is {quickest['name']}: "
        f"{quickest['epochs']:g} epochs against {best['epochs']:g}."
    ]


def _edge(grid: Grid, best: RunSummary) -> list[str]:
    steps, step = grid.axes.get("step_size", []), best["settings"].get("step_size")
    if len(steps) < 3 or not all(isinstance(each, int | float) for each in steps):
        return []
    if step not in (min(steps), max(steps)):
        return []
    low, high = (step, step * 30) if step == max(steps) else (step / 30, step)
    return [
        f"The best step, {step:g}, is at the edge of the range. "
        f"Look further: --over step_size=log:{low:.3g}:{high:.3g}:8."
    ]
