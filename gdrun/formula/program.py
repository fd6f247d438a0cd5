"""A formula whose names are settled, ready to evaluate and differentiate."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gdrun.arrays import Floats
from gdrun.formula.codegen import gradient_function, value_function
from gdrun.formula.hessian import Hessian
from gdrun.formula.interpreter import Instructions, encode
from gdrun.formula.shape import is_smooth, poles, shapes_in, split_quadratic
from gdrun.formula.tape import Input, Step, adjoints, needed_for, record


class Program:
    """Reads parameter i as `p[i]` and column j as `x[j]`. Callers hold `np.errstate(all="ignore")`.

    `is_quadratic` (of degree at most 2), `is_convex`, `is_concave`, `is_nonnegative` and `is_smooth` are
    about the parameters, and true only when proved.
    """

    def __init__(self, steps: Sequence[Step], parameters: int) -> None:
        self._steps = steps
        self._result = record(steps)
        tape, derivatives = self._result.tape, adjoints(self._result)
        inputs = [tape.term(Input("p", position)) for position in range(parameters)]
        self._gradient = [derivatives.get(term, tape.term(0.0)) for term in inputs]
        terms = needed_for([self._result, *self._gradient])
        self.size = parameters + sum(max(1, len(term.operands) - 1) for term in terms if term.number is None)
        shape = shapes_in(self._result)[self._result]
        self.is_quadratic, self.is_convex, self.is_concave = shape.degree <= 2, shape.convex, shape.concave
        self.is_nonnegative, self.is_smooth = shape.nonnegative, is_smooth(self._result)
        if not (self.is_convex or self.is_concave):
            self._prove_with_quadratic_part(parameters)

    def _prove_with_quadratic_part(self, parameters: int) -> None:
        """Composition cannot tell x² + xy + y², but the eigenvalues of its constant Hessian can."""
        quadratic, rest = split_quadratic(record(self._steps))
        if not quadratic.varies or any(term.input and not term.varies for term in needed_for([quadratic])):
            return
        with np.errstate(all="ignore"):
            hessian = Hessian(quadratic, parameters)(np.zeros(parameters))
            diagonal = np.abs(np.diag(hessian))
            scale = np.where(diagonal > 0, diagonal, 1e-100) ** -0.5
            hessian = hessian * scale * scale[:, None]
        if np.isfinite(hessian).all():
            values, shape = np.linalg.eigvalsh(hessian), shapes_in(rest)[rest]
            self.is_convex |= shape.convex and bool(values.min() >= -1e-13 * values.max())
            self.is_concave |= shape.concave and bool(values.max() <= -1e-13 * values.min())

    @cached_property
    def value(self) -> Callable[..., Any]:
        """A function (p, x=None). Their entries may be scalars or arrays that broadcast; so is the result."""
        return value_function(self._result)

    @cached_property
    def value_and_gradient(self) -> Callable[..., Any]:
        """A plain function (p, x, gradient) that fills `gradient` and returns the value.

        It runs on one row under NumPy or numba, and under NumPy also on whole columns, with a `gradient` of
        shape (parameters, rows).
        """
        return gradient_function(self._result, self._gradient)

    @cached_property
    def instructions(self) -> Instructions:
        """The same work as a table, for a formula that `is_long`."""
        return encode(self._result, self._gradient)

    def region(self, p: Floats) -> list[float]:
        """Differs between two points that a pole parts. For a formula without columns."""
        factors, angles = self._poles
        return [np.sign(each(p, None)) for each in factors] + [
            np.floor(each(p, None) / np.pi + 0.5) for each in angles
        ]

    @cached_property
    def _poles(self) -> list[list[Callable[..., Any]]]:
        return [list(map(value_function, terms)) for terms in poles(self._result)]

    @property
    def columns(self) -> list[int]:
        """Those that it reads."""
        return sorted(
            {step.position for step in self._steps if isinstance(step, Input) and step.array == "x"}
        )

    @property
    def is_long(self) -> bool:
        """Whether numba would take over a second more to compile it, line by line, than a short one."""
        return self.size > 600

    @cached_property
    def hessian(self) -> Hessian:
        """A function (p, x=None, weights=None). With `x` as (columns, rows), the rows' weighted sum."""
        # On a tape of its own, so that threads which share a program never add to the same one.
        return Hessian(record(self._steps), len(self._gradient))

    @cached_property
    def magnitude(self) -> Callable[..., Any]:
        """A function (p): Σ |term · derivative by it|. The value moves by this share of each rounding."""
        result = record(self._steps)
        parts = [(adjoint * term).apply("abs") for term, adjoint in adjoints(result).items()]
        return value_function(sum(parts[1:], parts[0]))
