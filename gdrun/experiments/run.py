"""Carries out one plan: each seed's descent, and the summary of the median one."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from gdrun.arrays import Floats
from gdrun.config.export import is_too_large_to_write
from gdrun.experiments import describing, summarizing
from gdrun.experiments.cache import Cache
from gdrun.experiments.parallel import as_finished
from gdrun.experiments.plan import Plan, make_plan
from gdrun.experiments.staging import scene_of
from gdrun.experiments.watch import Watch
from gdrun.problems.problem import DataProblem
from gdrun.results.history import Band, History
from gdrun.results.records import RunRecord
from gdrun.results.summary import RunSummary
from gdrun.solvers.driver import descend
from gdrun.solvers.kernels.engines import Meter
from gdrun.solvers.method import Points, Trace

Callback = Callable[[dict[str, Any]], object]


class Finished(NamedTuple):
    """A run's numbers alone, so that they can travel between machines."""

    summary: RunSummary
    history: History
    band: Band | None
    # The epochs and losses on which the run was judged, whatever was recorded.
    curve: tuple[Floats, Floats]


class _Seed(NamedTuple):
    plan: Plan
    trace: Trace
    seconds: float


def execute(
    plan: Plan, cache: Cache, watch: Watch, jobs: int = 1, callback: Callback | None = None
) -> Finished:
    return execute_together([plan], cache, watch, jobs, callback)[0]


def execute_together(
    plans: Sequence[Plan], cache: Cache, watch: Watch, jobs: int = 1, callback: Callback | None = None
) -> list[Finished]:
    """Each plan must be able to walk beside the first. They share the time taken."""
    began, first = time.perf_counter(), plans[0]

    def run_seed(offset: int) -> list[_Seed]:
        own = [_reseeded(plan, offset, cache) for plan in plans]
        observers, started = [_Observer(plan, watch, callback) for plan in own], time.perf_counter()
        traces = descend(own[0].course, [plan.method for plan in own], own[0].config.seed, observers)
        for observer in observers:
            observer.reach(1.0)
        seconds = (time.perf_counter() - started) / len(own)
        return [_Seed(plan, trace, seconds) for plan, trace in zip(own, traces, strict=True)]

    offsets = (offset for offset in range(first.config.repeats) if offset == 0 or not watch.interrupted)
    in_parallel = callback is None and first.config.repeats > 1 and is_worth_a_thread(first)
    done = sorted(as_finished(run_seed, offsets, jobs, lambda _: in_parallel, watch), key=itemgetter(0))
    begun = [seeds for offset, seeds in done if offset == 0 or not all(map(_never_began, seeds))]
    finished = [_finish(seeds) for seeds in zip(*begun, strict=True)]
    for each in finished:
        each.summary["seconds"]["total"] = (time.perf_counter() - began) / len(plans)
    return finished


def _never_began(seed: _Seed) -> bool:
    """It was waiting for a thread when the signal came."""
    return seed.trace.outcome.status == "interrupted" and seed.trace.watched.iteration[-1] == 0


def _reseeded(plan: Plan, offset: int, cache: Cache) -> Plan:
    if offset == 0:
        return plan
    return make_plan(plan.config.model_copy(update={"seed": plan.config.seed + offset}), plan.problem, cache)


def _finish(seeds: Sequence[_Seed]) -> Finished:
    cut_short = [seed for seed in seeds if seed.trace.outcome.status == "interrupted"]
    plan, trace, seconds = cut_short[0] if cut_short else sorted(seeds, key=_rank)[(len(seeds) - 1) // 2]
    history = history_of(plan, trace.recorded)
    summary = summarizing.summarize(plan, trace, history, [seed.trace for seed in seeds])
    summary["seconds"]["descent"] = seconds
    curve = plan.method.batches.epochs(trace.watched.iteration), plan.problem.sign * trace.watched.loss
    return Finished(summary, history, _band(plan, seeds) if plan.config.repeats > 1 else None, curve)


def is_worth_a_thread(plan: Plan) -> bool:
    """Only compiled loops release Python's lock, and only long ones repay the handover."""
    return plan.method.engine == "compiled" and plan.cost > 1e-3


def may_share_a_loop(plan: Plan) -> bool:
    return not plan.method.batches.full and is_worth_a_thread(plan)


def may_walk_beside(plan: Plan, other: Plan) -> bool:
    """Whether two sampled descents differ in nothing but their step size."""
    configs = [(each.config.seed, each.config.repeats, each.config.start) for each in (plan, other)]
    return (
        may_share_a_loop(plan)
        and plan.space is other.space
        and configs[0] == configs[1]
        and replace(plan.method, step=0.0) == replace(other.method, step=0.0)
    )


def _rank(seed: _Seed) -> tuple[bool, float]:
    return seed.trace.outcome.status == "diverged", float(seed.trace.watched.loss[-1])


def history_of(plan: Plan, points: Points) -> History:
    space, optimum = plan.space, plan.course.geometry.optimum
    if not np.isfinite(points.loss).all():  # a formula may leave its domain between two tests, and return
        points = points.pick(np.isfinite(points.loss))
    parameters = space.scaler.to_original(points.theta)
    # The way to the space descended and back may round.
    parameters[points.iteration == 0] = plan.start
    steps = points.step
    if len(steps) and np.isnan(steps[0]):
        steps = np.concatenate([[0.0], steps[1:]])
    return History(
        names=plan.problem.names,
        iteration=points.iteration,
        epoch=plan.method.batches.epochs(points.iteration),
        loss=plan.problem.sign * points.loss + 0.0,
        gap=np.maximum(points.loss - (optimum.loss if optimum else np.nan), 0.0),
        gradient_norm=points.gradient_norm,
        step_size=steps,
        validation_loss=Meter(plan.method.engine, space.validator)(points.theta)[0]
        if space.validator
        else None,
        parameters=parameters,
    )


def _band(plan: Plan, seeds: Sequence[_Seed]) -> Band:
    curves = [seed.trace.watched for seed in seeds]
    iteration = max(curves, key=lambda curve: curve.iteration[-1]).iteration
    losses = [curve.loss[curve.iteration.searchsorted(iteration, side="right") - 1] for curve in curves]
    quartiles = np.quantile(plan.problem.sign * np.array(losses), [0.25, 0.5, 0.75], axis=0)
    return Band(iteration, plan.method.batches.epochs(iteration), *quartiles)


@dataclass
class _Observer:
    plan: Plan
    watch: Watch
    callback: Callback | None
    fraction: float = 0.0
    last_told: int = -1

    @property
    def interrupted(self) -> bool:
        return self.watch.interrupted

    def reach(self, fraction: float) -> None:
        self.watch.advance((fraction - self.fraction) / self.plan.config.repeats)
        self.fraction = fraction

    def advanced(self, done: int, recorded: Points) -> None:
        self.watch.has_results = True
        self.reach(done / max(self.plan.method.cap, 1))
        if self.callback and recorded.size and recorded.iteration[-1] > self.last_told:
            history = history_of(self.plan, recorded.pick(recorded.iteration > self.last_told))
            self.last_told = int(recorded.iteration[-1])
            for row in history.rows():
                self.callback(row)


def record_of(plan: Plan, finished: Finished) -> RunRecord:
    write_data = None
    if isinstance(plan.problem, DataProblem) and is_too_large_to_write(plan.config.data):
        write_data = partial(_write_table, plan.problem)
    scene = cache(partial(scene_of, plan, [finished.history]))
    settings = describing.settings_in_force(plan)
    return RunRecord(finished.summary, settings, finished.history, finished.band, scene, write_data)


def _write_table(problem: DataProblem, path: Any) -> None:
    from gdrun.data.reader import write_table

    write_table(problem.training.dataset, path)
