import pytest
from hypothesis import given
from hypothesis import strategies as st

import gdrun
from gdrun.config import yaml_text

CLEAN = """\
description: {}
function: (x - 1)^2
start: {{x: 3}}
optimizer:
  name: momentum
  beta: 0
step_size: 0.25
max_iterations: 2
"""
GERMAN = "Größe der Häuser, für Übungen mit schönen Wänden"
CHINESE = "用梯度下降法求函数的最小值，这是一个简单的例子"
RUSSIAN = "Градиентный спуск для простой функции одной переменной"
# The distance from 1 is halved twice.
END = {"x": 1.5}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("1e-3", 0.001), ("1e4", 10000.0), ("010", 10), ("0o10", 8), ("0x10", 16), (".5", 0.5)],
        *[("true", True), ("FALSE", False), ("~", None), ("", None), ("'1'", "1")],
        *((text, text) for text in ("no", "on", "1:30", "1_000", "2020-01-02", "=")),
    ],
)
def test_scalars_follow_yaml_1_2(text, value):
    found = yaml_text.load(f"key: {text}", "c").value["key"]
    assert (found, type(found)) == (value, type(value))


def test_numbers_may_be_quoted_and_an_empty_value_is_the_default(write):
    method = gdrun.check(write("step_size: '1e-3'\nmax_iterations: 1e4\nseed: 010\noptimizer:\nstop:"))[
        "method"
    ]
    assert [method[key] for key in ("step_size", "max_iterations", "seed", "optimizer")] == [
        1e-3,
        1e4,
        10,
        "bgd",
    ]


def test_anchors_and_merges():
    document = yaml_text.load("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: *a", "c")
    assert document.value["c"] == {"x": 3, "y": 1, "z": 2}
    assert document.value["d"] == {"x": 1, "y": 1}
    assert document.faults == []


@pytest.mark.parametrize(
    ("encoding", "description"),
    [("utf-8-sig", CHINESE), ("utf-16", GERMAN), ("cp1252", GERMAN), ("gbk", CHINESE), ("cp1251", RUSSIAN)],
)
def test_encodings(folder, encoding, description):
    (folder / "c.yaml").write_bytes(CLEAN.format(description).encode(encoding))
    summary = gdrun.run("c.yaml").summary
    assert (summary["description"], summary["parameters"]) == (description, END)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "  # a note\n\n"),
        lambda text: text.replace("\n", " \t\n"),
        lambda text: f"---\n{text}...\n",
        lambda text: text.upper().replace("(X", "(x").replace("{X", "{x"),
        str.rstrip,
    ],
)
def test_other_ways_to_save_the_same_config(folder, change):
    (folder / "c.yaml").write_bytes(change(CLEAN.format("a")).encode())
    assert gdrun.run("c.yaml").summary["parameters"] == END


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stop:\n\tloss: 1", "Line 3 has a tab"),
        ("stop:\n\xa0\xa0loss: 1", "Line 3 has a no-break space"),
        ("seed:\xa01\nrepeats: 1", "Line 2 has a no-break space"),
        ("seed：1", "Line 2 has a full-width colon"),
        ("stop:\n  loss：1", "Line 3 has a full-width colon"),
        ("optimizer: “sgd”", "Line 2 has curly quotes"),
        ("seed:1", "Line 2 has no space after a colon"),
        ("seed = 1", "Line 2 has = after a key"),
        ("```", "Line 2 has a Markdown fence"),
        ("---\nseed: 1", "line 3: a second document"),
        ("seed: !!python/object/apply:os.getpid []", "is not allowed"),
        ("predict: &a [*a]", "needs a finished &a"),
    ],
)
def test_what_breaks_the_yaml_is_named(write, refusal, text, cause):
    assert cause in refusal(write(text))


def test_a_sound_line_is_not_blamed_for_its_neighbour(write, refusal):
    assert (
        refusal(write(f"lr: 1\ndescription: {CHINESE}")) == "c.yaml, line 2: lr: unknown key. Use step_size."
    )


TEXTS = st.text(max_size=12) | st.sampled_from(["1e3", "010", "no", "null", "<<", "1:30", " a", "0o7", "="])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@given(VALUES)
def test_what_is_written_reads_back_the_same(value):
    assert yaml_text.load(yaml_text.dump({"key": value}), "c").value == {"key": value}
    assert yaml_text.load(f"[{yaml_text.dump_value(value)}]", "c").value == [value]
