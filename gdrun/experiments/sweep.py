"""Runs a grid of settings, keeping the summary and a thin trace of each, and the whole of the best."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from gdrun.arrays import Floats
from gdrun.config.schema import Config
from gdrun.experiments import describing
from gdrun.experiments.advice import advise_on_stored
from gdrun.experiments.cache import Cache
from gdrun.experiments.compare import mixed_spaces, named_checks
from gdrun.experiments.executors import Executor
from gdrun.experiments.grid import Grid
from gdrun.experiments.journal import Journal
from gdrun.experiments.plan import make_plan
from gdrun.experiments.run import Finished, execute, record_of, scene_of
from gdrun.experiments.watch import Watch
from gdrun.results.ranking import best_of, ranking
from gdrun.results.records import Deferred, RunRecord, SweepRecord
from gdrun.results.summary import FORMAT, Check, RunSummary, SweepSummary
from gdrun.results.thinning import framing, kept_runs, thinned, trace_of
lazy from gdrun.results.scene import Scene


class Sweeper:
    def __init__(self, grid: Grid, cache: Cache, watch: Watch, journal: Journal) -> None:
        self._grid, self._cache, self._watch, self._journal = grid, cache, watch, journal
        # The best run of this sitting. The others' traces are dropped as they end.
        self._leader: Finished | None = None
        self._kept = kept_runs([len(values) for values in grid.axes.values()])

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
            journal.add(run, thinned(finished.trace, len(self._kept)) if index in self._kept else None)
            if self._leader is None or ranking([self._leader.summary, run])[0] == 1:
                self._leader = finished

    def record(self) -> SweepRecord:
        grid, runs = self._grid, [run for _, run in sorted(self._journal.runs.items())]
        best, reason = _best(runs)
        for run in runs:
            run["advice"] = []  # an earlier sitting may have shown another run
        first = next(grid.configs([0]))
        in_full = None if best is None else self._in_full(runs[best])
        if best is None and (diverged := next((run for run in runs if run["status"] == "diverged"), None)):
            self._in_full(diverged)  # for its advice
        advice = [*mixed_spaces(runs), *(() if best is None else _edge(grid, runs[best]))]
        summary: SweepSummary = {
            "format": FORMAT,
            "name": grid.name,
            "over": grid.axes,
            "best": best,
            "reason": reason,
            "runs": runs,
            "advice": advice if first.diagnostics else [],
            "checks": named_checks(runs[best]) if best is not None else _without_best(first, runs, reason),
            "interrupted": len(runs) < len(grid) or (best is not None and in_full is None),
            "fingerprint": self._journal.fingerprint,
            "seconds": {},
            "versions": dict(describing.VERSIONS),
            "output": None,
        }
        tables = dict(sorted(self._journal.thin_traces.items()))
        if in_full:
            tables[in_full.summary["index"]] = thinned(in_full.trace, len(self._kept))
        return SweepRecord(
            summary,
            grid.as_settings(),
            in_full,
            tables,
            self._scene(tables, None if best is None else runs[best]["index"]),
        )

    def _scene(self, tables: Mapping[int, Floats], best: int | None) -> Callable[[], Scene] | None:
        """One landscape for the runs that the page plays, if they share a problem and have their paths."""
        runs = [self._journal.runs[index] for index in tables]
        traces = list(map(trace_of, tables.values(), runs, strict=True))
        if len({run["problem"]["digest"] for run in runs}) != 1 or not all(each.names for each in traces):
            return None
        plan = make_plan(next(self._grid.configs([runs[0]["index"]])), self._cache)
        traces = framing(traces, plan.objective.sign, [index == best for index in tables])
        is_standardized = all(run["method"]["standardize"] for run in runs)
        return Deferred(partial(scene_of, plan, traces, plan.optimum, is_standardized, has_fit=False))

    def _in_full(self, run: RunSummary) -> RunRecord | None:
        """The run with its trace and its advice. The trace is made again unless it was kept."""
        plan, finished = make_plan(next(self._grid.configs([run["index"]])), self._cache), self._leader
        if finished is None or finished.summary is not run:
            self._watch.begin("running the best again", 1)
            finished = execute(plan, self._cache, self._watch)
            if finished.summary["status"] == "interrupted":
                return None
        run["advice"] = advise_on_stored(plan, finished, self._cache, self._watch)
        return record_of(plan, finished._replace(summary=run))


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
    penalties = {"l2": problem["l2"], "l1": problem.get("l1"), "penalty_units": problem.get("penalty_units")}
    unjudged = {} if data["validation_samples"] else penalties | {"data.degree": data.get("degree")}
    return {
        "data": (data["digest"], data["validation_samples"], data["split_seed"]),
        "loss": (problem["loss"], problem["loss_options"]),
        **{f"{key}, and no data.validation is held out to judge by": each for key, each in unjudged.items()},
    }


def _best(runs: Sequence[RunSummary]) -> tuple[int | None, str]:
    if not runs:
        return None, "no run has finished"
    first = _yardstick(runs[0])
    for run in runs:
        if differing := [key for key, value in _yardstick(run).items() if first.get(key) != value]:
            return None, f"the losses are not comparable: the runs differ in {differing[0]}"
    return best_of(runs, ranking(runs))


def _edge(grid: Grid, best: RunSummary) -> list[str]:
    steps, step = grid.axes.get("step_size", []), best["settings"].get("step_size")
    if len(steps) < 3 or not all(isinstance(each, int | float) for each in steps):
        return []
    if step not in (min(steps), max(steps)) or best["status"] == "converged":
        return []
    low, high = (step, step * 30) if step == max(steps) else (step / 30, step)
    return [
        f"The best step, {step:g}, is at the edge of the range. "
        f"Look further: --over step_size=log:{low:.3g}:{high:.3g}:8."
    ]
