"""Line searches: each finds a step along the negative gradient. Like the loops, they serve both engines."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gdrun.arrays import Floats
from gdrun.descent.loops import Loop, Parts, norm_of

# (data, theta, gradient, work, memory) -> (step, loss there), with step 0 when no point is better.
# The point and its gradient are left in the first two rows of `work`.
Search = Callable[[Any, Floats, Floats, Floats, Floats], tuple[float, float]]

# Slots of `memory`, which lasts from one iteration to the next.
LOSS, GUESS, UPDATES, IDLE, LEAST_NORM, SHORT_STEPS = range(6)
SHORT_STEPS_KEPT, LOSSES_KEPT = 9, 50
RECENT_LOSSES = SHORT_STEPS + SHORT_STEPS_KEPT

SUFFICIENT_DECREASE = 1e-4
ROUNDING = 1e-13


def new_memory(theta: Floats, loss: float, gradient_norm: float) -> Floats:
    memory = np.zeros(RECENT_LOSSES + LOSSES_KEPT)
    # A first step of 1 must not vanish in rounding where the gradient is tiny beside the parameters.
    guess = max(1.0, 1e-8 * float(np.linalg.norm(theta)) / gradient_norm) if gradient_norm else 1.0
    memory[[LOSS, GUESS, LEAST_NORM]] = loss, min(guess, 1e300), gradient_norm
    memory[SHORT_STEPS:RECENT_LOSSES] = math.inf
    memory[RECENT_LOSSES:] = loss
    return memory


def _prober(parts: Parts) -> Callable[..., tuple[float, float, float]]:
    evaluate, dot, combine = parts.evaluate, parts.dot, parts.combine

    def probe(
        data: Any, theta: Floats, gradient: Floats, work: Floats, loss: float, step: float
    ) -> tuple[float, float, float]:
        """The loss at a step, its change, and the slope there. The change is NaN if nothing moved."""
        combine(work[0], theta, -step, gradient)
        new_loss = evaluate(data, work[0], work[1])
        change, slope = new_loss - loss, -dot(gradient, work[1])
        if new_loss == -math.inf:
            return new_loss, -math.inf, 0.0
        if not (math.isfinite(change) and math.isfinite(slope)):
            return new_loss, math.inf, math.inf
        if abs(change) <= ROUNDING * abs(loss):
            # The loss cannot tell the points apart any more, but the slopes at both still can.
            combine(work[2], work[0], -1.0, theta)
            moved = dot(work[2], work[2]) > 0.0
            change = step * (slope - dot(gradient, gradient)) / 2 if moved else math.nan
        return new_loss, change, slope

    return probe


def _halver(parts: Parts) -> Callable[..., tuple[float, float]]:
    probe, dot = _prober(parts), parts.dot

    def halve(
        data: Any, theta: Floats, gradient: Floats, work: Floats, memory: Floats, slack: float
    ) -> tuple[float, float]:
        """Halve the guess until Armijo's condition holds, with `slack` for a rise."""
        step, descent = memory[GUESS], SUFFICIENT_DECREASE * dot(gradient, gradient)
        while step > 0.0:
            loss, change, _ = probe(data, theta, gradient, work, memory[LOSS], step)
            if change <= slack - step * descent:
                return step, loss
            if math.isnan(change):
                break
            step /= 2
        return 0.0, 0.0

    return halve


def backtracking(parts: Parts) -> Search:
    """Tries twice the last step, and halves it until the loss falls enough (Armijo)."""
    halve = _halver(parts)

    def search(
        data: Any, theta: Floats, gradient: Floats, work: Floats, memory: Floats
    ) -> tuple[float, float]:
        step, loss = halve(data, theta, gradient, work, memory, 0.0)
        memory[GUESS] = min(2 * step, 1e308)
        return step, loss

    return search


def barzilai_borwein(parts: Parts) -> Search:
    """Takes the step from the curvature along the last move; the loss may rise, but not above recent ones."""
    halve, dot, combine = _halver(parts), parts.dot, parts.combine

    def search(
        data: Any, theta: Floats, gradient: Floats, work: Floats, memory: Floats
    ) -> tuple[float, float]:
        updates, worst = int(memory[UPDATES]), memory[LOSS]
        memory[RECENT_LOSSES + updates % LOSSES_KEPT] = worst
        for slot in range(RECENT_LOSSES, len(memory)):
            worst = max(worst, memory[slot])
        slack = worst - memory[LOSS] + (ROUNDING * abs(worst) if updates else 0.0)
        step, loss = halve(data, theta, gradient, work, memory, slack)
        combine(work[2], gradient, -1.0, work[1])
        bend, turn = dot(gradient, work[2]), dot(work[2], work[2])
        guess = 4 * step
        if bend > 0.0 and turn > 0.0:
            guess, short = step * dot(gradient, gradient) / bend, step * bend / turn
            memory[SHORT_STEPS + updates % SHORT_STEPS_KEPT] = short
            if short < 0.8 * guess:
                # The two estimates disagree, so the gradient mixes curvatures: clear the steep ones first.
                for slot in range(SHORT_STEPS, RECENT_LOSSES):
                    guess = min(guess, memory[slot])
        memory[GUESS] = min(guess, 1e308)
        return step, loss

    return search


def exact(parts: Parts) -> Search:
    """Goes to a minimum along the gradient, found by safeguarded secant steps."""
    probe, dot = _prober(parts), parts.dot

    def search(
        data: Any, theta: Floats, gradient: Floats, work: Floats, memory: Floats
    ) -> tuple[float, float]:
        steepness = dot(gradient, gradient)
        low, high, step, last_step, last_slope = 0.0, math.inf, memory[GUESS], 0.0, -steepness
        for attempt in range(2200):  # enough halvings to cross every float
            loss, change, slope = probe(data, theta, gradient, work, memory[LOSS], step)
            if change < 0.0 and abs(slope) <= 1e-9 * steepness:
                memory[GUESS] = step
                return step, loss
            if change >= 0.0 or slope > 0.0:
                high = step
            else:
                low = step
            if high - low <= 1e-12 * low or low > 1e300:
                break
            secant = step - slope * (step - last_step) / (slope - last_slope) if slope != last_slope else 0.0
            last_step, last_slope = step, slope
            if low < secant < high and attempt % 4 != 3:
                step = secant
            else:
                step = 4 * low if high == math.inf else (low + high) / 2
        loss, change, _ = probe(data, theta, gradient, work, memory[LOSS], low)
        return (low, loss) if change < 0.0 else (0.0, 0.0)

    return search


def _searching_loop(make_search: Callable[[Parts], Search], parts: Parts) -> Loop:
    search, copy, norm = make_search(parts), parts.copy, norm_of(parts)

    def descend_by_search(
        data: Any, theta: Floats, gradient: Floats, work: Floats, memory: Floats,
        steps: Floats, points: Floats, losses: Floats, norms: Floats,
    ) -> int:  # fmt: skip
        """Returns the number of updates, which falls short once no better point can be found."""
        for i in range(len(steps)):
            if memory[LEAST_NORM] == 0.0 or memory[IDLE] > 30 + memory[UPDATES] / 4:
                return i
            steps[i], losses[i] = search(data, theta, gradient, work, memory)
            if steps[i] == 0.0:
                return i
            copy(theta, work[0])
            copy(gradient, work[1])
            copy(points[i], theta)
            norms[i] = norm(gradient)
            if norms[i] < memory[LEAST_NORM] or abs(losses[i] - memory[LOSS]) > ROUNDING * abs(losses[i]):
                memory[IDLE] = 0.0
            else:
                memory[IDLE] += 1.0
            memory[LEAST_NORM] = min(memory[LEAST_NORM], norms[i])
            memory[LOSS] = losses[i]
            memory[UPDATES] += 1.0
        return len(steps)

    return descend_by_search


SEARCHES = {search.__name__: search for search in (backtracking, exact, barzilai_borwein)}
SEARCHING_LOOPS = {name: partial(_searching_loop, search) for name, search in SEARCHES.items()}
