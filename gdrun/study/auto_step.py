"""Chooses a step that works, for any rule, from the problem's curvature and the rule's own behaviour."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gdrun.data.rows import Rows
from gdrun.descent.registry import Rule
from gdrun.descent.sampling import Batches
from gdrun.descent.walkers import Course
from gdrun.options import Chosen
from gdrun.problems.linear import LinearGeometry, estimate_largest_curvature
from gdrun.problems.objectives import DataObjective, LinearObjective
from gdrun.problems.problem import Space


class AutoStep(NamedTuple):
    size: float
    needs_decay: bool


class Response(NamedTuple):
    """How a rule answers a steady gradient. Measuring it lets a user's rule have an `auto` step too."""

    # True when its direction does not grow with the gradient, as Adam's does not.
    adaptive: bool
    first: float
    last: float
    # True when its direction shrinks by itself, as AdaGrad's does.
    fades: bool


@lru_cache(maxsize=128)
def response_of(rule: Chosen[Rule]) -> Response:
    if rule.recipe.is_plain:
        return Response(False, 1.0, 1.0, False)
    gradient, zeros, sizes = np.array([1.0, 1e3]), np.zeros(2), {}
    state = (zeros,) * rule.recipe.states
    for t in range(1, 801):
        direction, state = rule(gradient, state, zeros, float(t))
        if t in (1, 400, 800):
            sizes[t] = np.abs(np.nan_to_num(direction + zeros))
    adaptive = bool(sizes[800][1] < 500 * sizes[800][0])
    first, middle, last = (float(size[1] if adaptive else size[0]) for size in sizes.values())
    return Response(adaptive, first or last or 1.0, last or first or 1.0, last < 0.8 * middle)


def choose(
    space: Space, course: Course, rule: Chosen[Rule], batches: Batches, cap: int, noise: float
) -> AutoStep:
    response, noisy = response_of(rule), noise > 0 or not batches.full
    if response.adaptive:
        distance = _distance(space, course)
        if response.fades:
            return AutoStep(_usable(distance / 2 / response.first), False)
        share = min(0.1, max(10 / max(cap, 1), 0.3 / math.sqrt(max(cap, 1))))
        return AutoStep(_usable(distance * share / min(response.first, response.last)), True)
    curvature = _curvature(space, course, batches)
    if noisy:
        return AutoStep(_usable(1 / (curvature * response.last)), True)
    # Momentum can circle for ever on a loss that is not quadratic, unless the step shrinks.
    objective = course.objective
    may_circle = isinstance(objective, LinearObjective) and not objective.loss.recipe.quadratic
    return AutoStep(_usable(1 / (curvature * max(1.0, response.first))), may_circle and response.last > 1.5)


def _usable(step: float) -> float:
    """Rounded down to three digits, so that the step that is printed is the step that is used."""
    if not 1e-300 < step < 1e300:
        return 1.0
    exponent = math.floor(math.log10(step)) - 2
    return float(f"{math.floor(step / 10.0**exponent * (1 + 1e-9))}e{exponent}")


def _distance(space: Space, course: Course) -> float:
    """How far the furthest coordinate has to go, or a guess at it."""
    theta, optimum = course.start.theta, course.geometry.optimum
    if optimum and (distance := float(np.abs(space.frame.from_original(optimum.parameters) - theta).max())):
        return distance
    if isinstance(course.objective, LinearObjective):
        return math.sqrt(2 * course.start.loss / _linear_curvature(course, course.objective, 1))
    return max(1.0, float(np.abs(theta).max()))


def _curvature(space: Space, course: Course, batches: Batches) -> float:
    """The most that the loss of one batch is expected to curve."""
    objective, start = course.objective, course.start
    # In file order a batch may hold only the steepest rows.
    rows = batches.samples if batches.full else 1 if batches.sampling == "cyclic" else batches.smallest
    if isinstance(objective, LinearObjective):
        whole = _linear_curvature(course, objective, rows) if rows > 1 or batches.full else 0.0
    else:
        whole = course.geometry.curvature(start.theta).largest or 0.0
        if course.geometry.optimum is None:
            # All that is known is the start: leave a margin, and do not leap from a flat one.
            whole = max(2 * whole, 4 * float(np.abs(start.gradient).max()) / _distance(space, course))
    if not batches.full and isinstance(objective, DataObjective):
        whole += max(objective.largest_row_curvature(start.theta) - whole, 0.0) / rows
    return whole or 1.0


def _linear_curvature(course: Course, objective: LinearObjective, batch: int) -> float:
    if isinstance(course.geometry, LinearGeometry):
        return course.geometry.largest_curvature or 1.0
    if 4 * batch < len(objective.rows):
        # A sample larger than a batch curves no less than a batch is expected to, beyond its steepest row.
        sample = objective.rows.spread(max(4 * batch, 2**17 // objective.rows.width))
        objective = replace(objective, rows=Rows(*sample))
    return estimate_largest_curvature(objective) or 1.0
