"""A formula as a flat list of terms, each after its operands. Derivatives are more terms on the same tape."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from gdrun.formula.operations import OPERATIONS


class Input(NamedTuple):
    """`p[position]`, a parameter, or `x[position]`, a column."""

    array: str
    position: int


class Apply(NamedTuple):
    """An operation on the last `arity` results."""

    operation: str
    arity: int


# A formula in postfix order is a sequence of these.
Step = float | Input | Apply


@dataclass(eq=False, repr=False, slots=True)
class Term:
    """A number, an input, or an operation on earlier terms.

    The arithmetic operators are for writing derivatives, and leave out zeros and ones. What the user wrote
    goes through `apply`, which changes no result.
    """

    tape: Tape
    order: int
    number: float | None = None
    input: Input | None = None
    operation: str = ""
    operands: tuple[Term, ...] = ()
    varies: bool = False  # with the parameters
    singular: bool = False

    def apply(self, operation: str, *others: Term | float) -> Term:
        return self.tape.apply(operation, self, *others)

    def __add__(self, other: Term | float) -> Term:
        other = self.tape.term(other)
        if self.number == 0 or other.number == 0:
            return other if self.number == 0 else self
        return self.apply("add", other)

    def __sub__(self, other: float) -> Term:
        return self + -other

    def __neg__(self) -> Term:
        return self.operands[0] if self.operation == "negate" else self.apply("negate")

    def __mul__(self, other: Term | float) -> Term:
        other = self.tape.term(other)
        for factor, rest in ((self, other), (other, self)):
            if factor.number == 0:
                return factor
            if factor.number in (1, -1):
                return rest if factor.number == 1 else -rest
            if factor.number is not None and math.isfinite(factor.number):
                return factor.apply("multiply", rest)
        return self.apply("chain" if self.singular or other.singular else "multiply", other)

    def __truediv__(self, other: Term) -> Term:
        return self.apply("divide", other)

    def __rtruediv__(self, other: float) -> Term:
        return self.tape.apply("divide", other, self)

    def slopes(self) -> list[tuple[Term, Term]]:
        """Each operand through which the parameters act, with this term's derivative by it."""
        if not (self.varies and self.operands):
            return []
        slopes = map(self.tape.term, OPERATIONS[self.operation].slopes(self, *self.operands))
        pairs = zip(self.operands, slopes, strict=True)
        return [(operand, slope) for operand, slope in pairs if operand.varies and slope.number != 0]


class Tape:
    """Makes terms, each distinct one only once."""

    def __init__(self) -> None:
        self._terms: dict[object, Term] = {}

    def term(self, leaf: Term | Input | float) -> Term:
        if isinstance(leaf, Term):
            return leaf
        if isinstance(leaf, Input):
            return self._find(leaf, input=leaf, varies=leaf.array == "p", singular=False)
        # As keys, 0.0 and -0.0 would be one.
        return self._find(leaf.hex(), number=leaf, singular=not math.isfinite(leaf))

    def apply(self, operation: str, *arguments: Term | float) -> Term:
        operands = tuple(map(self.term, arguments))
        if all(operand.number is not None for operand in operands):
            value, numbers = OPERATIONS[operation].value, [np.float64(term.number) for term in operands]
            with np.errstate(all="ignore"):
                return self.term(float(value(*numbers) if len(numbers) == 1 else reduce(value, numbers)))
        if operation == "power" and operands[1].number in (1, 2):
            return operands[0] if operands[1].number == 1 else self.apply("square", operands[0])
        return self._find(
            (operation, operands),
            operation=operation,
            operands=operands,
            varies=any(operand.varies for operand in operands),
            singular=OPERATIONS[operation].singular or any(operand.singular for operand in operands),
        )

    def _find(self, key: object, **fields: Any) -> Term:
        if key not in self._terms:
            self._terms[key] = Term(self, len(self._terms), **fields)
        return self._terms[key]


def record(steps: Iterable[Step]) -> Term:
    """The result of a formula, on a new tape."""
    tape = Tape()
    stack: list[Term] = []
    for step in steps:
        if isinstance(step, Apply):
            stack[-step.arity :] = [tape.apply(step.operation, *stack[-step.arity :])]
        else:
            stack.append(tape.term(step))
    return stack.pop()


def needed_for(results: Iterable[Term]) -> list[Term]:
    """The results and all they are made from, operands first."""
    found = set(results)
    pending = list(found)
    while pending:
        fresh = set(pending.pop().operands) - found
        found |= fresh
        pending.extend(fresh)
    return sorted(found, key=lambda term: term.order)


def adjoints(result: Term) -> dict[Term, Term]:
    """The derivative of `result` by each term that carries the parameters' influence (reverse mode)."""
    derivatives = {result: result.tape.term(1.0)}
    for term in reversed(needed_for([result])):
        if term in derivatives:
            for operand, slope in term.slopes():
                share = derivatives[term] * slope
                derivatives[operand] = derivatives[operand] + share if operand in derivatives else share
    return derivatives
