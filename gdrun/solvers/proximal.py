"""Methods for l1 and bounds, under which the loss has kinks and edges."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from gdrun.arrays import Floats
from gdrun.options import Count
from gdrun.problems.curvature import Curvature, newton_step_within
from gdrun.problems.problem import Point, Problem
from gdrun.solvers.line_searches import Search, search_named
from gdrun.solvers.newton import downhill
from gdrun.solvers.quasi_newton import two_loops
from gdrun.solvers.whole_vector import optimizer, without_a_hessian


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


def _newton_step(point: Point, hessian: Floats) -> Floats:
    objective, (lower, upper) = point.problem.objective, (edge - point.theta for edge in point.cell)
    # Letting in only the steepest few at a time keeps a lasso's matrices small and of full rank.
    free, is_waiting = lower < upper, (lower == 0) ^ (upper == 0)
    queue = np.argsort(-np.abs(point.subgradient) * is_waiting)[: is_waiting.sum()]
    free[queue[max(10, free.sum() - len(queue)) :]] = False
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
    point, pairs = problem.at(theta), deque[tuple[Floats, Floats]](maxlen=int(min(memory, 1e9)))
    while True:
        free, direction = np.flatnonzero(np.less(*point.cell)), np.zeros_like(theta)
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
