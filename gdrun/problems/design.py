"""The design matrix of a linear model, and all about it that the runs on one dataset can share."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gdrun.arrays import Floats
from gdrun.data.rows import Rows
from gdrun.limits import require_memory
from gdrun.problems.factor import Factor, factorize
from gdrun.problems.scaling import Scaler

# Directions in which standardized features vary less than this are rounding: the columns are collinear.
_COLLINEAR = 1e-11


class Decomposition(NamedTuple):
    """The singular values and right vectors of a factor whose columns were divided by their `lengths`."""

    lengths: Floats
    singular: Floats
    right: Floats

    @property
    def is_full_rank(self) -> bool:
        return len(self.singular) == len(self.lengths)

    @property
    def whitening(self) -> Floats:
        """As rows, the moves that change the predictions, each by 1 in root mean square."""
        return self.right / self.singular[:, None] / self.lengths

    def collinear(self) -> list[int]:
        """The parameters that can change together without changing any prediction."""
        determined = (self.right**2).sum(axis=0)
        return [] if self.is_full_rank else np.flatnonzero(determined < 1 - 1e-9).tolist()

    def idle_part(self, theta: Floats) -> Floats:
        """The part of `theta` that changes no prediction."""
        return np.asarray(theta - (self.right @ (theta * self.lengths)) @ self.right / self.lengths)


@dataclass(frozen=True, eq=False)
class Design:
    rows: Rows
    intercept: bool
    # At least the mean of ‖x‖² over the rows.
    square: float = np.inf
    _last: dict[bytes, Decomposition] = field(default_factory=dict)

    @cached_property
    def original(self) -> Scaler:
        return Scaler.unit(self.rows.width, self.intercept)

    @cached_property
    def standardized(self) -> Scaler:
        return Scaler.standardized(self.rows, self.intercept)

    @cached_property
    def factor(self) -> Factor:
        return factorize(self.rows, self.intercept)

    def penalized_factor(self, scaler: Scaler, l2: Floats) -> Floats:
        """A, such that AᵀA is the Hessian of half_mse with each weight's `l2`, in those coordinates."""
        matrix = self.factor.scaler.convert(self.factor.matrix, scaler)
        if not l2.any():
            return matrix
        size = matrix.shape[1]
        require_memory(80 * size**2, f"Analysing {size:,} parameters", "Use fewer features.")
        return np.vstack([matrix, np.diag(np.append([0.0] * self.intercept, np.sqrt(l2) * scaler.gain))])

    def decomposition(self, l2: Floats) -> Decomposition:
        """In the factor's coordinates. Only the last is kept, as a sweep may go over many values of `l2`."""
        if (found := self._last.get(l2.tobytes())) is None:
            matrix = self.penalized_factor(self.factor.scaler, l2)
            lengths = np.linalg.norm(matrix, axis=0)
            lengths[lengths == 0] = 1.0
            _, singular, right = np.linalg.svd(matrix / lengths, full_matrices=False)
            rank = int((singular > _COLLINEAR * singular[0]).sum())
            self._last.clear()
            found = self._last[l2.tobytes()] = Decomposition(lengths, singular[:rank], right[:rank])
        return found
