"""Models: from parameters and rows of features to predictions, and the objective of a formula model."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from gdrun.arrays import Floats, Matrix
from gdrun.errors import InputError
from gdrun.formula import Formula, Program
from gdrun.problems.losses import probability
from gdrun.problems.objectives import DataObjective

# The same program object means the same compiled loop, from one run to the next.
bind = lru_cache(maxsize=64)(Formula.bind)


def bind_model(formula: Formula, parameters: tuple[str, ...], features: tuple[str, ...]) -> Program:
    try:
        return bind(formula, parameters, features)
    except InputError as error:
        raise InputError(
            f"model: {error}\nEach name must be a numeric column, or a parameter in start."
        ) from None


@dataclass(frozen=True, eq=False)
class Model:
    # None for a linear model.
    program: Program | None
    classifies: bool

    @classmethod
    def of(cls, objective: DataObjective) -> "Model":
        return cls(objective.formula, objective.loss.definition.classifies)

    def scores(self, parameters: Floats, x: Matrix) -> Floats:
        """A score per row; or, given a row of parameters per point, a row of scores per point."""
        if self.program is not None:
            scores = np.empty((*parameters.shape[:-1], len(x)))
            scores[:] = self.program.value(parameters.T[..., None], x.T)
            return scores
        has_intercept = parameters.shape[-1] - x.shape[1]
        scores = parameters[..., has_intercept:] @ x.T
        return scores + parameters[..., :1] if has_intercept else scores

    def predict(self, parameters: Floats, x: Matrix) -> Floats:
        scores = self.scores(parameters, x)
        return probability(scores) if self.classifies else scores


@dataclass(frozen=True, eq=False)
class ModelObjective(DataObjective):
    """A model that is a formula in columns and parameters."""

    kind = "model"
    formula: Program = field(kw_only=True)

    def scores(self, theta: Floats, x: Matrix) -> tuple[Floats, Floats]:
        score, derivatives = np.empty(len(x)), np.empty((len(theta), len(x)))
        score[:] = self.formula.value_and_gradient(theta, x.T, derivatives)
        return score, derivatives.T

    def _hessian_sum(self, theta: Floats, x: Matrix, y: Floats, basis: Floats | None = None) -> Floats:
        slope = self.loss(self.scores(theta, x)[0], y)[1]
        return super()._hessian_sum(theta, x, y) + self.formula.hessian(theta, x.T, slope)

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
