import io
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import gdrun
from gdrun.report.figures import FIGURES, animate, draw, lettering, style, surface
from gdrun.report.figures.gallery import painters
from gdrun.report.figures.landscape import LandscapePlot
from gdrun.report.figures.options import PlotOptions
from gdrun.report.figures.subject import Subject
from gdrun.report.figures.traces import Arrow
from gdrun.report.page import render_page

# Matplotlib only warns of a missing glyph or an empty axis.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

OPTIMIZERS = [
    "bgd",
    "momentum",
    "nesterov",
    "adagrad",
    "rmsprop",
    "adadelta",
    "adam",
    "adamw",
    "amsgrad",
    "adamax",
]
CHINESE = {"function": "(面积 - 1)^2 + 2房间^2", "start": {"面积": 3, "房间": 2}, "name": "房价"}


def function(formula, start, **settings):
    return gdrun.run({"function": formula, "start": start, **settings})


def painted(result, name):
    with style.house_style():
        figure = Figure()
        canvas = FigureCanvasAgg(figure)
        painters(result.record)[name](figure)
        canvas.draw()
    return figure


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def lines(axes, colour):
    return [
        line.get_xydata() for line in axes.lines if line.get_color() == colour and line.get_ls() != "None"
    ]


def marks(axes, marker):
    return [line.get_xydata().tolist() for line in axes.lines if line.get_marker() == marker]


@pytest.mark.parametrize(
    ("config", "stems"),
    [
        ("valleys", "loss path parameters"),
        ("hill", "loss path surface parameters"),
        ("doubling", "loss path parameters fit"),
        ("sgd", "loss path surface parameters fit data"),
        ("logistic", "loss path surface parameters fit data confusion"),
    ],
)
def test_a_problem_gets_the_figures_that_apply(config, stems):
    drawn = draw(gdrun.run(config).record)
    assert drawn.failures == []
    assert list(drawn.files) == [f"{stem}.png" for stem in stems.split()]
    assert set(stems.split()) <= set(FIGURES)
    assert all(Image.open(io.BytesIO(content)).width > 1000 for content in drawn.files.values())


HARD = {
    "diverged": lambda: gdrun.run("diverge"),
    "overflow": lambda: function("x^2 - y^2", [1, 0.01], step_size=0.1),
    "off the domain": lambda: function("log(x) + y^2", [1, 1], step_size=0.1),
    "reaches 0": lambda: function("x^2", [1], step_size=0.25, max_iterations=1200),
    "no iterations": lambda: function("x^2 + y^2 - 50", [0, 0], max_iterations=0),
    "level ground": lambda: function("0x + 0y", [1, 1], step_size=1, max_iterations=3),
    "500 parameters": lambda: gdrun.run({"data": {"samples": 600, "features": 499}, "max_iterations": 20}),
    "classes in four features": lambda: gdrun.run(
        {"data": {"samples": 200, "features": 4}, "loss": "logistic"}
    ),
    "constant target": lambda: gdrun.run({"data": {"x": [1, 2, 3], "y": [5, 5, 5]}}),
    "ten contenders": lambda: gdrun.compare(OPTIMIZERS, on="ellipse"),
    "one diverges": lambda: gdrun.compare(["bgd", "diverge", "sgd"]),
    "long names": lambda: gdrun.compare([{"name": "a" * 90}, {"name": "_b $x^$\n"}], on="curve"),
    "long legend": lambda: gdrun.compare(
        [{"name": f"a contender called {at}"} for at in range(14)], on="bowl"
    ),
    "dollars in a remark": lambda: gdrun.sweep("bowl", {"name": ["$x^$ a", "$y^$ b"]}),
    "one key": lambda: gdrun.sweep("bgd", {"step_size": "log:1e-4:1:9"}),
    "named values": lambda: gdrun.sweep("bowl", {"optimizer": OPTIMIZERS}),
    "two keys": lambda: gdrun.sweep("bowl", {"optimizer": ["bgd", "adam"], "step_size": [0.1, 2, 3]}),
    "three keys": lambda: gdrun.sweep("bowl", {"start": [0, [1, 2]], "step_size": [0.1, 2], "seed": [1, 2]}),
    "all diverge": lambda: gdrun.sweep("bowl", {"start": [1, 2], "step_size": [2, 3]}),
}


@pytest.mark.parametrize("case", HARD)
def test_hard_cases_are_labelled_and_no_legend_covers_data(case):
    result = HARD[case]()
    for name in painters(result.record):
        figure = painted(result, name)
        panel = figure.axes[0]
        assert panel.get_xlabel() and panel.get_ylabel(), name
        assert_laid_out(figure, name)


def assert_laid_out(figure, name=""):
    (body,) = figure.subfigs
    panel = figure.axes[0]
    around = [each.get_window_extent() for each in (*figure.texts, *body.texts, *body.legends)]
    for box in (*around, panel.xaxis.label.get_window_extent(), panel.yaxis.label.get_window_extent()):
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), name
    assert not any(one.overlaps(other) for one, other in combinations(around, 2)), name
    assert not any(box.overlaps(axes.bbox) for box in around for axes in figure.axes), name
    if panel.name != "3d":
        ticks = [
            label.get_window_extent() for label in panel.get_xticklabels() if "\n" not in label.get_text()
        ]
        assert not any(one.overlaps(other) for one, other in combinations(ticks, 2)), name


def test_the_layout_and_the_ticks_follow_a_change_of_size():
    figure = painted(gdrun.run("bowl"), "loss")
    ticks = len(figure.axes[0].get_xticks())
    with style.house_style():
        figure.set_size_inches(4.5, 3)
        figure.canvas.draw()
    assert_laid_out(figure)
    assert 2 <= len(figure.axes[0].get_xticks()) < ticks


def with_reference(maximize=False, **reference):
    """Two runs whose own summaries know no optimum."""
    formula = f"{'-' * maximize}(3 - cos(x - 1) + log(1 + y^2))"
    on = {"function": formula, "start": [2, 1], "step_size": 0.1, "maximize": maximize}
    result = gdrun.compare(["bgd", "momentum"], on=on)
    assert [run.summary["optimum"] for run in result.runs] == [None, None]
    result.record.summary["reference"] = {"loss": -2.0 if maximize else 2.0, "unique": None, **reference}
    return result


@pytest.mark.parametrize(("maximize", "word"), [(False, "local minimum"), (True, "local maximum")])
def test_a_local_reference_is_not_called_the_optimum(maximize, word):
    result = with_reference(maximize, kind="local", parameters={"y": 0.0, "x": 1.0})
    scene = result.record.scene()
    marked = replace(scene, landscape=replace(scene.landscape, optimum=np.array([[1.0, 0.0]])), closeup=None)
    result.record = replace(result.record, scene=lambda: marked)
    for name in ("loss", "path", "surface", "parameters"):
        written = texts(painted(result, name))
        assert word in written and not any("optimum" in text for text in written), name
    assert painted(result, "loss").axes[1].get_ylabel() == f"gap to the {word}"
    assert [lines(axes, style.INK)[0][0, 1] for axes in painted(result, "parameters").axes] == [1, 0]
    assert f"★ {word}" in render_page(result.record, {})


def test_a_best_loss_alone_gives_a_level_and_a_gap_but_no_marks():
    result = with_reference(kind="optimum", parameters=None)
    loss, gap = painted(result, "loss").axes
    assert lines(loss, style.INK)[0][0, 1] == 2 and gap.get_ylabel() == "gap to the optimum"
    for name in ("path", "surface", "parameters"):
        assert "optimum" not in texts(painted(result, name)), name
    assert not lines(painted(result, "parameters").axes[0], style.INK)
    page = render_page(result.record, {})
    assert 'id="player"' in page and "★" not in page


@settings(max_examples=10)
@given(
    st.sampled_from(["x^2 + 9y^2", "x*y", "sin(x)", "exp(x) - y", "abs(x) + y^4 + z^2"]),
    st.sampled_from([1e-200, 1e-8, 1, 1e8, 1e200]),
    st.sampled_from([1e-30, 0.1, 3, 1e30]),
    st.booleans(),
)
def test_any_scale_can_be_drawn_and_played(formula, size, step, maximize):
    record = function(f"{size}({formula})", 0.7, step_size=step, maximize=maximize, max_iterations=40).record
    assert draw(record).failures == []
    assert 'id="player"' in render_page(record, {})


def test_the_path_is_drawn_from_its_start_to_its_end_with_the_optimum():
    axes = painted(gdrun.run("ellipse"), "path").axes[0]
    (path,) = lines(axes, style.COLOURS[0])
    assert path == pytest.approx(5 * np.array([0.88, 0.92]) ** np.arange(101)[:, None])
    assert [[5, 5]] in marks(axes, "o") and [path[-1].tolist()] in marks(axes, "o")
    assert np.array(marks(axes, "*")) == pytest.approx(np.zeros((1, 1, 2)))


def test_right_angles_look_right():
    axes = painted(function("(x^2 + 10y^2)/2", [10, 1], step_size="exact"), "path").axes[0]
    first, second = np.diff(axes.transData.transform(lines(axes, style.COLOURS[0])[0][:3]), axis=0)
    assert first @ second / np.linalg.norm(first) / np.linalg.norm(second) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("kind", ["bowl", "hill"])
def test_a_convex_loss_looks_convex(kind):
    x = np.linspace(5, 22, 40)
    fit = {"data": {"x": x, "y": 1.2 * x - 4}, "step_size": 0.005, "max_iterations": 1500}
    hill = {"function": "-x^2 - 200y^2", "maximize": True, "start": [5, 0.2], "step_size": 0.002}
    plot = LandscapePlot(Subject(gdrun.run(fit if kind == "bowl" else hill).record))
    heights = plot.subject.sign * surface._height_scale(plot).place(plot.loss)[:, 0]
    slopes = np.diff(heights) / np.maximum(np.diff(plot.landscape.mesh[:, 0, 1]), 1e-300)
    assert (np.diff(slopes[np.diff(plot.landscape.mesh[:, 0, 1]) > 0]) > 0).all()


@pytest.mark.parametrize("name", ["path", "surface"])
def test_a_race_off_a_saddle_shows_the_saddle_and_arrows(name):
    on = {"function": "x^2 - y^2", "start": [1, 0.001], "step_size": 0.05, "max_iterations": 100}
    axes = painted(gdrun.compare(["bgd", "momentum", "rmsprop", "adam"], on=on), name).axes[0]
    assert all(-2 < low < -1 and 1 < high < 2 for low, high in (axes.get_xlim(), axes.get_ylim()))
    assert len(axes.findobj(Arrow)) == 4
    assert not [line for line in axes.lines if line.get_zorder() == style.END["zorder"]]


def test_a_contender_has_one_colour_and_is_drawn_against_both_clocks():
    result = gdrun.compare(["bgd", "sgd"])
    by_epoch, by_iteration = painted(result, "loss").axes
    assert (by_iteration.get_xlabel(), by_epoch.get_xlabel()) == ("iteration", "epoch, log scale")
    path, parameters = painted(result, "path").axes[0], painted(result, "parameters").axes[1]
    for run, colour in zip(result.runs, style.COLOURS, strict=False):
        trace = run.trace
        assert 10 ** lines(by_iteration, colour)[0][:, 1] == pytest.approx(trace["loss"])
        assert 10 ** lines(by_epoch, colour)[0][-run.summary["iterations"] :, 0] == pytest.approx(
            trace["epoch"][1:]
        )
        assert lines(path, colour)[0][:, 0] == pytest.approx(trace["parameters.x1"])
        drawn = lines(parameters, colour)[0][:, 1]
        assert [drawn[0], *drawn[-run.summary["iterations"] :]] == pytest.approx(trace["parameters.x2"])


def test_batch_descent_shows_no_progress_long_before_its_first_epoch_ends():
    result = gdrun.compare(["bgd", "sgd"])
    (curve,) = lines(painted(result, "loss").axes[0], style.COLOURS[0])
    assert 10 ** np.interp(np.log10(0.3), *curve.T) == pytest.approx(result.runs[0].summary["start_loss"])


def test_repeats_are_a_band_and_validation_a_second_line():
    result = gdrun.run("line", optimizer="sgd", max_iterations=50, repeats=5, **{"data.validation": 0.2})
    axes, band = painted(result, "loss").axes[0], result.record.band
    median, validation = lines(axes, style.COLOURS[0])
    assert 10 ** median[:, 1] == pytest.approx(band.median)
    assert 10 ** validation[:, 1] == pytest.approx(result.trace["validation_loss"])
    heights = 10 ** axes.collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx((band.lower.min(), band.upper.max()))


def test_a_million_rows_are_thinned_and_keep_their_spike():
    result = gdrun.run("bowl")
    old, rows = result.record.trace, np.arange(1_000_000)
    columns = {name: value[rows % 101] for name, value in vars(old).items() if isinstance(value, np.ndarray)}
    columns["iteration"], columns["loss"][654_321] = rows, 1e6
    result.record = replace(result.record, trace=replace(old, **columns))
    (curve,) = lines(painted(result, "loss").axes[0], style.COLOURS[0])
    assert len(curve) < 2100 and curve[:, 1].max() == pytest.approx(6)
    assert len(lines(painted(result, "path").axes[0], style.COLOURS[0])[0]) < 3100


def test_a_heat_map_marks_the_best_and_leaves_unfinished_cells_blank():
    result = gdrun.sweep("bowl", {"start": [0, 9, 20], "step_size": [0.001, 0.01, 5]})
    assert marks(painted(result, "sweep").axes[0], "*") == [[[1, 1]]]
    result.summary.update(runs=result.summary["runs"][1:4], best=None)
    cells = painted(result, "sweep").axes[0].collections[0].get_array()
    assert (cells != 1).any(axis=-1).tolist() == [[False, True, True], [True, False, False], [False] * 3]


def test_the_best_cell_of_a_heat_map_is_the_brightest_under_a_stop_rule_too():
    result = gdrun.sweep("momentum", {"step_size": [0.002, 0.02, 0.03], "optimizer.beta": [0.1, 0.45, 0.9]})
    losses = [run["loss"] for run in result.summary["runs"]]
    assert np.argmin(losses) != result.summary["best"]
    cells = painted(result, "sweep").axes[0].collections[0].get_array().reshape(-1, 4)
    assert (cells[:, 0] + cells[:, 1] - cells[:, 2]).argmax() == result.summary["best"]


def test_one_bad_run_leaves_a_heat_map_colours_for_the_rest():
    result = gdrun.sweep("bowl", {"start": [0, 1, 2], "step_size": [0.1, 0.2, 0.3]}, max_iterations=1)
    for run, loss in zip(result.summary["runs"], [*np.linspace(0.5, 0.51, 8), 5], strict=True):
        run["loss"] = loss
    figure = painted(result, "sweep")
    cells = figure.axes[0].collections[0].get_array().reshape(-1, 4)
    assert np.ptp(cells[:8], axis=0).max() > 0.2 and "final f, compressed" in texts(figure)


def test_every_named_value_of_a_sweep_is_labelled():
    axes = painted(gdrun.sweep("bowl", {"optimizer": OPTIMIZERS}), "sweep").axes[0]
    assert [label.get_text().strip() for label in axes.get_xticklabels()] == OPTIMIZERS


def test_names_are_drawn_as_text():
    result = gdrun.compare([{"name": "_id"}, {"name": "$x^$ [kg]"}], on="bowl")
    assert {"_id (best)", "$x^$ [kg]"} <= set(texts(painted(result, "loss")))


@pytest.mark.skipif(len(lettering.families()) == 1, reason="no CJK font is installed")
def test_chinese_names_use_an_installed_font():
    assert {"面积", "房间", "房价: path on the contours"} <= set(texts(painted(gdrun.run(CHINESE), "path")))


def test_without_a_font_names_are_numbered_and_the_page_has_the_key(monkeypatch):
    monkeypatch.setattr(lettering, "families", lambda: ("DejaVu Sans",))
    result = gdrun.run(CHINESE)
    written = texts(painted(result, "path"))
    assert_laid_out(painted(result, "path"))
    assert {"x1", "x2"} <= set(written) and not any("面" in text for text in written)
    assert f"x1 for {next(iter(result.summary['parameters']))}" in render_page(result.record, {})


@pytest.mark.parametrize(("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_a_moved_result_gives_the_same_bytes_under_any_matplotlib_settings(tmp_path, format, start):
    result = gdrun.run("doubling")
    first = draw(result.record, format).files
    moved = result.save(tmp_path / "here", plots=False).rename(tmp_path / "there")
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight"}):
        assert draw(gdrun.load(moved).record, format).files == first
    assert first[f"loss.{format}"].startswith(start)


def test_a_figure_that_fails_does_not_stop_the_others():
    def damaged():
        raise ValueError("no landscape")

    record = replace(gdrun.run("bowl").record, scene=damaged)
    drawn = draw(record)
    assert list(drawn.files) == ["loss.png", "parameters.png"]
    assert drawn.failures[0] == "path.png could not be drawn: ValueError: no landscape"
    assert "131.22" in render_page(record, drawn.files)


@pytest.mark.parametrize(("iterations", "frames"), [(0, 1), (12, 13), (3000, 80)])
def test_the_animation_shows_every_contender(iterations, frames):
    gif = Image.open(io.BytesIO(animate(gdrun.compare("rosenbrock", max_iterations=iterations).record)))
    assert gif.n_frames == frames
    gif.seek(frames - 1)
    colours = {"#{:02x}{:02x}{:02x}".format(*rgb) for _, rgb in gif.convert("RGB").getcolors()}
    assert {"#ffffff", *style.COLOURS[:3]} <= colours


def test_the_animation_of_a_fit_shows_the_curve_settling_on_the_points():
    gif = Image.open(io.BytesIO(animate(gdrun.run("doubling", max_epochs=60).record)))

    def top(frame, is_wanted):
        gif.seek(frame)
        panel = np.asarray(gif.convert("RGB"), dtype=int)[45:, gif.width // 4 : gif.width // 3]
        return np.flatnonzero(is_wanted(panel).any(axis=1))[0]

    curve = [top(frame, lambda rgb: (rgb == [0, 0x72, 0xB2]).all(axis=2)) for frame in (0, 10, 60)]
    point = top(0, lambda rgb: rgb.max(axis=2) < 120)
    assert curve[0] > curve[1] > curve[2] == pytest.approx(point, abs=6)


def test_show_without_a_display_names_the_way_out():
    matplotlib.use("agg")
    with pytest.raises(gdrun.InputError, match=r"no display.*report\.html"):
        gdrun.run("bowl").show()


def test_matplotlib_is_imported_late_and_pyplot_never():
    script = (
        "import sys, gdrun, gdrun.report.figures as figures; record = gdrun.run('doubling').record;"
        "print('matplotlib' in sys.modules); figures.draw(record); print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "False"]


def test_the_veil_covers_what_is_out_of_bounds_once():
    figure = painted(function("(x - 3)^2 + (y - 3)^2", [-1, -1], bounds={"x": [-2, 1], "y": [-2, 1]}), "path")
    axes, pixels = figure.axes[0], np.asarray(figure.canvas.buffer_rgba()).astype(int)
    (veil,) = axes.patches
    veil.remove()
    figure.canvas.draw()
    has_changed = (pixels != np.asarray(figure.canvas.buffer_rgba())).any(axis=2)[::-1]
    places = axes.transData.transform([(0.5, -0.5), (1.2, 0), (0, 1.2), (1.2, 1.2)]).astype(int)
    assert [has_changed[y, x] for x, y in places] == [False, True, True, True]


def test_the_colour_bar_is_as_tall_as_the_contours():
    axes = painted(gdrun.run("spectrum"), "path").axes[0]
    assert axes.child_axes[0].bbox.height == pytest.approx(axes.bbox.height)


def test_a_gap_of_rounding_is_drawn_as_none():
    result = function("1 + x^2", 1, step_size=0.25, max_iterations=60)
    result.record.trace.loss[41::2] += 2**-52
    (curve, *_) = lines(painted(result, "loss").axes[1], style.colour_of(0))
    assert np.all(np.diff(curve[:, 1]) <= 0)


def test_rows_held_out_are_dashed_in_every_figure():
    sweep = gdrun.sweep("overfit", {"data.degree": [1, 3]}, jobs=1)
    for name in ("sweep", "best/loss"):
        keys = painted(sweep, name).subfigs[0].legends[0].legend_handles
        assert [
            key.get_label() for key in keys if key.get_linestyle() == "--" and "opt" not in key.get_label()
        ] == ["validation"]


def test_the_epochs_of_a_function_are_not_called_passes_over_data():
    said = " ".join(" ".join(texts(painted(gdrun.compare("conjugate"), "loss"))).split())
    assert "epochs: evaluations of the function" in said


def test_a_sweep_of_networks_has_a_path_and_one_of_problems_leads_with_its_figure():
    networks = gdrun.sweep(
        "spirals", {"step_size": [0.01, 0.1]}, jobs=1, max_epochs=2, **{"model.hidden": [3]}
    )
    page = render_page(networks.record, {}, failures := [])
    assert '<svg id="path"' in page and not failures
    problems = gdrun.sweep("line", {"l2": [0, 1]}, jobs=1, max_iterations=3).record
    page = render_page(problems, draw(problems, options=PlotOptions(only=("sweep",))).files)
    assert page.index('id="lead"') < page.index('id="player"')
