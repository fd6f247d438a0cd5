"""The bundled configs give the numbers that were worked out for them independently."""

import numpy as np
import pytest
from pytest import approx

import gdrun


def fit(summary):
    return list(summary["parameters"].values())


def by_name(config):
    return {run["name"]: run for run in gdrun.compare(config).summary["runs"]}


def test_bgd():
    summary = gdrun.run("bgd").summary
    assert (summary["status"], summary["iterations"]) == ("converged", 50)
    assert fit(summary) == approx([1.88010228, 3.06920775], abs=1e-8)
    assert summary["loss"] == approx(0.00987645, abs=1e-8)
    assert summary["optimum"] == {"loss": 0, "parameters": approx({"x1": 2, "x2": 3}), "unique": True}
    assert summary["analysis"] == {
        "convex": True,
        "condition": approx(101.87, abs=0.005),
        "step_limit": approx(0.019048, abs=5e-7),
        "endpoint": "not_stationary",
    }


def test_about_half_of_sgds_seeds_reach_the_loss():
    runs = [gdrun.run("sgd", seed=seed).summary for seed in range(150)]
    assert 0.35 < np.mean([run["status"] == "converged" for run in runs]) < 0.65
    assert {run["status"] for run in runs} == {"converged", "capped"}
    assert np.median([fit(run) for run in runs], axis=0) == approx([1.88, 3.07], abs=0.02)


def test_mbgd():
    fits = [fit(gdrun.run("mbgd", seed=seed).summary) for seed in range(30)]
    assert np.median(fits, axis=0) == approx([1.88, 3.07], abs=0.02)


@pytest.mark.parametrize("name", ["momentum", "nesterov", "adam"])
def test_the_other_rules_converge_on_the_plane(name):
    summary = gdrun.run(name).summary
    assert summary["status"] == "converged"
    assert fit(summary) == approx([2, 3], abs=0.13)


@pytest.mark.parametrize(
    ("settings", "epochs", "expected"),
    [
        ({"optimizer": "sgd", "step_size": 1e-5}, 86, [1.88417171, 3.07034246]),
        ({"optimizer": "mbgd", "batch_size": 10}, 20, [1.92360905, 3.05291103]),
    ],
)
def test_the_hand_written_versions(settings, epochs, expected):
    stop = {"loss": 0.01, "every": "epoch"}
    summary = gdrun.run("bgd", sampling="cyclic", max_epochs=100, stop=stop, **settings).summary
    assert summary["epochs"] == epochs
    assert fit(summary) == approx(expected, abs=1e-8)


def test_the_plane_has_no_unique_fit_with_an_intercept():
    assert gdrun.check("bgd", intercept=True)["optimum"]["unique"] is False


def test_line():
    runs = gdrun.compare("line").summary["runs"]
    assert [run["iterations"] for run in runs] == [1000, 100, 1000]
    assert np.array([fit(run) for run in runs]) == approx(np.tile([5, 3], (3, 1)), abs=0.35)
    assert fit(runs[0]) == approx(fit(runs[0]["optimum"]), abs=1e-3)


def test_bowl():
    result = gdrun.run("bowl")
    assert result.trace["loss"][1:4] == approx([162, 131.22, 106.2882])
    assert fit(result.summary) == approx([10.000266] * 2, abs=1e-6)


def test_ellipse():
    assert fit(gdrun.run("ellipse").summary) == approx([5 * 0.88**100, 5 * 0.92**100], rel=1e-11)


def test_doubling():
    summary = gdrun.run("doubling").summary
    assert fit(summary) == approx([1.9999444396553], abs=1e-12)
    assert summary["predictions"] == [
        {"input": {"x": 4}, "before": 4, "after": approx(7.99977775862, abs=1e-10)}
    ]
    by_row = gdrun.run("doubling", optimizer="sgd", sampling="cyclic").summary
    assert fit(by_row) == approx([1.9999999999999236], abs=1e-15)


def test_hill():
    summary = gdrun.run("hill").summary
    assert summary["analysis"]["endpoint"] == "maximum"
    assert fit(summary) == approx([0, -2], abs=1e-5)
    assert summary["loss"] == approx(9)


def test_saddle():
    runs = by_name("saddle")
    assert fit(runs["plain"]) == approx([0, 0], abs=1e-5)
    assert "saddle" in runs["plain"]["advice"][0]
    assert np.abs(fit(runs["noisy"])) == approx([0, 1], abs=0.01)


def test_valleys():
    ends = [fit(run)[0] for run in gdrun.sweep("valleys").summary["runs"]]
    assert ends == approx([-1.3008] * 5 + [1.1309] * 4, abs=1e-4)


def test_diverge():
    result = gdrun.run("diverge")
    assert result.summary["status"] == "diverged"
    assert result.passed
    assert "0.019048" in result.summary["advice"][0]


def test_rosenbrock():
    runs = by_name("rosenbrock")
    assert fit(runs["momentum"]) == approx([1, 1], abs=1e-4)
    assert runs["bgd"]["loss"] > 0.01


def test_logistic():
    summary = gdrun.run("logistic").summary
    assert fit(summary) == approx([0.5, 2, -3], rel=0.35, abs=0.3)
    assert [row["after"] > 0.5 for row in summary["predictions"]] == [True, False]


def test_curve():
    assert gdrun.run("curve").summary["parameters"] == approx({"b1": 3, "b2": 0.6}, abs=0.05)


def test_scaling():
    runs = by_name("scaling")
    assert runs["standardized"]["gap"] < 1e-9
    assert runs["raw"]["gap"] > 100


@pytest.mark.parametrize(
    "name", ["line", "bowl", "ellipse", "doubling", "hill", "valleys", "logistic", "curve"]
)
def test_a_healthy_example_gets_no_advice(name):
    assert gdrun.run(name).summary["advice"] == []


def test_curvature_and_conjugacy_save_iterations():
    runs = by_name("curvature")
    assert all(fit(run) == approx([1, 1]) for run in runs.values())
    assert runs["newton"]["iterations"] < runs["bfgs"]["iterations"] < runs["bgd"]["iterations"] / 50
    assert [run["iterations"] > 100 for run in by_name("conjugate").values()] == [True, False]


def test_spectrum():
    truth = {"height": 52000, "centre": 656.3, "width": 1.8, "background": 8000}
    assert gdrun.run("spectrum").summary["parameters"] == approx(truth, rel=0.01)


def test_beale_and_himmelblau_end_at_their_published_minima():
    assert all(fit(run) == approx([3, 0.5]) for run in by_name("beale").values())
    minima = [[3, 2], [-2.805118, 3.131312], [-3.779310, -3.283186], [3.584428, -1.848126]]
    assert list(map(fit, by_name("himmelblau").values())) == [approx(each, abs=1e-6) for each in minima]
