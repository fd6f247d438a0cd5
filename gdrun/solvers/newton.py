"""Newton's method."""

import math
from collections.abc import Iterator

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.curvature import Curvature
from gdrun.problems.problem import Point, Problem
from gdrun.solvers.line_searches import FixedStep, Search, search_named
from gdrun.solvers.whole_vector import optimizer, without_a_hessian


@optimizer(search=search_named("wolfe"), refusal=without_a_hessian, forms_hessian=True)
def newton(problem: Problem, theta: Floats, steps: Search) -> Iterator[Point]:
    """d = H⁻¹g. Under a line search, it is safeguarded, and leaves saddles (Nocedal and Wright, 3.4)."""
    direction = _pure if isinstance(steps, FixedStep) else downhill
    point: Point | None = problem.at(theta)
    while point:
        if point := steps.search(point, direction(point, problem.curvature(point.theta)), 1.0):
            yield point


def _pure(point: Point, curvature: Curvature) -> Floats:
    """On a slope with no curvature at all, the step is endless."""
    is_endless = point.gradient.any() and not curvature.values.any()
    return point.gradient * -np.inf if is_endless else curvature.newton_step(point.gradient)


def downhill(point: Point, curvature: Curvature) -> Floats:
    """Newton's step with modified eigenvalues (Nocedal and Wright, Numerical Optimization, 3.4)."""
    values, slopes, size = np.abs(curvature.values), point.subgradient @ curvature.vectors, abs(point.loss)
    # Along a straight slope, aim to lose about the loss itself.
    stand_in = max(slopes @ slopes / (size or 1.0), 1e-10 * values.max(initial=0.0))
    lengths = -slopes / np.where(values > 0, values, stand_in or 1.0)
    if curvature.values.min(initial=0.0) < 0:
        # On a ridge no slope leads off it: go sideways by enough to gain what the rest of the step does.
        j, gain = curvature.values.argmin(), -slopes @ lengths
        if -slopes[j] * lengths[j] <= 1e-12 * gain:
            lengths[j] = math.sqrt((gain or size or 1.0) / values[j]) * (-1 if slopes[j] > 0 else 1)
    return np.asarray(curvature.vectors @ lengths)
