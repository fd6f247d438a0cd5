"""Sparse rows give the numbers of dense ones, and are never made dense."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gdrun


def by_the_book(book, config, method, step, batch, count):
    """Cyclic proximal updates with a stored gradient for each row, which is how the papers write them."""
    rows, width = config["data"]["x"].shape
    theta, lower, upper = np.zeros(width + 1), *config.get("bounds", (-np.inf, np.inf))
    x, y = np.column_stack([np.ones(rows), config["data"]["x"].toarray()]), config["data"]["y"]
    is_weight, stored = np.arange(width + 1) > 0, np.zeros((rows, width + 1))
    batches = [np.arange(first, min(first + batch, rows)) for first in range(0, rows, batch)]
    for k in range(count):
        every = (1 / (1 + np.exp(-x @ theta)) - y)[:, None] * x
        stored = every if method == "svrg" and k % len(batches) == 0 else stored
        some = batches[k % len(batches)]
        gradient = (
            (every - stored)[some].mean(axis=0) + stored.mean(axis=0) + config["l2"] * theta * is_weight
        )
        if method == "saga":
            stored[some] = every[some]
        theta = theta - step * gradient
        weights = np.sign(theta[1:]) * np.maximum(abs(theta[1:]) - step * config["l1"], 0)
        theta[1:] = weights.clip(lower, upper)
    return theta


@settings(max_examples=60)
@given(
    seed=st.integers(0, 999),
    method=st.sampled_from(["mbgd", "saga", "svrg"]),
    batch=st.sampled_from([1, 1, 4]),
    l1=st.sampled_from([0.0, 1e-3, 0.02]),
    # The last two leave nothing of a weight in one step, and turn it round.
    l2=st.sampled_from([0.0, 0.1, 1.9, 2.0, 2.5]),
    bounds=st.sampled_from([{}, {"bounds": [-0.05, 0.2]}, {"bounds": [0.0, 1.0]}]),
    engine=st.sampled_from(["numpy", "compiled"]),
)
def test_steps_that_are_put_off_come_to_those_of_the_book(book, seed, method, batch, l1, l2, bounds, engine):
    data = book.data_for("logistic", seed, rows=30, width=12, is_sparse=True, density=0.15)
    config = {"data": data, "loss": "logistic", "l1": l1, "l2": l2, **bounds}
    run = {
        "optimizer": method,
        "batch_size": batch,
        "step_size": 0.5,
        "max_iterations": 130,
        "engine": engine,
    }
    result = gdrun.run(config, sampling="cyclic", diagnostics=False, **run)
    assert_allclose(result.parameters, by_the_book(book, config, method, 0.5, batch, 130), atol=1e-11)


METHODS = {
    "sgd": {"optimizer": "sgd", "schedule": "cosine", "l1": 0.01, "max_epochs": 1},
    "saga": {"optimizer": "saga", "l1": 0.003, "penalty_units": "standardized", "max_epochs": 1},
    "svrg": {"optimizer": "svrg", "batch_size": 3, "sampling": "with_replacement", "max_epochs": 3},
    "adam": {"optimizer": "adam", "batch_size": 50, "max_epochs": 1},
    "fista": {"optimizer": "fista", "l1": 0.01, "max_iterations": 5},
    "lbfgs": {"optimizer": "lbfgs", "max_iterations": 5},
    "network": {"optimizer": "adam", "model": {"hidden": [4]}, "batch_size": 500, "max_epochs": 1},
}


def run_on(book, rows, is_sparse, loss, method, **settings):
    data = book.data_for(loss, 1, rows, 30, is_sparse, 0.1) | {"validation": 0.2}
    return gdrun.run({"data": data, "loss": loss, "l2": 0.01, **METHODS[method], **settings})


def assert_same_run(run, other):
    assert_allclose(run.parameters, other.parameters, atol=1e-9)
    for key in ("loss", "validation_loss", "gradient_norm", "gap", "metrics", "validation_metrics"):
        expected = other.summary[key] and pytest.approx(other.summary[key], rel=1e-7, abs=1e-11)
        assert run.summary[key] == expected, key


@pytest.mark.parametrize("loss", ["half_mse", "softmax"])
@pytest.mark.parametrize("method", METHODS)
def test_sparse_rows_give_the_run_of_dense_ones(book, loss, method):
    rows = 50 if method in ("sgd", "saga", "svrg") else 6000
    for standardize in (False, True):
        dense, held_sparse = (
            run_on(book, rows, is_sparse, loss, method, standardize=standardize, engine="numpy")
            for is_sparse in (False, True)
        )
        assert_same_run(held_sparse, dense)


# Each form of loop takes seconds to compile, so these cover each piece once, and not each combination.
@pytest.mark.parametrize(
    ("loss", "method", "standardize"),
    [
        ("softmax", "saga", True),
        ("half_mse", "svrg", True),
        ("softmax", "adam", False),
        ("half_mse", "adam", True),
    ],
)
def test_compiled_sparse_rows_give_the_run_of_numpy_on_dense_ones(book, loss, method, standardize):
    compiled, expected = (
        run_on(book, 100, is_sparse, loss, method, standardize=standardize, engine=engine)
        for is_sparse, engine in ((True, "compiled"), (False, "numpy"))
    )
    assert_same_run(compiled, expected)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("method", ["sgd", "saga", "svrg"])
def test_a_long_compiled_run_on_sparse_rows_is_that_on_dense_ones(book, method, standardize):
    """With more updates in a pass than can be put off at once."""
    dense, held_sparse = (
        run_on(book, 6000, is_sparse, "softmax", method, standardize=standardize, l1=0.003, engine="compiled")
        for is_sparse in (False, True)
    )
    assert_same_run(held_sparse, dense)


def test_coordinate_descent_sweeps_sparse_columns_as_dense_ones(book):
    dense, held_sparse = (
        gdrun.run(
            {"data": book.data_for("logistic", 2, 200, 700, is_sparse, 0.05), "loss": "logistic"},
            optimizer="cd",
            l1=0.004,
            max_iterations=3,
        )
        for is_sparse in (False, True)
    )
    assert 0 < np.count_nonzero(dense.parameters) < 350
    assert_allclose(held_sparse.parameters, dense.parameters, atol=1e-11)


def test_what_is_recorded_changes_no_bit_of_a_lazy_run(book):
    data = book.data_for("logistic", 3, 300, 40, True, 0.05)
    config = {"data": data, "loss": "logistic", "l2": 0.01, "l1": 1e-3, "optimizer": "saga", "max_epochs": 30}
    ends = [
        gdrun.run(config, engine="compiled", **more).parameters
        for more in ({"record_every": 7}, {"diagnostics": False})
    ]
    assert_array_equal(*ends)


def wide(rows=3000, width=200_000):
    chance = np.random.default_rng(0)
    columns = (chance.random((rows, 10)) ** 4 * width).astype(int)
    x = sparse.coo_array(
        (np.ones(columns.size), (np.arange(rows).repeat(10), columns.ravel())), (rows, width)
    )
    return {"x": x, "y": np.where(x @ chance.normal(size=width) > 0, "spam", "ham")}


def test_a_matrix_of_gigabytes_is_fitted_stored_replayed_and_applied_in_megabytes(folder):
    data = wide()
    tracemalloc.start()
    result = gdrun.run({"data": data, "l2": 1e-3})
    result.save("fit", plots=False)
    predictions = gdrun.load("fit").predict(data["x"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6 < 8 * np.prod(data["x"].shape) / 10
    run, theta = result.summary, result.parameters
    assert (run["status"], run["parameters"]) == ("converged", None)
    assert_array_equal(np.load("fit/parameters.npy")[-1], theta)
    assert_allclose(predictions, 1 / (1 + np.exp(-theta[0] - data["x"] @ theta[1:])))
    # The gradient over l2 bounds the distance to the optimum.
    gradient = data["x"].T @ (predictions - (data["y"] == "spam")) / 3000 + 1e-3 * theta[1:]
    assert np.linalg.norm(gradient) / 1e-3 < 1e-6 * np.linalg.norm(theta)
    assert gdrun.run("fit/config.yaml").summary["loss"] == run["loss"]


def test_a_wide_comparison_has_an_optimum_and_a_gap_to_stop_at():
    config = {"data": wide(500, 9000), "l2": 1e-2, "l1": 1e-4, "stop": {"gap": 1e-8}}
    runs = gdrun.compare(["saga", "fista"], on=config).summary["runs"]
    assert [(run["status"], run["cause"]) for run in runs] == [("converged", "gap")] * 2


def test_wide_text_with_no_penalty_is_shown_to_be_separable():
    run = gdrun.run({"data": wide(500, 9000)}).summary
    assert (run["status"], run["cause"]) == ("stalled", "separable")
    assert "l2=" in run["advice"][0]


def test_a_cell_that_is_no_number_is_named():
    x = sparse.csr_array([[0.0, 1.0], [2.0, 0.0], [0.0, np.nan]])
    with pytest.raises(gdrun.InputError, match="x2 is nan in row 3"):
        gdrun.run({"data": {"x": x, "y": [1, 2, 3]}})


def test_a_libsvm_fit_predicts_for_a_file_of_other_width(cli, folder):
    (folder / "a.svm").write_text("1 1:1 3:2\n2 2:1\n3 3:-1\n1 1:2\n2 1:0.5 2:2\n3 2:0.5 3:-2\n")
    (folder / "b.svm").write_text("0 2:3\n0 1:4 7:1\n")
    cli("run", "a.svm", "-s", "loss=softmax", "-s", "l2=0.01", "--out", "fit", "--no-plots")
    header, *rows = (line.split(",") for line in cli("predict", "fit", "b.svm").stdout.splitlines())
    assert header == ["row", "class", "p[1]", "p[2]", "p[3]"]
    assert [row[1] for row in rows] == ["2", "1"]
    assert [sum(map(float, row[2:])) for row in rows] == pytest.approx([1, 1])


def test_a_wide_ridge_fit_is_held_to_its_weights_under_a_huge_intercept():
    x = wide(300, 5000)["x"].tocsr()
    y = x @ np.random.default_rng(1).normal(size=5000)
    centred = x.toarray() - x.mean(axis=0)
    weights = centred.T @ np.linalg.solve(centred @ centred.T + 300 * 1e-3 * np.eye(300), y - y.mean())
    result = gdrun.run({"data": {"x": x, "y": 1e8 + y}, "l2": 1e-3})
    assert result.summary["status"] == "converged"
    assert np.linalg.norm(result.parameters[1:] - weights) < 1e-5 * np.linalg.norm(weights)


def test_fista_has_a_safe_step_where_one_curvature_stands_out_of_many():
    sizes = np.append(np.ones(19_999), 1.5**0.5)
    data = {"x": sparse.diags_array(sizes, format="csr"), "y": np.ones(20_000)}
    config = {"data": data, "intercept": False, "standardize": False, "l1": 1e-6}
    result = gdrun.run(config, optimizer="fista", max_iterations=60, diagnostics=False)
    assert result.summary["method"]["step_size"] == pytest.approx(20_000 / 1.5, rel=0.005)  # three digits
    assert_allclose(result.parameters, (sizes - 0.02) / sizes**2, rtol=1e-6)


def test_a_formula_makes_dense_only_the_columns_that_it_reads(folder):
    x = wide(3000, 20_000)["x"].tocsr()
    first, third = x[:, [0, 2]].toarray().T
    data = {"x": x, "y": 2 * np.exp(0.3 * first) - third, "validation": 0.2}
    tracemalloc.start()
    result = gdrun.run({"data": data, "model": "a * exp(b * x1) + c * x3", "start": dict.fromkeys("abc", 1)})
    predictions = gdrun.load(result.save("fit", plots=False)).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(x.shape) / 10
    assert_allclose(result.parameters, [2, 0.3, -1], rtol=1e-7)
    assert_allclose(predictions, data["y"], atol=1e-6)
    assert result.summary["validation_loss"] < 1e-12


def test_a_degree_on_wide_sparse_rows_is_refused():
    with pytest.raises(gdrun.InputError, match=r"40,504,500 products .* Lower the degree"):
        gdrun.run({"data": wide(3000, 9000) | {"degree": 2}})
