"""Newton's method, the references that it finds, and the interface that it stands on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import gdrun
from gdrun.solvers import reference
from gdrun.solvers.line_searches import search_named
from gdrun.solvers.solver import OPTIMIZERS
from gdrun.solvers.whole_vector import optimizer

ROSENBROCK = {"function": "100(y - x^2)^2 + (1 - x)^2", "start": [-1.2, 1]}


def newton(function, start, **settings):
    return gdrun.run({"function": function, "start": start}, optimizer="newton", **settings).summary


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
@pytest.mark.parametrize("step", [1, 0.5])
def test_a_numeric_step_gives_the_textbooks_iterates(path, step, engine):
    points = [np.array([-1.2, 1])]
    for _ in range(4):
        x, y = points[-1]
        gradient = [-400 * x * (y - x * x) - 2 * (1 - x), 200 * (y - x * x)]
        hessian = [[1200 * x * x - 400 * y + 2, -400 * x], [-400 * x, 200]]
        points.append(points[-1] - step * np.linalg.solve(hessian, gradient))
    result = gdrun.run(ROSENBROCK, optimizer="newton", step_size=step, max_iterations=4, engine=engine)
    assert_allclose(path(result), points, rtol=1e-9)


def test_the_pure_method_flies_off_and_falls_for_saddles():
    assert newton("sqrt(1 + x^2)", 2, step_size=1)["status"] == "diverged"
    assert newton("x^2 + (y^2 - 1)^2", [1, 0.1], step_size=1)["analysis"]["endpoint"] == "saddle"


@pytest.mark.parametrize(
    ("function", "start", "least"),
    [
        (*ROSENBROCK.values(), 0),
        ("sqrt(1 + x^2)", 2, 1),
        ("x^2 + (y^2 - 1)^2", [1, 0], 0),
        ("x^2 + (y^2 - 1)^2", [0, 0], 0),
        ("cos(x)", 0, -1),
        ("x - log(x)", 10, 1),
        ("(x*y - 1)^2", [2, 1.5], 0),
    ],
)
def test_the_safeguarded_method_reaches_a_minimum(function, start, least):
    summary = newton(function, start)
    assert (summary["status"], summary["analysis"]["endpoint"], summary["advice"]) == (
        "converged",
        "minimum",
        [],
    )
    assert summary["loss"] == approx(least, abs=1e-15)
    assert summary["iterations"] < 30


@pytest.mark.parametrize("setting", [{"batch_size": 10}, {"gradient_noise": 0.1}])
def test_it_refuses_an_inexact_gradient(setting):
    with pytest.raises(gdrun.InputError, match="newton needs the exact gradient"):
        gdrun.run("line", optimizer="newton", **setting)


@pytest.mark.parametrize("start", [0.5, 3, 30])
def test_the_pure_method_diverges_far_out_on_the_logistic_loss(start):
    settings = {"optimizer": "newton", "step_size": 4, "start": start}
    assert gdrun.run("logistic", **settings).summary["status"] == "diverged"


def test_a_comparison_too_wide_for_a_hessian_still_has_its_optimum():
    x, y = np.random.default_rng(0).standard_normal((5, 30_000)), np.arange(5.0)
    on = {"data": {"x": x, "y": y}, "l2": 0.1, "intercept": False, "step_size": 1e-5, "max_iterations": 2}
    summary = gdrun.compare(["bgd", "momentum"], on=on).summary
    least = 0.1 / 2 * y @ np.linalg.solve(x @ x.T + 5 * 0.1 * np.eye(5), y)
    assert (summary["reference"]["loss"], summary["best"]) == (pytest.approx(least, rel=1e-9), 1)


def test_a_new_whole_vector_method_is_one_function(monkeypatch, folder):
    monkeypatch.setitem(OPTIMIZERS, "conjugate", None)

    @optimizer(search=search_named("exact"))
    def conjugate(problem, theta, steps, *, memory=1.0):
        point = problem.at(theta)
        direction = -point.gradient
        while found := steps.search(point, direction):
            beta = memory * (found.gradient @ found.gradient) / (point.gradient @ point.gradient)
            point, direction = found, beta * direction - found.gradient
            yield point

    on = {"function": "x^2 + 10y^2 + 100z^2 + x*y", "start": 1, "stop": {"loss": 1e-12}}
    comparison = gdrun.compare(["conjugate:memory=0", "conjugate"], on=on)
    assert comparison.summary["best"] == 1 and comparison.runs[1].summary["iterations"] == 3
    comparison.save("out", plots=False)
    assert gdrun.run(comparison.runs[1].folder).summary["loss"] == comparison.runs[1].summary["loss"]


@pytest.mark.parametrize(
    ("function", "start", "least", "where"),
    [
        (
            "exp(x + 3y - 0.1) + exp(x - 3y - 0.1) + exp(-x - 0.1)",
            [-1, 1],
            8**0.5 / np.e**0.1,
            [-np.log(2) / 2, 0],
        ),
        ("x^4 + (y - 1)^2", 3, 0, [0, 1]),
        ("x * log(x)", 3, -1 / np.e, [1 / np.e]),
        ("x^2 + x*y + y^2 + exp(x) - x", 2, 1, [0, 0]),
        ("abs(x - 1) + 2abs(y + 2) + 5", 0, 5, [1, -2]),
        ("abs(x - y) + 0.1(x + y - 2)^2", [3.3, 1.7], 0, [1, 1]),
        ("max(x + y, max(x - y, -x)) + 1", [2, 5], 1, [0, 0]),
        ("1e-9exp(x / 1e6) + 1e-9exp(-x / 1e6)", 3e6, 2e-9, [0]),
    ],
)
def test_a_convex_formula_has_its_optimum(function, start, least, where):
    optimum = gdrun.check({"function": function, "start": start})["optimum"]
    assert optimum["loss"] == approx(least, rel=1e-10, abs=1e-13 * (least == 0))
    assert list(optimum["parameters"].values()) == approx(where, abs=1e-5)


def test_a_model_that_is_linear_in_its_parameters_has_its_optimum():
    x = np.linspace(1, 9, 30)
    config = {"data": {"x": x, "y": np.sqrt(x)}, "model": "a * log(x) + b / x", "start": {"a": 0, "b": 0}}
    truth = np.linalg.lstsq(np.column_stack([np.log(x), 1 / x]), np.sqrt(x))[0]
    assert list(gdrun.check(config)["optimum"]["parameters"].values()) == approx(truth)


def test_a_failed_search_is_no_proof_that_classes_are_separable(monkeypatch):
    monkeypatch.setattr(reference, "MOST_STEPS", 1)
    summary = gdrun.check("logistic")
    assert (summary["optimum"], summary["advice"]) == (None, [])


def test_classes_that_overlap_on_nearly_collinear_columns_have_an_optimum():
    chance = np.random.default_rng(0)
    x = chance.standard_normal(200)
    data = {
        "x": np.column_stack([x, x + 1e-8 * chance.standard_normal(200)]),
        "y": 1 * (x > chance.logistic(size=200)),
    }
    summary = gdrun.check({"data": data, "loss": "logistic"})
    assert summary["optimum"]["unique"] and "separa" not in str(summary["advice"])


def test_only_run_leaves_out_the_optimum_of_over_2000_parameters_and_says_so():
    config = {"data": {"samples": 12, "features": 2000}, "step_size": 1e-4, "max_iterations": 2}
    summary = gdrun.run(config).summary
    assert summary["optimum"] is None and "2,000 parameters" in summary["warnings"][0]
    assert gdrun.run(config, intercept=False).summary["optimum"]["loss"] == 0
    assert gdrun.compare(["bgd", "momentum"], on=config).summary["reference"]["loss"] == 0


def test_a_given_optimum_gives_the_gap_and_is_checked():
    summary = gdrun.run(ROSENBROCK, optimum=0, optimizer="newton", stop={"gap": 1e-3}).summary
    assert (summary["cause"], summary["gap"], summary["warnings"]) == ("gap", summary["loss"], [])
    assert "the run got to" in gdrun.run(ROSENBROCK, optimum=1, optimizer="newton").summary["warnings"][0]
    assert "the best loss is 0," in gdrun.run("bowl", optimum=-1).summary["warnings"][0]
    assert gdrun.run("hill", function="5 - x^2 - y^4", optimum=5, max_iterations=0).summary["gap"] == 16 + 81
