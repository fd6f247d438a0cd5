"""Raises a dataset to `data.degree`, or says why that cannot be done."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from gdrun.arrays import is_sparse
from gdrun.data.dataset import LARGEST, Dataset, expand
from gdrun.errors import InputError


def raised(dataset: Dataset, degree: int) -> Dataset:
    if degree == 1:
        return dataset
    if all(column.labels for column in dataset.columns):
        raise InputError("data.degree multiplies numeric features, and all are labels. Remove it.")
    _refuse_overflow(dataset, degree)
    held_out = dataset.held_out and raised(dataset.held_out, degree)
    dataset = replace(dataset, x=expand(dataset.x, dataset.columns, degree), degree=degree, held_out=held_out)
    name, times = Counter(dataset.features).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"data.degree makes the feature {name}, which a column is named too. Leave that out."
        )
    return dataset


def _refuse_overflow(dataset: Dataset, degree: int) -> None:
    """No product is larger than the highest power of the largest cell."""
    ends: list[Any] = [dataset.x.min(axis=0), dataset.x.max(axis=0)]
    sizes = np.abs([end.toarray().ravel() if is_sparse(end) else end for end in ends], dtype=np.float64).max(
        axis=0
    )
    name, size = dataset.features[sizes.argmax()], sizes.max()
    # A cell that is too large by itself is refused later, with its row.
    if 1 < size < LARGEST and degree >= (limit := math.log(LARGEST, size)):
        raise InputError(
            f"data.degree: {name} reaches {size:g} in size, so its power {degree} passes {LARGEST:g}. "
            f"Lower the degree to {math.ceil(limit) - 1} or less, or use a larger unit."
        )
