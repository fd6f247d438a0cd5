"""Proves what a formula is like in its parameters: its degree, and whether it is convex or concave.

These are the composition rules of Boyd and Vandenberghe's disciplined convex programming. They hold wherever
the formula is defined. A false flag only means that nothing was proved.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from gdrun.formula.tape import Term, needed_for


class Shape(NamedTuple):
    degree: float = math.inf  # as a polynomial
    convex: bool = False
    concave: bool = False
    nonnegative: bool = False
    nonpositive: bool = False
    number: float | None = None

    @property
    def affine(self) -> bool:
        return self.convex and self.concave


def shape_of(result: Term) -> Shape:
    shapes: dict[Term, Shape] = {}
    for term in needed_for([result]):
        operands = [shapes[operand] for operand in term.operands]
        if term.number is not None:
            shape = _constant(term.number)
        elif term.input:
            shape = Shape(1, convex=True, concave=True)
        elif term.operation == "multiply" and term.operands[0] is term.operands[1]:
            shape = _RULES["square"](operands[0])
        else:
            shape = _RULES[term.operation](*operands) if term.operation in _RULES else Shape()
        shapes[term] = shape if term.varies else shape._replace(degree=0, convex=True, concave=True)
    return shapes[result]


def _constant(number: float) -> Shape:
    return Shape(0, True, True, number >= 0, number <= 0, number)


def _negate(a: Shape) -> Shape:
    return Shape(a.degree, a.concave, a.convex, a.nonpositive, a.nonnegative)


def _add(a: Shape, b: Shape) -> Shape:
    return Shape(
        max(a.degree, b.degree),
        a.convex and b.convex,
        a.concave and b.concave,
        a.nonnegative and b.nonnegative,
        a.nonpositive and b.nonpositive,
    )


def _multiply(a: Shape, b: Shape) -> Shape:
    factor, other = (a, b) if a.degree == 0 else (b, a)
    if factor.nonnegative or factor.nonpositive:
        scaled = other if factor.nonnegative else _negate(other)
    else:
        scaled = Shape(convex=other.affine, concave=other.affine)
    if factor.degree > 0:
        scaled = scaled._replace(convex=False, concave=False)
    return scaled._replace(degree=a.degree + b.degree, number=None)


def _reciprocal(a: Shape) -> Shape:
    convex, concave = a.concave and a.nonnegative, a.convex and a.nonpositive
    if a.degree == 0:
        return a._replace(number=None)
    return Shape(math.inf, convex, concave, a.nonnegative, a.nonpositive)


def _abs(a: Shape) -> Shape:
    convex = a.affine or (a.convex and a.nonnegative) or (a.concave and a.nonpositive)
    return Shape(convex=convex, nonnegative=True)


def _exp(a: Shape) -> Shape:
    return Shape(convex=a.convex, nonnegative=True)


def _power(base: Shape, exponent: Shape) -> Shape:
    if exponent.number is not None and math.isfinite(exponent.number):
        return _fixed_power(base, exponent.number)
    if base.number is not None and base.number > 0:
        return _exp(_multiply(_constant(math.log(base.number)), exponent))
    return Shape()


def _fixed_power(base: Shape, exponent: float) -> Shape:
    if exponent == 0:
        return _constant(1.0)
    whole, even = exponent % 1 == 0, exponent % 2 == 0
    degree = base.degree * exponent if whole and exponent > 0 else math.inf
    if even and exponent > 0:
        return _abs(base)._replace(degree=degree)
    # A fractional power is defined only where its base is not negative.
    if whole and not base.nonnegative:
        return Shape(degree, nonnegative=even)
    if exponent > 1:
        return Shape(degree, convex=_abs(base).convex and base.convex, nonnegative=True)
    return Shape(degree, base.concave and exponent < 0, base.concave and exponent > 0, nonnegative=True)


def _max(*operands: Shape) -> Shape:
    total = functools.reduce(_add, operands)
    nonnegative = any(operand.nonnegative for operand in operands)
    return Shape(convex=total.convex, nonnegative=nonnegative, nonpositive=total.nonpositive)


_RULES: dict[str, Callable[..., Shape]] = {
    "add": _add,
    "subtract": lambda a, b: _add(a, _negate(b)),
    "negate": _negate,
    "multiply": _multiply,
    "divide": lambda a, b: _multiply(a, _reciprocal(b)),
    "power": _power,
    "square": lambda a: _fixed_power(a, 2),
    "sqrt": lambda a: _fixed_power(a, 0.5),
    "exp": _exp,
    "log": lambda a: Shape(concave=a.concave),
    "abs": _abs,
    "max": _max,
    "min": lambda *operands: _negate(_max(*map(_negate, operands))),
}
