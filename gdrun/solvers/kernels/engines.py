"""Picks the engine that runs a loop. numba is imported only when a loop is compiled."""

from collections.abc import Callable

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.objectives import DataObjective, Objective
from gdrun.solvers.kernels import numpy_engine
from gdrun.solvers.kernels.any_rows import Form
from gdrun.solvers.kernels.lazy import lazy_loop
from gdrun.solvers.kernels.loops import Loop, Parts, measuring_loop
from gdrun.solvers.solver import EngineName
from gdrun.solvers.updates import UpdateRule
lazy from gdrun.solvers.kernels import compiled

_NO_RULE = UpdateRule(lambda gradient, state, parameter, t: (gradient, ()), 0)


def has_kernel(objective: Objective, is_sampled: bool) -> bool:
    """Whether a rule's loop can be compiled. Elsewhere the products of NumPy and SciPy are as quick."""
    if objective.kind == "network" or not objective.penalty.is_smooth:
        return is_sampled and objective.penalty.is_smooth
    is_usual = not isinstance(objective, DataObjective) or (
        objective.outputs == 1 and not objective.rows.is_sparse
    )
    return is_usual or (is_sampled and objective.kind == "linear")


def row_by_row(engine: EngineName, form: Form) -> Loop:
    return lazy_loop(form) if engine == "numpy" else compiled.row_by_row(form)


def prepare(
    engine: EngineName,
    make_loop: Callable[[Parts], Loop],
    objective: Objective,
    rule: UpdateRule,
    batch_size: int | None = None,
) -> Loop:
    """The loop, bound to its objective. `batch_size` is for sampled loops."""
    if engine == "numpy" or not has_kernel(objective, batch_size is not None):
        return numpy_engine.prepare(make_loop, objective, rule)
    return compiled.prepare(make_loop, objective, rule, batch_size)


class Meter:
    """Gives the full-data loss and gradient norm at many points."""

    def __init__(self, engine: EngineName, objective: Objective) -> None:
        self._loop = prepare(engine, measuring_loop, objective.compact, _NO_RULE)
        # Compiles it now, before any clock starts.
        self(np.empty((0, objective.size)))

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        losses, norms = np.empty((2, len(points)))
        self._loop(np.ascontiguousarray(points), np.empty(points.shape[1]), losses, norms)
        return losses, norms

    def at(self, theta: Floats) -> tuple[float, Floats, float]:
        """The loss, the gradient and its norm."""
        gradient, numbers = np.empty_like(theta), np.empty((2, 1))
        self._loop(theta[None], gradient, *numbers)
        return float(numbers[0, 0]), gradient, float(numbers[1, 0])

    def loss_and_gradient(self, theta: Floats) -> tuple[float, Floats]:
        return self.at(theta)[:2]
