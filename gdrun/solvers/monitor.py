"""Drives a solver in blocks, and owns all else: checkpoints, stopping, the clock and signals."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.problems.objectives import MOST_PARAMETERS
from gdrun.problems.problem import Problem
from gdrun.solvers.blame import blaming
from gdrun.solvers.checkpoints import Checkpoints, Listed, merge
from gdrun.solvers.divergence import NOT_FINITE, Divergence
from gdrun.solvers.kernels.engines import Meter
from gdrun.solvers.log import ALWAYS_TRACED, MOST_TRACED_NUMBERS, Log
from gdrun.solvers.solver import UNMEASURED, Iterates, Method, Solver
from gdrun.solvers.stopping import Outcome, Stopper, StopRules

# Blocks are sized by the clock, to answer a signal soon. No number depends on where a block ends.
_BLOCK_SECONDS = 0.1
_MOST_GROWTH = {"numpy": 8.0, "compiled": 64.0}

CAPPED, INTERRUPTED = Outcome("capped", "cap"), Outcome("interrupted", "signal")


@dataclass(frozen=True)
class Budget:
    """When a run ends, beside its method's cap, and where it is measured."""

    stop: StopRules
    max_epochs: float
    # Where a run is judged, whatever is recorded.
    watched: Listed
    recorded: Checkpoints
    # True when nothing but divergence hangs on the checkpoints, so that a bound on the loss will do.
    is_screened: bool


class Descent(NamedTuple):
    recorded: Iterates
    watched: Iterates
    outcome: Outcome
    # The solver's own, at each recorded iterate.
    seconds: Floats
    # The iterations of the rows of `recorded.theta`, where it lacks some. Both have the first and the last.
    kept: Integers | None


class Observer(Protocol):
    def advanced(self, done: int, recorded: Iterates) -> None:
        """Called after each block with its recorded iterates. A descent may go over some ground twice."""

    @property
    def interrupted(self) -> bool: ...


def descend(
    problem: Problem, methods: Sequence[Method], budget: Budget, observers: Sequence[Observer]
) -> list[Descent]:
    """Several methods must be sampled, and differ only in their step."""
    monitors = [Monitor(problem, budget, *pair) for pair in zip(methods, observers, strict=True)]
    _drive(monitors)
    return [_looked_at_closely(monitor).descent() for monitor in monitors]


def _looked_at_closely(monitor: Monitor) -> Monitor:
    while budget := monitor.closer_look():
        again = Monitor(monitor.problem, budget, monitor.method, monitor.observer)
        _drive([again])
        # After a signal the first go stands, unless a mere bound ended it.
        if again.outcome is None and (monitor.outcome == CAPPED or not monitor.budget.is_screened):
            break
        monitor = again
    return monitor


def _drive(monitors: list[Monitor]) -> None:
    first, going = monitors[0], [monitor for monitor in monitors if monitor.outcome is None]
    if not going or first.observer.interrupted:
        return
    optimizer = first.method.optimizer.definition
    with blaming(optimizer):
        solver = optimizer.solver(first.problem, [monitor.method for monitor in going])
    with closing(solver):
        _follow(solver, going)


def _follow(solver: Solver, going: list[Monitor]) -> None:
    first, method, done, size, spent = going[0], going[0].method, 0, 1, 0.0
    while going:
        is_last, began = first.observer.interrupted, time.perf_counter()
        # After a signal, one more update is made and measured, so that the work so far is kept.
        count = min(1 if is_last else size, solver.room(), method.cap - done)
        waited = time.perf_counter() - began
        block, resumed = _Block.of(method, first.budget, done, done + count, is_last), time.perf_counter()
        with blaming(method.optimizer.definition):
            lanes = solver.advance(count, block.wanted)
        seconds, done = (waited + time.perf_counter() - resumed) / len(lanes), block.last
        for monitor, iterates in zip(going, lanes, strict=True):
            monitor.judge(iterates, block, seconds, solver.failure)
        if is_last:
            return
        if any(monitor.outcome for monitor in going):
            solver.keep([lane for lane, monitor in enumerate(going) if monitor.outcome is None])
            going = [monitor for monitor in going if monitor.outcome is None]
        spent += (seconds := time.perf_counter() - began)
        # What a block holds beyond the stop is wasted.
        limit = min(_BLOCK_SECONDS, 0.002 + spent / 10) if first.budget.stop.given else _BLOCK_SECONDS
        if seconds > limit or count == size:
            size = max(1, int(count * min(_MOST_GROWTH[method.engine], limit / (seconds + 1e-9))))


class _Block(NamedTuple):
    """The iterations at which something happens. None stands for all."""

    after: int
    last: int
    is_final: bool
    watched: Integers
    recorded: Integers
    # Where the stop rules are tested, where divergence is, and where the loss is needed.
    due: Integers | None
    tested: Integers | None
    measured: Integers | None
    wanted: Integers

    @classmethod
    def of(cls, method: Method, budget: Budget, after: int, last: int, is_final: bool) -> _Block:
        watched, every = budget.watched.between(after, last), budget.stop.own_checkpoints
        recorded = watched if budget.recorded is budget.watched else budget.recorded.between(after, last)
        due, is_final = every.between(after, last) if every else None, is_final or last == method.cap
        if method.batches.full:
            return cls(after, last, is_final, watched, recorded, due, None, None, watched)
        due, end = watched if due is None else due, np.array([last])
        tested = merge(watched, due, end[: int(is_final)])
        measured = merge(tested, recorded)
        return cls(after, last, is_final, watched, recorded, due, tested, measured, merge(measured, end))


class Monitor:
    """Follows one descent: tests each block, cuts it at the first hit, and keeps the iterates."""

    def __init__(self, problem: Problem, budget: Budget, method: Method, observer: Observer) -> None:
        self.problem, self.budget, self.method, self.observer = problem, budget, method, observer
        start, step = problem.start, 0.0 if isinstance(method.step, str) else method.step
        norm = math.hypot(*problem.objective.penalty.subgradient(start.theta, start.gradient).tolist())
        # The last iterate that was tested and found sound.
        numbers = np.array([[start.loss], [norm], [step], [0.0]])
        self._latest = self._last = Iterates(np.array([0]), start.theta[None], *numbers)
        # Of many parameters only a few points are kept, so that memory does not grow with the run.
        size = problem.objective.size
        self._recorded = Log(self._last, MOST_TRACED_NUMBERS // size if size > ALWAYS_TRACED else math.inf)
        self._watched = Log(self._last, 0 if size > MOST_PARAMETERS else math.inf)
        self._stopper = Stopper(budget.stop, problem, norm)
        self._divergence = Divergence(problem, method, budget.is_screened)
        # The epochs and the solver's seconds at the end of each block.
        self._clock = [(0.0, 0.0)]
        # The tested iteration that was not finite any more.
        self._overflow = 0
        observer.advanced(0, self._last)
        # Noise is there to shake a run off a stationary start.
        hit = None if method.noise and budget.stop.stationary else self._stopper.first_hit(self._last)
        self.outcome = hit[1] if hit else None if method.cap else CAPPED

    @property
    def _reached(self) -> int:
        return int(self._last.iteration[0])

    @cached_property
    def _meter(self) -> Meter:
        return Meter(self.method.engine, self.problem.objective)

    def judge(self, made: Iterates, block: _Block, seconds: float, failure: Exception | None) -> None:
        if made.size:
            self._clock.append((made.epoch[-1], self._clock[-1][1] + seconds))
            self._latest = made.pick(np.array([-1])) if block.tested is not None else self._last
            self._judge(made, block)
        elif self._latest.iteration[0] > self._reached:
            # The solver gave up between two blocks, and its last point has not been measured.
            end = int(self._latest.iteration[0])
            self._judge(self._latest, _Block.of(self.method, self.budget, end - 1, end, True))
        if self.outcome is None and not (made.size and made.iteration[-1] == block.last):
            if failure:
                with blaming(self.method.optimizer.definition):
                    raise failure
            self.outcome = self._stopper.at_a_dead_end(self._last)
        elif self.outcome is None and block.last == self.method.cap:
            self.outcome = CAPPED

    def _judge(self, made: Iterates, block: _Block) -> None:
        is_spent = made.epoch[-1] >= self.budget.max_epochs
        if is_spent:
            made = made.pick(slice(int(made.epoch.searchsorted(self.budget.max_epochs)) + 1))
        if is_spent or made.iteration[-1] < block.last:
            block = _Block.of(self.method, self.budget, block.after, int(made.iteration[-1]), True)
        iterates = self._measured(made if block.measured is None else made.at(block.measured), block)
        tested = iterates if block.tested is None else iterates.at(block.tested)
        tested = self._until_first_hit(tested, block.due)
        if tested.size:
            self._last = tested.pick(np.array([-1]))
        if self.outcome is None and not np.isfinite(made.theta[-1]).all():
            self.outcome, self._overflow = NOT_FINITE, self._next_test(block.last)
        if self.outcome is None and is_spent:
            self.outcome = CAPPED
        iterates = iterates.until(self._reached) if self.outcome else iterates
        watched = iterates.at(block.watched)
        recorded = watched if block.recorded is block.watched else iterates.at(block.recorded)
        self._watched.add(watched)
        self._recorded.add(recorded)
        self.observer.advanced(block.last, recorded)

    def _measured(self, iterates: Iterates, block: _Block) -> Iterates:
        if self.budget.is_screened:
            early = slice(iterates.size - block.is_final)
            iterates.loss[early] = self._divergence.bound(iterates.theta[early])
            iterates.gradient_norm[early] = 0.0
        if (unknown := iterates.gradient_norm == UNMEASURED).any():
            iterates.loss[unknown], iterates.gradient_norm[unknown] = self._meter(iterates.theta[unknown])
        return iterates

    def _next_test(self, after: int) -> int:
        """Where a longer block would have found the overflow, so that the end of this one changes nothing."""
        watched = int(self.budget.watched.between(after, self.method.cap)[0])
        every = self.budget.stop.own_checkpoints
        return int(every.between(after, watched).min(initial=watched)) if every else watched

    def _until_first_hit(self, tested: Iterates, due: Integers | None) -> Iterates:
        if hit := self._divergence.first_hit(tested):
            iteration, self.outcome = hit
            self._overflow = iteration if self.outcome == NOT_FINITE else 0
            tested = tested.until(iteration - (self.outcome == NOT_FINITE))
        if hit := self._stopper.first_hit(tested if due is None else tested.at(due)):
            self._overflow, self.outcome, tested = 0, hit[1], tested.until(hit[0])
        return tested

    def closer_look(self) -> Budget | None:
        """The budget for a second go, if too little was measured to tell how the run ended."""
        budget, stop = self.budget, self.budget.stop
        if budget.is_screened:
            is_sound = self.outcome == CAPPED and not self._divergence.is_worse(self._last.loss[0])
            return None if is_sound or self.outcome is None else replace(budget, is_screened=False)
        if (unseen := self._overflow - self._reached - 1) <= 0:
            return None
        # To keep the last finite point. The added tests must not let a stop rule end the run any earlier.
        closer = self._reached + np.geomspace(1, unseen, 12).round().astype(np.int64)
        watched = Listed(merge(budget.watched.iterations, closer))
        return replace(budget, watched=watched, stop=replace(stop, every=stop.every or budget.watched))

    def descent(self) -> Descent:
        if self._recorded.reached < self._reached:
            self.observer.advanced(self._reached, self._last)
        outcome = self.outcome or INTERRUPTED
        recorded, kept = self._recorded.ending_on(self._last)
        watched = recorded
        if self.budget.recorded is not self.budget.watched and not self.budget.is_screened:
            watched = self._watched.ending_on(self._last)[0]
        if outcome == CAPPED and self._divergence.is_running_away(watched):
            outcome = Outcome("diverged", "running_away")
        # Within a block, time is shared out by work.
        return Descent(recorded, watched, outcome, np.interp(recorded.epoch, *np.array(self._clock).T), kept)
