"""Runs a tape from a table of instructions. It is compiled once, however many and long the formulas are."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdrun.arrays import Floats
from gdrun.formula.operations import OPERATIONS, Operation
from gdrun.formula.tape import Term, needed_for

# Unsigned, so that numba does not test for negative indices.
Slots = NDArray[np.uint32]
_CODES = {name: code for code, name in enumerate(OPERATIONS)}


class Instructions(NamedTuple):
    """Values lie in slots: the numbers, the parameters, the columns, and then one for each step."""

    numbers: Floats
    columns: int
    # Each row holds an operation's code and the slots of two operands.
    steps: Slots
    # The slots of the derivatives, and then that of the value.
    results: Slots

    @property
    def slots(self) -> int:
        return len(self.numbers) + len(self.results) - 1 + self.columns + len(self.steps)


def encode(result: Term, gradient: Sequence[Term]) -> Instructions:
    terms = needed_for([result, *gradient])
    numbers = [term for term in terms if term.number is not None]
    inputs = {term: term.input for term in terms if term.input}
    columns = max((each.position + 1 for each in inputs.values() if each.array == "x"), default=0)
    first = {"p": len(numbers), "x": len(numbers) + len(gradient)}
    slots = {term: slot for slot, term in enumerate(numbers)}
    slots |= {term: first[array] + position for term, (array, position) in inputs.items()}
    steps = []
    for term in terms:
        if term.operands:
            slots[term], *others = (slots[operand] for operand in term.operands)
            for other in others or [slots[term]]:
                steps.append((_CODES[term.operation], slots[term], other))
                slots[term] = first["x"] + columns + len(steps) - 1
    return Instructions(
        np.array([term.number for term in numbers], dtype=np.float64),
        columns,
        np.array(steps, dtype=np.uint32).reshape(-1, 3),
        np.array([slots[term] for term in (*gradient, result)], dtype=np.uint32),
    )


def _applier(operations: Sequence[Operation], first: int) -> Callable[[int, Any, Any], Any]:
    """(code, a, b) finds its operation by halving. One that takes a single operand leaves `b` alone."""
    if half := len(operations) // 2:
        lower, upper = _applier(operations[:half], first), _applier(operations[half:], first + half)
        return lambda code, a, b: lower(code, a, b) if code < first + half else upper(code, a, b)
    value = operations[0].value
    return (lambda code, a, b: value(a)) if operations[0].is_unary else lambda code, a, b: value(a, b)


_apply = _applier(list(OPERATIONS.values()), 0)


def interpret(p: Floats, x: Any, gradient: Floats, instructions: Instructions, slots: Floats) -> Any:
    """Fills `gradient` and returns the value."""
    numbers, steps, results = instructions.numbers, instructions.steps, instructions.results
    for j in range(len(numbers)):
        slots[j] = numbers[j]
    for j in range(len(p)):
        slots[len(numbers) + j] = p[j]
    for j in range(instructions.columns):
        slots[len(numbers) + len(p) + j] = x[j]
    made = slots[len(numbers) + len(p) + instructions.columns :]
    for i in range(len(steps)):
        made[i] = _apply(steps[i, 0], slots[steps[i, 1]], slots[steps[i, 2]])
    for j in range(len(p)):
        gradient[j] = slots[results[j]]
    return slots[results[len(p)]]
