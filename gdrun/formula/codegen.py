"""Writes a tape out as a straight-line Python function. Every name in it is generated: none is the user's."""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from gdrun.formula.operations import OPERATIONS
from gdrun.formula.tape import Term, needed_for


def generate(result: Term, gradient: Sequence[Term] = ()) -> Callable[..., Any]:
    """A function (p, x, gradient) that fills in `gradient` and returns `result`."""
    terms = needed_for([result, *gradient])
    lines = [f"{_name(term)} = {code}" for term in terms for code in _expressions(term)]
    lines += [f"gradient[{position}] = {_name(term)}" for position, term in enumerate(gradient)]
    lines.append(f"return np.float64({_name(result)})")
    called = {term.operation for term in terms if term.operands and not OPERATIONS[term.operation].inline}
    namespace: dict[str, Any] = {f"_{name}": OPERATIONS[name].value for name in sorted(called)}
    namespace |= {"np": np, "__name__": __name__}
    exec(compile("\n    ".join(["def formula(p, x, gradient):", *lines]), "<formula>", "exec"), namespace)
    return cast(Callable[..., Any], namespace["formula"])


def _expressions(term: Term) -> list[str]:
    if term.input:
        return [f"np.float64({term.input.array}[{term.input.position}])"]
    if not term.operands:
        return []
    names = [_name(operand) for operand in term.operands]
    if inline := OPERATIONS[term.operation].inline:
        return [inline.format(*names)]
    arguments = [", ".join(names[:2]), *(f"{_name(term)}, {name}" for name in names[2:])]
    return [f"_{term.operation}({pair})" for pair in arguments]


def _name(term: Term) -> str:
    if term.number is None:
        return f"v{term.order}"
    digits = repr(abs(term.number)) if math.isfinite(term.number) else f"np.{abs(term.number)}"
    return f"(-{digits})" if math.copysign(1, term.number) < 0 else digits
