"""Advice ends in whole commands, which can be pasted and then help."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gdrun
from gdrun.experiments.advice.options import as_options, typed, untyped
from gdrun.report import shell
from gdrun.report.advice import pieces_of

TOUR = re.findall(
    r"^gdrun (.*)", (Path(__file__).parents[2] / "docs/tour.md").read_text("utf-8"), re.MULTILINE
)
NAMES = [
    "a b",
    "it's",
    'say "hi"',
    "$HOME",
    "$(echo x)",
    "`x`",
    "%PATH%",
    "a&b|c;d>e",
    "!!",
    "2020",
    "房价 (€)",
]
NAMES += ["back\\\\slash\\", "a,b", "^x*", "~", "“x”", "@a", "escaped:~41", "tab\there"]


@pytest.fixture
def typing(call):
    """Run a command line without figures, and give what it printed."""

    def run(line, *more):
        words = [shell.unescaped(word) for word in shlex.split(line)]
        return call(*words, *more, *["--no-plots"] * (words[0] != "check"), exit=(0, 3))

    return run


def commands_in(printed):
    return re.findall(r"^gdrun (.*)", printed.stdout, re.MULTILINE)


def summary_after(typing, command):
    done = typing(command, "--json")
    assert done.exit_code == 0, command
    return json.loads(done.stdout)


@pytest.mark.parametrize("line", TOUR)
def test_every_piece_of_advice_in_the_tour_can_be_pasted_and_helps(typing, line):
    printed = typing(line, "--verbose")
    assert printed.exit_code == 0
    assert len(commands_in(printed)) == len(re.findall("^advice ", printed.stdout, re.MULTILINE))
    for command in commands_in(printed):
        verb, config, *_ = shlex.split(command)
        after = summary_after(typing, command)
        if verb == "run":
            before = gdrun.run(config).summary
            assert after["loss"] < min(before["loss"], before["start_loss"]), command
        else:
            assert after["advice"] == [] and len(after["runs"]) > 1, command


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_advice_wins_over_what_was_typed_or_stored(typing, seed, stored):
    pick = np.random.default_rng([seed, 2]).choice
    settings = [
        f"optimizer={pick(['bgd', 'sgd', 'momentum', 'adam', 'rmsprop'])}",
        f"step_size={pick(['auto', '1e-5', '0.03', '10'])}",
        pick(["max_iterations=30", "max_epochs=3"]),
        pick(["stop.loss=2000", "stop.gradient_norm=50", "schedule=cosine", "seed=1"]),
    ]
    line = f"run {pick(['line', 'scaling'])} -s {' -s '.join(settings)}"
    before = json.loads(typing(line, "--json").stdout)
    shown = before | {"command": None} if stored else before
    for _, command in pieces_of(shown, Path(before["output"]))[:1]:
        after = summary_after(typing, command.removeprefix("gdrun ")) if command else None
        assert not after or after["loss"] < min(before["loss"], before["start_loss"]), (line, command)


def test_a_lifted_cap_does_not_bring_back_the_files_own(typing):
    (command,) = commands_in(typing("run bgd -s max_epochs=500 -s stop.loss=0.02"))
    assert summary_after(typing, command)["loss"] < 1e-12


def test_a_sweeps_advice_keeps_its_other_keys(typing):
    printed = typing("sweep bowl --over step_size=1e-4,1e-3,1e-2 --over start=0,5 -s max_iterations=5")
    (wider,) = (command for command in commands_in(printed) if command.startswith("sweep"))
    after = summary_after(typing, wider)
    assert after["over"]["start"] == [0, 5] and max(after["over"]["step_size"]) == 0.3
    (cure,) = commands_in(typing("sweep bowl --over step_size=2,3 --over start=0,5"))
    assert summary_after(typing, cure)["start_loss"] == 200


def test_like_advice_is_merged_and_a_divergence_comes_first():
    summary = gdrun.compare(["bgd", "mbgd", "diverge"]).summary
    first, merged = (piece.words for piece in pieces_of(summary, None))
    assert first.startswith("diverge: The step 0.02") and merged.startswith("mbgd (likewise bgd): The stop")


def test_a_plugin_goes_with_the_command(cli, folder):
    rule = (
        "import gdrun\n@gdrun.rule()\ndef mine(gradient, state, parameter, t):\n    return gradient, state\n"
    )
    (folder / "my rules.py").write_text(rule)
    printed = cli(
        "compare",
        "mine",
        "--on",
        "bowl",
        "-s",
        "step_size=3",
        "--plugin",
        "my rules.py",
        "--no-plots",
        exit=3,
    )
    (command,) = commands_in(printed)
    assert cli(*shlex.split(command), "--json", "--no-plots").summary["loss"] < 1


def test_what_no_command_could_run_keeps_its_options(folder):
    result = gdrun.run({"function": lambda x: (x @ x, 2 * x), "start": [1]}, step_size=3)
    assert pieces_of(result.summary, Path("out")) == [(result.summary["advice"][0], "")]


@given(
    st.text(), st.dictionaries(st.sampled_from(["data.exclude", "start"]), st.lists(st.text()), min_size=1)
)
def test_options_are_read_back_whatever_the_names(name, settings):
    words = f"{name} -s a=b. is at fault. Try"
    assert untyped(f"{words} {typed(settings)}.") == (words, as_options(settings))


@pytest.mark.parametrize("program", [["sh", "-c"], ["bash", "-c"], ["pwsh", "-NoProfile", "-Command"]])
def test_a_shell_passes_any_name_on_as_text(program):
    if not shutil.which(program[0]):
        pytest.skip(f"there is no {program[0]} on PATH")
    words = [*NAMES, *(f"data.exclude=[{name}]" for name in NAMES)]
    echo = [sys.executable, "-c", "import sys, json; print(json.dumps(sys.argv[1:]))"]
    line = " ".join(map(shell.quoted, [*echo, *words]))
    passed = json.loads(subprocess.check_output([*program, line], timeout=60))
    assert list(map(shell.unescaped, passed)) == words
    # cmd knows only double quotes. It expands % and ! within them, and acts on the rest outside them.
    assert not re.search("[%!]", line) and not re.search(r"[&|<>^()']", re.sub('"[^"]*"', "", line))


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
def test_a_column_with_a_shells_signs_is_left_out_by_the_pasted_command(cli, folder, command):
    name = "cost in $HOME; 100% `it's` $(touch ran)"
    (folder / "my data.csv").write_text(f"a,{name},y\n1,2,1\n2,4,3\n4,8,4\n5,10,7\n")
    (pasted,) = commands_in(cli("run", "my data.csv", "--no-plots"))
    printed = subprocess.check_output(
        f"{shlex.join(command)} {pasted} --json --no-plots", shell=True, timeout=120
    )
    assert json.loads(printed)["data"]["features"] == ["a"] and not (folder / "ran").exists()


def test_outside_an_activated_environment_commands_name_the_program_as_typed(monkeypatch):
    monkeypatch.setattr(sys, "argv", [".venv/bin/gdrun"])
    monkeypatch.setenv("PATH", "")
    assert shell.command_line(["run", "bgd"]) == ".venv/bin/gdrun run bgd"
    monkeypatch.setattr(sys, "argv", ["/somewhere/gdrun/__main__.py"])
    monkeypatch.setattr(sys, "executable", "/somewhere/python3")
    assert shell.command_line(["run", "bgd"]) == "python3 -m gdrun run bgd"
