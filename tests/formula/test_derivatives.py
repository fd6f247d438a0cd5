import math

import numpy as np
import pytest
import sympy

from gdrun.formula import parse


@pytest.mark.parametrize("seed", range(40))
def test_random_formulas_agree_with_sympy(evaluate, random_formula, seed):
    text, symbols = random_formula(seed), sympy.symbols("x y z")
    others = {"log10": lambda a: sympy.log(a, 10), "log1p": lambda a: sympy.log(1 + a)}
    truth = sympy.sympify(text, others | {"sigmoid": lambda a: 1 / (1 + sympy.exp(-a))})
    gradient = [truth.diff(symbol) for symbol in symbols]
    hessian = [[slope.diff(symbol) for symbol in symbols] for slope in gradient]
    x, y, z = np.random.default_rng(seed).uniform(-2, 2, 3)
    expected = sympy.lambdify(symbols, [truth, gradient, hessian], "math", docstring_limit=0)(x, y, z)
    for ours, theirs in zip(evaluate(text, x=x, y=y, z=z), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("seed", range(100, 200))
def test_random_formulas_with_kinks_agree_with_finite_differences(evaluate, random_formula, seed):
    text, point = random_formula(seed, depth=4, kinks=True), np.random.default_rng(seed).uniform(-1, 1, 3)

    def at(point):
        return evaluate(text, **dict(zip("xyz", point, strict=True)))

    _, gradient, hessian = at(point)
    for axis, step in enumerate(1e-6 * np.eye(3)):
        above, below = at(point + step), at(point - step)
        assert gradient[axis] == pytest.approx((above[0] - below[0]) / 2e-6, rel=1e-5, abs=1e-6)
        assert hessian[axis] == pytest.approx(np.subtract(above[1], below[1]) / 2e-6, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "x", "value", "slope", "curvature"),
    [
        ("x^0", 0, 1, 0, 0),
        ("x^1", 0, 0, 1, 0),
        ("x^2", 0, 0, 0, 2),
        ("x^3", 0, 0, 0, 0),
        ("x^0", -2, 1, 0, 0),
        ("x^1", -2, -2, 1, 0),
        ("x^2", -2, 4, -4, 2),
        ("x^3", -2, -8, 12, -12),
        ("x^-1", -2, -0.5, -0.25, -0.25),
        ("0^x", 2, 0, 0, 0),
        ("sqrt(x)", 0, 0, math.inf, -math.inf),
        ("abs(x)", 0, 0, 0, 0),
        ("abs(x)", -2, 2, -1, 0),
        ("max(x, x)", 1, 1, 1, 0),
        ("max(x, 0)", 0, 0, 0.5, 0),
        ("sqrt(max(x, 0))", -1, 0, 0, 0),
        ("max(1, sqrt(x))", 0, 1, 0, 0),
        ("sigmoid(x)", 1000, 1, 0, 0),
        ("sigmoid(x)", -1000, 0, 0, 0),
        ("tanh(x)", 1000, 1, 0, 0),
        ("tanh(x)", -1000, -1, 0, 0),
        ("1/(1 + exp(-x))", -1000, 0, 0, 0),
        ("x + sqrt(0)", 1, 1, 1, 0),
        ("min(x, 1/0)", 1, 1, 1, 0),
        ("exp(-0.5(x - 2000))", 2000, 1, -0.5, 0.25),
    ],
)
def test_awkward_points(evaluate, text, x, value, slope, curvature):
    assert evaluate(text, x=x) == (value, [slope], [[curvature]])


@pytest.mark.parametrize(("y", "slope"), [(0, 0), (1, 1), (2, 0), (2.5, 0)])
def test_a_variable_power_of_zero(evaluate, y, slope):
    assert evaluate("x^y", x=0, y=y)[1] == [slope, 0]


def test_tails_keep_their_digits(evaluate):
    assert evaluate("sigmoid(x)", x=50)[1] == pytest.approx([math.exp(-50)], rel=1e-14, abs=0)
    assert evaluate("tanh(x)", x=30)[1] == pytest.approx([math.cosh(30) ** -2], rel=1e-14, abs=0)


def test_ties_share_the_slope_equally(evaluate):
    assert evaluate("max(x, y, z)", x=1, y=1, z=1)[1] == [1 / 3] * 3
    assert evaluate("min(x, y, z)", x=1, y=2, z=1)[1] == [0.5, 0, 0.5]


def test_an_infinite_slope_stays_with_its_own_parameter(evaluate):
    _, gradient, hessian = evaluate("sqrt(x) + y^2", x=0, y=1, unused=5)
    assert gradient == [math.inf, 2, 0]
    assert hessian == [[-math.inf, 0, 0], [0, 2, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    "model", ["a * x^b", "1 - exp(-(x/a)^b)", "1/(1 + (a/x)^b)", "b*sqrt(a*x)", "a*exp(-b/x)"]
)
def test_a_row_where_a_model_is_zero_for_any_parameters_has_no_derivatives(model):
    program = parse(model).bind(["a", "b"], ["x"])
    p, x, gradient = np.array([2.0, 0.5]), np.array([[0.0, 3.0]]), np.empty((2, 2))
    assert program.value_and_gradient(p, x, gradient)[0] == 0
    assert gradient[:, 0].tolist() == [0, 0]
    np.testing.assert_allclose(program.hessian(p, x), program.hessian(p, x[:, 1:]), equal_nan=False)


def test_the_hessian_is_a_weighted_sum_over_many_rows():
    rng = np.random.default_rng(0)
    x, weights = rng.uniform(0, 2, 700_001).astype(np.float32), rng.uniform(-1, 2, 700_001)
    hessian = parse("a*exp(b*x)").bind(["a", "b"], ["x"]).hessian(np.array([3.0, 0.5]), x[None], weights)
    x = x.astype(float)
    mixed, second = weights @ (x * np.exp(x / 2)), weights @ (3 * x * x * np.exp(x / 2))
    np.testing.assert_allclose(hessian, [[0, mixed], [mixed, second]], rtol=1e-11)


def test_a_dense_hessian_of_500_variables():
    formula = parse(f"log({'+'.join(f'exp(x{index})' for index in range(500))})")
    p = np.linspace(-1, 1, 500)
    shares = np.exp(p) / np.exp(p).sum()
    expected = np.diag(shares) - np.outer(shares, shares)
    np.testing.assert_allclose(formula.bind(formula.variables).hessian(p), expected, rtol=1e-11)
