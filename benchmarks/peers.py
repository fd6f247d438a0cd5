"""What gdrun is measured against, each with its best ordinary settings and all cores.

Each returns the work to time, which gives the final parameters, intercept first. What can be compiled or
copied to a device beforehand is, outside the timing.
"""

import numpy as np


def scikit_learn(x, y, step, epochs, loss="half_mse"):
    from sklearn.linear_model import SGDClassifier, SGDRegressor

    settings = {"penalty": None, "learning_rate": "constant", "eta0": step, "max_iter": epochs, "tol": None}

    def work():
        if loss == "logistic":
            model = SGDClassifier(loss="log_loss", n_jobs=-1, random_state=0, **settings).fit(x, y)
        else:
            model = SGDRegressor(random_state=0, **settings).fit(x, y)
        return np.append(model.intercept_, model.coef_)

    return work


def numpy_loop(x, y, step, iterations, loss="half_mse"):
    """Two matrix-vector products an iteration, no trace, and no temporary as long as the data."""

    def work():
        weights, intercept, slopes = np.zeros(x.shape[1]), 0.0, np.empty(len(y))
        for _ in range(iterations):
            if loss == "logistic":
                np.matmul(x, -weights, out=slopes)
                slopes -= intercept
                np.exp(slopes, out=slopes)
                slopes += 1
                np.reciprocal(slopes, out=slopes)
            else:
                np.matmul(x, weights, out=slopes)
                slopes += intercept
            slopes -= y
            weights -= step / len(y) * (slopes @ x)
            intercept -= step * slopes.mean()
        return np.append(intercept, weights)

    return work


def _jax():
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


def _scan(optimizer, x, y, order):
    """One jitted pass over the batches in `order`."""
    import optax

    jax = _jax()

    def loss(theta, rows):
        return 0.5 * ((x[rows] @ theta[1] + theta[0] - y[rows]) ** 2).mean()

    def update(carry, rows):
        theta, state = carry
        move, state = optimizer.update(jax.grad(loss)(theta, rows), state, theta)
        return (optax.apply_updates(theta, move), state), None

    theta = (jax.numpy.zeros(()), jax.numpy.zeros(x.shape[1]))
    return jax.numpy.append(*jax.lax.scan(update, (theta, optimizer.init(theta)), order)[0][0])


def _shuffled(samples, batch, epochs):
    """NumPy shuffles many times quicker than JAX does on a processor."""
    chance = np.random.default_rng(0)
    whole = samples // batch * batch
    return np.concatenate([chance.permutation(samples)[:whole] for _ in range(epochs)]).reshape(-1, batch)


def jax_adam(x, y, step, epochs, batch):
    import optax

    jax = _jax()
    x, y = jax.device_put(x), jax.device_put(y)
    fit = jax.jit(lambda x, y, order: _scan(optax.adam(step), x, y, order))
    return lambda: np.asarray(fit(x, y, _shuffled(len(y), batch, epochs)))


def jax_vmap(x, y, steps, epochs):
    import optax

    jax = _jax()
    x, y, steps = map(jax.device_put, (x, y, steps))
    fit = jax.jit(
        jax.vmap(lambda step, x, y, order: _scan(optax.sgd(step), x, y, order), (0, None, None, None))
    )
    return lambda: np.asarray(fit(steps, x, y, _shuffled(len(y), 1, epochs)))


def python_rosenbrock(step, beta, iterations):
    def work():
        x, y, velocity_x, velocity_y = -1.2, 1.0, 0.0, 0.0
        for _ in range(iterations):
            bend = y - x * x
            velocity_x = beta * velocity_x - 400 * x * bend - 2 * (1 - x)
            velocity_y = beta * velocity_y + 200 * bend
            x -= step * velocity_x
            y -= step * velocity_y
        return np.array([x, y])

    return work


PANDAS_SCRIPT = """
import sys
import pandas as pd
from sklearn.linear_model import SGDRegressor

table = pd.read_csv(sys.argv[1])
y = table.pop("y").to_numpy()
model = SGDRegressor(penalty=None, learning_rate="constant", eta0=1e-4, max_iter=5, tol=None, random_state=0)
model.fit(table.to_numpy(), y)
print(*model.intercept_, *model.coef_)
"""


def scikit_learn_saga(x, y, epochs):
    from sklearn.linear_model import LogisticRegression

    def work():
        model = LogisticRegression(alpha=1.0, solver="saga", tol=0, max_iter=epochs, random_state=0).fit(x, y)
        return np.append(model.intercept_, model.coef_)

    return work


def network_loss(xp, layers, x, y):
    """With NumPy or JAX as `xp`. `layers` has each one's weights and biases."""
    for weights, bias in layers[:-1]:
        x = xp.maximum(x @ weights + bias, 0)
    scores = x @ layers[-1][0] + layers[-1][1]
    scores = scores - scores.max(axis=1, keepdims=True)
    return (xp.log(xp.exp(scores).sum(axis=1)) - scores[xp.arange(len(y)), y]).mean()


def jax_network(x, y, start, step, epochs, batch):
    import optax

    jax = _jax()
    x, y, optimizer = jax.device_put(x), jax.device_put(y), optax.adam(step)

    @jax.jit
    def fit(layers, x, y, order):
        def update(carry, rows):
            layers, state = carry
            gradient = jax.grad(network_loss, 1)(jax.numpy, layers, x[rows], y[rows])
            move, state = optimizer.update(gradient, state)
            return (optax.apply_updates(layers, move), state), None

        return jax.lax.scan(update, (layers, optimizer.init(layers)), order)[0][0]

    return lambda: jax.tree.map(np.asarray, fit(start, x, y, _shuffled(len(y), batch, epochs)))


def scikit_learn_network(x, y, hidden, step, epochs, batch):
    from sklearn.neural_network import MLPClassifier

    settings = {
        "batch_size": batch,
        "learning_rate_init": step,
        "max_iter": epochs,
        "n_iter_no_change": epochs,
    }

    def work():
        model = MLPClassifier(hidden, alpha=0, random_state=0, **settings).fit(x, y)
        return list(zip(model.coefs_, model.intercepts_, strict=True))

    return work


def numpy_batches(x, y, steps, epochs, batch):
    """Logistic regression, once for each step size, with no trace."""

    def fit(step):
        weights, intercept, chance = np.zeros(x.shape[1]), 0.0, np.random.default_rng(0)
        for _ in range(epochs):
            order = chance.permutation(len(y))
            for at in range(0, len(y), batch):
                block, labels = x[rows := order[at : at + batch]], y[rows]
                slopes = (1 / (1 + np.exp(-intercept - block @ weights)) - labels) * (step / len(rows))
                weights -= slopes @ block
                intercept -= slopes.sum()
        return np.append(intercept, weights)

    return lambda: np.array([fit(step) for step in steps])
