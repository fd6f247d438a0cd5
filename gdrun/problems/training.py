"""A dataset, checked and split, with all that the runs on it can share."""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import xxhash

from gdrun.arrays import is_sparse
from gdrun.data.dataset import LARGEST, Dataset
from gdrun.data.rows import Blocks, Rows, split
from gdrun.errors import InputError
from gdrun.problems.design import Design


@dataclass(frozen=True, eq=False)
class Training:
    dataset: Dataset
    rows: Rows
    validation: Rows | None
    digest: str
    # The sum of the squares of all feature cells.
    square: float
    _designs: dict[bool, Design] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, dataset: Dataset, validation: float | None, seed: int) -> Training:
        if not dataset.features:
            raise InputError(
                "model: it names no column of the data. Write the columns' names as in the file."
            )
        everything = Rows(dataset.x, dataset.y)
        digest, square = _survey(dataset, everything)
        has_classes = bool(dataset.classes)
        rows, held = split(everything, validation, seed, has_classes) if validation else (everything, None)
        if dataset.degree > 1:  # The data is the same at any degree, so that a sweep can rank them.
            digest = _raw_digest(dataset)
        if other := dataset.held_out:
            held, digest = (
                Rows(other.x, other.y),
                xxhash.xxh3_128_hexdigest((digest + _raw_digest(other)).encode()),
            )
        return cls(dataset, rows, held, digest, square)

    def design(self, intercept: bool) -> Design:
        return self._designs.setdefault(intercept, Design(self.rows, intercept, self.square / len(self.rows)))


def _raw_digest(dataset: Dataset) -> str:
    return _survey(dataset, Rows(dataset.raw, dataset.y))[0]


def _survey(dataset: Dataset, rows: Rows) -> tuple[str, float]:
    """One pass checks the cells, and takes their digest and squares while each block is in the cache."""

    def survey(blocks: Blocks) -> tuple[bytes, float]:
        digest, total = xxhash.xxh3_128(), 0.0
        for block in cast(Any, blocks):
            if rows.is_sparse:
                digest.update(np.concatenate([block[0].indptr, block[0].indices], dtype="<i8").data)
            for part in (block[0].data[None], block[1]) if rows.is_sparse else block:
                values = np.ascontiguousarray(part, dtype="<f8").reshape(-1)
                digest.update(values.data)
                square = float(values @ values)
                if not square < LARGEST**2 and not np.abs(values).max() < LARGEST:
                    raise InputError(_first_bad_cell(dataset))
                total += square * (part.ndim == 2)
        return digest.digest(), total

    digests, squares = zip(*rows.map_stripes(survey, as_stored=True), strict=True)
    return xxhash.xxh3_128_hexdigest(b"".join(digests) + str(rows.width).encode()), sum(squares)


def _first_bad_cell(dataset: Dataset) -> str:
    x: Any = dataset.x
    names = dataset.features
    if is_sparse(x):
        worst = x.indices[np.abs(x.data).argmax() :][:1] if x.nnz else [0]
        x, names = x[:, worst].toarray(), (names[worst[0]],)
    columns = zip((dataset.target, *names), (dataset.y, *x.T), strict=True)
    name, values = next((n, v) for n, v in columns if not np.abs(v, dtype=np.float64).max() < LARGEST)
    row = int(np.argmin(np.abs(values, dtype=np.float64) < LARGEST))
    fix = "Use a larger unit." if np.isfinite(values[row]) else "Remove that row or fill it in."
    return (
        f"data: {name} is {values[row]:g} in row {row + 1:,}, and must be a number below 1e150 in size. {fix}"
    )
