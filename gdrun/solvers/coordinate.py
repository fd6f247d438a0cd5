"""Cyclic coordinate descent."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from scipy import sparse

from gdrun.arrays import Floats
from gdrun.limits import require_memory
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import Objective
from gdrun.problems.penalty import shrunk
from gdrun.problems.problem import Point, Problem
from gdrun.solvers.line_searches import Search
from gdrun.solvers.whole_vector import optimizer

_MOST_AT_ONCE = 256


def _not_linear(objective: Objective) -> str | None:
    if isinstance(objective, LinearObjective) and objective.outputs == 1:
        return None
    return "needs a linear model with one score for each row. Use fista or projected_lbfgs."


@optimizer(search=None, takes_kinks=True, takes_step=False, refusal=_not_linear, may_ripple=False)
def cd(problem: Problem, theta: Floats, steps: Search) -> Iterator[Point]:
    """Coordinate descent: each parameter in turn takes a proximal step of 1/L (Friedman and others, 2010)."""
    objective = problem.objective.compact
    assert isinstance(objective, LinearObjective)
    columns, penalty, y = _Columns(objective), objective.penalty, objective.rows.targets
    steps = 1 / np.maximum(columns.squares * objective.loss_lipschitz + penalty.l2, 1e-300)
    while True:
        before, theta, scores = theta, theta.copy(), columns.times(theta) + objective.scaler.offset
        # What a kink or an edge holds seldom moves, so a run of such parameters is tried at once.
        is_held = (theta == 0) & (penalty.l1 > 0) | (theta == penalty.lower) | (theta == penalty.upper)
        ends, j = np.append(np.flatnonzero(~is_held) + 1, len(theta)), 0
        slope = objective.loss(scores, y)[1] / len(y)
        while j < len(theta):
            run = slice(j, min(ends[ends.searchsorted(j, "right")], j + _MOST_AT_ONCE))
            aim = theta[run] - steps[run] * (columns.slopes(run, slope) + penalty.l2[run] * theta[run])
            new = shrunk(aim, steps[run] * penalty.l1[run], penalty.lower[run], penalty.upper[run])
            moved = np.flatnonzero(new != theta[run])
            j = run.start + moved[0] + 1 if len(moved) else run.stop
            if len(moved):
                scores += (new[moved[0]] - theta[j - 1]) * columns.column(j - 1)
                theta[j - 1], slope = new[moved[0]], objective.loss(scores, y)[1] / len(y)
        problem.epochs += 1
        if (theta == before).all():
            return
        yield problem.at(theta)


class _Columns:
    """The design's columns, as the rows of a matrix. A sparse one is centred only on the way."""

    def __init__(self, objective: LinearObjective) -> None:
        rows, scaler, self._is_sparse = objective.rows, objective.scaler, objective.rows.is_sparse
        require_memory(24 * rows.cells, "cd's copy of the data", "Use fista or projected_lbfgs.")
        x: Any = rows.take(slice(None), as_stored=True)[0]
        self._shift = np.zeros(objective.size)
        if self._is_sparse:
            self._shift[scaler.intercept :] = scaler.shift * scaler.gain
            ones = sparse.csr_array(np.ones((int(scaler.intercept), len(rows))))
            self._matrix: Any = sparse.vstack([ones, (x * scaler.gain).T], "csr")
            self._owners = np.repeat(np.arange(objective.size), np.diff(self._matrix.indptr))
        else:
            self._matrix = np.ascontiguousarray(scaler.design(x).T)
        self.squares = (self._matrix * self._matrix).sum(axis=1) / len(rows) - self._shift**2

    def times(self, theta: Floats) -> Floats:
        return np.asarray(theta @ self._matrix - theta @ self._shift)

    def slopes(self, run: slice, slope: Floats) -> Floats:
        if not self._is_sparse:
            return np.asarray(self._matrix[run] @ slope)
        cells = slice(*self._matrix.indptr[[run.start, run.stop]])
        products = self._matrix.data[cells] * slope[self._matrix.indices[cells]]
        sums = np.bincount(self._owners[cells] - run.start, products, run.stop - run.start)
        return np.asarray(sums - self._shift[run] * slope.sum())

    def column(self, j: int) -> Floats:
        if not self._is_sparse:
            return np.asarray(self._matrix[j])
        column, cells = (
            np.full(self._matrix.shape[1], -self._shift[j]),
            slice(*self._matrix.indptr[j : j + 2]),
        )
        column[self._matrix.indices[cells]] += self._matrix.data[cells]
        return column
