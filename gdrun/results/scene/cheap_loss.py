"""The loss in a form that is cheap to evaluate at thousands of points, in original units."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.linear import LinearObjective
from gdrun.problems.model import Model
from gdrun.problems.objectives import MOST_PARAMETERS, DataObjective, Objective

_MOST_ROWS, _MOST_CELLS, _SCORES_AT_ONCE = 2000, 400_000, 2**16
_FEWEST_POINTS, _MOST_POINTS = 21, 41


class CheapLoss(NamedTuple):
    # A row of parameters per point -> the loss at each; NaN outside the function's domain.
    at: Callable[[Floats], Floats]
    # False when it sees only some of the rows.
    exact: bool = True
    # Where each point costs a call of its own: the points along each side of a grid.
    side: int = 0
    is_formula: bool = False
    # Where `at` is not exact: the gradient on all the rows.
    gradient: Callable[[Floats], Floats] | None = None

    @property
    def costly(self) -> bool:
        return bool(self.side)


def sample_of(objective: DataObjective) -> tuple[Floats, Floats]:
    """The rows stay sparse if the model can take them so."""
    rows = objective.rows
    most = min(_MOST_ROWS, max(200, _MOST_CELLS * len(rows) // max(rows.cells, 1)))
    x, y = rows.spread(most, objective.takes_sparse)
    return x.astype(np.float64), y.copy()


def cheap_loss(objective: Objective) -> CheapLoss:
    formula, sign = objective.formula, objective.sign
    if isinstance(objective, DataObjective):
        return _on_rows(objective)
    if formula:
        return CheapLoss(
            lambda points: np.full(len(points), formula.value(points.T), np.float64), is_formula=True
        )
    return CheapLoss(
        lambda points: sign * np.array(list(map(objective.well_scaled.loss_at, points))), side=_FEWEST_POINTS
    )


def _on_rows(objective: DataObjective) -> CheapLoss:
    if isinstance(objective, LinearObjective):
        objective = objective.variant(False, False, compress=objective.has_cheap_hessian).compact
    (x, y), model = sample_of(objective), Model.of(objective)

    def loss_at(points: Floats) -> Floats:
        parts = np.array_split(points, 1 + len(points) * len(y) // _SCORES_AT_ONCE)
        means = [objective.loss(model.scores(part, x), y)[0].mean(axis=1) for part in parts]
        return np.asarray(np.concatenate(means) + objective.penalty.value(points))

    def one_by_one(points: Floats) -> Floats:
        means = [objective.loss(model.scores(point, x), y)[0].mean() for point in points]
        return np.asarray(means + objective.penalty.value(points))

    def gradient(theta: Floats) -> Floats:
        return objective.penalty.subgradient(theta, objective.loss_and_gradient(theta)[1])

    is_exact = len(y) == len(objective.rows)
    if objective.kind != "network" and objective.outputs == 1 and objective.size <= MOST_PARAMETERS:
        return CheapLoss(loss_at, is_exact, gradient=gradient)
    side = np.clip((2e9 / len(y) / objective.size) ** 0.5, _FEWEST_POINTS, _MOST_POINTS)
    return CheapLoss(one_by_one, is_exact, int(side), gradient=gradient)
