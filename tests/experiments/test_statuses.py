"""A status says what happened: neither more nor less."""

import numpy as np
import pytest
from pytest import approx

import gdrun

NOISY = {"samples": 200, "features": 3, "noise": 1}


def run(function, start=1, **settings):
    return gdrun.run({"function": function, "start": start, "max_iterations": 100} | settings).summary


@pytest.mark.parametrize(
    ("function", "settings", "status"),
    [
        ("x^2", {"step_size": 0.999}, "capped"),
        ("x^2", {"step_size": 1}, "capped"),
        ("x^2", {"step_size": 1.001}, "diverged"),
        ("x^2 + 1e12", {"step_size": 1.1}, "diverged"),
        ("1e100x^2", {"step_size": 1e-101}, "capped"),
        ("x^2", {"step_size": 5, "start": 0}, "capped"),
        ("x^2", {"step_size": 0.1, "start": 0, "gradient_noise": 1}, "capped"),
        ("x^2", {"step_size": 0.3, "start": 1e-6, "optimizer": "adam"}, "capped"),
        ("abs(x)", {"step_size": 0.3, "start": 1e-3}, "capped"),
        ("-x^2", {}, "diverged"),
        ("x^2", {"maximize": True}, "diverged"),
        ("sqrt(x)", {"step_size": 0.1}, "diverged"),
        ("sqrt(x)", {"max_iterations": None}, "stalled"),
        ("x^2", {"step_size": 1e-9, "stop": {"loss_change": 1e-6}}, "stalled"),
        ("x^2", {"step_size": 0.1, "stop": {"loss_change": 1e-6}}, "converged"),
    ],
)
def test_the_status_of_a_function(function, settings, status):
    assert run(function, **settings)["status"] == status


@pytest.mark.parametrize(
    ("stop", "iterations"),
    [
        ({"loss": 0.25**3}, 3),
        ({"loss": 1}, 0),
        ({"gap": 0.01}, 4),
        ({"gradient_norm": 0.1}, 5),
        ({"relative_gradient": 0.1}, 4),
        ({"loss_change": 0.1}, 7),
        ({"loss_change": 0.1, "patience": 2}, 4),
        ({"loss": 0.25**3, "every": 5}, 5),
        ({"loss": 1e-9, "gradient_norm": 0.5}, 2),
    ],
)
def test_a_stop_rule_ends_the_run_where_it_is_first_met(stop, iterations):
    summary = run("x^2", step_size=0.25, stop=stop)
    assert (summary["status"], summary["iterations"]) == ("converged", iterations)


def test_the_last_finite_point_is_kept():
    x, iterations = 1.0, 0
    while (following := x - 1e-4 * 0.5 / np.sqrt(x)) > 0:
        x, iterations = following, iterations + 1
    summary = run("sqrt(x)", step_size=1e-4, max_iterations=20_000)
    assert (summary["status"], summary["iterations"]) == ("diverged", iterations)
    assert summary["parameters"]["x"] == approx(x)


def test_momentums_ripple_is_not_divergence_wherever_the_cap_falls():
    settings = {"optimizer": {"name": "momentum", "beta": 0.99}, "step_size": 0.019}
    statuses = {
        run("x^2 + 100y^2", [1, 0.01], max_iterations=cap, **settings)["status"] for cap in range(1, 60)
    }
    assert statuses == {"capped"}


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("cap", [1, 5, 20, 300])
def test_hovering_around_a_start_at_the_optimum_is_not_divergence(optimizer, cap):
    config = {"data": NOISY, "optimizer": optimizer, "step_size": 0.05, "max_iterations": cap}
    start = gdrun.check(config)["optimum"]["parameters"]
    assert gdrun.run(config, start=start, repeats=10).summary["repeats"]["diverged"] == 0


def test_sampled_descent_with_a_wild_step_diverges_with_finite_numbers():
    result = gdrun.run({"data": NOISY}, optimizer="sgd", step_size=3)
    assert result.summary["status"] == "diverged"
    assert all(np.isfinite(column).all() for column in result.trace.values())


@pytest.mark.parametrize("start", [0, 2, 3, 10])
@pytest.mark.parametrize("search", ["auto", "exact", "barzilai_borwein"])
def test_a_line_search_does_not_leap_over_the_nearest_valley(start, search):
    summary = gdrun.run({"function": "x^3 - 3x", "start": start, "step_size": search}).summary
    assert summary["status"] == "converged"
    assert summary["parameters"]["x"] == pytest.approx(1)


def test_a_tail_is_no_minimum():
    summary = gdrun.run({"function": "exp(-x^2)", "start": 1}).summary
    assert summary["analysis"]["endpoint"] != "minimum"
    assert summary["advice"]
