"""Quasi-Newton methods, CG, Levenberg–Marquardt, Polyak's step, Lion and the searches, against the book."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.optimize import rosen, rosen_der

import gdrun

ROSENBROCK = {"function": "100(y - x^2)^2 + (1 - x)^2", "start": [-1.2, 1]}
QUADRATIC = {"function": "(x - 1)^2 + 10(y - 2)^2 + 100(z - 3)^2 + x*y", "start": [0, 0, 0]}
SEARCHES = ["backtracking", "wolfe", "exact", "barzilai_borwein"]


def inverse_hessian(points, scaled_by):
    """The product form of the update (Nocedal and Wright, 6.17), from a multiple of the identity."""
    pairs = list(zip(np.diff(points, axis=0), np.diff(list(map(rosen_der, points)), axis=0), strict=True))
    s, y = pairs[scaled_by]
    inverse = np.eye(2) * (s @ y) / (y @ y)
    for s, y in pairs:
        left = np.eye(2) - np.outer(s, y) / (s @ y)
        inverse = left @ inverse @ left.T + np.outer(s, s) / (s @ y)
    return inverse


@pytest.mark.parametrize(("optimizer", "memory"), [("bfgs", 99), ({"name": "lbfgs", "memory": 3}, 3)])
def test_a_quasi_newton_direction_is_the_books(optimizer, memory, path):
    result = gdrun.run(ROSENBROCK, optimizer=optimizer, max_iterations=15)
    points, steps = path(result), result.trace["step_size"]
    for k in range(1, 15):
        inverse = inverse_hessian(points[max(0, k - memory) : k + 1], 0 if optimizer == "bfgs" else -1)
        assert_allclose(points[k + 1], points[k] - steps[k + 1] * inverse @ rosen_der(points[k]), rtol=1e-8)


def test_cg_follows_polak_and_ribiere(path):
    result = gdrun.run(ROSENBROCK, optimizer="cg", max_iterations=12)
    points, steps = path(result), result.trace["step_size"]
    direction = -rosen_der(points[0])
    for k in range(12):
        assert_allclose(points[k + 1], points[k] + steps[k + 1] * direction, rtol=1e-8)
        old, new = rosen_der(points[k]), rosen_der(points[k + 1])
        assert abs(new @ direction) <= 0.1 * abs(old @ direction)
        direction = max(0, new @ (new - old) / (old @ old)) * direction - new
        direction = direction if direction @ new < 0 else -new


@pytest.mark.parametrize("optimizer", ["cg", "bfgs", "lbfgs"])
def test_exact_steps_end_on_a_quadratic_after_one_for_each_variable(optimizer, path):
    result = gdrun.run(QUADRATIC, optimizer=optimizer, step_size="exact", max_iterations=3)
    assert path(result)[3] == approx(
        np.linalg.solve([[2, 1, 0], [1, 20, 0], [0, 0, 200]], [2, 40, 600]), abs=1e-7
    )


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("optimizer", ["newton", "bfgs", "lbfgs", "cg"])
def test_any_search_serves_any_direction(optimizer, search):
    summary = gdrun.run(ROSENBROCK, optimizer=optimizer, step_size=search).summary
    assert summary["status"] == "converged"
    assert summary["parameters"] == approx({"x": 1, "y": 1}, rel=1e-5)


def test_wolfes_conditions_hold_with_the_constants_given(path):
    search = {"name": "wolfe", "c1": 0.3, "c2": 0.4}
    points = path(gdrun.run(ROSENBROCK, step_size=search, max_iterations=50))
    for old, new in pairwise(points):
        slope = rosen_der(old) @ (new - old)
        assert rosen(new) <= rosen(old) + 0.3 * slope
        assert abs(rosen_der(new) @ (new - old)) <= -0.4 * slope


def test_backtracking_takes_the_textbooks_steps_and_counts_its_trials(path):
    points, passes = [np.array([-1.2, 1])], 1
    for _ in range(10):
        point, step, gradient = points[-1], 0.5, rosen_der(points[-1])
        while rosen(point - step * gradient) > rosen(point) - 0.2 * step * gradient @ gradient:
            step, passes = 0.7 * step, passes + 1
        points, passes = [*points, point - step * gradient], passes + 1
    search = {"name": "backtracking", "initial": 0.5, "shrink": 0.7, "c1": 0.2}
    result = gdrun.run(ROSENBROCK, step_size=search, max_iterations=10)
    assert_allclose(path(result), points, rtol=1e-10)
    assert result.summary["epochs"] == passes


def test_barzilai_borwein_is_the_published_step_under_the_published_safeguard(path):
    result = gdrun.run(ROSENBROCK, step_size="barzilai_borwein", max_iterations=40)
    points, steps, losses = path(result), result.trace["step_size"], result.trace["loss"]
    moves, turns = np.diff(points, axis=0), np.diff(list(map(rosen_der, points)), axis=0)
    halvings = [
        np.log2(s @ s / (s @ y) / step)
        for s, y, step in zip(moves, turns, steps[2:], strict=False)
        if s @ y > 0
    ]
    assert halvings == approx(np.round(halvings), abs=1e-6) and np.median(halvings) == approx(0, abs=1e-6)
    assert (np.diff(losses) > 0).any()
    assert all(losses[k] < losses[max(0, k - 10) : k].max() for k in range(1, len(losses)))


@pytest.mark.parametrize("search", ["auto", *SEARCHES])
@pytest.mark.parametrize(
    ("function", "start", "end"), [("x + 1/x", 5, 1), ("x - 9log(x)", 900, 9), ("x + x^-3", 40, 3**0.25)]
)
def test_no_search_crosses_a_pole_or_leaves_the_domain(function, start, end, search):
    result = gdrun.run({"function": function, "start": start}, step_size=search)
    assert (result.trace["parameters.x"] > 0).all()
    assert result.summary["parameters"]["x"] == approx(end, rel=1e-5)


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
@pytest.mark.parametrize("batch", [23, 5])
def test_polyaks_step_on_each_batch(table, path, batch, engine):
    x, theta, points = np.column_stack([np.ones(23), table["x"]]), np.zeros(4), []
    for k in range(12):
        rows = slice(first := k % -(-23 // batch) * batch, first + batch)
        residual = x[rows] @ theta - table["y"][rows]
        gradient = residual @ x[rows] / len(residual)
        points.append(
            theta := theta - max(np.mean(residual**2) / 2 - 0.1, 0) / (gradient @ gradient) * gradient
        )
    settings = {"batch_size": batch, "sampling": "cyclic", "standardize": False, "engine": engine}
    result = gdrun.run(
        {"data": table}, optimizer={"name": "polyak", "floor": 0.1}, max_iterations=12, **settings
    )
    assert_allclose(path(result)[1:], points, rtol=1e-9)


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
def test_lion_with_a_warm_up(path, engine):
    theta, mean, points = np.array([-1.2, 1]), 0, []
    for k in range(60):
        gradient = rosen_der(theta)
        theta = theta - 0.03 * min(1, (k + 1) / 7) * 0.99**k * np.sign(0.9 * mean + 0.1 * gradient)
        mean, points = 0.99 * mean + 0.01 * gradient, [*points, theta]
    schedule = {"name": "exponential", "rate": 0.99, "warmup": 7}
    result = gdrun.run(
        ROSENBROCK, optimizer="lion", step_size=0.03, schedule=schedule, max_iterations=60, engine=engine
    )
    assert_allclose(path(result)[1:], points, rtol=1e-10)


@pytest.mark.parametrize("l2", [0, 0.3])
@pytest.mark.parametrize("loss", ["half_mse", "mse"])
def test_lm_solves_ridge_regression(table, l2, loss):
    x, weight = np.column_stack([np.ones(23), table["x"]]), 1 if loss == "half_mse" else 2
    best = np.linalg.solve(x.T @ x / 23 + np.diag([0, 1, 1, 1]) * l2 / weight, table["y"] @ x / 23)
    summary = gdrun.run({"data": table}, optimizer="lm", l2=l2, loss=loss).summary
    assert list(summary["parameters"].values()) == approx(best, rel=1e-7)


def test_lm_takes_the_same_path_in_any_units(path):
    x = np.linspace(0, 5, 20)
    y = 3 * np.exp(-0.7 * x) + 0.05 * np.sin(9 * x)

    def run(length, level):
        config = {"data": {"x": x * length, "y": y * level}, "model": "a*exp(-k*x)", "max_iterations": 6}
        return path(gdrun.run(config, start={"a": level, "k": 3 / length})) / [level, 1 / length]

    assert_allclose(run(1e6, 1e-7), run(1, 1), rtol=1e-7)


@pytest.mark.parametrize(
    ("config", "settings", "offer"),
    [
        ("logistic", {"optimizer": "lm"}, "newton or lbfgs"),
        (ROSENBROCK, {"optimizer": "lm"}, "newton or lbfgs"),
        ("curve", {"optimizer": "lm", "step_size": 0.1}, "newton"),
        ("line", {"optimizer": "bfgs", "batch_size": 4}, "adam"),
        ({"data": {"samples": 3, "features": 10_001}}, {"optimizer": "bfgs"}, "lbfgs"),
        (ROSENBROCK, {"optimizer": "adam", "step_size": "wolfe"}, "a number"),
        (ROSENBROCK, {"step_size": {"name": "backtracking", "shrink": 1}}, "between 0 and 1"),
        (ROSENBROCK, {"start": "search"}, "Give numbers"),
    ],
)
def test_a_refusal_offers_what_would_do(config, settings, offer):
    with pytest.raises(gdrun.InputError, match=offer):
        gdrun.run(config, **settings)


def test_a_step_that_was_written_for_another_method_is_not_inherited():
    runs = gdrun.compare(["bgd", "newton", "auto"], on="rosenbrock").summary["runs"]
    assert [run["step_size"] for run in runs] == [0.001, "wolfe", "wolfe"]
    assert gdrun.run(ROSENBROCK | {"step_size": 1}, optimizer="newton").summary["step_size"] == 1


def test_they_can_be_swept_compared_and_drawn(cli, folder):
    names = ["newton", "bfgs", "lbfgs", "cg", "lm", "polyak", "lion", "auto"]
    summary = cli(
        "compare", *names, "--on", "curve", "-s", "step_size=auto", "--out", "race", "--json"
    ).summary
    assert [run["name"] for run in summary["runs"]] == names
    assert all(run["gap"] < 1e-9 for run in summary["runs"] if run["name"] not in ("polyak", "lion"))
    assert all(name in (folder / "race/report.html").read_text(encoding="utf-8") for name in names)
    swept = cli(
        "sweep", "curvature", "-s", "step_size=wolfe", "--over", "step_size.c2=0.1,0.9", "--json"
    ).summary
    assert [run["method"]["search_options"]["c2"] for run in swept["runs"]] == [0.1, 0.9]
    assert "step" in cli("run", "conjugate", "--no-plots").stdout.split("iteration")[1].splitlines()[0]
