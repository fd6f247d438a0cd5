"""The engine for short runs: the loops run in Python, on NumPy vectors."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.problems.objectives import Objective
from gdrun.solvers.kernels.loops import Loop, Parts
from gdrun.solvers.updates import UpdateRule


def prepare(make_loop: Callable[[Parts], Loop], objective: Objective, rule: UpdateRule) -> Loop:
    """The loop, bound to its objective."""
    return partial(make_loop(vector_parts(rule, objective)), objective)


def vector_parts(rule: UpdateRule, objective: Objective) -> Parts:
    direction_of = rule.on_vectors

    def update(
        options: tuple[float, ...], theta: Floats, gradient: Floats, state: Floats, step: float, t: float
    ) -> None:
        slots = state.reshape(len(theta), -1).T if len(state) else state
        direction, new_state = direction_of(gradient, tuple(slots), theta, t, *options)
        move = step * direction
        if new_state:
            slots[:] = new_state
        theta -= move

    penalty, unit = objective.penalty, objective.loss_unit

    def update_in_full(
        options: tuple[float, ...], theta: Floats, gradient: Floats, state: Floats, step: float, t: float
    ) -> None:
        """Plain descent takes a proximal step. Any other rule follows sign(θ) for l1, and is projected."""
        if penalty.has_l1 and not rule.is_plain:
            gradient = gradient + penalty.l1 * np.sign(theta)
        update(options, theta, gradient / unit, state, step, t)
        theta[:] = penalty.prox(theta, step / unit * rule.is_plain)

    parts = Parts(_evaluate, _batch_gradient, update, np.dot, _combine, np.copyto)
    if penalty.is_smooth and unit == 1:
        return parts
    return parts._replace(update=update_in_full, subgradient=penalty.subgradient)


def _evaluate(objective: Objective, theta: Floats, gradient: Floats) -> float:
    return objective.evaluate(theta, gradient)


def _batch_gradient(
    objective: Objective, indices: Integers, first: int, last: int, theta: Floats, gradient: Floats
) -> None:
    objective.batch_gradient(indices[first:last], theta, gradient)


def _combine(out: Floats, a: Floats, factor: float, b: Floats) -> None:
    np.add(a, factor * b, out=out)
