"""What `optimizer: auto` becomes: a method that gets to the answer."""

import numpy as np

from gdrun.arrays import Floats
from gdrun.options import Spec
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import Objective
from gdrun.solvers.solver import OPTIMIZERS, Optimizer
from gdrun.solvers.whole_vector import too_many_for_a_matrix

_EASY_CONDITION = 1000
# Beyond this many parameters, a matrix in each iteration costs more than the iterations that it saves.
_MANY = 300


def choose_optimizer(objective: Objective, start: Floats, standardize: bool) -> Spec[Optimizer]:
    if isinstance(objective, LinearObjective):
        return _for_a_linear_model(objective, standardize)
    if not objective.has_cheap_hessian:
        return _named("bfgs" if objective.size <= _MANY else "lbfgs")
    if objective.is_least_squares:
        return _named("lm")
    # All that shows of a Python function's kinks is that it is straight between them.
    has_kinks = objective.has_kinks if objective.formula else not objective.hessian(start).any()
    return _named(
        "bfgs" if has_kinks and objective.kind == "function" else "lbfgs" if _is_easy(objective) else "newton"
    )


def _for_a_linear_model(objective: LinearObjective, standardize: bool) -> Spec[Optimizer]:
    size = objective.size
    if size <= _MANY or (objective.loss.definition.piecewise and objective.has_cheap_hessian):
        return _named("lbfgs" if _is_easy(objective.variant(standardize, False, True)) else "newton")
    # A Hessian is formed once the iterations have cost as much as one, so an easy problem pays for none.
    every = 0 if too_many_for_a_matrix(objective) else 20 + size * (1 + 15 * size / len(objective.rows)) // 30
    return _named("lbfgs", hessian_every=every)


def _is_easy(objective: Objective) -> bool:
    """Whether a gradient method is as quick as Newton's. It leaves a descent to look at."""
    if not objective.is_quadratic:
        return False
    least, most = objective.extreme_curvatures(np.zeros(objective.size))
    return least * _EASY_CONDITION > most


def _named(name: str, **options: float) -> Spec[Optimizer]:
    return Spec.of(OPTIMIZERS[name], **options)
