"""Every operation of the tape: its value and its slopes, each written once."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from gdrun.formula.tape import Term

# NumPy has none. The compiled engine puts `math.erf` in its place.
ERF = np.vectorize(math.erf, [np.float64])


@dataclass(frozen=True)
class Operation:
    # Elementwise, on NumPy scalars and arrays and inside numba. More than two operands are folded leftwards.
    value: Callable[..., Any]
    # Takes the result and the operands, and gives the derivative by each operand.
    slopes: Callable[..., Sequence[Term | float]]
    # How to write it in Python without a call.
    inline: str | None = None
    # Whether ordinary operands can make it infinite or NaN.
    singular: bool = False

    @property
    def is_unary(self) -> bool:
        return self.slopes.__code__.co_argcount == 2


def chain(a: Any, b: Any) -> Any:
    """a·b, but 0 where either is 0: what has no influence passes none on, even through an infinite slope."""
    # fmin and fmax ignore NaN, so this selects without a branch or an array.
    zero_or_nan = np.float64(0.0) / ((a == 0.0) | (b == 0.0))
    return np.fmax(np.fmin(a * b, zero_or_nan), zero_or_nan)


def sigmoid(a: Any) -> Any:
    return 1.0 / (1.0 + np.exp(-a))


def erf(a: Any) -> Any:
    return ERF(a) * 1.0


def equal(a: Any, b: Any) -> Any:
    return np.float64(a == b)


def _power_slopes(result: Term, base: Term, exponent: Term) -> list[Term]:
    # A power of 0 stays 0 whatever its exponent does, so log(1) stands in for log(0).
    logarithm = (base + base.apply("equal", 0.0)).apply("log")
    return [exponent * base.apply("power", exponent - 1.0), result * logarithm]


def _extreme_slopes(result: Term, *operands: Term) -> list[Term]:
    """Operands that tie for the minimum or maximum share the slope equally."""
    wins = [operand.apply("equal", result) for operand in operands]
    winners = sum(wins[1:], wins[0])
    return [win / winners for win in wins]


def _bell(a: Term) -> Term:
    """The slope of the sigmoid. Unlike s·(1 − s), this keeps its digits in both tails."""
    return a.apply("sigmoid") * (-a).apply("sigmoid")


def _arcsine_slope(a: Term) -> Term:
    return 1.0 / ((-a + 1.0) * (a + 1.0)).apply("sqrt")


FUNCTIONS = {
    "sin": Operation(np.sin, lambda result, a: [a.apply("cos")]),
    "cos": Operation(np.cos, lambda result, a: [-a.apply("sin")]),
    "tan": Operation(np.tan, lambda result, a: [result * result + 1.0]),
    "atan": Operation(np.arctan, lambda result, a: [1.0 / (a * a + 1.0)]),
    "asin": Operation(np.arcsin, lambda result, a: [_arcsine_slope(a)], singular=True),
    "acos": Operation(np.arccos, lambda result, a: [-_arcsine_slope(a)], singular=True),
    "sinh": Operation(np.sinh, lambda result, a: [a.apply("cosh")], singular=True),
    "cosh": Operation(np.cosh, lambda result, a: [a.apply("sinh")], singular=True),
    "erf": Operation(erf, lambda result, a: [(-(a * a)).apply("exp") * (2 / math.sqrt(math.pi))]),
    "exp": Operation(np.exp, lambda result, a: [result], singular=True),
    "log": Operation(np.log, lambda result, a: [1.0 / a], singular=True),
    "ln": Operation(np.log, lambda result, a: [1.0 / a], singular=True),
    "log10": Operation(np.log10, lambda result, a: [1 / math.log(10) / a], singular=True),
    "log1p": Operation(np.log1p, lambda result, a: [1.0 / (a + 1.0)], singular=True),
    "sqrt": Operation(np.sqrt, lambda result, a: [0.5 / result], singular=True),
    "abs": Operation(np.abs, lambda result, a: [a.apply("sign")]),
    "tanh": Operation(np.tanh, lambda result, a: [_bell(a * 2.0) * 4.0]),
    "sigmoid": Operation(sigmoid, lambda result, a: [_bell(a)]),
    "min": Operation(np.minimum, _extreme_slopes),
    "max": Operation(np.maximum, _extreme_slopes),
}
VARIADIC = ("min", "max")

OPERATIONS = FUNCTIONS | {
    "add": Operation(operator.add, lambda result, a, b: [1.0, 1.0], "{} + {}"),
    "subtract": Operation(operator.sub, lambda result, a, b: [1.0, -1.0], "{} - {}"),
    "negate": Operation(operator.neg, lambda result, a: [-1.0], "-{}"),
    "multiply": Operation(operator.mul, lambda result, a, b: [b, a], "{} * {}"),
    "divide": Operation(
        operator.truediv, lambda result, a, b: [1.0 / b, -result / b], "{} / {}", singular=True
    ),
    "power": Operation(operator.pow, _power_slopes, "{} ** {}", singular=True),
    "square": Operation(lambda a: a * a, lambda result, a: [a * 2.0], "{0} * {0}"),
    # Only derivatives use the rest.
    "chain": Operation(chain, lambda result, a, b: [b, a]),
    "sign": Operation(np.sign, lambda result, a: [0.0]),
    "equal": Operation(equal, lambda result, a, b: [0.0, 0.0]),
}
