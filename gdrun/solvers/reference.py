"""Finds what runs are measured against: the optimum of a convex objective, or a local minimum of another."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.endpoint import Optimum, locate
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import DataObjective, Objective
from gdrun.problems.problem import Point, Problem
from gdrun.solvers.automatic import choose_optimizer
from gdrun.solvers.least_squares import lm
from gdrun.solvers.line_searches import wolfe
from gdrun.solvers.newton import newton
from gdrun.solvers.proximal import projected_newton

MOST_STEPS, _SKETCHED_STEPS = 400, 20
_MOST_KINKED_PARAMETERS = 20


class Reference(NamedTuple):
    optimum: Optimum | None = None
    # True only with a proof.
    is_separable: bool = False


def find_minimum(objective: Objective, start: Floats | None, may_go_on: Callable[[], bool]) -> Reference:
    """From `start`, in original units, or from a neutral point. `may_go_on` is asked after each step."""
    home = objective.well_scaled
    theta = home.penalty.project(np.zeros(home.size) if start is None else home.scaler.from_original(start))
    if isinstance(home, LinearObjective) and not home.can_be_analysed:
        return _without_a_matrix(home, theta, may_go_on)
    if home.is_convex and not home.is_smooth:
        return Reference(_among_kinks(home, theta, may_go_on))
    if isinstance(home, LinearObjective) and (method := choose_optimizer(home, theta, True)).options.get(
        "sketches"
    ):
        # The way there needs no true Hessian, unless it takes so long that Newton's method had better go on.
        problem = Problem.of(home, theta)
        point, goal = problem.at(theta), 1e-9 * problem.at(theta).gradient_norm
        for point in islice(method(problem, theta, wolfe()), _SKETCHED_STEPS):
            if point.gradient_norm <= goal or not may_go_on():
                break
        if point.gradient_norm <= goal and any(found := _conclusion(home, point.theta, theta, True)):
            return found
        theta = point.theta
    return _search(home, theta, may_go_on)


def descent(objective: Objective, theta: Floats, most: int) -> Iterator[Point]:
    problem, penalty = Problem.of(objective, theta), objective.penalty
    points = (newton if penalty.is_smooth else projected_newton)(problem, theta, wolfe(c2=0.1))
    if objective.kind == "model" and objective.is_least_squares and not penalty.has_l1:
        points = lm(problem, theta, wolfe())
    return islice(points, most)


def _without_a_matrix(objective: LinearObjective, theta: Floats, may_go_on: Callable[[], bool]) -> Reference:
    """The loss is taken for the least once a quasi-Newton method leaves next to no slope."""
    if objective.is_plainly_separable:
        return Reference(is_separable=True)
    problem = Problem.of(objective, theta)
    method = choose_optimizer(objective, theta, True)
    point = problem.at(theta)
    first, curvature = point.gradient_norm, objective.least_curvature

    def is_flat(point: Point, share: float) -> bool:
        """Under l2, the gradient bounds what is left to gain."""
        return point.gradient_norm <= max(share * first, math.sqrt(1e-13 * abs(point.loss) * curvature))

    for count, point in enumerate(islice(method(problem, theta, wolfe()), 25 * MOST_STEPS)):
        if is_flat(point, 1e-9) or (count % 25 == 0 and not may_go_on()):
            break
    if objective.is_separated_by(point.theta):
        return Reference(is_separable=True)
    if not is_flat(point, 1e-7):
        return Reference()
    unique = bool(objective.penalty.l2.any()) or None
    return Reference(
        Optimum(point.loss, objective.aligned(objective.scaler.to_original(point.theta)), unique)
    )


def _search(objective: Objective, start: Floats, may_go_on: Callable[[], bool]) -> Reference:
    theta, loss = start, math.inf
    for count, point in enumerate(descent(objective, start, MOST_STEPS), 1):
        if not (may_go_on() and math.isfinite(point.loss)):
            return Reference()
        has_settled = (np.abs(point.theta - theta) <= 1e-10 * np.abs(point.theta - start)).all()
        is_level = bool(has_settled or loss - point.loss <= 1e-10 * abs(point.loss))
        theta, loss = point.theta, point.loss
        if (is_level or count % 16 == 0) and any(found := _conclusion(objective, theta, start, is_level)):
            return found
    return _conclusion(objective, theta, start, True)


def _conclusion(objective: Objective, theta: Floats, start: Floats, is_level: bool) -> Reference:
    if objective.is_separated_by(theta):
        return Reference(is_separable=True)
    end = locate(objective, theta, start) if is_level else None
    if end is None or end.kind != "minimum" or end.nearest is None:
        return Reference()
    theta, unique = end.nearest, end.is_isolated
    if not isinstance(objective, DataObjective):
        return Reference(_tidy(objective, theta, start, unique))
    is_penalized = objective.penalty.shrinks or objective.penalty.has_bounds
    if objective.loss.definition.target != "number" and not (unique or is_penalized):
        return Reference()  # a weight may be on its way to infinity
    loss = objective.loss_at(theta)
    # All that is left of an exact fit is rounding.
    loss *= not objective.is_nonnegative or loss > objective.rounding(theta, 0.0)
    if isinstance(objective, LinearObjective):
        is_determined = objective.decomposition.is_full_rank or not objective.penalty.is_smooth
        theta, unique = objective.given_penalty.project(objective.shortest(theta)), unique and is_determined
    return Reference(Optimum(loss, theta, unique))


def _tidy(objective: Objective, theta: Floats, start: Floats, unique: bool | None) -> Optimum:
    """With 0 for a parameter that is only rounding away from it."""
    sizes = np.maximum(np.abs(start), np.abs(theta).max() or 1.0)
    zeroed = objective.penalty.project(np.where(np.abs(theta) < 1e-9 * sizes, 0.0, theta))
    theta = min((zeroed, theta), key=lambda each: np.nan_to_num(objective.loss_at(each), nan=np.inf))
    return Optimum(objective.loss_at(theta), theta, unique)


def _among_kinks(objective: Objective, start: Floats, may_go_on: Callable[[], bool]) -> Optimum | None:
    """Newton's steps stick at a kink. The ellipsoid method needs only slopes, and cuts ever closer."""
    size, centre = objective.size, start
    for point in descent(objective, start, 30):
        centre = point.theta
    if size > _MOST_KINKED_PARAMETERS:
        return (
            None
            if Problem.of(objective, centre).at(centre).gradient_norm
            else _tidy(objective, centre, start, None)
        )
    radii = 1e4 * (np.abs(centre) + np.abs(start) + 1)
    theta, best, least, axes = centre, centre, objective.loss_at(centre), np.diag(radii)
    stretch = size / math.sqrt(size * size - 1) if size > 1 else 1.0
    for cut in range(100 * size * size):
        if cut % (size * size) == 0 and not may_go_on():
            return None
        loss, gradient = objective.loss_and_gradient(theta)
        if (outside := theta - objective.penalty.project(theta)).any():
            loss, gradient = least, outside
        best, least = (theta, loss) if loss < least else (best, least)
        # Outside the domain, cut towards a point inside.
        normal = (gradient if math.isfinite(loss + gradient.sum()) else (theta - best) / radii**2) @ axes
        if not 0 < (length := float(np.linalg.norm(normal))) < math.inf:
            break
        move = axes @ normal / length
        theta = theta - move / (size + 1)
        axes = stretch * axes + np.outer(move, normal / length) * (size / (size + 1) - stretch)
    is_inside = np.abs(best).max() < 1e100 and np.linalg.norm((best - centre) / radii) < 0.5
    return _tidy(objective, best, start, None) if is_inside and math.isfinite(least) else None
