"""Raises a dataset to `data.degree`, or says why that cannot be done."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from gdrun.arrays import Floats, is_sparse
from gdrun.data.dataset import LARGEST, Dataset, Reading, expand
from gdrun.errors import InputError


def raised(dataset: Dataset, degree: int) -> Dataset:
    if degree == 1:
        return dataset
    if all(column.labels for column in dataset.columns):
        raise InputError("data.degree multiplies numeric features, and all are labels. Remove it.")
    dataset = _centred(dataset, degree)
    _refuse_overflow(dataset, degree)
    held_out = dataset.held_out and _expanded(replace(dataset.held_out, columns=dataset.columns), degree)
    dataset = replace(_expanded(dataset, degree), held_out=held_out)
    name, times = Counter(dataset.features).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"data.degree makes the feature {name}, which a column is named too. Leave that out."
        )
    return dataset


def _expanded(dataset: Dataset, degree: int) -> Dataset:
    return replace(dataset, x=expand(dataset.x, dataset.columns, degree), degree=degree)


def _ends(dataset: Dataset) -> Floats:
    ends: list[Any] = [dataset.x.min(axis=0), dataset.x.max(axis=0)]
    return np.array([end.toarray().ravel() if is_sparse(end) else end for end in ends], np.float64)


def _centred(dataset: Dataset, degree: int) -> Dataset:
    """High powers of a column that lies far from 0, as years do, differ only by rounding."""
    ends, columns, notes = dict(zip(dataset.features, _ends(dataset).T.tolist(), strict=True)), [], []
    for column in dataset.columns:
        low, high = ends.get(column.name, (0.0, 0.0))
        middle, reach = low / 2 + high / 2, high / 2 - low / 2
        # About the share of the highest power that the lower ones cannot stand in for.
        if (
            0 < reach < 2 * abs(middle) < LARGEST
            and (reach / 2 / (abs(middle) + reach)) ** min(degree - 1, 999) < 1e-9
        ):
            column = replace(column, centre=round(middle, -math.floor(math.log10(reach))))
            notes.append(
                f"powers of {column.name} are taken around {column.centre:.15g}, to keep their digits"
            )
        columns.append(column)
    return replace(dataset, columns=tuple(columns), reading=dataset.reading + Reading(notes))


def _refuse_overflow(dataset: Dataset, degree: int) -> None:
    """No product is larger than the highest power of the largest cell."""
    centres = [column.centre for column in dataset.columns for _ in column.features]
    sizes = np.abs(_ends(dataset) - centres).max(axis=0)
    name, size = dataset.features[sizes.argmax()], sizes.max()
    # A cell that is too large by itself is refused later, with its row.
    if 1 < size < LARGEST and degree >= (limit := math.log(LARGEST, size)):
        raise InputError(
            f"data.degree: {name} reaches {size:g} in size, so its power {degree} passes {LARGEST:g}. "
            f"Lower the degree to {math.ceil(limit) - 1} or less, or use a larger unit."
        )
