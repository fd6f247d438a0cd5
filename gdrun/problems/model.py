"""Models: from parameters and rows of features to predictions, and the objective of a formula model."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np

from gdrun.arrays import EPSILON, Floats, Integers, Matrix, is_sparse
from gdrun.data.rows import Rows
from gdrun.errors import InputError
from gdrun.formula import Formula, Program
from gdrun.problems.curvature import Curvature
from gdrun.problems.design import Design
from gdrun.problems.linear import LinearObjective
from gdrun.problems.losses import Loss
from gdrun.problems.network import NetworkScaler
from gdrun.problems.objectives import DataObjective
from gdrun.problems.scaling import Scaler

# The same program object means the same compiled loop, from one run to the next.
bind = lru_cache(maxsize=64)(Formula.bind)


def bind_model(formula: Formula, parameters: tuple[str, ...], features: tuple[str, ...]) -> Program:
    try:
        return bind(formula, parameters, features)
    except InputError as error:
        raise InputError(
            f"model: {error}\nEach name must be a numeric column, or a parameter in start."
        ) from None


def bind_narrowly(
    formula: Formula, parameters: tuple[str, ...], features: tuple[str, ...]
) -> tuple[Program, list[int]]:
    """To only the columns that it reads, which are returned too. Of sparse rows, no others are made dense."""
    columns = bind_model(formula, parameters, features).columns or [0]
    return bind_model(formula, parameters, tuple(features[j] for j in columns)), columns


def narrowed(rows: Rows, columns: list[int] | None) -> Rows:
    return rows if columns is None else rows.of_columns(columns)


@dataclass(frozen=True, eq=False)
class Model:
    """In original units. It is linear unless it has a formula's `program` or a network's scaler."""

    program: Program | None
    scaler: Scaler
    loss: Loss
    # Those of the data's columns that the program is bound to; None for all.
    columns: list[int] | None = None

    @classmethod
    def of(cls, objective: DataObjective) -> Model:
        columns = objective.columns if isinstance(objective, ModelObjective) else None
        return cls(objective.formula, objective.scaler.original, objective.loss.definition, columns)

    def scores(self, parameters: Floats, x: Matrix) -> Floats:
        """A score per row, or under softmax a row of them. A single-score model takes rows of points too."""
        if self.program is not None:
            x = x[:, self.columns] if self.columns and x.shape[1] > len(self.columns) else x
            x = cast(Any, x).toarray() if is_sparse(x) else x
            scores = np.empty((*parameters.shape[:-1], x.shape[0]))
            scores[:] = self.program.value(parameters.T[..., None], x.T)
            return scores
        if isinstance(self.scaler, NetworkScaler):
            return self.scaler.forward(parameters, x)[0]
        if self.scaler.outputs > 1:
            return self.scaler.affine(parameters.reshape(-1, self.scaler.outputs), x)[0]
        scores = parameters[..., self.scaler.intercept :] @ x.T
        return scores + parameters[..., :1] if self.scaler.intercept else scores

    def predict(self, parameters: Floats, x: Matrix) -> Floats:
        return self.loss.prediction(self.scores(parameters, x))

    def classify(self, parameters: Floats, x: Matrix) -> Integers:
        """The number of each row's likeliest class."""
        scores = self.scores(parameters, x)
        return scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0).astype(np.intp)


@dataclass(frozen=True, eq=False)
class ModelObjective(DataObjective):
    """A model that is a formula in columns and parameters."""

    kind = "model"
    formula: Program = field(kw_only=True)
    # Those of the data's columns that `rows` has; None for all.
    columns: list[int] | None = None

    def held_out(self, rows: Rows) -> DataObjective:
        return super().held_out(narrowed(rows, self.columns))

    def scores(self, theta: Floats, x: Matrix) -> tuple[Floats, Floats]:
        score, derivatives = np.empty(len(x)), np.empty((len(theta), len(x)))
        score[:] = self.formula.value_and_gradient(theta, x.T, derivatives)
        return score, derivatives.T

    def _hessian_sum(self, theta: Floats, x: Matrix, y: Floats, basis: Floats | None = None) -> Floats:
        slope = self.loss(self.scores(theta, x)[0], y)[1]
        return super()._hessian_sum(theta, x, y) + self.formula.hessian(theta, x.T, slope)

    def curvature(self, theta: Floats) -> Curvature:
        """Of a model that is linear in its parameters, from the factor: a Hessian squares its condition."""
        if not self.is_quadratic:
            return super().curvature(theta)
        lengths, singular, right = _decomposed(self.linearized(theta)[:, :-1])
        is_seen = singular > 1e-13
        return Curvature(
            is_seen.astype(np.float64), (right / np.where(is_seen, singular, 1.0)[:, None] / lengths).T
        )

    @cached_property
    def _sample(self) -> Matrix:
        return self.rows.spread(64 + 4 * self.size)[0]

    def resolution_at(self, theta: Floats) -> float:
        """A score may be a small difference of large terms."""
        if self.loss.definition.classifies:
            return 0.0
        terms = np.abs(self.scores(theta, self._sample)[1]) @ np.abs(theta)
        return max(self.resolution, EPSILON * float(np.nan_to_num(terms.mean(), posinf=0.0)))

    @cached_property
    def redundancy(self) -> int:
        """From the Jacobian's rank at ordinary points, on the data's rows and on ordinary ones."""
        chance, rank = np.random.default_rng(0), 0
        for spread in (0.5, 1.0, 2.0, 4.0):
            for x in (self._sample, chance.uniform(0.1, 3, (64 + 4 * self.size, self.rows.width))):
                derivatives = self.scores(np.exp(spread * chance.uniform(-1, 1, self.size)), x)[1]
                if np.isfinite(np.linalg.norm(derivatives)):
                    rank = max(rank, int((_decomposed(derivatives)[1] > 1e-13).sum()))
        return self.size - rank if rank and not self.penalty.shrinks else 0

    def is_separated_by(self, theta: Floats) -> bool:
        """As for the linear model that agrees with this one around `theta`."""
        if self.loss.definition.target == "number" or self.penalty.shrinks or self.penalty.has_bounds:
            return False
        x, y = self.rows.take(slice(None))
        scores, derivatives = self.scores(theta, x)
        if not (np.isfinite(derivatives).all() and np.abs(scores).max() > 20):
            return False
        derivatives = derivatives / (np.abs(derivatives).max(axis=0) + 1e-300)
        linear = LinearObjective.of(self.names, Design(Rows(derivatives, y), False), self.loss)
        return linear.is_separated_by(np.linalg.lstsq(derivatives, scores)[0])

    def sensitivities(self, theta: Floats) -> tuple[Floats, Floats]:
        def sums(x: Matrix, y: Floats) -> Floats:
            derivatives = self.scores(theta, x)[1]
            return np.stack([derivatives.sum(axis=0), np.einsum("ij,ij->j", derivatives, derivatives)])

        mean, square = self.rows.mean(sums)
        variance = square - mean * mean
        return np.sqrt(square), np.sqrt(np.where(variance > 1e-12 * square, variance, 0.0))

    @property
    def is_convex(self) -> bool:
        return self.formula.is_convex and self.formula.is_concave

    @property
    def is_quadratic(self) -> bool:
        return self.is_convex and self.loss.definition.quadratic


def _decomposed(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns' lengths; and with those divided out, a singular value and vector for each column."""
    lengths = np.linalg.norm(matrix, axis=0)
    lengths[lengths == 0] = 1.0
    _, singular, right = np.linalg.svd(np.vstack([matrix / lengths, np.zeros((len(lengths),) * 2)]), False)
    return lengths, singular, right
