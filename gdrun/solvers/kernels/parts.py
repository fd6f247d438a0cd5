"""The parts of the loops, one number at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.solvers.kernels.data import KernelData, Variant, feature_reader, fetch_ahead
from gdrun.solvers.kernels.loops import Parts
from gdrun.solvers.kernels.rows import row_sums
from gdrun.solvers.updates import State, UpdateRule

# A decaying state that sinks below this would stay denormal for ever, which is slow on many processors.
SMALLEST_STATE = 1e-300


def scalar_parts(variant: Variant, rule: UpdateRule) -> Parts:
    size, move = variant.size, _mover(rule)

    def update(options: Any, theta: Floats, gradient: Floats, state: Floats, step: float, t: float) -> None:
        for j in range(size or len(theta)):
            move(options, theta, j, gradient[j], state, step, t)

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

    evaluate, batch_gradient = _on_rows(row_sums(variant)) if variant.loss else (_on_function(variant), None)
    return Parts(
        evaluate,
        batch_gradient,
        update,
        dot,
        combine,
        copy,
        None if variant.formula else _on_row(variant, move),
    )


def _mover(rule: UpdateRule) -> Callable[..., None]:
    """Applies the rule to coordinate j."""
    direction_of, (read, write) = rule.positional, _state_access(rule.states, rule.states)

    def move(options: Any, theta: Floats, j: int, slope: float, state: Floats, step: float, t: float) -> None:
        direction, new = direction_of(slope, read(state, j), theta[j], t, *options)
        theta[j] -= step * direction
        write(state, j, new)

    return move


def _state_access(count: int, stride: int) -> tuple[Callable[..., State], Callable[..., None]]:
    """Reads and writes a coordinate's first `count` states, with no loop that could stop vectorizing."""
    if count == 0:
        return lambda state, j: (), lambda state, j, new: None
    (read_earlier, write_earlier), slot = _state_access(count - 1, stride), count - 1

    def read(state: Floats, j: int) -> State:
        return read_earlier(state, j) + (state[j * stride + slot],)  # noqa: RUF005 (numba has no * in tuples)

    def write(state: Floats, j: int, new: State) -> None:
        write_earlier(state, j, new)
        state[j * stride + slot] = 0.0 if abs(new[slot]) < SMALLEST_STATE else new[slot]

    return read, write


def _on_row(variant: Variant, move: Callable[..., None]) -> Callable[..., None]:
    loss, first, penalized = variant.loss, variant.intercept, variant.penalized
    feature = feature_reader(variant)

    def update_on_row(
        data: KernelData, indices: Integers, position: int, options: Any,
        thetas: Floats, states: Floats, steps: Floats, factor: float, t: float,
    ) -> None:  # fmt: skip
        fetch_ahead(data, indices, position)
        row = np.uint64(indices[position])
        for lane in range(len(steps)):
            theta, state, step = thetas[lane], states[lane], steps[lane] * factor
            score = 0.0
            for j in range(data.width):
                score += feature(data, row, j) * theta[first + j]
            slope = loss(
                score + (theta[0] + data.offset) if first else score, data.y[row], *data.loss_options
            )[1]
            if first:
                move(options, theta, 0, slope, state, step, t)
            for j in range(data.width):
                gradient = slope * feature(data, row, j)
                if penalized:
                    gradient += data.l2[first + j] * theta[first + j]
                move(options, theta, first + j, gradient, state, step, t)

    return update_on_row


def _on_rows(add_rows: Callable[..., float]) -> tuple[Callable[..., float], Callable[..., None]]:
    def penalty_gradient(data: KernelData, theta: Floats, gradient: Floats) -> None:
        for j in range(len(theta)):
            gradient[j] = data.l2[j] * theta[j]

    def evaluate(data: KernelData, theta: Floats, gradient: Floats) -> float:
        penalty_gradient(data, theta, gradient)
        # In a loop that also wrote to an array, the order of this sum would depend on where the arrays lie.
        penalty, count = 0.0, data.height
        for j in range(len(theta)):
            penalty += 0.5 * gradient[j] * theta[j]
        return penalty + add_rows(data, data.indices, 0, count, 1.0 / count, theta, gradient) / count

    def batch_gradient(
        data: KernelData, indices: Integers, first: int, last: int, theta: Floats, gradient: Floats
    ) -> None:
        penalty_gradient(data, theta, gradient)
        add_rows(data, indices, first, last, 1.0 / (last - first), theta, gradient)

    return evaluate, batch_gradient


def _on_function(variant: Variant) -> Callable[..., float]:
    formula, size = variant.formula, variant.size

    def evaluate(data: tuple[float, Floats, Any, Floats], theta: Floats, gradient: Floats) -> float:
        sign, no_columns, instructions, slots = data
        value = formula(theta, no_columns, gradient, instructions, slots)
        if sign < 0.0:
            for j in range(size or len(theta)):
                gradient[j] = -gradient[j]
        return float(sign * value)

    return evaluate
