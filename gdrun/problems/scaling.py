"""Standardizing as a change of coordinates: the data is never copied, and the problem never changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gdrun.arrays import Floats, Matrix, is_sparse
from gdrun.data.rows import Rows

# A mean of up to this many deviations costs sums less than a digit, which does not repay centring each row.
_NEAR = 4


@dataclass(frozen=True, eq=False)
class Scaler:
    """Coordinates in which the features are (x − shift) · gain. An intercept comes first.

    With several outputs, the parameters are a matrix by rows, with a column for each output.
    """

    intercept: bool
    shift: Floats
    gain: Floats
    # The value that an intercept of 0 stands for.
    offset: float = 0.0
    outputs: int = 1

    @classmethod
    def unit(cls, width: int, intercept: bool) -> Scaler:
        return cls(intercept, np.zeros(width), np.ones(width))

    @classmethod
    def standardized(cls, rows: Rows, intercept: bool) -> Scaler:
        """Mean 0 and deviation 1; without an intercept, root mean square 1. A constant is not scaled."""
        # Moments around a value from the data neither cancel for large means nor miss a constant.
        sample = np.sort(rows.spread(9 if rows.is_sparse else 33)[0], axis=0).astype(np.float64)
        lower, pivot, upper = sample[np.array([1, 2, 3]) * len(sample) // 4]
        is_far = intercept and bool(np.any(np.abs(pivot) > _NEAR * (upper - lower)))
        pivot = pivot * is_far

        def sums(x: Any, y: Floats) -> Floats:
            ones = np.ones(len(y))
            if not is_sparse(x):
                offsets = x - pivot if is_far else x.astype(np.float64, copy=False)
                return np.stack([ones @ offsets, np.einsum("ij,ij->j", offsets, offsets)])
            offsets = x.data - pivot.take(x.indices) if is_far else x.data.astype(np.float64, copy=False)
            parts = offsets, offsets * offsets, *[np.ones(x.nnz)] * is_far
            first, second, *count = (ones @ type(x)((each, x.indices, x.indptr), x.shape) for each in parts)
            zeros = len(y) - count[0] if is_far else 0
            return np.stack([first - zeros * pivot, second + zeros * pivot**2])

        offset, square = rows.mean(sums, as_stored=True)
        if intercept:
            pivot, square = pivot + offset, square - offset**2
        return cls(intercept, pivot, np.where(square > 0, square, 1.0) ** -0.5)

    @property
    def size(self) -> int:
        return (self.intercept + len(self.gain)) * self.outputs

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the arrays that the parameters hold, one after the other."""
        weights = (len(self.gain), self.outputs)[: 1 + (self.outputs > 1)]
        return [(self.outputs,), weights][1 - self.intercept :]

    @cached_property
    def is_weight(self) -> Floats:
        """1 for each parameter but the intercepts."""
        return (np.arange(self.size) >= self.intercept * self.outputs).astype(np.float64)

    @cached_property
    def units(self) -> Floats:
        """What 1 of each parameter is in original units."""
        return np.repeat(np.append(np.ones(int(self.intercept)), self.gain), self.outputs)

    @property
    def original(self) -> Scaler:
        return replace(self, shift=np.zeros_like(self.shift), gain=np.ones_like(self.gain), offset=0.0)

    @cached_property
    def _is_unscaled(self) -> bool:
        return bool((self.gain == 1).all())

    @cached_property
    def is_original(self) -> bool:
        """Whether the features stay as they are."""
        return self._is_unscaled and not self.shift.any()

    @cached_property
    def for_sums(self) -> Scaler:
        """Cheaper coordinates to sum over rows in. They centre only where large means would cancel."""
        centres = bool(np.any(np.abs(self.shift * self.gain) > _NEAR))
        return Scaler(self.intercept, self.shift * centres, np.ones(len(self.gain)))

    def features(self, x: Matrix) -> Floats:
        """Rows in these coordinates; the caller's own array where nothing changes."""
        if self.is_original:
            return x.astype(np.float64, copy=False)
        features: Floats = x - self.shift
        return features if self._is_unscaled else np.multiply(features, self.gain, out=features)

    def design(self, x: Matrix) -> Floats:
        """The features, after a column of ones for the intercept."""
        design = np.empty((len(x), self.intercept + len(self.gain)))
        design[:, : self.intercept] = 1.0
        design[:, self.intercept :] = self.features(x)
        return design

    @cached_property
    def takes_sparse(self) -> bool:
        """Whether the means can be taken off after the sums, without cancelling all digits."""
        return not np.any(np.abs(self.shift * self.gain) > 1e4)

    def product(self, weights: Floats, x: Matrix) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The features times a matrix; and what leads from the slopes of that to those of the matrix."""
        gain, shift = self.gain[:, None], self.shift
        if not is_sparse(x):
            x, shift = self.for_sums.features(x), shift - self.for_sums.shift
        scaled = weights if self._is_unscaled else weights * gain
        # A column for each output, lying in one piece, so that sums along a row are quick.
        scores = x @ scaled if is_sparse(x) else (scaled.T @ x.T).T

        def pull_back(slope: Floats) -> Floats:
            gradient: Floats = x.T @ slope if is_sparse(x) else (slope.T @ x).T
            if not self.is_original:
                gradient -= np.outer(shift, slope.sum(axis=0))
                gradient *= gain
            return gradient

        return scores if self.is_original else scores - shift @ scaled, pull_back

    def affine(self, matrix: Floats, x: Matrix) -> tuple[Floats, Callable[[Floats], Floats]]:
        """As `product`, with any intercepts in the matrix's first row, and the slopes as one vector."""
        scores, to_weights = self.product(matrix[self.intercept :], x)

        def pull_back(slope: Floats) -> Floats:
            return np.concatenate([*[slope.sum(axis=0)] * self.intercept, to_weights(slope)], axis=None)

        return scores + (matrix[0] + self.offset) if self.intercept else scores, pull_back

    def move(self, points: Floats, to: Scaler) -> Floats:
        """Parameters in these coordinates, in the coordinates `to`."""
        result = points.copy()
        moved = result.reshape(*points.shape[:-1], self.size // self.outputs, self.outputs).swapaxes(-1, -2)
        moved[..., self.intercept :] *= self.gain
        if self.intercept:
            moved[..., 0] += (moved[..., 1:] * (to.shift - self.shift)).sum(axis=-1) + (
                self.offset - to.offset
            )
        moved[..., self.intercept :] /= to.gain
        return result

    def to_original(self, points: Floats) -> Floats:
        return self.move(points, self.original)

    def from_original(self, points: Floats) -> Floats:
        return self.original.move(points, self)

    def slopes_to_original(self, slopes: Floats) -> Floats:
        """Rows of slopes in these parameters, as slopes in the original ones."""
        moved = (slopes / self.units).reshape(len(slopes), -1, self.outputs)
        if self.intercept:
            moved[:, 1:] += self.shift[:, None] * moved[:, :1]
        return moved.reshape(slopes.shape)

    def convert(self, design: Floats, to: Scaler) -> Floats:
        """Rows of a design in these coordinates, or mixtures of such rows, in the coordinates `to`."""
        converted = design.copy()
        converted[:, self.intercept :] *= to.gain / self.gain
        if self.intercept:
            converted[:, 1:] += design[:, :1] * ((self.shift - to.shift) * to.gain)
        return converted
