"""Runs several methods on one problem, and measures them by the work that they did."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from gdrun.experiments import describing
from gdrun.experiments import tune as tuning
from gdrun.experiments.advice import advise
from gdrun.experiments.cache import Cache
from gdrun.experiments.executors import Executor
from gdrun.experiments.plan import Plan, make_plan
from gdrun.experiments.run import Finished, execute, record_of, scene_of
from gdrun.experiments.watch import Watch
from gdrun.problems.endpoint import Optimum
from gdrun.results.ranking import best_of, ranking
from gdrun.results.records import ComparisonRecord
from gdrun.results.summary import (
    FORMAT,
    SHARES,
    Check,
    ComparisonSummary,
    ReferenceSummary,
    RunSummary,
    Trial,
)
from gdrun.solvers.solver import Iterates
from gdrun.wording import number


class Comparer:
    def __init__(self, name: str, plans: list[Plan], cache: Cache, watch: Watch) -> None:
        self._name, self._plans, self._cache, self._watch = name, plans, cache, watch
        self._trials: list[Trial] | None = None
        self.done: list[Finished] = []

    def tune(self, executor: Executor) -> None:
        count = tuning.TRIALS * sum(map(tuning.is_tunable, self._plans))
        self._watch.begin("tuning", count)
        # Many trials are worth compiling for, but a contender must get the engine that it gets alone.
        self._cache.runs = count
        configs, self._trials = tuning.tune(self._plans, executor)
        self._cache.runs = 1
        self._plans = [make_plan(config, self._cache) for config in configs]

    def run(self, executor: Executor) -> None:
        """One at a time, so that no contender slows another."""
        self._watch.begin("descending", len(self._plans))
        for plan in self._plans:
            self.done += [finished for _, finished in executor.run([plan.config])]

    def record(self) -> ComparisonRecord:
        """Contenders that were kept from running are stored at their start, as interrupted."""
        plans, watch = self._plans, self._watch
        finished = self.done + [execute(plan, self._cache, Watch(True)) for plan in plans[len(self.done) :]]
        optimum, reference = self._reference(finished)
        runs = [each.summary for each in finished]
        for plan, each, run, settings in zip(plans, finished, runs, _differences(plans), strict=True):
            run["settings"], run["epochs_to_close"] = settings, _epochs_to_close(each.watched, optimum)
            run["gap"] = optimum and max(float(each.watched.loss[-1]) - optimum.loss, 0.0)
            # Advice is typed after the contender's own stored config.
            stored = make_plan(describing.resolved(plan), self._cache)
            run["advice"] = advise(stored, each, self._cache, watch, is_tuned=self._trials is not None)
        order = ranking(runs)
        best, reason = best_of(runs, order)
        summary: ComparisonSummary = {
            "format": FORMAT,
            "name": self._name,
            "verdict": f"No run is best: {reason}."
            if best is None
            else f"Best is {runs[best]['name']}: {reason}.",
            "best": best,
            "ranking": order,
            "reference": reference,
            "runs": runs,
            "trials": self._trials,
            "advice": [*_unequal_budgets(runs), *mixed_spaces(runs)] if plans[0].config.diagnostics else [],
            "checks": [check for run in runs for check in named_checks(run)],
            "interrupted": any(run["status"] == "interrupted" for run in runs),
            "seconds": {},
            "versions": dict(describing.VERSIONS),
            "output": None,
        }
        scene = cache(partial(scene_of, plans[0], [each.trace for each in finished], optimum))
        return ComparisonRecord(summary, tuple(map(record_of, plans, finished)), scene)

    def _reference(self, finished: Sequence[Finished]) -> tuple[Optimum | None, ReferenceSummary | None]:
        """The optimum, or else the local minimum below the best end. No run is measured against itself."""
        first, is_local = self._plans[0], False
        optimum = next((plan.optimum for plan in self._plans if plan.optimum), None)
        sound = [each for each in finished if each.summary["status"] != "diverged"]
        if optimum is None and sound and first.is_analysed and not first.objective.is_convex:
            end = min(sound, key=lambda each: each.watched.loss[-1]).trace.parameters[-1]
            optimum, is_local = self._cache.minimum_below(first.objective, end).optimum, True
        if optimum is None:
            return None, None
        return optimum, {
            **describing.optimum_summary(first, optimum),
            "kind": "local" if is_local else "optimum",
        }


def named_checks(run: RunSummary) -> list[Check]:
    return [{**check, "name": f"{run['name']}: {check['name']}"} for check in run["checks"]]


def _differences(plans: Sequence[Plan]) -> list[dict[str, Any]]:
    every = [_settings(plan) for plan in plans]
    keys = dict.fromkeys(key for settings in every for key in settings)
    differing = [key for key in keys if any(settings.get(key) != every[0].get(key) for settings in every)]
    return [{key: settings[key] for key in differing if settings.get(key) is not None} for settings in every]


def _settings(plan: Plan) -> dict[str, Any]:
    method: dict[str, Any] = dict(describing.method_summary(plan))
    config, keys = (
        plan.config,
        "batch_size sampling step_size schedule standardize gradient_noise max_iterations",
    )
    settings = {
        "optimizer": method["optimizer"],
        **method["options"],
        **{key: method[key] for key in keys.split()},
    }
    start = (
        "random"
        if config.start == "random"
        else "constant"
        if config.starts_at_constant
        else plan.start.tolist()
    )
    more = {"stop": config.stop.given(), "start": start, "seed": config.seed, "repeats": config.repeats}
    return settings | more | {"engine": method["engine"]}


def _epochs_to_close(watched: Iterates, optimum: Optimum | None) -> dict[str, float | None]:
    gaps = watched.loss - (optimum.loss if optimum else np.nan)
    reached = {
        label: np.flatnonzero(gaps <= share * np.maximum(gaps[0], 0.0)) for label, share in SHARES.items()
    }
    return {label: float(watched.epoch[rows[0]]) if len(rows) else None for label, rows in reached.items()}


def _unequal_budgets(runs: Sequence[RunSummary]) -> list[str]:
    budgets = {run["name"]: run["method"]["max_epochs"] for run in runs}
    most = max(budgets.values())
    if not any(run["status"] == "capped" and budgets[run["name"]] < 0.9 * most for run in runs):
        return []
    listed = ", ".join(f"{name} {number(epochs, 4)}" for name, epochs in budgets.items())
    fair = number(min(max(run["epochs"] for run in runs), 100.0), 4)
    return [
        f"The budgets differ (in epochs: {listed}), since one full-batch iteration costs a whole epoch. "
        f"Judge by epochs, or give all the same: -s max_epochs={fair} (a contender's own cap wins over it)."
    ]


def mixed_spaces(runs: Sequence[RunSummary]) -> list[str]:
    standardized = sum(run["method"]["standardize"] for run in runs)
    if standardized in (0, len(runs)):
        return []
    return [
        f"{standardized} of the {len(runs)} runs descend on standardized features and the others do not, "
        "so their steps and paths are not alike. For one space: -s standardize=true."
    ]
