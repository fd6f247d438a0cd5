"""The options of `gdrun plot`, and `result.figure`."""

import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import gdrun
from gdrun.report.figures import style

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def race():
    return gdrun.compare(["bgd", "sgd", "mbgd"])


def curves(axes):
    drawn = (line for line in axes.lines if line.get_ls() == "-" and line.get_color() in style.COLOURS)
    return {style.COLOURS.index(line.get_color()): line.get_xydata() for line in drawn}


@pytest.mark.parametrize("x", ["iteration", "epoch", "seconds"])
@pytest.mark.parametrize("y", ["loss", "gap", "gradient_norm"])
def test_any_measure_against_any_clock(folder, x, y):
    result = gdrun.run("line", optimizer="sgd", max_iterations=50)
    figure = result.figure("loss", x=x, y=y, xscale="linear", yscale="log")
    (axes,) = figure.axes
    across, up = curves(axes)[0].T
    assert across == pytest.approx(result.seconds if x == "seconds" else result.trace[x])
    assert 10**up == pytest.approx(result.trace[y])
    assert isinstance(figure, Figure) and axes.get_xlabel() == x and list(folder.iterdir()) == []


def test_limits_and_scales(race):
    (axes,) = race.figure("loss", x="iteration", xlim=(10, 60), ylim="0.001,100").axes
    assert (axes.get_xlim(), axes.get_ylim()) == ((10, 60), (-3, 2))
    # Only bgd ends within the limits, and no start does.
    assert [
        line.get_xydata()[0, 0] for line in axes.lines if line.get_ls() == "None" and len(line.get_xdata())
    ] == [50]
    (axes,) = race.figure(
        "loss", x="iteration", xscale="log", yscale="linear", xlim="1,", ylim=(None, 5)
    ).axes
    assert (axes.get_xlim()[0], axes.get_ylim()[1]) == (0, 5)
    assert curves(axes)[0][-1] == pytest.approx([np.log10(50), race.runs[0].summary["loss"]])


def test_a_cropped_path_keeps_its_equal_axes(race):
    figure = race.figure("path", xlim=(1, 3), ylim=(2.5, 3.5))
    figure.draw_without_rendering()
    assert figure.axes[0].bbox.width / figure.axes[0].bbox.height == pytest.approx(2)


def test_only_some_contenders_in_their_own_colours(race):
    assert set(curves(race.figure("path", only=["bgd", "mbgd"]).axes[0])) == {0, 2}


def test_a_figure_for_a_paper(race):
    figure, file = race.figure("loss", size=(3.25, 2.5), font_size=8, title="Cost in $ and $"), io.BytesIO()
    assert figure.get_size_inches().tolist() == [3.25, 2.5] and figure.get_suptitle() == "Cost in $ and $"
    assert figure.axes[0].xaxis.label.get_size() == 8 and len(figure.axes) == 1
    figure.savefig(file, format="pdf")
    assert b"/FontFile2" in file.getvalue() and b"/Type3" not in file.getvalue()
    assert race.figure("loss", title="").get_suptitle() == ""


def test_a_sweep_has_its_own_figure_and_those_of_its_best_run():
    result = gdrun.sweep("bowl", {"step_size": [0.1, 0.2]})
    assert [result.figure(name).axes[0].get_xlabel() for name in ("sweep", "path")] == ["step_size", "x"]


def test_the_command_draws_only_what_is_asked_for(call, folder, race):
    race.save("out", plots=False)
    options = ["--x", "epoch", "--y", "gap", "--xlim", "0.01,", "--ylim", "1e-3,1e3", "--xscale", "log"]
    options += [
        "--yscale",
        "log",
        "--size",
        "3.25x2.5",
        "--font-size",
        "7",
        "--title",
        "Gap",
        "--only",
        "loss",
    ]
    call("plot", "out", *options)
    call("plot", "out", *options, "--format", "pdf")
    assert {path.name for path in (folder / "out").glob("*.p[nd]*")} == {"loss.png", "loss.pdf"}
    assert b"/MediaBox [ 0 0 234 180 ]" in (folder / "out/loss.pdf").read_bytes()
    image = Image.open(folder / "out/loss.png")
    assert image.width / image.info["dpi"][0] == pytest.approx(3.25, abs=0.01)
    assert "iteration, epoch, seconds" in call("plot", "out", "--x", "time", exit=[2]).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"y": "accuracy"}, "loss, gap, gradient_norm"),
        ({"yscale": "logit"}, "linear, log"),
        ({"only": "nope"}, "loss, path, surface.*contenders: bgd, sgd, mbgd"),
        ({"size": "3"}, "3.25x2.5"),
        ({"size": "0x900"}, "3.25x2.5"),
        ({"font_size": "big"}, "from 4 to 48"),
        ({"xlim": "5,1"}, "LOW,HIGH"),
        ({"xlim": "nan,1"}, "LOW,HIGH"),
        ({"xlim": (1000, None)}, "leave nothing"),
        ({"xlim": (0, 1), "only": "surface"}, "acts on loss or path"),
        ({"size": (1, 1), "font_size": 40}, "larger --size"),
        ({"fontsize": 8}, "font_size"),
    ],
)
def test_a_bad_option_names_the_choices_and_writes_nothing(folder, race, options, words):
    race.save("out", plots=False)
    with pytest.raises(gdrun.InputError, match=words):
        race.plot(**options)
    assert not list(folder.rglob("*.png"))


def test_what_a_result_lacks_is_refused():
    result = gdrun.run("valleys")
    with pytest.raises(gdrun.InputError, match=r"no optimum.*--y loss"):
        result.figure("loss", y="gap")
    with pytest.raises(gdrun.InputError, match="loss, path, parameters"):
        result.figure("surface")
    result.record = replace(result.record, trace=replace(result.record.trace, seconds=None))
    with pytest.raises(gdrun.InputError, match="--x iteration"):
        result.figure("loss", x="seconds")
