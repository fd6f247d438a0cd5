import csv
from collections import Counter

import numpy as np
import pytest

import gdrun
from gdrun.experiments import executors


def tuned(methods, on, **options):
    return gdrun.compare(methods, on=on, tune=True, engine="numpy", **options)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
@pytest.mark.parametrize("optimizer", ["bgd", "nesterov:beta=0.3", "adagrad"])
def test_the_step_is_within_a_factor_of_two_of_a_dense_scan(optimizer, scale):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 3)) * [1, 0.5, 0.2] * scale
    y = x @ [1, 2, 3] / scale + 0.1 * rng.normal(size=40)
    steps = np.geomspace(1e-12, 1e12, 2000)[:, None]
    theta, memory = np.zeros((2, len(steps), 3))
    with np.errstate(all="ignore"):
        for _ in range(8):
            direction = (theta @ x.T - y) @ x / 40
            if optimizer == "adagrad":
                memory += direction**2
                direction = direction / (np.sqrt(memory) + 1e-10)
            elif optimizer != "bgd":
                memory = 0.3 * memory + direction
                direction = direction + 0.3 * memory
            theta = theta - steps * direction
        best = steps[np.nanargmin(((theta @ x.T - y) ** 2).mean(axis=1)), 0]
    on = {"data": {"x": x, "y": y}, "intercept": False, "step_size": 1, "max_iterations": 8}
    assert 0.5 < tuned([optimizer], on).summary["runs"][0]["step_size"] / best < 2


def test_the_range_widens_to_a_step_far_from_the_first_guess():
    # So steep at the start that `auto` is tiny, while one step of 0.5 would solve for y.
    on = {"function": "1e7 * x^2 + y^2", "start": {"x": 0, "y": 1}, "step_size": 1, "max_iterations": 3}
    assert 0.25 < tuned(["bgd"], on).summary["runs"][0]["step_size"] < 1


def test_ascent_is_tuned_upward():
    on = {"function": "5 - 10x^2", "maximize": True, "start": 1, "max_iterations": 2}
    assert tuned(["bgd"], on).summary["runs"][0]["step_size"] == pytest.approx(0.05, rel=0.2)


def test_among_steps_that_all_reach_the_optimum_the_quickest_wins():
    on = {"function": "(x - 0.3)^2 + 1", "start": 1, "max_iterations": 200}
    assert 0.4 < tuned(["bgd"], on).summary["runs"][0]["step_size"] < 0.6


def test_trials_are_fair_and_stored(folder, monkeypatch):
    seen, execute = [], executors.execute_together

    def spy(plans, *rest):
        seen.extend(plans)
        return execute(plans, *rest)

    monkeypatch.setattr(executors, "execute_together", spy)
    on = {"data": {"samples": 12, "features": 2, "noise": 0.1}, "max_epochs": 2, "seed": 4, "repeats": 2}
    comparison = tuned(["sgd", "adam", "bgd:step_size=backtracking"], on)
    trials, reported = seen[:-3], seen[-3:]
    allowance = Counter(plan.config.name for plan in trials)
    assert allowance["sgd"] == allowance["adam"] > allowance["bgd"] == 0
    assert reported[2].method.step == "backtracking"
    assert all(plan.config.seed > 5 and plan.config.max_epochs == 2 for plan in trials)
    assert all(plan.config.seed == 4 for plan in reported)
    with (comparison.save("out", plots=False) / "trials.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert Counter(row["name"] for row in rows) == allowance
    best = min((row for row in rows if row["name"] == "sgd" and row["loss"]), key=lambda r: float(r["loss"]))
    assert float(best["step_size"]) == comparison.summary["runs"][0]["step_size"]
    assert gdrun.run("out/sgd/config.yaml").summary["loss"] == comparison.summary["runs"][0]["loss"]


def test_standardize_stays_as_it_was():
    runs = tuned(["bgd", "bgd:step_size=1e-5"], "scaling", standardize=None, max_iterations=5).summary["runs"]
    assert [run["method"]["standardize"] for run in runs] == [True, False]
    assert runs[0]["step_size"] > 100 * runs[1]["step_size"]


def test_validation_rows_do_not_steer_it():
    data = {"samples": 30, "features": 10, "noise": 3, "validation": 0.5}
    summary = tuned(["bgd"], {"data": data, "max_iterations": 10}).summary
    assert summary["runs"][0]["loss"] == min(trial["loss"] or np.inf for trial in summary["trials"])


def test_an_interruption_keeps_only_whole_trials():
    watch, calls = gdrun.Watch(), []

    def bowl(theta):
        calls.append(theta)
        watch.interrupted = len(calls) > 400
        return float(theta @ theta), 2 * theta

    summary = tuned(["adam"], {"function": bowl, "start": [1], "max_iterations": 20}, watch=watch).summary
    assert summary["interrupted"]
    assert summary["trials"]
    assert "interrupted" not in {trial["status"] for trial in summary["trials"]}
