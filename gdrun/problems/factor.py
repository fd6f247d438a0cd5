"""Compresses a linear model's data to a few rows that have the same least-squares loss everywhere."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gdrun.arrays import Floats, Matrix
from gdrun.data.rows import Blocks, Rows
from gdrun.limits import require_memory
from gdrun.problems.scaling import Scaler

_QR_CELLS = 200_000
# A Gram matrix is several times quicker than QR, but squares the condition number. Beyond this that shows.
_GRAM_CONDITION = 1e6


@dataclass(frozen=True, eq=False)
class Factor:
    """‖matrix · θ − target‖² is the mean squared residual of θ in `scaler`. The matrix is triangular."""

    scaler: Scaler
    matrix: Floats
    target: Floats

    def in_coordinates(self, scaler: Scaler) -> tuple[Floats, Floats]:
        """An offset meets the first row only, so the others keep their digits under a large target."""
        target = self.target + self.matrix[:, 0] * (self.scaler.offset - scaler.offset)
        return self.scaler.convert(self.matrix, scaler), target


def factorize(rows: Rows, intercept: bool) -> Factor:
    size = rows.width + intercept
    require_memory(80 * size * min(size, len(rows)), f"Analysing {size:,} parameters", "Use fewer features.")
    # Any coordinates would do. Those from a few rows spare a pass, and keep large means harmless.
    x, y = rows.spread(max(64, 2**15 // rows.width))
    scaler = replace(
        Scaler.standardized(Rows(x, y), intercept), offset=float(np.sort(y)[len(y) // 2]) * intercept
    )
    triangle = _by_gram(rows, scaler) if rows.cells > _QR_CELLS and len(rows) > size else None
    if triangle is None:
        triangle = by_qr(rows, lambda x, y: np.column_stack([scaler.design(x), y - scaler.offset]), size + 1)
    return Factor(scaler, triangle[:, :-1], triangle[:, -1])


def cholesky_of(gram: Floats) -> Floats | None:
    """The triangle that QR would give of the rows; None where it would lack digits."""
    lengths = np.sqrt(gram.diagonal())
    gram = gram / lengths / lengths[:, None]
    return np.linalg.cholesky(gram).T * lengths if _condition(gram) < _GRAM_CONDITION else None


def _condition(gram: Floats) -> float:
    eigenvalues = np.linalg.eigvalsh(gram) if np.isfinite(gram).all() else np.zeros(1)
    return float(eigenvalues[-1] / eigenvalues[0]) if eigenvalues[0] > 0 else np.inf


def by_qr(rows: Rows, expand: Callable[[Matrix, Floats], Floats], width: int) -> Floats:
    """R, such that RᵀR is the mean of zzᵀ over the rows z that `expand` makes of each block."""

    def fold(blocks: Blocks) -> Floats:
        triangle: Floats = np.empty((0, width))
        for x, y in blocks:
            triangle = _triangle([triangle, expand(x, y)])
        return triangle

    triangles = rows.map_stripes(fold, least_rows=2 * width - 2)
    triangle = triangles[0] if len(triangles) == 1 else _triangle(triangles)
    return np.asarray(triangle / np.sqrt(len(rows)))


def _triangle(blocks: list[Floats]) -> Floats:
    return np.asarray(np.linalg.qr(np.vstack(blocks), mode="r"))


def _by_gram(rows: Rows, scaler: Scaler) -> Floats | None:
    gram, moment, square = _second_moments(rows, scaler)
    if (condition := _condition(gram)) > _GRAM_CONDITION:
        return None
    lower = np.linalg.cholesky(gram)
    target = np.linalg.solve(lower, moment)
    unexplained = square - target @ target
    if unexplained < 1e-5 * square * condition:
        # That difference has cancelled, so take it from the residuals themselves.
        theta = np.linalg.solve(lower.T, target)

        def residual_sums(x: Matrix, y: Floats) -> Floats:
            design = scaler.design(x)
            residual = design @ theta - (y - scaler.offset)
            return np.append(residual @ design, residual @ residual)

        sums = rows.mean(residual_sums)
        correction = np.linalg.solve(lower, sums[:-1])
        target, unexplained = target - correction, np.maximum(sums[-1] - correction @ correction, 0.0)
    return np.block([[lower.T, target[:, None]], [np.zeros(scaler.size), np.sqrt(unexplained)]])


def _second_moments(rows: Rows, scaler: Scaler) -> tuple[Floats, Floats, float]:
    """The means of zzᵀ, zy and y², for rows z of the design."""
    summed = scaler.for_sums

    def sums(x: Matrix, y: Floats) -> Floats:
        x, y = summed.features(x), y - scaler.offset
        ends = np.stack([np.ones(len(y)), y])
        products = np.empty((rows.width + 2, rows.width + 2))
        products[1:-1, 1:-1] = x.T @ x
        products[[0, -1], 1:-1] = ends @ x
        products[1:-1, [0, -1]] = products[[0, -1], 1:-1].T
        products[[0, 0, -1, -1], [0, -1, 0, -1]] = len(y), y.sum(), y.sum(), y @ y
        return products

    first = 1 - scaler.intercept
    moments = rows.mean(sums, least_rows=rows.width)[first:, first:]
    half = summed.convert(moments[:, :-1], scaler)
    return summed.convert(half[:-1].T, scaler), half[-1], float(moments[-1, -1])
