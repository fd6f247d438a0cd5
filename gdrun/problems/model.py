"""Turns parameters and rows of features into predictions."""

from dataclasses import dataclass

import numpy as np

from gdrun.arrays import Floats, Matrix
from gdrun.formula import Program
from gdrun.problems.losses import probability


@dataclass(frozen=True, eq=False)
class Model:
    # None for a linear model.
    program: Program | None
    classifies: bool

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
