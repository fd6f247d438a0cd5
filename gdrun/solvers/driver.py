"""The one loop around every descent: it advances in blocks, and has each judged as it comes."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gdrun.solvers.grids import Listed, merge
from gdrun.solvers.method import Method, Outcome, Trace
from gdrun.solvers.referee import Marks, Observer, Referee
from gdrun.solvers.walkers import Course, walker_for

# Blocks are sized by the clock, to answer a signal soon. No number depends on where a block ends.
_BLOCK_SECONDS = 0.1
_MOST_GROWTH = {"numpy": 8.0, "compiled": 64.0}

INTERRUPTED = Outcome("interrupted", "signal")


def descend(
    course: Course, methods: Sequence[Method], seed: int, observers: Sequence[Observer]
) -> list[Trace]:
    """One trace per method. Several must be sampled, and differ only in their step."""
    referees = [Referee(course, *pair) for pair in zip(methods, observers, strict=True)]
    _walk(course, referees, seed)
    return [_looked_at_closely(course, referee, seed).trace() for referee in referees]


def _looked_at_closely(course: Course, referee: Referee, seed: int) -> Referee:
    """After an overflow between two distant tests, go again with more, to keep the last finite point."""
    method = referee.method
    # The added tests must not let a stop rule end the run any earlier.
    method = replace(method, stop=replace(method.stop, every=method.stop.every or method.watched))
    while referee.overflow is not None and (unseen := referee.overflow - referee.reached - 1) > 0:
        closer = referee.reached + np.geomspace(1, unseen, 12).round().astype(np.int64)
        method = replace(method, watched=Listed(merge(method.watched.iterations, closer)))
        referee = Referee(course, method, referee.observer)
        _walk(course, [referee], seed)
    return referee


def _walk(course: Course, referees: list[Referee], seed: int) -> None:
    method, observer, size = referees[0].method, referees[0].observer, 1
    going = [referee for referee in referees if referee.outcome is None]
    walker = None
    while going:
        stopping, began = observer.interrupted, time.perf_counter()
        if stopping and (walker is None or going[0].reached == walker.done):
            break
        walker = walker or walker_for(course, [referee.method for referee in going], seed)
        # After a signal, one more update is made and measured, so that the work so far is kept.
        count = min(1 if stopping else size, walker.room(), method.cap - walker.done)
        marks = Marks.of(method, walker.done, walker.done + count, keep_last=stopping)
        lanes = walker.advance(count, marks.wanted)
        for referee, points, theta in zip(going, lanes, walker.thetas, strict=True):
            referee.judge(points, marks, bool(np.isfinite(theta).all()), walker.stuck)
        if any(referee.outcome for referee in going):
            walker.keep([lane for lane, referee in enumerate(going) if referee.outcome is None])
            going = [referee for referee in going if referee.outcome is None]
        seconds = time.perf_counter() - began
        if count == size or seconds > _BLOCK_SECONDS:
            size = max(1, int(count * min(_MOST_GROWTH[method.engine], _BLOCK_SECONDS / (seconds + 1e-9))))
    for referee in going:
        referee.outcome = INTERRUPTED
