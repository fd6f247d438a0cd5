"""The objective of a linear model, in original or standardized coordinates."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gdrun.arrays import EPSILON, Floats, Matrix
from gdrun.data.rows import Rows
from gdrun.options import Spec
from gdrun.problems.curvature import Curvature
from gdrun.problems.design import Decomposition, Design
from gdrun.problems.losses import Loss
from gdrun.problems.objectives import DataObjective
from gdrun.problems.scaling import Scaler

# Up to this ratio of singular values a Hessian may be summed first and whitened after.
_BENIGN = 100


@dataclass(frozen=True, eq=False)
class LinearObjective(DataObjective):
    kind = "linear"
    is_convex = is_smooth = True
    design: Design
    l2: float
    # Whether least squares is evaluated from the design's factor, at no cost per row.
    compresses: bool = False
    _variants: dict[object, "LinearObjective"] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, names: tuple[str, ...], design: Design, loss: Spec[Loss], l2: float) -> "LinearObjective":
        return cls(names, design.original, design.rows, loss, design.original.penalty(l2), design, l2)

    def variant(self, standardize: bool, centre: bool, compress: bool) -> "LinearObjective":
        """With `centre` the intercept is measured from the best constant. Each variant is made once."""
        key = standardize, centre, compress and self._can_compress
        if key not in self._variants:
            scaler = self.design.standardized if standardize else self.design.original
            scaler = replace(scaler, offset=self._best_constant) if centre else scaler
            self._variants[key] = self._in(scaler, key[2])
        return self._variants[key]

    def _in(self, scaler: Scaler, compresses: bool) -> "LinearObjective":
        return replace(self, scaler=scaler, penalty=scaler.penalty(self.l2), compresses=compresses)

    @cached_property
    def well_scaled(self) -> "LinearObjective":
        scaler = self.design.factor.scaler
        scaler = replace(scaler, offset=0.0) if self.loss.definition.classifies else scaler
        return self._in(scaler, self._can_compress)

    def held_out(self, rows: Rows) -> "LinearObjective":
        if rows not in self._variants:
            other = replace(self, rows=rows, design=Design(rows, self.design.intercept), l2=0.0)
            self._variants[rows] = other._in(self.scaler, self.compresses and other._can_compress)
        return self._variants[rows]

    @property
    def _can_compress(self) -> bool:
        """A handful of rows is left as it is, so that a worked example gives the numbers worked by hand."""
        return self.is_quadratic and len(self.rows) > 2 * self.size + 16

    @cached_property
    def compact(self) -> "LinearObjective":
        if not self.compresses:
            return self
        matrix, target = self.design.factor.in_coordinates(self.scaler)
        stretch = math.sqrt(len(target))
        design = Design(Rows(np.ascontiguousarray(matrix * stretch), target * stretch), False)
        return LinearObjective(self.names, design.original, design.rows, self.loss, self.penalty, design, 0.0)

    def evaluate(self, theta: Floats, gradient: Floats) -> float:
        return DataObjective.evaluate(self.compact, theta, gradient)

    def scores(self, theta: Floats, x: Matrix) -> tuple[Floats, Floats]:
        matrix = self._matrix if self.is_small and x is self._all_rows[0] else self.scaler.design(x)
        scores = matrix @ theta
        return scores + self.scaler.offset if self.scaler.offset else scores, matrix

    @cached_property
    def _matrix(self) -> Floats:
        return self.scaler.design(self._all_rows[0])

    def _means(self, theta: Floats) -> Floats:
        """Without scaling any row: the parameters and the sums change coordinates instead."""
        scaler, summed = self.scaler, self.scaler.for_sums
        moved = scaler.move(theta, summed)
        constant, weights = moved[0] if scaler.intercept else 0.0, moved[scaler.intercept :]

        def sums(x: Matrix, y: Floats) -> Floats:
            x = summed.features(x)
            value, slope, _ = self.loss(x @ weights + constant, y)
            return np.concatenate([[value.sum(), slope.sum()][: 1 + scaler.intercept], slope @ x])

        means = self.rows.mean(sums)
        means[1:] = summed.convert(means[None, 1:], scaler)[0]
        return means

    @property
    def _scaled_l2(self) -> float:
        return self.l2 / self.loss.definition.lipschitz

    @cached_property
    def decomposition(self) -> Decomposition:
        return self.design.decomposition(self._scaled_l2)

    @cached_property
    def basis(self) -> Floats:
        """As columns, the moves that change the loss, scaled so that it can curve by at most 1 along each."""
        moves = self.decomposition.whitening / math.sqrt(self.loss.definition.lipschitz)
        source, target = (replace(each, offset=0.0) for each in (self.design.factor.scaler, self.scaler))
        return source.move(moves, target).T

    def curvature(self, theta: Floats) -> Curvature:
        """From the factor, since a Hessian squares the condition of the columns and would lose the answer."""
        basis, singular = self.basis, self.decomposition.singular
        if self.is_quadratic or not len(singular):
            return Curvature(np.ones(len(singular)), basis)
        ratio = singular[0] / singular[-1]
        if ratio < _BENIGN and self.scaler.gain is self.design.factor.scaler.gain:
            found = Curvature.within(basis, basis.T @ self.hessian(theta) @ basis, 50 * EPSILON * ratio**2)
        else:
            mean = self.rows.mean(lambda x, y: self._hessian_sum(theta, x, y, basis), least_rows=self.size)
            hessian = mean + (basis.T * self.penalty) @ basis
            # With a penalty this loss curves every way, however little: no direction may pass for flat.
            is_strict = self.l2 and self.loss.definition.classifies
            found = Curvature.of(hessian, basis) if is_strict else Curvature.within(basis, hessian)
        return Curvature(np.maximum(found.values, 0.0), found.vectors)

    @cached_property
    def _bounding_curvatures(self) -> Floats:
        """The eigenvalues that no Hessian exceeds, falling. For least squares they are the Hessian's."""
        matrix = self.design.penalized_factor(self.scaler, self._scaled_l2)
        return np.asarray(np.linalg.svd(matrix, compute_uv=False) ** 2 * self.loss.definition.lipschitz)

    def extreme_curvatures(self, theta: Floats | None) -> tuple[float, float]:
        """With no `theta`, those of the bound on all Hessians."""
        if theta is None or self.is_quadratic:
            values = self._bounding_curvatures
        else:
            home = self.well_scaled
            values, vectors = np.linalg.eigh(home.hessian(self.scaler.move(theta, home.scaler)))
            factor = home.scaler.convert((vectors * np.abs(values) ** 0.5).T, self.scaler)
            values = np.linalg.svd(factor, compute_uv=False) ** 2
        return float(values[-1]) * self.decomposition.is_full_rank, float(values[0])

    def lipschitz(self, theta: Floats) -> float:
        return float(self._bounding_curvatures[0]) if self.has_cheap_hessian else self._estimated_lipschitz

    @cached_property
    def _estimated_lipschitz(self) -> float:
        """By power iteration, for data too wide to factorize. It is over half the truth, which is enough."""
        vector = np.random.default_rng(0).standard_normal(self.size)

        def image(x: Matrix, y: Floats) -> Floats:
            matrix = self.scaler.design(x)
            return matrix @ vector @ matrix

        for _ in range(8):
            vector /= np.linalg.norm(vector) or 1.0
            vector = self.rows.mean(image) * self.loss.definition.lipschitz + self.penalty * vector
        return float(np.linalg.norm(vector))

    def row_lipschitz(self, theta: Floats) -> float:
        return self._row_lipschitz

    @cached_property
    def _row_lipschitz(self) -> float:
        """The same everywhere, so the runs of a sweep share it."""
        return super().row_lipschitz(np.zeros(self.size))

    @property
    def lipschitz_bound(self) -> float:
        """The Hessian's trace, to which each standardized column adds 1."""
        square = self.design.square if self.scaler.is_original else self.rows.width
        return (square + 1) * self.loss.definition.lipschitz + float(self.penalty.max())

    def sensitivities(self, theta: Floats) -> tuple[Floats, Floats]:
        matrix = self.design.factor.in_coordinates(self.scaler)[0]
        # The factor is triangular, so its first row holds the columns' means.
        return np.linalg.norm(matrix, axis=0), np.linalg.norm(matrix[self.scaler.intercept :], axis=0)

    @cached_property
    def _best_constant(self) -> float:
        """The score with the least loss on all rows, by bisection on the slope."""
        constant, variance = self.rows.target_moments
        reach = 40.0 if self.loss.definition.classifies else math.sqrt(variance)
        for halvings in range(1, 1 if self.is_quadratic else 50):
            constant -= np.sign(self._mean_term(constant, 1)) * reach / 2**halvings
        return float(constant)

    @cached_property
    def loss_at_zero(self) -> float:
        return self._mean_term(self.scaler.offset, 0)

    def _mean_term(self, score: float, derivative: int) -> float:
        return self.rows.mean_of_targets(lambda y: self.loss(score, y)[derivative])

    def shortest(self, theta: Floats) -> Floats:
        """In original units, the least-norm parameters that predict what `theta` does."""
        original, (lengths, _, right) = self.scaler.to_original(theta), self.decomposition
        if self.decomposition.is_full_rank:
            return original
        seen = self.design.factor.scaler.convert(right * lengths, self.design.original)
        orthogonal = np.linalg.qr(seen.T)[0]
        return np.asarray(orthogonal @ (original @ orthogonal))

    def is_separated_by(self, theta: Floats) -> bool:
        """Whether `theta` shows a direction that fits some rows ever better and none worse: a proof."""
        if not self.loss.definition.classifies or self.l2:
            return False

        def margins(point: Floats) -> Floats:
            def of(x: Matrix, y: Floats) -> Floats:
                return self.scores(point, x)[0] * (2 * y - 1)

            stripes = self.rows.map_stripes(lambda blocks: np.concatenate([of(x, y) for x, y in blocks]))
            return np.concatenate(stripes)

        found = margins(theta)
        if found.max() < 12:
            return bool(found.min() > 0)
        # Where classes overlap in part, the direction must leave the scores of those rows as they are.
        if found.min() <= 1e-6 * found.max() and len(overlap := np.flatnonzero(found < 12)):
            chosen = overlap if self.rows.chosen is None else self.rows.chosen[overlap]
            rest = Design(replace(self.rows, chosen=chosen), self.design.intercept)
            theirs = replace(rest.factor.scaler, offset=0.0)
            idle = rest.decomposition(0.0).idle_part(self.scaler.move(theta, theirs))
            found = margins(theirs.move(idle, self.scaler))
        return bool(found.max() > 1 and found.min() >= -1e-10 * found.max())

    @property
    def is_quadratic(self) -> bool:
        return self.loss.definition.quadratic
