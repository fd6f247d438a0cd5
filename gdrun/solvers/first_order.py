"""The first-order solver: an update rule in a loop that either engine runs, on all rows or on batches."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, overload

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.data.rows import index_type
from gdrun.errors import InputError
from gdrun.options import Function
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import Objective
from gdrun.problems.problem import Point, Problem
from gdrun.solvers import auto_step
from gdrun.solvers.kernels import any_rows, lazy
from gdrun.solvers.kernels.engines import prepare, row_by_row
from gdrun.solvers.kernels.loops import full_batch_loop, sampled_loop, single_row_loop
from gdrun.solvers.line_searches import Search
from gdrun.solvers.sampling import Batches, Order, Stream, generator, orders
from gdrun.solvers.schedules import CONSTANT, factors
from gdrun.solvers.solver import (
    OPTIMIZERS,
    UNMEASURED,
    AutoStep,
    Iterates,
    Method,
    Optimizer,
    Solver,
    Traits,
    register_own,
)
from gdrun.solvers.updates import UpdateRule
from gdrun.solvers.whole_vector import Stepwise

MOST_STATES = 10
# Keeps a block's buffers in the processor's cache.
_BLOCK_NUMBERS = 2**17
_ONES, _NO_ITERATIONS = np.ones(_BLOCK_NUMBERS), np.arange(0)


@dataclass(frozen=True, eq=False)
class Rule(UpdateRule, Optimizer):
    def solver(self, problem: Problem, methods: Sequence[Method]) -> Solver:
        if methods[0].search:
            return Stepwise(_steepest_descent, problem, methods[0])
        if methods[0].engine == "compiled" and goes_row_by_row(
            methods[0].optimizer.definition, problem.objective, methods[0].batches, methods[0].noise
        ):
            return RowByRow(problem, methods, None)
        solver = (_FullBatch if methods[0].batches.full else _ByRule)(self, problem, methods)
        solver.advance(0, _NO_ITERATIONS)
        return solver

    def auto_step(self, problem: Problem, method: Method) -> AutoStep:
        return auto_step.choose(self, problem, method)

    def require_compilable(self, values: tuple[float, ...]) -> None:
        if not self.is_bundled and self.mixes_coordinates(values):
            raise InputError(
                f"engine: numba cannot compile the rule {self.name}, which works on the whole vector. "
                "Do not call it elementwise, and use -s engine=numpy."
            )


@overload
def rule(function: Function, /) -> Function: ...
@overload
def rule(
    *, states: int = 0, elementwise: bool = False, step: float | None = None
) -> Callable[[Function], Function]: ...
def rule(
    function: Any = None, /, *, states: int = 0, elementwise: bool = False, step: float | None = None
) -> Any:
    """Register `function(gradient, state, parameter, t, *, options...)` as an optimizer of the same name.

    It returns the direction d, and a tuple of `states` new states. Each update is θ ← θ − step · d.
    Say `elementwise=True` if no coordinate's update depends on another's, and long runs will be compiled.
    `step` is what `step_size: auto` means for it.
    """
    if function is None:
        return partial(rule, states=states, elementwise=elementwise, step=step)
    if not inspect.isfunction(function) or type(states) is not int or not 0 <= states <= MOST_STATES:
        raise InputError(
            f"Write @gdrun.rule(states=N), with N from 0 to {MOST_STATES}, directly above a plain function."
        )
    new = Rule(
        function,
        Traits(takes_noise=True, takes_kinks=True, effort=1 + states, may_compile=elementwise),
        states,
    )
    if fault := new.fault():
        form = (
            f". Write it as def {new.name}(gradient, state, parameter, t, *, option=0.9), "
            f"and return the direction and a tuple of {states} new state(s)."
        )
        raise InputError(f"The rule {new.name} does not work: {fault}{'' if ', line ' in fault else form}")
    register_own(new, step)
    return function


def bundled_rule(states: int, names: Iterable[str] = (), **traits: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        new = Rule(function, Traits(takes_noise=True, takes_kinks=True, effort=1 + states, **traits), states)
        OPTIMIZERS.update(dict.fromkeys(names or [new.name], new))
        return function

    return register


def goes_row_by_row(optimizer: Optimizer, objective: Objective, batches: Batches, noise: float) -> bool:
    """Whether its compiled loop is that of `RowByRow`."""
    if not isinstance(objective, LinearObjective) or batches.full or noise:
        return False
    gains = objective.rows.is_sparse or not objective.penalty.is_smooth
    return (
        optimizer.is_plain and gains
        if isinstance(optimizer, Rule)
        else optimizer.traits.batch_size is not None
    )


def _steepest_descent(problem: Problem, theta: Floats, steps: Search) -> Iterator[Point]:
    point = problem.at(theta)
    while found := steps.search(point, -point.subgradient):
        yield (point := found)


class _FirstOrder(Solver):
    """Holds the state between blocks, and hands each block's steps and noise to a loop."""

    def __init__(self, states: int, problem: Problem, methods: Sequence[Method]) -> None:
        self._method, self._done, self._size = methods[0], 0, problem.objective.size
        self._thetas = np.tile(problem.start.theta, (len(methods), 1))
        self._gradient = problem.start.gradient.copy()
        # Each coordinate's states lie side by side.
        self._states = np.zeros((len(methods), self._size * states))
        self._steps = np.array([each.step for each in methods], np.float64)
        self._chance = generator(self._method.seed, Stream.NOISE) if self._method.noise else None

    def room(self) -> int:
        return max(1, _BLOCK_NUMBERS // (self._size + 2))

    def keep(self, lanes: list[int]) -> None:
        self._thetas, self._states, self._steps = self._thetas[lanes], self._states[lanes], self._steps[lanes]

    def _factors(self, count: int) -> Floats:
        schedule, k = self._method.schedule, self._done
        if schedule == CONSTANT:
            return _ONES[:count]
        return factors(schedule, np.arange(k, k + count, dtype=float), self._method.cap)

    def _noise(self, count: int) -> Floats:
        if self._chance is None:
            return np.empty((0, 0))
        return self._chance.normal(0.0, self._method.noise, (count, self._size))


class _FullBatch(_FirstOrder):
    def __init__(self, rule: Rule, problem: Problem, methods: Sequence[Method]) -> None:
        super().__init__(rule.states, problem, methods)
        self._loop = prepare(self._method.engine, full_batch_loop, problem.objective.compact, rule)
        # Used again for each block, as new memory is slow to touch.
        most = min(self.room(), self._method.cap)
        self._buffers = (np.empty((most, self._size)), *np.empty((3, most)))

    def advance(self, count: int, wanted: Integers) -> list[Iterates]:
        points, losses, norms, steps = (buffer[:count] for buffer in self._buffers)
        np.multiply(self._steps[0], self._factors(count), out=steps)
        self._loop(
            self._method.optimizer.values, self._thetas[0], self._gradient, self._states[0],
            self._done, steps, self._noise(count), points, losses, norms,
        )  # fmt: skip
        iterations = np.arange(self._done + 1, self._done + count + 1)
        self._done += count
        return [Iterates(iterations, points, losses, norms, steps, iterations.astype(np.float64))]


class _Sampled(_FirstOrder):
    """A lane's numbers never depend on its neighbours."""

    def __init__(self, states: int, problem: Problem, methods: Sequence[Method]) -> None:
        super().__init__(states, problem, methods)
        method, chosen = self._method, problem.objective.chosen
        self._orders = orders(chosen, method.batches, method.seed, method.cap, method.orders)
        self._order = Order(
            np.empty(0, index_type(method.batches.samples) if chosen is None else chosen.dtype), 1, 0
        )
        self._left = self._position = 0

    def room(self) -> int:
        if self._left == 0:
            self._order = next(self._orders)
            self._left, self._position = self._order.updates, 0
        return min(self._left, super().room() if self._method.noise else _BLOCK_NUMBERS)

    @abstractmethod
    def _update(self, factors: Floats, batches: tuple[Any, ...], wanted: Integers, points: Floats) -> int:
        """Writes each lane's `wanted` points, and returns the new position in the order."""

    def advance(self, count: int, wanted: Integers) -> list[Iterates]:
        method, factors = self._method, self._factors(count)
        points = np.empty((len(self._steps), len(wanted), self._size))
        batches = self._order.indices, self._position, method.batches.size, self._order.period
        self._position = self._update(factors, batches, wanted, points)
        steps, epochs = self._steps[:, None] * factors[wanted - self._done - 1], method.batches.epochs(wanted)
        self._left -= count
        self._done += count
        lanes = zip(points, *np.full((2, *steps.shape), UNMEASURED), steps, strict=True)
        return [Iterates._make((wanted, *lane, epochs)) for lane in lanes]


class _ByRule(_Sampled):
    """A row is fetched once for all lanes."""

    def __init__(self, rule: Rule, problem: Problem, methods: Sequence[Method]) -> None:
        super().__init__(rule.states, problem, methods)
        method = self._method
        make_loop = single_row_loop if method.batches.size == 1 and not method.noise else sampled_loop
        self._loop = prepare(method.engine, make_loop, problem.objective, rule, method.batches.size)

    def _update(self, factors: Floats, batches: tuple[Any, ...], wanted: Integers, points: Floats) -> int:
        position: int = self._loop(
            self._method.optimizer.values, self._thetas, self._gradient, self._states, self._done,
            self._steps, factors, self._noise(len(factors)), *batches, wanted, points,
        )  # fmt: skip
        return position


class RowByRow(_Sampled):
    """Proximal steps on a linear model, with or without a memory of each row's slope."""

    def __init__(self, problem: Problem, methods: Sequence[Method], remember: lazy.Remember | None) -> None:
        super().__init__(0, problem, methods)
        assert isinstance(problem.objective, LinearObjective)
        form, self._data = any_rows.describe(problem.objective)
        self._loop = row_by_row(self._method.engine, form)
        self._lanes = [lazy.State.at(theta, self._data, remember) for theta in self._thetas]
        self.advance(0, _NO_ITERATIONS)

    def keep(self, lanes: list[int]) -> None:
        self._lanes, self._steps = [self._lanes[lane] for lane in lanes], self._steps[lanes]

    def _update(self, factors: Floats, batches: tuple[Any, ...], wanted: Integers, points: Floats) -> int:
        every = self._method.batches.per_pass * self._method.batches.with_snapshots
        for state, step, kept in zip(self._lanes, self._steps, points, strict=True):
            position: int = self._loop(
                self._data, state, self._done, step * factors, every, *batches, wanted, kept
            )
        return position
