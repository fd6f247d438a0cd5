"""What is said of a function: its optimum, whether it is convex, and the kind of a point."""

import numpy as np
import pytest
from pytest import approx

import gdrun


def at(function, start, **settings):
    return gdrun.run({"function": function, "start": start}, max_iterations=0, **settings).summary


@pytest.mark.parametrize(
    ("function", "settings", "optimum"),
    [
        ("(x - 1)^2 + 2(y + 2)^2 + x*y + 5", {}, (10 / 7, [16 / 7, -18 / 7], True)),
        ("1e-12(x - 3)^2 + 1e12(y - 4)^2", {}, (0, [3, 4], True)),
        ("7 - (x - 1)^2 - y^2", {"maximize": True}, (7, [1, 0], True)),
        ("(x + y - 2)^2", {}, (0, [1, 1], False)),
    ],
)
def test_the_optimum_of_a_quadratic_is_its_vertex(function, settings, optimum):
    found = at(function, 0, **settings)["optimum"]
    assert (found["loss"], list(found["parameters"].values()), found["unique"]) == tuple(map(approx, optimum))


@pytest.mark.parametrize(
    "function", ["x^2 - y^2", "-x^2", "x + y", "(x + y)^2 + x", "exp(x)", "x^4 - x^2", "-log(x)"]
)
def test_other_functions_have_no_known_optimum(function):
    assert at(function, 1)["optimum"] is None


def test_condition_and_step_limit_come_from_the_hessian():
    least, most = np.linalg.eigvalsh([[6, 1], [1, 4]])
    analysis = at("3x^2 + 2y^2 + x*y", 1)["analysis"]
    assert (analysis["condition"], analysis["step_limit"]) == approx((most / least, 2 / most))


@pytest.mark.parametrize(
    ("function", "convex"),
    [
        ("x^2 + y^2 + x*y", True),
        ("exp(x) + abs(y)", True),
        ("x^2 + y^2 + 3x*y", False),
        ("x^4 - 3x^2 + x", False),
        ("sin(x)", False),
        ("log(exp(x) + exp(y)) * (1 + 0sin(x))", None),
    ],
)
def test_convex_is_a_proof_or_a_counterexample(function, convex):
    assert at(function, 2)["analysis"]["convex"] is convex


@pytest.mark.parametrize(
    ("function", "point", "endpoint"),
    [
        ("(x - 1)^2", 1.0005, "minimum"),
        ("(x - 1)^2", 1.002, "not_stationary"),
        ("1e-30(x - 1)^2", 2, "not_stationary"),
        ("1e10x^2 + 1e-10y^2", 0, "minimum"),
        ("cos(x)", 0, "maximum"),
        ("x*y", 0, "saddle"),
        ("x^3", 0, "flat"),
        ("abs(x)", 1, "not_stationary"),
    ],
)
def test_the_kind_of_a_point(function, point, endpoint):
    assert at(function, point)["analysis"]["endpoint"] == endpoint


@pytest.mark.parametrize(
    ("function", "start", "minimum"),
    [
        ("exp(x) + exp(-x)", 50, 0),
        ("x * log(x)", 3, 1 / np.e),
        ("1e-20(x - 1)^2", 0, 1),
        ("1e20(x - 1)^2", 0, 1),
        ("(x - 1e9)^2 + 1e15", 0, 1e9),
        ("abs(x - 0.3)", 2, 0.3),
    ],
)
def test_the_default_run_finds_the_minimum(function, start, minimum):
    summary = gdrun.run({"function": function, "start": start}).summary
    assert (summary["status"], summary["advice"]) == ("converged", [])
    assert summary["parameters"]["x"] == approx(minimum, rel=1e-6, abs=1e-6)
