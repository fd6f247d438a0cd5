"""Compiled passes over rows give the sums worked in NumPy, whoever takes which rows."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gdrun
from gdrun import threads
from gdrun.data.rows import Rows

SETTINGS = {"loss": "logistic", "optimizer": "mbgd", "step_size": 0.1, "engine": "compiled"}


def classes(samples, width):
    chance = np.random.default_rng(samples)
    return {"x": chance.standard_normal((samples, width)), "y": 1.0 * (chance.random(samples) < 0.3)}


def end_of(data, **settings):
    return list(gdrun.run({"data": data}, **SETTINGS | settings).summary["parameters"].values())


@settings(max_examples=40)
@given(
    width=st.sampled_from([1, 3, 8, 21, 130, 600]), cells=st.integers(1000, 400_000), share=st.floats(0.1, 1)
)
def test_any_shape_and_batch_takes_the_steps_worked_in_numpy(width, cells, share):
    data = classes(samples := 20 + cells // (width + 12), width)
    size, design, w = (
        int(share * samples),
        np.column_stack([np.ones(samples), data["x"]]),
        np.zeros(width + 1),
    )
    firsts = [*range(0, samples, size)] * 2
    for rows in (slice(first, first + size) for first in firsts):
        slopes = 1 / (1 + np.exp(-design[rows] @ w)) - data["y"][rows]
        w = w - 0.1 * slopes @ design[rows] / len(slopes)
    found = end_of(data, batch_size=size, sampling="cyclic", max_epochs=2, diagnostics=False)
    assert_allclose(found, w, rtol=1e-9, atol=1e-13)


@pytest.fixture(scope="module")
def tall():
    data = classes(110_003, 21)
    assert len(Rows(**data).stripes) == 4
    return data


@pytest.mark.parametrize("standardize", [False, True])
def test_stripes_take_the_penalized_steps_worked_in_numpy(tall, standardize):
    x, y = tall["x"] * 2 + 1, tall["y"]
    shift, scale = (x.mean(axis=0), x.std(axis=0)) if standardize else (0.0, 1.0)
    w, bias = np.zeros(21), 0.0
    for _ in range(4):
        slopes = 1 / (1 + np.exp(-(x - shift) / scale @ w - bias)) - y
        w = w - 0.1 * (slopes @ ((x - shift) / scale) / len(y) + 0.3 * w / scale**2)
        bias -= 0.1 * slopes.mean()
    found = end_of({"x": x, "y": y}, batch_size="full", max_iterations=4, l2=0.3, standardize=standardize)
    assert_allclose(found, [bias - (shift * w / scale).sum(), *w / scale], rtol=1e-9)


def test_stripes_of_a_formula_take_the_steps_worked_in_numpy():
    x = np.random.default_rng(0).random((1_100_003, 1))
    u, y, a, b = x[:, 0], 2 * np.sin(x[:, 0]), 1.0, 0.5
    for _ in range(4):
        residual = a * np.sin(b * u) - y
        slopes = residual * np.sin(b * u), residual * a * u * np.cos(b * u)
        a, b = [a, b] - 0.1 * np.mean(slopes, axis=1)
    model = {"model": "a * sin(b * x1)", "start": {"a": 1, "b": 0.5}, "loss": "half_mse"}
    assert_allclose(end_of({"x": x, "y": y}, batch_size="full", max_iterations=4, **model), [a, b], rtol=1e-9)


def test_stripes_leave_out_the_validation_rows(tall):
    data, settings = tall | {"validation": 0.2}, {"batch_size": "full", "max_iterations": 4}
    assert_allclose(end_of(data, **settings), end_of(data, engine="numpy", **settings), rtol=1e-9)


@pytest.mark.parametrize("batch_size", ["full", 9001])
def test_the_number_of_cores_changes_no_digit(tall, monkeypatch, batch_size):
    ends = []
    with ThreadPoolExecutor(8) as pool:
        monkeypatch.setattr(threads, "_pool", lambda process: pool)
        for count in (1, 2, 8):
            monkeypatch.setattr(threads, "cores", lambda count=count: count)
            ends.append(end_of(tall, batch_size=batch_size, max_iterations=100))
    assert_array_equal(ends, [ends[0]] * 3)


def test_runs_on_the_callers_own_threads_do_not_disturb_each_other():
    tables = [classes(60_000 + extra, 21) for extra in range(4)]

    def run(data):
        return end_of(data, batch_size="full", max_iterations=100)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, tables)) == list(map(run, tables))
