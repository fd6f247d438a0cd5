"""Times each feature alone, to find slow corners, and checks that time grows no faster than the work."""

import time
from functools import partial

import numpy as np

from benchmarks.works import (
    FORMATS,
    on_blobs,
    on_counts,
    on_data,
    on_file,
    on_function,
    on_model,
    on_result,
    on_words,
    sampled,
    tiny_sweep,
)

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


def best(work):
    return min(seconds(work) for _ in range(2))


def both_ways(prepare):
    work = prepare()
    first = seconds(work.python)
    return [f"{best(work.python):.3f}", f"{best(work.command):.2f}", f"{first:.2f}"]


def tenfold(prepare):
    cells = []
    for way in ("python", "command"):
        small, large = (best(getattr(prepare(scale), way)) for scale in (1, 10))
        cells.append(f"{small:.3g} → {large:.3g} ({large / small:.1f}×)")
    return cells


def _sampled():
    yield "SGD, 400k × 25, 3 epochs", sampled
    variations = {
        **{rule: {"optimizer": rule, "batch_size": 1} for rule in RULES},
        **{f"{name} schedule": {"schedule": {"name": name, **each}} for name, each in SCHEDULES.items()},
        **{name: {"sampling": name} for name in ("cyclic", "with_replacement")},
        **{f"{name} loss": {"loss": name} for name in ("mse", "huber", "logistic")},
        **{f"batch {size:,}": {"optimizer": "mbgd", "batch_size": size} for size in (7, 1000, 150_000)},
        "float32": {"layout": np.float32},
        "integers": {"layout": lambda x: x.round().astype(int)},
        "Fortran order": {"layout": np.asfortranarray},
        "auto step, standardized": {"step_size": "auto"},
        "gradient noise": {"gradient_noise": 0.1},
        "validation": {"data": {"validation": 0.2}},
        "validation, logistic": {"data": {"validation": 0.2}, "loss": "logistic"},
        "10 repeats": {"repeats": 10},
        "tuned": {"verb": "tune"},
    }
    for name, settings in variations.items():
        yield f"… {name}", partial(sampled, **settings)
    for shape in [(100, 2), (9000, 100), (10_000_000, 3), (20_000, 2000)]:
        yield "SGD, {:,} × {:,}, 3 epochs".format(*shape), partial(sampled, samples=shape[0], width=shape[1])


def _full_batch():
    for loss in ("half_mse", "huber", "logistic"):
        yield f"Default fit, {loss}, 400k × 25", partial(on_data, loss=loss)
    for name in ("backtracking", "exact"):
        yield f"… {name}", partial(on_data, loss="logistic", step_size=name)
    for shape in [(100, 2), (10_000_000, 3), (900, 1000), (20_000, 2000)]:
        yield "Default fit, {:,} × {:,}".format(*shape), partial(on_data, *shape)
    yield "… logistic, with l2", partial(on_data, 20_000, 2000, loss="logistic", l2=1e-3)
    yield "check, 400k × 25", partial(on_data, verb="check")
    yield "… logistic", partial(on_data, verb="check", loss="logistic")
    yield "check, 20,000 × 2,000", partial(on_data, 20_000, 2000, verb="check")


def _models():
    shape, logistic = (60_000, 40), {"loss": "logistic", "l2": 1e-4}
    for name in ("newton", "bfgs", "lbfgs", "cg", "svrg", "saga", "scipy.L-BFGS-B", "optax.adam"):
        cap = {"max_epochs": 200 if name == "optax.adam" else 20}
        yield f"Logistic, 60k × 40, {name}", partial(on_data, *shape, optimizer=name, **logistic, **cap)
    for name in ("auto", "fista", "cd"):
        yield f"… with l1, {name}", partial(on_data, *shape, optimizer=name, loss="logistic", l1=1e-3)
    yield "… with bounds", partial(on_data, *shape, loss="logistic", bounds=[0, 1])
    yield "Lasso, 3,000 × 5,000", partial(on_data, 3000, 5000, l1=0.15)
    yield "Poisson, 300k × 30", partial(on_counts, 300_000, 30, loss="poisson")
    for samples, classes in [(100_000, 5), (20_000, 50)]:
        yield f"Softmax, {samples:,} × 2, {classes} classes", partial(on_blobs, samples, classes, l2=1e-3)
    for samples, hidden in [(500, [16, 16]), (50_000, [200])]:
        yield f"Network {hidden}, {samples:,} rows", partial(on_blobs, samples, 3, model={"hidden": hidden})
    yield "Degree 3, 20,000 × 10", partial(on_data, 20_000, 10, data={"degree": 3})
    for name, settings in {"default": {}, "saga": {"optimizer": "saga", "max_epochs": 5}}.items():
        yield f"LIBSVM file, 30,000 × 50,000, {name}", partial(on_words, 30_000, **logistic, **settings)


def _formulas():
    for size, iterations in [(2, 10**6), (500, 10**5)]:
        yield f"Formula of {size} variables, default", partial(on_function, size)
        yield (
            f"… {iterations:,} of Adam",
            partial(on_function, size, optimizer="adam", max_iterations=iterations),
        )
    yield "Nonlinear fit, 300k rows", on_model
    yield "… 3 epochs of Adam", partial(on_model, optimizer="adam", batch_size=32, max_epochs=3)
    yield "Sweep of 10,000 tiny runs", partial(tiny_sweep, 10_000)


def _files():
    for ending in FORMATS:
        samples, (how, _, suffix) = 30_000 if ending == ".xlsx" else 300_000, ending.partition(".")
        yield f"File of {samples:,} × 15, .{suffix}{how}", partial(on_file, ending, samples)
    yield "check, that .csv", partial(on_file, ".csv", 300_000, "check")
    yield "predict, that .csv", partial(on_result, "predict")
    yield "plot", partial(on_result, "plot")
    yield "plot --animate", partial(on_result, "plot", "--animate")


_GROWTH = {
    "Rows, SGD": lambda scale: sampled(samples=500_000 * scale),
    "Rows, default logistic fit": lambda scale: on_data(200_000 * scale, loss="logistic"),
    "Rows, a CSV file": lambda scale: on_file(".csv", 100_000 * scale),
    "Non-zeros, a LIBSVM file": lambda scale: on_words(10_000 * scale, loss="logistic", l2=1e-3),
    "Classes, 20 steps of softmax": lambda scale: on_blobs(
        50_000, 10 * scale, optimizer="lbfgs", l2=1e-3, max_epochs=20
    ),
    "Epochs, SGD": lambda scale: sampled(max_epochs=3 * scale),
    "Iterations, a formula": lambda scale: on_function(2, optimizer="adam", max_iterations=10**6 * scale),
    "Runs of a sweep": lambda scale: tiny_sweep(2000 * scale),
}

FEATURES = {
    name: partial(both_ways, prepare)
    for group in (_sampled, _full_batch, _models, _formulas, _files)
    for name, prepare in group()
}
GROWTH = {name: partial(tenfold, prepare) for name, prepare in _GROWTH.items()}
