"""A Hessian as directions and how much the loss curves along each, and Newton's step from them."""

from typing import NamedTuple

import numpy as np

from gdrun.arrays import Floats

_FLAT = 1e-13


class Curvature(NamedTuple):
    """vᵀHv is `values[i]` for column i of `vectors`, and 0 between two columns. Flat is exactly 0."""

    values: Floats
    vectors: Floats

    @classmethod
    def of(cls, hessian: Floats, basis: Floats | None = None) -> "Curvature":
        """Scaled to a unit diagonal first, so that units cannot pass for flatness."""
        diagonal = np.abs(np.nan_to_num(np.diag(hessian), posinf=0.0, neginf=0.0))
        scale = np.where(diagonal > 1e-100, diagonal, 1.0) ** -0.5
        return cls.within(
            np.diag(scale) if basis is None else basis * scale, hessian * scale * scale[:, None]
        )

    @classmethod
    def within(cls, basis: Floats, hessian: Floats, flat: float = _FLAT) -> "Curvature":
        """`hessian` is in the coordinates that the columns of `basis` span."""
        values, vectors = np.linalg.eigh(hessian if np.isfinite(hessian).all() else np.zeros_like(hessian))
        values[np.abs(values) <= flat * np.abs(values).max(initial=0.0)] = 0.0
        return cls(values, basis @ vectors)

    @property
    def flat(self) -> Floats:
        """The directions that do not curve, as rows."""
        return np.asarray(self.vectors[:, self.values == 0].T)

    @property
    def inverse_root(self) -> Floats:
        """R, such that RRᵀ inverts the Hessian in the directions that curve, each taken as curving up."""
        return np.asarray(self.vectors[:, self.values != 0] / np.abs(self.values[self.values != 0]) ** 0.5)

    def newton_step(self, gradient: Floats) -> Floats:
        """−H⁻¹g, in the directions that curve."""
        slopes = gradient @ self.vectors
        lengths = np.divide(slopes, self.values, out=np.zeros_like(slopes), where=self.values != 0)
        return np.asarray(-(self.vectors @ lengths))
