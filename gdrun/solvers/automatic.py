"""What `optimizer: auto` becomes: a method that gets to the answer."""

import numpy as np

from gdrun.arrays import Floats
from gdrun.options import Spec
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import Objective
from gdrun.problems.preconditioner import sample_size
from gdrun.solvers.proximal import without_working_sets
from gdrun.solvers.solver import OPTIMIZERS, Optimizer
from gdrun.solvers.whole_vector import too_many_for_a_matrix

_EASY_CONDITION = 1000
# Beyond this many parameters, a matrix in each iteration costs more than the iterations that it saves.
_MANY = 300
# And beyond this many cells, a matrix from a sample of the rows does nearly as well.
_MANY_CELLS, _SKETCHES = 2**20, 3


def choose_optimizer(objective: Objective, start: Floats, standardize: bool) -> Spec[Optimizer]:
    if objective.kind == "network":
        return _named("adam")
    if not objective.penalty.is_smooth:
        if objective.kind == "model" and objective.is_least_squares and not objective.penalty.has_l1:
            return _named("lm")
        is_small = objective.has_cheap_hessian and objective.size <= 3 * _MANY and not objective.has_kinks
        if is_small:
            return _named("projected_newton")
        return _named("projected_lbfgs" if without_working_sets(objective) else "working_set")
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
    size, rows, loss = objective.size, objective.rows, objective.loss.definition
    sample = 0 if loss.piecewise or loss.quadratic else sample_size(objective)
    is_tall = 0 < 4 * sample < len(rows) and len(rows) * size > _MANY_CELLS
    if objective.has_cheap_hessian and (loss.piecewise or (size <= _MANY and not is_tall)):
        return _named("lbfgs" if _is_easy(objective.variant(standardize, False, True)) else "newton")
    # A Hessian is formed once the iterations have cost as much as one, so an easy problem pays for none.
    sparsity = len(rows) * rows.width / max(rows.cells, 1)
    every = 20 + size * (1 + 15 * size / len(rows)) * max(1.0, sparsity / 10) // 30
    is_plain = objective.outputs == 1 and not rows.is_sparse and not too_many_for_a_matrix(objective)
    # With few rows, those near the boundary set the curvature, and no diagonal comes near it.
    gains = sample or (rows.is_sparse and len(rows) > rows.width and not loss.piecewise)
    return _named(
        "lbfgs",
        hessian_every=every if is_plain or objective.has_cheap_hessian else 0,
        sketches=_SKETCHES if gains else 0,
    )


def _is_easy(objective: Objective) -> bool:
    """Whether a gradient method is as quick as Newton's. It leaves a descent to look at."""
    if not objective.is_quadratic:
        return False
    least, most = objective.extreme_curvatures(np.zeros(objective.size))
    return least * _EASY_CONDITION > most


def _named(name: str, **options: float) -> Spec[Optimizer]:
    return Spec.of(OPTIMIZERS[name], **options)
