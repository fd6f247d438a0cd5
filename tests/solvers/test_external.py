"""The adapters, against the libraries' own loops with their own derivatives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import gdrun
from gdrun.solvers.external import from_scipy

X = np.random.default_rng(0).normal(size=(24, 3))
Y = X @ [1.0, -2.0, 0.5] + np.sin(np.arange(24))
START, STEP, UPDATES = [0.5, -0.25, 1.0], 0.05, 12
FIT = {
    "data": {"x": X, "y": Y},
    "intercept": False,
    "standardize": False,
    "start": START,
    "step_size": STEP,
    "batch_size": 8,
    "sampling": "cyclic",
    "max_iterations": UPDATES,
    "diagnostics": False,
}
BATCHES = [slice(8 * (k % 3), 8 * (k % 3) + 8) for k in range(UPDATES)]


def half_mse(x, y, theta):
    return ((x @ theta - y) ** 2).mean() / 2


def test_every_torch_optimizer_ends_where_its_own_loop_does():
    torch = pytest.importorskip("torch")
    from gdrun.solvers.external.from_torch import _float64, offered

    assert {"Adam", "LBFGS", "Muon", "NAdam", "SparseAdam"} <= set(offered())
    x, y = torch.tensor(X), torch.tensor(Y)
    for name in offered():
        with _float64():
            theta = torch.tensor([START] if name == "Muon" else START, requires_grad=True)
            optimizer = getattr(torch.optim, name)([theta], lr=STEP)
            for rows in BATCHES:

                def closure(theta=theta, rows=rows, is_sparse=name == "SparseAdam"):
                    theta.grad = None
                    (loss := half_mse(x[rows], y[rows], theta.ravel())).backward()
                    theta.grad = theta.grad.to_sparse() if is_sparse else theta.grad
                    return loss.detach()

                optimizer.step(closure)
        found = gdrun.run(FIT, optimizer=f"torch.{name}").parameters
        assert_allclose(found, theta.detach().numpy().ravel(), rtol=1e-8, err_msg=name)
    assert torch.get_default_dtype() == torch.float32


# One of each way to be called: plain, with the loss, a line search, a Hessian product, an average, no rate.
@pytest.mark.parametrize(
    "name", ["lion", "adafactor", "polyak_sgd", "lbfgs", "sophia", "schedule_free_adamw", "cocob", "muon"]
)
def test_an_optax_optimizer_ends_where_its_own_loop_does(name):
    jax, optax = pytest.importorskip("jax"), pytest.importorskip("optax")
    with jax.enable_x64(True):
        optimizer = optax.with_extra_args_support(
            getattr(optax, name, getattr(optax.contrib, name, None))(STEP)
        )
        theta = jax.numpy.array(START)
        state = optimizer.init(theta)

        @jax.jit
        def update(theta, state, x, y):
            def loss(theta):
                return half_mse(x, y, theta)

            value, gradient = jax.value_and_grad(loss)(theta)
            extra = (
                {"obj_fn": loss} if name == "sophia" else {"value": value, "grad": gradient, "value_fn": loss}
            )
            move, state = optimizer.update(gradient, state, theta, **extra)
            return theta + move, state

        for rows in BATCHES:
            theta, state = update(theta, state, X[rows], Y[rows])
        if name.startswith("schedule_free"):
            theta = optax.contrib.schedule_free_eval_params(state, theta)
    assert_allclose(gdrun.run(FIT, optimizer=f"optax.{name}").parameters, theta, rtol=1e-6)
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize("library", ["torch.Adam", "optax.adam"])
@pytest.mark.parametrize(
    "more",
    [
        {"sampling": "shuffle", "schedule": "cosine", "max_iterations": 200},
        {"l1": 0.1, "l2": 0.1, "bounds": {"x2": [-1, 1]}, "max_iterations": 100},
        {"model": {"hidden": [4]}, "start": None, "intercept": None, "standardize": True},
    ],
    ids=["schedule", "penalty", "network"],
)
def test_the_three_adams_agree(library, more):
    pytest.importorskip(library.partition(".")[0])
    config = {key: value for key, value in (FIT | more).items() if value is not None}
    ours, theirs = gdrun.compare(["adam", library], on=config).runs
    assert_allclose(theirs.trace["loss"], ours.trace["loss"], rtol=1e-9)
    assert_allclose(theirs.parameters, ours.parameters, rtol=1e-9, atol=1e-12)
    assert theirs.summary["epochs"] == ours.summary["epochs"]


def test_options_have_the_librarys_names():
    pytest.importorskip("torch")
    ours = gdrun.run(FIT, optimizer={"name": "adam", "beta1": 0.5, "beta2": 0.9})
    theirs = gdrun.run(FIT, optimizer={"name": "torch.Adam", "betas": [0.5, 0.9]})
    assert_allclose(theirs.parameters, ours.parameters, rtol=1e-9)
    with pytest.raises(gdrun.InputError, match="betas"):
        gdrun.run(FIT, optimizer={"name": "torch.Adam", "beta": 0.5})
    with pytest.raises(gdrun.InputError, match=r"torch\.Adam failed: ValueError: Invalid epsilon"):
        gdrun.run(FIT, optimizer={"name": "torch.Adam", "eps": -1})


@pytest.mark.parametrize("method", from_scipy.offered())
def test_every_scipy_method_finds_the_least_squares_fit(method):
    config = {"data": FIT["data"], "intercept": False, "optimizer": f"scipy.{method}", "max_iterations": 400}
    assert_allclose(gdrun.run(config).parameters, np.linalg.lstsq(X, Y)[0], rtol=1e-4)


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B", "CG", "trust-exact"])
def test_a_row_is_an_iteration_of_scipys(method):
    losses, start = [], [-1.2, 1.0]
    optimize.minimize(
        optimize.rosen,
        start,
        method=method,
        jac=optimize.rosen_der,
        hess=optimize.rosen_hess if method == "trust-exact" else None,
        callback=lambda theta: losses.append(optimize.rosen(theta)),
    )
    config = {"function": "100(y - x^2)^2 + (1 - x)^2", "start": dict(zip("xy", start, strict=True))}
    found = gdrun.run(config, optimizer=f"scipy.{method}", max_iterations=10).trace["loss"]
    assert_allclose(found[1:], losses[:10], rtol=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        "torch.load",
        "torch.optim.Optimizer",
        "optax.chain",
        "scipy.load",
        "os.system",
        "scipy.optimize.minimize",
    ],
)
def test_a_config_can_name_nothing_but_optimizers(name):
    with pytest.raises(gdrun.InputError, match="optimizer"):
        gdrun.run(FIT, optimizer=name)


def test_a_missing_library_is_refused_with_the_install_line(cli, folder):
    (folder / "absent").mkdir()
    (folder / "absent/torch.py").write_text("raise ModuleNotFoundError('No module named torch')")
    done = cli("run", "bowl", "-s", "optimizer=torch.Adam", exit=2, env={"PYTHONPATH": "absent"})
    assert "pip install torch" in done.stderr


def test_optaxs_line_search_pays_once_for_each_point():
    pytest.importorskip("optax")
    summary = gdrun.run(
        FIT, optimizer="optax.lbfgs", batch_size="full", step_size=1, max_iterations=3
    ).summary
    assert summary["epochs"] == 4


@pytest.mark.parametrize(("method", "option"), [("Powell", "x0"), ("trust-constr", "nit"), ("BFGS", "eps")])
def test_an_option_that_scipy_would_ignore_is_refused(method, option):
    with pytest.raises(gdrun.InputError, match=option):
        gdrun.run("bowl", optimizer={"name": f"scipy.{method}", option: 1})


def test_gdruns_cap_ends_a_trust_region_method():
    optimizer = {"name": "scipy.dogleg", "initial_trust_radius": 1e-4, "max_trust_radius": 2e-4}
    run = gdrun.run({"function": "x^2", "start": 1}, optimizer=optimizer, max_iterations=210)
    assert (run.summary["status"], run.summary["iterations"]) == ("capped", 210)


def test_a_scipy_method_that_raises_on_overflow_has_diverged():
    config = {"function": "y^2 - exp(x)", "start": [1, 1], "max_iterations": 60}
    assert gdrun.run(config, optimizer="scipy.trust-exact").summary["status"] == "diverged"


@pytest.mark.parametrize("method", from_scipy.offered())
def test_every_scipy_method_has_a_cap_to_lift(method):
    assert {"maxiter", "maxfun"} & set(from_scipy.offered()[method].options)


def test_a_hessian_product_of_optaxs_counts_as_one_pass():
    pytest.importorskip("optax")
    assert (
        gdrun.run(FIT, optimizer="optax.sophia", batch_size="full", max_iterations=2).summary["epochs"] == 3
    )
