"""The direct solution and the curvature of a linear model."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdrun.arrays import Floats, Matrix
from gdrun.data.rows import Rows
from gdrun.limits import require_memory
from gdrun.options import Spec
from gdrun.problems.factor import Factor
from gdrun.problems.geometry import ON_A_SLOPE, Curvature, Geometry, Optimum, Place, place_by_move
from gdrun.problems.losses import Loss
from gdrun.problems.newton import Basis, minimize
from gdrun.problems.objectives import LinearObjective
from gdrun.problems.scaling import Scaler

# Directions in which standardized features vary less than this are rounding: the columns are collinear.
_COLLINEAR = 1e-11


@dataclass(frozen=True, eq=False)
class LinearSolution:
    """Solved once, in the factor's well-scaled scaler, for every scaler that is descended."""

    rows: Rows
    loss: Spec[Loss]
    l2: float
    factor: Factor

    def compressed(self, scaler: Scaler) -> LinearObjective:
        """For least squares: a few rows with the loss and gradient of all, in `scaler`."""
        stretch = np.sqrt(len(self.factor.target))
        design = self.factor.scaler.convert(self.factor.design, scaler) * stretch
        rows = Rows(np.ascontiguousarray(design), self.factor.target * stretch)
        return LinearObjective(rows, self.loss, scaler.penalty(self.l2), Scaler.original(scaler.size, False))

    @cached_property
    def objective(self) -> LinearObjective:
        scaler = self.factor.scaler
        if self.loss.definition.quadratic:
            return self.compressed(scaler)
        return LinearObjective(self.rows, self.loss, scaler.penalty(self.l2), scaler)

    def root(self, scaler: Scaler) -> Floats:
        """A matrix A such that no Hessian in `scaler` exceeds AᵀA, which for least squares is the Hessian."""
        root = self.factor.scaler.convert(self.factor.design, scaler) * math.sqrt(
            self.loss.definition.lipschitz
        )
        if not self.l2:
            return root
        require_memory(80 * scaler.size**2, f"Analysing {scaler.size:,} parameters", "Use fewer features.")
        return np.vstack([root, np.diag(np.sqrt(scaler.penalty(self.l2)))])

    @cached_property
    def _decomposition(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The root's column lengths, and the singular value decomposition of its unit columns."""
        root = self.root(self.factor.scaler)
        lengths = np.linalg.norm(root, axis=0)
        lengths[lengths == 0] = 1.0
        left, singular, right = np.linalg.svd(root / lengths, full_matrices=False)
        rank = int((singular > _COLLINEAR * singular[0]).sum())
        return lengths, left[:, :rank], singular[:rank], right[:rank]

    @cached_property
    def basis(self) -> Basis:
        lengths, _, singular, right = self._decomposition
        return Basis(right.T / singular / lengths[:, None], self.objective)

    @property
    def rank(self) -> int:
        return len(self._decomposition[2])

    @property
    def full_rank(self) -> bool:
        return self.rank == self.factor.scaler.size

    def collinear(self) -> list[int]:
        """The parameters that can change together without changing any prediction."""
        determined = (self._decomposition[3] ** 2).sum(axis=0)
        return [] if self.full_rank else np.flatnonzero(determined < 1 - 1e-9).tolist()

    @cached_property
    def optimum(self) -> Optimum | None:
        loss, target = self.loss.definition, self.factor.target
        theta = self.basis.vectors @ (target @ self._decomposition[1][: len(target)] * loss.lipschitz**0.5)
        strict = True
        if not loss.quadratic:
            found = minimize(self.basis, 0 * theta if loss.classifies else theta)
            if found is None:
                return None
            theta, strict = found
        value = self.objective.loss_and_gradient(theta)[0]
        if not loss.classifies and value <= 1e-29 * (target @ target):
            value = 0.0  # all that is left of an exact fit is rounding
        return Optimum(value, self._shortest(theta), unique=strict and self.full_rank)

    def _shortest(self, theta: Floats) -> Floats:
        """In original units, the least-norm parameters that predict what `theta` does."""
        scaler = self.factor.scaler
        if self.full_rank:
            return scaler.to_original(theta)
        lengths, _, _, right = self._decomposition
        seen = scaler.convert(right * lengths, Scaler.original(len(scaler.gain), scaler.intercept))
        orthogonal, triangle = np.linalg.qr(seen.T)
        return np.asarray(orthogonal @ np.linalg.solve(triangle.T, (right * lengths) @ theta))


@dataclass(frozen=True, eq=False)
class LinearGeometry(Geometry):
    solution: LinearSolution
    scaler: Scaler

    @property
    def optimum(self) -> Optimum | None:
        return self.solution.optimum

    def convex(self, points: list[Floats]) -> bool:
        return True

    @cached_property
    def _singular_values(self) -> Floats:
        return np.asarray(np.linalg.svd(self.solution.root(self.scaler), compute_uv=False))

    @property
    def largest_curvature(self) -> float:
        return float(self._singular_values[0] ** 2)

    @cached_property
    def _condition(self) -> float | None:
        solution = self.solution
        if not solution.full_rank:
            return None
        if solution.loss.definition.quadratic or self.optimum is None or not self.optimum.unique:
            return float((self._singular_values[0] / self._singular_values[-1]) ** 2)
        home = solution.factor.scaler
        values, vectors = np.linalg.eigh(
            solution.objective.hessian(home.from_original(self.optimum.parameters))
        )
        return float(np.linalg.cond(home.convert((vectors * np.abs(values) ** 0.5).T, self.scaler)) ** 2)

    def curvature(self, theta: Floats) -> Curvature:
        return Curvature(self.largest_curvature or None, self._condition)

    def _newton_move(self, theta: Floats) -> Floats | None:
        home = self.solution.factor.scaler
        if self.optimum is None and self.solution.loss.definition.classifies:
            return None
        move = self.solution.basis.newton_step(home.from_original(self.scaler.to_original(theta)))
        return None if move is None else self.scaler.from_original(home.to_original(move))

    def place(self, theta: Floats, start: Floats) -> Place:
        move = self._newton_move(theta)
        return ON_A_SLOPE if move is None else place_by_move(move, theta, start)

    def has_arrived(self, theta: Floats, start: Floats) -> bool:
        """Stricter than `place`: a large intercept or bad conditioning must not hide wrong weights."""
        move, weights = self._newton_move(theta), slice(int(self.scaler.intercept), None)
        if move is None or not place_by_move(move, theta, start).is_stationary:
            return False
        allowed = 1e-6 * np.linalg.norm(theta[weights]) + 1e-9 * np.linalg.norm(start[weights])
        return bool(np.linalg.norm(move[weights]) <= allowed + 1e-13 * np.linalg.norm(theta))


def estimate_largest_curvature(objective: LinearObjective) -> float:
    """By power iteration, for data too wide to factorize. It is more than half the truth, which is enough."""
    scaler = objective.scaler
    vector = np.random.default_rng(0).standard_normal(scaler.size)

    def image(x: Matrix, y: Floats) -> Floats:
        design = scaler.design(x)
        return design @ vector @ design

    for _ in range(8):
        vector /= np.linalg.norm(vector) or 1.0
        vector = objective.rows.mean(image) * objective.loss.definition.lipschitz + objective.penalty * vector
    return float(np.linalg.norm(vector))
