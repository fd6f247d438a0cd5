"""Follows one descent: tests each block of points, cuts at the first hit, and keeps the trace."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from gdrun.arrays import Integers
from gdrun.solvers.divergence import NOT_FINITE, Divergence
from gdrun.solvers.grids import merge
from gdrun.solvers.method import Method, Outcome, Points, Trace
from gdrun.solvers.stopping import Stopper
from gdrun.solvers.walkers import Course

CAPPED = Outcome("capped", "cap")


class Observer(Protocol):
    def advanced(self, done: int, recorded: Points) -> None:
        """Called after each block with its recorded points. A descent may go over some ground twice."""

    @property
    def interrupted(self) -> bool: ...


class Marks(NamedTuple):
    """The iterations of a block at which something happens. None stands for all that are at hand."""

    last: int
    watched: Integers
    recorded: Integers
    # Where the stop rules are tested, and where divergence is.
    due: Integers | None
    tested: Integers | None
    wanted: Integers

    @classmethod
    def of(cls, method: Method, after: int, last: int, keep_last: bool) -> "Marks":
        watched = method.watched.between(after, last)
        recorded = watched if method.recorded is method.watched else method.recorded.between(after, last)
        every = method.stop.own_grid
        due = every.between(after, last) if every else None
        if method.batches.full:
            return cls(last, watched, recorded, due, None, watched)
        if due is None and recorded is watched and not keep_last:
            return cls(last, watched, recorded, None, None, watched)
        due = watched if due is None else due
        tested = merge(watched, due, np.full(int(keep_last), last))
        return cls(last, watched, recorded, due, tested, merge(tested, recorded))


class Referee:
    def __init__(self, course: Course, method: Method, observer: Observer) -> None:
        self.method, self.observer, self._course = method, observer, course
        start, step = course.start, math.nan if isinstance(method.step, str) else method.step
        self._first_norm = math.hypot(*start.gradient)
        self._last = Points(
            np.array([0]), start.theta[None], *np.array([[start.loss], [self._first_norm], [step]])
        )
        self._recorded, self._watched = [self._last], [self._last]
        self._stopper = Stopper(method.stop, course, self._first_norm)
        self._divergence = Divergence(course, method)
        # The tested iteration that was not finite any more.
        self.overflow: int | None = None
        observer.advanced(0, self._last)
        # Noise is there to shake a run off a stationary start.
        hit = None if method.noise and method.stop.stationary else self._stopper.first_hit(self._last)
        self.outcome = hit[1] if hit else None if method.cap else CAPPED

    @property
    def reached(self) -> int:
        """The last iteration that was tested and found sound."""
        return int(self._last.iteration[0])

    def judge(self, points: Points, marks: Marks, ends_finite: bool, stuck: bool) -> None:
        tested = self._until_first_hit(points if marks.tested is None else points.at(marks.tested), marks.due)
        if tested.size:
            self._last = tested.pick(np.array([-1]))
        if self.outcome is None and not ends_finite:
            self.outcome, self.overflow = NOT_FINITE, self._next_test(marks.last)
        self._keep(_until(points, self.reached) if self.outcome else points, marks)
        if self.outcome is None and stuck:
            self.outcome = Outcome("converged" if self._has_arrived() else "stalled", "no_better_point")
        elif self.outcome is None and marks.last == self.method.cap:
            self.outcome = CAPPED

    def _next_test(self, after: int) -> int:
        """Where a longer block would have found the overflow, so that the end of this one changes nothing."""
        watched = int(self.method.watched.between(after, self.method.cap)[0])
        every = self.method.stop.own_grid
        return int(every.between(after, watched).min(initial=watched)) if every else watched

    def _until_first_hit(self, tested: Points, due: Integers | None) -> Points:
        if hit := self._divergence.first_hit(tested):
            iteration, self.outcome = hit
            self.overflow = iteration if self.outcome == NOT_FINITE else None
            tested = _until(tested, iteration - (self.outcome == NOT_FINITE))
        if hit := self._stopper.first_hit(tested if due is None else tested.at(due)):
            self.overflow, self.outcome, tested = None, hit[1], _until(tested, hit[0])
        return tested

    def _keep(self, points: Points, marks: Marks) -> None:
        # A full-batch walker writes over its points unless all are marked, so the others are copied.
        are_all_marked = points.iteration is marks.watched
        watched = points if are_all_marked else points.at(marks.watched)
        recorded = watched if marks.recorded is marks.watched else points.at(marks.recorded)
        for parts, kept in ((self._watched, watched), (self._recorded, recorded)):
            if kept.size:
                parts.append(kept)
        self.observer.advanced(marks.last, recorded)

    def _has_arrived(self) -> bool:
        stationary = self._course.is_stationary(self._last.theta[0])
        return self._last.gradient_norm[0] <= 1e-6 * self._first_norm if stationary is None else stationary

    def trace(self) -> Trace:
        assert self.outcome is not None
        if self._recorded[-1].iteration[-1] < self.reached:
            self.observer.advanced(self.reached, self._last)
        watched = recorded = self._ending_on_last(self._watched)
        if self.method.recorded is not self.method.watched:
            recorded = self._ending_on_last(self._recorded)
        if self.outcome == CAPPED and self._divergence.is_running_away(watched):
            return Trace(recorded, watched, Outcome("diverged", "running_away"))
        return Trace(recorded, watched, self.outcome)

    def _ending_on_last(self, parts: list[Points]) -> Points:
        points = Points.join([*parts, self._last])
        if parts[-1].iteration[-1] == self.reached:
            return points.pick(slice(-1))
        return points.pick(np.append(points.iteration[:-1] < self.reached, True))


def _until(points: Points, iteration: int) -> Points:
    return points.pick(slice(int(points.iteration.searchsorted(iteration, side="right"))))
