"""How a compiled loop reads the data: one row at a time, scaled on the way."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gdrun.arrays import Floats, Integers, Matrix
from gdrun.descent.compiled.prefetch import prefetch
from gdrun.problems.objectives import FormulaObjective, LinearObjective, ModelObjective, Objective

ROWS_AHEAD = 12
# Longer rows are streamed by the processor itself once their start is asked for.
CELLS_AHEAD = 128


class Kind(NamedTuple):
    """What is fixed when a loop is compiled. All else is passed to it as data."""

    loss: Any = None
    formula: Any = None
    # The number of a formula's parameters, so that short loops unroll; 0 for any number.
    size: int = 0
    intercept: int = 0
    scaled: bool = False
    penalized: bool = False
    cell_type: str = "float64"


class Table(NamedTuple):
    x: Matrix
    y: Floats
    indices: Integers
    loss_options: tuple[float, ...]
    penalty: Floats
    shift: Floats
    gain: Floats
    # Room for the derivatives of a formula's score.
    scratch: Floats


def describe(objective: Objective) -> tuple[Kind, Any]:
    """What to compile, and the data to pass to it."""
    if isinstance(objective, FormulaObjective):
        return Kind(formula=objective.program.value_and_gradient, size=objective.size), (
            objective.sign,
            np.empty(0),
        )
    assert isinstance(objective, LinearObjective | ModelObjective)
    rows, loss, size = objective.rows, objective.loss, len(objective.penalty)
    if isinstance(objective, ModelObjective):
        kind = Kind(loss.recipe.positional, objective.program.value_and_gradient, size)
        shift = gain = np.empty(0)
    else:
        frame, penalized = objective.frame, bool(objective.penalty.any())
        kind = Kind(loss.recipe.positional, None, 0, int(frame.intercept), not frame.is_original, penalized)
        shift, gain = frame.shift, frame.gain
    x, y = rows.x.view(), rows.y.view()
    # numba compiles anew for read-only arrays, so all are passed as such.
    x.flags.writeable = y.flags.writeable = False
    table = Table(x, y, rows.indices, loss.values, objective.penalty, shift, gain, np.empty(size))
    return kind._replace(cell_type=x.dtype.name), table


def fetch_ahead(table: Table, indices: Integers, position: int) -> None:
    row, width = np.int64(indices[min(position + ROWS_AHEAD, len(indices) - 1)]), table.x.shape[1]
    for j in range(0, min(width, CELLS_AHEAD) + 7, 8):
        prefetch(table.x, row * width + j)
    prefetch(table.y, row)


def linear_row(kind: Kind) -> tuple[Callable[..., float], Callable[..., tuple[float, float]]]:
    """Two functions: one gives a feature of a row, the other the row's loss and slope."""
    loss, first, scaled = kind.loss, kind.intercept, kind.scaled

    def feature(table: Table, row: int, j: int) -> float:
        return float((table.x[row, j] - table.shift[j]) * table.gain[j] if scaled else table.x[row, j])

    def loss_and_slope(table: Table, row: int, theta: Floats) -> tuple[float, float]:
        score = 0.0
        for j in range(table.x.shape[1]):
            score += feature(table, row, j) * theta[first + j]
        value, slope, _ = loss(score + theta[0] if first else score, table.y[row], *table.loss_options)
        return value, slope

    return feature, loss_and_slope


def _row_adder(kind: Kind) -> Callable[..., float]:
    loss, formula, size, first = kind.loss, kind.formula, kind.size, kind.intercept
    feature, loss_and_slope = linear_row(kind)

    def add_linear_row(table: Table, row: int, weight: float, theta: Floats, gradient: Floats) -> float:
        value, slope = loss_and_slope(table, row, theta)
        if first:
            gradient[0] += weight * slope
        for j in range(table.x.shape[1]):
            gradient[first + j] += weight * slope * feature(table, row, j)
        return value

    def add_model_row(table: Table, row: int, weight: float, theta: Floats, gradient: Floats) -> float:
        value, slope, _ = loss(formula(theta, table.x[row], table.scratch), table.y[row], *table.loss_options)
        for j in range(size):
            gradient[j] += weight * slope * table.scratch[j]
        return float(value)

    return add_model_row if formula else add_linear_row


def row_sums(kind: Kind) -> Callable[..., float]:
    add_row = _row_adder(kind)

    def add_rows(
        table: Table, indices: Integers, first: int, last: int, weight: float, theta: Floats, gradient: Floats
    ) -> float:
        """Add `weight` times each row's gradient, in one pass, and return the sum of their losses."""
        total = 0.0
        for position in range(first, last):
            fetch_ahead(table, indices, position)
            total += add_row(table, np.uint64(indices[position]), weight, theta, gradient)
        return total

    return add_rows
