"""Model, loss, penalty, matrix and method, in every combination."""

import re
from functools import cache
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn import linear_model

import gdrun

LOSSES = ["half_mse", "huber", "logistic", "poisson", "softmax"]
PENALTIES = {
    "none": {},
    "l2": {"l2": 0.05},
    "l1": {"l1": 0.03},
    "both": {"l1": 0.03, "l2": 0.05},
    "bounds": {"bounds": [-0.1, 0.3]},
    "all": {"l1": 0.03, "l2": 0.05, "bounds": [-0.1, 0.3]},
}
MODELS = {
    "linear": {},
    "formula": {"model": "a * tanh(b * x1) + c * x3", "start": {"a": 0.2, "b": 0.25, "c": 0.1}},
    **{name: {"model": {"hidden": [3, 2], "activation": name}} for name in ("relu", "tanh", "sigmoid")},
}
SAMPLED = {"batch_size": 10, "max_epochs": 600}
METHODS = {
    **{name: {} for name in ("auto", "bgd", "fista", "cd", "newton", "lm", "bfgs", "lbfgs", "cg")},
    **{name: {} for name in ("projected_newton", "projected_lbfgs", "working_set")},
    **dict.fromkeys(("saga", "svrg"), SAMPLED | {"engine": "compiled"}),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("model", MODELS)
def test_losses_and_gradients_are_those_of_the_definitions(book, model, loss):
    """One plain step shows the gradient."""
    if (model, loss) == ("formula", "softmax"):
        with pytest.raises(gdrun.InputError, match="linear model or a network"):
            gdrun.run({"data": book.data_for(loss), "loss": loss, **MODELS[model]})
        return
    for is_sparse, l1 in product((False, True), (0.0, 0.03)):
        # More rows than are ever evaluated as one dense block.
        data = book.data_for(
            loss,
            rows=45_000 if is_sparse and not l1 and model in ("linear", "tanh") else 90,
            is_sparse=is_sparse,
        )
        config = {"data": data, "loss": loss, "l2": 0.05, "l1": l1, "start": "random", **MODELS[model]}
        result = gdrun.run(config, step_size=1e-4, max_iterations=1, diagnostics=False, record_every=1)
        before, after = result.record.trace.parameters
        assert result.trace["loss"][0] == pytest.approx(book.loss(before, config), rel=1e-12)
        whole = (
            book.loss(before + 1e-7 * e, config) - book.loss(before - 1e-7 * e, config)
            for e in np.eye(len(before))
        )
        slopes = np.array(list(whole)) / 2e-7
        assert_allclose((before - after) / 1e-4, slopes, rtol=1e-5, atol=1e-6)
        assert result.trace["gradient_norm"][0] == pytest.approx(np.linalg.norm(slopes), rel=1e-5)


def least_loss(book, loss, penalty):
    """By SciPy, with each weight as its positive part less its negative one."""
    config = {"data": book.data_for(loss), "loss": loss, **PENALTIES[penalty]}
    outputs, (lower, upper) = 3 if loss == "softmax" else 1, config.get("bounds", (-1e3, 1e3))

    def total(parts):
        theta = np.append(parts[:outputs], np.subtract(*np.split(parts[outputs:], 2)))
        return book.loss(theta, config, with_l1=False) + config.get("l1", 0) * parts[outputs:].sum()

    bounds = [(None, None)] * outputs + [(0, upper)] * 4 * outputs + [(0, -lower)] * 4 * outputs
    return minimize(total, np.zeros(len(bounds)), jac="3-point", bounds=bounds, tol=1e-15).fun


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_each_method_reaches_a_linear_models_optimum_or_names_one_that_does(book, loss, penalty):
    least = least_loss(book, loss, penalty)
    for is_sparse in (False, True):
        config = {"data": book.data_for(loss, is_sparse=is_sparse), "loss": loss, **PENALTIES[penalty]}

        @cache
        def reaches(method, config=config):
            settings = METHODS[method] | (
                {} if penalty == "all" and loss in ("logistic", "softmax") else {"engine": "numpy"}
            )
            if settings.get("max_epochs") and settings["engine"] == "numpy":
                settings |= {"max_epochs": 400, "batch_size": "full"}
            result = gdrun.run(config, optimizer=method, **settings)
            run, theta = result.summary, result.record.trace.parameters[-1]
            assert run["loss"] == pytest.approx(least, rel=1e-7), method
            assert run["loss"] == pytest.approx(book.loss(theta, config), rel=1e-12), method
            assert run["optimum"]["loss"] == pytest.approx(least, rel=1e-9)
            assert run["status"] == "converged" or "max_epochs" in settings, method
            return True

        for method in METHODS:
            try:
                reaches(method)
            except gdrun.InputError as error:
                named = [
                    word for word in re.findall(r"\w+", str(error).partition(" Use ")[2]) if word in METHODS
                ]
                assert named, error
                assert all(map(reaches, named))


@pytest.mark.parametrize("penalty", ["none", "l2", "both", "all"])
@pytest.mark.parametrize("model", ["formula", "tanh"])
def test_each_method_descends_another_model_or_names_one_that_does(book, model, penalty):
    for loss in set(LOSSES) - {"softmax"} if model == "formula" else LOSSES:
        config = {"data": book.data_for(loss), "loss": loss, **PENALTIES[penalty], **MODELS[model]}

        def descends(method, config=config):
            result = gdrun.run(config, optimizer=method, max_iterations=25, diagnostics=False, record_every=1)
            run, points = result.summary, result.record.trace.parameters
            assert run["loss"] < run["start_loss"], method
            assert run["loss"] == pytest.approx(book.loss(points[-1], config), rel=1e-10), method

        for method in [*METHODS, "adam", "sgd", "momentum"]:
            try:
                descends(method)
            except gdrun.InputError as error:
                words = re.findall(r"\w+", str(error).partition(" Use ")[2])
                named = [word for word in words if word in [*METHODS, "adam", "sgd"]]
                assert named, error
                for other in named:
                    descends(other)


PEERS = {
    ("half_mse", "l1"): linear_model.Lasso(0.03, tol=1e-14),
    ("half_mse", "both"): linear_model.ElasticNet(0.08, l1_ratio=3 / 8, tol=1e-14),
    ("poisson", "l2"): linear_model.PoissonRegressor(alpha=0.05, solver="newton-cholesky", tol=1e-12),
    ("logistic", "l2"): linear_model.LogisticRegression(alpha=4.5, solver="newton-cg", tol=1e-12),
    ("softmax", "l2"): linear_model.LogisticRegression(alpha=4.5, solver="newton-cg", tol=1e-12),
}


@pytest.mark.parametrize(("loss", "penalty"), PEERS)
def test_the_fit_and_its_predictions_are_those_of_scikit_learn(book, loss, penalty):
    data = book.data_for(loss)
    result, peer = (
        gdrun.run({"data": data, "loss": loss, **PENALTIES[penalty]}),
        PEERS[loss, penalty].fit(*data.values()),
    )
    theirs = np.append(peer.intercept_, peer.coef_.T)
    assert_allclose(result.parameters, theirs, atol=1e-8)
    assert_allclose(list(result.summary["optimum"]["parameters"].values()), theirs, atol=1e-8)
    assert ((result.parameters == 0) == (theirs == 0)).all()
    expected = getattr(peer, "predict_proba", peer.predict)(data["x"])
    assert_allclose(result.predict(data["x"]), expected[:, 1] if loss == "logistic" else expected, atol=1e-8)
