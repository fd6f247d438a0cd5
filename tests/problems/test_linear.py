"""The optimum, curvature and metrics of linear models, and the default run that must reach that optimum."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from pytest import approx

import gdrun


def sample(rows=40, width=3, seed=0):
    chance = np.random.default_rng(seed)
    x = chance.standard_normal((rows, width)) * np.arange(1, width + 1) + 1
    return x, x @ chance.standard_normal(width) + 2 + chance.standard_normal(rows)


def design(x):
    return np.column_stack([np.ones(len(x)), x])


def values(part):
    return np.array(list(part["parameters"].values()))


def check(x, y, **settings):
    return gdrun.check({"data": {"x": x, "y": y}}, **settings)


def exact_least_squares(x, y):
    """The normal equations, solved in fractions."""
    rows = np.vectorize(Fraction)(np.column_stack([design(x), y]))
    system = rows[:, :-1].T @ rows
    for i in range(len(system)):
        pivot = system[i] / system[i, i]
        system -= np.outer(system[:, i], pivot)
        system[i] = pivot
    return system[:, -1].astype(float)


@examples(max_examples=40)
@given(st.integers(0, 99), st.integers(2, 30), st.integers(1, 6), st.sampled_from([0, 0.2]), st.booleans())
def test_least_squares_is_the_shortest_solution(seed, rows, width, l2, repeat_a_column):
    x, y = sample(rows, width, seed)
    x = np.column_stack([x, 3 * x[:, 0] + 4]) if repeat_a_column else x
    stacked = np.vstack([design(x), np.sqrt(l2 * rows) * np.eye(x.shape[1] + 1)[1:]])
    targets = np.pad(y, (0, x.shape[1]))
    best, _, rank, _ = np.linalg.lstsq(stacked, targets, rcond=1e-12)
    optimum = check(x, y, l2=l2)["optimum"]
    assert values(optimum) == approx(best, abs=1e-8)
    assert optimum["loss"] == approx(np.sum((stacked @ best - targets) ** 2) / 2 / rows)
    assert optimum["unique"] == (rank == len(best))


def test_a_constant_column_is_collinear_with_the_intercept():
    x, y = sample()
    x[:, 1] = 0.1
    optimum = check(x, y)["optimum"]
    assert not optimum["unique"]
    assert values(optimum) == approx(np.linalg.pinv(design(x)) @ y)


def hard_data():
    x, y = sample()
    t = np.linspace(0, 1, 40)
    return {
        "large means": (x + 1e8, y),
        "a large target mean": (x, y + 1e9),
        "wild units": (x * [1e-9, 1, 1e9], y * 1e-12),
        "an exact fit": (x, x @ [1, 2, 3] + 4),
        "a polynomial": (t[:, None] ** np.arange(1, 7), np.sin(5 * t)),
        "years": (np.column_stack([1950 + 40 * t, (1950 + 40 * t) ** 2]), y),
    }


@pytest.mark.parametrize("case", hard_data())
def test_hard_data_is_solved_directly_and_by_the_default_run(case):
    x, y = hard_data()[case]
    truth, summary = exact_least_squares(x, y), gdrun.run({"data": {"x": x, "y": y}}).summary
    assert values(summary["optimum"]) == approx(truth, rel=1e-6, abs=0)
    assert (summary["status"], summary["advice"]) == ("converged", [])
    assert values(summary) == approx(truth, rel=1e-3, abs=0)


@pytest.mark.parametrize("loss", ["half_mse", "logistic", "huber"])
@pytest.mark.parametrize(("features", "condition"), [(8, 1e4), (5, 1e7), (3, 1e10)])
def test_the_default_run_reaches_the_optimum_of_badly_conditioned_data(loss, features, condition):
    data = {"samples": 100, "features": features, "condition": condition, "noise": 0.5}
    summary = gdrun.run({"data": data, "loss": loss}).summary
    assert summary["status"] == "converged"
    assert summary["gap"] < 1e-9 * summary["loss"]


@pytest.mark.parametrize(("delta", "l2"), [(1, 0), (1, 0.1), (1e-3, 0), (1e-3, 0.01)])
def test_huber_with_targets_far_beyond_delta(delta, l2):
    x, y = sample(101)
    y = 3000 * y + 1e4
    summary = gdrun.run({"data": {"x": x, "y": y}}, loss={"name": "huber", "delta": delta}, l2=l2).summary
    best = values(summary["optimum"])
    slopes = np.clip(design(x) @ best - y, -delta, delta)
    assert slopes @ design(x) / len(y) + l2 * best * [0, 1, 1, 1] == approx(0, abs=1e-7 * delta)
    assert summary["status"] == "converged"
    assert summary["gap"] < 1e-9 * summary["loss"]


@pytest.mark.parametrize("l2", [0, 0.5])
def test_the_logistic_optimum_and_its_metrics(l2):
    x, y = sample(200)
    labels = y > np.median(y)
    summary = gdrun.run({"data": {"x": x, "y": labels * 1}}, loss="logistic", l2=l2).summary
    best = values(summary["optimum"])
    scores = design(x) @ best
    slopes = 1 / (1 + np.exp(-scores)) - labels
    assert slopes @ design(x) / 200 + l2 * best * [0, 1, 1, 1] == approx(0, abs=1e-12)
    assert summary["metrics"] == {"accuracy": approx(np.mean((scores > 0) == labels))}


@pytest.mark.parametrize("x", [[1, 2, 3, 4], [1, 2, 2, 3]], ids=["wholly", "but for a tie"])
def test_separable_classes_have_an_optimum_only_with_a_penalty(x):
    assert check(x, [0, 0, 1, 1], loss="logistic")["optimum"] is None
    assert check(x, [0, 0, 1, 1], loss="logistic", l2=1e-3)["optimum"]["unique"]
    assert check(np.array(x) * 1e6, [0, 0, 1, 1], loss="logistic", l2=1e-4)["optimum"]["unique"]


@pytest.mark.parametrize(("loss", "curvature"), [("half_mse", 1), ("mse", 2)])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("rows", [40, 70_000])
def test_curvature_is_that_of_the_space_descended(loss, curvature, standardize, rows):
    x, y = sample(rows)
    z = design((x - x.mean(axis=0)) / x.std(axis=0) if standardize else x)
    least, *_, most = np.linalg.eigvalsh(curvature * z.T @ z / rows)
    analysis = check(x, y, loss=loss, standardize=standardize)["analysis"]
    assert (analysis["condition"], analysis["step_limit"]) == approx((most / least, 2 / most))


@pytest.mark.parametrize("noise", [1, 1e-7])
def test_the_loss_of_large_data_does_not_cancel(noise):
    x, y = sample(70_000)
    x, y = x + 1000, x @ [1, 2, 3] + noise * np.sin(y * 100)
    summary = gdrun.run({"data": {"x": x, "y": y}}).summary
    residuals = y - design(x - 1000) @ np.linalg.lstsq(design(x - 1000), y)[0]
    assert summary["optimum"]["loss"] == approx(np.mean(residuals**2) / 2, rel=1e-4, abs=0)


@pytest.mark.parametrize("settings", [{}, {"loss": "mse"}, {"l2": 1}, {"loss": "huber"}])
def test_metrics_are_of_the_residuals_alone(settings):
    x, y = sample()
    summary = gdrun.run({"data": {"x": x, "y": y}}, max_iterations=3, **settings).summary
    square = np.mean((design(x) @ values(summary) - y) ** 2)
    assert summary["metrics"] == approx({"rmse": np.sqrt(square), "r2": 1 - square / y.var()})


def test_a_target_of_numbers_written_as_text_is_read_as_numbers():
    summary = gdrun.run({"data": {"x": [1, 2, 4], "y": np.array(["3", "5", "9.0"])}}).summary
    assert list(summary["parameters"].values()) == pytest.approx([1, 2])


@pytest.mark.parametrize("gap", [3, 50, 4000])
def test_a_huber_optimum_between_two_far_rows_is_not_unique(gap):
    # The second weight sees two rows that are more than 2δ apart, and any value between them is as good.
    x = [[1, 0], [1, 0], [1, 0], [0, 1], [0, 1]]
    config = {"data": {"x": x, "y": [1, 1.2, 1.4, 7000, 7000 + gap]}, "intercept": False, "loss": "huber"}
    optimum = gdrun.check(config)["optimum"]
    assert not optimum["unique"]
    assert 7001 - 1e-3 <= optimum["parameters"]["x2"] <= 7000 + gap - 1 + 1e-3
