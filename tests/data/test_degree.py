"""`data.degree`, against products that are written out by hand."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import gdrun
from gdrun.data.degree import raised
from gdrun.data.inline import from_arrays

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"a": RNG.normal(size=40), "town": ["Oslo", "Rome"] * 20, "b": RNG.normal(size=40)})
FRAME["y"] = RNG.normal(size=40)
NEW = pd.DataFrame({"b": [2.0, -1.0], "a": [3.0, 0.5], "town": ["Rome", "Oslo"]})
NAMES = ["intercept", "a", "town=Rome", "b", "a^2", "a*b", "b^2"]


def design(frame):
    a, b = frame["a"], frame["b"]
    return np.column_stack([a**0, a, frame["town"] == "Rome", b, a * a, a * b, b * b])


WEIGHTS = np.linalg.lstsq(design(FRAME), FRAME["y"])[0]


@pytest.mark.parametrize(("width", "degree"), [(1, 7), (2, 6), (3, 3), (30, 2)])
def test_every_product_comes_once_under_its_name(width, degree):
    x = RNG.normal(size=(700, width))
    dataset = raised(from_arrays(x, x[:, 0], False), degree)
    terms = [
        term
        for power in range(1, degree + 1)
        for term in itertools.combinations_with_replacement(range(width), power)
    ]
    np.testing.assert_allclose(dataset.x, np.column_stack([x[:, term].prod(axis=1) for term in terms]))
    cells = {f"x{at + 1}": value for at, value in enumerate(x[0])}
    assert [eval(name.replace("^", "**"), cells) for name in dataset.features] == approx(dataset.x[0])
    assert np.array_equal(dataset.raw, x) and np.array_equal(dataset.expand(x[:2]), dataset.x[:2])


@pytest.mark.parametrize("form", ["file", "frame"])
def test_it_carries_through_predictions_storing_and_replay(folder, cli, form):
    FRAME.to_csv("d.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    data = {"file": "d.csv"} if form == "file" else {"x": FRAME}
    first = gdrun.run({"data": data | {"degree": 2}}, predict=NEW.to_dict("records"))
    stored, expected = first.save(), design(NEW) @ WEIGHTS
    for fit in (first, gdrun.load(stored), gdrun.run(stored / "config.yaml")):
        assert fit.summary["parameters"] == approx(dict(zip(NAMES, WEIGHTS, strict=True)))
        assert fit.summary["problem"]["digest"] == first.summary["problem"]["digest"]
        assert [row["after"] for row in fit.summary["predictions"]] == approx(expected)
        for rows in (NEW, "new.csv", NEW.to_dict("records")):
            assert fit.predict(rows) == approx(expected)
    printed = cli("predict", stored, "new.csv").stdout.split()[1:]
    assert [float(line.split(",")[1]) for line in printed] == approx(expected)


def test_arrays_and_generated_data(folder):
    x = np.arange(-5, 6)
    generated = {"samples": 11, "features": {"x": {"linspace": [-5, 5]}}, "target": "1 - 2x + x^3"}
    for data in ({"x": x, "y": 1 - 2 * x + x**3}, generated):
        fit = gdrun.run({"data": data | {"degree": 3}})
        assert fit.summary["parameters"] == approx({"intercept": 1, "x": -2, "x^2": 0, "x^3": 1}, abs=1e-9)
        assert fit.predict(np.array([10, np.nan])) == approx([981, np.nan], nan_ok=True)


def test_filled_cells_are_multiplied_and_odd_names_are_bracketed():
    frame = pd.DataFrame({"m/s": [1, 2, None, 4, 7], "y": [1, 4, 9, 16, 49]})
    fit = gdrun.run({"data": {"x": frame, "fill": "median", "degree": 2}})
    assert fit.summary["parameters"] == approx({"intercept": 0, "m/s": 0, "(m/s)^2": 1}, abs=1e-6)
    assert fit.predict([[None]]) == approx([9])


def test_a_sweep_ranks_degrees_only_by_rows_held_out(folder):
    data = {"samples": 24, "features": {"x": {"uniform": [-1, 1]}}, "target": "x^2", "noise": 0.05}
    grid = {"data.degree": [1, 2, 11]}
    sweep = gdrun.sweep({"data": data | {"validation": 0.5}}, grid)
    assert [len(run["parameters"]) for run in sweep.summary["runs"]] == [2, 3, 12]
    assert gdrun.load(sweep.save()).best.summary["data"]["degree"] == 2
    assert len({run["problem"]["digest"] for run in sweep.summary["runs"]}) == 3
    assert gdrun.sweep({"data": data}, grid).best is None


@pytest.mark.parametrize(
    ("config", "told"),
    [
        (
            {"data": {"samples": 1000, "features": 50, "degree": 12}},
            "products for each of 1,000 rows.*memory",
        ),
        ({"data": {"x": np.eye(300), "y": np.ones(300), "degree": 10**15}}, "over 1,000,.*memory"),
        ({"data": {"x": [1999, -2000], "y": [1, 2], "degree": 46}}, "x reaches 2000.*to 45 or less"),
        ({"data": {"x": np.array([1, np.nan]), "y": [1, 2], "degree": 2}}, "x is nan in row 2"),
        ({"data": {"x": FRAME[["town", "y"]], "degree": 2}}, "all are labels"),
        ({"data": {"x": [1, 2], "y": [1, 2], "degree": 0}}, "from 1 up"),
        ({"data": {"x": FRAME, "degree": 2}, "model": "k*a", "start": {"k": 1}}, "formula"),
        ({"data": {"x": FRAME.rename(columns={"a": "b^2"}), "degree": 2}}, r"feature b\^2"),
    ],
)
def test_refusals(config, told):
    with pytest.raises(gdrun.InputError, match=told):
        gdrun.check(config)


@pytest.mark.parametrize("degree", [0, 1, 3, 10**12])
def test_a_stored_degree_that_was_damaged_is_refused(folder, degree):
    path = gdrun.run({"data": {"x": FRAME, "degree": 2}}).save(plots=False) / "summary.json"
    summary = json.loads(path.read_text())
    summary["data"]["degree"] = degree
    path.write_text(json.dumps(summary))
    with pytest.raises(gdrun.InputError, match="damaged"):
        gdrun.load(path)
