"""Makes a solver of a generator `(problem, theta, steps)` that yields each new point, in plain NumPy."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.options import Definition, Function, Spec
from gdrun.problems.objectives import Objective
from gdrun.problems.problem import Point, Problem
from gdrun.solvers import auto_step
from gdrun.solvers.kernels.engines import Meter
from gdrun.solvers.line_searches import FixedStep, Search
from gdrun.solvers.sampling import Stream, generator, orders
from gdrun.solvers.solver import OPTIMIZERS, UNMEASURED, AutoStep, Iterates, Method, Optimizer, Solver, Traits


@dataclass(frozen=True, eq=False)
class WholeVector(Optimizer):
    def solver(self, problem: Problem, methods: Sequence[Method]) -> Solver:
        return Stepwise(self.function, problem, methods[0])

    def auto_step(self, problem: Problem, method: Method) -> AutoStep:
        return (
            AutoStep(1.0, False) if self.traits.finds_its_steps else auto_step.constant(problem, method, 1.0)
        )


def optimizer(*, search: Spec[Definition] | None, **traits: Any) -> Callable[[Function], Function]:
    """`search` is the line search of `step_size: auto`. Keyword-only parameters are the method's options."""

    def register(function: Function) -> Function:
        OPTIMIZERS[function.__name__] = WholeVector(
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


def _batches(method: Method) -> Iterator[Integers]:
    size = method.batches.size
    for order in orders(None, method.batches, method.seed, method.cap, method.orders):
        for epoch in order.indices.reshape(-1, order.period):
            # Copies, since other runs share the order.
            yield from (epoch[at : at + size].copy() for at in range(0, len(epoch), size))


class Stepwise(Solver):
    def __init__(
        self, function: Callable[..., Any], problem: Problem, method: Method, unit: float = 1.0
    ) -> None:
        self._meter, self._done = Meter(method.engine, problem.objective), 0
        self._problem = replace(problem, evaluate=self._evaluate, unit=unit)
        self._steps: Search = method.search() if method.search else FixedStep(method)
        # The last point that came without its loss, and the place for that.
        self._unmeasured: tuple[Floats, Floats] | None = None
        if method.noise:
            chance = generator(method.seed, Stream.NOISE)
            self._problem.noise = lambda: chance.normal(0.0, method.noise, (problem.objective.size,))
        if not method.batches.full:
            self._problem.drawn = partial(_batches, method)
        start, options = problem.start.theta.copy(), method.optimizer.options
        self._points: Generator[Point | Floats] = function(self._problem, start, self._steps, **options)

    def _evaluate(self, theta: Floats) -> tuple[float, Floats]:
        """Most methods go on from the point that they gave, which spares the monitor a pass."""
        loss, gradient, norm = self._meter.at(theta)
        if self._unmeasured and np.array_equal(theta, self._unmeasured[0]):
            self._unmeasured[1][:2] = loss, norm
        return loss, gradient

    def room(self) -> int:
        return max(1, 2**17 // self._problem.objective.size)

    def _next(self, count: int) -> Iterator[Point | Floats]:
        try:
            yield from islice(self._points, count)
        except Exception as error:
            self.failure = error

    def advance(self, count: int, wanted: Integers) -> list[Iterates]:
        thetas, numbers = np.empty((count, self._problem.objective.size)), np.empty((count, 4))
        made = 0
        for point in self._next(count):
            thetas[made] = point.theta if isinstance(point, Point) else point
            numbers[made] = UNMEASURED, UNMEASURED, self._steps.step, self._problem.epochs
            self._unmeasured = thetas[made], numbers[made]
            if isinstance(point, Point) and point.known and self._problem.is_exact:
                numbers[made, :2], self._unmeasured = (point.loss, point.gradient_norm), None
            made += 1
        self._done, self._unmeasured = self._done + made, None
        return [Iterates(np.arange(self._done - made, self._done) + 1, thetas[:made], *numbers[:made].T)]

    def close(self) -> None:
        self._points.close()
