"""Races to the answer, with no method named.

Each side gets the loosest of its own tolerances that closes all but 1e-6 of the starting gap, and of the
peers' solvers the quickest runs.
"""

import math
import time
from functools import partial

import numpy as np
from scipy import optimize, special

import gdrun
from benchmarks import datasets
from benchmarks.races import MILLION, Race

_TOLERANCES = 10 ** -np.arange(0.5, 12, 0.5)


def _loosest(solve, is_enough, patience=math.inf):
    """Its seconds and the work; None once a try takes longer than `patience`."""
    for tolerance in _TOLERANCES:
        began = time.perf_counter()
        answer = solve(float(tolerance))
        seconds = time.perf_counter() - began
        if is_enough(answer):
            began = time.perf_counter()
            solve(float(tolerance))
            return min(seconds, time.perf_counter() - began), partial(solve, float(tolerance))
        if seconds > patience and tolerance < _TOLERANCES[0]:
            break
    return None


def _race(config, solvers, loss, start):
    def ours(tolerance):
        return gdrun.run(config, diagnostics=False, stop={"relative_gradient": tolerance}).parameters

    def is_enough(theta):
        return loss(theta) - least <= 1e-6 * (loss(start) - least)

    began = time.perf_counter()
    ours(1e-4)
    first, least, found = time.perf_counter() - began, loss(ours(1e-8)), {}
    for name, solve in solvers.items():
        patience = 1.5 * min((seconds for seconds, _ in found.values()), default=math.inf)
        if timed := _loosest(solve, is_enough, patience):
            found[name] = timed
    best = min(found, key=lambda name: found[name][0])
    assert loss(found[best][1]()) >= least - 1e-9 * (loss(start) - least), "gdrun is short of the optimum"
    return Race(_loosest(ours, is_enough)[1], found[best][1], loss, best, first)


def _coefficients(model):
    return np.vstack(
        [model.intercept_, model.coef_.T if model.coef_.ndim > 1 else model.coef_[:, None]]
    ).ravel()


def classes(make, solvers, l2=None):
    from sklearn.linear_model import LogisticRegression

    x, y = make()
    l2, outputs = l2 or 1 / len(y), int(y.max()) + 1 if y.max() > 1 else 1

    def loss(theta):
        matrix = theta.reshape(-1, outputs)
        scores = x @ matrix[1:] + matrix[0]
        scores = scores if outputs > 1 else np.hstack([0 * scores, scores])
        own = scores[np.arange(len(y)), y.astype(int)]
        return np.mean(special.logsumexp(scores, axis=1) - own) + l2 / 2 * np.sum(matrix[1:] ** 2)

    def peer(solver, tolerance):
        # liblinear penalizes the intercept, unless its column is so large that this does not show.
        more = {"intercept_scaling": 30} if solver == "liblinear" else {}
        model = LogisticRegression(alpha=l2 * len(y), solver=solver, tol=tolerance, max_iter=10_000, **more)
        return _coefficients(model.fit(x, y))

    config = {"data": {"x": x, "y": y}, "loss": "softmax" if outputs > 1 else "logistic", "l2": l2}
    peers = {f"scikit-learn's {solver}": partial(peer, solver) for solver in solvers}
    return _race(config, peers, loss, np.zeros((x.shape[1] + 1) * outputs))


def lasso(make):
    import skglm
    from sklearn import linear_model

    x, y = make()
    l1 = 0.01 * np.abs((y - y.mean()) @ x).max() / len(y)

    def loss(theta):
        return np.mean((x @ theta[1:] + theta[0] - y) ** 2) / 2 + l1 * np.abs(theta[1:]).sum()

    def peer(kind, tolerance, **more):
        return _coefficients(kind(alpha=l1, tol=tolerance, max_iter=10_000, **more).fit(x, y))

    peers = {"scikit-learn": partial(peer, linear_model.Lasso), "skglm": partial(peer, skglm.Lasso)}
    if isinstance(x, np.ndarray):
        peers["scikit-learn, on the Gram matrix"] = partial(peer, linear_model.Lasso, precompute=True)
    return _race({"data": {"x": x, "y": y}, "l1": l1}, peers, loss, np.zeros(x.shape[1] + 1))


def _peak(x, a, b, c, d, e):
    return a * np.exp(-(((x - b) / c) ** 2)) + d + e * x


def curve(samples):
    chance, start = np.random.default_rng(1), {"a": 4, "b": 4.5, "c": 1.5, "d": 1.3, "e": 0.15}
    x = chance.uniform(0, 10, samples)
    y = _peak(x, 5, 4, 1.2, 1, 0.2) + chance.normal(0, 0.3, samples)

    def slopes(x, a, b, c, d, e):
        bell = np.exp(-((z := (x - b) / c) ** 2))
        return np.array([bell, (by_b := 2 * a / c * z * bell), by_b * z, np.ones_like(x), x]).T

    def peer(jacobian, tolerance):
        return optimize.curve_fit(
            _peak, x, y, [*start.values()], jac=jacobian, ftol=tolerance, xtol=tolerance
        )[0]

    config = {"data": {"x": x, "y": y}, "model": "a * exp(-((x - b) / c)^2) + d + e * x", "start": start}
    peers = {"curve_fit, with its Jacobian": partial(peer, slopes), "curve_fit": partial(peer, None)}
    return _race(config, peers, lambda theta: np.mean((_peak(x, *theta) - y) ** 2) / 2, [*start.values()])


_FREE = "newton-cg", "lbfgs"
TARGETS = {
    name: ("", target, race)
    for name, target, race in [
        (
            "Logistic, 1M × 100, condition 1,000",
            2,
            partial(classes, partial(datasets.correlated, MILLION, 100, 1000), ["newton-cholesky", *_FREE]),
        ),
        ("Logistic, a9a", 2, partial(classes, datasets.adult, ["newton-cholesky", *_FREE, "liblinear"])),
        ("Logistic, news20", 2, partial(classes, datasets.newsgroups, [*_FREE, "liblinear"])),
        ("Logistic, sparse 100k × 20k", 2, partial(classes, datasets.texts, [*_FREE, "liblinear"])),
        (
            "Softmax, Fashion-MNIST, 10,000 rows",
            2,
            partial(classes, partial(datasets.clothes, 10_000), _FREE, 0.01),
        ),
        ("Lasso, 20,000 × 1,000", 2, partial(lasso, partial(datasets.few_matter, 20_000, 1000))),
        ("Lasso, news20", 1, partial(lasso, datasets.newsgroups)),
        ("A curve of 5 parameters, 1M rows", 2, partial(curve, MILLION)),
    ]
}
