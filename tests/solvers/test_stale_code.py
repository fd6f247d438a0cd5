"""A compiled loop is never used for code or values other than those that it was compiled from."""

import numba
import numpy as np
import pytest
from pytest import approx

import gdrun
from gdrun.functions import fingerprint
from gdrun.solvers.registry import RULES, Rule
from gdrun.solvers.rules import plain

GAIN = 1.0


@pytest.fixture(autouse=True)
def forget_rules():
    before = dict(RULES)
    yield
    RULES.clear()
    RULES.update(before)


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


@pytest.mark.parametrize("damaged", ["*.nbc", "*.nbi"])
def test_a_damaged_cache_only_costs_a_compilation(cli, folder, monkeypatch, damaged):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder / "cache"))
    (folder / "bowl.yaml").write_text("{function: x^2, start: 1, step_size: 0.25, max_iterations: 1}")
    arguments = "run", "bowl.yaml", "--json", "--no-plots", "-s", "engine=compiled"
    cli(*arguments)
    (file,) = (folder / "cache").rglob(damaged)
    file.write_bytes(file.read_bytes()[:40])
    assert cli(*arguments).summary["loss"] == 0.25


def test_a_change_to_a_helper_that_the_user_compiled_is_seen():
    def register(gain):
        helper = numba.njit(lambda gradient: gain * gradient)

        @gdrun.rule(states=0)
        def by_helper(gradient, state, parameter, t):
            return helper(gradient), ()

    for gain in (1.0, 3.0):
        register(gain)
        assert after_one_step("by_helper") == approx(1 - 0.1 * gain)


def test_another_bundled_rule_without_states_would_not_pass_for_the_plain_one():
    def sign(gradient, state, parameter, t):
        return gradient / abs(gradient), ()

    sign.__module__ = plain.__module__
    assert (Rule(plain, 0).is_plain, Rule(sign, 0).is_plain) == (True, False)


def test_a_rule_may_use_things_that_hold_themselves_or_cannot_be_pickled():
    notes = {"objects": np.array([lambda: 0])}
    notes["all"] = notes

    @gdrun.rule(states=0)
    def noting(gradient, state, parameter, t):
        notes["t"] = t
        return gradient, ()

    assert gdrun.run({"function": "x^2 / 2", "start": 1}, optimizer="noting").summary["step_size"] == 1


def test_a_fingerprint_sees_every_digit_of_a_long_array():
    values = np.ones(5000)
    before = fingerprint(values)
    values[2500] += 1e-15
    assert fingerprint(values) != before
