"""`gdrun.optimizer`, with the examples of the manual."""

import pickle
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdrun
from gdrun.experiments.plugins import load_plugins

pytestmark = pytest.mark.usefixtures("forget_optimizers")

PAGE = (Path(__file__).parents[2] / "docs/own-optimizer.md").read_text(encoding="utf-8")
X = np.random.default_rng(0).normal(size=(60, 3))
Y = X @ [1.0, -2.0, 0.5] + np.sin(np.arange(60))
FIT = {"data": {"x": X, "y": Y}, "intercept": False, "standardize": False, "start": 0, "batch_size": 6}
BEST = np.linalg.lstsq(X, Y)[0]


@pytest.fixture
def examples(folder):
    (folder / "my_methods.py").write_text(re.search(r"# my_methods.py\n(.*?)```", PAGE, re.DOTALL)[1])
    load_plugins([folder / "my_methods.py"])


def test_svrg_has_no_noise_floor_and_pays_for_its_gradients(examples):
    run = gdrun.run(FIT, optimizer={"name": "my_svrg", "inner": 20}, step_size=0.1, max_iterations=400)
    assert_allclose(run.parameters, BEST, rtol=1e-9)
    assert run.summary["epochs"] == pytest.approx(400 / 20 + 400 * 2 * 6 / 60)


def test_dog_needs_no_step(examples):
    assert_allclose(gdrun.run(FIT, optimizer="dog", batch_size="full", max_iterations=500).parameters, BEST)


def test_schedule_free_is_that_of_optax(examples):
    pytest.importorskip("optax")
    ours, theirs = gdrun.compare(
        ["schedule_free", "optax.schedule_free_sgd"], on=FIT, step_size=0.1, max_iterations=50
    ).runs
    assert_allclose(ours.parameters, theirs.parameters, rtol=1e-5)


def test_muon_moves_each_matrix_orthogonally_and_trains_a_network(examples):
    network = {"data": FIT["data"], "model": {"hidden": [5]}, "optimizer": "muon"}
    moves = []

    @gdrun.optimizer
    def watched(problem, theta, steps):
        from gdrun.solvers.solver import OPTIMIZERS

        moved = next(OPTIMIZERS["muon"].function(problem, theta, steps))
        moves.append((moved - theta)[:15].reshape(problem.shapes[0]))
        yield moved

    gdrun.run(network, optimizer="watched", step_size=0.02, max_iterations=1)
    assert_allclose(np.linalg.svd(moves[0])[1], 0.02)
    losses = gdrun.run(network, max_iterations=300).trace["loss"]
    assert losses[-1] < 0.1 * losses[0]


def plain(problem, theta, steps):
    for rows, step in zip(problem.batches(), steps, strict=False):
        theta = problem.prox(theta - step * problem.loss_and_gradient(theta, rows)[1], step)
        yield theta


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"schedule": {"name": "cosine", "warmup": 5}},
        {"sampling": "with_replacement"},
        {"l1": 0.3},
        {"batch_size": 7},
    ],
)
def test_it_gets_the_batches_and_steps_of_a_bundled_rule(more):
    gdrun.optimizer(plain)
    ours, bundled = gdrun.compare(["plain", "mbgd"], on=FIT | more, step_size=0.05, max_iterations=40).runs
    for column in "loss", "epoch":
        assert_allclose(ours.trace[column], bundled.trace[column], rtol=1e-12)


def test_a_hessian_and_a_return():
    @gdrun.optimizer
    def one_step(problem, theta, steps):
        yield theta - np.linalg.solve(problem.hessian(theta), problem.loss_and_gradient(theta)[1])

    run = gdrun.run(FIT, optimizer="one_step", batch_size="full")
    assert_allclose(run.parameters, BEST)
    assert [run.summary[key] for key in ("status", "iterations", "epochs")] == ["converged", 1, 2]


def test_a_line_search():
    @gdrun.optimizer(search="wolfe")
    def steepest(problem, theta, steps):
        point = problem.at(theta)
        while point := steps.search(point, -point.gradient):
            yield point

    assert_allclose(gdrun.run(FIT, optimizer="steepest", batch_size="full").parameters, BEST, rtol=1e-6)


def test_an_update_in_place_does_not_rewrite_the_trace():
    @gdrun.optimizer
    def in_place(problem, theta, steps):
        for step in steps:
            theta -= step * problem.loss_and_gradient(theta)[1]
            yield theta

    ours, bundled = gdrun.compare(["in_place", "bgd"], on="bowl", max_iterations=9).runs
    assert_allclose(ours.record.trace.parameters, bundled.record.trace.parameters)


def test_your_own_torch_class_and_optax_factory():
    torch, optax = pytest.importorskip("torch"), pytest.importorskip("optax")

    class Doubled(torch.optim.Optimizer):
        def __init__(self, params, lr=0.01, factor=2.0):
            super().__init__(params, {"lr": lr, "factor": factor})

        def step(self):
            for group in self.param_groups:
                for each in group["params"]:
                    each.data -= group["lr"] * group["factor"] * each.grad

    def tripled(learning_rate, factor=3.0):
        return optax.scale(-learning_rate * factor)

    gdrun.optimizer(Doubled), gdrun.optimizer(tripled)
    contenders = ["mbgd:step_size=0.06", "Doubled:factor=6", "tripled:step_size=0.02"]
    bundled, *own = gdrun.compare(contenders, on=FIT, max_iterations=20).runs
    for run in own:
        assert_allclose(run.parameters, bundled.parameters, rtol=1e-12)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("yield theta[:1]", "shape (1,)"),
        ("yield", "nothing"),
        ("yield theta / len([])  + 1 // 0", "ZeroDivisionError"),
        ("yield problem.loss_and_gradient(theta, [7])[1]", "rows must be"),
    ],
)
def test_a_fault_is_told_at_its_line_and_fails_the_junit_file(cli, folder, body, cause):
    (folder / "bad.py").write_text(
        f"import gdrun\n@gdrun.optimizer\ndef bad(problem, theta, steps):\n    {body}"
    )
    done = cli("run", "bowl", "-s", "optimizer=bad", "--plugin", "bad.py", "--junit", "j.xml", exit=2)
    for text in done.stderr, ElementTree.parse("j.xml").find("*/testcase/failure").text:
        assert "bad.py, line 4" in text
        assert cause in " ".join(text.split())
    assert not (folder / "outputs").exists()


def test_a_function_in_batches_runs_as_the_same_data_would():
    def loss(theta, rows):
        residuals = X[rows] @ theta - Y[rows]
        return residuals @ residuals / 2 / len(rows), X[rows].T @ residuals / len(rows)

    method = {"optimizer": "adam", "step_size": 0.05, "max_epochs": 5}
    ours = gdrun.run({"function": loss, "rows": 60, "batch_size": 6, "start": [0, 0, 0]}, **method)
    data = gdrun.run(FIT, **method)
    assert_allclose(ours.parameters, data.parameters, rtol=1e-10)
    assert ours.summary["loss"] == pytest.approx(data.summary["loss"])
    assert ours.summary["epochs"] == 5


@pytest.mark.parametrize("kind", ["run", "compare", "sweep", "suite", "function"])
def test_a_result_can_be_pickled(kind, folder):
    result = {
        "run": lambda: gdrun.run(FIT),
        "compare": lambda: gdrun.compare(["bgd", "adam"], on="bowl"),
        "sweep": lambda: gdrun.sweep("bowl", {"step_size": [0.01, 0.1]}),
        "suite": lambda: gdrun.compare(["bgd", "adam"], on=["bowl", "ellipse"]),
        "function": lambda: gdrun.run({"function": lambda x: (x @ x, 2 * x), "start": [1, 2]}),
    }[kind]()
    copy = pickle.loads(pickle.dumps(result))
    assert copy.summary == result.summary
    copy.save("out", plots=False)
    assert gdrun.load("out").summary["name"] == result.summary["name"]
    if kind == "run":
        assert_array_equal(copy.predict(X), result.predict(X))


def test_an_exception_on_overflowing_numbers_is_divergence():
    @gdrun.optimizer
    def by_svd(problem, theta, steps):
        for step in steps:
            u, values, vt = np.linalg.svd(problem.loss_and_gradient(theta)[1][None], full_matrices=False)
            theta = theta - step * float(values[0]) ** 2 * (u @ vt)[0]
            yield theta

    run = gdrun.run("bowl", optimizer="by_svd", step_size=10, diagnostics=False, batch_size="full")
    assert run.summary["status"] == "diverged"

    @gdrun.optimizer
    def sampled(problem, theta, steps):
        for rows, step in zip(problem.batches(), steps, strict=False):
            gradient = problem.loss_and_gradient(theta, rows)[1]
            np.linalg.svd(gradient[None])
            yield (theta := theta - step * gradient)

    run = gdrun.run(FIT, optimizer="sampled", step_size=1e30, diagnostics=False)
    assert run.summary["status"] == "diverged"


def test_an_optimizer_cannot_end_the_command_as_a_success():
    @gdrun.optimizer
    def quitter(problem, theta, steps):
        yield theta
        raise SystemExit(0)

    with pytest.raises(gdrun.InputError, match=r"line \d+: SystemExit"):
        gdrun.run(FIT, optimizer="quitter")


def test_what_an_optimizer_prints_stays_out_of_the_json(cli, folder):
    (folder / "loud.py").write_text(
        "import gdrun\n@gdrun.optimizer\ndef loud(problem, theta, steps):\n    print('hi')\n    yield theta"
    )
    done = cli("run", "bowl", "-s", "optimizer=loud", "--plugin", "loud.py", "--json", "--no-plots")
    assert done.summary["iterations"] == 1
    assert "hi\n" in done.stderr


@pytest.mark.parametrize("schedule", ["constant", "cosine"])
def test_a_torch_class_keeps_the_rate_that_it_sets_itself(schedule):
    torch = pytest.importorskip("torch")

    class Halved(torch.optim.SGD):
        def __init__(self, params, lr=0.01, steps=2):
            super().__init__(params, lr / steps)

    gdrun.optimizer(Halved)
    contenders = ["mbgd:step_size=0.01", "Halved:steps=4,step_size=0.04"]
    bundled, own = gdrun.compare(contenders, on=FIT, schedule=schedule, max_iterations=9).runs
    assert_allclose(own.parameters, bundled.parameters, rtol=1e-12)


def test_a_schedule_that_a_torch_class_would_ignore_is_refused():
    torch = pytest.importorskip("torch")

    class Deaf(torch.optim.Optimizer):
        def __init__(self, params, lr=0.01):
            super().__init__(params, {"rate": lr})

        def step(self):
            pass

    with pytest.raises(gdrun.InputError, match="search"):
        gdrun.optimizer(search="wolfe")(Deaf)
    gdrun.optimizer(Deaf)
    with pytest.raises(gdrun.InputError, match="schedule=constant"):
        gdrun.run(FIT, optimizer="Deaf", schedule="cosine")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["Shaken", "optax.noisy_sgd"])
def test_a_librarys_random_numbers_follow_the_seed(name):
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("optax")

    @gdrun.optimizer
    class Shaken(torch.optim.SGD):
        def step(self):
            for each in self.param_groups[0]["params"]:
                each.data += torch.randn_like(each)

    before = torch.get_rng_state()
    config = FIT | {"optimizer": name, "batch_size": "full", "max_iterations": 3, "diagnostics": False}
    first, again, other = (gdrun.run(config, seed=seed).parameters.tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert torch.equal(before, torch.get_rng_state())


def test_a_schedule_free_method_in_a_chain_is_recorded_at_its_average():
    optax = pytest.importorskip("optax")

    @gdrun.optimizer
    def chained(learning_rate):
        return optax.chain(optax.clip(1e9), optax.contrib.schedule_free_sgd(learning_rate))

    runs = gdrun.compare(["chained", "optax.schedule_free_sgd"], on=FIT, step_size=0.1, max_iterations=5).runs
    assert_allclose(runs[0].parameters, runs[1].parameters, rtol=1e-9)
