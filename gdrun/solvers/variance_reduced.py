"""Sampled methods that correct a batch's gradient by what they remember of all rows, so that it can vanish.

A linear model's gradient on a row is the row times one slope, so the slope is all there is to remember.
Each function says what is remembered of a row after its update; `kernels/lazy.py` has the loop.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gdrun.options import Function
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import Objective
from gdrun.problems.problem import Problem
from gdrun.solvers import auto_step
from gdrun.solvers.first_order import RowByRow
from gdrun.solvers.solver import OPTIMIZERS, AutoStep, Method, Optimizer, Solver, Traits


@dataclass(frozen=True, eq=False)
class _VarianceReduced(Optimizer):
    def solver(self, problem: Problem, methods: Sequence[Method]) -> Solver:
        if methods[0].batches.full:  # no variance is left to reduce
            return OPTIMIZERS["bgd"].solver(problem, methods)
        return RowByRow(problem, methods, self.function)

    def auto_step(self, problem: Problem, method: Method) -> AutoStep:
        return auto_step.constant(problem, method, 1.0 if method.batches.full else 1 / 3)


def _not_linear(objective: Objective) -> str | None:
    return None if isinstance(objective, LinearObjective) else "needs a linear model. Use sgd or adam."


def _variance_reduced(**traits: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        common = Traits(batch_size=1, takes_kinks=True, refusal=_not_linear, effort=3)
        OPTIMIZERS[function.__name__] = _VarianceReduced(function, common._replace(**traits))
        return function

    return register


@_variance_reduced(takes_snapshots=True)
def svrg(slope: float, remembered: float) -> float:
    """d = g(θ) − g(θ̃) + ∇f(θ̃), with a snapshot θ̃ before each pass (Johnson and Zhang, 2013)."""
    return remembered


@_variance_reduced()
def saga(slope: float, remembered: float) -> float:
    """d = g − the row's last g + the mean of all rows' last (Defazio and others, 2014)."""
    return slope
