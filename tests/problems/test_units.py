"""What is said of a run does not depend on the units of a column, of a parameter or of the target."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import gdrun

UNITS = st.sampled_from([1e-9, 1e-4, 1, 37.5, 1e6])
SHIFTS = st.sampled_from([0, -40, 101_325, 1.7e9])


def table(seed, loss="half_mse"):
    chance = np.random.default_rng(seed)
    x = chance.standard_normal((60, 3)) + np.array([0, 2, -1])
    y = x @ [1, -2, 0.5] + 4 + chance.standard_normal(60) * (2 if loss == "logistic" else 0.3)
    return x, 1.0 * (y > 0) if loss == "logistic" else y


def verdict(summary):
    return summary["analysis"]["endpoint"], bool(summary["advice"])


@settings(max_examples=120)
@given(
    seed=st.integers(0, 20),
    loss=st.sampled_from(["half_mse", "huber", "logistic"]),
    units=st.tuples(UNITS, UNITS, UNITS),
    shift=SHIFTS,
    wrong=st.integers(0, 3),
    error=st.sampled_from([0, 1e-5, 1, 30]),
)
def test_corresponding_points_of_a_linear_model_get_the_same_verdict(seed, loss, units, shift, wrong, error):
    (x, y), shift = table(seed, loss), shift * (loss != "logistic")
    point = np.array(
        list(gdrun.check({"data": {"x": x, "y": y}}, loss=loss)["optimum"]["parameters"].values())
    )
    point[wrong] += error
    moved = point / [1, *units] + [shift, 0, 0, 0]
    for data, start in (({"x": x, "y": y}, point), ({"x": x * units, "y": y + shift}, moved)):
        summary = gdrun.run({"data": data}, loss=loss, start=start, stop={"loss": 1e9}).summary
        assert verdict(summary) == (("not_stationary", True) if error >= 1 else ("minimum", False))


@settings(max_examples=80)
@given(
    function=st.sampled_from(
        [
            "(X - 3)^2 + 5(Y + 2)^2 + 7",
            "100(Y + 11 - X^2)^2 + (3 - X)^2",
            "exp(X - 3) - X + (Y + 2)^4 + (Y + 2)^2",
        ]
    ),
    units=st.tuples(UNITS, UNITS),
    error=st.sampled_from([(0, 0), (1e-7, 0), (0.3, 0), (0, 0.3)]),
)
def test_each_parameter_of_a_formula_is_judged_on_its_own_scale(function, units, error):
    text = function.replace("X", f"(x / {units[0]})").replace("Y", f"(y / {units[1]})")
    start = dict(zip("xy", (np.array([3, -2]) + error) * units, strict=True))
    summary = gdrun.run({"function": text, "start": start}, stop={"loss": 1e9}).summary
    assert verdict(summary) == (("not_stationary", True) if max(error) > 0.1 else ("minimum", False))


@settings(max_examples=60)
@given(
    seed=st.integers(0, 20),
    method=st.sampled_from(
        ["default", "bgd", "sgd", "mbgd", "momentum", "adam", "adamw", "adagrad", "newton"]
    ),
    loss=st.sampled_from(["half_mse", "huber"]),
    units=st.tuples(UNITS, UNITS, UNITS),
    shift=SHIFTS,
)
def test_an_auto_step_ends_at_the_same_loss(seed, method, loss, units, shift):
    (x, y), named = table(seed), {} if method == "default" else {"optimizer": method, "max_epochs": 15}
    plain = gdrun.run({"data": {"x": x, "y": y}}, loss=loss, **named).summary
    other = gdrun.run({"data": {"x": x * units, "y": y + shift}}, loss=loss, **named).summary
    assert other["loss"] == approx(plain["loss"], rel=0.01)


@pytest.mark.parametrize("shift", [0, 101_325, 1.7e9])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_baseline_fails_a_worse_loss_in_any_units(folder, shift, unit):
    x, y = table(0)
    config = {
        "data": {"x": x * unit, "y": y + shift},
        "standardize": True,
        "step_size": 0.5,
        "max_iterations": 200,
    }
    best = gdrun.run(config)
    best.save("best", plots=False)
    nudged = best.summary["parameters"] | {"intercept": best.summary["parameters"]["intercept"] + 0.1}
    assert gdrun.run(config, baseline="best", engine="compiled").passed
    checks = gdrun.run(config, baseline="best", start=nudged, max_iterations=0).summary["checks"]
    assert [check["name"] for check in checks if not check["passed"]] == ["baseline.loss", "baseline.gap"]


@pytest.mark.parametrize(
    ("settings", "is_constant"),
    [
        ({"optimizer": "adam"}, True),
        ({"batch_size": 8}, True),
        ({"optimizer": "adam", "step_size": 0.1, "start": "constant"}, True),
        ({}, False),
        ({"optimizer": "adam", "step_size": 0.1, "standardize": True}, False),
        ({"optimizer": "adam", "standardize": False}, False),
        ({"optimizer": "adam", "start": 0}, False),
    ],
)
def test_which_runs_start_at_the_best_constant(settings, is_constant):
    x, y = table(0)
    found = gdrun.run({"data": {"x": x, "y": y}}, max_iterations=0, **settings).summary["parameters"]
    assert list(found.values()) == approx([y.mean() * is_constant, 0, 0, 0])


def test_hubers_best_constant_ignores_an_outlier():
    data = {"x": [1, 2, 3, 4, 5], "y": [10, 10.2, 10.4, 10.6, 1e6]}
    summary = gdrun.run({"data": data}, loss="huber", optimizer="adam", max_iterations=0).summary
    assert summary["parameters"]["intercept"] == approx(10.3 + 1 / 4)


def test_beside_a_numeric_step_all_start_at_zero():
    config = {"data": dict(zip("xy", table(0), strict=True)), "optimizer": "adam", "max_iterations": 3}
    for study in (
        gdrun.compare(["adam", "adam:step_size=0.1"], on=config),
        gdrun.sweep(config, {"step_size": ["auto", 0.1]}),
    ):
        assert [run["start_loss"] for run in study.summary["runs"]] == approx(
            [np.mean(table(0)[1] ** 2) / 2] * 2
        )


@pytest.mark.parametrize(
    ("function", "start", "endpoint"),
    [
        ("x^2 - abs(x)", 0, "maximum"),
        ("abs(x) - abs(y)", 0, "saddle"),
        ("abs(x) + y^2", 0, "minimum"),
        ("max(x, 2x)", 0, "not_stationary"),
        ("1e6(x - 5000)^2 + (y - 2)^2", [5000, 0.0016], "not_stationary"),
        ("(x*y - 1)^2", [2, 0.5 + 1e-9], "minimum"),
        ("(x*y - 1)^2", [2, 0.5 - 1e-9], "minimum"),
        ("(x*y - 1)^2 + 1", [2, 0.5], "minimum"),
        ("(x^2 + y^2 - 1)^2 - 3", [0.6, 0.8], "minimum"),
        ("(x - 1)^2 + (1e8y)^4 - (1e8y)^6", [1, 0], "minimum"),
        ("(y - x^2) * (y - 2x^2)", 0, "saddle"),
        ("x^4 + y^4 - 3x^2 * y^2", 0, "flat"),
        ("abs(x) + cos(x)", 0, "minimum"),
        ("(x - 1)^2 + abs(y) - y^2", [1, 0], "minimum"),
        ("abs(x^2 - 2)", 2**0.5, "minimum"),
        ("exp(x)", -800, "flat"),
    ],
)
def test_a_minimum_is_where_no_small_move_helps(function, start, endpoint):
    summary = gdrun.run({"function": function, "start": start}, max_iterations=0).summary
    assert summary["analysis"]["endpoint"] == endpoint


@pytest.mark.parametrize("seed", range(30))
def test_a_python_functions_minimum_may_have_a_parameter_at_zero(seed):
    a = np.random.default_rng(seed).standard_normal((6, 3))

    def bowl(x):
        residual = a @ (x - [0, 1, 2])
        return residual @ residual + 1, 2 * residual @ a

    assert verdict(gdrun.run({"function": bowl, "start": [1, 0, 0]}).summary) == ("minimum", False)


@pytest.mark.parametrize("unit", [1e-9, 1e-5, 1, 1e6])
def test_a_python_function_is_judged_in_any_units(unit):
    def bowl(x):
        return float(x[0] / unit + unit / x[0]), 1 / unit - unit / x**2

    for start, expected in ((1, ("minimum", False)), (1.2, ("not_stationary", True))):
        assert (
            verdict(gdrun.run({"function": bowl, "start": [start * unit]}, stop={"loss": 9}).summary)
            == expected
        )
