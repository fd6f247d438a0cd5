import numpy as np
import pytest

import gdrun

pytestmark = pytest.mark.usefixtures("forget_optimizers")

LINE = {"data": {"samples": 30, "features": 2, "noise": 0.1}, "step_size": 0.01, "max_iterations": 4}


@pytest.fixture(autouse=True)
def reference(folder):
    gdrun.run(LINE, optimizer="adam", destination=gdrun.Destination("reference"))


def mine(gradient, state, parameter, t, *, corrected=1.0):
    mean, square = 0.9 * state[0] + 0.1 * gradient, 0.999 * state[1] + 0.001 * gradient**2
    direction = mean / (1 - corrected * 0.9**t) / (np.sqrt(square / (1 - corrected * 0.999**t)) + 1e-8)
    return direction, (mean, square)


def test_it_catches_the_bug_that_a_baseline_passes():
    gdrun.rule(states=2)(mine)
    assert gdrun.run(LINE, optimizer="mine", match="reference").passed
    buggy = {"name": "mine", "corrected": 0}
    assert gdrun.run(LINE, optimizer=buggy, baseline="reference").passed
    (check,) = gdrun.run(LINE, optimizer=buggy, match="reference").summary["checks"]
    assert not check["passed"]
    assert check["detail"].startswith("at iteration 1, ")


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        ({"max_iterations": 3}, "it ends at iteration 3"),
        ({"l2": 1e-12}, "the problem has changed"),
        ({"step_size": 0.01 * (1 + 1e-7)}, "at iteration 1"),
    ],
)
def test_what_differs_is_named(change, detail):
    (check,) = gdrun.run(LINE | change, optimizer="adam", match="reference").summary["checks"]
    assert not check["passed"]
    assert detail in check["detail"]


def test_the_tolerance_is_relative():
    assert gdrun.run(
        LINE, optimizer="adam", step_size=0.010001, match="reference", match_tolerance=1e-3
    ).passed


def test_each_contender_is_judged():
    checks = gdrun.compare(["adam", "rmsprop"], on=LINE, match="reference").summary["checks"]
    assert [(each["name"], each["passed"]) for each in checks] == [
        ("adam: match", True),
        ("rmsprop: match", False),
    ]


def test_a_baseline_on_generated_data_holds_with_other_blas_kernels(cli, folder):
    (folder / "wide.yaml").write_text("data: {samples: 300, features: 30, condition: 100, noise: 0.1}")
    cli("run", "wide", "--out", "old", "--no-plots", env={"OPENBLAS_CORETYPE": "Prescott"})
    checks = cli("run", "wide", "--baseline", "old", "--json", "--no-plots").summary["checks"]
    assert "baseline.problem" in {check["name"] for check in checks if check["passed"]}
