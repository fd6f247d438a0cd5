"""Who wins a comparison or a sweep, and what its runs are measured against."""

import pytest
from pytest import approx

import gdrun
from gdrun.report import tables

BOWL = {"function": "x^2 + 1", "start": 1, "max_iterations": 200}


def ranked(steps, **settings):
    contenders = [step if isinstance(step, dict) else {"step_size": step} for step in steps]
    return gdrun.compare(contenders, on=BOWL | settings).summary


def test_runs_that_reach_their_goal_lead_by_epochs_and_diverged_ones_come_last():
    summary = ranked([2, {"step_size": 0.5, "stop": None}, 1e-4, 0.05, 0.2], stop={"loss": 1.01})
    assert (summary["ranking"], summary["best"]) == ([4, 3, 1, 2, 0], 4)
    assert summary["verdict"] == "Best is bgd step_size=0.2: it met its stop rule first, after 5 epochs."


def test_converged_runs_that_tie_in_loss_are_ranked_by_epochs():
    slow_and_exact = {"step_size": 0.1, "stop": {"gradient_norm": 1e-9}}
    quick_and_rough = {"step_size": 0.45, "stop": {"gradient_norm": 0.5}}
    summary = ranked([slow_and_exact, quick_and_rough, 0.3], stop={"gradient_norm": 1e-3})
    assert summary["runs"][0]["loss"] < summary["runs"][2]["loss"]
    assert summary["ranking"] == [2, 0, 1]


@pytest.mark.parametrize("maximize", [False, True])
def test_capped_runs_are_ranked_by_loss(maximize):
    function = "-x^2" if maximize else "x^2"
    assert ranked([0.001, 0.01, 0.002], function=function, maximize=maximize)["ranking"] == [1, 2, 0]


def test_an_exact_fit_is_won_by_the_least_work():
    summary = gdrun.compare(
        ["bgd", "momentum", "newton"], on={"data": {"samples": 50, "features": 3}}
    ).summary
    assert summary["best"] == 2


def test_the_validation_loss_decides():
    data = {"samples": 24, "features": 11, "noise": 3, "validation": 0.5}
    summary = gdrun.compare(["newton", "bgd:max_iterations=2"], on={"data": data}).summary
    exact, early = summary["runs"]
    assert exact["loss"] < early["loss"] and exact["validation_loss"] > early["validation_loss"]
    assert summary["best"] == 1


def test_no_diverged_run_is_best():
    summary = ranked([2, 3])
    assert (summary["best"], summary["verdict"]) == (None, "No run is best: every run diverged.")


def test_a_formula_that_is_not_convex_is_measured_against_the_minimum_below_the_best_end():
    summary = ranked([0.001, 0.002], function="(x^2 - 1)^2 + 3", start=2, max_iterations=20)
    assert summary["reference"] == {
        "kind": "local",
        "loss": 3,
        "parameters": {"x": approx(1)},
        "unique": True,
    }
    for run in summary["runs"]:
        assert run["gap"] == approx(run["loss"] - 3)
        assert run["epochs_to_close"]["99%"] is None


def test_no_run_is_measured_against_itself():
    summary = ranked([0.01, 0.02], function="x^2 - y^2", max_iterations=20)
    assert summary["reference"] is None
    assert {value for run in summary["runs"] for value in (run["gap"], *run["epochs_to_close"].values())} == {
        None
    }


def test_losses_that_are_zero_to_rounding_tie():
    exact = {"step_size": 0.4, "stop": {"gradient_norm": 1e-40}}
    summary = ranked([exact, 0.4], function="x^2", stop={"gradient_norm": 1e-10})
    assert summary["runs"][0]["loss"] < 1e-50 * summary["runs"][1]["loss"]
    assert summary["best"] == 1


def test_an_interrupted_comparison_has_no_best():
    assert gdrun.compare(["bgd", "adam"], on=BOWL, watch=gdrun.Watch(True)).summary["best"] is None


def test_the_table_says_when_engines_differ():
    summary = ranked([{"engine": "numpy"}, {"engine": "compiled"}], step_size=0.1)
    assert {column.heading: column.cells for column in tables.comparison(summary)}["engine"] == [
        "numpy",
        "compiled",
    ]


def test_budgets_are_compared_by_the_work_that_was_done():
    on = {"function": "100(y - x^2)^2 + (1 - x)^2", "start": [-1.2, 1], "max_iterations": 3}
    assert "budgets differ" in gdrun.compare(["adam", "newton"], on=on).summary["advice"][0]
    assert gdrun.compare(["adam", "newton"], on=on, max_epochs=4).summary["advice"] == []
