"""A sparse matrix and its targets, as LIBSVM and MATLAB files hold them. Each column is a feature."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.data.dataset import Column, Dataset
from gdrun.data.features import to_dataset
from gdrun.data.options import Choice, Layout
from gdrun.data.table import Table
from gdrun.errors import InputError
from gdrun.limits import require_memory
from gdrun.spelling import fold

if TYPE_CHECKING:
    from scipy.sparse import csr_array


# Its name, and its place in the vectors of a method.
_BYTES_PER_COLUMN = 600
# Below the position of x0 in a file that counts from 1.
_NO_FEATURE = -2


@dataclass(frozen=True)
class SparseTable:
    x: csr_array
    # One column, which is read like any other target.
    targets: Table
    # The number in the name of the first feature: x1, or x0 where the file counts from 0.
    first: int = 1

    def head(self, count: int | None) -> SparseTable:
        return self if count is None else replace(self, x=self.x[:count], targets=self.targets.head(count))

    def to_dataset(self, layout: Layout, choice: Choice) -> Dataset:
        source, width = self.targets.source, self.x.shape[1]
        for key, value in (("missing", choice.missing), ("labels", choice.labels), ("names", layout.names)):
            if value:
                raise InputError(f"data.{key} does not apply to the sparse matrix in {source}. Remove it.")
        only_target = Choice(choice.target or self.targets.names()[0], features=(), classes=choice.classes)
        targets = to_dataset(self.targets, layout, only_target)
        x = self.x
        if targets.reading.dropped_rows:
            raise InputError(f"{source}: {targets.target} misses values. Remove those rows, or fill them in.")
        fix = "Number the features from 1 up, without such gaps."
        require_memory(_BYTES_PER_COLUMN * width, f"A fit to the {width:,} features of {source}", fix)
        used = np.arange(width)
        if choice.features is not None:
            present = [name for name in choice.optional_features if 0 <= self._position(name) < width]
            used = self._positions([*choice.features, *present], "data.features")
        if choice.features is not None or choice.exclude:
            used = used[~np.isin(used, self._positions(choice.exclude, "data.exclude"))]
            x = x[:, used]
        if not len(used):
            raise InputError(f"{source} has no feature to predict {targets.target} from. Add some.")
        columns = tuple(Column(f"x{at + self.first}") for at in used.tolist())
        # All columns are kept, so a replay needs no list of them.
        reading = replace(targets.reading, settled=self.targets.reading.settled)
        return replace(targets, x=x, columns=columns, reading=reading)

    def to_new_rows(self, names: Sequence[str]) -> Floats:
        """A feature that the file never mentions is 0 in all its rows."""
        positions, x = self._positions(names), self.x.copy()
        # One more column, which is empty, stands for all that are absent.
        x.resize(x.shape[0], x.shape[1] + 1)
        return cast(Floats, x[:, np.where((positions >= 0) & (positions < x.shape[1]), positions, -1)])

    def _positions(self, names: Sequence[str], key: str | None = None) -> Integers:
        """With the `key` that gave the names, each must be in the file."""
        width, positions = self.x.shape[1], []
        for name in dict.fromkeys(names):
            positions.append(position := self._position(name))
            if position == _NO_FEATURE or (key and not 0 <= position < width):
                raise InputError(
                    f"{key or 'A feature of the fit is absent'}: {self.targets.source} has no column "
                    f"{name!r}. Its features are x{self.first} to x{self.first + width - 1}."
                )
        return np.array(positions, np.int64)

    def _position(self, name: str) -> int:
        number = re.fullmatch(r"x([0-9]{1,10})", fold(name))
        return int(number[1]) - self.first if number else _NO_FEATURE


# How `scipy.sparse.save_npz` stores a matrix. Beside a variable y, these stand for X.
NPZ_PARTS = "data", "indices", "indptr", "format", "shape"


def write_sparse(dataset: Dataset, path: Path) -> None:
    parts = {name: getattr(dataset.x, name) for name in NPZ_PARTS}
    y = np.array(dataset.classes)[dataset.y.astype(np.intp)] if dataset.classes else dataset.y
    np.savez(path, y=y, **parts)
