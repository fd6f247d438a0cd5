"""What can be said of an objective without descending: whether it is convex, and its condition number."""

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.endpoint import Optimum
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import DataObjective, Objective


def is_convex(objective: Objective, points: list[Floats]) -> bool | None:
    """Of the function as the user wrote it: True if proved, False on a counterexample near `points`."""
    if objective.is_convex if objective.sign > 0 else objective.formula and objective.formula.is_convex:
        return True
    if not objective.has_cheap_hessian:
        return None
    home = objective.well_scaled
    for theta in _probes(objective, points):
        values = objective.sign * home.curvature(theta).values
        if values.min() < -1e-6 * np.abs(values).max() and np.isfinite(home.loss_at(theta)):
            return False
    return None


def _probes(objective: Objective, points: list[Floats]) -> list[Floats]:
    """The points, and others between and around them. Fewer where a Hessian is dear."""
    is_large = isinstance(objective, DataObjective) and not objective.is_small
    if is_large or objective.size > 20 or objective.formula is None:
        return points
    middle = np.mean(points, axis=0)
    reach = np.maximum(np.abs(points).max(axis=0), 1.0)
    scatter = np.random.default_rng(0).uniform(-1, 1, (12, objective.size)) * reach
    return [*points, middle, *(scatter[:4] / 4), *(middle + 2 * scatter[4:])]


def condition_number(objective: Objective, theta: Floats, optimum: Optimum | None) -> float | None:
    """Of the space descended. For a linear model it is taken at the optimum, and else at `theta`."""
    if isinstance(objective, LinearObjective):
        best = optimum.parameters if optimum and optimum.unique else None
        least, most = objective.extreme_curvatures(
            None if best is None else objective.scaler.from_original(best)
        )
    else:
        least, most = objective.extreme_curvatures(theta)
    return most / least if least > 0 else None
