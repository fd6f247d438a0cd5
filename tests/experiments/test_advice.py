"""Advice names what went wrong in the run's numbers, and what it says to type really helps."""

import shlex

import numpy as np
import pytest

import gdrun

LINE = {"samples": 60, "features": {"x": {"uniform": [0, 2]}}, "target": "5 + 3x", "noise": 0.5}
HOUSES = LINE | {"features": {"x": {"uniform": [100, 900]}}, "noise": 100}
ELLIPSE = {"function": "x^2 + 10y^2", "start": [3, 2], "max_iterations": 100}
SADDLE = {"function": "x^2 + (y^2 - 1)^2", "start": [1, 0]}
FADING = {"name": "exponential", "rate": 0.8}


def follow(config, advice):
    """The summary of the run that the advice asks for."""
    words = shlex.split(advice[advice.index("-s ") :].removesuffix("."))
    assert set(words[::2]) == {"-s"}
    return gdrun.run(config, overrides=words[1::2]).summary


SHORTFALLS = {
    "not below the limit 0.1 ": ELLIPSE | {"step_size": 0.11},
    "step 0.1 is not below the limit": ELLIPSE | {"step_size": 0.1},
    "step 3 is too large for sgd": {"data": LINE, "optimizer": "sgd", "step_size": 3},
    "5.3 times the limit 0.19,": ELLIPSE | {"optimizer": "momentum", "step_size": 1},
    "before its stop rule (loss is at most 1e-06)": ELLIPSE | {"step_size": 0.01, "stop": {"loss": 1e-6}},
    "The stop rule was met, but x is still": ELLIPSE | {"step_size": 0.05, "stop": {"loss": 1}},
    "already met at the start": ELLIPSE | {"step_size": 5, "stop": {"loss": 100}},
    "step 1e-05 is far smaller": {"data": LINE, "optimizer": "sgd", "step_size": 1e-5, "max_epochs": 10},
    "Standardizing brings it down to 1": {
        "data": HOUSES | {"target": "500 + 3x"},
        "step_size": 1e-6,
        "max_iterations": 100,
    },
    "condition number is 10000": ELLIPSE | {"function": "x^2 + 1e4y^2", "step_size": 5e-5},
    "noise floor": {"data": LINE, "optimizer": "sgd", "step_size": 0.3, "max_epochs": 20},
    "bounces on a floor": {"function": "abs(x)", "start": 0.1, "step_size": 0.3, "max_iterations": 100},
    "schedule shrank the step": ELLIPSE | {"step_size": 0.04, "schedule": FADING},
    "too soon": ELLIPSE | {"optimizer": "adam", "step_size": 1e-3, "schedule": FADING},
    "too slowly for stop.loss_change": ELLIPSE | {"step_size": 1e-9, "stop": {"loss_change": 1e-3}},
    "weight decay of 0.01": {"data": HOUSES, "optimizer": "adamw", "max_iterations": 300},
    "sampling=shuffle": {"data": LINE, "optimizer": "mbgd", "batch_size": 59, "sampling": "cyclic"},
    "saddle, not a minimum": SADDLE | {"step_size": 0.05, "max_iterations": 200},
    "saddle": SADDLE,
    "maximum, not a minimum": {"function": "cos(x) + 1", "start": 0},
    "plateau": {"function": "1 - exp(-x^2)", "start": 40},
    "kink": {"function": "abs(x - y) + 0.1(x + y)^2", "start": [3.3, 1.7], "max_iterations": 500},
}


@pytest.mark.parametrize(("phrase", "config"), SHORTFALLS.items(), ids=list(SHORTFALLS))
def test_following_the_advice_closes_most_of_the_gap(phrase, config):
    before = gdrun.run(config).summary
    (advice,) = before["advice"]
    assert phrase in advice
    after, best = follow(config, advice), before["optimum"]["loss"] if before["optimum"] else 0
    assert after["status"] != "diverged"
    assert after["loss"] - best < 0.2 * (min(before["loss"], before["start_loss"]) - best)


@pytest.mark.parametrize(
    ("phrase", "config"),
    [
        ("can never be met", {"data": LINE, "step_size": 0.1, "stop": {"loss": 0}, "max_iterations": 900}),
        ("x1, x2 are collinear", {"data": {"x": [[1, 2], [2, 4], [4, 8]], "y": [1, 3, 4]}}),
        ("3 parameters for 2 rows", {"data": {"x": [[1, 2], [2, 1]], "y": [1, 3]}}),
        ("separated", {"data": {"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}, "loss": "logistic"}),
        (
            "settled on a minimum",
            {"function": "2 + cos(x)", "start": 3, "step_size": 0.5, "stop": {"loss": 0}},
        ),
        ("no minimum", {"function": "3 - x^2", "start": 1}),
        ("no maximum", {"function": "x^2", "start": 1, "maximize": True, "step_size": 0.1}),
    ],
)
def test_advice_on_the_problem_leads_to_a_clean_run(phrase, config):
    (advice,) = gdrun.run(config).summary["advice"]
    assert phrase in advice
    after = follow(config, advice)
    assert (after["status"], after["advice"]) == ("converged", [])


@pytest.mark.parametrize("function", ["x + y", "x^2 - y^2", "-x^3", "exp(x)"])
def test_nothing_is_offered_where_no_setting_would_give_an_optimum(function):
    (advice,) = gdrun.run({"function": function, "start": 1, "max_iterations": 200}).summary["advice"]
    assert "no minimum" in advice
    assert "-s " not in advice


def test_diverged_seeds_are_counted_and_mended():
    config = {"function": "x^4", "start": "random", "step_size": 0.3, "max_iterations": 50, "repeats": 20}
    summary = gdrun.run(config).summary
    assert f"{summary['repeats']['diverged']} of 20 seeds diverged" in summary["advice"][-1]
    assert follow(config, summary["advice"][-1])["repeats"]["diverged"] == 0


def test_check_warns_of_a_step_before_any_run():
    config = ELLIPSE | {"step_size": 0.2}
    (advice,) = gdrun.check(config)["advice"]
    assert follow(config, advice)["loss"] < 1e-6


def test_an_advised_step_stays_in_its_standardized_space():
    config = {"data": HOUSES, "standardize": True, "step_size": 3}
    assert "-s standardize=true" in gdrun.run(config).summary["advice"][0]


@pytest.mark.parametrize("seed", range(60))
def test_advice_for_any_linear_run_is_valid_and_never_diverges(seed):
    pick = np.random.default_rng(seed).choice
    config = {
        "data": {"samples": 20, "features": 2, "noise": 1, "condition": float(pick([1, 1e5])), "seed": seed},
        "loss": pick(["half_mse", "logistic", "huber"]),
        "optimizer": pick(["bgd", "sgd", "mbgd", "momentum", "adam", "adagrad"]),
        "step_size": float(pick([1e-4, 0.03, 10])),
        "schedule": pick([None, None, "cosine", FADING]),
        "max_iterations": 30,
    }
    for advice in gdrun.run(config).summary["advice"]:
        assert follow(config, advice)["status"] != "diverged", advice
