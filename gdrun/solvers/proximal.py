"""Methods for l1 and bounds, under which the loss has kinks and edges."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

import numpy as np

from gdrun.arrays import Flags, Floats, norm
from gdrun.options import Count
from gdrun.problems.curvature import Curvature, newton_step_within
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import Objective
from gdrun.problems.problem import Point, Problem
from gdrun.solvers.line_searches import Search, search_named, wolfe
from gdrun.solvers.newton import downhill
from gdrun.solvers.quasi_newton import two_loops
from gdrun.solvers.whole_vector import optimizer, without_a_hessian

# Of the columns, the most that a working set copies.
_LARGEST_SHARE = 0.3


def _fista_limit() -> float:
    return 4 / 3


@optimizer(search=None, takes_kinks=True, finds_its_steps=False, stability=_fista_limit)
def fista(problem: Problem, theta: Floats, steps: Search) -> Iterator[Point]:
    """Proximal steps from a point ahead, with Nesterov's momentum (Beck and Teboulle, 2009)."""
    ahead, t = theta, 1.0
    for step in steps:
        gradient = problem.loss_and_gradient(ahead)[1]
        before, theta = theta, problem.prox(ahead - step * gradient, step)
        t_before, t = t, (1 + (1 + 4 * t * t) ** 0.5) / 2
        ahead = theta + (t_before - 1) / t * (theta - before)
        yield problem.at(theta)


@optimizer(search=search_named("wolfe"), takes_kinks=True, refusal=without_a_hessian, forms_hessian=True)
def projected_newton(problem: Problem, theta: Floats, steps: Search) -> Iterator[Point]:
    """Newton's steps for the parameters that no bound or l1 holds, and up to the next (Bertsekas, 1982)."""
    point, idle = problem.at(theta), 0
    while idle < 3:
        hessian = problem.hessian(point.theta)
        found = steps.search(point, _newton_step(point, hessian), 1.0) or _way_off(point, hessian, steps)
        if found is None:
            return
        yield found
        # On a level floor, rounding alone would keep it wandering.
        gain = abs(point.subgradient @ (found.theta - point.theta)) + abs(
            found.subgradient @ (found.theta - point.theta)
        )
        point, idle = (
            found,
            (idle + 1) * bool(gain < problem.objective.rounding(found.theta, found.loss) / 1000),
        )


def _let_in(point: Point, least: int, most: int) -> Flags:
    """Freeing only the steepest few at a time keeps a lasso's matrices small and of full rank."""
    lower, upper = point.cell
    free, queue = lower < upper, np.flatnonzero((lower == point.theta) ^ (upper == point.theta))
    queue = queue[np.argsort(-np.abs(point.subgradient[queue]))]
    free[queue[min(max(least, free.sum() - len(queue)), most) :]] = False
    return free


def _newton_step(point: Point, hessian: Floats) -> Floats:
    objective, (lower, upper) = point.problem.objective, (edge - point.theta for edge in point.cell)
    free = _let_in(point, 10, objective.size)
    direction, rounding = np.zeros_like(lower), objective.rounding(point.theta, point.loss)
    model = hessian[np.ix_(free, free)], point.subgradient[free]
    direction[free] = newton_step_within(*model, lower[free], upper[free], rounding)
    return objective.aligned(direction)


def _way_off(point: Point, hessian: Floats, steps: Search) -> Point | None:
    """Where Newton's step gains nothing: down the slope, or else off a saddle."""
    found, free = steps.search(point, -point.subgradient), np.less(*point.cell)
    if found or point.problem.objective.is_convex:
        return found
    curvature = Curvature.of(np.where(np.outer(free, free), hessian, 0.0))
    return steps.search(point, downhill(point, curvature) * free, 1.0) if curvature.values.min() < 0 else None


@optimizer(search=search_named("wolfe"), takes_kinks=True)
def projected_lbfgs(problem: Problem, theta: Floats, steps: Search, *, memory: Count = 10) -> Iterator[Point]:
    """L-BFGS for the parameters that no bound or l1 holds, projected on to their sides (Schmidt, 2010)."""
    return _lbfgs_from(problem.at(theta), steps, memory)


def _lbfgs_from(point: Point, steps: Search, memory: float = 10) -> Iterator[Point]:
    pairs = deque[tuple[Floats, Floats]](maxlen=int(min(memory, 1e9)))
    while True:
        free, direction = np.flatnonzero(np.less(*point.cell)), np.zeros_like(point.theta)
        seen = [(s, y) for s, y in ((s[free], y[free]) for s, y in pairs) if s @ y > 0]
        direction[free] = -two_loops(point.subgradient[free], seen)
        found = steps.search(point, direction, 1.0) if seen else None
        if found is None:  # start afresh
            pairs.clear()
            found = steps.search(point, -point.subgradient)
        if found is None:
            return
        yield found
        pairs.append((found.theta - point.theta, found.gradient - point.gradient))
        point = found


def without_working_sets(objective: Objective) -> str | None:
    is_lasso = objective.penalty.has_l1 and not objective.penalty.has_bounds
    if isinstance(objective, LinearObjective) and objective.outputs == 1 and is_lasso:
        return None
    return "needs l1 on a linear model with one score for each row, and no bounds. Use projected_lbfgs."


@optimizer(search=None, takes_kinks=True, takes_step=False, refusal=without_working_sets)
def working_set(problem: Problem, theta: Floats, steps: Search) -> Iterator[Point]:
    """`projected_lbfgs` on only the columns that matter most so far (Massias and others, 2018)."""
    point, objective = problem.at(theta), problem.objective
    assert isinstance(objective, LinearObjective)
    most = int(_LARGEST_SHARE * objective.size)
    while (count := int(np.count_nonzero(point.theta))) < 0.8 * most:
        among = _let_in(point, 250, most - count)
        among[: objective.scaler.intercept] = True
        narrow, end = objective.among(among), None
        part = Problem.of(narrow, point.theta[among])
        # To go far below the slope that is left outside would be in vain.
        goal = max(0.03 * norm(point.subgradient[~among]), 0.005 * point.gradient_norm)
        for end in islice(_lbfgs_from(Point(part, part.start.theta, part.start[1:]), wolfe()), 30):
            if end.gradient_norm <= goal:
                break
        problem.epochs += (1 + part.epochs) * narrow.rows.cells / max(objective.rows.cells, 1)
        if end is None:
            return
        theta = np.zeros_like(theta)
        theta[among] = end.theta
        yield (point := problem.at(theta))
    # So many columns matter that picking them out gains nothing, and many iterations may lie ahead.
    if objective.has_cheap_hessian:
        problem.evaluate = objective.compressed.loss_and_gradient
    yield from _lbfgs_from(point, wolfe())
