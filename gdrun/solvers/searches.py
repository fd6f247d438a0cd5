"""Line searches: each finds a step along the negative gradient. Like the loops, they serve both engines."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gdrun.arrays import Floats
from gdrun.solvers.kernels.loops import Loop, Parts, norm_of

# (data, theta, gradient, work, memory) -> (step, loss there), with step 0 when no point is better.
# The point and its gradient are left in the first two rows of `work`.
Search = Callable[[Any, Floats, Floats, Floats, Floats], tuple[float, float]]

# Slots of `memory`, which lasts from one iteration to the next.
LOSS, GUESS, UPDATES, IDLE, LEAST_NORM = range(5)
WORST_LOSS, EARLIER_WORST_LOSS, LEAP, ANCHOR_AGE, SHORT_STEPS = range(5, 10)
SHORT_STEPS_KEPT = 5
# An earlier point and its gradient, one after the other.
ANCHOR = SHORT_STEPS + SHORT_STEPS_KEPT

# A loss counts as recent for this many iterations, up to twice as many.
RECENT = 1000
SUFFICIENT_DECREASE = 1e-4
ROUNDING = 1e-13


def new_memory(theta: Floats, loss: float, gradient_norm: float, is_convex: bool) -> Floats:
    memory, size = np.zeros(ANCHOR + 2 * len(theta)), float(np.linalg.norm(theta))
    # A first step of 1 must not vanish in rounding where the gradient is tiny beside the parameters.
    guess = max(1.0, 1e-8 * size / gradient_norm) if gradient_norm else 1.0
    if not is_convex and gradient_norm:
        # Nor may it leap over the nearest valley.
        guess = min(guess, max(size, 1.0) / 2 / gradient_norm)
    memory[[LOSS, GUESS, LEAST_NORM]] = loss, min(guess, 1e300), gradient_norm
    memory[SHORT_STEPS:ANCHOR], memory[ANCHOR:], memory[WORST_LOSS] = math.inf, math.nan, loss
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
        """Halve the guess until Armijo's condition holds, with `slack` for a rise along a parabola."""
        step, steepness = memory[GUESS], dot(gradient, gradient)
        while step > 0.0:
            loss, change, slope = probe(data, theta, gradient, work, memory[LOSS], step)
            # The next steps undo an overshoot in a bowl. Across a V they would wander.
            is_parabola = abs(change - step * (slope - steepness) / 2) <= 0.1 * abs(change)
            if change <= (slack if is_parabola else 0.0) - SUFFICIENT_DECREASE * step * steepness:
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


def _anchorer(parts: Parts) -> Callable[[Floats, Floats], float]:
    dot, combine, copy = parts.dot, parts.combine, parts.copy

    def step_from_anchor(work: Floats, memory: Floats) -> float:
        """The inverse curvature between the anchor and the new point, which then becomes the anchor."""
        middle = ANCHOR + len(work[0])
        move, turn = memory[ANCHOR:middle], memory[middle:]
        combine(move, move, -1.0, work[0])
        combine(turn, turn, -1.0, work[1])
        length, bend = dot(move, move), dot(move, turn)
        copy(move, work[0])
        copy(turn, work[1])
        memory[ANCHOR_AGE] = 0.0
        return length / bend if bend > 0.0 else 0.0

    return step_from_anchor


def _guesser(parts: Parts) -> Callable[[Floats, Floats, Floats, float], float]:
    step_from_anchor, dot, combine = _anchorer(parts), parts.dot, parts.combine

    def next_step(gradient: Floats, work: Floats, memory: Floats, step: float) -> float:
        combine(work[2], gradient, -1.0, work[1])
        steepness, bend, turn = dot(gradient, gradient), dot(gradient, work[2]), dot(work[2], work[2])
        if memory[GUESS] == memory[LEAP]:
            memory[LEAP] = step
        memory[ANCHOR_AGE] += 1.0
        if bend <= ROUNDING * steepness or turn == 0.0:
            # No curvature shows. Leaps along such a slope keep growing, whatever steps lie between them.
            memory[LEAP] = min(4 * max(step, memory[LEAP]), 1e308)
            return float(memory[LEAP])
        long, short = step * steepness / bend, step * bend / turn
        memory[SHORT_STEPS + int(memory[UPDATES]) % SHORT_STEPS_KEPT] = short
        if turn < 1e-6 * steepness and memory[ANCHOR_AGE] >= 20:
            # On a valley's floor one move changes the gradient by little more than rounding: use many.
            return max(long, step_from_anchor(work, memory))
        if short < 0.8 * long:
            # The two estimates disagree, so the gradient mixes curvatures: clear the steep ones first.
            for slot in range(SHORT_STEPS, ANCHOR):
                long = min(long, memory[slot])
        return long

    return next_step


def barzilai_borwein(parts: Parts) -> Search:
    """Takes the step from the curvature along the last move; the loss may rise, but not above recent ones."""
    halve, next_step = _halver(parts), _guesser(parts)

    def search(
        data: Any, theta: Floats, gradient: Floats, work: Floats, memory: Floats
    ) -> tuple[float, float]:
        updates = int(memory[UPDATES])
        if updates % RECENT == 0:
            memory[EARLIER_WORST_LOSS], memory[WORST_LOSS] = memory[WORST_LOSS], memory[LOSS]
        memory[WORST_LOSS] = max(memory[WORST_LOSS], memory[LOSS])
        worst = max(memory[WORST_LOSS], memory[EARLIER_WORST_LOSS])
        slack = worst - memory[LOSS] + (ROUNDING * abs(worst) if updates else 0.0)
        step, loss = halve(data, theta, gradient, work, memory, slack)
        memory[GUESS] = min(next_step(gradient, work, memory, step), 1e308)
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
            if low < secant < high and (attempt % 4 != 3 or high == math.inf):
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
            memory[IDLE] += 1.0
            if norms[i] < 0.99 * memory[LEAST_NORM]:
                memory[IDLE], memory[LEAST_NORM] = 0.0, norms[i]
            if abs(losses[i] - memory[LOSS]) > ROUNDING * abs(losses[i]):
                memory[IDLE] = 0.0
            memory[LOSS] = losses[i]
            memory[UPDATES] += 1.0
        return len(steps)

    return descend_by_search


SEARCHES = {search.__name__: search for search in (backtracking, exact, barzilai_borwein)}
SEARCHING_LOOPS = {name: partial(_searching_loop, search) for name, search in SEARCHES.items()}
