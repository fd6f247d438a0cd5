"""The parts of the loops, one number at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from gdrun.arrays import Floats, Integers
from gdrun.descent.compiled.prefetch import prefetch
from gdrun.descent.loops import Parts
from gdrun.descent.registry import Rule
from gdrun.problems.objectives import FormulaObjective, LinearObjective, ModelObjective, Objective

ROWS_AHEAD = 12
# Longer rows are streamed by the processor itself once their start is asked for.
CELLS_AHEAD = 128
# A decaying state that sinks below this would stay denormal for ever, which is slow on many processors.
SMALLEST_STATE = 1e-300


class Kind(NamedTuple):
    """What is fixed when a loop is compiled. All else is passed to it as data."""

    loss: Callable[..., Any] | None = None
    formula: Callable[..., Any] | None = None
    # The number of a formula's parameters, so that short loops unroll; 0 for any number.
    size: int = 0
    intercept: int = 0
    scaled: bool = False


def describe(objective: Objective) -> tuple[Kind, tuple[Any, ...]]:
    if isinstance(objective, FormulaObjective):
        kind = Kind(formula=objective.program.value_and_gradient, size=objective.size)
        return kind, (objective.sign, np.empty(0))
    assert isinstance(objective, LinearObjective | ModelObjective)
    rows, loss, size = objective.rows, objective.loss, len(objective.penalty)
    if isinstance(objective, ModelObjective):
        kind = Kind(loss.recipe.positional, objective.program.value_and_gradient, size)
        shift = gain = np.empty(0)
    else:
        frame = objective.frame
        kind = Kind(loss.recipe.positional, intercept=int(frame.intercept), scaled=not frame.is_original)
        shift, gain = frame.shift, frame.gain
    x, y = rows.x.view(), rows.y.view()
    # numba compiles anew for read-only arrays, so all are passed as such.
    x.flags.writeable = y.flags.writeable = False
    return kind, (x, y, rows.indices, loss.values, objective.penalty, shift, gain, np.empty(size))


def _linear_row(kind: Kind) -> Callable[..., float]:
    loss: Any = kind.loss
    first, scaled = kind.intercept, kind.scaled

    def add_row(data: Any, row: int, weight: float, theta: Floats, gradient: Floats) -> float:
        x, y, _, options, _, shift, gain, _ = data
        cells, score = x[row], 0.0
        for j in range(len(cells)):
            score += ((cells[j] - shift[j]) * gain[j] if scaled else cells[j]) * theta[first + j]
        value, slope, _ = loss(score + theta[0] if first else score, y[row], *options)
        slope *= weight
        if first:
            gradient[0] += slope
        for j in range(len(cells)):
            gradient[first + j] += slope * ((cells[j] - shift[j]) * gain[j] if scaled else cells[j])
        return float(value)

    return add_row


def _model_row(kind: Kind) -> Callable[..., float]:
    loss: Any = kind.loss
    formula: Any = kind.formula
    size = kind.size

    def add_row(data: Any, row: int, weight: float, theta: Floats, gradient: Floats) -> float:
        x, y, _, options, _, _, _, derivatives = data
        value, slope, _ = loss(formula(theta, x[row], derivatives), y[row], *options)
        for j in range(size):
            gradient[j] += weight * slope * derivatives[j]
        return float(value)

    return add_row


def row_sums(kind: Kind) -> Callable[..., float]:
    add_row = _model_row(kind) if kind.formula else _linear_row(kind)

    def add_rows(
        data: Any, indices: Integers, first: int, last: int, weight: float, theta: Floats, gradient: Floats
    ) -> float:
        """Add `weight` times each row's gradient, in one pass, and return the sum of their losses."""
        x, y = data[0], data[1]
        width, total = x.shape[1], 0.0
        for position in range(first, last):
            ahead = np.int64(indices[min(position + ROWS_AHEAD, len(indices) - 1)])
            for j in range(0, min(width, CELLS_AHEAD) + 7, 8):
                prefetch(x, ahead * width + j)
            prefetch(y, ahead)
            total += add_row(data, np.uint64(indices[position]), weight, theta, gradient)
        return total

    return add_rows


def _data_parts(kind: Kind) -> tuple[Callable[..., float], Callable[..., None]]:
    add_rows = row_sums(kind)

    def batch_gradient(
        data: Any, indices: Integers, first: int, last: int, theta: Floats, gradient: Floats
    ) -> None:
        penalty = data[4]
        for j in range(len(theta)):
            gradient[j] = penalty[j] * theta[j]
        add_rows(data, indices, first, last, 1.0 / (last - first), theta, gradient)

    def evaluate(data: Any, theta: Floats, gradient: Floats) -> float:
        indices, penalty, cost = data[2], data[4], 0.0
        for j in range(len(theta)):
            gradient[j] = penalty[j] * theta[j]
            cost += 0.5 * gradient[j] * theta[j]
        return (
            add_rows(data, indices, 0, len(indices), 1.0 / len(indices), theta, gradient) / len(indices)
            + cost
        )

    return evaluate, batch_gradient


def _function_parts(kind: Kind) -> tuple[Callable[..., float], Callable[..., Any]]:
    formula: Any = kind.formula
    size = kind.size

    def evaluate(data: Any, theta: Floats, gradient: Floats) -> float:
        sign, no_columns = data
        value = formula(theta, no_columns, gradient)
        if sign < 0.0:
            for j in range(size):
                gradient[j] = -gradient[j]
        return float(sign * value)

    return evaluate, evaluate


def _updater(rule: Rule, size: int) -> Callable[..., None]:
    direction_of, states = rule.positional, rule.states

    def move(options: Any, theta: Floats, gradient: Floats, state: Floats, step: float, t: float) -> None:
        for j in range(size or len(theta)):
            theta[j] -= step * direction_of(gradient[j], (), theta[j], t, *options)[0]

    def update(options: Any, theta: Floats, gradient: Floats, state: Floats, step: float, t: float) -> None:
        for j in range(size or len(theta)):
            direction, new = direction_of(
                gradient[j], to_fixed_tuple(state[:, j], states), theta[j], t, *options
            )
            theta[j] -= step * direction
            for slot in range(states):
                state[slot, j] = 0.0 if abs(new[slot]) < SMALLEST_STATE else new[slot]

    return update if states else move


def scalar_parts(kind: Kind, rule: Rule) -> Parts:
    size = kind.size

    def dot(a: Floats, b: Floats) -> float:
        total = 0.0
        for j in range(size or len(a)):
            total += a[j] * b[j]
        return total

    def combine(out: Floats, a: Floats, factor: float, b: Floats) -> None:
        for j in range(size or len(out)):
            out[j] = a[j] + factor * b[j]

    def copy(out: Floats, a: Floats) -> None:
        for j in range(size or len(out)):
            out[j] = a[j]

    evaluate, batch_gradient = _data_parts(kind) if kind.loss else _function_parts(kind)
    return Parts(evaluate, batch_gradient, _updater(rule, size), dot, combine, copy)
