"""Carries out one plan: each seed's descent, and the summary of the median one."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gdrun.arrays import Floats
from gdrun.config.export import is_too_large_to_write
from gdrun.data.dataset import Dataset
from gdrun.experiments import describing, summarizing
from gdrun.experiments.cache import Cache
from gdrun.experiments.parallel import as_finished
from gdrun.experiments.plan import Plan, make_plan
from gdrun.experiments.watch import Watch
from gdrun.problems.endpoint import Endpoint, Optimum
from gdrun.results.records import Deferred, RunRecord
from gdrun.results.summary import RunSummary
from gdrun.results.trace import Band, Trace
from gdrun.solvers.log import ALWAYS_TRACED
from gdrun.solvers.monitor import Descent, descend
from gdrun.solvers.solver import Iterates
from gdrun.threads import repeatable_arithmetic
lazy from gdrun.data.reader import write_table
lazy from gdrun.results.scene import Scene, build_scene

Callback = Callable[[dict[str, Any]], object]


class Finished(NamedTuple):
    """A run's numbers alone, so that they can travel between machines."""

    summary: RunSummary
    trace: Trace
    band: Band | None
    # Where the run was judged, whatever was recorded.
    watched: Iterates
    end: Endpoint


class _Seed(NamedTuple):
    plan: Plan
    descent: Descent
    validation_losses: dict[int, float]


def execute(
    plan: Plan, cache: Cache, watch: Watch, jobs: int = 1, callback: Callback | None = None
) -> Finished:
    return execute_together([plan], cache, watch, jobs, callback)[0]


def execute_together(
    plans: Sequence[Plan], cache: Cache, watch: Watch, jobs: int = 1, callback: Callback | None = None
) -> list[Finished]:
    """Each plan must be able to run beside the first. They share the time taken."""
    began, first = time.perf_counter(), plans[0]

    def run_seed(offset: int) -> list[_Seed]:
        own = [_reseeded(plan, offset, cache) for plan in plans]
        observers = [_Observer(plan, watch, callback) for plan in own]
        descents = descend(own[0].problem, [plan.method for plan in own], own[0].budget, observers)
        for observer in observers:
            observer.reach(1.0)
        return list(
            map(_Seed, own, descents, (observer.validation_losses for observer in observers), strict=True)
        )

    offsets = (offset for offset in range(first.config.repeats) if offset == 0 or not watch.interrupted)
    in_parallel = callback is None and first.config.repeats > 1 and first.is_worth_a_thread
    done = sorted(as_finished(run_seed, offsets, jobs, lambda _: in_parallel, watch), key=itemgetter(0))
    begun = [seeds for offset, seeds in done if offset == 0 or not all(map(_never_began, seeds))]
    finished = [_finish(seeds) for seeds in zip(*begun, strict=True)]
    for each in finished:
        each.summary["seconds"]["total"] = (time.perf_counter() - began) / len(plans)
    return finished


def _never_began(seed: _Seed) -> bool:
    """It was waiting for a thread when the signal came."""
    return seed.descent.outcome.status == "interrupted" and seed.descent.watched.iteration[-1] == 0


def _reseeded(plan: Plan, offset: int, cache: Cache) -> Plan:
    if offset == 0:
        return plan
    return make_plan(plan.config.model_copy(update={"seed": plan.config.seed + offset}), cache, plan.training)


def _finish(seeds: Sequence[_Seed]) -> Finished:
    cut_short = [seed for seed in seeds if seed.descent.outcome.status == "interrupted"]
    plan, descent, validated = cut_short[0] if cut_short else sorted(seeds, key=_rank)[(len(seeds) - 1) // 2]
    if descent.kept is None:
        trace = _trace_of(plan, descent.recorded, descent.seconds)
    else:
        losses = np.array([validated[k] for k in descent.recorded.iteration.tolist()]) if validated else None
        trace = replace(
            _trace_of(plan, descent.recorded, descent.seconds, False),
            kept=descent.kept,
            validation_loss=losses,
        )
    end = summarizing.endpoint(plan, descent)
    summary = summarizing.summarize(plan, descent, trace, end, [seed.descent for seed in seeds])
    band = _band(plan, seeds) if plan.config.repeats > 1 else None
    return Finished(summary, trace, band, descent.watched, end)


def _rank(seed: _Seed) -> tuple[bool, float]:
    return seed.descent.outcome.status == "diverged", float(seed.descent.watched.loss[-1])


def _trace_of(plan: Plan, points: Iterates, seconds: Floats | None = None, validate: bool = True) -> Trace:
    # A formula may leave its domain between two tests, and return.
    finite, optimum = np.isfinite(points.loss), plan.optimum
    points = points if finite.all() else points.pick(finite)
    parameters = plan.in_original_units(points.theta)
    # The way to the space descended and back may round.
    parameters[: np.count_nonzero(points.iteration == 0)] = plan.start
    return Trace(
        names=plan.objective.names,
        iteration=points.iteration,
        epoch=points.epoch,
        loss=plan.objective.sign * points.loss + 0.0,
        gap=np.maximum(points.loss - (optimum.loss if optimum else np.nan), 0.0),
        gradient_norm=points.gradient_norm,
        step_size=points.step,
        validation_loss=summarizing.validation_losses(plan, points.theta) if validate else None,
        parameters=parameters,
        seconds=None if seconds is None else seconds[finite],
    )


def _band(plan: Plan, seeds: Sequence[_Seed]) -> Band:
    curves = [seed.descent.watched for seed in seeds]
    longest = max(curves, key=lambda curve: curve.iteration[-1])
    losses = [each.loss[each.iteration.searchsorted(longest.iteration, side="right") - 1] for each in curves]
    quartiles = np.quantile(plan.objective.sign * np.array(losses), [0.25, 0.5, 0.75], axis=0)
    return Band(longest.iteration, longest.epoch, *quartiles)


@dataclass
class _Observer:
    plan: Plan
    watch: Watch
    callback: Callback | None
    fraction: float = 0.0
    last_told: int = -1
    # By iteration. They are measured on the way where the trace will not hold all points.
    validation_losses: dict[int, float] = field(default_factory=dict)

    @property
    def interrupted(self) -> bool:
        return self.watch.interrupted

    def reach(self, fraction: float) -> None:
        self.watch.advance((fraction - self.fraction) / self.plan.config.repeats)
        self.fraction = fraction

    def advanced(self, done: int, recorded: Iterates) -> None:
        self.watch.has_results = True
        self.reach(done / max(self.plan.method.cap, 1))
        if self.plan.objective.size > ALWAYS_TRACED and recorded.size:
            losses = summarizing.validation_losses(self.plan, recorded.theta)
            self.validation_losses |= zip(
                recorded.iteration.tolist(), () if losses is None else losses, strict=False
            )
        if self.callback and recorded.size and recorded.iteration[-1] > self.last_told:
            trace = _trace_of(self.plan, recorded.pick(recorded.iteration > self.last_told))
            self.last_told = int(recorded.iteration[-1])
            for row in trace.rows():
                self.callback(row)


def record_of(plan: Plan, finished: Finished) -> RunRecord:
    write_data = None
    if plan.training and is_too_large_to_write(plan.config.data):
        write_data = partial(_write_table, plan.training.dataset)
    scene = Deferred(partial(scene_of, plan, [finished.trace], plan.optimum, plan.config.is_standardized))
    settings = describing.settings_in_force(plan)
    return RunRecord(finished.summary, settings, finished.trace, finished.band, scene, write_data)


@repeatable_arithmetic()
def scene_of(
    plan: Plan, traces: Sequence[Trace], optimum: Optimum | None, is_standardized: bool, has_fit: bool = True
) -> Scene:
    return build_scene(
        plan.objective,
        traces,
        optimum.parameters if optimum else None,
        is_standardized,
        plan.training if has_fit else None,
    )


def _write_table(dataset: Dataset, path: Path) -> None:
    write_table(dataset, path)
