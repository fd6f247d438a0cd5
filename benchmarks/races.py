"""A race is gdrun and a peer making the same updates on the same data."""

import json
import subprocess
import sys
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

import gdrun
from benchmarks import datasets, peers

GDRUN = [sys.executable, "-m", "gdrun"]


@dataclass
class Race:
    ours: Callable
    theirs: Callable
    # Turns either side's answer into its final loss, by code that belongs to neither.
    loss: Callable | None = None
    # Where several peers were tried beforehand: the quickest, and the seconds of gdrun's first run.
    peer: str | None = None
    first: float | None = None


def make_data(samples, width, loss="half_mse"):
    chance = np.random.default_rng(1)
    x = chance.standard_normal((samples, width))
    scores = x @ (chance.standard_normal(width) * (20 / width) ** 0.5) + 0.5
    if loss == "logistic":
        return x, (chance.logistic(size=samples) < scores).astype(float)
    return x, scores + chance.normal(0, 0.5, samples)


def _loss(x, y, loss="half_mse"):
    def at(theta):
        scores = x @ theta[1:] + theta[0]
        return np.mean(np.logaddexp(0, scores) - y * scores if loss == "logistic" else (scores - y) ** 2 / 2)

    return at


def _parameters(summary):
    return np.array(list(summary["parameters"].values()))


def _fit(x, y, **settings):
    settings = {"diagnostics": False} | settings
    return lambda: _parameters(gdrun.run({"data": {"x": x, "y": y}}, **settings).summary)


def sgd(samples, width, loss="half_mse", layout=np.asarray, **settings):
    x, y = make_data(samples, width, loss)
    x, step = layout(x), min(1e-4 * 1e6 / samples, 0.02 / width)
    ours = _fit(x, y, optimizer="sgd", step_size=step, max_epochs=5, loss=loss, **settings)
    return Race(ours, peers.scikit_learn(x, y, step, 5, loss), _loss(x, y, loss))


def minibatch(samples, width, batch, epochs=5, **settings):
    x, y = make_data(samples // batch * batch, width)
    ours = _fit(x, y, optimizer="adam", batch_size=batch, step_size=1e-3, max_epochs=epochs, **settings)
    return Race(ours, peers.jax_adam(x, y, 1e-3, epochs, batch), _loss(x, y))


def full_batch(samples, width, iterations, loss="half_mse"):
    x, y = make_data(samples, width, loss)
    ours = _fit(x, y, optimizer="bgd", step_size=0.1, max_iterations=iterations, loss=loss)
    return Race(ours, peers.numpy_loop(x, y, 0.1, iterations, loss), _loss(x, y, loss))


def step_sizes(samples, width, count):
    x, y = make_data(samples, width)
    steps, config = (
        np.geomspace(1e-5, 1e-2, count),
        {"data": {"x": x, "y": y}, "optimizer": "sgd", "max_epochs": 5, "diagnostics": False},
    )

    def ours():
        return np.array(
            [_parameters(run) for run in gdrun.sweep(config, {"step_size": steps}).summary["runs"]]
        )

    return Race(ours, peers.jax_vmap(x, y, steps, 5), lambda thetas: min(map(_loss(x, y), thetas)))


def many_runs(count):
    x, y = datasets.adult()
    x, y, steps = x[:1605, :119].toarray(), y[:1605], np.geomspace(1e-3, 1, count)
    config = {"data": {"x": x, "y": y}, "loss": "logistic", "optimizer": "mbgd", "max_epochs": 20}

    def ours():
        return [_parameters(run) for run in gdrun.sweep(config, {"step_size": steps}).summary["runs"]]

    loss = _loss(x, y, "logistic")
    return Race(ours, peers.numpy_batches(x, y, steps, 20, 32), lambda thetas: min(map(loss, thetas)))


def saga(make):
    x, y = make()
    # scikit-learn's own step, and its way to draw rows.
    step, l2 = 1 / (2 * (((x * x).sum(axis=1).max() + 1) / 4 + 1 / len(y)) + 2), 1 / len(y)
    ours = _fit(
        x,
        y,
        optimizer="saga",
        loss="logistic",
        l2=l2,
        step_size=step,
        max_epochs=10,
        sampling="with_replacement",
    )
    loss = _loss(x, y, "logistic")
    return Race(
        ours, peers.scikit_learn_saga(x, y, 10), lambda theta: loss(theta) + l2 / 2 * theta[1:] @ theta[1:]
    )


def _blobs(samples):
    chance = np.random.default_rng(1)
    y = chance.integers(3, size=samples)
    return chance.normal(np.eye(3, 2)[y], 0.5), y


def network(make, hidden, batch, epochs):
    x, y = make()
    y = y.astype(int)
    config = {"data": {"x": x, "y": y}, "model": {"hidden": hidden}, "loss": "softmax", "optimizer": "adam"}
    config |= {"step_size": 1e-3, "batch_size": batch, "diagnostics": False}

    def ours(**cap):
        theta, layers = gdrun.run(config, **cap).parameters, []
        for fan_in, fan_out in pairwise([x.shape[1], *hidden, y.max() + 1]):
            weights, bias, theta = np.split(theta, [fan_in * fan_out, (fan_in + 1) * fan_out])
            layers.append((weights.reshape(fan_in, fan_out), bias))
        return layers

    rivals = {
        "JAX + optax": peers.jax_network(x, y, ours(max_iterations=0), 1e-3, epochs, batch),
        "MLPClassifier": peers.scikit_learn_network(x, y, hidden, 1e-3, epochs, batch),
    }
    best = min(rivals, key=lambda name: min(timeit.repeat(rivals[name], number=1, repeat=2)))
    return Race(
        partial(ours, max_epochs=epochs),
        rivals[best],
        lambda layers: peers.network_loss(np, layers, x, y),
        best,
    )


def rosenbrock(iterations):
    # A step this small keeps both sides moving to the end, and so clear of slow denormal numbers.
    settings = {
        "optimizer": "momentum",
        "step_size": 1e-6,
        "max_iterations": iterations,
        "diagnostics": False,
    }
    config = {"function": "100(y - x^2)^2 + (1 - x)^2", "start": [-1.2, 1], **settings}
    return Race(
        lambda: _parameters(gdrun.run(config).summary),
        peers.python_rosenbrock(1e-6, 0.9, iterations),
        lambda point: 100 * (point[1] - point[0] ** 2) ** 2 + (1 - point[0]) ** 2,
    )


def output_of(*command):
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def write_csv(samples, width):
    import polars as pl

    x, y = make_data(samples, width)
    x, y = x.round(6), y.round(6)
    pl.DataFrame(x, [f"x{j + 1}" for j in range(width)]).with_columns(y=y).write_csv("data.csv")
    return x, y


CSV_COMMAND = [*GDRUN, "run", "data.csv", "--no-plots", "--json", "-s", "optimizer=sgd"]
CSV_COMMAND += [
    "-s",
    "step_size=1e-4",
    "-s",
    "max_epochs=5",
    "-s",
    "data.target=y",
    "-s",
    "diagnostics=false",
]


def csv_command():
    x, y = write_csv(1_010_000, 20)
    return Race(
        lambda: _parameters(json.loads(output_of(*CSV_COMMAND))),
        lambda: np.array(
            output_of(sys.executable, "-c", peers.PANDAS_SCRIPT, "data.csv").split(), dtype=float
        ),
        _loss(x, y),
    )


def small_command(imports, *options):
    ours = partial(output_of, *GDRUN, "run", "sgd", *options)
    return Race(ours, partial(output_of, sys.executable, "-c", f"import {imports}"))


MILLION = 1_000_000
# Name -> the peer, the least ratio of its time to gdrun's, and the race.
TARGETS = {
    "SGD, 1M × 20, 5 epochs": ("SGDRegressor", 3, partial(sgd, MILLION, 20)),
    "SGD, 1M × 100": ("SGDRegressor", 2, partial(sgd, MILLION, 100)),
    "SGD, logistic, 1M × 20": ("SGDClassifier", 2, partial(sgd, MILLION, 20, "logistic")),
    "Adam, batch 32, 1M × 20": ("JAX + optax", 2, partial(minibatch, MILLION, 20, 32)),
    "Full batch, 1M × 20, 500 iterations": ("NumPy loop", 50, partial(full_batch, MILLION, 20, 500)),
    "Full batch, logistic, 1M × 100, 50 iterations": (
        "NumPy loop",
        2,
        partial(full_batch, MILLION, 100, 50, "logistic"),
    ),
    "64 step sizes of SGD, 100k × 20": ("JAX vmap", 2, partial(step_sizes, 100_000, 20, 64)),
    "96 step sizes, logistic, batch 32, with diagnostics": ("NumPy loop", 5, partial(many_runs, 96)),
    "SAGA, a9a, 10 epochs": ("scikit-learn", 2, partial(saga, datasets.adult)),
    "SAGA, news20, 10 epochs": ("scikit-learn", 2, partial(saga, datasets.newsgroups)),
    "Network 2-16-16-3, Adam, batch 32": ("", 2, partial(network, partial(_blobs, 3200), [16, 16], 32, 600)),
    "Network 784-128-10, Adam, batch 100": (
        "",
        1,
        partial(network, partial(datasets.clothes, 20_000), [128], 100, 3),
    ),
    "Rosenbrock, 1M momentum steps": ("Python loop", 10, partial(rosenbrock, MILLION)),
    "Command: 200 MB CSV, 5 epochs": ("pandas + scikit-learn", 1.5, csv_command),
    "Command: run sgd --no-plots": (
        "importing its libraries",
        1 / 2.5,
        partial(small_command, "numpy, typer, yaml, rich.table", "--no-plots"),
    ),
    "Command: run sgd, every figure": (
        "importing pyplot",
        1 / 4,
        partial(small_command, "matplotlib.pyplot"),
    ),
    "With diagnostics: SGD, 1M × 20": ("SGDRegressor", 1.2, partial(sgd, MILLION, 20, diagnostics=True)),
    "With diagnostics: SGD, logistic": (
        "SGDClassifier",
        1.2,
        partial(sgd, MILLION, 20, "logistic", diagnostics=True),
    ),
    "With diagnostics: Adam": ("JAX + optax", 1.2, partial(minibatch, MILLION, 20, 32, diagnostics=True)),
}


def _shapes():
    narrow = [(600_000, 2), (10 * MILLION, 2), (300_000, 7), (60_000, 20)]
    for samples, width in [*narrow, (4000, 300), (150_000, 300), (700, 2000), (30_000, 2000)]:
        size = f"{samples:,} × {width:,}"
        yield f"SGD, {size}", ("SGDRegressor", 1, partial(sgd, samples, width))
        yield f"SGD, logistic, {size}", ("SGDClassifier", 1, partial(sgd, samples, width, "logistic"))
        for loss in ("half_mse", "logistic"):
            yield (
                f"Full batch, {loss}, {size}, 100",
                ("NumPy loop", 1, partial(full_batch, samples, width, 100, loss)),
            )
    for samples, width in [(700_000, 3), (200_000, 50), (20_000, 1000), (5000, 300)]:
        for batch, epochs in [(4, 5), (256, 5), (samples // 4, 5), (256, 40)]:
            name = f"Adam, batch {batch:,}, {epochs} epochs, {samples:,} × {width:,}"
            yield name, ("JAX + optax", 1, partial(minibatch, samples, width, batch, epochs))
    layouts = {
        "float32": np.float32,
        "Fortran order": np.asfortranarray,
        "integers": lambda x: x.round().astype(int),
    }
    for name, layout in layouts.items():
        yield f"SGD, {name}, 500,000 × 30", ("SGDRegressor", 1, partial(sgd, 500_000, 30, layout=layout))


SHAPES = dict(_shapes())
