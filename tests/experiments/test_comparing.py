import threading

import numpy as np
import pytest

import gdrun
from gdrun.experiments import run as running
from gdrun.report import tables

NOISY = {"data": {"samples": 60, "features": 3, "noise": 0.3}, "max_epochs": 4}


def assert_same_trace(one, other):
    assert one.trace.keys() == other.trace.keys()
    for column in one.trace:
        np.testing.assert_array_equal(one.trace[column], other.trace[column])


def names_of(comparison):
    return [run["name"] for run in comparison.summary["runs"]]


@pytest.mark.parametrize(
    ("methods", "on", "alone"),
    [
        (["bgd", "sgd", "mbgd"], None, ["bgd", "sgd", "mbgd"]),
        (
            ["sgd", "momentum:beta=0.5,batch_size=7", {"optimizer": "adam", "step_size": 0.1}],
            NOISY,
            [
                # Beside a numeric step, all start at 0.
                NOISY | {"optimizer": "sgd", "start": 0},
                NOISY | {"optimizer": {"name": "momentum", "beta": 0.5}, "batch_size": 7, "start": 0},
                NOISY | {"optimizer": "adam", "step_size": 0.1},
            ],
        ),
        (
            NOISY | {"compare": ["bgd", {"optimizer": "sgd", "max_iterations": 500, "seed": 3}]},
            None,
            [
                NOISY | {"optimizer": "bgd"},
                NOISY | {"optimizer": "sgd", "max_epochs": None, "max_iterations": 500, "seed": 3},
            ],
        ),
    ],
    ids=["configs", "on", "list"],
)
def test_each_contender_gives_what_it_gives_alone(methods, on, alone):
    for contender, config in zip(gdrun.compare(methods, on=on).runs, alone, strict=True):
        assert_same_trace(contender, gdrun.run(config))


def test_many_contenders_keep_the_engine_that_each_gets_alone():
    config = NOISY | {"optimizer": "sgd", "max_epochs": 100, "stop": {"loss": 1}}
    comparison = gdrun.compare([{"seed": seed} for seed in range(40)], on=config)
    assert comparison.summary["runs"][0]["method"] == gdrun.run(config).summary["method"]


def test_a_contender_overrides_the_command_which_overrides_the_file():
    runs = gdrun.compare(["bgd", "bgd:step_size=0.002"], on="bgd", step_size=0.001).summary["runs"]
    assert [run["settings"] for run in runs] == [{"step_size": 0.001}, {"step_size": 0.002}]


@pytest.mark.parametrize(
    ("first", "change"),
    [
        (NOISY, {"data": NOISY["data"] | {"seed": 1}}),
        (NOISY, {"data": NOISY["data"] | {"validation": 0.2}}),
        (NOISY, {"intercept": False}),
        (NOISY, {"loss": "mse"}),
        (NOISY | {"loss": "huber"}, {"loss": {"name": "huber", "delta": 2}}),
        (NOISY, {"l2": 0.1}),
        (NOISY | {"model": "a * x1", "start": {"a": 1}}, {"model": "a * x2"}),
        ({"function": "x^2", "start": 1}, {"function": "x^4"}),
        ({"function": "x^2", "start": 1}, {"maximize": True}),
        ({"function": lambda x: (x @ x, 2 * x), "start": [1]}, {"function": lambda x: (2 * x @ x, 4 * x)}),
    ],
)
def test_another_problem_is_refused_by_its_key(first, change):
    with pytest.raises(gdrun.InputError, match=rf"differ in {next(iter(change))},.*--on"):
        gdrun.compare([first, first | change])


def test_the_same_problem_may_be_written_differently(folder):
    for name in "ab":
        (folder / f"{name}.csv").write_text("x,y\n1,2\n2,5\n4,7\n")
    assert names_of(gdrun.compare(["a.csv", "b.csv"])) == ["a", "b"]
    pair = [{"function": text, "start": 1, "name": text} for text in ("x^2+1", "x^2 + 1")]
    assert names_of(gdrun.compare(pair)) == ["x^2+1", "x^2 + 1"]


@pytest.mark.parametrize(
    ("methods", "on", "message"),
    [
        ([], None, "nothing to compare"),
        ("bgd", None, "no compare: list"),
        (["rmsprop", "adagrad"], None, "--on"),
        (["adma"], "bgd", "adam"),
        (["adam:lr=1"], "bgd", "step_size"),
        (["adam:step_size"], "bgd", "KEY=VALUE"),
        (["sgd:batch_size=8"], "bgd", "mbgd"),
        (["bgd", "bgd:l2=1"], "bgd", "differ in l2.*sweep"),
        ([3], "bgd", "no contender"),
        (3, None, "not int"),
    ],
)
def test_bad_contenders(methods, on, message):
    with pytest.raises(gdrun.InputError, match=message):
        gdrun.compare(methods, on=on)


def test_namesakes_are_named_by_what_differs():
    methods = ["adam:beta1=0.5,seed=1", "adam:beta1=0.8,seed=1", "sgd", "SGD:name=noisy", "bgd", "bgd"]
    expected = ["adam beta1=0.5", "adam beta1=0.8", "sgd", "noisy", "bgd", "bgd #6"]
    assert names_of(gdrun.compare(methods, on=NOISY)) == expected
    assert names_of(gdrun.compare(["adam", "adam:step_size=1"], on="line")) == ["adam", "adam step_size=1"]
    dicts = [NOISY | {"optimizer": name} for name in ("adam", "sgd")]
    assert names_of(gdrun.compare(dicts)) == ["run optimizer=adam", "run optimizer=sgd"]


@pytest.mark.parametrize("problem", [{"function": "x^2 + 7"}, {"function": "7 - x^2", "maximize": True}])
@pytest.mark.parametrize("record_every", ["auto", 25])
def test_epochs_to_close_follow_the_closed_form(problem, record_every):
    on = problem | {"start": 3, "max_iterations": 100, "record_every": record_every}
    runs = gdrun.compare([{"step_size": step} for step in (0.1, 0.02, 2)], on=on).summary["runs"]
    # The gap shrinks by (1 - 2 step)² in each iteration.
    for run, factor in zip(runs, (0.8, 0.96), strict=False):
        needed = np.ceil(np.log([1e-2, 1e-4, 1e-6]) / np.log(factor**2))
        assert list(run["epochs_to_close"].values()) == [n if n <= 100 else None for n in needed]
    assert set(runs[2]["epochs_to_close"].values()) == {None}


def test_without_an_optimum_the_gap_is_to_the_best_loss_seen():
    comparison = gdrun.compare(["bgd:step_size=0.002", "bgd:step_size=0.02"], on="valleys")
    best = min(run.trace["loss"].min() for run in comparison.runs)
    for run in comparison.runs:
        gaps = run.trace["loss"] - best
        assert run.summary["optimum"] is None
        assert run.summary["epochs_to_close"]["99.99%"] == np.argmax(gaps <= 1e-4 * gaps[0]) > 0


def test_sampled_contenders_close_the_gap_in_epochs_not_iterations():
    (run,) = gdrun.compare(["sgd"], on="sgd").runs
    first = np.argmax(run.trace["gap"] <= 0.01 * run.trace["gap"][0])
    assert run.summary["epochs_to_close"]["99%"] == pytest.approx(first / 1000)


@pytest.mark.parametrize("repeats", [4, 5])
def test_repeats_are_single_seeds_and_report_the_lower_median(repeats):
    config = NOISY | {"optimizer": "sgd", "start": "random", "gradient_noise": 0.1}
    (run,) = gdrun.compare([{"repeats": repeats, "seed": 7}], on=config).runs
    singles = [gdrun.run(config, seed=7 + offset) for offset in range(repeats)]
    losses = [single.summary["loss"] for single in singles]
    assert run.summary["repeats"] == {"count": repeats, "diverged": 0, "losses": losses}
    assert_same_trace(run, singles[np.argsort(losses)[(repeats - 1) // 2]])
    quartiles = np.percentile([single.trace["loss"] for single in singles], [25, 50, 75], axis=0)
    np.testing.assert_allclose(list(vars(run.record.band).values())[2:], quartiles)


def test_diverged_seeds_are_counted():
    config = {"function": "x^4", "start": "random", "step_size": 0.5, "max_iterations": 30}
    diverged = sum(gdrun.run(config, seed=seed).summary["status"] == "diverged" for seed in range(12))
    summary = gdrun.compare(["bgd"], on=config, repeats=12).summary
    assert 0 < diverged == summary["runs"][0]["repeats"]["diverged"] < 12
    cells = {column.heading: column.cells for column in tables.comparison(summary)}
    assert cells["diverged"] == [f"{diverged} of 12"]


def test_unequal_budgets_and_spaces_are_pointed_out():
    def advice(*methods, **settings):
        return " ".join(gdrun.compare(methods, on=NOISY, **settings).summary["advice"])

    assert advice("bgd", "sgd") == ""
    assert "budgets differ (in epochs: bgd 6, sgd 0.1)" in advice("bgd", "sgd", max_iterations=6)
    assert "standardize=true" in advice("bgd", "sgd:step_size=0.01")


def test_an_interrupted_comparison_holds_every_contender():
    watch, calls = gdrun.Watch(), []

    def slope(theta):
        calls.append(theta)
        watch.interrupted = len(calls) > 300
        return float(theta[0]), np.ones(1)

    on = {"function": slope, "start": [0], "step_size": 0.1, "max_iterations": 10**7}
    summary = gdrun.compare(["bgd:max_iterations=5", "adam", "momentum"], on=on, watch=watch).summary
    assert summary["interrupted"]
    assert [run["status"] for run in summary["runs"]] == ["capped", "interrupted", "interrupted"]


@pytest.mark.parametrize(
    "methods", [["sgd", "mbgd"], ["sgd", "mbgd", "momentum:batch_size=1", "adam:batch_size=1"]]
)
def test_no_more_descents_than_jobs_run_at_once(monkeypatch, methods):
    descend, room = running.descend, threading.BoundedSemaphore(4)

    def counted(*arguments):
        assert room.acquire(blocking=False)
        try:
            return descend(*arguments)
        finally:
            room.release()

    monkeypatch.setattr(running, "descend", counted)
    config = {"data": {"samples": 5000, "features": 3}, "repeats": 6, "engine": "compiled"}
    assert len(gdrun.compare(methods, on=config, jobs=4).runs) == len(methods)


def test_a_seed_that_a_signal_kept_from_starting_is_not_counted(monkeypatch):
    watch, descend = gdrun.Watch(), running.descend

    def signalled_before_the_third(problem, methods, *rest):
        watch.interrupted = methods[0].seed == 2
        return descend(problem, methods, *rest)

    monkeypatch.setattr(running, "descend", signalled_before_the_third)
    summary = gdrun.run(NOISY, optimizer="sgd", repeats=4, watch=watch).summary
    assert (summary["status"], summary["repeats"]["count"]) == ("interrupted", 2)
    assert max(summary["repeats"]["losses"]) < summary["start_loss"]
