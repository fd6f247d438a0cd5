import csv
import gc
import itertools
import json

import numpy as np
import pytest

import gdrun
from gdrun.experiments import cache, executors, grid
from gdrun.results.trace import Trace

NOISY = {"data": {"samples": 40, "features": 3, "noise": 0.5}, "max_epochs": 3}
STEPS = {"step_size": "log:1e-4:1e-2:6"}


def numbers(result):
    return [{**run, "seconds": None, "output": None} for run in result.summary["runs"]]


class Impatient(gdrun.Watch):
    """Interrupts a sweep after about three runs."""

    def advance(self, runs):
        super().advance(runs)
        self.interrupted = self.stage == "sweeping" and self.fraction > 0.5


def test_any_keys_are_swept_and_the_first_varies_slowest():
    over = {
        "optimizer": ["momentum", "rmsprop"],
        "optimizer.beta": "lin:0:0.5:2",
        "start": "1,[1,2,3,4]",
        "data.noise": np.array([0, 1]),
    }
    points = itertools.product(["momentum", "rmsprop"], [0, 0.5], [1, [1, 2, 3, 4]], [0, 1])
    for run, point in zip(gdrun.sweep(NOISY, over).summary["runs"], points, strict=True):
        name, beta, start, noise = point
        assert run["settings"] == dict(zip(over, point, strict=True))
        alone = {"optimizer": {"name": name, "beta": beta}, "data": NOISY["data"] | {"noise": noise}}
        assert run["parameters"] == gdrun.run(NOISY | alone, start=start).summary["parameters"]


def test_the_grid_of_a_config_gives_way_to_over():
    assert gdrun.sweep("valleys").summary["over"] == {"start": list(np.linspace(-2, 2, 9))}
    assert gdrun.sweep("valleys", {"step_size": "log:1e-4:1e-2:3"}).summary["over"] == {
        "step_size": [1e-4, 1e-3, 1e-2]
    }


@pytest.mark.parametrize(
    ("config", "over", "best"),
    [
        ("bowl", {"step_size": [0.001, 0.1, 0.01]}, 1),
        (
            {"function": "-x^2", "maximize": True, "start": 1, "max_iterations": 3},
            {"step_size": [0.1, 0.4]},
            1,
        ),
        ({"function": "x^2", "start": 1, "step_size": 0.5}, {"max_iterations": [9, 2, 5]}, 1),
        # The run that leaves the domain has the lower loss.
        ({"function": "sqrt(x)", "start": 1, "step_size": 0.1}, {"max_iterations": [100, 1]}, 1),
    ],
    ids=["loss", "maximize", "tie", "diverged"],
)
def test_best(config, over, best):
    result = gdrun.sweep(config, over)
    assert result.summary["best"] == best
    assert result.best.trace["loss"][-1] == result.summary["runs"][best]["loss"]


def test_losses_that_differ_only_by_rounding_tie():
    summary = gdrun.sweep("line", {"step_size": "lin:0.3:1.2:10"}, max_iterations=None).summary
    assert {run["status"] for run in summary["runs"]} == {"converged"}
    assert summary["best"] == np.argmin([run["epochs"] for run in summary["runs"]])


def test_held_out_rows_decide_where_there_are_some():
    config = {"data": {"samples": 30, "features": 12, "noise": 3, "validation": 0.5}}
    summary = gdrun.sweep(config, {"l2": [0, 1, 1000]}).summary
    assert summary["best"] == np.argmin([run["validation_loss"] for run in summary["runs"]]) != 0
    assert "validation" in summary["reason"]


@pytest.mark.parametrize(
    ("config", "over", "reason"),
    [
        ("bgd", {"step_size": [1, 2]}, "every run diverged"),
        (NOISY, {"data.seed": [0, 1]}, "differ in data"),
        (NOISY, {"data.validation": [0.2, 0.5]}, "differ in data"),
        (NOISY, {"loss": ["mse", "half_mse"]}, "differ in loss"),
        (NOISY | {"loss": "huber"}, {"loss.delta": [1, 2]}, "differ in loss"),
        (NOISY, {"l2": [0, 1]}, "differ in l2"),
        ("bowl", {"function": ["x^2 + y^2", "x^2 + y^2 - 1"]}, "differ in function"),
    ],
)
def test_no_best_comes_with_the_reason(config, over, reason):
    result = gdrun.sweep(config, over)
    assert result.summary["best"] is result.best is None
    assert reason in result.summary["reason"]


def test_an_edge_and_mixed_spaces_are_pointed_out():
    assert "edge of the range" in gdrun.sweep("bowl", STEPS).summary["advice"][0]
    assert "standardize=true" in gdrun.sweep(NOISY, {"step_size": "auto,0.1"}).summary["advice"][0]


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({"step_size": [0.1, -1]}, "step_size"),
        ({"start": [1, [1, 2, 3]]}, "start"),
        ({"start": [1, 1e200]}, r"At start=1e\+200.*not finite"),
        ({"lr": [0.1]}, "step_size"),
        ({"step_size": []}, "no values"),
        ({"step_size": "log:0:1:3"}, "above 0"),
        ({"seed": "lin:1:1000:1000", "step_size": "lin:1:2:101"}, "100,000"),
        ("step_size=0.1", "must map keys"),
        (None, "nothing to sweep"),
    ],
)
def test_a_bad_point_stops_the_sweep_before_any_run(folder, over, message):
    watch = gdrun.Watch()
    with pytest.raises(gdrun.InputError, match=message):
        gdrun.sweep("bowl", over, destination=gdrun.Destination(), watch=watch)
    assert not watch.has_results
    assert not list(folder.iterdir())


def test_the_folder_holds_a_row_per_run_and_replays(folder):
    over = {"description": ["=1+1", '@a, "b"'], "start": [-1, 2]}
    result = gdrun.sweep(NOISY | {"optimizer": "sgd"}, over, destination=gdrun.Destination("out"))
    with (folder / "out/runs.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["description"] for row in rows[::2]] == ["'=1+1", '\'@a, "b"']
    assert [row["start"] for row in rows[:2]] == ["-1", "2"]
    assert [float(row["loss"]) for row in rows] == [run["loss"] for run in result.summary["runs"]]
    gdrun.run("out/best/config.yaml", destination=gdrun.Destination("again"))
    assert (folder / "again/trace.csv").read_bytes() == (folder / "out/best/trace.csv").read_bytes()


@pytest.mark.parametrize(
    "over",
    [
        {"optimizer": ["adam", "sgd"], "step_size": ["auto", 0.01]},
        {"batch_size": ["full", 4], "max_iterations": [3, 5]},
        {"data.noise": [0, 1]},
    ],
)
def test_the_stored_config_repeats_the_sweep(folder, over):
    first = gdrun.sweep(NOISY, over, destination=gdrun.Destination("out")).summary["runs"]
    again = gdrun.sweep("out/config.yaml").summary["runs"]
    assert [run["parameters"] for run in again] == [run["parameters"] for run in first]


def test_data_is_built_once_and_finished_traces_are_dropped(monkeypatch):
    def traces():
        return sum(type(thing) is Trace for thing in gc.get_objects())

    class Census(gdrun.Watch):
        held = None

        def advance(self, runs):
            super().advance(runs)
            if self.stage == "sweeping" and self.fraction > 0.9 and self.held is None:
                self.held = traces()

    built, build = [], cache._dataset
    monkeypatch.setattr(cache, "_dataset", lambda config: built.append(1) or build(config))
    before, census = traces(), Census()
    gdrun.sweep(NOISY, {"step_size": "log:1e-3:0.1:15", "l2": [0, 1]}, watch=census)
    assert len(built) == 1
    assert census.held <= before + 3


@pytest.mark.parametrize("optimizer", ["sgd", "momentum"])
def test_results_depend_neither_on_jobs_nor_on_the_runs_beside_them(optimizer):
    data = {"samples": 20_000, "features": 5, "noise": 1}
    config = {"data": data, "optimizer": optimizer, "batch_size": 1, "max_epochs": 5, "engine": "compiled"}
    config |= {"repeats": 2, "stop": {"gap": 1e-3}}
    over = {"seed": [0, 5], "step_size": "log:1e-6:3:9"}
    one, many = (gdrun.sweep(config, over, jobs=jobs) for jobs in (1, 4))
    assert numbers(one) == numbers(many)
    assert {run["status"] for run in numbers(one)} == {"capped", "converged", "diverged"}
    for run in numbers(one):
        alone = gdrun.run(config, **run["settings"]).summary
        assert all(run[key] == alone[key] for key in ("status", "iterations", "parameters", "repeats"))


@pytest.mark.parametrize("steps", ["log:1e-4:1e-2:6", "log:1e-2:1e-4:6"], ids=["best last", "best first"])
def test_a_resumed_sweep_equals_a_whole_one(folder, steps):
    over = {"step_size": steps}
    whole = gdrun.sweep("sgd", over, destination=gdrun.Destination("whole"))
    part = gdrun.sweep("sgd", over, destination=gdrun.Destination("out"), watch=Impatient()).summary
    assert part["interrupted"]
    assert 0 < len(part["runs"]) < 6
    for _ in range(2):  # the second time there is nothing left to do
        resumed = gdrun.sweep("sgd", over, resume="out")
        assert numbers(resumed) == numbers(whole) == numbers(gdrun.load("out"))
        assert resumed.summary["runs"][0]["seconds"] == part["runs"][0]["seconds"]
        assert not resumed.summary["interrupted"]
        assert (folder / "out/best/trace.csv").read_bytes() == (folder / "whole/best/trace.csv").read_bytes()


def test_a_resume_that_is_interrupted_while_redoing_the_best_can_be_opened(folder):
    class Late(gdrun.Watch):
        def begin(self, stage, runs=0):
            self.interrupted |= "best" in stage

    gdrun.sweep("bowl", STEPS, destination=gdrun.Destination("out"))
    gdrun.sweep("bowl", STEPS, resume="out", watch=Late())
    assert gdrun.load("out").summary["interrupted"]
    assert gdrun.sweep("bowl", STEPS, resume="out").best is not None


def test_resume_refuses_what_has_changed(folder, monkeypatch):
    def resume(file="a.csv", optimizers=("bgd", "adam"), **settings):
        config = {"data": {"file": file}, "max_epochs": 2, "batch_size": 2} | settings
        return gdrun.sweep(config, {"optimizer": list(optimizers)}, resume="out")

    for name, last in (("a", 7), ("moved", 7), ("changed", 8)):
        (folder / f"{name}.csv").write_text(f"x,y\n1,2\n2,5\n3,4\n5,{last}\n")
    config = {"data": {"file": "a.csv"}, "max_epochs": 2, "batch_size": 2}
    gdrun.sweep(config, {"optimizer": ["bgd", "adam"]}, destination=gdrun.Destination("out"))
    stored = (folder / "out/summary.json").read_bytes()
    changes = [
        ({"file": "changed.csv"}, "data"),
        ({"seed": 1}, "settings"),
        ({"optimizers": ["adam", "bgd"]}, "settings"),
        # The first point does not use the batch size.
        ({"batch_size": 3}, "settings"),
    ]
    for change, what in changes:
        with pytest.raises(gdrun.InputError, match=rf"differs from it in {what}\."):
            resume(**change)
    with monkeypatch.context() as patch, pytest.raises(gdrun.InputError, match=r"in version\."):
        patch.setattr(grid, "__version__", "0.0.0")
        resume()
    assert (folder / "out/summary.json").read_bytes() == stored
    assert numbers(resume("moved.csv"))[1]["loss"] == json.loads(stored)["runs"][1]["loss"]


def test_only_a_sweep_can_be_resumed(folder):
    gdrun.run("bowl", destination=gdrun.Destination("run"))
    for name, message in (("run", "not that of a sweep"), ("nowhere", "no such folder")):
        with pytest.raises(gdrun.InputError, match=message):
            gdrun.sweep("bowl", STEPS, resume=name)
    assert gdrun.load("run").summary["name"] == "bowl"


def test_with_repeats_the_median_validation_loss_ranks():
    data = {"samples": 60, "features": 3, "noise": 1, "validation": 0.3}
    config, steps = {"data": data, "optimizer": "sgd", "max_epochs": 1}, [0.1, 0.12, 0.14, 0.16, 0.18]
    alone = [
        [gdrun.run(config, step_size=step, seed=seed).summary["validation_loss"] for seed in range(5)]
        for step in steps
    ]

    summary = gdrun.sweep(config, {"step_size": steps}, repeats=5).summary

    assert [run["repeats"]["validation_losses"] for run in summary["runs"]] == alone
    assert summary["best"] == min(range(5), key=lambda index: sorted(alone[index])[2])


@pytest.mark.parametrize(
    ("settings", "over"),
    [
        ({"optimizer": "mbgd", "batch_size": 2, "max_epochs": 3}, {"optimizer": ["sgd", "adam"]}),
        ({"max_iterations": 7}, {"max_epochs": [2, None]}),
        ({"optimizer": {"name": "adam", "beta1": 0.5}}, {"optimizer.beta2": [0.9, None]}),
        ({"start": {"x": 1}}, {"model": ["linear"], "start.x": [2, 3]}),
        ({}, {"data.file": ["a.csv", "b.csv"]}),
        ({"data": {"x": np.arange(20_000.0), "y": np.arange(20_000.0) % 7}}, {"max_epochs": [1, 2]}),
    ],
)
def test_the_stored_config_repeats_points_that_change_other_keys(folder, settings, over):
    (folder / "a.csv").write_text("x,y\n1,2\n2,5\n4,7\n7,9\n")
    (folder / "b.csv").write_text("x,y\n1,3\n2,4\n4,9\n7,8\n")
    first = gdrun.sweep({"data": {"file": "a.csv"}, "max_iterations": 5} | settings, over)
    again = gdrun.sweep(first.save("out", plots=False) / "config.yaml")
    for old, new in zip(first.summary["runs"], again.summary["runs"], strict=True):
        assert (new["method"], new["loss"]) == (old["method"], old["loss"])


def test_the_first_to_meet_the_stop_rule_is_best_though_another_overshot_it():
    summary = gdrun.sweep("bgd", {"step_size": [0.017, 0.018]}).summary
    first, second = summary["runs"]
    assert first["epochs"] < second["epochs"] and first["loss"] > second["loss"]
    assert summary["best"] == 0


def test_runs_that_differ_only_in_their_step_share_a_loop(monkeypatch):
    sizes, execute = [], executors.execute_together
    monkeypatch.setattr(
        executors, "execute_together", lambda plans, *more: sizes.append(len(plans)) or execute(plans, *more)
    )
    config = {"data": {"samples": 20_000, "features": 5}, "optimizer": "sgd", "engine": "compiled"}
    gdrun.sweep(config, {"step_size": "log:1e-4:1e-2:8"}, max_epochs=5, jobs=1)
    assert sum(sizes) == 8 and max(sizes) == 4
