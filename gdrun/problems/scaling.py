"""Standardizing as a change of coordinates: the data is never copied, and the problem never changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdrun.arrays import Floats, Matrix
from gdrun.data.rows import Rows


@dataclass(frozen=True, eq=False)
class Scaler:
    """Coordinates in which the features are (x − shift) · gain. An intercept comes first."""

    intercept: bool
    shift: Floats
    gain: Floats
    # The value that an intercept of 0 stands for.
    offset: float = 0.0

    @classmethod
    def original(cls, width: int, intercept: bool) -> "Scaler":
        return cls(intercept, np.zeros(width), np.ones(width))

    @classmethod
    def standardized(cls, rows: Rows, intercept: bool) -> "Scaler":
        """Mean 0 and deviation 1; without an intercept, root mean square 1. A constant is not scaled."""
        # Moments around a value from the data neither cancel for large means nor miss a constant.
        pivot = np.zeros(rows.width)
        if intercept:
            sample = rows.spread(33)[0]
            pivot += np.sort(sample, axis=0)[len(sample) // 2]

        def sums(x: Matrix, y: Floats) -> Floats:
            offsets = x - pivot
            return np.stack([np.ones(len(y)) @ offsets, np.einsum("ij,ij->j", offsets, offsets)])

        offset, square = rows.mean(sums)
        if intercept:
            pivot, square = pivot + offset, square - offset**2
        return cls(intercept, pivot, np.where(square > 0, square, 1.0) ** -0.5)

    @property
    def size(self) -> int:
        return self.intercept + len(self.gain)

    @cached_property
    def _is_unscaled(self) -> bool:
        return bool((self.gain == 1).all())

    @cached_property
    def is_original(self) -> bool:
        """Whether the features stay as they are."""
        return self._is_unscaled and not self.shift.any()

    @cached_property
    def for_sums(self) -> "Scaler":
        """Cheaper coordinates to sum over rows in. They centre only where large means would cancel."""
        centres = bool(np.any(np.abs(self.shift * self.gain) > 2))
        return Scaler(self.intercept, self.shift * centres, np.ones(len(self.gain)))

    def features(self, x: Matrix) -> Floats:
        """Rows in these coordinates; the caller's own array where nothing changes."""
        if self.is_original:
            return x.astype(np.float64, copy=False)
        features: Floats = x - self.shift
        return features if self._is_unscaled else np.multiply(features, self.gain, out=features)

    def design(self, x: Matrix) -> Floats:
        """The features, after a column of ones for the intercept."""
        design = np.empty((len(x), self.size))
        design[:, : self.intercept] = 1.0
        design[:, self.intercept :] = self.features(x)
        return design

    def penalty(self, l2: float) -> Floats:
        """The curvature that `l2`, which is in original units, adds to each coordinate."""
        return np.concatenate([np.zeros(int(self.intercept)), l2 * self.gain * self.gain])

    def move(self, points: Floats, to: "Scaler") -> Floats:
        """Parameters in these coordinates, in the coordinates `to`."""
        moved = points.copy()
        moved[..., self.intercept :] *= self.gain
        if self.intercept:
            moved[..., 0] += (moved[..., 1:] * (to.shift - self.shift)).sum(axis=-1) + (
                self.offset - to.offset
            )
        moved[..., self.intercept :] /= to.gain
        return moved

    def to_original(self, points: Floats) -> Floats:
        return self.move(points, Scaler.original(len(self.gain), self.intercept))

    def from_original(self, points: Floats) -> Floats:
        return Scaler.original(len(self.gain), self.intercept).move(points, self)

    def convert(self, design: Floats, to: "Scaler") -> Floats:
        """Rows of a design in these coordinates, or mixtures of such rows, in the coordinates `to`."""
        converted = design.copy()
        converted[:, self.intercept :] *= to.gain / self.gain
        if self.intercept:
            converted[:, 1:] += design[:, :1] * ((self.shift - to.shift) * to.gain)
        return converted
