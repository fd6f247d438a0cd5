"""Advice names what went wrong in the run's numbers, and what it says to type really helps."""

import math
import re
import shlex

import numpy as np
import pytest

import gdrun
from gdrun.experiments import tune
from gdrun.solvers.solver import OPTIMIZERS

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
    "not below the limit 0.1,": ELLIPSE | {"step_size": 0.11},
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
    "saddle": SADDLE | {"optimizer": "bgd"},
    "maximum, not a minimum": {"function": "cos(x) + 1", "start": 0, "optimizer": "bgd"},
    "plateau": {"function": "1 - exp(-x^2)", "start": 40},
    "kink": {
        "function": "abs(x - y) + 0.1(x + y)^2",
        "start": [3.3, 1.7],
        "max_iterations": 500,
        "optimizer": "bgd",
    },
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


def test_a_step_far_over_the_limit_is_named_before_its_conditioning():
    chance = np.random.default_rng(0)
    x = chance.uniform(30, 100, (100, 2))
    data = {"x": x, "y": 1 * (x.sum(axis=1) + 8 * chance.logistic(size=100) > 125)}
    config = {"data": data, "loss": "logistic", "step_size": 0.01, "max_iterations": 1500}
    (advice,) = gdrun.run(config).summary["advice"]
    assert "12 times the limit" in advice and "the loss rose" in advice
    assert follow(config, advice)["status"] == "converged"


YEARS, TIMES = np.linspace(1900, 2000, 30), np.linspace(1000, 6000, 6)


@pytest.mark.parametrize(
    ("model", "x", "y", "start"),
    [
        ("a * exp(-k * x)", TIMES, 500 * np.exp(-TIMES / 2500), {"a": 1, "k": 1}),
        ("a / (1 + exp(-k * (x - m)))", YEARS, 90 / (1 + np.exp(195 - YEARS / 10)), {"a": 1, "k": 1, "m": 1}),
    ],
    ids=["underflow", "saturation"],
)
def test_a_plateau_is_named_and_the_advised_start_finds_the_fit(model, x, y, start):
    config = {"data": {"x": x, "y": y}, "model": model, "start": start}
    summary = gdrun.run(config).summary
    assert summary["status"] == "stalled" and "plateau" in summary["advice"][0]
    assert follow(config, summary["advice"][0])["metrics"]["r2"] > 0.9999


@pytest.mark.parametrize("case", ["a cubic in years", "columns that nearly sum to 0"])
def test_hard_conditioning_gets_a_method_that_finds_the_answer(case):
    chance = np.random.default_rng(0)
    x = chance.standard_normal((30, 3))
    x[:, 2] = 1e-8 * x[:, 2] - x[:, 0] - x[:, 1]
    x = (1990 + YEARS[:, None] / 10) ** [1, 2, 3] if "cubic" in case else x
    config = {"data": {"x": x, "y": np.sin(YEARS / 15) + 0.01 * chance.standard_normal(30)}}
    config["step_size"] = "barzilai_borwein"
    before = gdrun.run(config).summary
    after = follow(config, before["advice"][0])
    assert after["loss"] == pytest.approx(before["optimum"]["loss"], rel=1e-6)


def test_an_advised_penalty_is_in_the_datas_units_and_owns_up():
    for unit in (1e-4, 1, 1e4):
        config = {"data": {"x": np.arange(8) * unit, "y": [0] * 4 + [1] * 4}, "loss": "logistic"}
        (advice,) = gdrun.run(config, max_iterations=50).summary["advice"]
        assert "changes the problem" in advice
        assert 0.03 < follow(config, advice)["loss"] < 0.3


def dog(gradient, state, parameter, t):
    start = parameter if t == 1 else state[0]
    reach = np.maximum(state[1], max(np.linalg.norm(parameter - start), 1e-6))
    squares = state[2] + np.sum(gradient**2)
    return reach / np.sqrt(squares + 1e-30) * gradient, (start, reach, squares)


def uphill(gradient, state, parameter, t):
    return -gradient, state


def dividing(gradient, state, parameter, t):
    return gradient / state[0], (gradient**2, *state[1:])


def projected(gradient, state, parameter, t):
    return (parameter - np.clip(parameter - 0.1 * gradient, -1, 1)) / 0.1, state


@pytest.mark.parametrize(("rule", "step"), [(dog, 1), (uphill, 0.1), (dividing, 0.1), (projected, 0.1)])
def test_nothing_is_guessed_about_a_users_rule(monkeypatch, rule, step):
    monkeypatch.setitem(OPTIMIZERS, rule.__name__, OPTIMIZERS["bgd"])
    monkeypatch.delitem(OPTIMIZERS, rule.__name__)
    gdrun.rule(states=3)(rule)
    config = {"data": LINE, "optimizer": rule.__name__, "step_size": step, "max_iterations": 40}
    (advice,) = gdrun.run(config).summary["advice"]
    assert not any(word in advice for word in ("step", "decay", "floor"))


def test_tuning_is_never_second_guessed(monkeypatch):
    """Even where it came to a poor step, as it may on other seeds."""
    monkeypatch.setattr(tune._Search, "step", lambda search, power: 1e-4)
    on = ELLIPSE | {"optimizer": "adam", "step_size": 1e-4}
    tuned, untuned = (gdrun.compare(["adam"], on=on, tune=each).summary["runs"][0] for each in (True, False))
    assert re.search(r"step_size=\d", untuned["advice"][0])
    assert not re.search(r"step_size=\d", tuned["advice"][0])


@pytest.mark.parametrize(
    ("optimizer", "limit"), [("bgd", 0.02), ("momentum", 0.038), ("nesterov", 0.038 / 2.8)]
)
def test_the_step_limit_is_that_of_the_method_in_use(optimizer, limit):
    config = {"function": "50x^2", "start": 1, "optimizer": optimizer, "max_iterations": 2000}
    below, above = (gdrun.run(config, step_size=share * limit).summary for share in (0.98, 1.02))
    assert below["analysis"]["step_limit"] == pytest.approx(limit)
    assert below["loss"] < 1e-9 and above["status"] == "diverged"


@pytest.mark.parametrize("step", ["auto", 0.1])
def test_a_wrong_gradient_is_warned_about_with_both_slopes(step):
    config = {"function": lambda x: (float((x[0] - 3) ** 2), 2 * (x - 1)), "start": [0], "step_size": step}
    summary = gdrun.run(config).summary
    assert "a slope of -2, where the values have -6" in summary["warnings"][0]
    assert summary["status"] != "converged" and summary["analysis"]["endpoint"] == "not_stationary"


def test_a_right_gradient_is_not_even_at_a_kink():
    config = {"function": lambda x: (float(np.abs(x).sum() + 1e9), np.sign(x)), "start": [0, 1e-9, 5]}
    assert gdrun.run(config, max_iterations=3).summary["warnings"] == []


@pytest.mark.parametrize("seed", range(80))
def test_typing_the_advice_makes_any_linear_run_better(seed):
    pick = np.random.default_rng([seed, 1]).choice
    config = {
        "data": {"samples": 40, "features": 3, "noise": 1, "condition": float(pick([1, 1e4])), "seed": seed},
        "loss": pick(["half_mse", "huber"]),
        "optimizer": pick(["bgd", "sgd", "mbgd", "momentum", "adam", "adamw", "rmsprop"]),
        "step_size": pick(np.array(["auto", 1e-4, 0.03, 10], object)),
        "schedule": pick([None, None, "cosine", FADING]),
        "max_iterations": int(pick([30, 700])),
    }
    before = gdrun.run(config).summary
    assert before["advice"] or before["gap"] < 0.011 * before["loss"]
    for advice in before["advice"]:
        assert follow(config, advice)["loss"] < min(before["loss"], before["start_loss"]), advice


def test_a_huber_fit_that_has_barely_begun_is_far_off_though_many_are_best():
    config = {"data": {"samples": 20, "features": 40, "noise": 1}, "loss": "huber", "step_size": 0.01}
    assert "At the cap" in gdrun.run(config, max_iterations=3).summary["advice"][0]


def test_a_fit_to_the_first_point_alone_is_no_minimum():
    data = {"x": [100, 125, 150, 175, 200], "y": [3.4, 3, 2.7, 2.5, 2.2]}
    config = {"data": data, "model": "a*exp(-k*x)", "start": {"a": 1, "k": 1}, "optimizer": "newton"}
    summary = gdrun.run(config).summary
    assert summary["analysis"]["endpoint"] != "minimum"
    assert follow(config, summary["advice"][0])["metrics"]["r2"] > 0.99


def test_a_decay_does_not_pass_for_progress_along_a_hopeless_valley():
    chance = np.random.default_rng(0)
    x = chance.standard_normal(120)
    data = {
        "x": np.column_stack([x, x + 1e-7 * chance.standard_normal(120)]),
        "y": 1 * (x > chance.logistic(size=120)),
    }
    (advice,) = gdrun.run({"data": data}, loss="logistic", optimizer="adam").summary["advice"]
    assert "optimizer=auto" in advice


def test_a_goal_out_of_reach_does_not_hide_a_poor_end():
    far, goal = gdrun.run("bgd", optimizer="adam", max_epochs=5, l2=1).summary["advice"]
    assert "far smaller than it need be" in far and "can never be met" in goal


def test_a_local_minimum_above_the_given_optimum_is_named():
    config = {"function": "(x^2 - 1)^2 + 0.3x", "optimum": -0.305428}
    assert "short of -0.305428" in gdrun.run(config, start=2).summary["advice"][0]
    assert gdrun.run(config, start=-2).summary["advice"] == []


def test_the_cure_for_an_expected_divergence_passes():
    after = follow("diverge", gdrun.run("diverge").summary["advice"][0])
    assert (after["status"], after["checks"]) == ("capped", [])


def test_a_function_may_raise_where_only_the_analysis_or_a_trial_goes():
    calls = []

    def guarded(x):
        calls.append(x)
        assert 9 < x[0] <= 10
        return x[0] - math.log(x[0]), 1 - 1 / x

    summary = gdrun.run({"function": guarded, "start": [10]}, step_size=1e-3, max_iterations=50).summary
    assert summary["status"] == "capped" and "still on a slope" in summary["advice"][0]
    assert len(calls) < 10 * 50
