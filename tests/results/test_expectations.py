import pytest

import gdrun

# x halves in each of three iterations, to 1.
HALVING = {"function": "x^2 + 5", "start": 8, "step_size": 0.25, "max_iterations": 3}
VALUES = {"loss": 6, "gap": 1, "iterations": 3, "epochs": 3, "parameters.x": 1}
SOMETIMES_DIVERGES = {"function": "x^4", "start": "random", "step_size": 0.3, "max_iterations": 30}


def verdicts(result):
    return {check["name"]: check["passed"] for check in result.summary["checks"]}


@pytest.mark.parametrize(("key", "value"), VALUES.items())
def test_each_bound_can_pass_and_fail(key, value):
    cases = [
        ({"min": value}, True),
        ({"min": value + 0.01}, False),
        ({"max": value}, True),
        ({"max": value - 0.01}, False),
        ({"min": 0, "max": value - 0.01}, False),
        ({"near": value + 0.5, "within": 0.5}, True),
        ({"near": value + 0.5, "within": 0.4}, False),
        ({"near": value - 0.5, "within": 0.4}, False),
    ]
    for bounds, passes in cases:
        result = gdrun.run(HALVING, **{f"expect.{key}": bounds})
        assert verdicts(result) == {key: passes}
        assert result.passed is passes


def test_status():
    assert gdrun.run(HALVING, expect={"status": ["converged", "capped"]}).passed
    (check,) = gdrun.run(HALVING, expect={"status": "converged"}).summary["checks"]
    assert check == {"name": "status", "passed": False, "detail": "capped, expected converged"}


def test_validation_loss():
    config = {"data": {"samples": 50, "features": 2, "noise": 1, "validation": 0.2}}
    assert gdrun.run(config, expect={"validation_loss": {"max": 5}}).passed
    assert not gdrun.run(config, expect={"validation_loss": {"max": 0.01}}).passed


def test_an_unknown_value_fails():
    (check,) = gdrun.run("valleys", expect={"gap": {"max": 1e300}}).summary["checks"]
    assert not check["passed"]
    assert "unknown" in check["detail"]


@pytest.mark.parametrize(
    "expect", [{"parameters": {"z": {"max": 1}}}, {"loss": {}}, {"loss": {"near": 1}}, {"status": "fine"}]
)
def test_an_expectation_that_cannot_be_judged_is_bad_input(expect):
    with pytest.raises(gdrun.InputError, match="expect"):
        gdrun.run(HALVING, expect=expect)


def test_repeats_are_judged_by_the_median_and_a_diverged_seed_fails():
    losses = sorted(gdrun.run("sgd", repeats=5).summary["repeats"]["losses"])
    assert gdrun.run("sgd", repeats=5, expect={"loss": {"near": losses[2], "within": 0}}).passed
    result = gdrun.run(SOMETIMES_DIVERGES, repeats=20, expect={"loss": {"max": 1}})
    assert result.summary["loss"] < 1
    assert not result.passed
    assert "seeds diverged" in result.summary["checks"][0]["detail"]


def test_every_contender_is_judged_and_of_a_sweep_the_best():
    config = HALVING | {"expect": {"loss": {"max": 6}}}
    comparison = gdrun.compare([{"name": "good"}, {"name": "slow", "step_size": 0.01}], on=config)
    assert verdicts(comparison) == {"good: loss": True, "slow: loss": False}
    assert verdicts(gdrun.sweep(config, {"step_size": [0.01, 0.25]})) == {"step_size=0.25: loss": True}
    assert verdicts(gdrun.sweep(config, {"step_size": [0.01, 0.02]})) == {"step_size=0.02: loss": False}


def test_a_sweep_without_a_best_passes_only_if_all_runs_do():
    config = HALVING | {"expect": {"loss": {"max": 6}}}
    assert verdicts(gdrun.sweep(config, {"function": ["x^2", "x^2 + 9"]})) == {"expect": False}
    assert verdicts(gdrun.sweep(config, {"function": ["x^2", "x^2 + 1"]})) == {"expect": True}
