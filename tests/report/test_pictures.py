import gdrun


def test_a_failing_player_and_animation_are_reported_and_cost_no_other_figure(folder, monkeypatch):
    def fail(*_):
        raise ValueError("no luck")

    monkeypatch.setattr("gdrun.report.page.build_player", fail)
    monkeypatch.setattr("gdrun.report.figures.animate", fail)
    result = gdrun.run("bowl")
    result.save("out", plots=False)
    assert result.plot(animate=True).failures == [
        "The page's player could not be made: ValueError: no luck",
        "path.gif could not be made: ValueError: no luck",
    ]
    assert (folder / "out/loss.png").is_file() and (folder / "out/report.html").is_file()
