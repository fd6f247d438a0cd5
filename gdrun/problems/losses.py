"""The losses. Each gives its value, slope and curvature in the score, for arrays and single numbers alike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdrun.arrays import Values
from gdrun.options import Definition, Function, Positive

Terms = tuple[Values, Values, Values]


@dataclass(frozen=True, eq=False)
class Loss(Definition):
    lipschitz: float
    # True when the curvature is the same everywhere: least squares.
    quadratic: bool
    # True when the target is a class, and a prediction is its probability.
    classifies: bool
    # True when it is straight in places, so that a row's curvature comes and goes.
    piecewise: bool


LOSSES: dict[str, Loss] = {}


def loss(
    *, lipschitz: float, quadratic: bool = False, classifies: bool = False, piecewise: bool = False
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        LOSSES[function.__name__] = Loss(function, lipschitz, quadratic, classifies, piecewise)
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


@loss(lipschitz=0.25, classifies=True)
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


def probability(score: Values) -> Values:
    """The probability of class 1."""
    return logistic(score, 0.0)[1]
