"""Chooses a step that works, for any update rule, from the start's curvature and the rule's own behaviour."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gdrun.functions import fingerprint
from gdrun.problems.linear import LinearObjective
from gdrun.problems.network import NetworkObjective
from gdrun.problems.objectives import DataObjective
from gdrun.problems.problem import Problem
from gdrun.solvers.sampling import Batches
from gdrun.solvers.solver import AutoStep, Method
from gdrun.solvers.updates import UpdateRule


class Response(NamedTuple):
    """How a rule answers a steady gradient. Measuring it lets a user's rule have an `auto` step too."""

    # True when its direction does not grow with the gradient, as Adam's does not.
    adaptive: bool
    first: float
    last: float
    # True when its direction shrinks by itself, as AdaGrad's does.
    fades: bool
    # Its direction at a parameter of 1 with no gradient: AdamW's weight decay.
    decay: float


@lru_cache(maxsize=128)
def _measured(rule: UpdateRule, values: tuple[float, ...], version: str | None) -> Response:
    """`version` changes with the globals that a user's rule reads."""
    gradient, zeros, sizes = np.array([1.0, 1e3]), np.zeros(2), {}
    state = (zeros,) * rule.states
    for t in range(1, 801):
        direction, state = rule.on_vectors(gradient, state, zeros, float(t), *values)
        if t in (1, 400, 800):
            sizes[t] = np.abs(np.nan_to_num(direction + zeros))
    adaptive = bool(sizes[800][1] < 500 * sizes[800][0])
    first, middle, last = (float(size[1] if adaptive else size[0]) for size in sizes.values())
    at_rest = rule.on_vectors(zeros, (zeros,) * len(state), zeros + 1.0, 1.0, *values)[0]
    decay = float(np.nan_to_num(at_rest + zeros)[0])
    return Response(adaptive, first or last or 1.0, last or first or 1.0, last < 0.8 * middle, decay)


def choose(rule: UpdateRule, problem: Problem, method: Method) -> AutoStep:
    response = _measured(
        rule, method.optimizer.values, None if rule.is_bundled else fingerprint(rule.function)
    )
    for_rule = _for_adaptive_rule if response.adaptive else _for_proportional_rule
    step, needs_decay = for_rule(response, problem, method, max(method.cap, 1))
    step *= 1.0 if response.adaptive else problem.objective.loss_unit
    # A weight decay that took more than the whole parameter would flip it, and let it grow.
    return AutoStep(_usable(min(step, 0.1 / response.decay) if response.decay > 0 else step), needs_decay)


def constant(problem: Problem, method: Method, share: float) -> AutoStep:
    """A share of 1/L."""
    return AutoStep(_usable(share / _curvature(problem, method.batches)), False)


def _for_adaptive_rule(response: Response, problem: Problem, method: Method, cap: int) -> AutoStep:
    """Such a rule moves every coordinate by about the step, so the step is a share of the way to go."""
    objective, gradient, distance = problem.objective, problem.start.gradient, _distance(problem)
    if isinstance(objective, LinearObjective) and objective.has_cheap_hessian:
        # Flat directions lead further. But the steepest is thrown as far: no further than the run can mend.
        flattest = float(np.abs(objective.basis @ (gradient @ objective.basis)).max())
        distance = np.clip(
            flattest, distance, distance * max(2.0, (math.sqrt(cap) if method.is_noisy else cap) / 3)
        )
    if response.fades:
        return AutoStep(distance / 2 / response.first, False)
    share = min(0.1, 1.5 / math.sqrt(cap))
    return AutoStep(distance * share / min(response.first, response.last), True)


def _for_proportional_rule(response: Response, problem: Problem, method: Method, cap: int) -> AutoStep:
    objective, curvature, noisy = problem.objective, _curvature(problem, method.batches), method.is_noisy
    step = 1 / (curvature * (response.last if noisy else max(1.0, response.first)))
    if not isinstance(objective, LinearObjective) or objective.is_quadratic:
        return AutoStep(step, noisy)
    # Far out on a straight slope, 1/L crawls. A longer step is safe there, as long as it shrinks.
    stretch = objective.straightness(problem.start.loss) * min(1.0, max(30 / cap, 1 / math.sqrt(cap)))
    stride = 1 / (max(curvature / stretch, float(objective.penalty.l2.max())) * response.last)
    if stride > 2 * step:
        return AutoStep(stride, True)
    # Momentum can circle for ever on a loss that is not quadratic, unless the step shrinks.
    return AutoStep(step, noisy or response.last > 1.5)


def _usable(step: float) -> float:
    """Rounded down to three digits, so that the step that is printed is the step that is used."""
    if not 1e-300 < step < 1e300:
        return 1.0
    exponent = math.floor(math.log10(step)) - 2
    return float(f"{math.floor(step / 10.0**exponent * (1 + 1e-9))}e{exponent}")


def _distance(problem: Problem) -> float:
    """A guess at how far the furthest coordinate has to go."""
    objective, (theta, loss, gradient) = problem.objective, problem.start
    if isinstance(objective, NetworkObjective):
        # Twice the size of a first weight in the widest layer.
        return 2 * math.sqrt(2 / max(8, objective.rows.width, *objective.scaler.network.hidden))
    if isinstance(objective, LinearObjective):
        # The move in the steepest direction that is worth the starting loss.
        gain = 2 * max(loss - objective.floor, 0.0) * max(1.0, objective.straightness(loss) / 4)
        return math.sqrt(gain / (objective.lipschitz(theta) or 1.0))
    is_bowl = objective.is_quadratic and objective.is_convex
    newton = np.abs(objective.curvature(theta).newton_step(gradient)).max() if is_bowl else 0.0
    return float(newton or max(1.0, np.abs(theta).max()))


def _curvature(problem: Problem, batches: Batches) -> float:
    """The most that the loss of one batch is expected to curve."""
    objective, start = problem.objective, problem.start
    # In file order a batch may hold only the steepest rows.
    rows = batches.samples if batches.full else 1 if batches.sampling == "cyclic" else batches.smallest
    if isinstance(objective, LinearObjective):
        whole = objective.lipschitz(start.theta) if rows > 1 or batches.full else 0.0
    else:
        whole = objective.lipschitz(start.theta)
        if not (objective.is_quadratic and objective.is_convex and whole):
            # All that is known is the start: leave a margin, and do not leap from a flat one.
            whole = max(2 * whole, 4 * float(np.abs(start.gradient).max()) / _distance(problem))
    if not batches.full and not isinstance(objective, DataObjective):
        # A row may curve about as much as all directions of the whole together.
        whole *= 1 + min(objective.size, 100) / rows
    if not batches.full and isinstance(objective, DataObjective):
        whole += max(objective.row_lipschitz(start.theta) - whole, 0.0) / rows
    return whole or 1.0
