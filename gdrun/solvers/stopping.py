"""Finds the first point of a block at which a stop rule is met."""

from collections.abc import Iterator

import numpy as np

from gdrun.arrays import Flags
from gdrun.solvers.method import Outcome, Points, StopRules
from gdrun.solvers.walkers import Course


class Stopper:
    """Tests points in order, and remembers between blocks what the rules need."""

    def __init__(self, rules: StopRules, course: Course, first_norm: float) -> None:
        self._rules, self._course = rules, course
        self._first_norm = self._reference_norm = first_norm
        self._last_loss = np.nan
        self._quiet_tests = 0

    def first_hit(self, points: Points) -> tuple[int, Outcome] | None:
        """The iteration at which the run ends, and how."""
        hits = [(int(met.argmax()), name) for name, met in self._tests(points) if met.any()]
        if not hits:
            return None
        index, name = min(hits, key=lambda hit: hit[0])
        died_away = name == "loss_change" and points.gradient_norm[index] > self._first_norm / 10
        stalled = died_away and not self._course.is_stationary(points.theta[index])
        return int(points.iteration[index]), Outcome("stalled" if stalled else "converged", name)

    def _tests(self, points: Points) -> Iterator[tuple[str, Flags]]:
        rules = self._rules
        if rules.loss is not None:
            yield "loss", points.loss <= rules.loss
        if rules.gap is not None and (optimum := self._course.geometry.optimum):
            yield "gap", points.loss - optimum.loss <= rules.gap
        if rules.gradient_norm is not None:
            yield "gradient_norm", points.gradient_norm <= rules.gradient_norm
        if rules.relative_gradient is not None:
            yield "relative_gradient", self._has_shrunk(points, rules.relative_gradient)
        if rules.loss_change is not None and points.size:
            yield "loss_change", self._has_settled(points, rules.loss_change)

    def _has_shrunk(self, points: Points, share: float) -> Flags:
        met = points.gradient_norm <= share * self._reference_norm
        while self._rules.stationary and met.any():
            index = int(met.argmax())
            theta, norm = points.theta[index], points.gradient_norm[index]
            if self._course.geometry.has_arrived(theta, self._course.start.theta):
                break
            # A steep start makes any slope look small: measure from here. Nothing is smaller than 0.
            self._reference_norm = norm or -1.0
            if self._course.is_stationary(theta):
                # Only the last digits are missing, and rounding leaves few: look again soon.
                self._reference_norm /= 4 * share
            met = points.gradient_norm <= share * self._reference_norm
            met[: index + 1] = False
        return met

    def _has_settled(self, points: Points, tolerance: float) -> Flags:
        quiet = np.abs(np.diff(points.loss, prepend=self._last_loss)) <= tolerance
        tests = np.arange(points.size)
        running = tests - np.maximum.accumulate(np.where(quiet, -1 - self._quiet_tests, tests))
        self._last_loss, self._quiet_tests = points.loss[-1], int(running[-1])
        return np.asarray(running >= self._rules.patience)
