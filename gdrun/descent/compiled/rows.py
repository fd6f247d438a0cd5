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
ROWS_AT_ONCE, CELLS_AT_ONCE = 32, 512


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
    # Room for a few rows' slopes and targets, or for the derivatives of a formula's score.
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
    scratch = np.empty(max(kind.size, 2 * ROWS_AT_ONCE))
    table = Table(x, y, rows.indices, loss.values, objective.penalty, shift, gain, scratch)
    return kind._replace(cell_type=x.dtype.name), table


def fetch_ahead(table: Table, indices: Integers, position: int) -> None:
    row, width = np.int64(indices[min(position + ROWS_AHEAD, len(indices) - 1)]), table.x.shape[1]
    for j in range(0, min(width, CELLS_AHEAD) + 7, 8):
        prefetch(table.x, row * width + j)
    prefetch(table.y, row)


def linear_row(kind: Kind) -> tuple[Callable[..., float], Callable[..., float]]:
    """Two functions: one gives a feature of a row, the other the row's score."""
    first, scaled = kind.intercept, kind.scaled

    def feature(table: Table, row: int, j: int) -> float:
        return float((table.x[row, j] - table.shift[j]) * table.gain[j] if scaled else table.x[row, j])

    def score(table: Table, row: int, theta: Floats) -> float:
        total = 0.0
        for j in range(table.x.shape[1]):
            total += feature(table, row, j) * theta[first + j]
        return float(total + theta[0]) if first else total

    return feature, score


def row_sums(kind: Kind, drawn: bool) -> Callable[..., float]:
    """(table, indices, first, last, weight, theta, gradient) adds `weight` times each row's gradient, in one
    pass, and returns the sum of their losses. `drawn` rows lie anywhere, and are asked for ahead."""
    return (_model_sums if kind.formula else _linear_sums)(kind, drawn)


def _linear_sums(kind: Kind, drawn: bool) -> Callable[..., float]:
    loss, offset, (feature, score) = kind.loss, kind.intercept, linear_row(kind)

    def add_rows(
        table: Table, indices: Integers, first: int, last: int, weight: float, theta: Floats, gradient: Floats
    ) -> float:
        # A few rows at a time stay in the nearest cache, and let their losses be worked out side by side.
        height, total = max(2, min(ROWS_AT_ONCE, CELLS_AT_ONCE // table.x.shape[1])), 0.0
        # In file order the processor foresees short rows and long ones, but not those in between.
        asks_ahead = drawn or 32 < table.x.shape[1] <= CELLS_AHEAD
        slopes, targets = table.scratch[:ROWS_AT_ONCE], table.scratch[ROWS_AT_ONCE:]
        for start in range(first, last, height):
            rows = indices[start : min(start + height, last)]
            for i in range(len(rows)):
                if asks_ahead:
                    fetch_ahead(table, indices, start + i)
                slopes[i], targets[i] = score(table, np.uint64(rows[i]), theta), table.y[np.uint64(rows[i])]
            for i in range(len(rows)):
                value, slope, _ = loss(slopes[i], targets[i], *table.loss_options)
                total, slopes[i] = total + value, weight * slope
                if offset:
                    gradient[0] += weight * slope
            # Two rows at once halve the writes. An odd one out is paired with itself, at no weight.
            for i in range(0, len(rows), 2):
                other = min(i + 1, len(rows) - 1)
                a, b, slope_b = np.uint64(rows[i]), np.uint64(rows[other]), slopes[other] * (other > i)
                for j in range(table.x.shape[1]):
                    gradient[offset + j] += slopes[i] * feature(table, a, j) + slope_b * feature(table, b, j)
        return total

    return add_rows


def _model_sums(kind: Kind, drawn: bool) -> Callable[..., float]:
    loss, formula, size = kind.loss, kind.formula, kind.size

    def add_rows(
        table: Table, indices: Integers, first: int, last: int, weight: float, theta: Floats, gradient: Floats
    ) -> float:
        total = 0.0
        for position in range(first, last):
            if drawn:
                fetch_ahead(table, indices, position)
            row = np.uint64(indices[position])
            value, slope, _ = loss(
                formula(theta, table.x[row], table.scratch), table.y[row], *table.loss_options
            )
            total += value
            for j in range(size):
                gradient[j] += weight * slope * table.scratch[j]
        return total

    return add_rows
