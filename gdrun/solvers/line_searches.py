"""How far to go along a direction: a given step, or one that a line search finds."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gdrun.arrays import Floats, norm
from gdrun.errors import InputError
from gdrun.options import Count, Definition, NonNegative, Share, Spec
from gdrun.problems.problem import Point
from gdrun.solvers.schedules import CONSTANT, factors
from gdrun.solvers.solver import Method

_ROUNDING = 1e-13
_LONGEST = 1e308


class Search(ABC):
    """What a method gets as `steps`."""

    # The last step taken.
    step = math.nan

    def __iter__(self) -> Iterator[float]:
        return self

    def __next__(self) -> float:
        raise TypeError("under a line search, steps has no numbers. Move by steps.search(point, direction)")

    @abstractmethod
    def search(self, point: Point, direction: Floats, natural: float | None = None) -> Point | None:
        """The next point, or None if none is better. `natural` is the step that the direction is made for."""


class FixedStep(Search):
    def __init__(self, method: Method) -> None:
        self.step, self._method, self._taken = float(method.step), method, 0

    def __next__(self) -> float:
        method, self._taken = self._method, self._taken + 1
        # A method may take several for an iteration, and so run past the end of a schedule.
        k = np.array(min(self._taken, max(method.cap, 1)) - 1)
        self.step = float(method.step) * (
            1.0 if method.schedule == CONSTANT else float(factors(method.schedule, k, method.cap))
        )
        return self.step

    def search(self, point: Point, direction: Floats, natural: float | None = None) -> Point:
        self.step = next(self) * (1.0 if natural is None else natural)
        return point.moved(self.step * direction)


class _Trial(NamedTuple):
    step: float
    point: Point
    # Of the loss; NaN if the step is too short to move any parameter.
    change: float
    slope: float


class _Line:
    """Under l1 or bounds it bends: a parameter stays at the first kink or edge that it meets."""

    def __init__(self, origin: Point, direction: Floats) -> None:
        self.origin, self.direction = origin, direction
        self._bends = not origin.problem.objective.penalty.is_smooth
        self.slope = self._slope_at(origin)

    def _slope_at(self, point: Point) -> float:
        if not self._bends:
            return float(point.gradient @ self.direction)
        lower, upper = self.origin.cell
        is_moving = np.where(self.direction > 0, point.theta < upper, point.theta > lower)
        gradient = self.origin.subgradient + (point.gradient - self.origin.gradient)
        return float(gradient[is_moving] @ self.direction[is_moving])

    def at(self, step: float) -> _Trial:
        origin = self.origin
        point = origin.moved(step * self.direction)
        if origin.problem.objective.has_pole_between(origin.theta, point.theta):
            return _Trial(step, point, math.inf, math.inf)
        change, slope = point.loss - origin.loss, self._slope_at(point)
        if point.loss == -math.inf:
            slope = 0.0
        elif not math.isfinite(change + slope):
            change = slope = math.inf
        elif abs(change) <= _ROUNDING * abs(origin.loss):
            # The loss cannot tell the points apart any more, but the slopes at both still can.
            change = step * (slope + self.slope) / 2 if (point.theta != origin.theta).any() else math.nan
        return _Trial(step, point, change, slope)

    def backtrack(self, step: float, shrink: float, c1: float, slack: float = 0.0) -> _Trial | None:
        """Until Armijo's condition holds, with `slack` for a rise."""
        while step > 0 and not math.isnan((trial := self.at(step)).change):
            if trial.change <= slack + c1 * step * self.slope:
                return trial
            step *= shrink
        return None

    def bracket(self, step: float, c1: float, c2: float, width: float) -> _Trial | None:
        """Secant steps on the slope, until Wolfe's strong conditions hold or the bracket is `width` wide."""
        low = last = _Trial(0.0, self.origin, 0.0, self.slope)
        high, objective = math.inf, self.origin.problem.objective
        # Past a kink the slope never eases: the weak conditions let a method learn of its far side.
        steepest = math.inf if c1 and (objective.has_kinks or self._bends) else -c2 * self.slope
        for attempt in range(2200):  # enough to cross every float
            trial = self.at(step)
            is_too_long = trial.change >= c1 * step * self.slope
            if trial.change < 0 and not is_too_long and c2 * self.slope <= trial.slope <= steepest:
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

    def __init__(self, initial: float = 0.0) -> None:
        self._initial = initial
        self._guess, self._steps, self._idle, self._least_norm = 0.0, 0, 0, math.inf

    @abstractmethod
    def _along(self, line: _Line, guess: float) -> _Trial | None: ...

    def _next_guess(self, line: _Line, found: _Trial) -> float:
        return found.step

    def search(self, point: Point, direction: Floats, natural: float | None = None) -> Point | None:
        line, patience = _Line(point, direction), 1 if natural else 30 + self._steps / 4
        if not (direction.any() and line.slope <= 0) or self._idle > patience:
            return None
        found = self._along(line, self._initial or natural or self._guess or _first_guess(line))
        if found is None:
            return None
        self._idle = 0 if abs(found.point.loss - point.loss) > _ROUNDING * abs(point.loss) else self._idle + 1
        if (slope := found.point.gradient_norm) < 0.99 * self._least_norm:
            self._idle, self._least_norm = 0, slope
        self.step, self._guess = found.step, min(self._next_guess(line, found), _LONGEST)
        self._steps += 1
        return found.point


def _first_guess(line: _Line) -> float:
    """1, unless that would vanish in rounding beside the parameters, or leap over the nearest valley."""
    size, length = norm(line.origin.theta), norm(line.direction)
    most = 1e300 if line.origin.problem.objective.kind == "linear" else max(size, 1.0) / 2 / length
    return min(max(1.0, 1e-8 * size / length), most, 1e300)


class _Backtracking(LineSearch):
    def __init__(self, initial: float, shrink: float, c1: float) -> None:
        super().__init__(initial)
        self._shrink, self._c1 = shrink, c1

    def _along(self, line: _Line, guess: float) -> _Trial | None:
        return line.backtrack(guess, self._shrink, self._c1)

    def _next_guess(self, line: _Line, found: _Trial) -> float:
        return 2 * found.step


class _Bracketing(LineSearch):
    def __init__(self, c1: float, c2: float, width: float) -> None:
        super().__init__()
        self._limits = c1, c2, width

    def _along(self, line: _Line, guess: float) -> _Trial | None:
        return line.bracket(guess, *self._limits)


class _BarzilaiBorwein(LineSearch):
    def __init__(self, memory: int) -> None:
        super().__init__()
        self._recent = deque[float](maxlen=memory)

    def _along(self, line: _Line, guess: float) -> _Trial | None:
        self._recent.append(line.origin.loss)
        return line.backtrack(guess, 0.5, 1e-4, max(self._recent) - line.origin.loss)

    def _next_guess(self, line: _Line, found: _Trial) -> float:
        """sᵀs / sᵀy, or a longer step where no curvature shows."""
        bend = found.slope - line.slope
        return found.step * (-line.slope / bend if bend > 0 else 4)


def backtracking(*, initial: NonNegative = 0.0, shrink: Share = 0.5, c1: Share = 1e-4) -> Search:
    """Shrinks the step until the loss falls enough (Armijo), from `initial`, or from twice the last step."""
    return _Backtracking(initial, shrink, c1)


def wolfe(*, c1: Share = 1e-4, c2: Share = 0.9) -> Search:
    """Goes where the loss has fallen enough and the slope is at most c2 of what it was (strong Wolfe)."""
    if c1 >= c2:
        raise InputError(f"step_size: wolfe needs c1 below c2, not {c1:g} and {c2:g}. Lower c1.")
    return _Bracketing(c1, c2, 1e-3)


def exact() -> Search:
    """Goes to a minimum along the direction, found by safeguarded secant steps."""
    return _Bracketing(0.0, 1e-9, 1e-12)


def barzilai_borwein(*, memory: Count = 10) -> Search:
    """The step sᵀs / sᵀy from the last move. The loss may rise, but not above recent ones (Raydan, 1997)."""
    return _BarzilaiBorwein(int(min(memory, 1e9)))


SEARCHES = {each.__name__: Definition(each) for each in (backtracking, wolfe, exact, barzilai_borwein)}


def search_named(name: str, **options: float) -> Spec[Definition]:
    return Spec.of(SEARCHES[name], **options)
