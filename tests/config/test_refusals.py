import json
import re

import numpy as np
import pytest

import gdrun
from gdrun.config import sources, yaml_text
from gdrun.config.export import json_schema


def test_all_faults_come_at_once_with_their_lines(write, refusal):
    lines = {
        "data:": None,
        "  x: [1, 2]": None,
        "  y: [1, 2]": None,
        "  samples: 3": "does not apply to inline data",
        "learning_rate: 3": "Use step_size",
        "normalize: true": "Use standardize",
        "maximize: true": "applies only to a function",
        "stop:": None,
        "  los: 1": "Did you mean loss?",
        "seed: 1": None,
        "seed: 2": "already set on line 10",
        "sampling: ciclic": "Did you mean cyclic?",
    }
    found = refusal(write("\n".join(lines), data=False), "repeats=0").splitlines()
    expected = [(f"c.yaml, line {at}: ", fix) for at, fix in enumerate(lines.values(), start=1) if fix]
    for message, (place, fix) in zip(found, [*expected, ("--set: repeats", "from 1 up")], strict=True):
        assert message.startswith(place) and fix in message


def test_the_faults_of_all_contenders_come_at_once(write, refusal):
    message = refusal(write("compare:\n  - {step_size: -1}\n  - sgd\n  - adm\n  - {lr: 1}"))
    assert re.findall(r"line (\d)", message) == ["3", "5", "6"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("step_size: true", "not true"),
        ("step_size: .nan", "not nan"),
        ("step_size: 0,1", "decimal point"),
        ("max_iterations: 1.5", "whole number"),
        ("intercept: no", "true or false"),
        ("seed: 1\nSEED: 2", "set twice"),
        ("stop: {loss: 1, LOSS: 2}", "twice"),
        ("stop: 1", "a mapping such as {loss: 0.01}"),
        ("stop: {patience: 3}", "only with stop.loss_change"),
        ("stop: {step_size: 1}", "belongs at the top level"),
        ("noise: 1", "belongs under data"),
        ("optimizer: {name: adam, beta: 0.5}", "adam has no option beta"),
        ("optimizer: {name: momentum, beta: 1}", "not including, 1"),
        ("schedule: exponential", "needs rate"),
        ("optimizer: adam\nstep_size: exact", "does not go with optimizer adam"),
        ("model: a * x\nstart: {a: 1}\nintercept: true", "only to a linear model"),
        ("model: a * x", "needs a start"),
        ("function: x^2\nstart: 1", "not both"),
        ("expect: {loss: {near: 1}}", "together with within"),
        ("expect: {parameters: {z: {max: 1}}}", "no parameter z"),
        ("description: [draft]", "in quotes"),
        ("sweep: {lr: [1, 2]}", "Use step_size"),
    ],
)
def test_a_bad_setting_is_explained(write, refusal, text, words):
    assert words in refusal(write(text))


@pytest.mark.parametrize(
    "text", ["loss: mse", "l2: 1", "intercept: true", "standardize: true", "predict: [1]"]
)
def test_keys_of_data_do_not_apply_to_a_function(write, refusal, text):
    message = refusal(write(f"function: x^2\nstart: 1\n{text}", data=False))
    assert f"line 3: {text.partition(':')[0]}: applies only to" in message


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("step_size", "KEY=VALUE"),
        ("stop..loss=1", "KEY=VALUE"),
        ("stop={loss:1}", "a space after each colon"),
        ("start=[1,", "not valid YAML"),
        ("lr=null", "Use step_size"),
        ("stop.los=null", "Did you mean loss?"),
        ("data={file: a.csv, features: []}", "at least one feature"),
    ],
)
def test_a_bad_set_is_explained(write, refusal, setting, words):
    assert words in refusal(write(), setting)


def test_a_config_that_is_absent_or_empty(write, refusal):
    assert "Did you mean rosenbrock?" in refusal("rosenbrok")
    assert "There is no file nope.yaml" in refusal("nope.yaml")
    assert "holds no `key: value` lines" in refusal(write("# nothing", data=False))


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))
PAST_A_LIMIT = {
    "size": ("#" * 10_000_001, "limit of 10 MB"),
    "depth": ("predict: " + "[" * 40 + "]" * 40, "limit of 32"),
    "great depth": ("predict: " + "[" * 5000 + "]" * 5000, "limit of 32"),
    "aliases": (ALIASES, "limit of 1,000,000 values"),
    "formula length": ("start: 1\nfunction: x" + " + x" * 2500, "10,000"),
    "formula depth": ("start: 1\nfunction: " + "(" * 101 + "x" + ")" * 101, "100"),
    "variables": ("start: 1\nfunction: " + " + ".join(f"x{n}" for n in range(501)), "500"),
    "sweep": ("start: 1\nfunction: x^2\nsweep: {start: 'lin:0:1:1001', seed: 'lin:1:100:100'}", "100,000"),
    "data": ("data: {samples: 1e13, features: 10}", "TB of memory"),
    "trace": ("start: 1\nfunction: x^2\nmax_iterations: 1e13\nrecord_every: 1", "TB of memory"),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_limit_is_named(write, refusal, limit):
    text, words = PAST_A_LIMIT[limit]
    assert words in refusal(write(text, data=False))


def test_a_flood_of_faults_and_of_text_gives_a_short_message(write, refusal):
    keys = "".join(f"key{n}: 1\n" for n in range(20_000))
    message = refusal(write(f"name: &a {'x' * 100_000}\ndescription: [{'*a,' * 100_000}]\n{keys}"))
    assert len(message) < 10_000 and "there may be more" in message


def test_a_masked_cell_is_no_number(refusal):
    assert "data.x" in refusal({"data": {"x": list(np.ma.masked_equal([1, 2, 9], 9)), "y": [1, 2, 3]}})


def test_a_setting_that_holds_itself(refusal):
    endless = []
    endless.append(endless)
    assert "holds itself" in refusal("bowl", start=endless)
    with pytest.raises(gdrun.InputError, match="holds itself"):
        gdrun.sweep("bowl", {"start": endless})


def test_the_editor_schema_accepts_the_bundled_configs_and_no_misspelling():
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads(json.dumps(json_schema()))
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for name, path in sources.bundled().items():
        validator.validate(yaml_text.load(path.read_text(encoding="utf-8"), name).value)
    for wrong in ({"lr": 1}, {"step_size": -1}, {"stop": {"los": 1}}, {"data": {"samples": 3}}):
        assert not validator.is_valid(wrong)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("start: [1, 2, 3]", "start"),
        ("start.q: 1", "start"),
        ("predict: [[1, 2]]", "predict"),
        ("expect: {parameters: {q: {max: 1}}}", "expect.parameters"),
    ],
)
def test_a_fault_that_only_the_data_shows_has_its_line(write, text, key):
    config = write(f"{text}\ncompare: [bgd, sgd]\nsweep: {{seed: [1, 2]}}")
    for command in (gdrun.check, gdrun.run, gdrun.compare, gdrun.sweep):
        with pytest.raises(gdrun.InputError, match=rf"c\.yaml, line 2: {key}: "):
            command(config)


@pytest.mark.parametrize("key", ["k{}", "k{}.a", "stop.k{}", "optimizer.k{}", "expect.parameters.k{}.max"])
def test_very_many_wrong_keys_get_a_short_refusal(write, refusal, key):
    message = refusal(write("optimizer: adam\n" + "".join(f"{key.format(n)}: 1\n" for n in range(5000))))
    assert message.startswith("c.yaml, line ") and "k0" in message and len(message) < 10_000


@pytest.mark.parametrize("start", [1, [1, 2], "random"])
def test_two_names_run_together_are_not_taken_for_a_third(start):
    with pytest.raises(gdrun.InputError, match=r"x\*y"):
        gdrun.check({"function": "x^2 + xy + y^2", "start": start})
    assert gdrun.check({"function": "x^2 + xy^2 + y^2", "start": [1, 2, 3]})["optimum"]["unique"]
