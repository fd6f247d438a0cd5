"""The update rules. Each turns a gradient into a direction d, and the solver moves by −step · d.

A rule is elementwise arithmetic: NumPy calls it on vectors, the compiled loop on one coordinate at a time.
States start at 0 and t counts from 1. Keyword-only parameters are its options.
"""

import numpy as np

from gdrun.arrays import Values
from gdrun.options import Memory, NonNegative, Positive
from gdrun.solvers.first_order import bundled_rule
from gdrun.solvers.line_searches import search_named
from gdrun.solvers.solver import PLAIN_NAMES
from gdrun.solvers.updates import State, Update


def _momentum_limit(beta: float = 0.0) -> float:
    return 2 * (1 + beta)


def _nesterov_limit(beta: float) -> float:
    return 2 * (1 + beta) / (1 + 2 * beta)


@bundled_rule(
    states=0,
    names=PLAIN_NAMES,
    stability=_momentum_limit,
    search=search_named("backtracking"),
    may_ripple=False,
)
def plain(gradient: Values, state: State, parameter: Values, t: float) -> Update:
    """Steepest descent: d = g."""
    return gradient, ()


@bundled_rule(states=1, stability=_momentum_limit)
def momentum(gradient: Values, state: State, parameter: Values, t: float, *, beta: Memory = 0.9) -> Update:
    """Heavy ball: b ← βb + g; d = b."""
    velocity = beta * state[0] + gradient
    return velocity, (velocity,)


@bundled_rule(states=1, stability=_nesterov_limit)
def nesterov(gradient: Values, state: State, parameter: Values, t: float, *, beta: Memory = 0.9) -> Update:
    """Momentum that looks ahead: b ← βb + g; d = g + βb."""
    velocity = beta * state[0] + gradient
    return gradient + beta * velocity, (velocity,)


@bundled_rule(states=1)
def adagrad(gradient: Values, state: State, parameter: Values, t: float, *, eps: Positive = 1e-10) -> Update:
    """Divides by all gradients so far: s ← s + g²; d = g / (√s + ε)."""
    squares = state[0] + gradient * gradient
    return gradient / (np.sqrt(squares) + eps), (squares,)


def average(old: Values, new: Values, beta: float) -> Values:
    return beta * old + (1.0 - beta) * new


def unbiased(mean: Values, beta: float, t: float) -> Values:
    """An average that started at 0, with that start taken out."""
    return mean * (1.0 / (1.0 - beta**t))


@bundled_rule(states=1)
def rmsprop(
    gradient: Values, state: State, parameter: Values, t: float, *, beta: Memory = 0.99, eps: Positive = 1e-8
) -> Update:
    """Divides by recent gradients: v ← βv + (1−β)g²; d = g / (√v + ε)."""
    square = average(state[0], gradient * gradient, beta)
    return gradient / (np.sqrt(square) + eps), (square,)


@bundled_rule(states=2)
def adadelta(
    gradient: Values, state: State, parameter: Values, t: float, *, beta: Memory = 0.9, eps: Positive = 1e-6
) -> Update:
    """Scales by recent moves: v ← βv + (1−β)g²; d = g·√(u + ε) / √(v + ε); u ← βu + (1−β)d²."""
    square = average(state[0], gradient * gradient, beta)
    direction = gradient * np.sqrt((state[1] + eps) / (square + eps))
    return direction, (square, average(state[1], direction * direction, beta))


@bundled_rule(states=2)
def adam(
    gradient: Values, state: State, parameter: Values, t: float,
    *, beta1: Memory = 0.9, beta2: Memory = 0.999, eps: Positive = 1e-8,
) -> Update:  # fmt: skip
    """m ← β₁m + (1−β₁)g; v ← β₂v + (1−β₂)g²; d = m̂ / (√v̂ + ε), with m̂ = m/(1−β₁ᵗ) and v̂ = v/(1−β₂ᵗ)."""
    mean, square = average(state[0], gradient, beta1), average(state[1], gradient * gradient, beta2)
    return adam_direction(mean, square, t, beta1, beta2, eps), (mean, square)


def adam_direction(mean: Values, square: Values, t: float, beta1: float, beta2: float, eps: float) -> Values:
    return unbiased(mean, beta1, t) / (np.sqrt(unbiased(square, beta2, t)) + eps)


@bundled_rule(states=2)
def adamw(
    gradient: Values, state: State, parameter: Values, t: float,
    *, beta1: Memory = 0.9, beta2: Memory = 0.999, eps: Positive = 1e-8, weight_decay: NonNegative = 0.01,
) -> Update:  # fmt: skip
    """Adam with weight decay apart from the gradient: Adam's d + λθ."""
    mean, square = average(state[0], gradient, beta1), average(state[1], gradient * gradient, beta2)
    return adam_direction(mean, square, t, beta1, beta2, eps) + weight_decay * parameter, (mean, square)


@bundled_rule(states=3)
def amsgrad(
    gradient: Values, state: State, parameter: Values, t: float,
    *, beta1: Memory = 0.9, beta2: Memory = 0.999, eps: Positive = 1e-8,
) -> Update:  # fmt: skip
    """Adam with the largest v so far, taken before the bias correction."""
    mean, square = average(state[0], gradient, beta1), average(state[1], gradient * gradient, beta2)
    largest = np.maximum(state[2], square)
    return adam_direction(mean, largest, t, beta1, beta2, eps), (mean, square, largest)


@bundled_rule(states=2)
def adamax(
    gradient: Values, state: State, parameter: Values, t: float,
    *, beta1: Memory = 0.9, beta2: Memory = 0.999, eps: Positive = 1e-8,
) -> Update:  # fmt: skip
    """Adam with a fading maximum for its scale: u ← max(β₂u, |g| + ε); d = m̂ / u."""
    mean = average(state[0], gradient, beta1)
    largest = np.maximum(beta2 * state[1], np.abs(gradient) + eps)
    return unbiased(mean, beta1, t) / largest, (mean, largest)


@bundled_rule(states=1)
def lion(
    gradient: Values, state: State, parameter: Values, t: float, *, beta1: Memory = 0.9, beta2: Memory = 0.99
) -> Update:
    """Only the sign counts: d = sign(β₁m + (1−β₁)g); m ← β₂m + (1−β₂)g (Chen and others, 2023)."""
    return np.sign(average(state[0], gradient, beta1)), (average(state[0], gradient, beta2),)
