"""`step_size: auto` is a step that works."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

import gdrun

PROMISED = ["mbgd", "momentum", "nesterov", "adagrad", "amsgrad"]
OTHERS = ["adam", "adamw", "adamax", "rmsprop", "adadelta"]


def table(loss, seed=0, x_unit=1.0, y_unit=1.0, outlier=1.0):
    chance = np.random.default_rng(seed)
    x = chance.standard_normal((40, 2)) + 0.5
    y = x @ [1, -1] + 1 + chance.standard_normal(40)
    x[0] *= outlier
    return {"x": x * x_unit, "y": (y > 1) * 1 if loss == "logistic" else y * y_unit}


def share_left(summary):
    return summary["gap"] / (summary["start_loss"] - summary["optimum"]["loss"])


@examples(max_examples=150)
@given(
    shape=st.fixed_dictionaries(
        {
            "seed": st.integers(0, 9),
            "x_unit": st.sampled_from([1, 1e-6, 1e6]),
            "y_unit": st.sampled_from([1, 1e-8, 1e8]),
            "outlier": st.sampled_from([1, 50]),
        }
    ),
    loss=st.sampled_from(["half_mse", "mse", "logistic", "huber"]),
    optimizer=st.sampled_from(PROMISED + OTHERS),
    batch_size=st.sampled_from([1, 8, 39, "full"]),
    sampling=st.sampled_from(["shuffle", "cyclic", "with_replacement"]),
    standardize=st.booleans(),
    l2=st.sampled_from([0, 1]),
    max_iterations=st.sampled_from([3, 30, 200]),
)
def test_it_never_diverges_on_a_linear_model(shape, **settings):
    summary = gdrun.run({"data": table(settings["loss"], **shape)}, **settings).summary
    assert summary["status"] != "diverged"
    assert summary["loss"] < 30 * summary["start_loss"]


@pytest.mark.parametrize("optimizer", PROMISED)
@pytest.mark.parametrize("batch_size", [1, 16, "full"])
@pytest.mark.parametrize(("loss", "y_unit"), [("half_mse", 1e6), ("logistic", 1), ("huber", 1e4)])
def test_the_promised_rules_approach_the_optimum(optimizer, batch_size, loss, y_unit):
    config = {"data": table(loss, x_unit=1e-3, y_unit=y_unit), "loss": loss, "engine": "numpy"}
    summary = gdrun.run(config, optimizer=optimizer, batch_size=batch_size, max_iterations=1200).summary
    assert share_left(summary) < 0.01


@pytest.mark.parametrize("optimizer", ["bgd", "sgd", "adam"])
def test_the_step_that_is_reported_repeats_the_run(optimizer):
    config = {"data": table("half_mse"), "optimizer": optimizer, "max_iterations": 50}
    result = gdrun.run(config)
    named = {key: result.config[key] for key in ("step_size", "schedule", "standardize", "start")}
    assert isinstance(named["step_size"], float)
    assert gdrun.run(config, **named).summary["parameters"] == result.summary["parameters"]


def test_plain_full_batch_descent_takes_half_the_step_limit():
    summary = gdrun.run({"data": table("half_mse")}, optimizer="bgd").summary
    assert summary["step_size"] == pytest.approx(summary["analysis"]["step_limit"] / 2, rel=0.01)
