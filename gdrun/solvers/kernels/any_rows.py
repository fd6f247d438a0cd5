"""How a loop sees a linear model of any form: dense or sparse rows, with one output or several.

`data.py` and `rows.py` are quicker for the commonest form, dense with one output. Nothing here needs numba.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gdrun.arrays import Floats, Integers, Matrix
from gdrun.data.rows import index_type
from gdrun.problems.objectives import DataObjective


class Form(NamedTuple):
    """What is fixed when a loop is compiled."""

    # None for softmax.
    loss: Any
    intercept: int
    is_sparse: bool
    # True when a row is read as its non-zeros alone, so that an update can pass over the other weights.
    is_lazy: bool
    has_kinks: bool
    # Tells apart the arrays that the loop may be called with.
    cell_type: str


class RowData(NamedTuple):
    # A dense matrix; or the three arrays of a CSR one.
    cells: Matrix
    columns: Integers
    starts: Integers
    y: Floats
    # The rows that count.
    indices: Integers
    outputs: int
    loss_options: tuple[float, ...]
    shift: Floats
    gain: Floats
    offset: float
    l2: Floats
    l1: Floats
    lower: Floats
    upper: Floats
    # Room for one row, and for its slopes.
    row: Floats
    slopes: Floats


def describe(objective: DataObjective) -> tuple[Form, RowData]:
    rows, scaler, penalty, none = objective.rows, objective.scaler, objective.penalty, np.empty(0, np.int32)
    x: Any = rows.x
    cells, columns, starts = (x.data, x.indices, x.indptr) if rows.is_sparse else (x, none, none)
    is_lazy = rows.is_sparse and scaler.is_original and not np.ptp(penalty.l2[scaler.is_weight > 0])
    loss = objective.loss.definition.positional if objective.outputs == 1 else None
    form = Form(
        loss,
        int(scaler.intercept),
        rows.is_sparse,
        is_lazy,
        not penalty.is_smooth,
        f"{cells.dtype}_{columns.dtype}",
    )
    l1, lower, upper = (
        np.array([penalty.l1, penalty.lower, penalty.upper]) if form.has_kinks else np.empty((3, 0))
    )
    every: Integers = np.arange(len(rows), dtype=index_type(len(rows)))
    return form, RowData(
        cells, columns, starts, rows.y, every if rows.chosen is None else rows.chosen,
        objective.outputs, objective.loss.values, scaler.shift, scaler.gain, scaler.offset,
        penalty.l2, l1, lower, upper, np.empty(rows.width), np.empty(objective.outputs),
    )  # fmt: skip


class Reader(NamedTuple):
    # (data) -> the number of outputs, as a constant where that is 1.
    outputs: Callable[..., int]
    # (data, row) -> the span of positions of the row's cells.
    load: Callable[..., tuple[int, int]]
    # (data, position) -> the cell's column.
    column: Callable[..., Any]
    # (data, row, first, last, theta); writes the loss's slope in each of the row's scores to `data.slopes`.
    find_slopes: Callable[..., None]
    # (data, first, last, weight, gradient) adds `weight` times the row's gradient at `data.slopes`.
    add_row: Callable[..., None]


# One set of functions for each form, so that numba compiles each once.
@cache
def reader(form: Form) -> Reader:
    intercept, is_lazy, is_single = form.intercept, form.is_lazy, form.loss is not None
    load = _stored_row if is_lazy else _scattered_row if form.is_sparse else _dense_row
    cell, to_slopes = (
        _stored_cell if is_lazy else _loaded_cell,
        slopes_in_place(form),
    )

    column = _stored_column if is_lazy else _loaded_column

    def outputs(data: RowData) -> int:
        return 1 if is_single else data.outputs

    def place(data: RowData, position: int, k: int) -> Any:
        return (column(data, position) + np.uint64(intercept)) * np.uint64(outputs(data)) + np.uint64(k)

    def find_slopes(data: RowData, row: int, first: int, last: int, theta: Floats) -> None:
        for k in range(outputs(data)):
            score = 0.0
            for position in range(first, last):
                score += cell(data, position) * theta[place(data, position, k)]
            data.slopes[k] = score + (theta[k] + data.offset) if intercept else score
        to_slopes(data, data.y[row])

    def add_row(data: RowData, first: int, last: int, weight: float, gradient: Floats) -> None:
        for k in range(outputs(data)):
            slope = weight * data.slopes[k]
            if intercept:
                gradient[k] += slope
            for position in range(first, last):
                gradient[place(data, position, k)] += slope * cell(data, position)

    return Reader(outputs, load, column, find_slopes, add_row)


def batch_gradient(form: Form) -> Callable[..., None]:
    _, load, _, find_slopes, add_row = reader(form)

    def of_batch(
        data: RowData, indices: Integers, begin: int, end: int, theta: Floats, gradient: Floats
    ) -> None:
        for j in range(len(theta)):
            gradient[j] = data.l2[j] * theta[j]
        for at in range(begin, end):
            first, last = load(data, indices[at])
            find_slopes(data, indices[at], first, last, theta)
            add_row(data, first, last, 1.0 / (end - begin), gradient)

    return of_batch


def _stored_row(data: RowData, row: int) -> tuple[int, int]:
    return int(data.starts[row]), int(data.starts[row + 1])


def _scattered_row(data: RowData, row: int) -> tuple[int, int]:
    for j in range(len(data.row)):
        data.row[j] = -data.shift[j] * data.gain[j]
    for position in range(data.starts[row], data.starts[row + 1]):
        j = data.columns[position]
        data.row[j] = (data.cells[position] - data.shift[j]) * data.gain[j]
    return 0, len(data.row)


def _dense_row(data: RowData, row: int) -> tuple[int, int]:
    for j in range(len(data.row)):
        data.row[j] = (data.cells[row, j] - data.shift[j]) * data.gain[j]
    return 0, len(data.row)


def _stored_column(data: RowData, position: int) -> Any:
    """Unsigned, so that numba does not test for negative indices."""
    return np.uint64(data.columns[np.uint64(position)])


def _loaded_column(data: RowData, position: int) -> Any:
    return np.uint64(position)


def _stored_cell(data: RowData, position: int) -> Any:
    return data.cells[np.uint64(position)]


def _loaded_cell(data: RowData, position: int) -> Any:
    return data.row[np.uint64(position)]


def slopes_in_place(form: Form) -> Callable[[RowData, float], None]:
    """Turns a row's scores in `data.slopes` into the loss's slopes in them."""
    loss = form.loss

    def to_slope(data: RowData, target: float) -> None:
        data.slopes[0] = loss(data.slopes[0], target, *data.loss_options)[1]

    return to_slope if loss else _softmax


def _softmax(data: RowData, target: float) -> None:
    """The slopes of `losses.softmax`, whose arrays numba could not make without allocating."""
    slopes, top, total = data.slopes, -math.inf, 0.0
    for k in range(len(slopes)):
        top = max(top, slopes[k])
    for k in range(len(slopes)):
        slopes[k] = np.exp(slopes[k] - top)
        total += slopes[k]
    for k in range(len(slopes)):
        slopes[k] = slopes[k] / total - (k == target)
