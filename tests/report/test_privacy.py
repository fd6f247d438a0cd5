"""What may leave the machine: a page without rows or paths, and a project that can be moved."""

import re
import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import yaml

import gdrun

X, Y = [1.0, 2.0, 731.4159, 5.0], [3.0, 882.7182, 4.0, 1.0]
CSV = "x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True))


def page_of(result):
    return (result.save() / "report.html").read_text(encoding="utf-8")


def leaks(page, *more):
    return [secret for secret in ("731.4159", "882.7182", "private place", *more) if secret in page]


@pytest.fixture
def files(folder):
    (folder / "private place").mkdir()
    for name in ("a.csv", "b.csv"):
        (folder / "private place" / name).write_text(CSV + "Source: 882.7182 people\n")
    return [str(folder / "private place" / name) for name in ("a.csv", "b.csv")]


@pytest.mark.parametrize("data", [{"x": X, "y": Y}, {"x": pd.DataFrame({"x": X, "y": Y})}])
def test_a_page_made_from_arrays_holds_no_rows(folder, data):
    result = gdrun.run({"data": data}, predict=[731.4159])
    assert leaks(page_of(result), str(folder)) == leaks(result._repr_html_()) == []
    assert result.summary["predictions"][0]["input"] == {"x": 731.4159}


def test_a_page_made_from_a_file_holds_only_its_name(folder, files):
    result = gdrun.run(files[0], **{"data.digest": "other"})
    page = page_of(result)
    assert leaks(page, str(folder)) == [] and "file: a.csv" in page and "a.csv has changed" in page
    gdrun.load(result.folder).plot()
    assert (result.folder / "report.html").read_text(encoding="utf-8") == page


@pytest.mark.parametrize("given", [[], ["-s", "predict=[731.4159]"]])
def test_a_pages_commands_hold_neither_and_still_run(call, folder, files, given):
    source = "doubling" if given else files[0]
    call("run", source, "-s", "step_size=5", *given, "--out", "out", exit=[3])
    page = (folder / "out/report.html").read_text(encoding="utf-8")
    assert leaks(page, str(folder)) == []
    (command,) = re.findall(r"<code>gdrun (run out/config.yaml .*?)</code>", page)
    call(*command.split(), "--no-plots")


def test_a_page_warns_of_a_mark_of_missing_cells_without_quoting_it(folder):
    rows = (f"{-77731 if at < 2 else at % 7},{at % 5}\n" for at in range(30))
    (folder / "marks.csv").write_text("x,y\n" + "".join(rows))
    config = {"data": {"file": "marks.csv", "target": "y"}}
    result = gdrun.run(config)
    assert "-77731" in result.summary["warnings"][0]
    for each in (result, gdrun.sweep(config, {"l2": [0, 1]}, jobs=1)):
        page = page_of(each)
        assert "-77731" not in page and "A value lies far from the other values of x" in page


@pytest.mark.parametrize("is_relative", [True, False])
def test_a_pages_command_finds_its_plugin_or_is_left_out(cli, folder, is_relative):
    (rule := folder / "rules/mine.py").parent.mkdir()
    rule.write_text(
        "import gdrun\n@gdrun.rule()\ndef mine(gradient, state, p, t):\n    return gradient, state\n"
    )
    plugin = "rules/mine.py" if is_relative else str(rule)
    cli(
        "run", "bowl", "--plugin", plugin, "-s", "optimizer=mine", "-s", "step_size=3", "--out", "out", exit=3
    )
    page = (folder / "out/report.html").read_text(encoding="utf-8")
    commands = re.findall(r"<code>gdrun (.*?)</code>", page)
    assert len(commands) == is_relative and str(folder) not in page and "-s step_size=0.5" in page
    for command in commands:
        cli(*command.split(), "--no-plots")


def test_the_pages_of_studies_hold_neither(folder, files):
    comparison = gdrun.compare([{"data.file": file} for file in files], on=files[0], max_iterations=3)
    by_file = gdrun.sweep(files[0], {"data.file": files}, max_iterations=3)
    by_rows = gdrun.sweep({"data": {"x": X, "y": Y}}, {"data.y": [Y, Y[::-1]]}, max_iterations=3)
    assert [leaks(page_of(study), str(folder)) for study in (comparison, by_file, by_rows)] == [[]] * 3


@pytest.mark.parametrize("name", ["data/d.csv", "data.parquet"])
def test_a_project_can_be_moved(folder, monkeypatch, name):
    (folder / "old/data").mkdir(parents=True)
    (folder / "old" / name).write_text(CSV) if "csv" in name else pl.read_csv(CSV.encode()).write_parquet(
        folder / "old" / name
    )
    monkeypatch.chdir(folder / "old")
    loss = gdrun.run(name).summary["loss"]
    gdrun.run(name).save("run", plots=False)
    gdrun.compare(["bgd", "adam"], on=name, max_iterations=3).save("race", plots=False)
    gdrun.sweep(name, {"data.file": [name], "seed": [0, 1]}).save("grid", plots=False)
    assert not any(str(folder) in path.read_text() for path in Path().rglob("config.yaml"))
    monkeypatch.chdir(folder)
    shutil.move("old", "new")
    gdrun.load("new/run").save("new/deeper/copy", plots=False)
    assert not Path("new/deeper/copy/data.parquet").exists()
    for stored in ("run", "deeper/copy", "grid/best"):
        assert gdrun.run(f"new/{stored}/config.yaml").summary["loss"] == loss
    assert gdrun.run("new/race/adam/config.yaml").summary["iterations"] == 3
    assert gdrun.sweep("new/grid/config.yaml").best.summary["loss"] == loss


def test_a_file_outside_the_project_keeps_its_whole_path(folder, files, monkeypatch):
    (folder / "project").mkdir()
    monkeypatch.chdir(folder / "project")
    stored = gdrun.run(files[0]).save(plots=False)
    assert yaml.safe_load((stored / "config.yaml").read_text())["data"]["file"] == files[0]
