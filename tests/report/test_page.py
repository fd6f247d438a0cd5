"""The report page, in a real browser."""

import io
import json
import shlex
import shutil
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import gdrun
from gdrun.report.figures import draw, style
from gdrun.report.figures.options import PlotOptions
from gdrun.report.page import render_page
from gdrun.report.privacy import shareable

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
MARKUP = "</script><img src=x onerror=\"document.title='run'\"> & {{ 7 * 7 }}"


@pytest.fixture(scope="module")
def browser():
    if BROWSER is None:
        pytest.skip("the report page was not tested in a browser: there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=[*OFFLINE, "--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Open a result folder's page. It must raise no error and load nothing from outside itself."""
    context, troubles = browser.new_context(offline=True), []

    context.grant_permissions(["clipboard-read", "clipboard-write"])

    def open_page(folder, width=1280, height=720):
        page, address = context.new_page(), (folder / "report.html").as_uri()
        page.on("pageerror", lambda event: troubles.append(event))
        page.on("console", lambda message: troubles.append(message.text))
        page.on(
            "request", lambda request: request.url in (address, "about:blank") or troubles.append(request.url)
        )
        page.set_viewport_size({"width": width, "height": height})
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert troubles == []


@pytest.fixture(scope="module")
def bowl(tmp_path_factory):
    return gdrun.run("bowl").save(tmp_path_factory.mktemp("bowl"))


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    return gdrun.compare(["bgd", "sgd", "diverge"]).save(tmp_path_factory.mktemp("race"))


def bare(result, folder, *figures):
    """A folder with a page that has only those figures."""
    record = shareable(result.record)
    pngs, failures = draw(record, options=PlotOptions(only=figures)) if figures else ({}, [])
    page = render_page(record, pngs, failures)
    assert failures == []
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder


def numbers(page, row=0):
    return [
        float(text) for text in page.locator("#readout tbody tr").nth(row).locator("td").all_inner_texts()
    ]


def centre(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_outcome_comes_first_then_figures_table_and_config(visit, bowl):
    page = visit(bowl)
    sections = page.eval_on_selector_all("section", "all => all.map(section => section.id)")
    assert sections == ["outcome", "player", "fit", "figures", "summary", "trace", "config"]
    expect(page.locator("#outcome")).to_contain_text("100 iterations")
    expect(page.locator("#trace tbody tr").nth(2)).to_contain_text("131.22")
    expect(page.locator("#config pre")).to_contain_text("step_size: 0.05")
    assert page.eval_on_selector_all("img", "all => all.map(img => img.naturalWidth > 0)") == [True] * 3
    expect(page.locator("#path")).to_be_visible()


def test_the_keyboard_steps_through_the_iterations(visit, bowl):
    page = visit(bowl)
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Play")).to_be_focused()
    for key in ("Tab", "Home", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#moment")).to_have_text("iteration 2")
    assert numbers(page) == pytest.approx([2, 131.22, 22.91, 18.1, 18.1], rel=1e-3)


def test_the_point_moves_over_the_landscape_and_down_the_curve(visit, bowl):
    page = visit(bowl)
    start, end = centre(page.locator("#path .start")), centre(page.locator("#path .head"))
    assert end == pytest.approx(centre(page.locator("#path #optimum")), abs=2)
    top, bottom = centre(page.locator("#curve .start")), centre(page.locator("#curve .head"))
    page.locator("#slider").fill("10")
    scrolled = centre(page.locator("#path .start"))[1] - start[1]

    def between(first, last, share):
        return first[0] + share * (last[0] - first[0]), first[1] + share * (last[1] - first[1]) + scrolled

    # Each step covers a tenth of what is left, so the loss falls in a straight line on its log scale.
    assert centre(page.locator("#path .head")) == pytest.approx(between(start, end, 1 - 0.9**10), abs=1)
    assert centre(page.locator("#curve .head")) == pytest.approx(between(top, bottom, 0.1), abs=1)


def test_play_starts_over_pauses_and_stops_at_the_end(visit, bowl):
    page = visit(bowl)
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    page.locator("#play").press("Enter")
    page.clock.run_for(3000)
    page.get_by_role("button", name="Pause").press("Space")
    paused = numbers(page)[0]
    page.clock.run_for(3000)
    assert 0 < paused == numbers(page)[0] < 100
    page.locator("#play").press("Enter")
    page.clock.run_for(10_000)
    assert numbers(page)[0] == 100
    expect(page.locator("#play")).to_have_text("Play")


def test_contenders_switch_off_and_one_that_ended_stays_at_its_end(visit, race):
    page = visit(race)
    # The race is by epochs. Those of sgd are its 100 thousandths, and then come the whole ones.
    page.locator("#slider").fill("70")
    assert [numbers(page, row)[0] for row in range(3)] == [0, 70, 0]
    page.locator("#slider").fill("170")
    expect(page.locator("#moment")).to_have_text("epoch 70")
    assert [numbers(page, row)[0] for row in range(3)] == [50, 100, 70]
    page.get_by_role("checkbox", name="sgd").press("Space")
    for chart in ("#closeup", "#path", "#curve"):
        page.locator("#zoom").set_checked(chart == "#closeup")
        expect(page.locator(f"{chart} [data-track='1']")).to_be_hidden()
        expect(page.locator(f"{chart} [data-track='0']")).to_be_visible()
    page.get_by_role("checkbox", name="sgd").check()
    expect(page.locator("#path [data-track='1']")).to_be_visible()
    expect(page.locator("#advice .advice").first).to_contain_text("0.019048")


def test_a_phone_needs_no_sideways_scrolling(visit, race):
    page = visit(race, width=340)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator("#path").bounding_box()["width"] > 280
    assert page.locator("#slider").bounding_box()["width"] > 140


def test_names_that_hold_markup_stay_text(visit, tmp_path):
    column = "<b>x</b>"
    data = {"samples": 20, "features": {column: {"linspace": [0, 1]}}, "target": f"2*`{column}`"}
    result = gdrun.run({"name": MARKUP, "description": MARKUP, "data": data})
    page = visit(result.save(tmp_path / "marked"))
    for place in ("h1", ".description", "#readout tbody th"):
        expect(page.locator(place)).to_have_text(MARKUP)
    expect(page.locator("#readout thead")).to_contain_text(column)
    expect(page.locator("#path")).to_contain_text(column)
    assert page.locator("b, img[src=x]").count() == 0
    assert page.title().startswith(MARKUP)


def test_a_sweep_shows_its_map_its_runs_and_plays_the_best(visit, tmp_path):
    page = visit(gdrun.sweep("valleys").save(tmp_path / "sweep"))
    expect(page.locator("#outcome")).to_contain_text("Best is")
    expect(page.locator("figcaption")).to_contain_text(["sweep.png", "best/loss.png"])
    expect(page.locator("#summary .numbers tbody tr")).to_have_count(9)
    assert numbers(page)[-1] == pytest.approx(-1.3008, abs=1e-4)


def test_a_sweep_with_no_best_run_says_why(visit, tmp_path):
    page = visit(gdrun.sweep("bowl", {"step_size": [2, 3]}).save(tmp_path / "lost"))
    expect(page.locator("#outcome")).to_contain_text("diverged")
    expect(page.locator("#advice")).to_contain_text("The step 2 is 2 times the limit 1")
    expect(page.locator("#path .arrow")).to_be_visible()
    expect(page.locator("#path .head")).to_be_hidden()


def test_a_failed_check_is_part_of_the_outcome(visit, tmp_path):
    page = visit(bare(gdrun.run("doubling", expect={"loss": {"max": 1e-30}}), tmp_path))
    expect(page.locator("#outcome .failed")).to_contain_text("Failed: loss")


def in_view(page, selector):
    box, view = page.locator(selector).first.bounding_box(), page.viewport_size
    return (
        box["y"] >= 0
        and box["y"] + box["height"] <= view["height"]
        and box["x"] + box["width"] <= view["width"]
    )


def copied(page, within):
    page.locator(f"{within} .copy").first.click()
    expect(page.locator(f"{within} .copy").first).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def test_a_projector_shows_who_won_beside_the_whole_player(visit, race):
    page = visit(race)
    expect(page.locator(".verdict")).to_have_text("Best is bgd: it met its stop rule alone, after 50 epochs.")
    expect(page.locator("#outcome tr.best th")).to_have_text("bgd (best)")
    expect(page.locator("#curve")).to_contain_text("epoch")
    assert all(in_view(page, part) for part in ("#outcome", "#player", ".advice"))
    assert centre(page.locator("#outcome"))[0] < page.locator("#player").bounding_box()["x"]


def test_the_copied_cure_for_a_divergence_runs(visit, call, folder):
    call("run", "diverge")
    program, *arguments = shlex.split(copied(visit(folder / "outputs/diverge-001"), "#advice"))
    assert (program, arguments[:2]) == ("gdrun", ["run", "diverge"])
    assert json.loads(call(*arguments, "--json", "--no-plots").stdout)["loss"] < 0.01


def test_a_command_can_be_copied_where_there_is_no_clipboard(visit, race):
    page = visit(race)
    page.evaluate("navigator.clipboard.writeText = undefined")
    assert copied(page, "#advice").startswith("gdrun run diverge/config.yaml -s step_size=")
    expect(page.locator("#advice")).to_contain_text("in this page's folder")


def test_the_numbers_are_those_of_the_iteration_shown(visit, tmp_path):
    result = gdrun.compare("rosenbrock", max_iterations=20_000)
    page, iterations = visit(bare(result, tmp_path)), result.runs[0].trace["iteration"].tolist()
    for iteration in (7, 1230, 12_700, 19_900):
        page.locator("#slider").fill(str(row := iterations.index(iteration)))
        expect(page.locator("#moment")).to_have_text(f"iteration {iteration:,}")
        for lane, run in enumerate(result.runs):
            assert numbers(page, lane)[:2] == pytest.approx(
                [iteration, run.trace["loss"][row]], rel=1e-5, abs=0
            )


def test_thinned_contenders_keep_the_same_iterations(visit, tmp_path):
    page = visit(bare(gdrun.compare("rosenbrock", max_iterations=6000, record_every=1), tmp_path))
    last = int(page.locator("#slider").get_attribute("max"))
    assert last < 6000
    for moment in range(last, 0, -97):
        page.locator("#slider").fill(str(moment))
        shown = int(page.locator("#moment").inner_text().split()[1].replace(",", ""))
        assert [numbers(page, lane)[0] for lane in range(3)] == [shown] * 3


def test_space_on_the_slider_plays_and_back_leaves_it_in_step(visit, bowl):
    page = visit(bowl)
    page.locator("#slider").fill("10")
    page.goto("about:blank")
    page.go_back()
    assert float(page.locator("#slider").input_value()) == numbers(page)[0]
    page.locator("#slider").fill("10")
    page.locator("#slider").press("Space")
    expect(page.locator("#play")).to_have_text("Pause")
    assert page.evaluate("scrollY") == 0


STEPS, BETAS = np.geomspace(1e-3, 0.3, 20), np.linspace(0, 0.95, 20)


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    config = {"function": "x^2 + 10y^2", "start": [3, 2], "optimizer": "momentum", "max_iterations": 100}
    over = {"step_size": STEPS, "optimizer.beta": BETAS}
    folder = gdrun.sweep(config, over).save(tmp_path_factory.mktemp("grid"), plots=False)
    gdrun.load(folder).plot()
    return folder


def heavy_ball(step, beta, iterations):
    point, velocity = np.array([3.0, 2.0]), 0
    for _ in range(iterations):
        velocity = beta * velocity + [2, 20] * point
        point = point - step * velocity
    return [iterations, point**2 @ [1, 10], *point]


def test_the_sliders_move_the_path_and_the_curve_among_400_runs(visit, grid):
    assert (grid / "report.html").stat().st_size < 5e6
    page, curves = visit(grid), set()
    assert in_view(page, "#player")
    start, goal = (np.array(centre(page.locator(mark))) for mark in ("#path .start", "#path #optimum"))
    for step, beta, iteration in ((0, 0, 100), (9, 0, 100), (9, 17, 12), (12, 17, 12)):
        page.get_by_label("step_size").fill(str(step))
        page.get_by_label("optimizer.beta").fill(str(beta))
        page.locator("#slider").fill(str(iteration))
        true = heavy_ball(STEPS[step], BETAS[beta], iteration)
        assert numbers(page) == pytest.approx(true, rel=1e-5, abs=0)
        assert float(page.locator(".knobs output").first.inner_text()) == pytest.approx(STEPS[step], rel=1e-5)
        share = np.array(true[2:]) / [3, 2]
        assert centre(page.locator("#path .head")) == pytest.approx(goal + share * (start - goal), abs=3)
        curves.add(page.locator("#curve .ahead").get_attribute("points"))
    assert len(curves) == 4
    page.get_by_label("step_size").press("End")
    expect(page.locator("#chosen")).to_contain_text("Diverged")


def test_the_heaviest_kind_of_sweep_has_a_page_under_5_mb(tmp_path):
    data = {"samples": 2500, "features": 2, "noise": 1, "validation": 0.2}
    config = {"data": data, "intercept": False, "optimizer": "mbgd", "max_iterations": 110}
    result = gdrun.sweep(config, {"step_size": "log:1e-4:0.5:20", "batch_size": "lin:1:39:20"})
    assert (result.save(tmp_path) / "report.html").stat().st_size < 5e6


def test_a_sweep_begins_at_its_best_run_and_gives_that_config(visit, grid):
    page, best = visit(grid), gdrun.load(grid).best.summary
    assert numbers(page)[1] == pytest.approx(best["loss"], rel=1e-5, abs=0)
    page.get_by_label("step_size").press("Home")
    page.get_by_role("button", name="Best run").click()
    assert numbers(page)[1] == pytest.approx(best["loss"], rel=1e-5, abs=0)
    expect(page.locator("#summary tr.best th")).to_have_text(f"{best['index']} (best)")
    assert gdrun.run(yaml.safe_load(copied(page, "#config"))).summary["loss"] == best["loss"]


def test_a_larger_sweep_plays_a_coarser_grid_and_its_best(visit, tmp_path):
    result = gdrun.sweep("bowl", {"step_size": "lin:0.01:0.99:99", "start": "lin:0:5:6"}, max_iterations=2)
    page = visit(bare(result, tmp_path))
    assert 380 < len(result.record.thin_traces) <= 401
    assert page.locator(".knobs output").all_inner_texts() == ["0.5", "0"]
    page.get_by_label("step_size").press("End")
    page.get_by_label("start", exact=True).press("End")
    assert numbers(page)[2] == pytest.approx(10 - 5 * 0.98**2)


def test_runs_on_different_problems_share_no_landscape(visit, tmp_path):
    result = gdrun.sweep("bowl", {"function": ["x^2 + y^2", "2x^2 + y^2"]}, max_iterations=1)
    page = visit(bare(result, tmp_path))
    expect(page.locator("#path")).to_have_count(0)
    page.get_by_label("function").press("End")
    assert numbers(page) == [1, 2 * 16**2 + 18**2, 16, 18]


WIDE = {"data": {"samples": 200, "features": 11, "noise": 1, "validation": 0.2}}


@pytest.mark.parametrize("kind", ["run", "compare", "sweep"])
def test_the_whole_fit_comes_first_with_labelled_metrics(visit, tmp_path, kind):
    result = {
        "run": lambda: gdrun.run(WIDE),
        "compare": lambda: gdrun.compare(["adam", "newton"], on=WIDE),
        "sweep": lambda: gdrun.sweep(WIDE, {"l2": [10, 0]}),
    }[kind]()
    best = result.summary if kind == "run" else result.summary["runs"][result.summary["best"]]
    best["validation_metrics"] = {"rmse": 1.25, "r2": 0.625}
    # The other figures are far below, and one with twelve panels is slow to draw.
    page = visit(bare(result, tmp_path, "fit", *["sweep"] * (kind == "sweep")))
    metrics, parameters = (
        {row.split("\t")[0]: row.split("\t")[1:] for row in table.locator("tr").all_inner_texts()}
        for table in page.locator("#fit table").all()
    )
    assert metrics[""] == ["training", "held-out"]
    assert list(map(float, metrics["r2"])) == pytest.approx([best["metrics"]["r2"], 0.625], rel=1e-4)
    assert {name: float(parameters[name][0]) for name in best["parameters"]} == pytest.approx(
        best["parameters"]
    )
    assert in_view(page, "#fit table") and in_view(page, "#player" if kind == "compare" else "#lead")
    leads = {"run": ["fit.png"], "compare": [], "sweep": ["sweep.png"]}
    assert page.locator("#lead figcaption").all_inner_texts() == leads[kind]


def test_a_summary_without_parameters_has_a_page():
    record = gdrun.run("logistic").record
    record = replace(record, summary=record.summary | {"parameters": None})
    failures = (drawn := draw(record)).failures
    assert "accuracy" in render_page(record, drawn.files, failures) and failures == []


def test_on_a_phone_figures_can_be_read_and_rows_keep_their_names(visit, race):
    page = visit(race, 390, 844)
    assert in_view(page, "#outcome") and page.evaluate("document.documentElement.scrollWidth") <= 390
    heights = page.eval_on_selector_all(
        "#curve text", "all => all.map(text => parseFloat(text.style.fontSize || 12) * text.getScreenCTM().a)"
    )
    assert min(filter(lambda height: height > 1, heights)) >= 10
    for source, width in page.eval_on_selector_all(
        "img", "all => all.map(img => [img.currentSrc, img.width])"
    ):
        image = Image.open(io.BytesIO(b64decode(source.partition(",")[2])))
        points_across = 72 * image.width / image.info["dpi"][0]
        assert style.SMALL * style.FONT_SIZE * width / points_across >= 10
    table = page.locator("#summary .scroll")
    table.scroll_into_view_if_needed()
    assert in_view(page, "#summary tr.best td") and "0.0098" in table.locator("tr.best td").first.inner_text()
    table.evaluate("box => box.scrollLeft = 9999")
    assert table.evaluate("box => box.scrollLeft") > 0
    assert 0 <= table.locator("tr.best th").bounding_box()["x"] < 20


def brightness(element):
    """The commonest grey, and the one furthest from it."""
    greys = np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("L"), dtype=int).ravel()
    ground = np.bincount(greys).argmax()
    return ground, greys[np.abs(greys - ground).argmax()]


@pytest.mark.parametrize(
    ("scheme", "media", "is_dark"),
    [("light", "screen", False), ("dark", "screen", True), ("dark", "print", False)],
)
def test_dark_mode_has_no_white_patches_and_paper_is_white(visit, race, scheme, media, is_dark):
    page = visit(race)
    page.emulate_media(color_scheme=scheme, media=media)
    for part in (".verdict", "#curve", "#curve text >> nth=-1", "#readout", "img", ".copyable"):
        ground, ink = brightness(page.locator(part).first)
        assert (ground < 50 and ink > 150) if is_dark else (ground > 230 and ink < 110), part


def test_a_heat_map_keeps_its_colours_in_dark_mode(visit, grid):
    page = visit(grid)
    picture = page.get_by_alt_text("The final loss against the swept settings")
    light = np.asarray(Image.open(io.BytesIO(picture.screenshot())).convert("RGB"), dtype=int)
    page.emulate_media(color_scheme="dark")
    dark = np.asarray(Image.open(io.BytesIO(picture.screenshot())).convert("RGB"), dtype=int)
    is_coloured, is_paper, is_ink = (
        np.ptp(light, axis=2) > 70,
        light.min(axis=2) == 255,
        light.max(axis=2) < 60,
    )
    assert is_coloured.mean() > 0.2 and np.abs(dark - light)[is_coloured].mean() < 2
    assert np.median(dark[is_paper]) < 30 and np.median(dark[is_ink]) > 150


def test_on_paper_nothing_is_cut_off_and_there_are_no_buttons(visit, race):
    page = visit(race, 720)
    page.emulate_media(media="print")
    assert page.locator("button:visible, #slider:visible").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 720
    assert page.eval_on_selector_all(
        "pre, .scroll", "all => all.every(it => it.scrollHeight <= it.clientHeight)"
    )


def test_a_notebook_gets_the_summary_and_figures_without_a_script():
    fragment = gdrun.run("doubling", name=MARKUP)._repr_html_()
    assert fragment.count('src="data:image/png') == 4 and "7.999778" in fragment
    assert not any(tag in fragment for tag in ("<script", "</script", "<style", "<img src=x"))
