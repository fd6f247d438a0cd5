"""Makes data up: from a formula for the target, wholly at random, or as classes in a shape."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from gdrun.arrays import Floats
from gdrun.data.dataset import Column, Dataset, numbered_columns
from gdrun.data.rows import row_blocks
from gdrun.errors import InputError
from gdrun.formula import Formula
from gdrun.limits import require_memory


class Distribution(NamedTuple):
    name: Literal["linspace", "uniform", "normal"]
    first: float
    second: float


def from_formula(
    samples: int,
    features: Mapping[str, Distribution],
    target: Formula,
    noise: float,
    seed: int,
    classes: bool,
) -> Dataset:
    program = target.bind((), tuple(features))
    chance, x = np.random.default_rng(seed), _allocate(samples, len(features))
    for column, (name, first, second) in enumerate(features.values()):
        draw = np.linspace if name == "linspace" else getattr(chance, name)
        x[:, column] = draw(first, second, samples)
    y = np.empty(samples)
    for rows in row_blocks(x):
        y[rows] = program.value((), x[rows].T)
    if not np.isfinite(y).all():
        row = int(np.isfinite(y).argmin())
        where = ", ".join(f"{name} = {value:g}" for name, value in zip(features, x[row], strict=True))
        raise InputError(
            f"data.target is {y[row]} where {where}. Keep the features inside the formula's domain."
        )
    return _finish(x, y, tuple(map(Column, features)), target.defines or "y", chance, noise, classes)


def at_random(samples: int, width: int, condition: float, noise: float, seed: int, classes: bool) -> Dataset:
    """Gaussian features whose covariance has eigenvalues spaced geometrically from 1 to 1/`condition`."""
    chance, x = np.random.default_rng(seed), _allocate(samples, width)
    weights = chance.standard_normal(width)
    chance.standard_normal(out=x)
    if condition > 1 and width > 1:
        require_memory(32 * width**2, f"data.condition with {width:,} features", "Use fewer features.")
        # Rotated, so that standardizing the columns does not undo the conditioning.
        rotation = np.linalg.qr(chance.standard_normal((width, width)))[0]
        mixing = np.geomspace(1, condition**-0.5, width)[:, None] * rotation
        for rows in row_blocks(x):
            x[rows] = x[rows] @ mixing
    return _finish(x, x @ weights, numbered_columns(width), "y", chance, noise, classes)


def in_shape(samples: int, shape: str, classes: int, noise: float, seed: int) -> Dataset:
    """Blobs lie on the unit circle. Each spiral winds one and a half times out to it."""
    chance, x, y = np.random.default_rng(seed), _allocate(samples, 2), np.arange(samples) % classes
    radius = np.ones(samples) if shape == "blobs" else np.sqrt(chance.uniform(0.01, 1.0, samples))
    angle = 2 * np.pi * (y / classes + 1.5 * radius * (shape == "spirals"))
    x[:] = np.column_stack([np.cos(angle), np.sin(angle)]) * radius[:, None] + chance.normal(
        0.0, noise, x.shape
    )
    return Dataset(x, y.astype(np.float64), numbered_columns(2), classes=tuple(range(min(classes, samples))))


def _allocate(samples: int, width: int) -> Floats:
    what = f"data of {samples:,} samples and {width:,} features"
    require_memory(8 * samples * (width + 4) + 1000 * width, what, "Lower data.samples or data.features.")
    return np.empty((samples, width))


def _finish(
    x: Floats, y: Floats, columns: tuple[Column, ...], target: str, chance: np.random.Generator,
    noise: float, classes: bool,
) -> Dataset:  # fmt: skip
    if noise:
        for rows in row_blocks(x):
            y[rows] += chance.normal(0.0, noise, len(y[rows]))
    if classes:
        # A logistic draw falls below a score with the probability sigmoid(score).
        for rows in row_blocks(x):
            y[rows] = chance.logistic(size=len(y[rows])) < y[rows]
    return Dataset(x, y, columns, target, (0, 1) if classes else None)
