import numpy as np
import pytest

import gdrun

HALVING = {"function": "x^2 + 1000", "start": 8, "step_size": 0.25, "max_iterations": 3}
ASCENT = {"function": "-x^4 - 1", "maximize": True, "start": 1, "step_size": 0.1, "max_iterations": 3}
NOISY = {"data": {"samples": 40, "features": 2, "noise": 0.5}, "max_epochs": 3}


def stored(result):
    return result.save("base", plots=False)


def failures(result):
    assert result.summary["checks"]
    return {check["name"]: check["detail"] for check in result.summary["checks"] if not check["passed"]}


@pytest.mark.parametrize(
    ("config", "change", "failing"),
    [
        (HALVING, {}, []),
        (HALVING, {"name": "renamed", "max_iterations": 9}, []),
        (HALVING, {"max_iterations": 2}, ["gap"]),
        (HALVING, {"max_iterations": 1}, ["loss", "gap"]),
        (HALVING, {"max_iterations": 2, "baseline_tolerance": 3.1}, []),
        (HALVING, {"max_iterations": 2, "baseline_tolerance": 2.9}, ["gap"]),
        (HALVING | {"stop": {"gap": 1}}, {"stop": None}, ["status"]),
        (HALVING | {"stop": {"gap": 1}}, {"start": 16, "max_iterations": 9}, ["iterations"]),
        (HALVING, {"function": "x^2 + 999"}, ["problem"]),
        (ASCENT, {"max_iterations": 9}, []),
        (ASCENT, {"max_iterations": 1}, ["loss", "gap"]),
        (NOISY, {"l2": 1e-9}, ["problem"]),
    ],
)
def test_what_got_worse_fails(folder, config, change, failing):
    result = gdrun.run(config, baseline=stored(gdrun.run(config)), **change)
    assert list(failures(result)) == [f"baseline.{name}" for name in failing]


def test_changed_data_is_named(folder):
    result = gdrun.run(NOISY, baseline=stored(gdrun.run(NOISY)), **{"data.seed": 1})
    assert "the data has changed" in failures(result)["baseline.problem"]


def test_more_diverged_seeds_are_a_worse_status(folder):
    config = {"function": "x^4", "start": "random", "step_size": 0.01, "max_iterations": 30, "repeats": 20}
    assert "baseline.status" in failures(gdrun.run(config, baseline=stored(gdrun.run(config)), step_size=0.3))


@pytest.mark.parametrize("start", [0, [2, 3]], ids=["from afar", "from the optimum"])
def test_rounding_noise_near_zero_never_fails(folder, start):
    config = {"optimizer": "momentum", "stop": None, "max_iterations": 900, "start": start}
    baseline = stored(gdrun.run("bgd", **config))
    for step in (0.009, 0.011, 0.012):
        assert not failures(gdrun.run("bgd", **config, step_size=step, baseline=baseline))


def test_a_large_starting_loss_hides_no_regression(folder):
    x = np.linspace(-1, 1, 50)
    config = {"data": {"x": x, "y": 1e8 + 3 * x + 0.1 * np.sin(40 * x)}, "step_size": 1}
    baseline = stored(gdrun.run(config, max_iterations=50))
    assert "baseline.loss" in failures(gdrun.run(config, max_iterations=1, baseline=baseline))


def test_contenders_are_paired_by_name(folder):
    baseline = stored(gdrun.compare(["bgd", "adam"], on=NOISY))
    assert not failures(gdrun.compare(["adam", "sgd", "bgd"], on=NOISY, baseline=baseline))
    found = failures(gdrun.compare(["adam:max_epochs=0", "sgd"], on=NOISY, baseline=baseline))
    assert list(found) == ["bgd: baseline", "adam: baseline.loss", "adam: baseline.gap"]
    assert "missing" in found["bgd: baseline"]


def test_points_of_a_sweep_are_paired_by_their_settings(folder):
    baseline = stored(gdrun.sweep(HALVING, {"step_size": [0.1, 0.25]}))
    assert not failures(gdrun.sweep(HALVING, {"step_size": [0.25, 0.3, 0.1]}, baseline=baseline))
    found = failures(gdrun.sweep(HALVING, {"step_size": [0.25, 0.3]}, baseline=baseline, max_iterations=2))
    assert list(found) == ["step_size=0.1: baseline", "step_size=0.25: baseline.gap"]


def test_a_baseline_that_cannot_serve_is_bad_input(folder):
    gdrun.run(HALVING, watch=gdrun.Watch(interrupted=True)).save("cut", plots=False)
    baseline = stored(gdrun.run(HALVING))
    cases = [
        ({"baseline": "cut"}, "was interrupted"),
        ({"baseline": "nowhere"}, "no such folder"),
        ({"baseline": baseline, "baseline_tolerance": -1}, "from 0 up"),
        ({"baseline": baseline, "baseline_tolerance": float("nan")}, "from 0 up"),
        ({"baseline": baseline, "destination": gdrun.Destination(baseline, overwrite=True)}, "would replace"),
    ]
    for options, message in cases:
        with pytest.raises(gdrun.InputError, match=message):
            gdrun.run(HALVING, **options)
