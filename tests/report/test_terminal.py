import io
import math
import os
import re
import subprocess
import sys

import pytest
from rich.cells import cell_len

import gdrun
from gdrun.report.tables import TableColumn
from gdrun.report.terminal import Detail, print_check, print_record
from gdrun.report.terminal.screen import Screen

STYLE = re.compile(r"\x1b\[[\d;]*m")


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shown(monkeypatch):
    """What `draw(screen)` puts on a terminal of that width, or with no width into a pipe."""

    def shown(draw, width=None, no_color=""):
        stream = Terminal() if width else io.StringIO()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream)
            for name, value in {"COLUMNS": width or 20, "TERM": "xterm", "NO_COLOR": no_color}.items():
                patch.setenv(name, str(value))
            draw(Screen())
        return stream.getvalue()

    return shown


def printing(result, **detail):
    return lambda screen: print_record(screen, result.record, Detail(**detail))


@pytest.mark.parametrize("width", [80, 160])
def test_every_kind_of_result_fits_the_terminal(shown, width):
    drawings = [
        printing(gdrun.run({"data": {"samples": 40, "features": 30}, "max_iterations": 3})),
        printing(gdrun.compare(["bgd", "sgd", "mbgd"], jobs=1)),
        printing(gdrun.sweep("bgd", {"step_size": "log:1e-4:0.03:4"}, jobs=1)),
        lambda screen: print_check(screen, gdrun.check("diverge")),
    ]
    for draw in drawings:
        assert max(map(cell_len, STYLE.sub("", shown(draw, width)).splitlines())) <= width


def test_the_loss_table_and_the_outcome(shown):
    lines = [line.split() for line in shown(printing(gdrun.run("bowl"))).splitlines()]
    assert ["iteration", "f", "gradient", "x", "=", "y"] in lines
    assert ["1", "162", "25.46", "19"] in lines
    assert ["x", "10.00027", "10"] in lines
    lines = [line.split() for line in shown(printing(gdrun.run("bowl", start=[20, 0]))).splitlines()]
    assert ["iteration", "f", "gradient", "x", "y"] in lines
    assert ["1", "162", "25.46", "19", "1"] in lines


def test_a_sweep_that_changes_the_problem_describes_its_best_run(shown):
    text = shown(printing(gdrun.sweep("overfit", {"data.degree": [1, 3]}, l2=1e-6, jobs=1)))
    assert "features x, x^2, x^3 (in the best run)\n" in text
    assert "l2 1e-06; it counts in the training loss\n" in text
    assert "intercept" not in re.search("^run .*", text, re.MULTILINE)[0]


@pytest.mark.parametrize(("arguments", "rows"), [("compare bgd sgd mbgd", 24), ("run bowl", 30)])
def test_the_first_commands_fit_one_screen(command, folder, arguments, rows):
    pty = pytest.importorskip("pty")
    reading, writing = pty.openpty()
    environment = os.environ | {"COLUMNS": "80", "TERM": "xterm"}
    subprocess.run([*command, *arguments.split()], stdout=writing, env=environment, check=True, timeout=120)
    lines = STYLE.sub("", os.read(reading, 2**16).decode()).splitlines()
    os.close(reading), os.close(writing)
    assert lines[-1].endswith("report.html")
    # A row is left for the command, and one for the next prompt.
    assert sum(max(1, math.ceil(cell_len(line) / 80)) for line in lines) <= rows - 2


@pytest.mark.parametrize("width", [80, 120])
def test_a_comparison_is_one_table_with_the_best_marked(shown, width):
    result = gdrun.compare(["bgd", "sgd", "mbgd"])
    brief, whole = (STYLE.sub("", shown(printing(result, verbose=each), width)) for each in (False, True))
    assert re.findall(r"^(\w+(?: \(best\))?)  .*(?:converged|capped)  ", brief, re.MULTILINE) == [
        "bgd",
        "sgd",
        "mbgd (best)",
    ]
    assert "Best is mbgd" in brief and "0.00988" not in brief
    assert (brief.count("\nadvice "), whole.count("\nadvice ")) == (2, 3)
    assert all(word in whole for word in ("with_replacement", "99.9999%", "3.06773", "curvature"))


def test_the_analysis_is_explained_on_request(shown):
    result = gdrun.run("bgd")
    assert "101.87" not in shown(printing(result))
    assert "101.87: the steepest curvature over the flattest" in shown(printing(result, verbose=True))


def test_metrics_are_labelled_and_parameters_may_be_missing(shown):
    result = gdrun.run("logistic")
    result.summary.update(validation_metrics={"accuracy": 0.8125}, parameters=None)
    lines = [line.split() for line in shown(printing(result)).splitlines()]
    assert ["training", "accuracy", "0.875"] in lines
    assert ["held-out", "logistic", "0.27358,", "accuracy", "0.8125"] in lines


def test_a_sweep_is_one_table_and_tells_the_best_point(shown):
    text = STYLE.sub("", shown(printing(gdrun.sweep("bgd", {"step_size": [0.01, 0.03]}, jobs=1)), 80))
    assert len(re.findall(r"^ *run ", text, re.MULTILINE)) == 1
    assert "x1 = 1.8801, x2 = 3.06921" in text


def test_no_color_leaves_no_colour(shown):
    draw, green = printing(gdrun.run("bgd")), re.compile(r"\x1b\[[\d;]*32m")
    assert green.search(shown(draw, 80))
    assert not green.search(shown(draw, 80, no_color="1"))


@pytest.mark.parametrize("width", [None, 160])
def test_names_stay_text(shown, width):
    name = "[/s] [bold]:100: \x1b[2J\u202e\nadvice 房价"
    config = {"function": "`[kg]`^2", "start": 1, "name": name, "description": name, "max_iterations": 1}
    compared = gdrun.compare([{"optimizer": "bgd", "name": name}, "adam"], on=config, jobs=1)
    for result in (gdrun.run(config), compared):
        text = STYLE.sub("", shown(printing(result), width))
        assert r"[/s] [bold]:100: \x1b[2J\u202e" in text and "[kg]" in text
        assert "\x1b" not in text and "\nadvice 房价" not in text


def test_wide_letters_and_long_group_names_keep_columns_aligned(shown):
    columns = [
        TableColumn("", ["房价", "a"], numeric=False),
        TableColumn("l2", ["0", "1"], group="settings"),
        TableColumn("loss", ["1.5", "10"], group="end"),
    ]
    assert shown(lambda screen: screen.table(columns)).splitlines()[1:] == [
        "      settings  end",
        "            l2  loss",
        "房价         0   1.5",
        "a            1    10",
    ]


@pytest.mark.parametrize("width", [None, 30])
def test_a_group_is_ruled_and_a_cell_wider_than_the_terminal_stays_whole(shown, width):
    columns = [TableColumn(name, ["1" * 15], group="end") for name in "ab"]
    assert STYLE.sub("", shown(lambda screen: screen.table(columns), width)).splitlines()[1:] == [
        "end " + "─" * 28,
        f"{'a':>15}  {'b':>15}",
        f"{'1' * 15}  {'1' * 15}",
    ]


def test_an_option_is_never_wrapped_apart_from_its_value(shown):
    text = shown(lambda screen: screen.say("It needs a little longer: -s max_iterations=1000."), 30)
    assert text.splitlines() == ["It needs a little longer:", "-s max_iterations=1000."]
