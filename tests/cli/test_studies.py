import json
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest

import gdrun

PLUGIN = """
import gdrun
print("loading")

@gdrun.rule(states=1)
def heavy_ball(gradient, state, parameter, t, *, beta=0.9):
    velocity = beta * state[0] + gradient
    return velocity, (velocity,)
"""
LONG_SWEEP = ["sweep", "sgd", "--over", "seed=lin:1:300:300", "-s", "engine=numpy", "--no-plots", "--json"]
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def losses(summary):
    return [run["loss"] for run in summary["runs"]]


def test_compare_prints_the_table(cli):
    printed = cli("compare", "bgd", "sgd", "mbgd", "-s", "repeats=3", "--no-plots", "--verbose").stdout
    for word in (
        "batch_size",
        "status",
        "iterations",
        "epochs",
        "gap",
        "seconds",
        "99.9999%",
        "x2",
        "0 of 3",
    ):
        assert word in printed


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("compare bgd bgd:step_size=1 --on bgd", 0),
        ("compare bgd momentum --on bgd -s step_size=1", 3),
        ("compare bgd momentum --on diverge -s step_size=1", 0),
        ("sweep bgd --over step_size=1,2", 3),
        ("sweep bgd --over step_size=1,2 -s expect.loss.max=1", 1),
        ("run bgd -s step_size=1 -s expect.status=converged", 1),
        ("sweep bgd --over step_size=0.01,-1", 2),
    ],
)
def test_exit_codes(cli, folder, arguments, code):
    cli(*arguments.split(), "--no-plots", exit=code)
    assert (folder / "outputs").exists() == (code != 2)


def test_a_failed_gate_is_reported_and_markdown_is_appended(cli, folder):
    gdrun.run("bgd").save("base", plots=False)
    (folder / "job.md").write_text("earlier")
    reports = ["--junit", "reports/junit.xml", "--markdown", "job.md", "--no-plots"]
    done = cli("run", "bgd", "-s", "step_size=0.008", "--baseline", "base", *reports, exit=1)
    assert "baseline.iterations" in done.stdout
    failed = ElementTree.parse(folder / "reports/junit.xml").findall("*/testcase[failure]")
    assert [case.get("name") for case in failed] == ["baseline.iterations"]
    assert (folder / "job.md").read_text(encoding="utf-8").startswith("earlier\n### gdrun: bgd")


def test_a_plugin_works_in_every_command(cli, folder):
    (folder / "mine.py").write_text(PLUGIN)
    options = ["--plugin", "mine.py", "--json"]
    chosen = ["bowl", "-s", "optimizer=heavy_ball", *options]
    loss = gdrun.run("bowl", optimizer="momentum").summary["loss"]
    assert "heavy_ball" in cli("list", *options).stdout
    assert cli("check", *chosen).summary["method"]["optimizer"] == "heavy_ball"
    assert cli("run", *chosen, "--out", "out", "--no-plots").summary["loss"] == loss
    assert losses(cli("compare", "heavy_ball", "--on", *chosen, "--no-plots").summary) == [loss]
    assert losses(cli("sweep", *chosen, "--over", "optimizer.beta=0.9", "--no-plots").summary) == [loss]
    # A stored result opens without the plugin, and never loads it.
    assert gdrun.load("out").summary["loss"] == loss
    assert "heavy_ball" in cli("run", "out/config.yaml", exit=2).stderr


@needs_signals
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_sweep_is_finished_by_the_same_command(cli, command, folder, name, code):
    arguments, journal = [*LONG_SWEEP, "--out", "out", "--overwrite"], folder / "out/journal.jsonl"
    with subprocess.Popen([*command, *arguments], stdout=subprocess.DEVNULL) as process:
        while not (journal.exists() and journal.read_bytes().count(b"\n") > 3):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(getattr(signal, name))
    assert process.returncode == code
    if name == "SIGKILL":
        journal.write_bytes(journal.read_bytes()[:-20])
        kept = json.loads(journal.read_bytes().splitlines()[1])
        with pytest.raises(gdrun.InputError, match="--resume"):
            gdrun.load("out")
    else:
        assert gdrun.load("out").summary["interrupted"]
        kept = gdrun.load("out").summary["runs"][0]
    resumed = cli(*arguments, "--resume", "out").summary
    whole = gdrun.sweep("sgd", {"seed": range(1, 301)}, engine="numpy").summary
    assert (losses(resumed), resumed["best"]) == (losses(whole), whole["best"])
    assert resumed["runs"][0]["seconds"] == kept["seconds"]
    assert not journal.exists()
    thin = gdrun.load("out").record.thin_traces
    assert [thin[index][-1, 2] for index in range(300)] == losses(whole)


def test_resume_cannot_go_to_another_folder(cli):
    assert "Drop --out" in cli(*LONG_SWEEP, "--resume", "a", "--out", "b", exit=2).stderr


@needs_signals
def test_ctrl_c_stores_a_comparison(command, folder):
    # The rule says when the descent is under way.
    telling = "    if t == 900:\n        print('running', flush=True)\n    velocity ="
    (folder / "mine.py").write_text(PLUGIN.replace("    velocity =", telling))
    arguments = "compare heavy_ball adam --on bowl -s max_iterations=1e9 -s engine=numpy"
    arguments += " --plugin mine.py --out out"
    with subprocess.Popen([*command, *arguments.split()], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "running\n"
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 130
    assert [run["status"] for run in gdrun.load("out").summary["runs"]] == ["interrupted"] * 2
