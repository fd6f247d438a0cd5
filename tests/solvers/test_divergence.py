"""Runs that are short or wild are told from those that ripple, and blocks never change the verdict."""

import numpy as np
import pytest

import gdrun
from gdrun.solvers import monitor

NOISY = {"samples": 200, "features": 3, "noise": 1}


def status(cap, **settings):
    return gdrun.run(settings, max_iterations=cap).summary["status"]


@pytest.mark.parametrize("optimizer", ["momentum", "nesterov"])
@pytest.mark.parametrize("cap", [3, 4, 5, 6, 10, 30])
def test_momentum_far_over_its_limit_diverges_at_a_small_cap(optimizer, cap):
    assert status(cap, function="x^2", start=1, optimizer=optimizer, step_size=5) == "diverged"


@pytest.mark.parametrize("cap", range(1, 7))
def test_momentum_just_inside_its_limit_does_not(cap):
    """The heavy ball is stable on x² below a step of 1 + β, though it first swings ever wider."""
    optimizer = {"name": "momentum", "beta": 0.99}
    assert status(cap, function="x^2", start=1, optimizer=optimizer, step_size=1.989) == "capped"


@pytest.mark.parametrize("step", [1, 2, 10])
@pytest.mark.parametrize("cap", [5, 10, 20, 100])
def test_a_wild_sampled_run_that_ends_a_million_times_worse_has_diverged(step, cap):
    config = {"data": NOISY, "optimizer": "sgd", "step_size": step, "max_iterations": cap}
    summaries = [gdrun.run(config, seed=seed).summary for seed in range(10)]
    assert all(each["status"] == "diverged" or each["loss"] < 1e6 * each["start_loss"] for each in summaries)


def test_where_a_block_ends_does_not_move_the_last_point_before_an_overflow(monkeypatch):
    x = np.random.default_rng(0).standard_normal((1000, 21))
    config = {"data": {"x": x, "y": x.sum(axis=1)}, "optimizer": "sgd", "step_size": 1e3, "engine": "numpy"}
    ends = set()
    for growth in (1.0, 2.0, 8.0, 1000.0):
        monkeypatch.setitem(monitor._MOST_GROWTH, "numpy", growth)
        summary = gdrun.run(config, max_iterations=4000, stop={"loss": 1e-9, "every": 300}).summary
        ends.add((summary["status"], summary["iterations"], summary["loss"]))
    assert len(ends) == 1
