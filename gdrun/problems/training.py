"""A dataset, checked and split, with all that the runs on it can share."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import xxhash

from gdrun.data.dataset import Dataset
from gdrun.data.rows import Blocks, Rows, split
from gdrun.errors import InputError
from gdrun.problems.factor import Factor, factorize
from gdrun.problems.scaling import Scaler

# Squares of larger numbers overflow.
_LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class Training:
    dataset: Dataset
    rows: Rows
    validation: Rows | None
    digest: str
    _scalers: dict[bool, Scaler] = field(default_factory=dict)
    _factors: dict[bool, Factor] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset, validation: float | None, seed: int) -> "Training":
        everything = Rows(dataset.x, dataset.y)
        digest = _check_and_digest(dataset, everything)
        if not validation:
            return cls(dataset, everything, None, digest)
        return cls(dataset, *split(everything, validation, seed), digest)

    def standardized(self, intercept: bool) -> Scaler:
        if intercept not in self._scalers:
            self._scalers[intercept] = Scaler.standardized(self.rows, intercept)
        return self._scalers[intercept]

    def factor(self, intercept: bool) -> Factor:
        if intercept not in self._factors:
            self._factors[intercept] = factorize(self.rows, intercept)
        return self._factors[intercept]

    @cached_property
    def target_variance(self) -> float:
        mean = self.rows.mean_of_targets(lambda y: y)
        return self.rows.mean_of_targets(lambda y: (y - mean) ** 2)


def _check_and_digest(dataset: Dataset, rows: Rows) -> str:
    """One pass does both, while each block is in the cache."""

    def survey(blocks: Blocks) -> bytes:
        digest = xxhash.xxh3_128()
        for block in blocks:
            for part in block:
                values = np.ascontiguousarray(part, dtype="<f8").reshape(-1)
                digest.update(values.data)
                if not values @ values < _LARGEST**2 and not np.abs(values).max() < _LARGEST:
                    raise InputError(_first_bad_cell(dataset))
        return digest.digest()

    return xxhash.xxh3_128_hexdigest(b"".join(rows.map_stripes(survey)) + str(rows.width).encode())


def _first_bad_cell(dataset: Dataset) -> str:
    columns = zip((dataset.target, *dataset.features), (dataset.y, *dataset.x.T), strict=True)
    name, values = next((n, v) for n, v in columns if not np.abs(v, dtype=np.float64).max() < _LARGEST)
    row = int(np.argmin(np.abs(values, dtype=np.float64) < _LARGEST))
    fix = "Use a larger unit." if np.isfinite(values[row]) else "Remove that row or fill it in."
    return (
        f"data: {name} is {values[row]:g} in row {row + 1:,}, and must be a number below 1e150 in size. {fix}"
    )
