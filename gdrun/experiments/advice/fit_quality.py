"""Signs that a fit, though at a minimum, may not be the one that was wanted."""

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.objectives import DataObjective


def explained(objective: DataObjective, loss: float, parameters: Floats) -> float:
    """The share of a constant's loss that is gone, beyond what so many parameters gain by chance."""
    count, constant = len(objective.rows), objective.constant_loss - objective.floor
    if not objective.rows.target_moments[1]:
        return 1.0
    # With hardly more rows than parameters, chance gains nearly all, and nothing can be told.
    # A penalty leaves chance less room, and is itself no misfit.
    is_free = count > 4 * objective.size and not objective.penalty.shrinks
    chance = (count - 1) / (count - objective.size) if is_free else 1.0
    return float(1 - (loss - objective.penalty.value(parameters) - objective.floor) / constant * chance)


def leaves_a_pattern(objective: DataObjective, theta: Floats) -> bool:
    """Whether the residuals are large, or alike in rows that are neighbours along some column."""
    x, y = objective.rows.spread(1000)
    residuals = objective.loss(objective.scores(theta, x)[0], y)[1]
    square = residuals @ residuals
    # Durbin and Watson's statistic is about 2 ± 2/√n for noise.
    steps = np.diff(residuals[np.argsort(x, axis=0)], axis=0)
    is_smooth = (steps * steps).sum(axis=0).min() < max(1.2, 2 - 5 / len(y) ** 0.5) * square
    return bool(square > 1e-12 * len(y) * y.var() and (is_smooth or square > 0.05 * len(y) * y.var()))
