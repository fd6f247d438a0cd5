"""The rows that a model is given: their powers, and those held out."""

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from numpy.testing import assert_allclose

import gdrun


@pytest.mark.parametrize("degree", [4, 5, 6, 8])
def test_powers_of_years_reach_the_least_squares_optimum_and_predict_once_stored(folder, degree):
    years, new = np.arange(1950.0, 2021), np.array([1950.5, 1987.25, 2023])
    y = 300 + 40 * np.sin((years - 1950) / 9) + np.random.default_rng(0).normal(0, 2, len(years))
    best = Polynomial.fit(years, y, degree)
    result = gdrun.run({"data": {"x": years, "y": y, "degree": degree}})
    assert result.summary["status"] == "converged"
    assert result.summary["loss"] == pytest.approx(((best(years) - y) ** 2).mean() / 2, rel=1e-6)
    assert_allclose(gdrun.load(result.save("fit", plots=False)).predict(new), best(new), rtol=1e-6)


@pytest.mark.parametrize("labels", ["a" * 8 + "b" * 9 + "cde", "a" * 19 + "b"], ids=["five", "two"])
def test_each_class_keeps_a_training_row(labels):
    for seed in range(6):
        data = {"x": np.arange(20) % 7, "y": list(labels), "validation": 0.5, "seed": seed}
        result = gdrun.run({"data": data, "l2": 0.1})
        assert result.summary["status"] == "converged"
        # A class without training rows would have none.
        assert result.predict(data["x"]).mean(axis=0).min() > 0.01


def test_rows_held_out_that_are_each_a_whole_class_are_refused():
    with pytest.raises(gdrun.InputError, match="the only one of its class"):
        gdrun.run({"data": {"x": [1, 2, 3, 4], "y": list("abcd"), "validation": 0.5}, "l2": 0.1})


def test_counts_that_are_all_held_out_are_refused():
    data = {"x": range(20), "y": [0] * 19 + [3], "validation": 0.5, "seed": 0}
    with pytest.raises(gdrun.InputError, match="0 in every training row"):
        gdrun.run({"data": data, "loss": "poisson", "l2": 0.1})


def test_powers_around_a_middle_are_refused_without_an_intercept():
    years = np.arange(1950.0, 2021)
    with pytest.raises(gdrun.InputError, match="without an intercept is another model"):
        gdrun.run({"data": {"x": years, "y": np.sin(years / 9), "degree": 6}, "intercept": False})
