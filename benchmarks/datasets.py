"""Generated stand-ins for public data sets. `--data FOLDER` takes the real files from there instead."""

import gzip
import os
from pathlib import Path

import numpy as np
from scipy import sparse

FOLDER = "GDRUN_BENCHMARK_DATA"


def _real(name):
    path = Path(os.environ.get(FOLDER, ""), name)
    return path if FOLDER in os.environ and path.exists() else None


def _libsvm(path):
    from sklearn.datasets import load_svmlight_file

    x, y = load_svmlight_file(path)
    return _csr(x.data, x.indices, x.indptr, x.shape), y


def _csr(cells, columns, starts, shape):
    x = sparse.csr_array((cells, columns.astype(np.int32), starts.astype(np.int32)), shape)
    x.sum_duplicates()
    return x


def _drawn_classes(scores, chance):
    return (chance.logistic(size=len(scores)) < scores).astype(float)


def correlated(samples, width, condition):
    """Normal rows whose covariance has that condition, along random axes."""
    chance = np.random.default_rng(1)
    axes = np.linalg.qr(chance.standard_normal((width, width)))[0]
    x = chance.standard_normal((samples, width)) @ (np.geomspace(1, condition**-0.5, width)[:, None] * axes)
    scores = x @ chance.standard_normal(width)
    return x, _drawn_classes(2 * scores / scores.std() + 0.5, chance)


def adult():
    """As LIBSVM's a9a: 14 answers to a census, one-hot, some of them rare."""
    if path := _real("a9a"):
        x, y = _libsvm(path)
        return x, (y > 0).astype(float)
    chance, sizes = np.random.default_rng(1), [5, 8, 5, 16, 5, 7, 14, 6, 5, 2, 2, 2, 5, 41]
    kind, samples = chance.standard_normal((32_561, 1)), 32_561
    answers = [
        (
            kind * chance.normal(0, 0.7, size)
            - 1.3 * np.log1p(range(size))
            + chance.gumbel(size=(samples, size))
        )
        for size in sizes
    ]
    columns = np.column_stack([each.argmax(axis=1) for each in answers]) + np.cumsum([0, *sizes[:-1]])
    x = _csr(np.ones(columns.size), columns.ravel(), np.arange(samples + 1) * len(sizes), (samples, 123))
    scores = x @ chance.normal(0, 0.7, 123)
    return x, _drawn_classes(scores - scores.mean() - 2, chance)


def documents(samples, words, length):
    """Counts of words that follow Zipf's law, with some of their own for each of 20 topics."""
    chance = np.random.default_rng(1)
    topics, lengths = chance.integers(20, size=samples), 5 + (length * chance.lognormal(-0.5, 1, samples))
    starts = np.append(0, np.cumsum(lengths.astype(int)))
    columns = (20 * (words / 20 + 1) ** chance.random(starts[-1]) - 20).astype(int)
    is_topical = chance.random(starts[-1]) < 0.15
    columns[is_topical] = (columns + 997 * (1 + topics.repeat(np.diff(starts))))[is_topical] % words
    topics = np.where(chance.random(samples) < 0.05, chance.integers(20, size=samples), topics)
    return _csr(np.ones(len(columns)), columns, starts, (samples, words)), (topics < 10).astype(float)


def newsgroups():
    """As LIBSVM's news20, with the first ten groups against the rest."""
    if path := _real("news20.bz2"):
        x, y = _libsvm(path)
        return x, (y <= 10).astype(float)
    return documents(15_935, 62_061, 90)


def texts():
    """Rows of length 1, as after tf-idf."""
    x, y = documents(100_000, 20_000, 60)
    x.data /= np.sqrt((x * x).sum(axis=1)).repeat(np.diff(x.indptr))
    return x, y


def clothes(samples):
    """As Fashion-MNIST: pictures of 28 × 28 from 0 to 1, in ten classes that overlap."""
    if path := _real("train-images-idx3-ubyte.gz"):
        pixels, labels = (
            gzip.decompress(each.read_bytes()) for each in (path, _real("train-labels-idx1-ubyte.gz"))
        )
        x = np.frombuffer(pixels, np.uint8, 784 * samples, 16).reshape(-1, 784) / 255
        return x, np.frombuffer(labels, np.uint8, samples, 8).astype(float)
    chance = np.random.default_rng(1)
    waves = np.cos(np.pi * np.outer(range(28), np.arange(0.5, 28)) / 28) / (1 + np.arange(28))[:, None]
    y, patterns = chance.integers(10, size=samples), np.kron(waves, waves)
    shapes = chance.standard_normal((10, 784)) * (patterns.std(axis=1) > 0.03)
    x = (0.6 * shapes[y] + chance.standard_normal((samples, 784))) @ patterns
    return np.clip(0.2 + 0.35 * x, 0, 1), y.astype(float)


def few_matter(samples, width):
    """Neighbouring columns are correlated, and one in twenty has a weight."""
    chance = np.random.default_rng(1)
    x = chance.standard_normal((samples, width))
    for j in range(1, width):
        x[:, j] = 0.6 * x[:, j - 1] + 0.8 * x[:, j]
    scores = x @ (chance.standard_normal(width) * (chance.random(width) < 0.05))
    return x, scores + chance.normal(0, scores.std() / 3, samples)
