"""Newton's method for linear models whose loss is not least squares."""

from dataclasses import dataclass, replace

import numpy as np

from gdrun.arrays import Floats
from gdrun.data.rows import Rows
from gdrun.problems.objectives import LinearObjective

_MOST_STEPS = 400
# In the basis no curvature exceeds 1, so these bounds hold whatever the units.
_NO_CURVATURE = 1e-14
_NO_SLOPE = 1e-13


@dataclass(frozen=True, eq=False)
class Basis:
    """The directions that change the loss, as columns scaled so that the most it can curve is 1 in each."""

    vectors: Floats
    objective: LinearObjective

    def spectrum(self, theta: Floats) -> tuple[Floats, Floats]:
        """The curvatures at `theta`, and their directions as columns."""
        if self.objective.loss.definition.quadratic:
            return np.ones(self.vectors.shape[1]), self.vectors
        values, vectors = np.linalg.eigh(self.vectors.T @ self.objective.hessian(theta) @ self.vectors)
        return np.maximum(values, 0.0), self.vectors @ vectors

    def newton_step(self, theta: Floats) -> Floats | None:
        """None where the loss falls along a straight line, as Huber's does far from the data."""
        curvatures, directions = self.spectrum(theta)
        slopes = self.objective.loss_and_gradient(theta)[1] @ directions
        curved = curvatures > _NO_CURVATURE
        if np.linalg.norm(slopes[~curved]) > 1e-9 * self.slope_scale:
            return None
        return np.asarray(-directions[:, curved] @ (slopes[curved] / curvatures[curved]))

    @property
    def slope_scale(self) -> float:
        """The size of one row's slope: at most 1 for classes and δ for Huber's loss."""
        low, high = self.objective.rows.y.min(), self.objective.rows.y.max()
        return float(abs(self.objective.loss(-max(-low, high) - 1.0, high)[1]))


def minimize(basis: Basis, theta: Floats) -> tuple[Floats, bool] | None:
    """A minimum, and whether it is strict. None when the loss only levels off, as for separable classes."""
    objective, damping = basis.objective, 1e-3
    sample = 500 * len(theta) + 5000
    if len(objective.rows) > 8 * sample:
        # The many steps from afar are as good on a sample.
        few = replace(objective, rows=Rows(*objective.rows.spread(sample)))
        if (near := minimize(Basis(basis.vectors, few), theta)) and near[1]:
            theta, damping = near[0], 1e-9
    loss, gradient = objective.loss_and_gradient(theta)
    no_slope = _NO_SLOPE * basis.slope_scale
    curvatures, directions = basis.spectrum(theta)
    for _ in range(_MOST_STEPS):
        slopes = gradient @ directions
        curved = curvatures > _NO_CURVATURE
        move = directions[:, curved] @ (slopes[curved] / curvatures[curved])
        is_near = np.linalg.norm(move) <= 1e-9 * np.linalg.norm(theta) + no_slope
        if is_near and curved.all():
            return theta - move, True
        if np.linalg.norm(slopes[~curved] if is_near else slopes) <= no_slope:
            if not objective.loss.definition.classifies:
                return theta - move * is_near, bool(curved.all())
            # A penalty always leaves one minimum, however little the loss curves there.
            return (theta, True) if objective.penalty.any() else None
        trial = theta - directions @ (slopes / (curvatures + damping))
        trial_loss, trial_gradient = objective.loss_and_gradient(trial)
        is_level = trial_loss <= loss * (1 + 1e-13)
        if trial_loss < loss or (
            is_level and np.linalg.norm(trial_gradient @ directions) < np.linalg.norm(slopes)
        ):
            theta, loss, gradient, damping = trial, trial_loss, trial_gradient, damping / 10
            curvatures, directions = basis.spectrum(theta)
        else:
            damping *= 4
    return None
