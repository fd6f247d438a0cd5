"""The losses. Each gives its value, slope and curvature in the score, for arrays and single numbers alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gdrun.arrays import Floats, Values
from gdrun.options import Definition, Function, Positive

Terms = tuple[Values, Values, Values]


# What a row's target is: any number, a count, one of two classes, or one of any number of classes.
Target = Literal["number", "count", "class", "classes"]


@dataclass(frozen=True, eq=False)
class Loss(Definition):
    # The most that it can curve.
    lipschitz: float
    target: Target
    # True when the curvature is the same everywhere: least squares.
    quadratic: bool
    # True when it is straight in places, so that a row's curvature comes and goes.
    piecewise: bool

    @property
    def classifies(self) -> bool:
        return self.target in ("class", "classes")

    def prediction(self, score: Floats) -> Floats:
        """The expected target: for two classes the probability of the second, and for more, of each."""
        if self.target == "number":
            return score
        if self.target == "classes":
            return np.asarray(softmax(score, np.zeros(len(score)))[2])
        return np.asarray(self.function(score, 0.0)[1])


LOSSES: dict[str, Loss] = {}


def loss(
    *, lipschitz: float, target: Target = "number", quadratic: bool = False, piecewise: bool = False
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        LOSSES[function.__name__] = Loss(function, lipschitz, target, quadratic, piecewise)
        return function

    return register


@loss(lipschitz=1.0, quadratic=True)
def half_mse(score: Values, target: Values) -> Terms:
    """The mean of r²/2, for residuals r."""
    residual = score - target
    return 0.5 * residual * residual, residual, 1.0


@loss(lipschitz=2.0, quadratic=True)
def mse(score: Values, target: Values) -> Terms:
    """The mean of r²: twice the gradient of half_mse."""
    residual = score - target
    return residual * residual, 2.0 * residual, 2.0


@loss(lipschitz=0.25, target="class")
def logistic(score: Values, target: Values) -> Terms:
    """The mean of −log(probability of the true class), for two classes."""
    sign = 1.0 - 2.0 * target
    error = sign * score
    odds = np.exp(-np.abs(error))
    inverse = 1.0 / (1.0 + odds)
    slope = sign * np.maximum(odds, 1.0 * (error >= 0.0)) * inverse
    return np.maximum(error, 0.0) + np.log1p(odds), slope, odds * inverse * inverse


@loss(lipschitz=1.0, piecewise=True)
def huber(score: Values, target: Values, *, delta: Positive = 1.0) -> Terms:
    """r²/2 up to |r| = δ and δ(|r| − δ/2) beyond, so that outliers pull less."""
    residual = score - target
    clipped = np.minimum(np.maximum(residual, -delta), delta)
    # A row on the very corner curves one way only, so it cannot make an optimum unique.
    return clipped * (residual - 0.5 * clipped), clipped, 1.0 * (np.abs(residual) < delta * (1.0 - 1e-6))


@loss(lipschitz=0.5, target="classes")
def softmax(score: Values, target: Values) -> Terms:
    """The mean of −log(probability of the true class), for any number of classes."""
    # Here a row has a score for each class, and the probabilities stand in for the curvature.
    own = np.arange(len(target)), target.astype(np.intp)
    score = score - score.max(axis=1, keepdims=True)
    slope = np.exp(score)
    odds, slope[own] = slope[own], 0.0
    others = slope.sum(axis=1)
    slope /= (odds + others)[:, None]
    shares = slope.copy("K")
    shares[own], slope[own] = odds / (odds + others), -others / (odds + others)
    return np.log1p(odds - 1.0 + others) - score[own], slope, shares


@loss(lipschitz=np.inf, target="count")
def poisson(score: Values, target: Values) -> Terms:
    """The mean of exp(s) − y·s, for counts y that are predicted as exp(s)."""
    rate = np.exp(score)
    return rate - target * score, rate - target, rate
