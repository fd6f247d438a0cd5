"""Whatever is typed or passed, the outcome is a result that can be stored or an InputError."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gdrun
from gdrun.config import yaml_text
from gdrun.config.arguments import parse_over
from gdrun.config.data import FileData, FormulaData, InlineData, RandomData
from gdrun.config.schema import Config, Expect, Stop

QUICK = {"max_iterations": 2, "engine": "numpy"}
INLINE = {"data": {"x": [1, 2, 3], "y": [2, 4, 7]}, **QUICK}
FORMS = {
    InlineData: INLINE["data"],
    FormulaData: {"samples": 5, "features": {"x": {"uniform": [0, 1]}}, "target": "2x"},
    RandomData: {"samples": 5, "features": 2},
    FileData: {"file": "d.csv"},
}
KEYS = [*Config.model_fields, *(f"stop.{key}" for key in Stop.model_fields)]
KEYS += [*(f"expect.{key}" for key in Expect.model_fields), "optimizer.name", "start.x", "sweep.step_size"]
ODD = [
    *(None, True, 0, -1, 1.5, 1e308, 5e-324, 10**5000, float("nan"), float("inf"), 1j, object(), len),
    *(
        "",
        "x",
        "\0",
        "\ud800",
        "a\nb",
        b"a",
        Path("d.csv"),
        [],
        [[]],
        [None],
        [[1, 2], [3]],
        [10**5000],
        (1, 2),
    ),
    *({}, {1: 2}, {"name": []}, {"x": 1e308}, {1, 2}, range(3), np.float32(0.5), np.int8(3), np.str_("sgd")),
    *(np.array(1.0), np.array([]), np.zeros((2, 2, 2)), np.array(["a", "b", "c"])),
]
WORDS = [
    *"=:,.[]{}'\"#&*!|-? \t\n",
    ": ",
    "<<",
    "null",
    "log:",
    "lin:",
    "0",
    "1",
    "2",
    "1e400",
    "adam",
    "beta",
    "é",
]
SCRAPS = st.lists(st.sampled_from(WORDS) | st.sampled_from(KEYS), max_size=7).map("".join)
SETTINGS = st.builds("{}={}".format, st.sampled_from(KEYS), SCRAPS) | SCRAPS


def assert_storable(work):
    with suppress(gdrun.InputError):
        result = work()
        assert json.loads(json.dumps(result.summary, allow_nan=False))["format"] == 1
        for run in getattr(result, "runs", [result]):
            assert yaml_text.dump(run.record.config)


@pytest.mark.parametrize("base", [INLINE, {"function": "x^2", "start": 1, **QUICK}], ids=["data", "function"])
def test_odd_values_for_every_key(base):
    for key in KEYS:
        for value in ODD:
            assert_storable(lambda k=key, v=value: gdrun.run(base, **{k: v}))


@pytest.mark.parametrize("form", FORMS)
def test_odd_values_for_every_key_of_data(folder, form):
    (folder / "d.csv").write_text("a,b,y\n1,2,3\n2,1,5\n4,4,1\n5,9,2\n")
    for key in form.model_fields:
        for value in ODD:
            assert_storable(lambda k=key, v=value: gdrun.run({"data": FORMS[form] | {k: v}, **QUICK}))


@settings(max_examples=200)
@given(st.lists(SETTINGS, max_size=2))
def test_any_set(overrides):
    assert_storable(lambda: gdrun.run(INLINE, overrides=overrides, **QUICK))


@given(SETTINGS)
def test_any_over(text):
    assert_storable(lambda: gdrun.sweep(INLINE, parse_over([text]), jobs=1))


@given(SETTINGS.map("adam:{}".format) | SCRAPS)
def test_any_contender(text):
    assert_storable(lambda: gdrun.compare(["sgd", text], on=INLINE, jobs=1))


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.builds("{}: {}".format, st.sampled_from(KEYS), SCRAPS) | SCRAPS, max_size=3))
def test_any_text_in_a_config(write, lines):
    assert_storable(lambda: gdrun.run(write("\n".join(lines)), **QUICK))
