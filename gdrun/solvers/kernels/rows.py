"""Sums the loss and its gradient over rows, in one pass."""

from collections.abc import Callable

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.solvers.kernels.data import KernelData, Variant, feature_reader, fetch_ahead, row_at


def row_sums(variant: Variant) -> Callable[..., float]:
    """(data, indices, first, last, weight, theta, gradient) adds `weight` times each row's gradient, and
    returns the sum of their losses."""
    return (_model_sums if variant.formula else _linear_sums)(variant)


def _linear_sums(variant: Variant) -> Callable[..., float]:
    """Four rows at once share each read of a parameter and each write to the gradient."""
    loss, intercept, feature = variant.loss, variant.intercept, feature_reader(variant)

    def terms(
        data: KernelData, indices: Integers, position: int, last: int, score: float
    ) -> tuple[float, float]:
        if position >= last:
            return 0.0, 0.0
        fetch_ahead(data, indices, position)
        value, slope, _ = loss(score, data.y[row_at(indices, position)], *data.loss_options)
        return value, slope

    def add_rows(
        data: KernelData, indices: Integers, first: int, last: int,
        weight: float, theta: Floats, gradient: Floats,
    ) -> float:  # fmt: skip
        total, bias = 0.0, theta[0] + data.offset if intercept else 0.0
        for i in range(first, last, 4):
            # Past the end, the last row stands in, with a slope of zero.
            a, b = row_at(indices, i), row_at(indices, min(i + 1, last - 1))
            c, d = row_at(indices, min(i + 2, last - 1)), row_at(indices, min(i + 3, last - 1))
            score_a = score_b = score_c = score_d = 0.0
            for j in range(data.width):
                score_a += feature(data, a, j) * theta[intercept + j]
                score_b += feature(data, b, j) * theta[intercept + j]
                score_c += feature(data, c, j) * theta[intercept + j]
                score_d += feature(data, d, j) * theta[intercept + j]
            loss_a, slope_a = terms(data, indices, i, last, score_a + bias)
            loss_b, slope_b = terms(data, indices, i + 1, last, score_b + bias)
            loss_c, slope_c = terms(data, indices, i + 2, last, score_c + bias)
            loss_d, slope_d = terms(data, indices, i + 3, last, score_d + bias)
            total += loss_a + loss_b + loss_c + loss_d
            if intercept:
                gradient[0] += weight * (slope_a + slope_b + slope_c + slope_d)
            for j in range(data.width):
                gradient[intercept + j] += weight * (
                    slope_a * feature(data, a, j)
                    + slope_b * feature(data, b, j)
                    + slope_c * feature(data, c, j)
                    + slope_d * feature(data, d, j)
                )
        return total

    return add_rows


def _model_sums(variant: Variant) -> Callable[..., float]:
    loss, formula, size = variant.loss, variant.formula, variant.size

    def add_rows(
        data: KernelData, indices: Integers, first: int, last: int,
        weight: float, theta: Floats, gradient: Floats,
    ) -> float:  # fmt: skip
        total, derivatives, slots = 0.0, data.scratch, data.scratch[len(theta) :]
        for position in range(first, last):
            fetch_ahead(data, indices, position)
            row = row_at(indices, position)
            columns = data.cells[np.int64(row) * data.pitch :]
            score = formula(theta, columns, derivatives, data.instructions, slots)
            value, slope, _ = loss(score, data.y[row], *data.loss_options)
            total += value
            for j in range(size or len(theta)):
                gradient[j] += weight * slope * derivatives[j]
        return total

    return add_rows
