"""How far to go along a direction: a given step, or one that a line search finds."""

import math
from abc import ABC, abstractmethod
from collections import deque
from typing import NamedTuple

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.problem import Point
from gdrun.solvers.solver import Method

_SUFFICIENT_DECREASE = 1e-4
_ROUNDING = 1e-13
_LONGEST = 1e308


class Search(ABC):
    # The last step taken.
    step = math.nan

    @abstractmethod
    def __call__(self, point: Point, direction: Floats, natural: float | None = None) -> Point | None:
        """The next point, or None if none is better. `natural` is the step that the direction is made for."""


class FixedStep(Search):
    def __init__(self, method: Method) -> None:
        step, cap = float(method.step), method.cap
        self._steps = (step * float(method.schedule(np.float64(k), cap)) for k in range(cap))

    def __call__(self, point: Point, direction: Floats, natural: float | None = None) -> Point:
        self.step = next(self._steps)
        return point.problem.at(point.theta + self.step * direction)


class _Trial(NamedTuple):
    step: float
    point: Point
    # Of the loss; NaN if the step is too short to move any parameter.
    change: float
    slope: float


class _Line:
    def __init__(self, origin: Point, direction: Floats) -> None:
        self.origin, self.direction, self.slope = origin, direction, float(origin.gradient @ direction)

    def at(self, step: float) -> _Trial:
        origin = self.origin
        point = origin.problem.at(origin.theta + step * self.direction)
        change, slope = point.loss - origin.loss, float(point.gradient @ self.direction)
        if point.loss == -math.inf:
            slope = 0.0
        elif not math.isfinite(change + slope):
            change = slope = math.inf
        elif abs(change) <= _ROUNDING * abs(origin.loss):
            # The loss cannot tell the points apart any more, but the slopes at both still can.
            change = step * (slope + self.slope) / 2 if (point.theta != origin.theta).any() else math.nan
        return _Trial(step, point, change, slope)

    def halve(self, step: float, slack: float = 0.0) -> _Trial | None:
        """Until Armijo's condition holds, with `slack` for a rise along a parabola."""
        while step > 0 and not math.isnan((trial := self.at(step)).change):
            # The next steps undo an overshoot in a bowl. Across a V they would wander.
            is_parabola = abs(trial.change - step * (trial.slope + self.slope) / 2) <= 0.1 * abs(trial.change)
            if trial.change <= slack * is_parabola + _SUFFICIENT_DECREASE * step * self.slope:
                return trial
            step /= 2
        return None

    def bracket(self, step: float, c1: float, c2: float, width: float) -> _Trial | None:
        """Secant steps on the slope, until Wolfe's strong conditions hold or the bracket is `width` wide."""
        low = last = _Trial(0.0, self.origin, 0.0, self.slope)
        high = math.inf
        for attempt in range(2200):  # enough to cross every float
            trial = self.at(step)
            is_too_long = trial.change >= c1 * step * self.slope
            if trial.change < 0 and not is_too_long and abs(trial.slope) <= -c2 * self.slope:
                return trial
            low, high = (low, step) if is_too_long or trial.slope > 0 else (trial, high)
            if high - low.step <= width * low.step or low.step > 1e300:
                break
            turn = trial.slope - last.slope
            step, last = step - trial.slope * (step - last.step) / turn if turn else 0.0, trial
            if not low.step < step < high or (attempt % 3 == 2 and high < math.inf):
                step = 4 * low.step if high == math.inf else math.sqrt(low.step) * math.sqrt(high) or high / 4
        return low if low.change < 0 else None


class LineSearch(Search):
    """Gives up once neither the loss nor the gradient has improved for long."""

    def __init__(self) -> None:
        self._guess, self._steps, self._idle, self._least_norm = 0.0, 0, 0, math.inf

    @abstractmethod
    def _along(self, line: _Line, guess: float) -> _Trial | None: ...

    def _next_guess(self, line: _Line, found: _Trial) -> float:
        return found.step

    def __call__(self, point: Point, direction: Floats, natural: float | None = None) -> Point | None:
        if not direction.any() or self._idle > (1 if natural else 30 + self._steps / 4):
            return None
        line = _Line(point, direction)
        found = self._along(line, natural or self._guess or _first_guess(line))
        if found is None:
            return None
        self._idle = 0 if abs(found.point.loss - point.loss) > _ROUNDING * abs(point.loss) else self._idle + 1
        if (norm := found.point.gradient_norm) < 0.99 * self._least_norm:
            self._idle, self._least_norm = 0, norm
        self.step, self._guess = found.step, min(self._next_guess(line, found), _LONGEST)
        self._steps += 1
        return found.point


def _first_guess(line: _Line) -> float:
    """1, unless that would vanish in rounding beside the parameters, or leap over the nearest valley."""
    size, length = (math.hypot(*vector.tolist()) for vector in (line.origin.theta, line.direction))
    most = 1e300 if line.origin.problem.objective.kind == "linear" else max(size, 1.0) / 2 / length
    return min(max(1.0, 1e-8 * size / length), most, 1e300)


class Backtracking(LineSearch):
    """Tries twice the last step, and halves it until the loss falls enough (Armijo)."""

    def _along(self, line: _Line, guess: float) -> _Trial | None:
        return line.halve(guess)

    def _next_guess(self, line: _Line, found: _Trial) -> float:
        return 2 * found.step


class Wolfe(LineSearch):
    """Goes where the loss has fallen enough and the slope has eased by a tenth (strong Wolfe conditions)."""

    def __init__(self, c2: float = 0.9) -> None:
        super().__init__()
        self._c2 = c2

    def _along(self, line: _Line, guess: float) -> _Trial | None:
        return line.bracket(guess, _SUFFICIENT_DECREASE, self._c2, 1e-3)


class Exact(LineSearch):
    """Goes to a minimum along the direction, found by safeguarded secant steps."""

    def _along(self, line: _Line, guess: float) -> _Trial | None:
        return line.bracket(guess, 0.0, 1e-9, 1e-12)


class BarzilaiBorwein(LineSearch):
    """Takes the step from the curvature along the last move; the loss may rise, but not above recent ones."""

    def __init__(self) -> None:
        super().__init__()
        self._worst, self._short_steps = deque[float](maxlen=2), deque[float](maxlen=5)
        self._leap, self._anchored_at = 0.0, 0
        self._anchor: Point | None = None

    def _along(self, line: _Line, guess: float) -> _Trial | None:
        loss = line.origin.loss
        if self._steps % 1000 == 0:
            self._worst.append(loss)
        self._worst[-1] = max(self._worst[-1], loss)
        worst = max(self._worst)
        return line.halve(guess, worst - loss + _ROUNDING * abs(worst) * (self._steps > 0))

    def _next_guess(self, line: _Line, found: _Trial) -> float:
        difference, steepness = found.point.gradient - line.origin.gradient, -line.slope
        bend, turn = float(difference @ line.direction), float(difference @ difference)
        if self._guess == self._leap:
            self._leap = found.step
        if bend <= _ROUNDING * steepness or turn == 0:
            # No curvature shows. Leaps along such a slope keep growing, whatever steps lie between them.
            self._leap = min(4 * max(found.step, self._leap), _LONGEST)
            return self._leap
        long, short = found.step * steepness / bend, found.step * bend / turn
        self._short_steps.append(short)
        if turn < 1e-6 * steepness and self._steps >= self._anchored_at + 20:
            # On a valley's floor one move changes the gradient by little more than rounding: use many.
            anchor, self._anchor, self._anchored_at = self._anchor or found.point, found.point, self._steps
            move = found.point.theta - anchor.theta
            bend = float(move @ (found.point.gradient - anchor.gradient))
            return max(long, float(move @ move) / bend if bend > 0 else 0.0)
        # Where the two estimates disagree, the gradient mixes curvatures: clear the steep ones first.
        return min(long, *self._short_steps) if short < 0.8 * long else long


SEARCHES: dict[str, type[LineSearch]] = {
    "backtracking": Backtracking,
    "wolfe": Wolfe,
    "exact": Exact,
    "barzilai_borwein": BarzilaiBorwein,
}
