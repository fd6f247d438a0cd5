"""The shortcuts that the default takes on large data lead to the same answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special
from sklearn import linear_model

import gdrun
from gdrun.config import sources
from gdrun.config.validation import validate
from gdrun.experiments.cache import Cache
from gdrun.experiments.plan import make_plan


def in_real_units(chance, samples=40_000):
    """Columns with large means and unlike sizes, two all but equal, and one that is nearly always 0."""
    z = chance.standard_normal((samples, 30))
    z[:, 1] = z[:, 0] + 1e-3 * z[:, 1]
    z[:, 2] = np.arange(samples) % 4001 == 7
    scale = np.geomspace(1e-4, 1e4, 30)
    return (z + 50 * (np.arange(30) % 3 == 0)) * scale, z @ chance.normal(0, 0.2, 30)


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_a_sampled_hessian_leads_to_the_optimum(loss):
    x, scores = in_real_units(chance := np.random.default_rng(0))
    y = chance.poisson(np.exp(scores)) if loss == "poisson" else 1.0 * (chance.logistic(size=len(x)) < scores)
    run = gdrun.run({"data": {"x": x, "y": y}, "loss": loss}).summary
    assert (run["status"], run["method"]["options"]["sketches"]) == ("converged", 3)
    assert run["epochs"] < 40
    kind = linear_model.PoissonRegressor if loss == "poisson" else linear_model.LogisticRegression
    peer = kind(alpha=0.0, solver="newton-cholesky", tol=1e-12).fit((x - x.mean(axis=0)) / x.std(axis=0), y)
    for found in run, run["optimum"]:
        assert_allclose([*found["parameters"].values()][1:], peer.coef_.ravel() / x.std(axis=0), rtol=1e-5)


def test_collinear_columns_and_separable_classes_are_still_seen_on_many_rows():
    x = (chance := np.random.default_rng(0)).standard_normal((40_000, 30))
    x[:, 1] = x[:, 0]
    run = gdrun.run(
        {"data": {"x": x, "y": 1.0 * (chance.logistic(size=len(x)) < x[:, 0])}, "loss": "logistic"}
    )
    assert (run.summary["status"], run.summary["optimum"]["unique"]) == ("converged", False)
    assert_allclose(run.parameters[1:3], 0.5, rtol=0.05)
    run = gdrun.run({"data": {"x": x, "y": 1.0 * (x[:, 2] > 0)}, "loss": "logistic"})
    assert (run.summary["status"], run.summary["cause"]) == ("stalled", "separable")


def words(chance, samples, width):
    columns = (width ** chance.random((samples, 12))).astype(int)
    x = sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), 12 * np.arange(samples + 1)), (samples, width)
    )
    x.sum_duplicates()
    return x, x @ (chance.standard_normal(width) * (np.arange(width) < 50))


@pytest.mark.parametrize("intercept", [True, False])
def test_a_diagonal_spares_iterations_on_wide_sparse_rows(intercept):
    x, scores = words(chance := np.random.default_rng(0), 8000, 3000)
    y = 1.0 * (chance.logistic(size=len(scores)) < scores)
    config = {"data": {"x": x, "y": y}, "loss": "logistic", "l2": 1e-3, "intercept": intercept}
    run, plain = (gdrun.run(config, diagnostics=False, **more) for more in ({}, {"optimizer": "lbfgs"}))
    assert run.summary["epochs"] < plain.summary["epochs"] / 2
    weights = run.parameters[intercept:]
    slopes = (special.expit(x @ weights + intercept * run.parameters[0]) - y) / len(y)
    assert_allclose(slopes @ x, -1e-3 * weights, atol=1e-8)


@pytest.mark.parametrize(("is_sparse", "l1"), [(True, 3e-3), (False, 3e-3), (False, 1e-4)])
def test_a_working_set_finds_the_lasso(is_sparse, l1):
    x, scores = words(chance := np.random.default_rng(0), 2000, 1000)
    y = 100 + scores + chance.standard_normal(len(scores))
    run = gdrun.run({"data": {"x": x if is_sparse else x.toarray(), "y": y}, "l1": l1}, diagnostics=False)
    assert (run.summary["status"], run.summary["method"]["optimizer"]) == ("converged", "working_set")
    peer = linear_model.Lasso(l1, tol=1e-12, max_iter=100_000).fit(x.toarray(), y)
    loss = np.mean((peer.predict(x) - y) ** 2) / 2 + l1 * np.abs(peer.coef_).sum()
    assert run.summary["loss"] == pytest.approx(loss, rel=1e-10)


@pytest.mark.parametrize("offset", [0, 1e4])
def test_a_curve_on_many_rows_is_that_of_scipy(offset):
    """Far from 0 the columns of the Jacobian are so alike that their Gram matrix will not do."""
    x = (chance := np.random.default_rng(0)).uniform(0, 10, 60_000)
    y = 5 * np.exp(-0.7 * x) + 1 + 0.2 * x + chance.normal(0, 0.3, len(x))
    a, k, b, c = optimize.curve_fit(
        lambda x, a, k, b, c: a * np.exp(-k * x) + b + c * x, x, y, [4, 1, 1, 0.1], xtol=1e-14, ftol=1e-14
    )[0]
    model = {"model": f"a * exp(-k * x) + b + c * (x + {offset})", "start": {"a": 4, "k": 1, "b": 1, "c": 0}}
    found = gdrun.run({"data": {"x": x, "y": y}, **model}).parameters
    assert_allclose(found, [a, k, b - c * offset, c], rtol=1e-6)


NETWORK = {"data": {"samples": 150, "features": 5, "noise": 0.3}, "optimizer": "adam", "batch_size": 37}


@pytest.mark.parametrize(
    "more",
    [
        {"model": {"hidden": [6, 3], "activation": "tanh"}, "l2": 0.01},
        {
            "model": {"hidden": [9]},
            "loss": "softmax",
            "data": {"shape": "blobs", "samples": 150, "classes": 3, "validation": 0.2},
        },
    ],
)
def test_a_compiled_network_takes_the_path_of_numpy(more):
    compiled, plain = (gdrun.run(NETWORK | more, engine=it, max_epochs=5) for it in ("compiled", "numpy"))
    assert compiled.summary["method"]["engine"] == "compiled"
    assert_allclose(compiled.parameters, plain.parameters, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
@pytest.mark.parametrize("loss", ["half_mse", "huber", "logistic"])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_bound_on_a_networks_loss_holds(activation, loss, standardize):
    config = NETWORK | {"model": {"hidden": [4, 3], "activation": activation}, "loss": loss, "l2": 0.1}
    problem = make_plan(validate(sources.read(config | {"standardize": standardize})), Cache()).problem
    thetas = (
        np.random.default_rng(0).random((40, problem.objective.size)) * np.geomspace(1e-3, 1e3, 40)[:, None]
    )
    bounds = problem.objective.loss_bound(thetas, *problem.start)
    assert (np.array([problem.objective.loss_at(theta) for theta in thetas]) <= bounds).all()
