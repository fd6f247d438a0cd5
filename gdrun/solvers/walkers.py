"""Walkers hold the state between blocks, and hand each block's steps, rows and noise to a loop.

Sampled descents that differ only in their step size walk side by side, each in a lane, so that a row is
fetched once for all. A lane's numbers never depend on its neighbours. Other descents have one lane.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.caching import BoundedCache
from gdrun.problems.geometry import Geometry
from gdrun.problems.objectives import DataObjective, LinearObjective, Objective
from gdrun.solvers.kernels.engines import Meter, prepare
from gdrun.solvers.kernels.loops import full_batch_loop, sampled_loop, single_row_loop
from gdrun.solvers.method import Method, Points
from gdrun.solvers.sampling import Order, Stream, generator, orders
from gdrun.solvers.searches import SEARCHING_LOOPS, new_memory

# Keeps a block's buffers in the processor's cache.
_BLOCK_NUMBERS = 2**17
_ONES = np.ones(_BLOCK_NUMBERS)


@dataclass(frozen=True, eq=False)
class Start:
    theta: Floats
    loss: float
    gradient: Floats


@dataclass(frozen=True, eq=False)
class Course:
    """What a descent needs to know of its problem."""

    objective: Objective
    # Has the objective's full loss and gradient, perhaps from far fewer rows.
    scorer: Objective
    start: Start
    # A size for the loss that holds wherever the run starts; 0 if there is none.
    loss_scale: float
    geometry: Geometry
    orders: BoundedCache[Order]

    def is_stationary(self, theta: Floats) -> bool | None:
        """None where the geometry cannot tell."""
        place = self.geometry.place(theta, self.start.theta)
        return place.is_stationary if place.endpoint else None


class Walker(ABC):
    def __init__(self, course: Course, methods: Sequence[Method], seed: int) -> None:
        self.method = method = methods[0]
        self.done = 0
        # True once a line search finds no better point.
        self.stuck = False
        self.thetas = np.tile(course.start.theta, (len(methods), 1))
        self._size = len(course.start.theta)
        self._gradient = course.start.gradient.copy()
        # Each coordinate's states lie side by side.
        self._states = np.zeros((len(methods), self._size * method.rule.definition.states))
        self._steps = np.array([np.nan if isinstance(each.step, str) else each.step for each in methods])
        self._chance = generator(seed, Stream.NOISE) if method.noise else None

    def room(self) -> int:
        """The most updates that the next block may hold."""
        return max(1, _BLOCK_NUMBERS // (self._size + 2))

    @abstractmethod
    def advance(self, count: int, marks: Integers) -> list[Points]:
        """Make `count` updates. Each lane's points include those at the iterations in `marks`."""

    def keep(self, lanes: list[int]) -> None:
        self.thetas, self._states, self._steps = self.thetas[lanes], self._states[lanes], self._steps[lanes]

    def _factors(self, count: int) -> Floats:
        schedule = self.method.schedule
        if schedule.definition.name == "constant":
            return _ONES[:count]
        return np.asarray(schedule(np.arange(self.done, self.done + count, dtype=float), self.method.cap))

    def _noise(self, count: int) -> Floats:
        return (
            self._chance.normal(0.0, self.method.noise, (count, self._size))
            if self._chance
            else np.empty((0, 0))
        )


class _EveryPointWalker(Walker):
    """At full batch each point's loss comes with its gradient, so all are handed on."""

    _buffers: tuple[Floats, ...] = ()

    def _fresh(self, count: int) -> tuple[Floats, ...]:
        """Room for points, losses, norms and steps. It is used again, as new memory is slow to touch."""
        if not self._buffers or len(self._buffers[0]) < count:
            self._buffers = (np.empty((count, self._size)), *np.empty((3, count)))
        return tuple(buffer[:count] for buffer in self._buffers)

    def _points(self, count: int, marks: Integers) -> list[Points]:
        self.done += count
        columns = self._fresh(count)
        if len(marks) < count or not count or marks[-1] > self.done:
            return [Points(np.arange(self.done - count + 1, self.done + 1), *columns)]
        # Points whose iterations are `marks` itself are kept without a copy, so the buffers go with them.
        self._buffers = ()
        return [Points(marks, *columns)]


class FullBatchWalker(_EveryPointWalker):
    def __init__(self, course: Course, methods: Sequence[Method], seed: int) -> None:
        super().__init__(course, methods, seed)
        self._loop = prepare(self.method.engine, full_batch_loop, course.scorer, self.method.rule.definition)

    def advance(self, count: int, marks: Integers) -> list[Points]:
        points, losses, norms, steps = self._fresh(count)
        np.multiply(self._steps[0], self._factors(count), out=steps)
        self._loop(
            self.method.rule.values, self.thetas[0], self._gradient, self._states[0],
            self.done, steps, self._noise(count), points, losses, norms,
        )  # fmt: skip
        return self._points(count, marks)


class SearchingWalker(_EveryPointWalker):
    def __init__(self, course: Course, methods: Sequence[Method], seed: int) -> None:
        super().__init__(course, methods, seed)
        self._loop = prepare(self.method.engine, SEARCHING_LOOPS[str(self.method.step)], course.scorer)
        self._work = np.empty((3, self._size))
        norm, is_linear = math.hypot(*self._gradient), isinstance(course.objective, LinearObjective)
        self._memory = new_memory(self.thetas[0], course.start.loss, norm, is_convex=is_linear)

    def advance(self, count: int, marks: Integers) -> list[Points]:
        points, losses, norms, steps = self._fresh(count)
        made = self._loop(
            self.thetas[0], self._gradient, self._work, self._memory, steps, points, losses, norms
        )
        self.stuck = made < count
        return self._points(made, marks)


class SampledWalker(Walker):
    def __init__(self, course: Course, methods: Sequence[Method], seed: int) -> None:
        super().__init__(course, methods, seed)
        method, objective = self.method, course.objective
        assert isinstance(objective, DataObjective)
        make_loop = single_row_loop if method.batches.size == 1 and not method.noise else sampled_loop
        self._loop = prepare(method.engine, make_loop, objective, method.rule.definition, method.batches.size)
        self._measure = Meter(method.engine, course.scorer)
        self._orders = orders(objective.rows, method.batches, seed, method.cap, course.orders)
        self._order, self._left, self._position = Order(np.empty(0, dtype=int), 1, 0), 0, 0

    def room(self) -> int:
        if self._left == 0:
            self._order = next(self._orders)
            self._left, self._position = self._order.updates, 0
        return min(self._left, super().room() if self.method.noise else _BLOCK_NUMBERS)

    def advance(self, count: int, marks: Integers) -> list[Points]:
        method, order, factors = self.method, self._order, self._factors(count)
        points = np.empty((len(self._steps), len(marks), self._size))
        self._position = self._loop(
            method.rule.values, self.thetas, self._gradient, self._states, self.done, self._steps, factors,
            self._noise(count), order.indices, self._position, method.batches.size, order.period,
            marks, points,
        )  # fmt: skip
        steps = self._steps[:, None] * factors[marks - self.done - 1]
        measured = (each.reshape(steps.shape) for each in self._measure(points.reshape(-1, self._size)))
        self._left -= count
        self.done += count
        return [Points(marks, *lane) for lane in zip(points, *measured, steps, strict=True)]


def walker_for(course: Course, methods: Sequence[Method], seed: int) -> Walker:
    if isinstance(methods[0].step, str):
        return SearchingWalker(course, methods, seed)
    return (FullBatchWalker if methods[0].batches.full else SampledWalker)(course, methods, seed)
