"""A real Dask scheduler and workers on loopback, started in a folder that holds none of the user's files."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from scipy import sparse

import gdrun
from gdrun.experiments import cluster as cluster_module
from gdrun.solvers.solver import OPTIMIZERS

distributed = pytest.importorskip("distributed")

PLUGIN = """
import gdrun
from shrinking import shrink

@gdrun.rule(states=1)
def damped(gradient, state, parameter, t, *, beta=0.5):
    velocity = beta * state[0] + shrink(gradient)
    return velocity, (velocity,)
"""
SCRIPT = """
import json, sys
import gdrun

HALF = 0.5

@gdrun.rule
def halved(gradient, state, parameter, t):
    return HALF * gradient, ()

def bowl(theta):
    return float(theta @ theta), 2 * theta

config = {"function": bowl, "start": [1, 2], "optimizer": "halved", "max_iterations": 3}
runs = gdrun.sweep(config, {"step_size": [0.5, 0.25]}, cluster=sys.argv[1]).summary["runs"]
print(json.dumps([run["parameters"]["x2"] for run in runs]))
"""


class Cluster:
    def __init__(self, home):
        self.home, self.processes = home, []
        file = home / "scheduler.json"
        # Even without a dashboard, Dask serves HTTP on the dashboard's address.
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _start(self, *arguments):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *map(str, arguments), *loopback],
            cwd=self.home,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.home)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)
        return process

    def add_worker(self):
        return self._start("worker", self.address, "--nthreads", "1", "--no-nanny")

    def await_workers(self, count):
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=90)


@contextmanager
def started(home):
    cluster = Cluster(home)
    try:
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


def wait_until(holds):
    deadline = time.monotonic() + 90
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with started(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_worker()
        yield cluster


@pytest.fixture
def own(tmp_path_factory):
    """A cluster that the test may break."""
    with started(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.mark.parametrize("library", ["torch.Adam", "optax.adam"])
def test_the_three_adams_agree_on_a_cluster(shared, library):
    pytest.importorskip(library.partition(".")[0])
    config = {"data": {"x": X, "y": Y}, "step_size": 0.05, "batch_size": 8, "max_epochs": 5}
    remote = gdrun.compare([library], on=config, cluster=shared.address).runs[0]
    assert remote.trace["loss"].tolist() == gdrun.run(config, optimizer=library).trace["loss"].tolist()
    np.testing.assert_allclose(remote.parameters, gdrun.run(config, optimizer="adam").parameters, rtol=1e-9)


def test_a_tuned_suite_with_your_own_optimizer_gives_the_local_numbers(shared, forget_optimizers):
    @gdrun.optimizer
    def halfway(problem, theta, steps):
        for rows, step in zip(problem.batches(), steps, strict=False):
            yield (theta := theta - step / 2 * problem.loss_and_gradient(theta, rows)[1])

    on = [{"data": {"x": X, "y": Y}, "batch_size": 20}, "bowl"]
    here, there = (
        gdrun.compare(["halfway"], on=on, tune=True, max_iterations=6, cluster=cluster)
        for cluster in (None, shared.address)
    )
    assert list(map(numbers, there.problems)) == list(map(numbers, here.problems))


class Saboteur(gdrun.Watch):
    """Kills a process at the fifth result."""

    def __init__(self, victim):
        super().__init__()
        self.victim, self.results = victim, 0

    def advance(self, runs):
        self.results += self.stage != "checking"
        if self.results == 5:
            self.victim.kill()


def numbers(result):
    return [{**run, "seconds": None, "output": None} for run in result.summary["runs"]]


X = np.random.default_rng(0).normal(size=(60, 2))
Y = X @ [1.0, -2.0] + 0.1 * np.sin(np.arange(60))
STEPS = {"step_size": "log:1e-4:3e-2:40"}


@pytest.mark.parametrize(
    ("config", "over"),
    [
        ({"data": {"file": "mine.csv", "target": "y", "validation": 0.2}}, {"data.seed": [0, 1, 2, 3, 4, 5]}),
        (
            {
                "data": {"x": sparse.csr_array(X * (X > 0)), "y": np.arange(60) % 3},
                "loss": "softmax",
                "l1": 0.01,
            },
            {"model": ["linear", {"hidden": [3]}], "max_iterations": [20]},
        ),
        ({"data": {"x": X, "y": Y}, "optimizer": "sgd", "max_epochs": 2, "repeats": 3}, {"seed": [0, 5]}),
        ("rosenbrock", {"optimizer": ["adam", "momentum"], "max_iterations": [50], "step_size": [1e-3, 9]}),
        ("curve", {"max_iterations": [5, 10]}),
        ("logistic", {"l2": [0, 0.1], "max_iterations": [10]}),
    ],
    ids=["file", "sparse", "arrays", "function", "model", "logistic"],
)
def test_a_sweep_gives_the_local_numbers(shared, folder, config, over):
    np.savetxt("mine.csv", np.column_stack([X, Y]), delimiter=",", header="a,b,y", comments="")
    there, here = gdrun.sweep(config, over, cluster=shared.address), gdrun.sweep(config, over)
    assert numbers(there) == numbers(here)
    assert there.summary["best"] == here.summary["best"]


def test_tuning_gives_the_local_numbers(shared):
    there, here = (
        gdrun.compare(["bgd", "adam"], on="ellipse", tune=True, max_iterations=10, cluster=address)
        for address in (shared.address, None)
    )
    assert numbers(there) == numbers(here)
    assert there.summary["trials"] == here.summary["trials"]


def test_a_plugin_and_its_module_travel_to_both_engines(shared, folder, cli):
    (folder / "rules").mkdir()
    (folder / "rules/mine.py").write_text(PLUGIN)
    (folder / "rules/shrinking.py").write_text("SHARE = 0.5\n\ndef shrink(g):\n    return SHARE * g\n")
    arguments = ["sweep", "bowl", "--over", "engine=numpy,compiled", "-s", "optimizer=damped", "--json"]
    done = cli(*arguments, "--plugin", "rules/mine.py", "--cluster", shared.address, "--no-plots")
    same = gdrun.run("bowl", optimizer={"name": "momentum", "beta": 0.5}, step_size=0.025).summary
    assert [run["loss"] for run in done.summary["runs"]] == pytest.approx([same["loss"]] * 2, rel=1e-8)
    assert "damped" not in OPTIMIZERS


def test_a_rule_and_a_function_from_a_script_travel(shared, folder):
    (folder / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py", shared.address], capture_output=True, text=True)
    assert done.stderr == ""
    assert json.loads(done.stdout) == [2 * 0.5**3, 2 * 0.75**3]


def test_a_function_that_cannot_be_sent_is_bad_input(shared):
    lock = threading.Lock()
    config = {"function": lambda theta: (float(lock.locked()), theta), "start": [1]}
    with pytest.raises(gdrun.InputError, match="cannot be sent to the cluster"):
        gdrun.sweep(config, {"step_size": [0.1]}, cluster=shared.address)


def test_killing_a_worker_changes_no_number(shared):
    victim = shared.add_worker()
    shared.await_workers(2)
    there = gdrun.sweep("sgd", STEPS, cluster=shared.address, watch=Saboteur(victim))
    assert victim.wait(10) != 0
    assert numbers(there) == numbers(gdrun.sweep("sgd", STEPS))


def test_an_empty_and_then_lost_cluster_keeps_the_finished_runs(own, folder, monkeypatch, capfd):
    with monkeypatch.context() as patch:
        patch.setattr(cluster_module, "WORKER_SECONDS", 0.3)
        with pytest.raises(gdrun.ClusterError, match=r"no workers for 0\.3 s.*0 of 40 runs.*--resume out"):
            gdrun.sweep("sgd", STEPS, cluster=own.address, destination=gdrun.Destination("out"))
    own.add_worker()
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 2)
    with pytest.raises(gdrun.ClusterError, match=r"lost.*runs are kept.*--resume out"):
        gdrun.sweep("sgd", STEPS, cluster=own.address, resume="out", watch=Saboteur(own.scheduler))
    assert 5 <= len(gdrun.load("out").summary["runs"]) < 40
    assert numbers(gdrun.sweep("sgd", STEPS, resume="out")) == numbers(gdrun.sweep("sgd", STEPS))
    assert capfd.readouterr() == ("", "")


def test_a_comparison_keeps_the_contenders_that_ended(own, folder, monkeypatch):
    monkeypatch.setattr(cluster_module, "WORKER_SECONDS", 0.3)
    worker, contenders = own.add_worker(), [{"seed": seed} for seed in range(30)]
    own.await_workers(1)
    options = {"cluster": own.address, "destination": gdrun.Destination("out"), "watch": Saboteur(worker)}
    with pytest.raises(gdrun.ClusterError, match="of 30 runs are kept in out"):
        gdrun.compare(contenders, on="sgd", **options)
    pairs = zip(numbers(gdrun.load("out")), numbers(gdrun.compare(contenders, on="sgd")), strict=True)
    kept = [(there["loss"], here["loss"]) for there, here in pairs if there["status"] != "interrupted"]
    assert 5 <= len(kept) < 30
    assert all(there == here for there, here in kept)


def test_an_unreachable_cluster_is_exit_4(folder):
    impatient = "from gdrun.experiments import cluster; cluster.CONNECT_SECONDS = 0.3; "
    impatient += "from gdrun.cli import main; main()"
    # Bound but not listening, so that the port is closed and stays ours.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        arguments = ["sweep", "valleys", "--cluster", address]
        done = subprocess.run([sys.executable, "-c", impatient, *arguments], capture_output=True, text=True)
    assert done.returncode == 4
    assert address in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(folder.iterdir())


@pytest.mark.parametrize("address", ["", " ", "nonsense://127.0.0.1:1", "tcp://127.0.0.1:port", 8786])
def test_a_malformed_address_is_bad_input(address):
    with pytest.raises(gdrun.InputError, match="tcp://HOST:8786"):
        gdrun.sweep("valleys", cluster=address)
