"""A cheap stand-in for the inverse Hessian of a linear model. It steers a method, and judges nothing.

With several outputs, all share one matrix, in which a row counts with its mean curvature.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gdrun.arrays import Floats, Matrix, is_sparse
from gdrun.data.rows import Rows
from gdrun.problems.linear import LinearObjective

Preconditioner = Callable[[Floats], Floats]

_WIDEST, _ROWS_PER_COLUMN, _FEWEST_ROWS = 1500, 30, 2000
# Added to the diagonal, so that collinear columns do not blow up the rounding in a gradient.
_RIDGE = 1e-8


def sample_size(objective: LinearObjective) -> int:
    """As many rows as make a good matrix, or as cost a few passes; 0 if only a diagonal is affordable."""
    rows, width = objective.rows, objective.rows.width + 1
    affordable = (20 * rows.cells * (objective.outputs + 9 * rows.is_sparse) + 1e7) / width**2
    size = int(min(max(_ROWS_PER_COLUMN * width, _FEWEST_ROWS, len(rows) / 25), affordable, len(rows)))
    return size * (width <= _WIDEST and size > width)


def preconditioner(objective: LinearObjective, theta: Floats) -> tuple[Preconditioner, float]:
    """And the epochs that it took."""
    if size := sample_size(objective):
        inverse = _sampled(objective, theta, Rows(*objective.rows.spread(size, objective.rows.is_sparse)))
        return lambda vector: (inverse @ vector.reshape(len(inverse), -1)).ravel(), size / len(objective.rows)
    return _diagonal(objective, theta), 1.0


def _curvatures(objective: LinearObjective, theta: Floats, x: Matrix, y: Floats) -> Floats:
    curvatures = objective.loss(
        objective.scaler.affine(theta.reshape(-1, objective.outputs), x)[0].squeeze(), y
    )[2]
    if objective.outputs > 1:  # the classes' probabilities
        curvatures = (1 - np.vecdot(curvatures, curvatures)) / (objective.outputs - 1)
    return np.asarray(np.maximum(np.broadcast_to(curvatures, y.shape), 1e-12))


def _sampled(objective: LinearObjective, theta: Floats, sample: Rows) -> Floats:
    scaler, standardized = objective.scaler, objective.design.standardized

    def sums(x: Matrix, y: Floats) -> Floats:
        design = scaler.design(x)
        squares, curvatures = np.einsum("ij,ij->j", design, design), _curvatures(objective, theta, x, y)
        design *= np.sqrt(curvatures)[:, None]
        return np.vstack([design.T @ design, squares, np.full_like(squares, curvatures.sum())])

    means = sample.mean(sums, least_rows=sample.width)
    matrix, seen, typical = means[:-2], means[-2], means[-1]
    # A rare feature may be missing from the sample, but its variance is known.
    due = np.append(np.ones(int(scaler.intercept)), (scaler.gain / standardized.gain) ** 2)
    diagonal = matrix.diagonal() + typical * (due - seen) * (seen < due / 2)
    diagonal = (diagonal + objective.penalty.l2[:: objective.outputs]) * (1 + _RIDGE)
    np.fill_diagonal(matrix, diagonal)
    scale = np.outer(*[diagonal**-0.5] * 2)
    return np.asarray(
        np.linalg.inv(np.nan_to_num(matrix * scale, nan=1.0) + _RIDGE * np.eye(len(scale))) * scale
    )


def _squared(x: Any) -> Any:
    return type(x)((x.data**2.0, x.indices, x.indptr), x.shape) if is_sparse(x) else x**2.0


def _diagonal(objective: LinearObjective, theta: Floats) -> Preconditioner:
    """That of features which are centred as the curvatures weigh the rows."""
    scaler, first = objective.scaler, int(objective.scaler.intercept)
    summed = scaler.original if objective.rows.is_sparse else scaler.for_sums

    def sums(x: Any, y: Floats) -> Floats:
        curvatures = _curvatures(objective, theta, x, y)
        x = x if summed.is_original else summed.features(x)
        return np.concatenate([[curvatures.sum()], curvatures @ x, curvatures @ _squared(x)])

    moments = objective.mean(sums)
    total, (mean, square) = moments[0], moments[1:].reshape(2, -1)
    centre = (mean / total - scaler.shift + summed.shift) * scaler.gain * first
    variance = np.maximum(square - first * mean**2 / total, _RIDGE * square) * scaler.gain**2
    diagonal = variance + objective.penalty.l2[:: objective.outputs][first:]
    diagonal = np.where(diagonal > 0, diagonal, total)[:, None]

    def apply(vector: Floats) -> Floats:
        matrix = vector.reshape(-1, objective.outputs)
        weights = (matrix[first:] - centre[:, None] * matrix[0]) / diagonal
        return np.concatenate([matrix[:first] / total - centre @ weights, weights], axis=None)

    return apply
