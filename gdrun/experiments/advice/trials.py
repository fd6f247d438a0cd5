"""Tries settings just as a user would type them, so that only what helps is advised."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gdrun.config.export import export
from gdrun.config.layers import Draft, Layer
from gdrun.config.validation import validate
from gdrun.experiments.advice.options import typed
from gdrun.experiments.cache import Cache
from gdrun.experiments.plan import Plan, make_plan
from gdrun.experiments.run import Finished, execute
from gdrun.experiments.watch import Watch
from gdrun.results.summary import RunSummary

Settings = dict[str, Any]
# The words that lead up to some settings, and the settings.
Remedy = tuple[str, Settings]

# A trial may always make this many iterations, and read this many cells.
_ITERATIONS, _CELLS = 5000, 10**8


def unexpected(plan: Plan) -> Settings:
    """A lesson may expect the very divergence that is being cured."""
    return {"expect": None} if plan.config.expect.status == ("diverged",) else {}


@dataclass(frozen=True, eq=False)
class Case:
    """A run that needs advice."""

    plan: Plan
    finished: Finished
    cache: Cache
    watch: Watch
    is_tuned: bool

    @cached_property
    def floor(self) -> float | None:
        """The best loss within reach, if any is known."""
        plan, optimum, watched = self.plan, self.plan.reference.optimum, self.finished.watched
        is_on_its_way = not (self.finished.end.is_stationary or plan.objective.is_convex)
        if optimum is None and is_on_its_way and plan.objective.formula and plan.objective.size <= 50:
            optimum = self.cache.minimum_below(plan.objective, watched.theta[watched.loss.argmin()]).optimum
        return optimum.loss if optimum else None

    def remedy(self, remedies: Iterable[Remedy], on_all_seeds: bool = False) -> str:
        """In words, the first that halves what is left to gain, or else the best that gains a fifth."""
        best, least = "", 0.8
        for words, settings in remedies:
            if self.is_tuned and isinstance(settings.get("step_size"), float):
                continue
            if (left := self.share_left(self.trial(settings, on_all_seeds), on_all_seeds)) < least:
                best, least = f"{words} {typed(settings | unexpected(self.plan))}.", left
            if least <= 0.5:
                break
        return best

    def most_iterations(self, plan: Plan) -> int:
        """For a trial of `plan`: a quarter of the run's own work, and more where that is little."""
        batches, objective = plan.method.batches, plan.problem.objective
        epochs = self.finished.summary["epochs"]
        rows = objective.size if batches.full and objective.compact is not objective else batches.size
        quarter = math.ceil(epochs / 4 * batches.samples / batches.size)
        most = max(quarter, min(_ITERATIONS, _CELLS // (rows * objective.size)))
        most = math.ceil(epochs) if callable(plan.config.function) else most  # its calls may be dear
        return max(12, most // objective.size if plan.method.traits.forms_hessian else most)

    def trial(self, settings: Settings, on_all_seeds: bool = False) -> RunSummary | None:
        config = self.plan.config
        own = export(config) | ({"data": config.data} if config.data else {})
        own |= {"function": config.function} if callable(config.function) else {}
        own |= {"expect": None, "predict": None, "record_every": None, "diagnostics": False}
        own |= {} if on_all_seeds else {"repeats": 1, "seed": self.finished.summary["method"]["seed"]}
        try:
            plan = make_plan(validate(Draft(own).with_layer(Layer.of(settings))), self.cache)
            if plan.method.cap > (most := self.most_iterations(plan)):
                shorter = {"max_iterations": most, "stop": plan.stop_in_force}
                plan = make_plan(plan.config.model_copy(update=shorter), self.cache)
            return execute(plan, self.cache, self.watch).summary
        except Exception:  # such as from a user's function, where the run itself never went
            return None

    def share_left(self, trial: RunSummary | None, on_all_seeds: bool = False) -> float:
        if trial is None or trial["status"] in ("diverged", "interrupted"):
            return math.inf
        if on_all_seeds:
            return math.inf if trial["repeats"] and trial["repeats"]["diverged"] else 0.0
        loss, rounding = self.plan.objective.sign * trial["loss"], trial["rounding"]
        before = float(self.finished.watched.loss[[0, -1]].min())
        if trial["status"] == "converged" != self.finished.summary["status"] and loss <= before + rounding:
            return 0.0
        if self.floor is None:
            return 0.0 if loss < before - 1e-3 * abs(before) - rounding else math.inf
        is_better = self.floor < before and loss < before - rounding
        return (loss - self.floor) / (before - self.floor) if is_better else math.inf
