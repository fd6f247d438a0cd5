"""A compiled loop is never used for code or values other than those that it was compiled from."""

import numba
import numpy as np
import pytest
from pytest import approx

import gdrun
from gdrun.functions import fingerprint
from gdrun.solvers.rules import plain
from gdrun.solvers.solver import OPTIMIZERS

GAIN = 1.0


@pytest.fixture(autouse=True)
def forget_rules():
    before = dict(OPTIMIZERS)
    yield
    OPTIMIZERS.clear()
    OPTIMIZERS.update(before)


def after_one_step(optimizer):
    config = {"function": "x^2 / 2", "start": 1, "step_size": 0.1, "max_iterations": 1, "engine": "compiled"}
    return gdrun.run(config, optimizer=optimizer).summary["parameters"]["x"]


def amplified(gradient):
    return GAIN * gradient


def test_a_global_that_changes_between_runs_is_seen(monkeypatch):
    @gdrun.rule(states=0)
    def by_global(gradient, state, parameter, t):
        return amplified(gradient), ()

    for gain in (1.0, 3.0, 1.0):
        monkeypatch.setitem(globals(), "GAIN", gain)
        assert after_one_step("by_global") == approx(1 - 0.1 * gain)


def test_the_automatic_step_follows_a_global_too(monkeypatch):
    @gdrun.rule(states=0)
    def by_global(gradient, state, parameter, t):
        return amplified(gradient), ()

    for gain in (1.0, 4.0):
        monkeypatch.setitem(globals(), "GAIN", gain)
        summary = gdrun.run({"function": "x^2 / 2", "start": 1}, optimizer="by_global").summary
        assert summary["step_size"] == approx(1 / gain)


def test_a_fingerprint_tells_which_function_is_used_again():
    assert fingerprint([plain, amplified, plain]) != fingerprint([plain, amplified, amplified])


@pytest.fixture
def bowl(cli, folder, monkeypatch):
    """Gives the loss after one compiled step, in a new process with a cache of its own."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder / "cache"))
    (folder / "bowl.yaml").write_text("{function: x^2, start: 1, step_size: 0.25, max_iterations: 1}")
    arguments = "run", "bowl.yaml", "--json", "--no-plots", "-s", "engine=compiled"
    return lambda: cli(*arguments).summary["loss"]


@pytest.mark.parametrize("length", [0, 40])
@pytest.mark.parametrize("damaged", ["*.nbc", "*.nbi"])
def test_a_damaged_cache_only_costs_one_compilation(bowl, folder, damaged, length):
    def written():
        return {file: file.stat().st_mtime_ns for file in (folder / "cache").rglob("*.nb?")}

    bowl()
    (file,) = (folder / "cache").rglob(damaged)
    file.write_bytes(file.read_bytes()[:length])
    assert bowl() == 0.25
    assert file.stat().st_size > 40
    mended = written()
    assert (bowl(), written()) == (0.25, mended)


@pytest.mark.parametrize("blocked", ["*.nbc", "*.nbi"])
def test_a_cache_file_that_cannot_be_written_is_done_without(bowl, folder, blocked):
    bowl()
    (file,) = (folder / "cache").rglob(blocked)
    file.unlink()
    file.mkdir()
    assert bowl() == 0.25


def test_with_numba_switched_off_numpy_does_the_work(cli, monkeypatch):
    arguments = "run", "sgd", "--json", "--no-plots", "-s"
    expected = cli(*arguments, "engine=numpy").summary["parameters"]
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert cli(*arguments, "engine=compiled").summary["parameters"] == expected


def test_loops_from_the_cache_keep_their_own_loss(cli, folder, monkeypatch):
    """Each is compiled in a process of its own, where numba gives their parts the same serial numbers."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder / "cache"))
    np.save("wide.npy", np.random.default_rng(0).standard_normal((300, 301)))
    arguments = ["wide.npy", "--json", "--no-plots", "-s", "engine=compiled"]
    arguments += ["-s", "step_size=0.01", "-s", "max_iterations=3"]
    alone = [cli("run", *arguments, "-s", f"loss={loss}").summary["loss"] for loss in ("half_mse", "mse")]
    together = cli("sweep", *arguments, "--over", "loss=half_mse,mse").summary["runs"]
    assert [run["loss"] for run in together] == alone


def test_a_change_to_a_helper_that_the_user_compiled_is_seen():
    def register(gain):
        helper = numba.njit(lambda gradient: gain * gradient)

        @gdrun.rule(states=0)
        def by_helper(gradient, state, parameter, t):
            return helper(gradient), ()

    for gain in (1.0, 3.0):
        register(gain)
        assert after_one_step("by_helper") == approx(1 - 0.1 * gain)
