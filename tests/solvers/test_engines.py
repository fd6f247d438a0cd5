"""A run's numbers depend neither on the engine, nor on what is recorded, nor on the cores."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdrun

FUNCTION = {"function": "(1 - x)^2 + 5(y - x^2)^2 + sin(x*y)", "start": [-1.2, 0.7]}
MODEL = {"model": "a * tanh(b * x1) + c * x2", "start": {"a": 1, "b": 0.5, "c": 0}}

# Each compiled variant takes about a second, so every rule, loss, schedule and search appears about once.
VARIANTS = [
    {"optimizer": "sgd", "standardize": True, "l2": 0.1},
    {"optimizer": "momentum", "batch_size": 5, "loss": "huber", "schedule": "cosine"},
    {"optimizer": "nesterov", "loss": "mse", "schedule": {"name": "step", "every": 5, "factor": 0.5}},
    {"optimizer": "adagrad", "batch_size": 4, "loss": "logistic", "sampling": "with_replacement"},
    {"optimizer": "rmsprop", "gradient_noise": 0.1, **FUNCTION},
    {"optimizer": "adadelta", "schedule": {"name": "inverse", "decay": 0.1}, **MODEL},
    {"optimizer": "adam", "batch_size": 6, "gradient_noise": 0.1, "l2": 0.1, **MODEL},
    {"optimizer": "adamw", "batch_size": 7, "intercept": False, "standardize": True, "sampling": "cyclic"},
    {"optimizer": "amsgrad", "schedule": {"name": "exponential", "rate": 0.9}, "maximize": True, **FUNCTION},
    {"optimizer": "adamax", "loss": "logistic", "standardize": True, "l2": 0.1},
    {"step_size": "backtracking", **FUNCTION},
    {"step_size": "exact", **MODEL},
    {"step_size": "barzilai_borwein", "loss": "logistic"},
]


def assert_same_trace(one, other, rtol):
    assert one.summary["status"] == other.summary["status"]
    for name, column in one.trace.items():
        assert_allclose(other.trace[name], column, rtol=rtol, atol=1e-11, err_msg=name)


@pytest.mark.parametrize(
    "variant", VARIANTS, ids=lambda variant: variant.get("optimizer") or variant["step_size"]
)
def test_the_engines_agree(variant, table):
    if variant.get("loss") == "logistic":
        table["y"] = np.arange(23) % 2
    config = {"step_size": 0.01, "max_iterations": 8 if "step_size" in variant else 60} | variant
    config |= {} if "function" in variant else {"data": table}
    assert_same_trace(gdrun.run(config, engine="numpy"), gdrun.run(config, engine="compiled"), rtol=1e-7)


@pytest.fixture(scope="module")
def large():
    """Enough cells for several threads, and for least squares to go by the Gram matrix."""
    chance = np.random.default_rng(0)
    x = chance.integers(-9, 10, (70_001, 9)) + np.arange(9) * 3
    return x, x @ chance.standard_normal(9) / 10 + chance.standard_normal(len(x))


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
@pytest.mark.parametrize("loss", ["half_mse", "logistic"])
def test_large_data_takes_the_steps_worked_in_numpy(large, engine, loss, path):
    x, y = large
    y, link = (y, lambda s: s) if loss == "half_mse" else (y > y.mean(), lambda s: 1 / (1 + np.exp(-s)))
    design, w = np.column_stack([np.ones(len(x)), x]), np.zeros(10)
    for _ in range(5):
        w = w - 1e-4 * (link(design @ w) - y) @ design / len(x)
    config = {"data": {"x": x * 1.0, "y": y * 1.0}, "loss": loss, "step_size": 1e-4, "max_iterations": 5}
    assert_allclose(path(gdrun.run(config, engine=engine))[-1], w, rtol=1e-9)


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
@pytest.mark.parametrize("stored", [np.float32, np.int64, np.asfortranarray])
def test_how_an_array_is_stored_changes_nothing(large, stored, engine):
    x, y = large
    settings = {"optimizer": "sgd", "standardize": True, "step_size": 0.01, "max_iterations": 30}
    expected = gdrun.run({"data": {"x": x * 1.0, "y": y}}, engine=engine, **settings)
    assert_same_trace(
        expected, gdrun.run({"data": {"x": stored(x), "y": y}}, engine=engine, **settings), 1e-9
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "sgd", "step_size": 0.01, "max_epochs": 60},
        {"optimizer": "sgd", "step_size": 0.01, "stop": {"gap": 0.01}},
        {"optimizer": "sgd", "step_size": 2},
        {"optimizer": "adam", "step_size": 0.01, "stop": {"loss_change": 1e-7}},
        {"optimizer": "bgd", "step_size": 0.6, "max_iterations": 12},
        {},
    ],
)
@pytest.mark.parametrize("every", [1, 7, "epoch", 10**6])
def test_recording_never_changes_a_run(settings, every, table):
    one, other = (
        gdrun.run({"data": table}, record_every=each, **settings).summary for each in ("auto", every)
    )
    for key in ("status", "iterations", "loss", "parameters", "advice"):
        assert one[key] == other[key]


def test_automatic_recording_keeps_three_significant_digits_and_the_last():
    trace = gdrun.run({"function": "x^2", "start": 1}, step_size=1e-4, max_iterations=10_234).trace
    assert_array_equal(
        trace["iteration"], [*range(1000), *range(1000, 10_000, 10), 10_000, 10_100, 10_200, 10_234]
    )


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="cannot limit the cores here")
def test_one_core_gives_the_same_digits(cli, folder):
    (folder / "big.yaml").write_text(
        "{data: {samples: 70000, features: 9}, loss: logistic, max_iterations: 4}"
    )
    arguments = "run", "big.yaml", "--json", "--no-plots", "-s", "engine=compiled"
    one_core = {min(os.sched_getaffinity(0))}
    many, one = cli(*arguments), cli(*arguments, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    for key in ("parameters", "loss", "optimum", "analysis"):
        assert one.summary[key] == many.summary[key]


@pytest.mark.parametrize(
    ("source", "settings", "engine"),
    [
        ("arrays", {}, "numpy"),
        ("arrays", {"optimizer": "mbgd", "max_iterations": 5}, "numpy"),
        ("arrays", {"loss": "huber", "step_size": 0.1, "max_iterations": 100}, "numpy"),
        ("arrays", {**MODEL, "step_size": 0.1, "max_iterations": 100}, "numpy"),
        ("generated", {"loss": "huber", "step_size": 0.1, "max_iterations": 100}, "numpy"),
        ("generated", {"loss": "huber", "step_size": 0.1, "max_iterations": 5000}, "compiled"),
        ("generated", {"optimizer": "sgd", "max_epochs": 5}, "compiled"),
    ],
)
def test_auto_compiles_only_what_repays_it(source, settings, engine):
    data = {"samples": 60_000, "features": 20}
    if source == "arrays":
        data = {"x": np.random.default_rng(0).random((60_000, 20)), "y": np.arange(60_000) % 7}
    assert gdrun.check({"data": data}, **settings)["method"]["engine"] == engine
