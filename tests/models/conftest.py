"""Every model, loss and penalty, written out again from the definitions."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, logsumexp

LOSSES = {
    "half_mse": lambda s, y: (s[:, 0] - y) ** 2 / 2,
    "huber": lambda s, y: np.where(abs(s[:, 0] - y) < 1, (s[:, 0] - y) ** 2 / 2, abs(s[:, 0] - y) - 0.5),
    "logistic": lambda s, y: np.logaddexp(0, s[:, 0]) - y * s[:, 0],
    "poisson": lambda s, y: np.exp(s[:, 0]) - y * s[:, 0],
    "softmax": lambda s, y: logsumexp(s, axis=1) - s[np.arange(len(y)), y.astype(int)],
}
ACTIVATIONS = {"relu": lambda z: np.maximum(z, 0), "tanh": np.tanh, "sigmoid": expit}


def data_for(loss, seed=0, rows=90, width=4, is_sparse=False, density=0.6):
    chance = np.random.default_rng(seed)
    x = chance.normal(0.5, 1, (rows, width)) * (chance.random((rows, width)) < density)
    scores = x @ (chance.normal(0, 0.6, (width, 3)) * (np.arange(width) % 2 == 0)[:, None])
    y = {
        "logistic": 1.0 * (scores[:, 0] > chance.logistic(size=rows)),
        "poisson": 1.0 * chance.poisson(np.exp(scores[:, 0].clip(-3, 1.5))),
        "softmax": 1.0 * (scores + chance.gumbel(size=scores.shape)).argmax(axis=1),
    }.get(loss, scores[:, 0] + chance.normal(1, 1, rows))
    return {"x": sparse.csr_array(x) if is_sparse else x, "y": y}


def split(theta, config):
    """Each layer's weights and biases."""
    width, outputs = config["data"]["x"].shape[1], 3 if config["loss"] == "softmax" else 1
    if not isinstance(config.get("model"), dict):
        matrix = theta.reshape(-1, outputs)
        return [(matrix[-width:], matrix[0] if len(matrix) > width else 0.0)]
    layers = []
    for inputs, units in pairwise([width, *config["model"]["hidden"], outputs]):
        weights, bias, theta = np.split(theta, [inputs * units, (inputs + 1) * units])
        layers.append((weights.reshape(inputs, units), bias))
    return layers


def loss_of(theta, config, rows=slice(None), with_l1=True):
    x, y = config["data"]["x"], config["data"]["y"][rows]
    signal = (x.toarray() if sparse.issparse(x) else x)[rows]
    if isinstance(config.get("model"), str):
        scores, weights = (
            (theta[0] * np.tanh(theta[1] * signal[:, 0]) + theta[2] * signal[:, 2])[:, None],
            theta,
        )
    else:
        layers = split(theta, config)
        for matrix, bias in layers[:-1]:
            signal = ACTIVATIONS[config["model"]["activation"]](signal @ matrix + bias)
        scores, weights = (
            signal @ layers[-1][0] + layers[-1][1],
            np.concatenate([w.ravel() for w, _ in layers]),
        )
    penalty = config.get("l2", 0) * weights @ weights / 2 + with_l1 * config.get("l1", 0) * abs(weights).sum()
    return LOSSES[config["loss"]](scores, y).mean() + penalty


def gradient_of(theta, config, rows=slice(None)):
    """Of all but l1, by differences of the fourth order."""

    def along(nudge):
        values = [loss_of(theta + k * 1e-4 * nudge, config, rows, False) for k in (-2, -1, 1, 2)]
        return np.dot([1, -8, 8, -1], values) / 12e-4

    return np.array(list(map(along, np.eye(len(theta)))))


@pytest.fixture(scope="session")
def book():
    return SimpleNamespace(data_for=data_for, split=split, loss=loss_of, gradient=gradient_of)
