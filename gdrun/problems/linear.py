"""The objective of a linear model, in original or standardized coordinates."""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from gdrun.arrays import EPSILON, Flags, Floats, Matrix, is_sparse
from gdrun.data.rows import Rows
from gdrun.options import Spec
from gdrun.problems import separation
from gdrun.problems.curvature import Curvature, largest_eigenvalue
from gdrun.problems.design import Decomposition, Design
from gdrun.problems.losses import Loss
from gdrun.problems.objectives import MOST_PARAMETERS, DataObjective, PullBack
from gdrun.problems.penalty import Penalty
from gdrun.problems.scaling import Scaler

# Up to this ratio of singular values a Hessian may be summed first and whitened after.
_BENIGN = 100


@dataclass(frozen=True, eq=False)
class LinearObjective(DataObjective):
    kind = "linear"
    is_convex = is_smooth = takes_sparse = True
    design: Design
    # In original units.
    given_penalty: Penalty
    # Whether least squares is evaluated from the design's factor, at no cost per row.
    compresses: bool = False
    _variants: dict[object, LinearObjective] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, names: tuple[str, ...], design: Design, loss: Spec[Loss], penalty: Penalty | None = None
    ) -> LinearObjective:
        scaler = replace(design.original, outputs=len(names) // design.original.size)
        penalty = penalty or Penalty.none(len(names))
        return cls(names, scaler, penalty, design.rows, loss, design, penalty)

    def variant(self, standardize: bool, centre: bool, compress: bool) -> LinearObjective:
        """With `centre` the intercept is measured from the best constant. Each variant is made once."""
        key = standardize, centre, compress and self._can_compress
        if key not in self._variants:
            scaler = self.design.standardized if standardize else self.design.original
            self._variants[key] = self._in(
                replace(scaler, offset=self.best_constant) if centre else scaler, key[2]
            )
        return self._variants[key]

    @property
    def standardized(self) -> LinearObjective:
        return self.variant(True, False, False)

    def _in(self, scaler: Scaler, compresses: bool) -> LinearObjective:
        given, intercepts = self.given_penalty, slice(scaler.intercept * self.outputs)
        if np.isfinite([given.lower[intercepts], given.upper[intercepts]]).any():
            # Centring mixes the weights into the intercept, whose bounds would be no box any more.
            scaler = Scaler(True, 0 * scaler.shift, 1 / np.hypot(1 / scaler.gain, scaler.shift))
        scaler = replace(scaler, outputs=self.outputs)
        return replace(self, scaler=scaler, penalty=given.in_units(scaler.units), compresses=compresses)

    @cached_property
    def well_scaled(self) -> LinearObjective:
        is_numeric = self.loss.definition.target == "number"
        if not self.can_be_analysed:
            return self.variant(not self.suits_its_own_units, is_numeric and self.design.intercept, False)
        scaler = self.design.factor.scaler
        return self._in(scaler if is_numeric else replace(scaler, offset=0.0), self._can_compress)

    @cached_property
    def suits_its_own_units(self) -> bool:
        """As with counts of words: l2 curves the many rare features alike, which scaling them would undo."""
        l2, x = self.given_penalty.l2[self.scaler.is_weight > 0], cast(Any, self.rows.x)
        if not (self.rows.is_sparse and x.nnz) or self.has_cheap_hessian or not l2.min() == l2.max() > 0:
            return False
        scaler, typical = self.design.standardized, np.median(np.abs(x.data[:: 1 + x.nnz // 1000]))
        # With fewer rows than features, there are directions that nothing but l2 curves.
        is_felt = (
            len(self.rows) < self.rows.width
            or l2[0] * np.median(scaler.gain) ** 2 > 1e-4 * self.loss_lipschitz
        )
        return bool(is_felt and np.hypot(1 / scaler.gain, scaler.shift).max() < 100 * typical)

    def held_out(self, rows: Rows) -> LinearObjective:
        if rows not in self._variants:
            none, design = Penalty.none(self.size), Design(rows, self.design.intercept)
            other = replace(self, rows=rows, design=design, given_penalty=none)
            self._variants[rows] = other._in(self.scaler, self.compresses and other._can_compress)
        return self._variants[rows]

    @property
    def has_cheap_hessian(self) -> bool:
        """Its sums take each block of rows as dense, which very sparse data would not repay."""
        work = len(self.rows) * self.size**2 * self.rows.is_sparse
        return super().has_cheap_hessian and work <= 1e10 + 1e4 * self.rows.cells

    @property
    def can_be_analysed(self) -> bool:
        """Without a penalty, few rows keep the matrices small."""
        if self.rows.is_sparse or self.outputs > 1 or not self.penalty.is_smooth:
            return self.has_cheap_hessian
        return super().can_be_analysed or (len(self.rows) <= 2 * MOST_PARAMETERS and not self.penalty.shrinks)

    @property
    def _can_compress(self) -> bool:
        """A handful of rows is left as it is, so that a worked example gives the numbers worked by hand."""
        return self.is_quadratic and len(self.rows) > 2 * self.size + 16

    @cached_property
    def compact(self) -> LinearObjective:
        if not self.compresses:
            return self
        matrix, target = self.design.factor.in_coordinates(self.scaler)
        stretch = math.sqrt(len(target))
        design = Design(Rows(np.ascontiguousarray(matrix * stretch), target * stretch), False)
        return LinearObjective.of(self.names, design, self.loss, self.penalty)

    @property
    def compressed(self) -> LinearObjective:
        return self._in(self.scaler, self._can_compress)

    def among(self, kept: Flags) -> LinearObjective:
        """With the other weights held at 0, on a copy of only the columns that are left."""
        columns = np.flatnonzero(kept[self.scaler.intercept :])
        scaler = replace(self.scaler, shift=self.scaler.shift[columns], gain=self.scaler.gain[columns])
        rows, penalty = (
            self.rows.of_columns(columns),
            Penalty(*(getattr(self.penalty, it.name)[kept] for it in fields(Penalty))),
        )
        names = tuple(self.names[j] for j in np.flatnonzero(kept))
        return replace(self, names=names, scaler=scaler, penalty=penalty, rows=rows, compresses=False)

    def evaluate(self, theta: Floats, gradient: Floats) -> float:
        return DataObjective.evaluate(self.compact, theta, gradient)

    def forward(self, theta: Floats, x: Matrix) -> tuple[Floats, PullBack]:
        if not is_sparse(x):
            return super().forward(theta, x)
        scores, pull_back = self.scaler.affine(theta[:, None], x)
        return scores[:, 0], lambda slope: pull_back(slope[:, None])

    def scores(self, theta: Floats, x: Matrix) -> tuple[Floats, Floats]:
        matrix = self._matrix if self.is_small and x is self._all_rows[0] else self.scaler.design(x)
        scores = matrix @ theta
        return scores + self.scaler.offset if self.scaler.offset else scores, matrix

    @cached_property
    def _matrix(self) -> Floats:
        return self.scaler.design(self._all_rows[0])

    def _means(self, theta: Floats) -> Floats:
        """Without scaling any row: the parameters and the sums change coordinates instead."""
        if self.rows.is_sparse or self.outputs > 1:
            return super()._means(theta)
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
    def _scaled_l2(self) -> Floats:
        return self.given_penalty.l2[:: self.outputs][self.scaler.intercept :] / self.loss_lipschitz

    @cached_property
    def decomposition(self) -> Decomposition:
        return self.design.decomposition(self._scaled_l2)

    @cached_property
    def basis(self) -> Floats:
        """As columns, the moves that change the loss, scaled so that it can curve by at most 1 along each."""
        return np.asarray(np.kron(self._basis_of_one, np.eye(self.outputs)))

    @cached_property
    def _basis_of_one(self) -> Floats:
        moves = self.decomposition.whitening / math.sqrt(self.loss_lipschitz)
        source, target = (
            replace(each, offset=0.0, outputs=1) for each in (self.design.factor.scaler, self.scaler)
        )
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
            hessian = mean + (basis.T * self.penalty.l2) @ basis
            # With a penalty this loss curves every way, however little: no direction may pass for flat.
            is_strict = self.penalty.l2.any() and not self.loss.definition.piecewise
            found = Curvature.of(hessian, basis) if is_strict else Curvature.within(basis, hessian)
        return Curvature(np.maximum(found.values, 0.0), found.vectors)

    @cached_property
    def _bounding_curvatures(self) -> Floats:
        """The eigenvalues that no Hessian exceeds, falling. For least squares they are the Hessian's."""
        matrix = self.design.penalized_factor(self.scaler, self._scaled_l2)
        return np.asarray(np.linalg.svd(matrix, compute_uv=False) ** 2 * self.loss_lipschitz)

    def extreme_curvatures(self, theta: Floats | None) -> tuple[float, float]:
        """With no `theta`, those of the bound on all Hessians."""
        if theta is None or self.is_quadratic:
            values = self._bounding_curvatures
        else:
            values = self.remembered(self._curvatures, theta)
        return float(values[-1]) * self.decomposition.is_full_rank, float(values[0])

    def _curvatures(self, theta: Floats) -> Floats:
        home = self.well_scaled
        values, vectors = np.linalg.eigh(home.hessian(self.scaler.move(theta, home.scaler)))
        factor = home.scaler.convert((vectors * np.abs(values) ** 0.5).T, self.scaler)
        return np.asarray(np.linalg.svd(factor, compute_uv=False) ** 2)

    def lipschitz(self, theta: Floats) -> float:
        return float(self._bounding_curvatures[0]) if self.has_cheap_hessian else self._estimated_lipschitz

    @cached_property
    def _estimated_lipschitz(self) -> float:
        """For data too wide to factorize."""

        def times(vector: Floats) -> Floats:
            def image(x: Matrix, y: Floats) -> Floats:
                scores, pull_back = self.forward(vector, x)
                return pull_back(scores - self.scaler.offset)

            return self.mean(image) * self.loss_lipschitz + self.penalty.l2 * vector

        return largest_eigenvalue(times, self.size)

    def row_lipschitz(self, theta: Floats) -> float:
        return self._row_lipschitz

    @cached_property
    def _row_lipschitz(self) -> float:
        """The same everywhere, so the runs of a sweep share it."""
        gain, shift = self.scaler.gain, self.scaler.shift

        def longest(x: Any) -> float:
            if is_sparse(x):
                squares = x.power(2) @ gain**2 - 2 * (x @ (shift * gain**2)) + shift**2 @ gain**2
            else:
                squares = np.einsum("ij,ij->i", *[self.scaler.features(x)] * 2)
            return float(squares.max())

        stripes = self.rows.map_stripes(
            lambda blocks: max(longest(x) for x, _ in blocks), as_stored=self._as_stored
        )
        return (max(stripes) + self.scaler.intercept) * self.loss_lipschitz + float(self.penalty.l2.max())

    @property
    def lipschitz_bound(self) -> float:
        """The Hessian's trace, to which each standardized column adds 1."""
        square = self.design.square if self.scaler.is_original else self.rows.width
        bound = (square + 1) * self.loss.definition.lipschitz + float(self.penalty.l2.max())
        return math.inf if self.penalty.has_l1 else bound

    def sensitivities(self, theta: Floats) -> tuple[Floats, Floats]:
        matrix = self.design.factor.in_coordinates(self.scaler)[0]
        # The factor is triangular, so its first row holds the columns' means.
        effect, varying = (np.linalg.norm(matrix[first:], axis=0) for first in (0, self.scaler.intercept))
        return effect.repeat(self.outputs), varying.repeat(self.outputs)

    def shortest(self, theta: Floats) -> Floats:
        """In original units, the least-norm parameters that predict what `theta` does."""
        original, (lengths, _, right) = self.scaler.to_original(theta), self.decomposition
        if self.decomposition.is_full_rank or not self.penalty.is_smooth:
            return original
        seen = self.design.factor.scaler.convert(right * lengths, self.design.original)
        orthogonal = np.linalg.qr(seen.T)[0]
        return np.asarray(orthogonal @ (orthogonal.T @ original.reshape(-1, self.outputs))).reshape(-1)

    def is_separated_by(self, theta: Floats) -> bool:
        return self.is_plainly_separable or (self._may_be_separable and separation.is_shown_by(self, theta))

    @property
    def _may_be_separable(self) -> bool:
        return self.loss.definition.target != "number" and not self.penalty.shrinks

    @cached_property
    def is_plainly_separable(self) -> bool:
        """Looked for only where no Hessian could show it."""
        is_open = self._may_be_separable and not (self.has_cheap_hessian or self.penalty.has_bounds)
        return is_open and separation.has_a_telling_feature(self)

    def margins(self, scores: Floats, y: Floats) -> Floats:
        """How far each score is towards the end at which its loss is least. A count above 0 has none."""
        return scores * (2 * y - 1) if self.is_nonnegative else np.where(y > 0, -np.abs(scores), -scores)

    def idle_on(self, theta: Floats, overlap: float) -> Floats:
        """The part of `theta` that leaves alone the rows whose margin is below `overlap`."""
        close = np.flatnonzero(separation.all_margins(self, theta) < overlap)
        chosen = close if self.rows.chosen is None else self.rows.chosen[close]
        rest = Design(replace(self.rows, chosen=chosen), self.design.intercept)
        theirs, ours = (replace(each, offset=0.0) for each in (rest.factor.scaler, self.scaler))
        return theirs.move(rest.decomposition(np.zeros(1)).idle_part(ours.move(theta, theirs)), ours)

    @property
    def is_quadratic(self) -> bool:
        return self.loss.definition.quadratic
