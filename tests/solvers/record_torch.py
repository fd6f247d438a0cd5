"""Writes torch_paths.json, which test_rules.py compares with. Needs torch; the tests do not."""

import json
from pathlib import Path

import torch
from torch import optim

FUNCTION = "(1 - x)^2 + 5(y - x^2)^2 + sin(x*y)"
START = [-1.2, 0.7]
KEPT = [1, 2, 3, 10, 60]


def function(x, y):
    return (1 - x) ** 2 + 5 * (y - x**2) ** 2 + torch.sin(x * y)


ADAM, BETAS = {"beta1": 0.6, "beta2": 0.8, "eps": 0.01}, {"betas": (0.6, 0.8), "eps": 0.01}
# gdrun's name and options, the step, and torch's class and options.
CASES = [
    ("momentum", {}, 0.004, optim.SGD, {"momentum": 0.9}),
    ("momentum", {"beta": 0.4}, 0.01, optim.SGD, {"momentum": 0.4}),
    ("nesterov", {}, 0.004, optim.SGD, {"momentum": 0.9, "nesterov": True}),
    ("nesterov", {"beta": 0.4}, 0.01, optim.SGD, {"momentum": 0.4, "nesterov": True}),
    ("adagrad", {}, 0.2, optim.Adagrad, {}),
    ("adagrad", {"eps": 0.1}, 0.2, optim.Adagrad, {"eps": 0.1}),
    ("rmsprop", {}, 0.005, optim.RMSprop, {}),
    ("rmsprop", {"beta": 0.7, "eps": 0.1}, 0.01, optim.RMSprop, {"alpha": 0.7, "eps": 0.1}),
    ("adadelta", {}, 1.0, optim.Adadelta, {}),
    ("adadelta", {"beta": 0.6, "eps": 1e-4}, 0.5, optim.Adadelta, {"rho": 0.6, "eps": 1e-4}),
    ("adam", {}, 0.05, optim.Adam, {}),
    ("adam", ADAM, 0.02, optim.Adam, BETAS),
    ("adamw", {}, 0.05, optim.AdamW, {}),
    ("adamw", ADAM | {"weight_decay": 0.3}, 0.02, optim.AdamW, BETAS | {"weight_decay": 0.3}),
    ("amsgrad", {}, 0.05, optim.Adam, {"amsgrad": True}),
    ("amsgrad", ADAM, 0.02, optim.Adam, BETAS | {"amsgrad": True}),
    ("adamax", {}, 0.05, optim.Adamax, {}),
    ("adamax", ADAM, 0.02, optim.Adamax, BETAS),
]


def path(step, kind, options):
    theta = torch.tensor(START, dtype=torch.float64, requires_grad=True)
    optimizer = kind([theta], lr=step, **options)
    for iteration in range(1, KEPT[-1] + 1):
        optimizer.zero_grad()
        function(*theta).backward()
        optimizer.step()
        if iteration in KEPT:
            yield theta.tolist()


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    head = {"torch": torch.__version__, "function": FUNCTION, "start": START, "iterations": KEPT}
    runs = [
        {"optimizer": {"name": name, **options}, "step_size": step, "path": list(path(step, *theirs))}
        for name, options, step, *theirs in CASES
    ]
    lines = ",\n".join(map(json.dumps, runs))
    Path(__file__).with_name("torch_paths.json").write_text(
        f'{json.dumps(head)[:-1]}, "runs": [\n{lines}\n]}}\n'
    )
