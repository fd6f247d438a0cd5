"""Tells a run that flies off from one that only hovers, ripples or has large units."""

import numpy as np

from gdrun.descent.method import Method, Outcome, Points
from gdrun.descent.walkers import Course

BLOW_UP = 1e12
NOT_FINITE = Outcome("diverged", "not_finite")


class Divergence:
    def __init__(self, course: Course, method: Method) -> None:
        self._start, self._zero_scale = course.start.loss, course.loss_scale
        self._scale = max(abs(self._start), course.loss_scale)
        # Only plain descent on all rows has no reason to rise for a while.
        self._may_ripple = method.is_noisy or not method.rule.recipe.is_plain

    def first_hit(self, points: Points) -> tuple[int, Outcome] | None:
        """The first iteration that is not finite, or whose loss has blown up."""
        if points.size == 0:
            return None
        if points.iteration[0] == 1 and np.isfinite(points.loss[0]):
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

    def is_running_away(self, watched: Points) -> bool:
        """At the cap: whether the loss is worse than at the start, and still growing."""
        iteration, loss = watched.iteration, watched.loss
        rounding = 1e-12 * abs(self._start) + 1e-24 * self._zero_scale
        if loss[-1] - self._start <= (self._scale if self._may_ripple else rounding):
            return False
        half = iteration >= iteration[-1] // 2
        rises = np.diff(loss[half]) / np.diff(iteration[half])
        enough = len(rises) >= (4 if self._may_ripple else 1)
        # A loss that levels off at a higher value has not run away.
        if enough and (rises > 0).all() and rises[-1] >= rises[0] / 2:
            return True
        quarter = np.minimum(4 * iteration // iteration[-1], 3)
        second, third, last = (loss[quarter == number] for number in (1, 2, 3))
        if min(len(second), len(third), len(last)) < 2 or last.min() <= self._start:
            return False
        excess = [np.median(part) - loss.min() for part in (second, third, last)]
        return bool(excess[2] > 3 * excess[1] and excess[2] > 10 * excess[0])
