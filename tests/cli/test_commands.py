import json
import os
import subprocess
import sys

import pytest

import gdrun

QUICK = ("--no-plots", "--out", "out")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file descriptors and limits")


def refuse(constant):
    raise ValueError(constant)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["run", "bgd"], 0),
        (["run", "diverge"], 0),
        (["run", "bgd", "-s", "expect.iterations.max=3"], 1),
        (["run", "bgd", "-s", "step_size=1e200"], 3),
        (["run", "bgd", "-s", "step_size=1", "-s", "expect.status=converged"], 1),
        (["compare", "bgd:step_size=1", "sgd", "--on", "bgd"], 0),
        (["compare", "bgd", "sgd", "-s", "step_size=1"], 3),
        (["sweep", "bgd", "--over", "step_size=1,2"], 3),
    ],
)
def test_the_exit_code_and_strict_json_that_equals_the_stored_summary(cli, folder, arguments, code):
    done = cli(*arguments, *QUICK, "--json", exit=code)
    assert json.loads(done.stdout, parse_constant=refuse)["output"] == "out"
    assert done.stdout == (folder / "out/summary.json").read_text(encoding="utf-8")
    assert not [*folder.rglob("*.png"), *folder.rglob("*.html")]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "bgd", "-s", "lr=1", "--json"], "step_size"),
        (["run", "bgd", "--rows", "0"], "--rows"),
        (["run", "bgd", "--overwrite"], "--out"),
        (["run", "bgd", "--junit", "."], "is a folder"),
        (["compare", "bgd", "bowl"], "--on"),
        (["plot", "."], "not a gdrun result"),
        (["new", "mine.csv"], "--from mine.csv"),
    ],
)
def test_bad_input_writes_nothing(cli, folder, arguments, words):
    done = cli(*arguments, exit=2)
    assert words in done.stderr
    assert (done.stdout, list(folder.iterdir())) == ("", [])


def test_rows_and_quiet(cli):
    def iterations(*options):
        lines = cli("run", "bowl", "--no-plots", "-s", "max_iterations=150", *options).stdout.splitlines()
        return [int(line.split()[0]) for line in lines if line.strip()[:1].isdigit()]

    assert iterations("--rows", "all") == list(range(151))
    assert iterations("--rows", "2") == [0, 150]
    assert iterations("--quiet") == []


@posix
def test_a_closed_stdout_changes_neither_the_result_nor_the_exit_code(command, folder):
    reading, writing = os.pipe()
    os.close(reading)
    for closed in ({"stdout": writing}, {"preexec_fn": lambda: os.close(1)}):
        arguments = [*command, "run", "bgd", "-s", "step_size=1", *QUICK, "--overwrite"]
        done = subprocess.run(arguments, stderr=subprocess.PIPE, timeout=120, **closed)
        assert done.returncode == 3 and b"error" not in done.stderr.lower()
        assert gdrun.load("out").summary["status"] == "diverged"
    os.close(writing)


def test_a_pipe_gets_plain_utf8_in_any_locale(cli, folder):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "FORCE_COLOR": "1", "COLUMNS": "20"}
    printed = cli("run", "bgd", "--no-plots", "-s", "name=房价", env=env).stdout
    assert printed.startswith("房价: ") and "\x1b" not in printed and "1.880102" in printed
    assert (folder / "outputs/房价-001/trace.csv").is_file()


def test_check_writes_nothing(cli, folder):
    assert cli("check", "diverge", "--json").summary["analysis"]["step_limit"] == pytest.approx(
        0.019048, 1e-4
    )
    assert list(folder.iterdir()) == []


def test_list_version_schema_and_completion(cli):
    assert {"rosenbrock", "adamax", "huber", "cosine"} <= set(cli("list").stdout.split())
    assert cli("--version").stdout == f"gdrun {gdrun.__version__}\n"
    assert "step_size" in json.loads(cli("schema").stdout)["properties"]
    named = "from gdrun.cli import app; app(prog_name='gdrun')"
    asked = {"_GDRUN_COMPLETE": "complete_bash", "COMP_WORDS": "gdrun run ros", "COMP_CWORD": "2"}
    assert subprocess.check_output([sys.executable, "-c", named], env=os.environ | asked).split() == [
        b"rosenbrock"
    ]


def test_new_writes_a_config_that_runs_and_never_overwrites(cli, folder):
    cli("new", "mine.yaml")
    assert gdrun.run("mine.yaml").summary["status"] == "converged"
    before = (folder / "mine.yaml").read_bytes()
    assert "already exists" in cli("new", "mine.yaml", "--from", "bowl", exit=2).stderr
    assert (folder / "mine.yaml").read_bytes() == before


def test_a_new_config_finds_its_data_from_where_it_lies(cli, folder):
    (folder / "my #1.csv").write_text("a,y\n1,3\n2,5\n4,9\n")
    cli("new", "one/c.yaml", "--from", "my #1.csv")
    cli("new", "two/deeper/c.yaml", "--from", "one/c.yaml")
    for config in ("one/c.yaml", "two/deeper/c.yaml"):
        assert gdrun.run(config).summary["parameters"] == pytest.approx({"intercept": 1, "a": 2})


def test_predict_prints_csv_warns_on_stderr_and_never_loads_a_plugin(cli, folder):
    gdrun.run("doubling", step_size=10).save("out", plots=False)
    weight = gdrun.load("out").summary["parameters"]["x"]
    (folder / "new.csv").write_text("id;x\n7;1\n8;\n")
    (folder / "rules.py").write_text("raise SystemExit(9)")
    done = cli("predict", "out", "new.csv", "-s", "data.separator=;", "--plugin", "rules.py")
    header, first, second = done.stdout.splitlines()
    assert (header, float(first.removeprefix("1,")), second) == ("row,prediction", weight, "2,")
    assert "diverged" in done.stderr


def test_predict_on_a_comparison_names_the_contenders(cli):
    gdrun.compare(["bgd", "sgd"], on="doubling", jobs=1).save("out", plots=False)
    assert os.path.join("out", "sgd") in cli("predict", "out", "new.csv", exit=2).stderr  # noqa: PTH118


def test_plot_draws_a_moved_result(cli, folder):
    gdrun.run("doubling").save("out", plots=False).rename("moved")
    cli("plot", "moved", "--format", "svg")
    assert b"<svg" in (folder / "moved/loss.svg").read_bytes()
    (folder / "moved/scene.npz").write_text("cut")
    assert "scene.npz is damaged" in cli("plot", "moved", exit=2).stderr


def test_a_short_run_imports_nothing_heavy(cli):
    imported = cli("run", "sgd", "--no-plots", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "numpy" in imported
    assert not {"numba", "matplotlib", "polars", "chardet", "psutil", "jinja2"} & set(imported)
