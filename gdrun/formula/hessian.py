"""Exact second derivatives, from the first-derivative rules alone.

Differentiating the chain rule gives H = Σ adjoint · ∇operand ⊗ ∇slope, over every operand of every term. A
slope is a term like any other, so its gradient comes from the same rules. Each gradient is kept only for the
parameters that it involves, and the sum over rows is a matrix product.
"""

from typing import Any

import numpy as np

from gdrun.arrays import Floats, Integers, Matrix
from gdrun.formula.codegen import gradient_function
from gdrun.formula.operations import chain
from gdrun.formula.tape import Term, adjoints, needed_for

_NUMBERS_PER_BLOCK = 2**22


class Hessian:
    def __init__(self, result: Term, parameters: int) -> None:
        self._parameters = parameters
        self._products = [
            (adjoint, operand, slope)
            for term, adjoint in adjoints(result).items()
            for operand, slope in term.slopes()
            if slope.varies
        ]
        self._involved: dict[Term, Integers] = {}
        self._slopes: dict[Term, list[tuple[Term, Term]]] = {}
        for term in needed_for(factor for _, *factors in self._products for factor in factors):
            self._plan_gradient(term)
        self._products = [product for product in self._products if self._involved.keys() >= {*product[1:]}]
        slopes = [slope for pairs in self._slopes.values() for _, slope in pairs]
        self._terms = needed_for([*slopes, *(adjoint for adjoint, _, _ in self._products)])
        self._evaluate = gradient_function(result.tape.term(0.0), self._terms)
        numbers_per_row = 1 + len(self._terms) + sum(map(len, self._involved.values()))
        self._block = max(1, _NUMBERS_PER_BLOCK // numbers_per_row)

    def _plan_gradient(self, term: Term) -> None:
        slopes = [(operand, slope) for operand, slope in term.slopes() if operand in self._involved]
        if slopes:
            involved = np.concatenate([self._involved[operand] for operand, _ in slopes])
            self._involved[term], self._slopes[term] = np.unique(involved), slopes
        elif term.varies and term.input:
            self._involved[term], self._slopes[term] = np.array([term.input.position]), []

    def __call__(self, p: Floats, x: Matrix | None = None, weights: Floats | None = None) -> Floats:
        columns = np.empty((0, 1)) if x is None else x
        weights = np.ones(columns.shape[1]) if weights is None else weights
        total = np.zeros((self._parameters, self._parameters))
        for first in range(0, len(weights), self._block):
            rows = slice(first, first + self._block)
            found: list[Any] = [None] * len(self._terms)
            self._evaluate(p, columns[:, rows], found)
            values = dict(zip(self._terms, found, strict=True))
            gradients = self._gradients(values, len(weights[rows]))
            for adjoint, operand, slope in self._products:
                left = _times(_times(weights[rows], values[adjoint]), gradients[operand])
                cells = np.ix_(self._involved[operand], self._involved[slope])
                total[cells] += _summed_over_rows(left, gradients[slope])
        return total / 2 + total.T / 2

    def _gradients(self, values: dict[Term, Any], rows: int) -> dict[Term, Floats]:
        """Forward mode: for each term, an array of (parameters involved, rows)."""
        gradients: dict[Term, Floats] = {}
        for term, involved in self._involved.items():
            gradients[term] = np.full((len(involved), rows), 1.0 if term.input else 0.0)
            for operand, slope in self._slopes[term]:
                places = np.searchsorted(involved, self._involved[operand])
                gradients[term][places] += _times(values[slope], gradients[operand])
        return gradients


def _times(a: Any, b: Floats) -> Any:
    """`chain`, without its cost where a plain product gives the same."""
    product = a * b
    return chain(a, b) if np.isnan(product).any() else product


def _summed_over_rows(left: Floats, right: Floats) -> Floats:
    total = left @ right.T
    return np.array([chain(row, right).sum(axis=1) for row in left]) if np.isnan(total).any() else total
