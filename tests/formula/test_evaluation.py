import dis
import inspect
import math
import tracemalloc

import numba
import numpy as np
import pytest
from numba.extending import register_jitable

from gdrun.formula import parse


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x + 9^9^9^9", math.inf),
        ("1/0", math.inf),
        ("x/-0", -math.inf),
        ("x/(1 - 1)", math.inf),
        ("(-8)^(1/3)", math.nan),
        ("(-x)^0.5", math.nan),
        ("(-2)^x", 4),
        ("x * -(1/0)", -math.inf),
        ("x + 0/0", math.nan),
        ("exp(log(-x))", math.nan),
        ("0 * log(-x)", math.nan),
        ("x + 1e20 - 1e20", 0),
        ("max(0, log(-x), 1)", math.nan),
        ("min(log(-x), 0)", math.nan),
    ],
)
def test_arithmetic_is_ieee_and_as_written(evaluate, text, expected):
    np.testing.assert_equal(evaluate(text, x=2)[0], expected)


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.float64])
def test_whole_columns_are_read_as_float64(dtype):
    program = parse("a*u^2 + v^-1 + b").bind(["a", "b", "unused"], ["u", "v"])
    rows, gradient = np.array([[100, 3], [-7, 10]], dtype=dtype), np.full((3, 2), np.nan)
    value = program.value_and_gradient(np.array([2.0, 1.0, 0.0]), rows.T, gradient)
    np.testing.assert_allclose(value, [20_001 + 1 / 3, 99.1], rtol=1e-15)
    assert gradient.tolist() == [[10_000, 49], [1, 1], [0, 0]]


def test_a_grid_broadcasts_in_little_memory():
    program = parse("+".join(f"{factor}x*y" for factor in range(1, 501))).bind(["x", "y"])
    x, y = np.arange(200.0), np.arange(100.0)[:, None]
    assert program.value([1, 2]) == 250_500
    tracemalloc.start()
    grid = program.value([x, y])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_array_equal(grid, 125_250 * x * y)
    assert peak < 10 * grid.nbytes


def test_a_polynomial_needs_no_powers_helpers_or_ones_and_no_name_reaches_the_code():
    function = parse("100(secret - x^2)^2 + (3 - x)^2").bind(["x", "secret"]).value_and_gradient
    assert "**" not in {instruction.argrepr for instruction in dis.get_instructions(function)}
    assert function.__code__.co_names == ("np", "float64")
    assert "1.0" not in map(repr, function.__code__.co_consts)
    assert "secret" not in function.__code__.co_varnames


def compiled(function):
    for plain in [function, *filter(inspect.isfunction, function.__globals__.values())]:
        register_jitable(error_model="numpy", _nrt=False)(plain)
    return numba.njit(error_model="numpy", _nrt=False)(lambda p, x, gradient: function(p, x, gradient))


@pytest.mark.parametrize(
    "text",
    [
        "sin(x)*cos(y) + tan(z)/atan(x) + exp(y)*log(z) - sqrt(x)",
        "max(x, y, z) + min(log(x), 1)",
        "abs(x)*tanh(y) + sigmoid(z) + 1/(1 + exp(-y))",
        "x^y + (z/x)^0.5 + y^3 + min(x, 1/0)",
        "1/0",
    ],
)
def test_numba_agrees_with_numpy(text):
    function = parse(text).bind(["x", "y"], ["z"]).value_and_gradient
    kernel = compiled(function)
    for row in np.random.default_rng(0).choice([0, 1, 1, 0.3, 2.5, -2, 1000, -1000, np.nan], (300, 3)):
        p, x, ours, theirs = row[:2], row[2:].astype(np.float32), np.empty(2), np.empty(2)
        np.testing.assert_allclose(kernel(p, x, ours), function(p, x, theirs), rtol=1e-12)
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)
