"""Writes a tape out as a straight-line Python function. Every name in it is generated: none is the user's."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from gdrun.formula.operations import OPERATIONS
from gdrun.formula.tape import Term, needed_for


def value_function(result: Term) -> Callable[..., Any]:
    """A function (p, x) for NumPy. It lets go of each array after its last use, as grids can be large."""
    terms = needed_for([result])
    last_user = {operand: term for term in terms for operand in term.operands if operand.number is None}
    lines = []
    for term in terms:
        lines += _assignments(term)
        lines += [f"del {_name(used)}" for used in set(term.operands) if last_user.get(used) is term]
    return _define("p, x=None", lines, result, terms)


def gradient_function(result: Term, gradient: Sequence[Term]) -> Callable[..., Any]:
    """A function (p, x, gradient) for NumPy and numba, which fills `gradient` and returns the value."""
    terms = needed_for([result, *gradient])
    lines = [line for term in terms for line in _assignments(term)]
    lines += [f"gradient[{position}] = {_name(term)}" for position, term in enumerate(gradient)]
    return _define("p, x, gradient", lines, result, terms)


def _define(arguments: str, lines: list[str], result: Term, terms: list[Term]) -> Callable[..., Any]:
    source = "\n    ".join([f"def formula({arguments}):", *lines, f"return np.float64({_name(result)})"])
    called = {term.operation for term in terms if term.operands and not OPERATIONS[term.operation].inline}
    namespace: dict[str, Any] = {f"_{name}": OPERATIONS[name].value for name in sorted(called)}
    namespace |= {"np": np, "inf": np.inf, "nan": np.nan, "__name__": __name__}
    exec(compile(source, "<formula>", "exec"), namespace)
    return cast(Callable[..., Any], namespace["formula"])


def _assignments(term: Term) -> list[str]:
    if term.number is not None:
        return []
    target, names = _name(term), [_name(operand) for operand in term.operands]
    if term.input:
        return [f"{target} = np.float64({term.input.array}[{term.input.position}])"]
    if inline := OPERATIONS[term.operation].inline:
        return [f"{target} = {inline.format(*names)}"]
    arguments = [", ".join(names[:2]), *(f"{target}, {name}" for name in names[2:])]
    return [f"{target} = _{term.operation}({pair})" for pair in arguments]


def _name(term: Term) -> str:
    return f"v{term.order}" if term.number is None else f"({term.number!r})"
