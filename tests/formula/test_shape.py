import numpy as np
import pytest

from gdrun.formula import parse


def bound(text):
    return parse(text).bind(["x", "y", "z"], ["column"])


@pytest.mark.parametrize("text", ["3", "x/2 - y", "(x - y)*(x + 1)/4", "sin(2)*x^2", "(x*log(column))^2"])
def test_quadratics(text):
    assert bound(text).is_quadratic


@pytest.mark.parametrize("text", ["x^3", "x*y*z", "x^2/y", "abs(x)", "x^1.5", "x^-2", "2^x", "(x^2)^2"])
def test_what_is_not_quadratic(text):
    assert not bound(text).is_quadratic


@pytest.mark.parametrize(
    "text",
    [
        "(x - 10)^2 + 3(y + x)^4/2",
        "x*x",
        "exp(x) - 2x",
        "x - log(x)",
        "abs(x - y) + max(x, y^2, 1)",
        "(x^2 + 1)^3",
        "max(x, 0)^2",
        "x^1.5 - sqrt(y) + 1/sqrt(z)",
        "2^x + 0.5^y",
        "(column*x - 1)^2",
    ],
)
def test_convex_formulas_and_their_concave_opposites(text):
    program, opposite = bound(text), bound(f"-({text})")
    assert (program.is_convex, program.is_concave) == (True, False)
    assert (opposite.is_convex, opposite.is_concave) == (False, True)


@pytest.mark.parametrize(
    "text", ["x*y", "x^3", "1/x", "x^-2", "(x^2 - 1)^2", "(x^2 - 1)^1.5", "-log(x^2)", "column*x^2", "sin(x)"]
)
def test_what_is_neither(text):
    assert not bound(text).is_convex
    assert not bound(text).is_concave


FORMS = [
    *["{} + {}", "{} - {}", "{} * {}", "{} / {}", "-{}", "-2*{}", "{} - 1", "min({}, {})", "max({}, {})"],
    *["exp({})", "log({})", "sqrt({})", "abs({})", "2^{}", "0.5^{}"],
    *[f"{{}}^{exponent}" for exponent in (-2, -1, -0.5, 0, 0.5, 1.5, 2, 3, 4)],
]


def test_no_chord_contradicts_a_proof(random_formula):
    a, b = np.random.default_rng(0).uniform(-2, 2, (2, 3, 300))
    proofs = 0
    for seed in range(3000):
        text = random_formula(seed, forms=FORMS)
        program = bound(text)
        if not (program.is_convex or program.is_concave):
            continue
        proofs += 1
        sign = 1 if program.is_convex else -1
        left, right, middle = (sign * program.value(point) for point in (a, b, (a + b) / 2))
        below_chord = middle <= (left + right) / 2 + 1e-9 * (1 + abs(left) + abs(right))
        assert np.all(below_chord | ~np.isfinite(left + right)), text
    assert proofs > 500
