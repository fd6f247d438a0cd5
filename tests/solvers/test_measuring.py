"""Where a run is measured, what counts as work, and what `diagnostics: false` leaves alone."""

import csv
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pytest import approx

import gdrun

SPARSE = [*range(7), 8, 10, 12, 16, 20, 25, 32, 40, 50, 63, 80, 100, 125, 160, 200, 250, 320, 400, 500]


def classes(samples, width):
    chance = np.random.default_rng(0)
    x = chance.standard_normal((samples, width))
    return {"x": x, "y": 1.0 * (x.sum(axis=1) + chance.logistic(size=samples) > 0)}


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
@pytest.mark.parametrize("loss", ["half_mse", "logistic"])
def test_checkpoints_follow_from_the_shape_alone(engine, loss):
    def recorded(samples, optimizer="sgd"):
        config = {"data": classes(samples, 4), "step_size": 0.01, "max_iterations": 530, "loss": loss}
        return gdrun.run(config, optimizer=optimizer, engine=engine).trace["iteration"]

    assert_array_equal(recorded(5000), range(531))
    assert_array_equal(recorded(5001, "bgd"), range(531))
    for samples in (5001, 300_000):
        assert_array_equal(recorded(samples), sorted({*SPARSE, *range(53, 531, 53)}))


@pytest.mark.parametrize("cells", [20_000, 2**17, 200_000, 2**20])
@pytest.mark.parametrize("loss", ["half_mse", "logistic"])
def test_one_more_row_at_a_size_threshold_changes_next_to_nothing(cells, loss):
    data, found = classes(cells // 8 + 1, 8), []
    for rows in (slice(-2), slice(None)):
        on = {"data": {key: part[rows] for key, part in data.items()}, "loss": loss, "sampling": "cyclic"}
        found.append(gdrun.compare(["mbgd", "newton"], on=on, max_iterations=60, standardize=False).summary)
    below, above = found
    assert below["ranking"] == above["ranking"]
    for one, other in zip(below["runs"], above["runs"], strict=True):
        assert one["analysis"]["endpoint"] == other["analysis"]["endpoint"]
        assert one["optimum"]["loss"] == approx(other["optimum"]["loss"], rel=2e-3)
        assert one["loss"] == approx(other["loss"], rel=0.02)


@pytest.mark.parametrize("samples", [300, 130_000])
def test_an_array_and_a_file_give_the_same_run(folder, samples):
    data = classes(samples, 8)
    np.save("rows.npy", np.column_stack([data["x"], data["y"]]))
    method = {"loss": "logistic", "optimizer": "adam", "batch_size": 64, "max_epochs": 1}
    array, file = gdrun.run({"data": data}, **method), gdrun.run("rows.npy", **method)
    assert array.summary["method"] == file.summary["method"]
    assert array.summary["advice"] == file.summary["advice"]
    for ours, theirs in zip(array.trace.values(), file.trace.values(), strict=True):
        assert_array_equal(ours, theirs)


def test_epochs_to_close_on_large_data_agree_with_a_dense_record():
    on = {"data": classes(130_000, 8), "loss": "logistic", "step_size": 0.001, "max_epochs": 2}
    comparison = gdrun.compare(["sgd", "momentum:batch_size=16"], on=on)
    x, y = np.column_stack([np.ones(130_000), on["data"]["x"]]), on["data"]["y"]
    best = np.zeros(9)
    for _ in range(12):
        chance = 1 / (1 + np.exp(-x @ best))
        best -= np.linalg.solve((x.T * (chance * (1 - chance))) @ x, (chance - y) @ x)
    least = np.mean(np.logaddexp(0, x @ best) - y * (x @ best))
    for run, every in zip(comparison.runs, (500, 50), strict=True):
        dense = gdrun.run(
            on, optimizer=run.config["optimizer"], batch_size=run.config["batch_size"], record_every=every
        )
        gaps = dense.trace["loss"] - least
        first = dense.trace["epoch"][np.flatnonzero(gaps <= 0.01 * gaps[0])[0]]
        assert 0.98 * first <= run.summary["epochs_to_close"]["99%"] <= 1.28 * first
        assert run.summary["gap"] == approx(gaps[-1])


@settings(max_examples=150)
@given(
    samples=st.sampled_from([30, 6000]),
    loss=st.sampled_from(["half_mse", "logistic", "huber"]),
    optimizer=st.sampled_from([None, "bgd", "sgd", "mbgd", "momentum", "adam", "adagrad"]),
    step_size=st.sampled_from(["auto", 0.01, 0.45, 3, 1e3]),
    stop=st.sampled_from([None, None, {"loss": 0.4}, {"gap": 0.01}, {"loss_change": 1e-4}]),
    max_iterations=st.sampled_from([0, 7, 300]),
    gradient_noise=st.sampled_from([0, 0, 0.1]),
)
def test_diagnostics_never_change_a_run(samples, **config):
    config |= {"data": classes(samples, 4), "l2": 0.01, "engine": "numpy"}
    full, bare = gdrun.run(config), gdrun.run(config, diagnostics=False)
    for key in ("status", "cause", "iterations", "epochs", "parameters", "method"):
        assert bare.summary[key] == full.summary[key]
    assert bare.summary["loss"] == approx(full.summary["loss"], rel=1e-9)
    assert bare.summary["advice"] == [] and not any(bare.summary["analysis"].values())
    assert (bare.summary["optimum"] is not None) == (config["stop"] == {"gap": 0.01})
    if not config["stop"]:
        assert set(bare.trace["iteration"]) == {0, bare.summary["iterations"]}


@pytest.mark.parametrize("iterations", range(13_000, 29_000, 2000))
def test_nor_do_they_change_the_engine(iterations):
    config = {"data": classes(4000, 4), "loss": "logistic", "optimizer": "sgd", "max_iterations": iterations}
    runs = [gdrun.run(config, diagnostics=each, watch=gdrun.Watch(True)) for each in (True, False)]
    assert runs[0].summary["method"] == runs[1].summary["method"]


def test_a_run_that_only_runs_away_is_caught_without_diagnostics():
    config = {"data": classes(6000, 4), "optimizer": "mbgd", "batch_size": 3000, "step_size": 2.1}
    summary = gdrun.run(config, max_iterations=40, diagnostics=False).summary
    assert (summary["status"], summary["cause"]) == ("diverged", "running_away")


def test_a_run_that_was_measured_only_at_its_ends_has_no_epochs_to_close():
    on = {"data": classes(500, 3), "diagnostics": False, "expect": {"gap": {"max": 1}}}
    run = gdrun.compare(["mbgd"], on=on).summary["runs"][0]
    assert run["gap"] < 1e-4 and run["epochs_to_close"]["99%"] is None


def test_without_diagnostics_a_check_and_record_every_get_what_they_need():
    result = gdrun.run("sgd", diagnostics=False, stop=None, record_every=25, expect={"gap": {"max": 1}})
    assert result.passed
    assert_array_equal(result.trace["iteration"], [0, 25, 50, 75, 100])


@pytest.mark.parametrize("search", ["backtracking", "wolfe", "exact", "barzilai_borwein"])
def test_epochs_count_each_trial_of_a_line_search(search):
    calls = []

    def valley(theta):
        calls.append(theta)
        return float(np.cosh(theta) @ [1, 30]), np.sinh(theta) * [1, 30]

    config = {
        "function": valley,
        "start": [2, 1],
        "step_size": search,
        "diagnostics": False,
        "record_every": 1,
    }
    trace = gdrun.run(config, max_iterations=6).trace
    ends = np.column_stack([trace["parameters.x1"], trace["parameters.x2"]])
    # One call checks the start, and is not the method's.
    taken = [next(count for count, theta in enumerate(calls) if (theta == end).all()) for end in ends]
    assert list(trace["epoch"]) == taken
    capped = gdrun.run(config, max_epochs=taken[3] - 0.5).summary
    assert (capped["status"], capped["iterations"], capped["epochs"]) == ("capped", 3, taken[3])


@pytest.mark.parametrize("samples", [10, 5000])
def test_a_hessian_counts_as_one_pass_whatever_the_shortcuts(samples):
    result = gdrun.run({"data": classes(samples, 3)}, optimizer="newton", step_size=0.5, max_iterations=3)
    assert list(result.trace["epoch"]) == [0, 2, 4, 6]


def test_times_leave_out_what_is_not_the_descent(folder, monkeypatch):
    """On a clock that only the function and the callback move."""
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def spend(seconds, answer=None):
        now[0] += seconds
        return answer

    config = {"function": lambda x: spend(1, (float(x @ x), 2 * x)), "start": [1], "step_size": 0.1}
    result = gdrun.run(config, max_iterations=5, callback=lambda row: spend(100))
    with (result.save("out", plots=False) / "times.csv").open() as file:
        assert [(int(row["iteration"]), float(row["seconds"])) for row in csv.DictReader(file)] == [
            (k, k) for k in range(6)
        ]
    assert result.summary["seconds"]["descent"] == 5
    assert_array_equal(gdrun.load("out").seconds, range(6))
