import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import gdrun
from gdrun.data.generate import at_random


def optimum(data, **settings):
    return gdrun.check({"data": data}, **settings)["optimum"]


def test_a_formula_gives_its_coefficients_and_its_noise():
    features = {"a": {"uniform": [2, 4]}, "b": {"normal": [5, 3]}, "c": {"linspace": [0, 9]}}
    found = optimum({"samples": 20_000, "features": features, "target": "1 + 2a - 3b + c", "noise": 0.1})
    assert found["parameters"] == approx({"intercept": 1, "a": 2, "b": -3, "c": 1}, abs=0.015)
    assert found["loss"] == approx(0.1**2 / 2, rel=0.03)


@pytest.mark.parametrize(
    ("distribution", "square"),
    [({"uniform": [2, 4]}, 28 / 3), ({"normal": [5, 3]}, 34), ({"linspace": [0, 9]}, 27)],
)
def test_a_feature_has_the_distribution_asked_for(distribution, square):
    data = {"samples": 20_000, "features": {"x": distribution}, "target": "x"}
    assert gdrun.run({"data": data}, loss="mse", max_iterations=0).summary["loss"] == approx(square, rel=0.02)


def test_labels_are_drawn_from_the_sigmoid_of_the_target():
    data = {"samples": 20_000, "features": {"x": {"normal": [0, 1]}}, "target": "2x - 1"}
    assert optimum(data, loss="logistic")["parameters"] == approx({"intercept": -1, "x": 2}, abs=0.08)


def test_random_features_have_the_condition_asked_for():
    dataset = at_random(50_000, 3, 100, 0, 0, False)
    assert_allclose(np.linalg.eigvalsh(np.cov(dataset.x.T)), [0.01, 0.1, 1], rtol=0.03)
    assert np.linalg.lstsq(dataset.x, dataset.y)[1] == approx(0)


def test_only_the_datas_own_seed_changes_it():
    data = {"samples": 30, "features": 2, "noise": 1}
    assert optimum(data) == optimum(data, seed=1) != optimum(data | {"seed": 1})
    assert_array_equal(at_random(30, 2, 1, 0, 0, False).x, at_random(30, 2, 1, 5, 0, False).x)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"samples": 5, "features": {"x": {"linspace": [0, 1]}}, "target": "log(x)"}, "where x = 0"),
        ({"samples": 10**12, "features": 100}, "data.samples"),
        ({"samples": 5, "features": {"x": {"uniform": [-1e308, 1e308]}}, "target": "x"}, "x"),
        ({"samples": 5, "features": {"x": {"normal": [0, -1]}}, "target": "x"}, "x"),
    ],
)
def test_data_that_cannot_be_made_is_refused(data, message):
    with pytest.raises(gdrun.InputError, match=message):
        optimum(data)
