"""Results as released versions wrote them. Never remake them: a new format gets new samples."""

import csv
import shutil
from pathlib import Path

import pytest

import gdrun

LINE = {"data": {"x": [1, 2, 3, 4, 5, 6], "y": [3, 5, 7, 9, 11, 13]}, "step_size": 0.05, "max_iterations": 12}


@pytest.fixture
def stored(folder):
    return Path(shutil.copytree(Path(__file__).parent / "format-1", folder / "stored"))


@pytest.mark.parametrize(
    ("kind", "type_", "figure"),
    [
        ("run", gdrun.Result, "fit.png"),
        ("comparison", gdrun.Comparison, "path.png"),
        ("sweep", gdrun.Sweep, "sweep.png"),
    ],
)
def test_each_kind_loads_and_draws(stored, cli, kind, type_, figure):
    assert isinstance(gdrun.load(stored / kind), type_)
    cli("plot", stored / kind)
    assert (stored / kind / figure).is_file()
    assert (stored / kind / "report.html").is_file()


def test_a_run_predicts(stored, cli):
    Path("new.csv").write_text("town,area\nsouth,100\nnorth,10\n")
    rows = list(csv.DictReader(cli("predict", stored / "run", "new.csv").stdout.splitlines()))
    # The prices were 51 + 2·area, and 30 more in the south.
    assert [float(row["prediction"]) for row in rows] == pytest.approx([281, 71])


def test_a_contender_and_a_best_run_predict(stored):
    for fit in (gdrun.load(stored / "comparison").runs[0], gdrun.load(stored / "sweep").best):
        intercept, slope = fit.summary["parameters"].values()
        assert fit.predict([10]) == pytest.approx([intercept + 10 * slope])
        assert fit.trace["iteration"].tolist() == list(range(13))


def test_each_kind_serves_as_a_baseline(stored):
    contenders, steps = ["bgd", "sgd:sampling=cyclic,repeats=2"], {"step_size": [0.01, 0.05, 5]}
    for iterations, passes in ((12, True), (1, False)):
        shorter = {"max_iterations": iterations}
        assert gdrun.compare(contenders, on=LINE, baseline=stored / "comparison", **shorter).passed is passes
        assert gdrun.sweep(LINE, steps, baseline=stored / "sweep", **shorter).passed is passes
        assert (
            gdrun.run(
                stored / "run/config.yaml", baseline=stored / "run", **({} if passes else shorter)
            ).passed
            is passes
        )
