import numpy as np
import pytest

import gdrun
from gdrun.config import sources
from gdrun.config.arguments import contender_settings, grid_of, parse_setting, set_layer
from gdrun.config.export import export
from gdrun.config.validation import validate

BOWL = "function: x^2 + y^2\n"


def merged(config, *overrides):
    return export(validate(sources.read(config).with_layer(set_layer(overrides))))


@pytest.mark.parametrize(
    ("text", "overrides", "key", "expected"),
    [
        ("step_size: 1", ["step_size=2", "step_size=3"], "step_size", 3),
        ("step_size: 1", ["step_size=null"], "step_size", "auto"),
        ("step_size: 1", ["step_size="], "step_size", "auto"),
        ("name: mine", ["name=null"], "name", "c"),
        ("stop: {loss: 1, gap: 2}", ["stop.loss=3"], "stop", {"loss": 3, "gap": 2}),
        ("stop: {loss: 1, gap: 2}", ["stop={loss: 3}"], "stop", {"loss": 3}),
        ("stop: {LOSS: 1, gap: 2}", ["Stop.Loss=null"], "stop", {"gap": 2}),
        ("stop.loss: 1\nstop: {gap: 2}", [], "stop", {"loss": 1, "gap": 2}),
        ("expect: {loss: {MAX: 1}}", ["expect.loss.max=2"], "expect", {"loss": {"max": 2}}),
        ("expect: {loss: {max: 1}}", ["expect.loss.max=null"], "expect", None),
        ("expect: {parameters: {x: {max: 1}}}", ["expect.parameters.x=null"], "expect", None),
        ("start: {x: 1, intercept: 2}", ["start.x=null"], "start", {"intercept": 2}),
        ("", ["sweep.optimizer.beta=[0.5]"], "sweep", {"optimizer.beta": [0.5]}),
        ("loss: huber", ["loss.delta=2"], "loss", {"name": "huber", "delta": 2}),
        ("max_epochs: 3", ["max_iterations=7"], "max_epochs", None),
        ("max_iterations: 3", ["max_epochs=7"], "max_iterations", None),
        ("max_epochs: 3", ["max_iterations=7", "max_epochs=5"], "max_epochs", 5),
        ("max_epochs: 3", ["max_iterations=null"], "max_epochs", 3),
    ],
)
def test_set_over_the_file(write, text, overrides, key, expected):
    assert merged(write(text), *overrides).get(key) == expected


@pytest.mark.parametrize(
    ("text", "overrides", "options", "batch_size"),
    [
        ("optimizer: {name: momentum, beta: 0.5}", ["optimizer=nesterov"], {"beta": 0.9}, "full"),
        ("optimizer: {name: momentum, beta: 0.5}", ["optimizer.name=nesterov"], {"beta": 0.9}, "full"),
        ("optimizer: {name: momentum, beta: 0.5}", ["optimizer.beta=null"], {"beta": 0.9}, "full"),
        ("optimizer: adam", ["optimizer.beta=0.5", "optimizer=momentum"], {"beta": 0.5}, "full"),
        ("optimizer: sgd", ["optimizer=momentum"], {"beta": 0.9}, "full"),
        ("optimizer: mbgd\nbatch_size: 2", ["optimizer=momentum"], {"beta": 0.9}, 2),
        ("optimizer: mbgd\nbatch_size: 2", ["optimizer=sgd"], {}, 1),
        ("optimizer: mbgd\nbatch_size: 2", ["optimizer=bgd"], {}, "full"),
        ("optimizer: sgd", ["batch_size=3", "optimizer=mbgd"], {}, 3),
    ],
)
def test_naming_an_optimizer_drops_what_the_earlier_one_brought(write, text, overrides, options, batch_size):
    method = gdrun.check(write(text), overrides=overrides)["method"]
    assert (method["options"], method["batch_size"]) == (options, batch_size)


@pytest.mark.parametrize("optimizer", ["bgd", "sgd"])
def test_a_contradicting_batch_size_points_to_mbgd(write, refusal, optimizer):
    assert "Use optimizer: mbgd" in refusal(write(f"optimizer: {optimizer}"), "batch_size=2")


def test_a_contender_and_a_sweep_point_come_after_set(write):
    config, overrides = write("step_size: 0.001\nmax_epochs: 1"), ["step_size=0.002", "max_epochs=2"]
    compared = gdrun.compare(["bgd", "sgd:step_size=0.003,max_iterations=11"], on=config, overrides=overrides)
    assert [(run["step_size"], run["iterations"]) for run in compared.summary["runs"]] == [
        (0.002, 2),
        (0.003, 11),
    ]
    swept = gdrun.sweep(config, {"step_size": "0.004,0.005"}, overrides=overrides, jobs=1)
    assert [run["step_size"] for run in swept.summary["runs"]] == [0.004, 0.005]


@pytest.mark.parametrize("start", ["4", "[3, 4]", "{x: 3, y: 4}"])
def test_changing_one_start_keeps_the_others(write, start):
    assert merged(write(f"{BOWL}start: {start}", data=False), "start.x=1")["start"] == {"x": 1, "y": 4}


def test_a_start_without_names_is_never_dropped_silently(write, refusal):
    assert "Give the whole start" in refusal(write("start: [3, 4]"), "start.x=1")


def test_a_data_file_is_relative_to_where_it_was_written(folder):
    (folder / "sub").mkdir()
    (folder / "sub/c.yaml").write_text("data: {file: d.csv}")
    assert merged("sub/c.yaml")["data"]["file"] == str(folder / "sub/d.csv")
    assert merged("sub/c.yaml", "data.file=d.csv")["data"]["file"] == str(folder / "d.csv")


def test_a_name_is_looked_up_here_then_in_configs_then_among_the_bundled(folder):
    assert gdrun.check("sgd")["source"] == "bundled config sgd"
    (folder / "configs").mkdir()
    for path in (folder / "configs/sgd.yaml", folder / "sgd.yaml"):
        path.write_text(f"{BOWL}start: 1")
        assert folder / gdrun.check("sgd")["source"] == path


def test_python_values_stand_for_their_plain_kind_and_stay_untouched():
    config = {"function": "x^2 + y^2", "start": (np.float32(1), np.array(2)), "stop": {"loss": 1}}
    settings = {"optimizer": np.str_("momentum"), "max_iterations": np.int8(0), "stop.loss": 2}
    result = gdrun.run(config, **settings)
    assert result.summary["parameters"] == {"x": 1, "y": 2}
    assert type(result.config["optimizer"]["name"]) is str
    assert config["stop"] == {"loss": 1}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, text) for text in ("#rooms", "`a b`^2", "-x^2", "y = 2x", "C:/a #1.csv", *",|\t ?-;*")),
        ("1e-3", 0.001),
        ("'1'", "1"),
        ("[1, a]", [1, "a"]),
        ("{a: [1]}", {"a": [1]}),
        ("a: 1", {"a": 1}),
    ],
)
def test_the_value_of_set(text, value):
    assert parse_setting(f"key={text}", "--set") == ("key", value)


def test_contenders_and_grids_on_one_line():
    assert contender_settings("adam:beta1=0.5,start=[1,2]") == {
        "optimizer": "adam",
        "optimizer.beta1": 0.5,
        "start": [1, 2],
    }
    assert grid_of({"a": "log:1e-3:1:4", "b": "lin:0:0.3:4", "c": "[1,2],x"}) == {
        "a": [0.001, 0.01, 0.1, 1],
        "b": [0, 0.1, 0.2, 0.3],
        "c": [[1, 2], "x"],
    }
