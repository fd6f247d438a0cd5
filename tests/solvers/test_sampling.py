"""Sampled descent against a loop written out in NumPy, and the random streams of a run."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gdrun

LOSSES = {
    "half_mse": (lambda s, y: (s - y) ** 2 / 2, lambda s, y: s - y),
    "mse": (lambda s, y: (s - y) ** 2, lambda s, y: 2 * (s - y)),
    "logistic": (lambda s, y: np.logaddexp(0, s) - y * s, lambda s, y: 1 / (1 + np.exp(-s)) - y),
    "huber": (
        lambda s, y: np.where(abs(s - y) < 1, (s - y) ** 2 / 2, abs(s - y) - 0.5),
        lambda s, y: np.clip(s - y, -1, 1),
    ),
}


def by_hand(x, y, loss, intercept, standardize, l2, batch_size, start):
    """Rows of loss, gradient norm and parameters for 30 cyclic updates of step 0.02."""
    value, slope = LOSSES[loss]
    shift = x.mean(axis=0) * (standardize and intercept)
    scale = np.sqrt(((x - shift) ** 2).mean(axis=0)) if standardize else np.ones(3)
    # The original parameters are `back` times those descended.
    back = np.block([[1, -shift / scale], [np.zeros((3, 1)), np.diag(1 / scale)]])
    used = slice(1 - intercept, None)
    back, design = back[used, used], np.column_stack([np.ones(len(x)), x])[:, used]
    penalty, w = np.array([0, l2, l2, l2])[used], np.full(len(back), start)

    def gradient(rows):
        return back.T @ (slope(design[rows] @ w, y[rows]) @ design[rows] / len(y[rows]) + penalty * w)

    batches = [slice(first, first + batch_size) for first in range(0, len(x), batch_size)]
    for k in range(31):
        yield [value(design @ w, y).mean() + penalty @ w**2 / 2, np.linalg.norm(gradient(slice(None))), *w]
        w = w - 0.02 * back @ gradient(batches[k % len(batches)])


@given(
    seed=st.integers(0, 99),
    loss=st.sampled_from(list(LOSSES)),
    intercept=st.booleans(),
    standardize=st.booleans(),
    l2=st.sampled_from([0, 0.3]),
    batch_size=st.integers(1, 30),
    start=st.sampled_from([0.0, 0.4]),
)
def test_a_cyclic_run_is_the_loop_written_by_hand(seed, **settings):
    chance = np.random.default_rng(seed)
    x, y = chance.standard_normal((29, 3)) * [0.5, 1, 2] + 1, chance.normal(1, 2, 29)
    y = (y > 1) * 1.0 if settings["loss"] == "logistic" else y
    config = {"data": {"x": x, "y": y}, "optimizer": "mbgd", "sampling": "cyclic", "step_size": 0.02}
    result = gdrun.run(config, max_iterations=30, **settings)
    names = ["loss", "gradient_norm", *(f"parameters.{name}" for name in result.summary["parameters"])]
    found = np.column_stack([result.trace[name] for name in names])
    assert_allclose(found, list(by_hand(x, y, **settings)), rtol=1e-9, atol=1e-12)


@pytest.fixture
def rows_seen(path):
    """Which of 7 rows each update used: with one column per row, only their weights move."""

    def seen(**settings):
        config = {"data": {"x": np.eye(7), "y": np.ones(7)}, "intercept": False, "step_size": 1e-3}
        moves = np.diff(path(gdrun.run(config, optimizer="mbgd", **settings)), axis=0)
        return [np.flatnonzero(move).tolist() for move in moves]

    return seen


def test_a_shuffled_epoch_uses_every_row_once_and_keeps_the_short_batch(rows_seen):
    batches = rows_seen(batch_size=3, max_epochs=200)
    assert [len(batch) for batch in batches] == [3, 3, 1] * 200
    epochs = np.concatenate(batches).reshape(200, 7)
    assert (np.sort(epochs) == np.arange(7)).all()
    assert len(np.unique(epochs, axis=0)) > 80


def test_draws_with_replacement_are_even_and_may_repeat(rows_seen):
    rows = np.concatenate(rows_seen(batch_size=1, sampling="with_replacement", max_iterations=980))
    assert_allclose(np.bincount(rows), 140, atol=40)
    assert np.mean(rows[1:] == rows[:-1]) == pytest.approx(1 / 7, abs=0.04)


def test_the_order_depends_on_the_seed_and_not_on_the_cap_or_a_random_start(rows_seen):
    order = rows_seen(batch_size=1, max_iterations=50)
    assert order == rows_seen(batch_size=1, max_iterations=500, start="random")[:50]
    assert order != rows_seen(batch_size=1, max_iterations=50, seed=1)


def test_epochs_count_the_rows_used(table):
    trace = gdrun.run({"data": table}, optimizer="mbgd", batch_size=10, max_epochs=2).trace
    assert_allclose(trace["epoch"] * 23, [0, 10, 20, 23, 33, 43, 46])


def test_noise_has_the_deviation_asked_for_and_its_own_stream(path):
    config = {"function": "0x + 0y", "step_size": 1, "gradient_noise": 0.3, "max_iterations": 1000}
    kicks = np.diff(path(gdrun.run(config, start=0)), axis=0)
    assert_allclose(np.cov(kicks.T), 0.09 * np.eye(2), atol=0.012)
    assert_allclose(np.diff(path(gdrun.run(config, start="random")), axis=0), kicks, atol=1e-12)


def test_a_repeat_is_the_single_run_with_a_later_seed(table):
    config = {"data": table, "optimizer": "sgd", "start": "random", "gradient_noise": 0.1, "max_epochs": 2}
    losses = [gdrun.run(config, seed=seed).summary["loss"] for seed in (4, 5, 6, 7)]
    summary = gdrun.run(config, seed=4, repeats=4).summary
    assert_array_equal(summary["repeats"]["losses"], losses)
    assert summary["loss"] == sorted(losses)[1]


@pytest.mark.parametrize("standardize", [False, True])
def test_held_out_rows_are_scored_and_never_trained_on(standardize, path):
    y = np.arange(1.0, 11)
    config = {"data": {"x": np.eye(10), "y": y, "validation": 0.3}, "intercept": False, "l2": 0.01}
    result = gdrun.run(config, optimizer="sgd", step_size=0.05, standardize=standardize, max_epochs=3)
    weights = path(result)[-1]
    held = weights == 0
    assert held.sum() == 3
    assert result.summary["validation_loss"] == pytest.approx(np.mean(y[held] ** 2) / 2)
    assert result.summary["loss"] == pytest.approx(
        np.mean((weights - y)[~held] ** 2) / 2 + weights @ weights / 200
    )
