"""Resolves a `Config` into a `Plan`, with no `auto` left. `check` and `run` share it."""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from gdrun import spelling
from gdrun.arrays import Floats
from gdrun.config.data import FrameData, InlineData
from gdrun.config.schema import Config
from gdrun.config.values import LARGEST_COUNT
from gdrun.data.inline import encode_rows
from gdrun.errors import InputError
from gdrun.experiments import auto_step
from gdrun.experiments.cache import Cache
from gdrun.experiments.costs import Costs
from gdrun.limits import require_memory
from gdrun.problems.problem import DataProblem, LinearProblem, Problem, Space
from gdrun.solvers import grids
from gdrun.solvers.kernels.engines import Meter
from gdrun.solvers.method import EngineName, Method, StopRules
from gdrun.solvers.sampling import Batches, Stream, generator
from gdrun.solvers.schedules import CONSTANT, COSINE
from gdrun.solvers.walkers import Course, Start

DEFAULT_ITERATIONS, DEFAULT_EPOCHS, DEFAULT_RELATIVE_GRADIENT = 20_000, 100, 1e-10
# The iterations that a run under the default rule is taken to need, where only its cost is at stake.
# On a function, many runs go on to the cap.
_USUAL_ITERATIONS = {"search": 300, "step": 2000, "function": 10_000}


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config
    problem: Problem
    space: Space
    course: Course
    method: Method
    standardize: bool
    # The start in original units.
    start: Floats
    # A rough guess at the descent's seconds.
    cost: float

    def auto_step(self) -> auto_step.AutoStep:
        method = self.method
        return auto_step.choose(
            self.space, self.course, method.rule, method.batches, method.cap, method.noise
        )


def make_plan(config: Config, problem: Problem, cache: Cache, always_analyse: bool = False) -> Plan:
    _check_names(config, problem)
    batches = _batches(config, problem)
    cap, stop = _cap(config, batches), _stop_rules(config, problem, batches)
    step, rule = _step_or_search(config, batches), config.rule
    is_search = isinstance(step, str)
    usual = _USUAL_ITERATIONS["function" if config.function else "search" if is_search else "step"]
    expected = min(cap, usual) if stop.stationary else cap
    costs = Costs(problem, batches, expected, 2 if is_search else rule.definition.states)
    needs_optimum = stop.gap is not None or config.expect.gap is not None
    analysed = always_analyse or needs_optimum or costs.is_worth_analysing
    engine = _engine(config, costs, analysed, cache.runs * config.repeats)
    standardize = config.standardize is True or (
        config.is_linear and config.standardize == "auto" and isinstance(config.step_size, str)
    )
    space = problem.space(standardize, analysed)
    if stop.gap is not None and space.geometry.optimum is None:
        raise InputError(
            "stop.gap needs the optimum, and this problem has none that is known. Use stop.gradient_norm."
        )
    start = _start(config, problem.names)
    # One more loop to compile pays only where a pass is dear, and a run has few of them.
    is_dear = costs.is_evaluation_large(analysed) and not (always_analyse or stop.stationary)
    course = _course(problem, space, start, engine if is_dear else "numpy", cache)
    watched = grids.automatic(cap, costs.most_tests(analysed))
    recorded = _grid(config.record_every, batches) or watched
    kept = recorded.count(cap) + (0 if recorded is watched else watched.count(cap))
    size = kept * (len(start) + 8) * 8 * (3 + config.repeats)
    require_memory(size, "The trace", "Raise record_every, or lower the cap or the repeats.")
    schedule = config.schedule if config.schedule else CONSTANT
    method = Method(
        rule, step or 0.0, schedule, batches, config.gradient_noise, cap, stop, watched, recorded, engine
    )
    plan = Plan(config, problem, space, course, method, standardize, start, costs.run(engine, analysed))
    if step is None:
        step, needs_decay = plan.auto_step()
        schedule = COSINE if needs_decay and config.schedule is None else schedule
        plan = replace(plan, method=replace(method, step=step, schedule=schedule))
    return plan


def _check_names(config: Config, problem: Problem) -> None:
    for name in config.expect.parameters or ():
        if spelling.match(name, problem.names) is None:
            raise InputError(
                f"expect.parameters: there is no parameter {name}. {spelling.suggest(name, problem.names)}"
            )
    if config.predict and isinstance(problem, DataProblem):
        encode_rows(config.predict, problem.training.dataset.columns)


def _batches(config: Config, problem: Problem) -> Batches:
    samples = len(problem.training.rows) if isinstance(problem, DataProblem) else 1
    size = config.rows_per_update
    if size == "full" or size >= samples:
        return Batches(samples, samples, "cyclic")
    return Batches(samples, size, config.sampling)


def _cap(config: Config, batches: Batches) -> int:
    iterations, epochs = config.max_iterations, config.max_epochs
    if iterations is None and epochs is None:
        iterations, epochs = (DEFAULT_ITERATIONS, None) if batches.full else (None, DEFAULT_EPOCHS)
    caps = [] if iterations is None else [iterations]
    if epochs is not None:
        caps.append(int(batches.iterations(np.array(min(epochs, LARGEST_COUNT / batches.samples)))))
    return min(caps)


def _stop_rules(config: Config, problem: Problem, batches: Batches) -> StopRules:
    stop = config.stop
    rules = StopRules(
        loss=None if stop.loss is None else problem.sign * stop.loss,
        gap=stop.gap,
        gradient_norm=stop.gradient_norm,
        relative_gradient=stop.relative_gradient,
        loss_change=stop.loss_change,
        patience=stop.patience or StopRules.patience,
        stationary=bool(stop.stationary),
        every=_grid(stop.every, batches),
    )
    if batches.full and not rules.given and config.max_iterations is None and config.max_epochs is None:
        return replace(rules, relative_gradient=DEFAULT_RELATIVE_GRADIENT, stationary=True)
    return rules


def _grid(every: int | str | None, batches: Batches) -> grids.Grid | None:
    if isinstance(every, int):
        return grids.Every(every)
    return grids.EveryEpoch(batches) if every == "epoch" else None


def _step_or_search(config: Config, batches: Batches) -> float | str | None:
    """None when a number is still to be chosen."""
    if config.step_size != "auto":
        return config.step_size
    if config.schedule or config.gradient_noise or not (batches.full and config.rule.definition.is_plain):
        return None
    if not config.is_linear:
        return "backtracking"
    # Someone who names no method wants the answer.
    return None if config.optimizer or config.batch_size else "barzilai_borwein"


def _engine(config: Config, costs: Costs, analysed: bool, runs: int) -> EngineName:
    obstacle = None
    if callable(config.function):
        obstacle = "a Python function; write it as a formula"
    elif not config.rule.definition.is_elementwise:
        obstacle = f"the rule {config.rule.name}, which works on the whole vector; make it elementwise"
    if obstacle and config.engine == "compiled":
        raise InputError(f"engine: numba cannot compile {obstacle}, or use -s engine=numpy.")
    if config.engine != "auto":
        return cast(EngineName, config.engine)
    has_arrays = isinstance(config.data, InlineData | FrameData)
    return "numpy" if obstacle else costs.quicker_engine(analysed, runs, has_arrays)


def _start(config: Config, names: tuple[str, ...]) -> Floats:
    start = config.start
    if start == "random":
        return generator(config.seed, Stream.START).standard_normal(len(names))
    if isinstance(start, dict):
        values = {spelling.match(name, names) or name: value for name, value in start.items()}
        if unknown := next((name for name in values if name not in names), None):
            raise InputError(f"start: there is no parameter {unknown}. {spelling.suggest(unknown, names)}")
        return np.array([values.get(name, 0.0) for name in names])
    if isinstance(start, tuple) and len(start) != len(names):
        raise InputError(f"start has {len(start)} numbers. Give {len(names)}, for {spelling.listing(names)}.")
    return np.full(len(names), start or 0.0)


def _course(problem: Problem, space: Space, start: Floats, engine: EngineName, cache: Cache) -> Course:
    theta, scorer = space.scaler.from_original(start), space.scorer
    loss, gradient = Meter(engine, scorer).loss_and_gradient(theta)
    if not (math.isfinite(loss) and np.isfinite(gradient).all()):
        what = "gradient" if math.isfinite(loss) else "loss"
        point = spelling.listing(
            [f"{name} = {value:g}" for name, value in zip(problem.names, start, strict=True)], 6
        )
        raise InputError(
            f"start: the {what} is not finite at {point}: a value overflows, "
            "or lies outside the formula's domain. Choose another start."
        )
    scale = (problem.loss_at_zero if start.any() else loss) if isinstance(problem, LinearProblem) else 0.0
    return Course(space.objective, scorer, Start(theta, loss, gradient), scale, space.geometry, cache.orders)
