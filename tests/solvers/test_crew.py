"""Passes that are shared among cores give the sums worked in NumPy, whoever takes which rows."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gdrun
from gdrun import threads
from gdrun.solvers.kernels import compiled, crew
from gdrun.solvers.registry import RULES, Rule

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
    # The analysis of wide data would take most of the time.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gdrun.experiments.costs.Costs.is_worth_analysing", False)
        found = end_of(data, batch_size=size, sampling="cyclic", max_epochs=2)
    assert_allclose(found, w, rtol=1e-9, atol=1e-13)


@pytest.fixture
def helpers(monkeypatch):
    """Sets how many helpers there are. Its `stripes` says of each one's turn whether it worked on any."""

    def watched(loop, table, *arguments):
        def spy(table, *arguments):
            answer = loop(table, *arguments)
            if not table.crew.leads:
                hire.stripes.append(table.scratch.any())
            return answer

        return run_with_helpers(spy, table, *arguments)

    def hire(count):
        monkeypatch.setattr(crew, "spare_cores", lambda: count)

    hire.stripes, run_with_helpers = [], crew.run_with_helpers
    monkeypatch.setattr(crew, "run_with_helpers", watched)
    monkeypatch.setattr(compiled, "_compiled", compiled._compiled.__wrapped__)
    with ThreadPoolExecutor(8) as hire.pool:
        monkeypatch.setattr(threads, "_pool", lambda process: hire.pool)
        yield hire


@pytest.mark.parametrize("batch_size", ["full", 9001])
def test_the_number_of_helpers_changes_no_digit(helpers, batch_size):
    data, ends = classes(30_011, 21), []
    for count in (0, 1, 7):
        helpers(count)
        ends.append(end_of(data, batch_size=batch_size, max_iterations=3000))
    assert_array_equal(ends, [ends[0]] * 3)
    assert any(helpers.stripes)


def test_runs_on_the_callers_own_threads_do_not_disturb_each_other():
    tables = [classes(30_000 + extra, 21) for extra in range(4)]

    def run(data):
        return end_of(data, batch_size="full", max_iterations=100)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, tables)) == list(map(run, tables))


def test_an_error_in_the_loop_sends_the_helpers_home(helpers, monkeypatch):
    def refuses(gradient, state, parameter, t):
        if t > 2000:
            raise ArithmeticError("no further")
        return gradient, ()

    monkeypatch.setitem(RULES, "refuses", Rule(refuses, states=0))
    helpers(7)
    with pytest.raises(ArithmeticError, match="no further"):
        end_of(classes(30_011, 21), optimizer="refuses", batch_size="full", max_iterations=3000)
    all_free = threading.Barrier(8, timeout=60)
    assert len(set(helpers.pool.map(lambda _: all_free.wait(), range(8)))) == 8
    assert helpers.stripes


def test_loops_from_the_cache_keep_their_own_loss(cli, folder, monkeypatch):
    """Each is compiled in a process of its own, where numba gives their parts the same serial numbers."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder / "cache"))
    np.save("wide.npy", np.random.default_rng(0).standard_normal((300, 301)))
    arguments = ["wide.npy", "--json", "--no-plots", "-s", "engine=compiled"]
    arguments += ["-s", "step_size=0.01", "-s", "max_iterations=3"]
    alone = [cli("run", *arguments, "-s", f"loss={loss}").summary["loss"] for loss in ("half_mse", "mse")]
    together = cli("sweep", *arguments, "--over", "loss=half_mse,mse").summary["runs"]
    assert [run["loss"] for run in together] == alone
