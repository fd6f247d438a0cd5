import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pytest import approx

import gdrun

PLANE = {"x": [[0, 0], [1, 0], [0, 1], [1, 1]], "y": [1, 3, 4, 6]}


@pytest.mark.parametrize(("x", "name"), [([1, 2, 3], "x"), ([[1], [2], [3]], "x1")])
def test_a_list_is_x_and_rows_are_numbered(x, name):
    summary = gdrun.run({"data": {"x": x, "y": [3, 5, 7]}}).summary
    assert summary["parameters"] == approx({"intercept": 1, name: 2})


@pytest.mark.parametrize(
    ("low", "high"), [(0, 1), (-1, 1), (2, 10), ("no", "yes"), ("a", "B"), (False, True)]
)
def test_the_later_value_is_class_one(low, high):
    data = {"x": [1, 2, 3, 4, 5, 6], "y": np.array([high, high, low, high, low, low])}
    assert gdrun.check({"data": data, "loss": "logistic"})["optimum"]["parameters"]["x"] < 0


def test_the_callers_arrays_are_left_alone():
    x, y = np.array(PLANE["x"], dtype=float), np.array(PLANE["y"], dtype=float)
    gdrun.run({"data": {"x": x, "y": y}}, optimizer="sgd", max_epochs=2)
    assert_array_equal(x, PLANE["x"])
    assert_array_equal(y, PLANE["y"])
    assert x.flags.writeable


def test_rows_to_predict_are_lists_or_mappings():
    summary = gdrun.run({"data": PLANE}, predict=[[2, 3], {"X2": 3, "x1": 2}]).summary
    assert [row["after"] for row in summary["predictions"]] == approx([14, 14])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"data": {"x": [1, 2, 3], "y": [1, 2]}}, "3 rows and data.y has 2"),
        ({"data": {"x": [1, 2], "y": ["no", "yes"]}, "loss": "mse"}, "loss=logistic"),
        ({"data": {"x": [1, 2], "y": np.array(["1", "2x"])}}, "2x"),
        ({"data": {"x": [1, 2, 3], "y": [0, 1, 2]}, "loss": "logistic"}, "two values"),
        ({"data": {"x": [1, 2], "y": [1, 1]}, "loss": "logistic"}, "two values"),
        ({"data": {"x": np.array([1, np.nan]), "y": [1, 2]}}, "row 2"),
        ({"data": PLANE, "predict": [1, 2]}, "1 of the 2 values"),
        ({"data": PLANE, "predict": [{"x1": 1, "x3": 2}]}, "no column x3"),
        ({"data": PLANE, "predict": [[1, "two"]]}, "x2 is 'two'"),
    ],
)
def test_bad_inline_data_is_refused(config, message):
    with pytest.raises(gdrun.InputError, match=message):
        gdrun.run(config)
