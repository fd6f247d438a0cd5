"""Runs several methods on one problem, and measures them by the work that they did."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from gdrun.arrays import Floats
from gdrun.experiments import describing
from gdrun.experiments import tune as tuning
from gdrun.experiments.cache import Cache
from gdrun.experiments.executors import Executor, plan_for
from gdrun.experiments.plan import Plan
from gdrun.experiments.run import Finished, execute, record_of
from gdrun.experiments.staging import scene_of
from gdrun.experiments.watch import Watch
from gdrun.results.records import ComparisonRecord
from gdrun.results.summary import FORMAT, Check, ComparisonSummary, RunSummary, Trial
from gdrun.wording import number

SHARES = {"99%": 1e-2, "99.99%": 1e-4, "99.9999%": 1e-6}


class Race:
    def __init__(self, name: str, plans: list[Plan], cache: Cache, watch: Watch) -> None:
        self._name, self._plans, self._cache, self._watch = name, plans, cache, watch
        self._trials: list[Trial] | None = None
        self.done: dict[int, Finished] = {}

    def tune(self, executor: Executor) -> None:
        count = tuning.TRIALS * sum(map(tuning.is_tunable, self._plans))
        self._watch.begin("tuning", count)
        # Many trials are worth compiling for, but a contender must get the engine that it gets alone.
        self._cache.runs = count
        configs, self._trials = tuning.tune(self._plans, executor)
        self._cache.runs = 1
        self._plans = [plan_for(config, self._cache) for config in configs]

    def run(self, executor: Executor) -> None:
        self._watch.begin("descending", len(self._plans))
        for position, finished in executor.run([plan.config for plan in self._plans]):
            self.done[position] = finished

    def record(self) -> ComparisonRecord:
        """Contenders that were kept from running are stored at their start, as interrupted."""
        finished = [
            self.done.get(position) or execute(plan, self._cache, Watch(interrupted=True))
            for position, plan in enumerate(self._plans)
        ]
        return _record(self._name, self._plans, finished, self._trials)


def _record(
    name: str, plans: list[Plan], finished: list[Finished], trials: list[Trial] | None
) -> ComparisonRecord:
    runs = [each.summary for each in finished]
    for run, settings, closing in zip(runs, _differences(plans), _epochs_to_close(finished), strict=True):
        run["settings"], run["epochs_to_close"] = settings, closing
    summary: ComparisonSummary = {
        "format": FORMAT,
        "name": name,
        "runs": runs,
        "trials": trials,
        "advice": [*_unequal_budgets(runs), *mixed_spaces(runs)],
        "checks": [check for run in runs for check in named_checks(run)],
        "interrupted": any(run["status"] == "interrupted" for run in runs),
        "seconds": {},
        "versions": dict(describing.VERSIONS),
        "output": None,
    }
    scene = cache(partial(scene_of, plans[0], [each.history for each in finished]))
    return ComparisonRecord(summary, tuple(map(record_of, plans, finished)), scene)


def named_checks(run: RunSummary) -> list[Check]:
    return [{**check, "name": f"{run['name']}: {check['name']}"} for check in run["checks"]]


def _differences(plans: Sequence[Plan]) -> list[dict[str, Any]]:
    every = [_settings(plan) for plan in plans]
    keys = dict.fromkeys(key for settings in every for key in settings)
    differing = [key for key in keys if any(settings.get(key) != every[0].get(key) for settings in every)]
    return [{key: settings[key] for key in differing if settings.get(key) is not None} for settings in every]


def _settings(plan: Plan) -> dict[str, Any]:
    method: dict[str, Any] = dict(describing.method_summary(plan))
    config = plan.config
    keys = (
        "batch_size",
        "sampling",
        "step_size",
        "schedule",
        "standardize",
        "gradient_noise",
        "max_iterations",
    )
    settings = {"optimizer": method["optimizer"], **method["options"], **{key: method[key] for key in keys}}
    start = "random" if config.start == "random" else plan.start.tolist()
    return settings | {
        "stop": config.stop.given(),
        "start": start,
        "seed": config.seed,
        "repeats": config.repeats,
    }


def _epochs_to_close(finished: Sequence[Finished]) -> list[dict[str, float | None]]:
    sign = -1 if finished[0].summary["problem"]["maximize"] else 1
    optima = [sign * each.summary["optimum"]["loss"] for each in finished if each.summary["optimum"]]
    sound = [each for each in finished if each.summary["status"] != "diverged"] or finished
    best = min(optima or [float((sign * each.curve[1]).min()) for each in sound])

    def closing(epochs: Floats, losses: Floats) -> dict[str, float | None]:
        gaps = sign * losses - best
        reached = {
            label: np.flatnonzero(gaps <= share * max(gaps[0], 0.0)) for label, share in SHARES.items()
        }
        return {label: float(epochs[rows[0]]) if len(rows) else None for label, rows in reached.items()}

    return [closing(*each.curve) for each in finished]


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
