"""Chooses how much weight decay a network is trained with by default, so that it does not learn the noise."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gdrun.data.rows import split
from gdrun.options import Spec
from gdrun.problems.network import NetworkObjective
from gdrun.problems.problem import Problem
from gdrun.solvers.solver import OPTIMIZERS, Method, Optimizer

_DECAYS = (0.0, 0.1, 0.5, 2.5)
# With fewer rows, those held out tell nothing. With more parameters, the trials take too long.
_LEAST_ROWS, _MOST_PARAMETERS = 50, 20_000


def _adam(decay: float) -> Spec[Optimizer]:
    return Spec.of(OPTIMIZERS["adamw"], weight_decay=decay) if decay else Spec.of(OPTIMIZERS["adam"])


def with_best_decay(problem: Problem, method: Method, may_go_on: Callable[[], bool]) -> Spec[Optimizer]:
    """The decay grows while that helps on a quarter of the training rows, held out for the trial."""
    objective = problem.objective
    assert isinstance(objective, NetworkObjective)
    can_overfit = not objective.penalty.shrinks and len(objective.rows) < 10 * objective.size
    if not can_overfit or len(objective.rows) < _LEAST_ROWS or objective.size > _MOST_PARAMETERS:
        return method.optimizer
    rows, held = split(objective.rows, 0.25, method.seed)
    trial = Problem.of(replace(objective, rows=rows), problem.start.theta)
    batches = replace(method.batches, samples=len(rows), size=min(method.batches.size, len(rows)))
    best, least, last = 0.0, math.inf, objective.held_out(held)
    for decay in _DECAYS:
        own = replace(method, optimizer=_adam(decay), batches=batches)
        solver, done = own.optimizer.definition.solver(trial, [own]), 0
        while done < own.cap and may_go_on():
            done += (count := min(solver.room(), own.cap - done, 500))
            theta = solver.advance(count, np.array([done]))[0].theta[-1]
        if done < own.cap or not (loss := last.loss_at(theta) - last.floor) < least:
            break
        best, least = decay, loss
    return _adam(best)
