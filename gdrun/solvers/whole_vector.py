"""Makes a solver of a generator `(problem, theta, search)` that yields each new point, in plain NumPy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from gdrun.arrays import Integers
from gdrun.options import Definition, Function, Spec
from gdrun.problems.objectives import DataObjective, Objective
from gdrun.problems.problem import Point, Problem
from gdrun.solvers import auto_step
from gdrun.solvers.kernels.engines import Meter
from gdrun.solvers.line_searches import FixedStep, Search
from gdrun.solvers.sampling import Stream, generator, orders
from gdrun.solvers.solver import OPTIMIZERS, UNMEASURED, AutoStep, Iterates, Method, Optimizer, Solver, Traits


@dataclass(frozen=True, eq=False)
class _WholeVector(Optimizer):
    def solver(self, problem: Problem, methods: Sequence[Method]) -> Solver:
        return Stepwise(self.positional, problem, methods[0])

    def auto_step(self, problem: Problem, method: Method) -> AutoStep:
        return (
            AutoStep(1.0, False) if self.traits.finds_its_steps else auto_step.constant(problem, method, 1.0)
        )


def optimizer(*, search: Spec[Definition] | None, **traits: Any) -> Callable[[Function], Function]:
    """`search` is the line search of `step_size: auto`. Keyword-only parameters are the method's options."""

    def register(function: Function) -> Function:
        OPTIMIZERS[function.__name__] = _WholeVector(
            function, Traits(search=search, finds_its_steps=True)._replace(**traits)
        )
        return function

    return register


def too_many_for_a_matrix(objective: Objective) -> str | None:
    refusal = f"holds a matrix, so takes at most 10,000 parameters. Use {_lbfgs(objective)}."
    return refusal if objective.size > 10_000 else None


def _lbfgs(objective: Objective) -> str:
    return "lbfgs" if objective.penalty.is_smooth else "projected_lbfgs"


def without_a_hessian(objective: Objective) -> str | None:
    if objective.kind == "network":
        return f"needs a Hessian, which gdrun does not form for a network. Use adam or {_lbfgs(objective)}."
    return too_many_for_a_matrix(objective)


def _batches(objective: DataObjective, method: Method) -> Iterator[Integers]:
    for order in orders(objective.rows, method.batches, method.seed, method.cap, method.orders):
        for epoch in order.indices.reshape(-1, order.period):
            yield from (
                epoch[at : at + method.batches.size] for at in range(0, len(epoch), method.batches.size)
            )


class Stepwise(Solver):
    def __init__(self, function: Callable[..., Iterator[Point]], problem: Problem, method: Method) -> None:
        self._problem = replace(problem, evaluate=Meter(method.engine, problem.objective).loss_and_gradient)
        self._search: Search = method.search() if method.search else FixedStep(method)
        self._done = 0
        if method.noise:
            chance = generator(method.seed, Stream.NOISE)
            self._problem.noise = lambda: chance.normal(0.0, method.noise, (problem.objective.size,))
        if not method.batches.full and isinstance(problem.objective, DataObjective):
            self._problem.batches = _batches(problem.objective, method)
        self._points = function(self._problem, problem.start.theta, self._search, *method.optimizer.values)

    def room(self) -> int:
        return max(1, 2**17 // self._problem.objective.size)

    def advance(self, count: int, wanted: Integers) -> list[Iterates]:
        thetas, numbers = np.empty((count, self._problem.objective.size)), np.empty((count, 4))
        made = 0
        for point in islice(self._points, count):
            loss, norm = (point.loss, point.gradient_norm) if point.known else (UNMEASURED, UNMEASURED)
            thetas[made], numbers[made] = point.theta, (loss, norm, self._search.step, self._problem.epochs)
            made += 1
        self._done += made
        return [Iterates(np.arange(self._done - made, self._done) + 1, thetas[:made], *numbers[:made].T)]
