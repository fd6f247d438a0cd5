"""Sums the loss and its gradient over rows, in one pass."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.solvers.kernels.table import (
    ROWS_AHEAD,
    ROWS_AT_ONCE,
    TARGETS,
    Kind,
    Table,
    feature_reader,
    fetch,
    fetch_drawn,
    needs_fetching,
    row_at,
)

CELLS_AT_ONCE = 2048


def row_sums(kind: Kind) -> Callable[..., float]:
    """(table, indices, first, last, weight, theta, gradient) adds `weight` times each row's gradient, and
    returns the sum of their losses."""
    return (_model_sums if kind.formula else _linear_sums)(kind)


def _four_rows(indices: Integers, position: int, last: int) -> tuple[Any, ...]:
    """From `last` on, the row before it stands in."""
    return (
        row_at(indices, position),
        row_at(indices, min(position + 1, last - 1)),
        row_at(indices, min(position + 2, last - 1)),
        row_at(indices, min(position + 3, last - 1)),
    )


def _by_fours(kind: Kind) -> tuple[Callable[..., None], ...]:
    """Four rows at once share each read of a parameter and each write to the gradient."""
    intercept, feature = kind.intercept, feature_reader(kind)

    def score_four(table: Table, rows: Any, theta: Floats, scores: Floats, targets: Floats) -> None:
        a, b, c, d = rows
        of_a = of_b = of_c = of_d = 0.0
        for j in range(table.width):
            of_a += feature(table, a, j) * theta[intercept + j]
            of_b += feature(table, b, j) * theta[intercept + j]
            of_c += feature(table, c, j) * theta[intercept + j]
            of_d += feature(table, d, j) * theta[intercept + j]
        scores[0], scores[1], scores[2], scores[3] = of_a, of_b, of_c, of_d
        targets[0], targets[1], targets[2], targets[3] = table.y[a], table.y[b], table.y[c], table.y[d]

    def add_four(table: Table, rows: Any, slopes: Floats, gradient: Floats) -> None:
        a, b, c, d = rows
        for j in range(table.width):
            gradient[intercept + j] += (
                slopes[0] * feature(table, a, j)
                + slopes[1] * feature(table, b, j)
                + slopes[2] * feature(table, c, j)
                + slopes[3] * feature(table, d, j)
            )

    return score_four, add_four


def _fetch_two_drawn(table: Table, indices: Integers, position: int) -> None:
    fetch_drawn(table, indices, position)
    fetch_drawn(table, indices, position + 1)


def _fetch_two_in_order(table: Table, indices: Integers, position: int) -> None:
    # Short rows come slowly enough for the processor to foresee them.
    if table.width > 8 and needs_fetching(table):
        fetch(table, row_at(indices, position), table.width + min(table.pitch, 2 * table.width))


def _linear_sums(kind: Kind) -> Callable[..., float]:
    loss, intercept, (score_four, add_four) = kind.loss, kind.intercept, _by_fours(kind)
    fetch_two = _fetch_two_drawn if kind.drawn else _fetch_two_in_order

    def add_rows(
        table: Table, indices: Integers, first: int, last: int, weight: float, theta: Floats, gradient: Floats
    ) -> float:
        # A few rows at a time stay in the nearest cache, and let their losses be worked out side by side.
        height = max(8, min(ROWS_AT_ONCE, CELLS_AT_ONCE // table.width // 8 * 8))
        slopes, targets = table.scratch[:TARGETS], table.scratch[TARGETS:]
        total = total_slope = 0.0
        for start in range(first, last, height):
            count = min(height, last - start)
            # Memory keeps up only if it is asked at an even pace: for half the next rows in each round.
            ahead = start + count + ROWS_AHEAD
            for i in range(0, count, 4):
                fetch_two(table, indices, ahead + i // 2)
                score_four(table, _four_rows(indices, start + i, last), theta, slopes[i:], targets[i:])
            for i in range(count):
                score = slopes[i] + (theta[0] + table.offset) if intercept else slopes[i]
                value, slope, _ = loss(score, targets[i], *table.loss_options)
                total, total_slope, slopes[i] = total + value, total_slope + slope, weight * slope
            slopes[count] = slopes[count + 1] = slopes[count + 2] = 0.0
            for i in range(0, count, 4):
                fetch_two(table, indices, ahead + (count + i) // 2)
                add_four(table, _four_rows(indices, start + i, last), slopes[i:], gradient)
        if intercept:
            gradient[0] += weight * total_slope
        return total

    return add_rows


def _model_sums(kind: Kind) -> Callable[..., float]:
    loss, formula, size, drawn = kind.loss, kind.formula, kind.size, kind.drawn

    def add_rows(
        table: Table, indices: Integers, first: int, last: int, weight: float, theta: Floats, gradient: Floats
    ) -> float:
        total, derivatives, slots = 0.0, table.scratch, table.scratch[len(theta) :]
        for position in range(first, last):
            if drawn:
                fetch_drawn(table, indices, position + ROWS_AHEAD)
            row = row_at(indices, position)
            columns = table.cells[np.int64(row) * table.pitch :]
            score = formula(theta, columns, derivatives, table.instructions, slots)
            value, slope, _ = loss(score, table.y[row], *table.loss_options)
            total += value
            for j in range(size or len(theta)):
                gradient[j] += weight * slope * derivatives[j]
        return total

    return add_rows
