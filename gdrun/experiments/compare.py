"""Runs several methods on one problem, and measures them by the work that they did."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from gdrun.experiments import describing
from gdrun.experiments import tune as tuning
from gdrun.experiments.advice import advise_on_stored
from gdrun.experiments.cache import Cache
from gdrun.experiments.executors import Executor
from gdrun.experiments.plan import Plan, make_plan
from gdrun.experiments.run import Finished, execute, record_of, scene_of
from gdrun.experiments.watch import Watch
from gdrun.options import Spec
from gdrun.problems.endpoint import Optimum
from gdrun.results.ranking import best_of, ranking, verdict
from gdrun.results.records import ComparisonRecord, Deferred
from gdrun.results.summary import FORMAT, SHARES, Check, ComparisonSummary, RunSummary, Trial
from gdrun.solvers.solver import Iterates
from gdrun.wording import number

_METHOD_KEYS = "batch_size sampling step_size schedule standardize gradient_noise max_iterations"


class Comparer:
    def __init__(self, name: str, plans: list[Plan], cache: Cache, watch: Watch) -> None:
        self._name, self._plans, self._cache, self._watch = name, plans, cache, watch
        self._trials: list[Trial] | None = None
        self.done: list[Finished] = []

    def tune(self, executor: Executor, tried: tuning.Tried, note: Callable[[str], object] = id) -> None:
        count = tuning.TRIALS * sum(len(tuning.schedules_for(plan)) for plan in self._plans)
        self._watch.begin("tuning", count)
        # Many trials are worth compiling for, but a contender must get the engine that it gets alone.
        self._cache.runs = max(count, 1)
        configs, self._trials = tuning.tune(self._plans, executor, tried, note)
        self._cache.runs = 1
        self._plans = [make_plan(config, self._cache) for config in configs]

    def run(self, executor: Executor) -> None:
        """One at a time, so that no contender slows another."""
        self._watch.begin("descending", len(self._plans))
        for plan in self._plans:
            self.done += [finished for _, finished in executor.run([plan.config])]

    def record(self, sources: Sequence[str | None]) -> ComparisonRecord:
        """Contenders that were kept from running are stored at their start, as interrupted."""
        plans, watch = self._plans, self._watch
        finished = self.done + [execute(plan, self._cache, Watch(True)) for plan in plans[len(self.done) :]]
        runs = [each.summary for each in finished]
        optimum = next((plan.optimum for plan in plans if plan.optimum), None)
        kind: Literal["optimum", "local"] = "optimum" if optimum else "local"
        optimum = optimum or self._below_the_best(finished)
        for plan, each, run, settings in zip(plans, finished, runs, _differences(plans), strict=True):
            # A screened run was measured only at its ends.
            closing = _epochs_to_close(each.watched, None if plan.budget.is_screened else optimum)
            run["settings"], run["epochs_to_close"] = settings, closing
            run["gap"] = optimum and max(float(each.watched.loss[-1]) - optimum.loss, 0.0)
            run["advice"] = advise_on_stored(plan, each, self._cache, watch, self._trials is not None)
        for run, source in zip(runs, sources, strict=True):
            run["source"] = source
        order, interrupted = ranking(runs), any(run["status"] == "interrupted" for run in runs)
        best, reason = (None, "not all have ended") if interrupted else best_of(runs, order)
        summary: ComparisonSummary = {
            "format": FORMAT,
            "name": self._name,
            "verdict": verdict(runs, best, reason),
            "best": best,
            "ranking": order,
            "reference": optimum and {**describing.optimum_summary(plans[0], optimum), "kind": kind},
            "runs": runs,
            "trials": self._trials,
            "advice": [*_unequal_budgets(plans, runs), *mixed_spaces(runs)] * plans[0].config.diagnostics,
            "checks": [check for run in runs for check in named_checks(run)],
            "interrupted": interrupted,
            "seconds": {},
            "versions": dict(describing.VERSIONS),
            "output": None,
        }
        is_standardized = all(run["method"]["standardize"] for run in runs)
        scene = Deferred(
            partial(scene_of, plans[0], [each.trace for each in finished], optimum, is_standardized)
        )
        return ComparisonRecord(summary, tuple(map(record_of, plans, finished, strict=True)), scene)

    def _below_the_best(self, finished: Sequence[Finished]) -> Optimum | None:
        """The local minimum that is reached from the best end. No run is measured against itself."""
        first, sound = self._plans[0], [each for each in finished if each.summary["status"] != "diverged"]
        if first.objective.is_convex or not (sound and first.is_analysed):
            return None
        end = min(sound, key=lambda each: each.watched.loss[-1]).trace.parameters[-1]
        return self._cache.minimum_below(first.objective, end).optimum


def named_checks(run: RunSummary) -> list[Check]:
    return [{**check, "name": f"{run['name']}: {check['name']}"} for check in run["checks"]]


def _differences(plans: Sequence[Plan]) -> list[dict[str, Any]]:
    every = [_settings(plan) for plan in plans]
    keys = dict.fromkeys(key for settings in every for key in settings)
    differing = [key for key in keys if any(settings.get(key) != every[0].get(key) for settings in every)]
    return [{key: settings[key] for key in differing if settings.get(key) is not None} for settings in every]


def _settings(plan: Plan) -> dict[str, Any]:
    method: dict[str, Any] = dict(describing.method_summary(plan))
    config, start = plan.config, "random" if plan.config.starts_at_random else describing.resolved(plan).start
    return (
        {
            "optimizer": method["optimizer"],
            **method["options"],
            **{key: method[key] for key in _METHOD_KEYS.split()},
        }
        | (method["search_options"] if isinstance(config.step_size, Spec) else {})
        | {"stop": config.stop.given(), "start": start if isinstance(start, str) else plan.start.tolist()}
        | {"seed": config.seed, "repeats": config.repeats, "engine": method["engine"]}
    )


def _epochs_to_close(watched: Iterates, optimum: Optimum | None) -> dict[str, float | None]:
    gaps = watched.loss - (optimum.loss if optimum else np.nan)
    reached = {label: np.flatnonzero(gaps <= share * gaps[0].clip(0)) for label, share in SHARES.items()}
    return {label: float(watched.epoch[rows[0]]) if len(rows) else None for label, rows in reached.items()}


def _unequal_budgets(plans: Sequence[Plan], runs: Sequence[RunSummary]) -> list[str]:
    # Line searches and Hessians make an iteration cost more than its cap reckons with.
    budgets = {
        run["name"]: min(plan.budget.max_epochs, max(run["method"]["max_epochs"], run["epochs"]))
        for plan, run in zip(plans, runs, strict=True)
    }
    most = max(budgets.values())
    if not any(run["status"] == "capped" and budgets[run["name"]] < 0.9 * most for run in runs):
        return []
    listed = ", ".join(f"{name} {number(epochs, 4)}" for name, epochs in budgets.items())
    fair = number(min(max(run["epochs"] for run in runs), 100.0), 4)
    return [
        f"The budgets differ (in epochs: {listed}), since iterations differ in cost. "
        f"Judge by epochs, or give all the same: -s max_epochs={fair}."
    ]


def mixed_spaces(runs: Sequence[RunSummary]) -> list[str]:
    standardized = sum(run["method"]["standardize"] for run in runs)
    if standardized in (0, len(runs)):
        return []
    return [
        f"{standardized} of the {len(runs)} runs descend on standardized features and the others do not, "
        "so their steps and paths are not alike. For one space: -s standardize=true."
    ]
