"""The report page, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import gdrun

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

    def open_page(folder, width=1200):
        page, address = context.new_page(), (folder / "report.html").as_uri()
        page.on("pageerror", lambda event: troubles.append(event))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda request: request.url == address or troubles.append(request.url))
        page.set_viewport_size({"width": width, "height": 800})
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
    assert sections == ["outcome", "player", "figures", "summary", "trace", "config"]
    expect(page.locator("#outcome")).to_contain_text("100 iterations")
    expect(page.locator("#trace tbody tr").nth(2)).to_contain_text("131.22")
    expect(page.locator("#config pre")).to_contain_text("step_size: 0.05")
    assert page.eval_on_selector_all("img", "all => all.map(img => img.naturalWidth > 0)") == [True] * 4


def test_the_keyboard_steps_through_the_iterations(visit, bowl):
    page = visit(bowl)
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Play")).to_be_focused()
    for key in ("Tab", "Home", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#moment")).to_have_text("iteration 2")
    assert numbers(page) == pytest.approx([2, 2, 131.22, 22.91, 18.1, 18.1], rel=1e-3)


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
    page.locator("#slider").fill("70")
    assert [numbers(page, row)[0] for row in range(3)] == [50, 70, 70]
    page.get_by_role("checkbox", name="sgd").press("Space")
    for chart in ("#path", "#closeup", "#curve"):
        expect(page.locator(f"{chart} [data-track='1']")).to_be_hidden()
        expect(page.locator(f"{chart} [data-track='0']")).to_be_visible()
    page.get_by_role("checkbox", name="sgd").check()
    expect(page.locator("#path [data-track='1']")).to_be_visible()
    expect(page.locator("#outcome")).to_contain_text("0.019048")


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
    expect(page.locator("#player")).to_have_count(0)


def test_a_failed_check_is_part_of_the_outcome(visit, tmp_path):
    page = visit(gdrun.run("doubling", expect={"loss": {"max": 1e-30}}).save(tmp_path / "failed"))
    expect(page.locator("#outcome .failed")).to_contain_text("Failed: loss")


def test_a_notebook_gets_the_summary_and_figures_without_a_script():
    fragment = gdrun.run("doubling", name=MARKUP)._repr_html_()
    assert fragment.count('src="data:image/png') == 4 and "7.999778" in fragment
    assert not any(tag in fragment for tag in ("<script", "</script", "<style", "<img src=x"))
