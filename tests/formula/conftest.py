import random

import numpy as np
import pytest

from gdrun.formula import parse

SMOOTH = ["sin({})", "cos({})", "tan({}/9)", "atan({})", "exp({}/4)", "tanh({})", "sigmoid({})", "-{}"]
SMOOTH += ["sinh({}/4)", "cosh({}/4)", "erf({})", "asin(sin({})/2)", "acos(cos({})/2)"]
POSITIVE = ["log({0}^2 + 1)", "sqrt({0}^2 + 2)", "{0}^2", "{0}^3", "({0}^2 + 1)^-1.5", "2^{0}"]
POSITIVE += ["ln({0}^2 + 2)", "log10({0}^2 + 1)", "log1p({0}^2)"]
BINARY = ["{} + {}", "{} - {}", "{} * {}", "{} / ({}^2 + 1)", "({}^2 + 1)^sin({})"]
KINKED = ["abs({})", "min({}, {})", "max({}, {}, {})"]


@pytest.fixture(autouse=True)
def ieee_arithmetic():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def evaluate():
    """The value, gradient and Hessian of a formula, with its variables given by name."""

    def evaluate(text, **point):
        program = parse(text).bind(list(point))
        p, gradient = np.array(list(point.values()), dtype=float), np.full(len(point), 123.0)
        value = program.value_and_gradient(p, None, gradient)
        np.testing.assert_equal(program.value(p), value)
        return value, gradient.tolist(), program.hessian(p).tolist()

    return evaluate


@pytest.fixture
def random_formula():
    """A formula in x, y and z that is defined everywhere, unless other forms are given."""

    def random_formula(seed, depth=3, kinks=False, forms=None):
        forms = forms or SMOOTH + POSITIVE + 3 * BINARY + (2 * KINKED if kinks else [])
        rng = random.Random(seed)

        def grow(depth):
            if depth == 0:
                return rng.choice(["x", "y", "z", "x", "y", "z", "2", "0.5"])
            operands = [grow(rng.randrange(depth) if place else depth - 1) for place in range(3)]
            return f"({rng.choice(forms).format(*operands)})"

        return grow(depth)

    return random_formula
