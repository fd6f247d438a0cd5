"""The one loop around every descent: it advances in blocks, tests them, and cuts at the first hit."""

import math
import time
from dataclasses import replace
from typing import Protocol

import numpy as np

from gdrun.arrays import Integers
from gdrun.descent.divergence import NOT_FINITE, Divergence
from gdrun.descent.grids import Listed, merge
from gdrun.descent.method import Method, Outcome, Points, Trace
from gdrun.descent.stopping import Stopper
from gdrun.descent.walkers import Course, Walker, walker_for

# Blocks are sized by the clock, to answer a signal soon. No number depends on where a block ends.
_BLOCK_SECONDS = 0.1

CAPPED, INTERRUPTED = Outcome("capped", "cap"), Outcome("interrupted", "signal")


class Observer(Protocol):
    def advanced(self, done: int, recorded: Points) -> None:
        """Called after each block with its recorded points. A descent may go over some ground twice."""

    @property
    def interrupted(self) -> bool: ...


def descend(course: Course, method: Method, seed: int, observer: Observer) -> Trace:
    watched = method.watched
    while True:
        descent = _Descent(course, replace(method, watched=watched), method.watched, seed, observer)
        trace = descent.run()
        last, overflow = int(trace.watched.iteration[-1]), descent.overflow
        if overflow is None or overflow - last <= 1:
            return trace
        # It overflowed between two distant tests. Go again, looking closer, to keep the last finite point.
        closer = last + np.geomspace(1, overflow - last - 1, 12).round().astype(np.int64)
        watched = Listed(merge(watched.iterations, closer))


class _Descent:
    def __init__(self, course: Course, method: Method, due: Listed, seed: int, observer: Observer) -> None:
        self._course, self._method, self._seed, self._observer = course, method, seed, observer
        start = course.start
        norm = math.hypot(*start.gradient)
        step = math.nan if isinstance(method.step, str) else method.step
        self._last = Points(np.array([0]), start.theta[None], *np.array([[start.loss], [norm], [step]]))
        self._recorded, self._watched = [self._last], [self._last]
        self._stopper = Stopper(method.stop, course, norm)
        self._divergence = Divergence(course, method)
        # When the stop rules are tested; None for always.
        self._due = method.stop.every or (None if method.batches.full else due)
        # The tested iteration that was no longer finite.
        self.overflow: int | None = None

    def run(self) -> Trace:
        self._observer.advanced(0, self._last)
        # Noise is there to shake a run off a stationary start.
        shaken = self._method.noise > 0 and self._method.stop.stationary
        hit = None if shaken else self._stopper.first_hit(self._last)
        outcome = hit[1] if hit else self._walk()
        if self._recorded[-1].iteration[-1] < self._last.iteration[0]:
            self._observer.advanced(int(self._last.iteration[0]), self._last)
        recorded, watched = self._ending_on_last(self._recorded), self._ending_on_last(self._watched)
        if outcome == CAPPED and self._divergence.is_running_away(watched):
            outcome = Outcome("diverged", "running_away")
        return Trace(recorded, watched, outcome)

    def _ending_on_last(self, parts: list[Points]) -> Points:
        points = Points.join(parts)
        return Points.join([points.pick(points.iteration < self._last.iteration[0]), self._last])

    def _walk(self) -> Outcome:
        cap, size = self._method.cap, 1
        if cap == 0 or self._observer.interrupted:
            return INTERRUPTED if cap else CAPPED
        walker = walker_for(self._course, self._method, self._seed)
        while walker.done < cap:
            stopping, began = self._observer.interrupted, time.perf_counter()
            if stopping and self._last.iteration[0] == walker.done:
                return INTERRUPTED
            # After a signal, one more update is made and measured, so that the work so far is kept.
            count = min(1 if stopping else size, walker.room(), cap - walker.done)
            if outcome := self._block(walker, count, keep_last=stopping):
                return outcome
            seconds = time.perf_counter() - began
            if count == size or seconds > _BLOCK_SECONDS:
                size = max(1, int(count * min(8.0, _BLOCK_SECONDS / (seconds + 1e-9))))
        return CAPPED

    def _block(self, walker: Walker, count: int, keep_last: bool) -> Outcome | None:
        method, span = self._method, (walker.done, walker.done + count)
        watched, recorded = method.watched.between(*span), method.recorded.between(*span)
        due = self._due.between(*span) if self._due and method.stop.given else None
        if method.batches.full:
            points = tested = walker.advance(count, watched)
        else:
            marks = merge(
                watched, watched[:0] if due is None else due, np.array(span[1:] * keep_last, dtype=int)
            )
            points = walker.advance(count, merge(marks, recorded))
            tested = points if points.size == len(marks) else points.at(marks)
        outcome, tested = self._judge(tested, due)
        if tested.size:
            self._last = tested.pick(np.array([-1]))
        if outcome is None and not np.isfinite(walker.theta).all():
            outcome, self.overflow = NOT_FINITE, int(method.watched.between(walker.done, method.cap)[0])
        end = self._last.iteration[0] if outcome else walker.done
        self._keep(points, watched[watched <= end], recorded[recorded <= end], walker.done)
        if outcome is None and walker.stuck:
            arrived = self._course.is_stationary(self._last.theta[0])
            if arrived is None:
                arrived = bool(self._last.gradient_norm[0] <= 1e-6 * self._watched[0].gradient_norm[0])
            return Outcome("converged" if arrived else "stalled", "no_better_point")
        return outcome

    def _judge(self, tested: Points, due: Integers | None) -> tuple[Outcome | None, Points]:
        """How the run ends within these points, if it does, and the points up to there."""
        outcome = None
        if hit := self._divergence.first_hit(tested):
            iteration, outcome = hit
            self.overflow = iteration if outcome == NOT_FINITE else None
            tested = _until(tested, iteration - (outcome == NOT_FINITE))
        if hit := self._stopper.first_hit(tested if due is None else tested.at(due)):
            self.overflow, outcome, tested = None, hit[1], _until(tested, hit[0])
        return outcome, tested

    def _keep(self, points: Points, watched: Integers, recorded: Integers, done: int) -> None:
        kept = points.at(watched)
        if kept.size:
            self._watched.append(kept)
        if self._method.recorded is not self._method.watched:
            kept = points.at(recorded)
        if kept.size:
            self._recorded.append(kept)
        self._observer.advanced(done, kept)


def _until(points: Points, iteration: int) -> Points:
    return points.pick(slice(int(points.iteration.searchsorted(iteration, side="right"))))
