"""Signals, a kill, a full disk and a cap on memory, against the real process."""

import os
import signal
import subprocess
import sys

import pytest

import gdrun

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")

QUICK = ("--no-plots", "--out", "out")


def capped(limit, size):
    return lambda: resource.setrlimit(limit, (size, size))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def patched(setup):
    """The start of a gdrun command line that runs `setup` first."""
    return [sys.executable, "-c", f"import os, signal\n{setup}\nfrom gdrun.cli import main\nmain()"]


ANNOUNCE_THE_DESCENT = """
from gdrun.experiments.watch import Watch
Watch.advance = lambda watch, runs: runs and os.write(2, b"under way\\n")
"""
DIE_AT_THE_SUMMARY = """
from gdrun.results.store import saving
saving._write_summary = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize(("engine", "number"), [("numpy", signal.SIGINT), ("compiled", signal.SIGTERM)])
def test_a_signal_stores_what_was_done(folder, engine, number):
    endless = ["-s", "max_iterations=1e12", "-s", "stop=null", "-s", f"engine={engine}"]
    arguments = [*patched(ANNOUNCE_THE_DESCENT), "run", "sgd", *endless, "--out", "out"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert b"under way\n" in process.stderr
            process.send_signal(number)
            printed, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 128 + number and b"Interrupted after" in printed
    result = gdrun.load("out")
    assert result.summary["status"] == "interrupted" and result.trace["iteration"][-1] > 0
    with pytest.raises(gdrun.InputError, match="was interrupted"):
        gdrun.run("sgd", baseline="out")


def test_a_kill_while_writing_harms_no_result_and_the_next_run_tidies_up(cli, folder):
    before = contents(gdrun.run("bowl").save("out", plots=False))
    killed = subprocess.run([*patched(DIE_AT_THE_SUMMARY), "run", "bgd", *QUICK, "--overwrite"], timeout=120)
    assert killed.returncode == -signal.SIGKILL
    assert contents(folder / "out") == before
    cli("run", "bgd", *QUICK, "--overwrite")
    assert {path.name for path in (folder / "out").iterdir()} == set(before)


def test_a_full_disk_is_exit_4_and_keeps_the_earlier_result(cli, folder):
    before = contents(gdrun.run("bowl").save("out", plots=False))
    done = cli("run", "bgd", *QUICK, "--overwrite", exit=4, preexec_fn=capped(resource.RLIMIT_FSIZE, 2000))
    assert "Free some space" in done.stderr
    assert contents(folder / "out") == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
def test_data_above_a_cap_on_memory_is_refused_with_its_size(cli, folder):
    done = cli("run", "bgd", "-s", "data.samples=1e8", exit=2, preexec_fn=capped(resource.RLIMIT_AS, 2**31))
    assert "GB of memory" in done.stderr
    assert list(folder.iterdir()) == []


def test_junit_is_written_through_a_link_and_into_a_pipe(cli, folder):
    (folder / "link.xml").symlink_to("real.xml")
    cli("run", "bgd", "--no-plots", "--junit", "link.xml")
    assert (folder / "link.xml").is_symlink() and b"<testsuite" in (folder / "real.xml").read_bytes()
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        cli("run", "bgd", "--no-plots", "--junit", "pipe")
        assert (folder / "pipe").is_fifo() and b"<testsuite" in pipe.read()


@pytest.mark.parametrize("option", ["--junit", "--markdown"])
def test_a_report_cannot_land_on_the_numbers(cli, folder, option):
    assert "own files" in cli("run", "bgd", *QUICK, option, "out/summary.json", exit=2).stderr
    assert not (folder / "out").exists()
