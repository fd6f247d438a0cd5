"""Tells a run that flies off from one that only hovers, ripples or has large units."""

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.problems.problem import Problem
from gdrun.solvers.solver import Iterates, Method
from gdrun.solvers.stopping import Outcome

# Both in multiples of the problem's scale.
BLOW_UP, FAR_OUT = 1e12, 1e3
NOT_FINITE = Outcome("diverged", "not_finite")


class Divergence:
    def __init__(self, problem: Problem, method: Method, sees_bounds: bool) -> None:
        self._problem, self._start, self._sees_bounds = problem, problem.start.loss, sees_bounds
        self._scale = max(abs(self._start), problem.loss_scale)
        self._may_ripple = method.is_noisy or method.traits.may_ripple
        self._has_added_noise = method.noise > 0

    def bound(self, thetas: Floats) -> Floats:
        """What the loss cannot exceed at each point, with no pass over the rows."""
        return self._problem.objective.loss_bound(thetas, *self._problem.start)

    def first_hit(self, points: Iterates) -> tuple[int, Outcome] | None:
        """The first iteration that is not finite, or whose loss has blown up."""
        if points.size == 0:
            return None
        if points.iteration[0] == 1 and np.isfinite(points.loss[0]) and not self._sees_bounds:
            self._scale = max(self._scale, abs(points.loss[0] - self._start))
        ceiling = self._start + BLOW_UP * self._scale if self._scale else np.inf
        total = points.loss.sum() + points.gradient_norm.sum() + points.theta.sum()
        if np.isfinite(total) and points.loss.max() <= ceiling:
            return None
        finite = (
            np.isfinite(points.loss)
            & np.isfinite(points.gradient_norm)
            & np.isfinite(points.theta).all(axis=1)
        )
        sound = finite & (points.loss <= ceiling)
        if sound.all():
            return None
        index = int(sound.argmin())
        return int(points.iteration[index]), Outcome("diverged", "blow_up") if finite[index] else NOT_FINITE

    def is_worse(self, loss: float) -> bool:
        """Than the start, by more than a healthy run can be."""
        rounding = 1e-12 * abs(self._start) + 1e-24 * self._problem.loss_scale
        return bool(loss - self._start > (self._scale if self._may_ripple else rounding))

    def is_running_away(self, watched: Iterates) -> bool:
        """At the cap: whether the loss is worse than at the start, and still growing."""
        iteration, excess = watched.iteration, watched.loss - self._start
        if not self.is_worse(watched.loss[-1]):
            return False
        # Added noise can carry a run any distance from a start at the optimum.
        is_far_out = excess[-1] > FAR_OUT * self._scale and not self._has_added_noise
        return (
            _rises_steadily(iteration, excess, least_rises=4 if self._may_ripple else 1)
            or _grows_by_quarters(iteration, excess)
            or bool(is_far_out and _peaks_grow(iteration, excess))
        )


def _rises_steadily(iteration: Integers, excess: Floats, least_rises: int) -> bool:
    """On every test of the second half. A loss that levels off at a higher value has not run away."""
    half = iteration >= iteration[-1] // 2
    rises = np.diff(excess[half]) / np.diff(iteration[half])
    return bool(len(rises) >= least_rises and (rises > 0).all() and rises[-1] >= rises[0] / 2)


def _grows_by_quarters(iteration: Integers, excess: Floats) -> bool:
    """In the median, which noise does not move."""
    quarter = np.minimum(4 * iteration // iteration[-1], 3)
    quarters = [excess[quarter == number] for number in (1, 2, 3)]
    if min(map(len, quarters)) < 2 or quarters[-1].min() <= 0:
        return False
    second, third, last = (np.median(part) - excess.min() for part in quarters)
    return bool(last > 3 * third and last > 10 * second)


def _peaks_grow(iteration: Integers, excess: Floats) -> bool:
    """For runs too short or too wild for a trend. A stable ripple only about quadruples in twice the time."""
    late = iteration > iteration[-1] // 2
    return bool(excess[late].max() > 10 * excess[~late].max())
