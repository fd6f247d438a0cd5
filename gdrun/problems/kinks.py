"""Tells a minimum on a kink, where no gradient vanishes, from the gradients all around it."""

import numpy as np
lazy from scipy.optimize import nnls

from gdrun.arrays import Floats
from gdrun.problems.curvature import Curvature
from gdrun.problems.objectives import Objective

_MOST_PARAMETERS = 50


def is_kinked_minimum(objective: Objective, theta: Floats, scales: Floats, tolerance: float) -> bool:
    """Across the kink the slopes must cancel and rise. Along it, the loss must be at the bottom of a bowl."""
    if objective.size > _MOST_PARAMETERS:
        return False
    moves = np.random.default_rng(0).standard_normal((8 + 4 * objective.size, objective.size))
    moves = np.vstack([moves, -moves])
    points = theta + 1e-8 * scales * moves
    slopes = np.array([objective.loss_and_gradient(point)[1] for point in points]) * scales
    if not (np.isfinite(slopes).all() and (steepest := np.abs(slopes).max()) > 0):
        return False
    _, jumps, axes = np.linalg.svd((slopes - slopes[0]) / steepest, full_matrices=False)
    across, along = axes[jumps > 1e-2], axes[jumps <= 1e-2]
    if not len(across):
        return False
    # The mixture of the slopes that cancels best across the kink.
    equations = np.vstack([across @ slopes.T / steepest, np.ones(len(slopes))])
    shares, left = nnls(equations, np.append(np.zeros(len(across)), 1.0))
    loss, outwards = objective.loss_at(theta), np.vstack([moves, across, -across]) * scales
    least = min(map(objective.loss_at, theta + tolerance * outwards))
    if left > 1e-6 or least < loss - objective.rounding(theta, loss):
        return False
    hessian = sum(shares[j] * objective.hessian(points[j]) for j in np.flatnonzero(shares))
    bowl = Curvature.within(along.T, along @ (hessian * scales * scales[:, None]) @ along.T)
    slope = shares @ slopes
    is_level = (np.abs(bowl.flat @ slope) <= 1e-9 * steepest).all()
    return bool(is_level and (bowl.values >= 0).all() and np.abs(bowl.newton_step(slope)).max() <= tolerance)
