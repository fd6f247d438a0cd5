import numpy as np
import pandas as pd
import polars as pl
import pytest

import gdrun
from gdrun.report.predictions import as_csv

NAN = float("nan")
# price = 1 + 2 size + 10 [town is b] + 20 [town is c]
HOUSES = "size,town,price\n1,a,3\n2,b,15\n4,c,29\n3,a,7\n5,b,21\n7,c,35\n-200,a,1\n"
PLANE = {"data": {"x": [[1, 0], [0, 1], [2, 3], [4, 1]], "y": [3, 4, 14, 12]}}  # 1 + 2 x1 + 3 x2
NEW = {"town": ["c", "B", None], "note": ["x", "y", "z"], "size": [10, 0, 1]}


@pytest.fixture
def houses(folder):
    """A stored fit whose training file is gone."""
    (folder / "houses.csv").write_text(HOUSES)
    gdrun.run({"data": {"file": "houses.csv", "target": "price", "missing": [-200]}}).save("fit", plots=False)
    (folder / "houses.csv").unlink()
    return gdrun.load("fit")


def assert_near(found, expected):
    np.testing.assert_allclose(found, np.array(expected, dtype=float), atol=1e-6, strict=True)


def test_a_new_file_is_read_afresh_and_matched_by_name(houses, folder):
    (folder / "new.csv").write_text("New offers\nTOWN;id;Size\nc;7;1,5\n B ;8;0\na;9;NA\n;10;2\na;11;-200\n")
    assert_near(houses.predict("new.csv"), [24, 11, NAN, NAN, NAN])


@pytest.mark.parametrize(
    "rows",
    [
        pd.DataFrame(NEW),
        pl.DataFrame(NEW),
        NEW,
        pl.DataFrame(NEW).to_dicts(),
        [[10, "c"], (0, "b"), [NAN, "a"]],
        np.array([[10, "c"], [0, "b"], [-200, "a"]], dtype=object),
    ],
    ids=["pandas", "polars", "columns", "records", "lists", "objects"],
)
def test_every_form_of_rows_with_labels(houses, rows):
    assert_near(houses.predict(rows), [41, 11, NAN])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (np.array([[1, 1], [2, 0]]), [6, 5]),
        (np.array([[1, 1], [NAN, 0], [np.inf, -np.inf]], dtype=np.float32), [6, NAN, NAN]),
        (np.ma.masked_equal([[1, 1], [9, 0]], 9), [6, NAN]),
        ([[1, 1], [None, 0]], [6, NAN]),
        ({"x2": 1, "x1": 2}, [8]),
        (pd.DataFrame([[1, 1], [2, 0]]), [6, 5]),
        (np.empty((0, 2)), []),
        ([], []),
    ],
)
def test_every_form_of_rows_of_numbers(rows, expected):
    assert_near(gdrun.run(PLANE).predict(rows), expected)


@pytest.mark.parametrize("rows", [4, np.float64(4), np.array(4), [4], [[4]], np.array([4]), pd.Series([4])])
def test_one_feature_needs_no_rows_of_its_own(rows):
    assert_near(gdrun.run("doubling").predict(rows), [7.99977775862])


@pytest.mark.parametrize(
    "rows",
    [np.ones((2, 3)), np.ones(2), [1, 2], [["a", 1]], {"x1": 1}, {"x1": [1], "x2": [1, 2]}, object(), b"a"],
)
def test_rows_that_do_not_fit_are_bad_input(rows):
    with pytest.raises(gdrun.InputError, match="predict"):
        gdrun.run(PLANE).predict(rows)


@pytest.mark.parametrize(("text", "words"), [("size\n1\n", "town"), ("size,town\n1,a\n2,d\n", "line 3.*'d'")])
def test_an_absent_column_and_an_unseen_label_are_bad_input(houses, folder, text, words):
    (folder / "new.csv").write_text(text)
    with pytest.raises(gdrun.InputError, match=words):
        houses.predict("new.csv")


@pytest.mark.parametrize(("low", "high"), [(-1, 2.5), (0, 1), ("cat", "dog, big")])
def test_a_logistic_fit_gives_the_probability_and_the_class(low, high):
    # One in four at x = 0 and three in four at x = 1, which a line fits exactly.
    fit = gdrun.run(
        {"data": {"x": [0] * 4 + [1] * 4, "y": [low] * 3 + [high] * 4 + [low]}, "loss": "logistic"}
    )
    table = pl.read_csv("".join(as_csv(fit.predict([0, None, 1]), fit.summary)).encode())
    assert table.columns == ["row", "prediction", "class"]
    assert_near(table["prediction"].to_numpy(), [0.25, NAN, 0.75])
    assert table.select("row", "class").rows() == [(1, low), (2, None), (3, high)]


def test_a_formula_model(folder):
    config = {"data": {"x": [1, 4, 9], "y": [3, 6, 9]}, "model": "a * sqrt(x)", "start": {"a": 1}}
    gdrun.run(config).save("fit", plots=False)
    assert_near(gdrun.load("fit").predict(np.array([16, -1])), [12, NAN])


def test_a_diverged_fit_is_warned_about_and_a_function_has_none():
    with pytest.warns(UserWarning, match="diverged"):
        gdrun.run("diverge").predict([[1, 2]])
    with pytest.raises(gdrun.InputError, match="no fit"):
        gdrun.run("bowl").predict([1])
