"""Proves what a formula is like in its parameters: its degree, and whether it is convex or concave.

These are the composition rules of Boyd and Vandenberghe's disciplined convex programming. They hold wherever
the formula is defined. A false flag only means that nothing was proved.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from gdrun.formula.tape import Term, needed_for

_LOGARITHMS = ("log", "ln", "log10")


class Shape(NamedTuple):
    degree: float = math.inf  # as a polynomial
    convex: bool = False
    concave: bool = False
    nonnegative: bool = False
    nonpositive: bool = False
    number: float | None = None
    # Whether its logarithm is convex, as for a sum of exponentials; and its root, as for a sum of squares.
    log_convex: bool = False
    root_convex: bool = False

    @property
    def affine(self) -> bool:
        return self.convex and self.concave


def is_smooth(result: Term) -> bool:
    """Whether the parameters pass through nothing that can have a kink."""

    def has_kink(term: Term) -> bool:
        if term.operation == "power":
            return term.operands[0].varies and (term.operands[1].number or 0.5) % 1 != 0
        return term.varies and term.operation in ("abs", "min", "max", "sqrt")

    return not any(map(has_kink, needed_for([result])))


def poles(result: Term) -> tuple[list[Term], list[Term]]:
    """The factors of its denominators, which change sign at a pole, and the angles of its tangents."""
    terms = [term for term in needed_for([result]) if term.varies]
    waiting = [term.operands[1] for term in terms if term.operation == "divide"]
    waiting += [
        term.operands[0] for term in terms if term.operation == "power" and (term.operands[1].number or 0) < 0
    ]
    factors: dict[Term, None] = {}
    while waiting:
        if (term := waiting.pop()).varies and term not in factors:
            factors[term] = None
            waiting += term.operands if term.operation == "multiply" else []
            waiting += term.operands[:1] if term.operation in ("power", "square", "abs") else []
    return list(factors), [term.operands[0] for term in terms if term.operation == "tan"]


def split_quadratic(result: Term) -> tuple[Term, Term]:
    """A sum as its summands of degree at most 2, and the others."""
    shapes, parts, waiting = shapes_in(result), [result.tape.term(0.0)] * 2, [(result, False)]
    while waiting:
        term, is_negated = waiting.pop()
        if term.operation in ("add", "subtract") and shapes[term].degree > 2:
            first, second = term.operands
            waiting += [(first, is_negated), (second, is_negated != (term.operation == "subtract"))]
        else:
            parts[shapes[term].degree > 2] += -term if is_negated else term
    return parts[0], parts[1]


def shapes_in(result: Term) -> dict[Term, Shape]:
    shapes: dict[Term, Shape] = {}
    for term in needed_for([result]):
        operands = [shapes[operand] for operand in term.operands]
        if term.number is not None:
            shape = _constant(term.number)
        elif term.input:
            shape = Shape(1, convex=True, concave=True)
        elif term.operation == "multiply" and term.operands[0] is term.operands[1]:
            shape = _RULES["square"](operands[0])
        elif term.operation == "multiply" and _is_entropy(*term.operands):
            shape = Shape(convex=any(operand.affine for operand in operands))
        else:
            shape = _RULES[term.operation](*operands) if term.operation in _RULES else Shape()
        shapes[term] = shape if term.varies else shape._replace(degree=0, convex=True, concave=True)
    return shapes


def _is_entropy(a: Term, b: Term) -> bool:
    """Whether a · b is u · log(u)."""
    return any(log.operation in _LOGARITHMS and log.operands[0] is other for log, other in ((a, b), (b, a)))


def _constant(number: float) -> Shape:
    return Shape(0, True, True, number >= 0, number <= 0, number, number > 0, number >= 0)


def _negate(a: Shape) -> Shape:
    return Shape(a.degree, a.concave, a.convex, a.nonpositive, a.nonnegative)


def _add(a: Shape, b: Shape) -> Shape:
    return Shape(
        max(a.degree, b.degree),
        a.convex and b.convex,
        a.concave and b.concave,
        a.nonnegative and b.nonnegative,
        a.nonpositive and b.nonpositive,
        log_convex=a.log_convex and b.log_convex,
        root_convex=a.root_convex and b.root_convex,
    )


def _multiply(a: Shape, b: Shape) -> Shape:
    factor, other = (a, b) if a.degree == 0 else (b, a)
    if factor.nonnegative or factor.nonpositive:
        scaled = other if factor.nonnegative else _negate(other)
    else:
        scaled = Shape(convex=other.affine, concave=other.affine)
    if factor.degree > 0:
        both = a.log_convex and b.log_convex
        scaled = scaled._replace(convex=both, concave=False, log_convex=both, root_convex=False)
    return scaled._replace(degree=a.degree + b.degree, number=None)


def _reciprocal(a: Shape) -> Shape:
    convex, concave = a.concave and a.nonnegative, a.convex and a.nonpositive
    if a.degree == 0:
        return a._replace(number=None, log_convex=False)
    return Shape(math.inf, convex, concave, a.nonnegative, a.nonpositive)


def _abs(a: Shape) -> Shape:
    convex = a.affine or (a.convex and a.nonnegative) or (a.concave and a.nonpositive)
    return Shape(convex=convex, nonnegative=True)


def _exp(a: Shape) -> Shape:
    return Shape(convex=a.convex, nonnegative=True, log_convex=a.convex, root_convex=a.convex)


def _log(a: Shape) -> Shape:
    return Shape(convex=a.log_convex, concave=a.concave)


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
        return _abs(base)._replace(degree=degree, root_convex=_abs(base).convex)
    if exponent >= 0.5 and base.root_convex:
        return Shape(degree, convex=True, nonnegative=True)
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
    **dict.fromkeys(_LOGARITHMS, _log),
    "log1p": _log,
    "cosh": lambda a: _add(_exp(a), _exp(_negate(a))),
    "abs": _abs,
    "max": _max,
    "min": lambda *operands: _negate(_max(*map(_negate, operands))),
}
