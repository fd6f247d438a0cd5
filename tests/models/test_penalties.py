"""l1 and bounds, against closed forms and the loops of the papers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import curve_fit, lsq_linear

import gdrun


def soft(values, threshold):
    return np.sign(values) * np.maximum(abs(values) - threshold, 0)


@pytest.mark.parametrize("method", ["bgd", "fista", "cd", "momentum"])
def test_each_step_is_that_of_the_book(book, method):
    x, y = (data := book.data_for("half_mse")).values()
    theta = ahead = velocity = np.zeros(4)
    t, gradient = 1.0, lambda theta: x.T @ (x @ theta - y) / len(y)
    for _ in range(6):
        if method == "cd":
            for j, curvature in enumerate((x * x).mean(axis=0)):
                theta[j] = soft(theta[j] - gradient(theta)[j] / curvature, 0.1 / curvature).clip(-0.2, 0.4)
        elif method == "momentum":
            velocity = 0.9 * velocity + gradient(theta) + 0.1 * np.sign(theta)
            theta = (theta - 0.3 * velocity).clip(-0.2, 0.4)
        else:
            before, theta = theta, soft(ahead - 0.3 * gradient(ahead), 0.03).clip(-0.2, 0.4)
            earlier, t = t, (1 + np.sqrt(1 + 4 * t * t)) / 2
            ahead = theta + (method == "fista") * (earlier - 1) / t * (theta - before)
    settings = {"standardize": False} if method == "cd" else {"step_size": 0.3}
    config = {"data": data, "intercept": False, "l1": 0.1, "bounds": [-0.2, 0.4], "max_iterations": 6}
    assert_allclose(gdrun.run(config, optimizer=method, **settings).parameters, theta, atol=1e-14)


@given(seed=st.integers(0, 999), share=st.floats(0.01, 1.2))
def test_a_lasso_on_orthogonal_columns_in_any_units_is_a_threshold(seed, share):
    chance = np.random.default_rng(seed)
    columns = np.linalg.qr(np.column_stack([np.ones(40), chance.normal(size=(40, 6))]))[0][:, 1:] * 40**0.5
    units, y = 10 ** chance.uniform(-4, 6, 6), chance.normal(1e3, 50, 40)
    l1 = share * abs(plain := columns.T @ y / 40).max()
    result = gdrun.run(
        {"data": {"x": (columns + 5) * units, "y": y}, "l1": l1, "penalty_units": "standardized"}
    )
    assert result.summary["status"] == "converged"
    assert_allclose(result.parameters[1:] * units, soft(plain, l1), atol=1e-9)


@given(seed=st.integers(0, 999), bounds_intercept=st.booleans())
def test_bounded_least_squares_is_scipys(seed, bounds_intercept):
    chance = np.random.default_rng(seed)
    x, y = chance.normal(3, 1, (30, 4)) @ (np.eye(4) + 2), chance.normal(5, 3, 30)
    lower, upper = np.sort(chance.normal(0, 1, (2, 5)), axis=0)
    lower[0], upper[0] = (lower[0], upper[0]) if bounds_intercept else (-np.inf, np.inf)
    names = ["intercept", "x1", "x2", "x3", "x4"]
    result = gdrun.run(
        {"data": {"x": x, "y": y}, "bounds": dict(zip(names, zip(lower, upper, strict=True), strict=True))}
    )
    best, points = (
        lsq_linear(np.column_stack([np.ones(30), x]), y, (lower, upper), "bvls"),
        result.record.trace.parameters,
    )
    assert_allclose(result.parameters, best.x, atol=1e-7)
    assert_array_equal(np.isin(result.parameters, [lower, upper]), best.active_mask != 0)
    assert_array_equal(points, points.clip(lower, upper))
    assert_array_equal(points[0], np.clip(0, lower, upper))


@pytest.mark.parametrize("start", [{"a": 4e4, "k": 2e-3, "c": 0}, "search"])
def test_a_curve_is_fitted_within_bounds_as_by_curve_fit(start):
    x = np.linspace(0, 3000, 25)
    y = 5e4 * np.exp(-1e-3 * x) - 900 + np.random.default_rng(0).normal(0, 200, 25)
    best = curve_fit(lambda x, a, k: a * np.exp(-k * x), x, y, [5e4, 1e-3], xtol=1e-14, ftol=1e-14)[0]
    config = {
        "data": {"x": x, "y": y},
        "model": "a * exp(-k * x) + c",
        "bounds": {"c": [0, None], "k": [0, 1]},
    }
    run = gdrun.run(config, start=start).summary
    assert (run["status"], run["advice"]) == ("converged", [])
    assert run["parameters"] == pytest.approx({"a": best[0], "k": best[1], "c": 0}, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("function", "start", "bounds", "end"),
    [
        ("100(y - x^2)^2 + (1 - x)^2", [-1.2, 1], {"x": [-2, 0.5]}, [0.5, 0.25]),
        ("100(y - x^2)^2 + (1 - x)^2", [-1.2, 1], [-5, 5], [1, 1]),
        ("x + y", [1, 1], [0, 2], [0, 0]),
        ("x^2 - y^2", [1, 0], [-1, 1], [0, 1]),
        ("x^2 + y^2", [1, 1], {"x": [2, 2]}, [2, 0]),
        ("abs(x - 3) + abs(y)", [0, 1], {"x": [-1, 1]}, [1, 0]),
        ("sqrt(x) + y^2", [1, 1], {"x": [0, 5]}, [0, 0]),
        ("x^2 + y^2 - 10cos(2pi*x) - 10cos(2pi*y)", "search", [-5.12, 5.12], [0, 0]),
        (lambda theta: (((theta - 2) ** 2).sum(), 2 * (theta - 2)), [0] * 80, [-1, 1], [1] * 80),
    ],
)
def test_the_default_finds_a_functions_minimum_within_bounds(function, start, bounds, end):
    result = gdrun.run({"function": function, "start": start, "bounds": bounds})
    assert result.summary["status"] == "converged"
    assert_allclose(abs(result.parameters), end, atol=1e-7)


def test_a_summit_on_the_edge_is_no_answer():
    run = gdrun.run({"function": "-x^2", "start": [0], "bounds": [0, 1]}).summary
    assert (run["status"], run["analysis"]["endpoint"]) == ("stalled", "saddle")


def test_the_gradient_norm_is_that_of_the_shortest_subgradient():
    config = {
        "data": {"x": [[1, 0, 0], [0, 1, 0], [0, 0, 1]], "y": [6, 0.3, -9]},
        "intercept": False,
        "l1": 0.5,
    }
    run = gdrun.run(config, bounds=[0, None], step_size=0.1, max_iterations=0).summary
    # The slopes are −2, −0.1 and 3: l1 takes 0.5 off the first and holds the second, and the bound the third.
    assert run["gradient_norm"] == pytest.approx(1.5)


def test_a_stored_config_repeats_the_run_and_a_baseline_sees_a_changed_penalty(folder):
    config = {"data": {"samples": 30, "features": 3}, "l1": 0.1, "bounds": {"x1": [None, 0.05]}}
    result = gdrun.run(config)
    result.save("first", plots=False)
    assert (
        gdrun.run("first/config.yaml", baseline="first").summary["parameters"] == result.summary["parameters"]
    )
    for change in ({"l1": 0.2}, {"bounds": [-9, 9]}, {"penalty_units": "standardized"}):
        assert not gdrun.run(config, baseline="first", **change).passed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bounds": [3, 1]}, "is empty: 3 is above 1"),
        ({"bounds": {"x": [3, 1]}}, "x is empty"),
        ({"bounds": [1]}, "a pair such as"),
        ({"bounds": {"z": [0, 1]}}, "no parameter z"),
        ({"l1": 0.1}, "applies only to data"),
        ({"start": "search"}, "a function with bounds"),
        ({"start": "search", "bounds": [0, None]}, "both bounds"),
        ({"bounds": [0, 1], "optimizer": "bfgs"}, "cannot take bounds. Use fista or projected_lbfgs"),
    ],
)
def test_bad_bounds_are_refused(settings, message):
    with pytest.raises(gdrun.InputError, match=message):
        gdrun.run({"function": "x^2", "start": [1]}, **settings)


def test_a_snapshot_counts_as_an_epoch(book):
    config = {"data": book.data_for("half_mse"), "optimizer": "svrg", "batch_size": 10, "record_every": 1}
    trace = gdrun.run(config, max_epochs=5.5).trace
    assert trace["epoch"][[1, 9, 10, 18]] == pytest.approx([1 + 1 / 9, 2, 3 + 1 / 9, 4])
    assert trace["epoch"][-2] < 5.5 <= trace["epoch"][-1]
