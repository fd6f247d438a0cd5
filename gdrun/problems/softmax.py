"""A linear model with a score for each class.

Adding one number to all of a row's scores changes nothing. Such moves are left out of the analysis, and the
optimum is given with a mean of 0 over the classes, as a descent from 0 finds it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdrun.arrays import Floats, Matrix
from gdrun.problems.curvature import Curvature
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import PullBack


@dataclass(frozen=True, eq=False)
class SoftmaxObjective(LinearObjective):
    def forward(self, theta: Floats, x: Matrix) -> tuple[Floats, PullBack]:
        return self.scaler.affine(theta.reshape(-1, self.outputs), x)

    def _hessian_sum(self, theta: Floats, x: Matrix, y: Floats, basis: Floats | None = None) -> Floats:
        design, shares = self.scaler.design(x), self.loss(self.forward(theta, x)[0], y)[2]
        return _coupled(design if basis is None else design @ basis, shares)

    @cached_property
    def _idle_rows(self) -> int:
        """The leading rows of the parameters' matrix that can shift as one at no cost."""
        penalty, intercepts = self.penalty, slice(self.scaler.intercept * self.outputs)
        if not (penalty.shrinks or penalty.has_bounds):
            return self.size // self.outputs
        return int(
            self.scaler.intercept and np.isinf([penalty.lower[intercepts], penalty.upper[intercepts]]).all()
        )

    def aligned(self, theta: Floats) -> Floats:
        aligned = theta.copy()
        idle = aligned.reshape(*theta.shape[:-1], self.size // self.outputs, self.outputs)[
            ..., : self._idle_rows, :
        ]
        idle -= idle.mean(axis=-1, keepdims=True)
        return aligned

    def curvature(self, theta: Floats) -> Curvature:
        one, classes = self._basis_of_one, np.eye(self.outputs)
        hessian = self.rows.mean(lambda x, y: self._hessian_sum(theta, x, y, one), self.size, self.size)
        hessian += np.kron((one.T * self.penalty.l2[:: self.outputs]) @ one, classes)
        # No slope leads along an idle move, so a curvature there changes no step, and leaves nothing flat.
        idle = np.linalg.qr(one[: self._idle_rows].T)[0]
        hessian += np.kron(idle @ idle.T, np.ones_like(classes)) * hessian.diagonal().mean() / self.outputs
        found = (Curvature.of if self.penalty.shrinks else _within)(hessian, self.basis)
        return Curvature(np.maximum(found.values, 0.0), found.vectors)

    def extreme_curvatures(self, theta: Floats | None) -> tuple[float, float]:
        if theta is None:
            return super().extreme_curvatures(None)
        values = np.linalg.eigvalsh(self.hessian(theta))[self._idle_rows :]
        return float(values[0]) * bool(values[0] > 1e-14 * values[-1]), float(values[-1])

    def shortest(self, theta: Floats) -> Floats:
        return self.aligned(super().shortest(theta))

    def margins(self, scores: Floats, y: Floats) -> Floats:
        """By how much each row's own class leads each other; infinite for the class itself."""
        is_own = y[:, None] == np.arange(self.outputs)
        return np.where(is_own, np.inf, scores[is_own][:, None] - scores)

    def idle_on(self, theta: Floats, overlap: float) -> Floats:
        def sums(x: Matrix, y: Floats) -> Floats:
            margins = self.margins(self.forward(theta, x)[0], y)
            is_close = np.isinf(margins) | (margins < overlap)
            return _coupled(self.scaler.design(x) @ self._basis_of_one, is_close / self.outputs)

        flat = _within(self.rows.mean(sums, self.size, self.size), self.basis).flat
        return np.asarray(np.linalg.lstsq(flat.T, theta)[0] @ flat)


def _within(hessian: Floats, basis: Floats) -> Curvature:
    return Curvature.within(basis, hessian)


def _coupled(design: Floats, shares: Floats) -> Floats:
    """Σ xxᵀ ⊗ (Σp · diag(p) − ppᵀ), with the diagonal taken from the rest so that nothing cancels."""
    width, count = design.shape[1], shares.shape[1]
    spread = (design[:, :, None] * shares[:, None, :]).reshape(len(design), -1)
    blocks, own = -(spread.T @ spread).reshape(width, count, width, count), np.arange(count)
    blocks[:, own, :, own] = 0.0
    blocks[:, own, :, own] = -blocks.sum(axis=3).transpose(1, 0, 2)
    return np.asarray(blocks.reshape(width * count, -1))
