"""Whole paths of the rules, schedules and line searches, against torch and closed forms."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdrun

TORCH = json.loads(Path(__file__).with_name("torch_paths.json").read_text())
ELLIPSE = {"function": "x^2 + 10y^2", "start": [10, 1]}


@pytest.mark.parametrize("run", TORCH["runs"], ids=lambda run: run["optimizer"]["name"])
def test_a_rule_follows_torch(run, path):
    config = {"function": TORCH["function"], "start": TORCH["start"], "max_iterations": 60}
    result = gdrun.run(config, optimizer=run["optimizer"], step_size=run["step_size"])
    assert_allclose(path(result)[TORCH["iterations"]], run["path"], rtol=1e-10)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"optimizer": "mbgd", "batch_size": 23}, {}),
        ({"optimizer": "mbgd", "batch_size": 1000, "sampling": "with_replacement"}, {}),
        ({"optimizer": "mbgd", "batch_size": 1}, {"optimizer": "sgd"}),
        ({"optimizer": {"name": "momentum", "beta": 0}}, {}),
        ({"optimizer": {"name": "nesterov", "beta": 0}}, {}),
        ({"optimizer": {"name": "adamw", "weight_decay": 0}}, {"optimizer": "adam"}),
        ({"loss": "mse", "step_size": 0.01}, {}),
        ({"loss": {"name": "huber", "delta": 1e6}}, {}),
    ],
)
def test_two_spellings_of_one_method_agree(one, other, table, path):
    config = {"data": table, "step_size": 0.02, "max_iterations": 40}
    assert_allclose(path(gdrun.run(config | one)), path(gdrun.run(config | other)), atol=1e-12)


@pytest.mark.parametrize(
    ("schedule", "factor"),
    [
        ({"name": "step", "every": 7, "factor": 0.5}, lambda k: 0.5 ** (k // 7)),
        ({"name": "exponential", "rate": 0.9}, lambda k: 0.9**k),
        ({"name": "inverse", "decay": 0.3, "power": 0.5}, lambda k: (1 + 0.3 * k) ** -0.5),
        ("cosine", lambda k: (1 + np.cos(np.pi * k / 30)) / 2),
    ],
)
def test_a_schedule_scales_the_step_from_the_first_update(schedule, factor):
    result = gdrun.run(
        {"function": "x^2 / 2", "start": 1}, step_size=0.1, schedule=schedule, max_iterations=30
    )
    assert_allclose(result.trace["parameters.x"][1:], np.cumprod(1 - 0.1 * factor(np.arange(30))), rtol=1e-12)


def test_the_exact_search_zigzags_as_in_the_textbook(path):
    k = np.arange(21)[:, None]
    result = gdrun.run(ELLIPSE, step_size="exact", max_iterations=20)
    assert_allclose(path(result), [10, 1] * np.array([9 / 11, -9 / 11]) ** k, rtol=1e-7)


def test_backtracking_meets_armijos_condition():
    config = {"function": "100(y - x^2)^2 + (1 - x)^2", "start": [-1.2, 1]}
    trace = gdrun.run(config, step_size="backtracking", max_iterations=200).trace
    assert (-np.diff(trace["loss"]) >= 1e-4 * trace["step_size"][1:] * trace["gradient_norm"][:-1] ** 2).all()


def test_barzilai_borwein_learns_the_curvature_of_a_parabola_from_one_move():
    result = gdrun.run({"function": "0.15(x - 4)^2", "start": 0}, step_size="barzilai_borwein")
    assert result.trace["step_size"][2] == pytest.approx(1 / 0.3)
    assert result.trace["parameters.x"][2] == pytest.approx(4)


def test_ascent_is_descent_upside_down(path):
    settings = {"optimizer": "adam", "step_size": 0.1, "max_iterations": 30}
    down = gdrun.run(ELLIPSE, **settings)
    up = gdrun.run(ELLIPSE, function="-(x^2 + 10y^2)", maximize=True, **settings)
    assert_array_equal(path(up), path(down))
    assert_array_equal(up.trace["loss"], -down.trace["loss"])
