"""Walkers hold a descent's state between blocks, and hand each block's steps, rows and noise to a loop."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.caching import BoundedCache
from gdrun.descent.engines import Meter, prepare
from gdrun.descent.loops import full_batch_loop, sampled_loop
from gdrun.descent.method import Method, Points
from gdrun.descent.sampling import Order, Stream, generator, orders
from gdrun.descent.searches import SEARCHING_LOOPS, new_memory
from gdrun.problems.geometry import Geometry
from gdrun.problems.objectives import DataObjective, Objective

# Keeps a block's buffers in the processor's cache.
_BLOCK_NUMBERS = 2**17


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
    def __init__(self, course: Course, method: Method, seed: int) -> None:
        self.method = method
        self.theta = course.start.theta.copy()
        self.gradient = course.start.gradient.copy()
        self.state = np.zeros((method.rule.recipe.states, len(self.theta)))
        self.done = 0
        # True once a line search finds no better point.
        self.stuck = False
        self._chance = generator(seed, Stream.NOISE) if method.noise else None

    def room(self) -> int:
        """The most updates that the next block may hold."""
        return max(1, _BLOCK_NUMBERS // (len(self.theta) + 2))

    @abstractmethod
    def advance(self, count: int, marks: Integers) -> Points:
        """Make `count` updates. The points returned include those at the iterations in `marks`."""

    def _steps(self, done: int, count: int) -> Floats:
        method = self.method
        if method.schedule.recipe.name == "constant":
            return np.full(count, method.step)
        return np.asarray(
            method.step * method.schedule(np.arange(done, done + count, dtype=float), method.cap)
        )

    def _moves(self, count: int) -> tuple[tuple[float, ...], Floats, Floats, Floats, int, Floats, Floats]:
        """The arguments that the loops with a given step share."""
        shape = (count, len(self.theta))
        noise = self._chance.normal(0.0, self.method.noise, shape) if self._chance else np.empty((0, 0))
        steps = self._steps(self.done, count)
        return self.method.rule.values, self.theta, self.gradient, self.state, self.done, steps, noise

    def _buffers(self, count: int) -> tuple[Floats, Floats, Floats]:
        return np.empty((count, len(self.theta))), np.empty(count), np.empty(count)

    def _count(self, count: int) -> Integers:
        self.done += count
        return np.arange(self.done - count + 1, self.done + 1)


class FullBatchWalker(Walker):
    def __init__(self, course: Course, method: Method, seed: int) -> None:
        super().__init__(course, method, seed)
        self._loop = prepare(method.engine, full_batch_loop, course.scorer, method.rule.recipe)

    def advance(self, count: int, marks: Integers) -> Points:
        moves, buffers = self._moves(count), self._buffers(count)
        self._loop(*moves, *buffers)
        return Points(self._count(count), *buffers, moves[-2])


class SearchingWalker(Walker):
    def __init__(self, course: Course, method: Method, seed: int) -> None:
        super().__init__(course, method, seed)
        self._loop = prepare(method.engine, SEARCHING_LOOPS[str(method.step)], course.scorer)
        self._work = np.empty((3, len(self.theta)))
        self._memory = new_memory(self.theta, course.start.loss, float(np.linalg.norm(self.gradient)))

    def advance(self, count: int, marks: Integers) -> Points:
        steps, buffers = np.empty(count), self._buffers(count)
        made = self._loop(self.theta, self.gradient, self._work, self._memory, steps, *buffers)
        self.stuck = made < count
        return Points(self._count(made), *(column[:made] for column in (*buffers, steps)))


class SampledWalker(Walker):
    def __init__(self, course: Course, method: Method, seed: int) -> None:
        super().__init__(course, method, seed)
        assert isinstance(course.objective, DataObjective)
        self._loop = prepare(method.engine, sampled_loop, course.objective, method.rule.recipe)
        self._measure = Meter(method.engine, course.scorer)
        self._orders = orders(course.objective.rows, method.batches, seed, method.cap, course.orders)
        self._order, self._left, self._position = Order(np.empty(0, dtype=int), 1, 0), 0, 0

    def room(self) -> int:
        if self._left == 0:
            self._order = next(self._orders)
            self._left, self._position = self._order.updates, 0
        return min(self._left, super().room() if self.method.noise else _BLOCK_NUMBERS)

    def advance(self, count: int, marks: Integers) -> Points:
        moves, points, order = self._moves(count), np.empty((len(marks), len(self.theta))), self._order
        steps = moves[-2][marks - self.done - 1]
        self._position = self._loop(
            *moves, order.indices, self._position, self.method.batches.size, order.period, marks, points
        )
        self._left -= count
        self.done += count
        return Points(marks, points, *self._measure(points), steps)


def walker_for(course: Course, method: Method, seed: int) -> Walker:
    if isinstance(method.step, str):
        return SearchingWalker(course, method, seed)
    return (FullBatchWalker if method.batches.full else SampledWalker)(course, method, seed)
