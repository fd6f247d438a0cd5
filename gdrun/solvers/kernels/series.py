"""The logistic loss's two special functions, in plain arithmetic.

A call into the C library takes one number at a time, and would be most of a pass over narrow data. These the
compiler can apply to several rows at once. Both are right to within a few units in the last place.
"""

import math

import numpy as np

from gdrun.problems import losses

# ln 2 in two parts, of which the first multiplies any exponent exactly.
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_INVERSE_FACTORIALS = tuple(1 / math.factorial(n) for n in range(14))
_INVERSE_ODDS = tuple(1 / n for n in range(1, 37, 2))


def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Even and odd powers apart, which halves the wait for a single number."""
    even = odd = 0.0
    for power in range(len(coefficients) - 2, -1, -2):
        even, odd = even * (x * x) + coefficients[power], odd * (x * x) + coefficients[power + 1]
    return even + odd * x


def decay(x: float) -> float:
    exponent = -745.2 if abs(x) > 745.2 else -abs(x)
    # NaN stays in `exponent`, and must not reach the conversion to a whole number.
    halvings = np.rint(exponent * (1 / math.log(2))) if exponent < 0.0 else 0.0
    rest = exponent - halvings * _LN2_HIGH - halvings * _LN2_LOW
    # 2^halvings, from its bits. It is built 2^60 too large, so that a denormal result is right too.
    power = np.int64((np.int64(halvings) + 1083) << 52).view(np.float64)
    return float(_polynomial(_INVERSE_FACTORIALS, rest) * power * 2.0**-60)


def log_of_one_plus(x: float) -> float:
    """2 artanh(x / (2 + x))"""
    inverse = 1.0 / (1.0 + 0.5 * x)
    return x * inverse * _polynomial(_INVERSE_ODDS, 0.25 * (x * inverse) * (x * inverse))


STAND_INS: dict[object, object] = {losses.decay: decay, losses.log_of_one_plus: log_of_one_plus}
