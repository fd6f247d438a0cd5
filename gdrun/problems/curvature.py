"""A Hessian as directions and how much the loss curves along each, and Newton's step from them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdrun.arrays import Floats, norm

_FLAT = 1e-13
_LANCZOS_STEPS = 16


class Curvature(NamedTuple):
    """vᵀHv is `values[i]` for column i of `vectors`, and 0 between two columns. Flat is exactly 0."""

    values: Floats
    vectors: Floats

    @classmethod
    def of(cls, hessian: Floats, basis: Floats | None = None) -> Curvature:
        """Scaled to a unit diagonal first, so that units cannot pass for flatness."""
        diagonal = np.abs(np.nan_to_num(np.diag(hessian), posinf=0.0, neginf=0.0))
        scale = np.where(diagonal > 1e-100, diagonal, 1.0) ** -0.5
        return cls.within(
            np.diag(scale) if basis is None else basis * scale, hessian * scale * scale[:, None]
        )

    @classmethod
    def within(cls, basis: Floats, hessian: Floats, flat: float = _FLAT) -> Curvature:
        """`hessian` is in the coordinates that the columns of `basis` span."""
        values, vectors = np.linalg.eigh(hessian if np.isfinite(hessian).all() else np.zeros_like(hessian))
        values[np.abs(values) <= flat * np.abs(values).max(initial=0.0)] = 0.0
        return cls(values, basis @ vectors)

    @property
    def flat(self) -> Floats:
        """The directions that do not curve, as rows."""
        return np.asarray(self.vectors[:, self.values == 0].T)

    def inverse_times(self, vector: Floats) -> Floats:
        """In the directions that curve, each taken as curving up."""
        return -self._replace(values=np.abs(self.values)).newton_step(vector)

    def newton_step(self, gradient: Floats) -> Floats:
        """−H⁻¹g, in the directions that curve."""
        slopes = gradient @ self.vectors
        lengths = np.divide(slopes, self.values, out=np.zeros_like(slopes), where=self.values != 0)
        return np.asarray(-(self.vectors @ lengths))


def largest_eigenvalue(times: Callable[[Floats], Floats], size: int) -> float:
    """Of a matrix known by its products, by Lanczos's method.

    Momentum needs it to within a quarter. Power iteration misses by more where one value stands out of many.
    """
    vector, before, length = np.random.default_rng(0).standard_normal(size), np.zeros(size), 0.0
    vector /= norm(vector)
    bands = np.zeros((_LANCZOS_STEPS + 1, _LANCZOS_STEPS + 1))
    for k in range(_LANCZOS_STEPS):
        rest = times(vector) - length * before
        bands[k, k] = rest @ vector
        rest -= bands[k, k] * vector
        if not 1e-8 * bands[k, k] < (length := norm(rest)) < np.inf:
            break
        bands[k + 1, k], before, vector = length, vector, rest / length
    return float(np.linalg.eigvalsh(np.nan_to_num(bands[: k + 1, : k + 1]), "L")[-1])


def newton_step_within(
    hessian: Floats, gradient: Floats, lower: Floats, upper: Floats, rounding: float
) -> Floats:
    """A move in a box around 0 that lowers the quadratic model, with all of it taken as curving up.

    Each round follows Newton's step for the free parameters, and pins those that meet the box.
    """
    # A flat direction gets a long step, which the box then ends; but none if its slope is mere rounding.
    diagonal = np.abs(np.diag(hessian))
    scale = np.where(diagonal > 1e-100, diagonal, 1.0) ** -0.5
    values, vectors = np.linalg.eigh(np.nan_to_num(hessian * scale * scale[:, None], posinf=0.0, neginf=0.0))
    slight, slopes = _FLAT * np.abs(values).max(initial=1.0), (gradient * scale) @ vectors
    hessian = (vectors * np.maximum(np.abs(values), slight)) @ vectors.T
    is_level = (np.abs(values) < slight) & (slopes**2 <= slight * rounding)
    gradient = gradient * scale - vectors @ (slopes * is_level)
    least, most = lower / scale, upper / scale
    move, free = np.zeros_like(gradient), least < most
    while free.any():
        step = np.zeros_like(move)
        step[free] = np.linalg.solve(hessian[np.ix_(free, free)], -(gradient + hessian @ move)[free])
        room = np.where(step != 0, (np.where(step > 0, most, least) - move) / step, np.inf)
        lengths = np.append(
            min(room.min(), 1.0), [each for each in 0.5 ** np.arange(20) if each > room.min()]
        )
        ends = np.where(
            room <= lengths[:, None], np.where(step > 0, most, least), move + lengths[:, None] * step
        )
        best = int((ends @ gradient + (ends @ hessian * ends).sum(axis=1) / 2).argmin())
        move, was_free, free = ends[best], free, free & (room > lengths[best])
        if (free == was_free).all() or not np.isfinite(move).all():
            break
    # A little past the edge, so that rounding cannot leave a parameter just short of it.
    edge = np.where(move <= least, lower, upper) * (1 + 1e-15)
    return np.where((move <= least) | (move >= most), edge, move * scale)
