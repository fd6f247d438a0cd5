"""The inner loops, written once. Each engine supplies the parts, and runs or compiles the result.

Nothing here allocates, and arrays are touched only through the parts or one element at a time.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from gdrun.arrays import Floats, Integers

Loop = Callable[..., Any]


class Parts(NamedTuple):
    # (data, theta, gradient) -> loss; writes the full gradient.
    evaluate: Callable[..., float]
    # (data, indices, first, last, theta, gradient); writes the gradient over indices[first:last].
    batch_gradient: Callable[..., None] | None
    # (options, theta, gradient, state, step, t); moves theta and the state.
    update: Callable[..., None]
    # (a, b) -> a · b
    dot: Callable[[Floats, Floats], float]
    # (out, a, factor, b); writes a + factor · b.
    combine: Callable[[Floats, Floats, float, Floats], None]
    # (out, a)
    copy: Callable[[Floats, Floats], None]
    # A shortcut for every lane's update from one row, which never stores the gradient.
    update_on_row: Callable[..., None] | None = None
    # (theta, gradient) -> the shortest subgradient, where that differs from the gradient.
    subgradient: Callable[[Floats, Floats], Floats] | None = None


def norm_of(parts: Parts) -> Callable[[Floats, Floats], float]:
    dot, subgradient = parts.dot, parts.subgradient

    def norm(theta: Floats, vector: Floats) -> float:
        square = dot(vector, vector)
        if 1e-290 < square < 1e290:
            return math.sqrt(square)
        scale, square = 2.0**600 if square < 1.0 else 2.0**-600, 0.0
        for j in range(len(vector)):
            scaled = vector[j] * scale
            square += scaled * scaled
        return math.sqrt(square) / scale

    return (lambda theta, gradient: norm(theta, subgradient(theta, gradient))) if subgradient else norm


def measuring_loop(parts: Parts) -> Loop:
    evaluate, norm = parts.evaluate, norm_of(parts)

    def measure(data: Any, points: Floats, gradient: Floats, losses: Floats, norms: Floats) -> None:
        for i in range(len(losses)):
            losses[i] = evaluate(data, points[i], gradient)
            norms[i] = norm(points[i], gradient)

    return measure


def full_batch_loop(parts: Parts) -> Loop:
    evaluate, update, norm = parts.evaluate, parts.update, norm_of(parts)
    combine, copy = parts.combine, parts.copy

    def descend_on_all_rows(
        data: Any, options: tuple[float, ...], theta: Floats, gradient: Floats, state: Floats,
        done: int, steps: Floats, noise: Floats, points: Floats, losses: Floats, norms: Floats,
    ) -> None:  # fmt: skip
        """`gradient` is that at `theta`, before and after."""
        for i in range(len(steps)):
            if len(noise):
                combine(gradient, gradient, 1.0, noise[i])
            update(options, theta, gradient, state, steps[i], done + i + 1.0)
            losses[i] = evaluate(data, theta, gradient)
            norms[i] = norm(theta, gradient)
            copy(points[i], theta)

    return descend_on_all_rows


def _batch_updater(parts: Parts) -> Callable[..., None]:
    batch_gradient: Any = parts.batch_gradient
    update, combine = parts.update, parts.combine

    def update_on_batch(
        data: Any, indices: Integers, first: int, last: int, options: tuple[float, ...], thetas: Floats,
        gradient: Floats, states: Floats, steps: Floats, factor: float, t: float, noise: Floats, i: int,
    ) -> None:  # fmt: skip
        for lane in range(len(steps)):
            batch_gradient(data, indices, first, last, thetas[lane], gradient)
            if len(noise):
                combine(gradient, gradient, 1.0, noise[i])
            update(options, thetas[lane], gradient, states[lane], steps[lane] * factor, t)

    return update_on_batch


def _sampled_loop(parts: Parts, on_row: Any) -> Loop:
    on_batch: Any = None if on_row else _batch_updater(parts)
    copy, is_single = parts.copy, bool(on_row)

    def descend_on_batches(
        data: Any, options: tuple[float, ...], thetas: Floats, gradient: Floats, states: Floats,
        done: int, steps: Floats, factors: Floats, noise: Floats,
        indices: Integers, position: int, size: int, period: int, marks: Integers, points: Floats,
    ) -> int:  # fmt: skip
        """Keeps each lane's point at the iterations in `marks`, and returns the new position in `indices`."""
        kept, boundary = 0, position - position % period + period
        for i in range(len(factors)):
            end, factor, t = min(position + size, boundary), factors[i], done + i + 1.0
            if is_single:
                on_row(data, indices, position, options, thetas, states, steps, factor, t)
            else:
                on_batch(
                    data, indices, position, end, options, thetas,
                    gradient, states, steps, factor, t, noise, i,
                )  # fmt: skip
            position = end
            if end == boundary:
                boundary += period
            if kept < len(marks) and marks[kept] == done + i + 1:
                for lane in range(len(steps)):
                    copy(points[lane, kept], thetas[lane])
                kept += 1
        return position

    return descend_on_batches


def sampled_loop(parts: Parts) -> Loop:
    return _sampled_loop(parts, None)


def single_row_loop(parts: Parts) -> Loop:
    """For batches of one row and no noise."""
    return _sampled_loop(parts, parts.update_on_row)
