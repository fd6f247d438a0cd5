"""Pieces of work that can be asked of gdrun in both ways: from Python, and as a command."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import yaml

import gdrun
from benchmarks.datasets import documents
from benchmarks.races import GDRUN, make_data, output_of, write_csv


@dataclass
class Work:
    python: Callable
    command: Callable


def _command(*arguments):
    return partial(output_of, *GDRUN, *arguments)


def on_config(config, verb="run", in_python=None):
    """`in_python` holds keys that only Python can give, such as arrays."""
    path = f"config-{len(list(Path().glob('config-*')))}.yaml"
    Path(path).write_text(yaml.safe_dump(config), encoding="utf-8")
    config = config | (in_python or {})
    if verb == "tune":
        return Work(
            partial(gdrun.compare, ["sgd"], on=config, tune=True),
            _command("compare", "sgd", "--on", path, "--tune"),
        )
    return Work(partial(getattr(gdrun, verb), config), _command(verb, path))


def on_data(samples=400_000, width=25, verb="run", layout=np.asarray, data=(), **settings):
    """Python gets arrays, and the command the same numbers in a .npy file."""
    x, y = make_data(samples, width, settings.get("loss"))
    x, path = layout(x), f"{samples}.npy"
    np.save(path, layout(np.column_stack([x, y])))
    config = {"data": {"file": path, **dict(data)}, **settings}
    return on_config(config, verb, {"data": {"x": x, "y": y, **dict(data)}})


def on_counts(samples, width, **settings):
    x = make_data(samples, width)[0]
    y = np.random.default_rng(1).poisson(np.exp(x.mean(axis=1) * 3))
    np.save("counts.npy", np.column_stack([x, y]))
    return on_config({"data": {"file": "counts.npy"}, **settings}, in_python={"data": {"x": x, "y": y}})


def on_blobs(samples, classes, **settings):
    data = {"shape": "blobs", "samples": samples, "classes": classes, "noise": 0.5}
    return on_config({"data": data, "loss": "softmax", **settings})


def on_words(samples, **settings):
    from sklearn.datasets import dump_svmlight_file

    dump_svmlight_file(*documents(samples, 50_000, 60), f"{samples}.svm", zero_based=False)
    return on_config({"data": {"file": f"{samples}.svm"}, **settings})


def sampled(**settings):
    return on_data(**{"optimizer": "sgd", "step_size": 1e-4, "max_epochs": 3} | settings)


def on_function(size, **settings):
    terms = [f"x{j}^4+x{j}*x{j + 1}" if size > 2 else "100(x2 - x1^2)^2 + (1 - x1)^2" for j in range(1, size)]
    return on_config({"function": "+".join(terms), "start": np.linspace(-1.2, 1, size).tolist(), **settings})


def on_model(samples=300_000, **settings):
    data = {"samples": samples, "features": {"x": {"uniform": [0, 8]}}, "target": "3(1 - exp(-0.6x))"}
    model = {"model": "a * (1 - exp(-b * x))", "start": {"a": 1, "b": 1}}
    return on_config({"data": data | {"noise": 0.1}, **model, **settings})


def tiny_sweep(runs):
    steps = f"log:1e-4:0.1:{runs}"
    python = partial(gdrun.sweep, "doubling", {"step_size": steps})
    return Work(python, _command("sweep", "doubling", "--over", f"step_size={steps}"))


def _write_dressed(table, path):
    import polars as pl

    label = pl.when(pl.col("x3") > 0).then(pl.lit("north")).otherwise(pl.lit("south"))
    table.with_columns(x1=pl.format("{} kg", "x1"), x2=pl.format("{}%", "x2"), x3=label).write_csv(path)


FORMATS = {
    ".csv": lambda table, path: table.write_csv(path),
    " with decimal commas.csv": lambda table, path: table.write_csv(path, separator=";", decimal_comma=True),
    " with units and labels.csv": _write_dressed,
    " aligned by spaces.txt": lambda table, path: np.savetxt(path, table, fmt="%11.6f"),
    ".parquet": lambda table, path: table.write_parquet(path),
    ".npy": lambda table, path: np.save(path, table),
    ".xlsx": lambda table, path: table.write_excel(path),
}


def write_file(ending, samples, width=15):
    import polars as pl

    write_csv(samples, width)
    path = f"{samples}{ending}"
    FORMATS[ending](pl.read_csv("data.csv"), path)
    return path


def on_file(ending, samples, verb="run"):
    path = write_file(ending, samples)
    return Work(partial(getattr(gdrun, verb), path), _command(verb, path))


def on_result(verb, *options):
    path = write_file(".csv", 300_000)
    output_of(*GDRUN, "run", path, "--out", "fit", "--no-plots")
    if verb == "predict":
        return Work(lambda: gdrun.load("fit").predict(Path(path)), _command("predict", "fit", path))
    return Work(lambda: gdrun.load("fit").plot(animate=bool(options)), _command("plot", "fit", *options))
