"""What the three adapters share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from inspect import Parameter
from math import prod
from typing import Any

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.options import Option
from gdrun.problems.problem import Problem
from gdrun.solvers.blame import until_overflow
from gdrun.solvers.solver import Method, Solver, Traits
from gdrun.solvers.whole_vector import Stepwise, WholeVector

_NO_ITERATIONS = np.arange(0)


@dataclass(frozen=True, eq=False)
class External(WholeVector):
    """`function` is a generator that takes the library's `target` and the seed before the usual three."""

    label: str
    target: Any
    # From the target to its options.
    read_options: Callable[[Any], dict[str, Option]]

    is_bundled = False

    @property
    def name(self) -> str:
        return self.label

    @property
    def description(self) -> str:
        return " ".join(str(self.target.__doc__ or "").strip().partition("\n")[0].split())

    @property
    def code(self) -> Any:
        return self.target

    @cached_property
    def options(self) -> dict[str, Option]:
        return self.read_options(self.target)

    def solver(self, problem: Problem, methods: Sequence[Method]) -> Solver:
        points = partial(until_overflow, partial(self.function, self.target, methods[0].seed))
        begin = partial(Stepwise, points, problem, unit=problem.objective.loss_unit)
        # A first update imports and compiles, which must not count as the descent's time.
        if self.traits.takes_noise:
            begin(replace(methods[0], noise=0.0)).advance(1, _NO_ITERATIONS)
        return begin(methods[0])


def first_order(step: Parameter | None, fallback: float) -> Traits:
    """`step` is the library's learning rate, if the optimizer has one."""
    own = step.default if step and isinstance(step.default, int | float) and step.default > 0 else fallback
    return Traits(
        takes_noise=True,
        takes_kinks=True,
        may_compile=False,
        takes_step=bool(step),
        step=float(own) if step else 1.0,
    )


def with_l1(problem: Problem, theta: Floats, rows: Integers | None) -> tuple[float, Floats]:
    """The loss and gradient that a bundled rule would get."""
    (loss, gradient), penalty = problem.loss_and_gradient(theta, rows), problem.objective.penalty
    return loss, gradient + penalty.l1 / problem.unit * np.sign(theta) if penalty.has_l1 else gradient


def pieces(vector: Any, shapes: Sequence[tuple[int, ...]]) -> list[Any]:
    ends = np.cumsum(list(map(prod, shapes))).tolist()
    return [vector[end - prod(shape) : end].reshape(shape) for end, shape in zip(ends, shapes, strict=True)]
