"""Names for the array types used throughout."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

EPSILON = float(np.finfo(np.float64).eps)

Floats = NDArray[np.float64]
Integers = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]
# A feature matrix keeps the caller's number type, so that a large one is never copied.
Matrix = NDArray[Any]
# What elementwise code sees: a vector under NumPy, one number in a compiled loop.
Values = Any


def norm(vector: Floats) -> float:
    """Also where the squares overflow or vanish."""
    square = float(vector @ vector)
    return math.sqrt(square) if 1e-290 < square < 1e290 else math.hypot(*vector.tolist())


def is_sparse(x: object) -> bool:
    """Told without importing SciPy."""
    return hasattr(x, "tocsr")


def nbytes(x: Any) -> int:
    return int(sum(part.nbytes for part in ((x.data, x.indices, x.indptr) if is_sparse(x) else (x,))))
