"""Chooses a step that works, for any rule, from the problem's curvature and the rule's own behaviour."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gdrun.data.rows import Rows
from gdrun.functions import fingerprint
from gdrun.options import Spec
from gdrun.problems.linear import LinearGeometry, estimate_largest_curvature
from gdrun.problems.losses import Loss
from gdrun.problems.objectives import DataObjective, LinearObjective
from gdrun.problems.problem import Space
from gdrun.solvers.registry import Rule
from gdrun.solvers.sampling import Batches
from gdrun.solvers.walkers import Course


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
    # Its direction at a parameter of 1 with no gradient: AdamW's weight decay.
    pull: float


def response_of(rule: Spec[Rule]) -> Response:
    if rule.definition.is_plain:
        return Response(False, 1.0, 1.0, False, 0.0)
    return _measured(rule, None if rule.definition.is_bundled else fingerprint(rule.definition.function))


@lru_cache(maxsize=128)
def _measured(rule: Spec[Rule], version: str | None) -> Response:
    """`version` changes with the globals that a user's rule reads."""
    gradient, zeros, sizes = np.array([1.0, 1e3]), np.zeros(2), {}
    state = (zeros,) * rule.definition.states
    for t in range(1, 801):
        direction, state = rule.definition.on_vectors(gradient, state, zeros, float(t), *rule.values)
        if t in (1, 400, 800):
            sizes[t] = np.abs(np.nan_to_num(direction + zeros))
    adaptive = bool(sizes[800][1] < 500 * sizes[800][0])
    first, middle, last = (float(size[1] if adaptive else size[0]) for size in sizes.values())
    at_rest = rule.definition.on_vectors(zeros, (zeros,) * len(state), zeros + 1.0, 1.0, *rule.values)[0]
    pull = float(np.nan_to_num(at_rest + zeros)[0])
    return Response(adaptive, first or last or 1.0, last or first or 1.0, last < 0.8 * middle, pull)


def choose(
    space: Space, course: Course, rule: Spec[Rule], batches: Batches, cap: int, noise: float
) -> AutoStep:
    response, noisy, cap = response_of(rule), noise > 0 or not batches.full, max(cap, 1)
    if response.adaptive:
        step, needs_decay = _for_adaptive_rule(space, course, response, cap, noisy)
    else:
        step, needs_decay = _for_proportional_rule(space, course, response, cap, noisy, batches)
    # A weight decay that took more than the whole parameter would flip it, and let it grow.
    return AutoStep(_usable(min(step, 0.1 / response.pull) if response.pull > 0 else step), needs_decay)


def _for_adaptive_rule(space: Space, course: Course, response: Response, cap: int, noisy: bool) -> AutoStep:
    """Such a rule moves every coordinate by about the step, so the step is a share of the way to go."""
    distance = _distance(space, course)
    if isinstance(course.objective, LinearObjective):
        # The steepest coordinate is thrown as far as the others: no further than the run can mend.
        harmless = _harmless_move(course, course.objective)
        distance = min(distance, harmless * max(2.0, math.sqrt(cap) / 3 if noisy else cap / 3))
    if response.fades:
        return AutoStep(distance / 2 / response.first, False)
    share = min(0.1, 1.5 / math.sqrt(cap))
    return AutoStep(distance * share / min(response.first, response.last), True)


def _for_proportional_rule(
    space: Space, course: Course, response: Response, cap: int, noisy: bool, batches: Batches
) -> AutoStep:
    objective, curvature = course.objective, _curvature(space, course, batches)
    step = 1 / (curvature * (response.last if noisy else max(1.0, response.first)))
    if not isinstance(objective, LinearObjective) or objective.loss.definition.quadratic:
        return AutoStep(step, noisy)
    # Far out on a straight slope, 1/L crawls. A longer step is safe there, as long as it shrinks.
    stretch = _straightness(objective.loss, course.start.loss) * min(1.0, max(30 / cap, 1 / math.sqrt(cap)))
    stride = 1 / (max(curvature / stretch, float(objective.penalty.max())) * response.last)
    if stride > 2 * step:
        return AutoStep(stride, True)
    # Momentum can circle for ever on a loss that is not quadratic, unless the step shrinks.
    return AutoStep(step, noisy or response.last > 1.5)


def _straightness(loss: Spec[Loss], value: float) -> float:
    """How many times less than its most a loss curves on the way down from `value`, for its bounded slope."""
    steepest = float(loss(1e154, 0.0)[1])
    return max(1.0, 2 * value * loss.definition.lipschitz / steepest / steepest)


def _harmless_move(course: Course, objective: LinearObjective) -> float:
    """The move in the steepest direction that adds about the starting loss."""
    loss = course.start.loss
    return math.sqrt(2 * loss * _straightness(objective.loss, loss) / _linear_curvature(course, objective, 1))


def _usable(step: float) -> float:
    """Rounded down to three digits, so that the step that is printed is the step that is used."""
    if not 1e-300 < step < 1e300:
        return 1.0
    exponent = math.floor(math.log10(step)) - 2
    return float(f"{math.floor(step / 10.0**exponent * (1 + 1e-9))}e{exponent}")


def _distance(space: Space, course: Course) -> float:
    """How far the furthest coordinate has to go, or a guess at it."""
    theta, optimum = course.start.theta, course.geometry.optimum
    if optimum and (distance := float(np.abs(space.scaler.from_original(optimum.parameters) - theta).max())):
        return distance
    if isinstance(course.objective, LinearObjective):
        return _harmless_move(course, course.objective)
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
