"""`data.degree`: the products of the numeric features. They follow the plain features, degree by degree."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from gdrun.arrays import Floats, Matrix, is_sparse
from gdrun.data.rows import row_blocks
from gdrun.limits import require_memory

# What a parameter costs beside its column: its name, and its entries in the summary.
_BYTES_A_NAME = 1000
_BEYOND_ANY_MEMORY = 10**15


def count_products(factors: int, degree: int) -> int:
    # At 40 of each the count is beyond any memory, and need not be worked out in full.
    monomials = math.comb(factors + degree, min(factors, degree, 40))
    return min(monomials - 1 - factors, _BEYOND_ANY_MEMORY)


def _steps(factors: int, degree: int) -> Iterator[list[tuple[int, int]]]:
    """For each degree from 2, its products: which one of the degree below, times which factor."""
    last = list(range(factors))
    for _ in range(1, degree if factors else 1):
        step = [(lower, factor) for lower, least in enumerate(last) for factor in range(least, factors)]
        last = [factor for _, factor in step]
        yield step


def product_names(factors: Sequence[str], degree: int) -> Iterator[str]:
    """Such as x^2, x*y and y^2, in the order of scikit-learn's PolynomialFeatures."""
    names = [f"({name})" if re.search(r"[-+*/^]", name) else name for name in factors]
    level = [{factor: 1} for factor in range(len(names))]
    for step in _steps(len(names), degree):
        level = [level[lower] | {factor: level[lower].get(factor, 0) + 1} for lower, factor in step]
        for powers in level:
            yield "*".join(names[at] + f"^{power}" * (power > 1) for at, power in powers.items())


def with_products(raw: Matrix, factors: Sequence[int], centres: Sequence[float], degree: int) -> Floats:
    """`raw`, and after it the products of its columns at `factors`, less their `centres`."""
    (height, plain), count = raw.shape, count_products(len(factors), degree)
    require_memory(
        (8 * height + _BYTES_A_NAME) * (plain + count),
        f"data.degree: {degree} makes {'over ' * (count == _BEYOND_ANY_MEMORY)}{count:,} products "
        f"for each of {height:,} rows, which",
        "Lower the degree, or use fewer features.",
    )
    x, steps = np.empty((height, plain + count)), [np.array(it).T for it in _steps(len(factors), degree)]
    x[:, :plain] = cast(Any, raw).toarray() if is_sparse(raw) else raw
    for block in (x[rows] for rows in row_blocks(x)):
        first = level = block[:, factors] - centres
        end = plain
        for lower, factor in steps:
            with np.errstate(over="ignore", invalid="ignore"):
                level = block[:, end : end + len(lower)] = level[:, lower] * first[:, factor]
            end += len(lower)
    return x
