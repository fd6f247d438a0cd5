"""Times each feature alone, to find slow corners, and checks that time grows no faster than the work."""

import time
from functools import partial

import numpy as np

import gdrun
from benchmarks.races import GDRUN, make_data, output_of, write_csv

RULES = ["momentum", "nesterov", "adagrad", "rmsprop", "adadelta", "adam", "adamw", "amsgrad", "adamax"]
SCHEDULES = {
    "step": {"every": 1000, "factor": 0.99},
    "exponential": {"rate": 0.999999},
    "inverse": {"decay": 1e-5, "power": 0.6},
    "cosine": {},
}


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def first_and_later(prepare):
    work = prepare()
    first = seconds(work)
    return [f"{min(seconds(work) for _ in range(2)):.3f}", f"{first:.2f}"]


def tenfold(prepare):
    small, large = prepare(1), prepare(10)
    small(), large()
    small, large = (min(seconds(work) for _ in range(2)) for work in (small, large))
    return [f"{small:.3f}", f"{large:.3f}", f"{large / small:.1f}"]


def on_data(samples=400_000, width=25, call=gdrun.run, data=(), **settings):
    x, y = make_data(samples, width, settings.get("loss"))
    return partial(call, {"data": {"x": x, "y": y, **dict(data)}, **settings})


def sampled(**settings):
    return on_data(**{"optimizer": "sgd", "step_size": 1e-4, "max_epochs": 3} | settings)


def on_function(size, **settings):
    terms = [f"x{j}^4+x{j}*x{j + 1}" if size > 2 else "100(x2 - x1^2)^2 + (1 - x1)^2" for j in range(1, size)]
    return partial(gdrun.run, {"function": "+".join(terms), "start": np.linspace(-1.2, 1, size), **settings})


def on_model(samples=300_000, **settings):
    data = {
        "samples": samples,
        "features": {"x": {"uniform": [0, 8]}},
        "target": "3(1 - exp(-0.6x))",
        "noise": 0.1,
    }
    return partial(
        gdrun.run, {"data": data, "model": "a * (1 - exp(-b * x))", "start": {"a": 1, "b": 1}, **settings}
    )


def on_file(suffix, samples, *command):
    import polars as pl

    write_csv(samples, 15)
    table, path = pl.read_csv("data.csv"), f"data{suffix}"
    writers = {
        ".parquet": table.write_parquet,
        ".xlsx": table.write_excel,
        ".npy": lambda to: np.save(to, table),
    }
    writers.get(suffix, id)(path)
    output_of(*GDRUN, "run", path, "--out", "fit", "--no-plots")
    return partial(output_of, *GDRUN, *(command or ("run", path, "--no-plots")))


def csv_command(scale):
    write_csv(100_000 * scale, 15, f"{scale}.csv")
    return partial(output_of, *GDRUN, "run", f"{scale}.csv", "--no-plots")


def tiny_sweep(runs):
    return partial(gdrun.sweep, "doubling", {"step_size": f"log:1e-4:0.1:{runs}"})


def _features():
    yield "SGD, 400k × 25, 3 epochs", sampled
    variations = {
        **{rule: {"optimizer": rule, "batch_size": 1} for rule in RULES},
        **{f"{name} schedule": {"schedule": {"name": name, **each}} for name, each in SCHEDULES.items()},
        **{name: {"sampling": name} for name in ("cyclic", "with_replacement")},
        **{f"{name} loss": {"loss": name} for name in ("mse", "huber", "logistic")},
        **{f"batch {size:,}": {"optimizer": "mbgd", "batch_size": size} for size in (7, 1000, 150_000)},
        "auto step, standardized": {"step_size": "auto"},
        "gradient noise": {"gradient_noise": 0.1},
        "validation": {"data": {"validation": 0.2}},
        "validation, logistic": {"data": {"validation": 0.2}, "loss": "logistic"},
        "10 repeats": {"repeats": 10},
        "tuned": {"call": lambda config: gdrun.compare(["sgd"], on=config, tune=True)},
    }
    for name, settings in variations.items():
        yield f"… {name}", partial(sampled, **settings)
    yield "SGD, 9,000 × 100, 3 epochs", partial(sampled, samples=9000, width=100)
    for loss in ("half_mse", "huber", "logistic"):
        yield f"Default fit, {loss}, 400k × 25", partial(on_data, loss=loss)
    for name in ("backtracking", "exact"):
        yield f"… {name}", partial(on_data, loss="logistic", step_size=name)
    for shape in [(100, 2), (10_000_000, 3), (900, 1000), (20_000, 2000)]:
        yield "Default fit, {:,} × {:,}".format(*shape), partial(on_data, *shape)
    yield "… logistic, with l2", partial(on_data, 20_000, 2000, loss="logistic", l2=1e-3)
    yield "check, 400k × 25", partial(on_data, call=gdrun.check)
    yield "… logistic", partial(on_data, call=gdrun.check, loss="logistic")
    yield "check, 20,000 × 2,000", partial(on_data, 20_000, 2000, call=gdrun.check)
    for size, iterations in [(2, 10**6), (500, 10**5)]:
        yield f"Formula of {size} variables, default", partial(on_function, size)
        yield (
            f"… {iterations:,} of Adam",
            partial(on_function, size, optimizer="adam", max_iterations=iterations),
        )
    yield "Nonlinear fit, 300k rows", on_model
    yield "… 3 epochs of Adam", partial(on_model, optimizer="adam", batch_size=32, max_epochs=3)
    yield "Sweep of 10,000 tiny runs", partial(tiny_sweep, 10_000)
    for suffix, samples in {".csv": 300_000, ".parquet": 300_000, ".npy": 300_000, ".xlsx": 30_000}.items():
        yield f"Command: run, {samples:,} × 15, {suffix}", partial(on_file, suffix, samples)
    for command in ("check data.csv", "predict fit data.csv", "plot fit", "plot fit --animate"):
        yield f"Command: {command}", partial(on_file, ".csv", 300_000, *command.split())


_GROWTH = {
    "Rows, SGD": lambda scale: sampled(samples=300_000 * scale),
    "Rows, default logistic fit": lambda scale: on_data(200_000 * scale, loss="logistic"),
    "Rows, a CSV command": csv_command,
    "Epochs, SGD": lambda scale: sampled(max_epochs=3 * scale),
    "Iterations, a formula": lambda scale: on_function(2, optimizer="adam", max_iterations=10**6 * scale),
    "Runs of a sweep": lambda scale: tiny_sweep(500 * scale),
}


FEATURES = {name: partial(first_and_later, prepare) for name, prepare in _features()}
GROWTH = {name: partial(tenfold, prepare) for name, prepare in _GROWTH.items()}
