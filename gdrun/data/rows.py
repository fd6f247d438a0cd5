"""Walks over the rows of a dataset in fixed blocks, without copying it."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from gdrun.arrays import Flags, Floats, Integers, Matrix, Values, is_sparse
from gdrun.errors import InputError
from gdrun.limits import require_memory
from gdrun.threads import map_in_order

Blocks = Iterator[tuple[Matrix, Floats]]

# Data of up to this many cells stays in the processor's cache from one pass to the next.
CACHED_CELLS = 2**22
# A block, and a dozen arrays with a number for each of its rows, fit in a core's own cache.
_BLOCK_CELLS, _BLOCK_ROWS = 2**17, 2**15
_STRIPE_CELLS = 2**19  # worth handing to a thread
_MOST_STRIPES = 16

_copying = threading.Lock()


@dataclass(frozen=True, eq=False)
class Rows:
    x: Matrix
    y: Floats
    # The rows of `x` that belong here, in rising order; None for all.
    chosen: Integers | None = None
    # Shared by all rows of this `x`.
    _copy: list[Matrix] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.y if self.chosen is None else self.chosen)

    @property
    def width(self) -> int:
        return int(self.x.shape[1])

    @cached_property
    def is_sparse(self) -> bool:
        return is_sparse(self.x)

    @property
    def cells(self) -> int:
        """Those that are stored."""
        return len(self) * self.x.size // len(self.y)

    def _rows_at(self, positions: slice | Integers) -> slice | Integers:
        return positions if self.chosen is None else self.chosen[positions]

    def take(self, positions: slice | Integers, as_stored: bool = False) -> tuple[Matrix, Floats]:
        """Sparse rows stay so only `as_stored`."""
        return self.of_x(self._rows_at(positions), as_stored)

    def of_x(self, rows: slice | Integers, as_stored: bool = False) -> tuple[Matrix, Floats]:
        """Always in C order, so that no sum depends on how the caller's array lies in memory."""
        x: Any = self._copy[0] if self._copy else self.x
        if self.is_sparse:
            x = _window(x, rows) if isinstance(rows, slice) else x[rows]
            return x if as_stored else x.toarray(), self.y[rows]
        # `take` is quicker, but would first copy all of an array that is not in C order.
        is_quick = x.flags.c_contiguous and not isinstance(rows, slice)
        return x.take(rows, axis=0) if is_quick else np.ascontiguousarray(x[rows]), self.y[rows]

    def of_columns(self, columns: Integers | list[int]) -> Rows:
        """A copy."""
        if self.is_sparse:
            return Rows(self.x[:, columns], self.y, self.chosen)
        x = np.empty((len(self.x), len(columns)), self.x.dtype)
        map_in_order(lambda block: self.x[block].take(columns, 1, x[block], "clip"), row_blocks(self.x))
        return Rows(x, self.y, self.chosen)

    def in_one_piece(self) -> Matrix:
        """`x`, or a copy of it if the cells of a row are not side by side, as in Fortran order."""
        x = self.x
        if x.flags.c_contiguous or (x.strides[1] == x.itemsize < x.strides[0] and x.flags.aligned):
            return x
        with _copying:
            if not self._copy:
                require_memory(
                    x.nbytes, "Copying data.x to C order", "Pass it in C order, or use fewer rows."
                )
                copy = np.empty(x.shape, x.dtype)
                map_in_order(lambda block: np.copyto(copy[block], x[block]), row_blocks(x))
                self._copy.append(copy)
        return self._copy[0]

    def spread(self, most: int, as_stored: bool = False) -> tuple[Matrix, Floats]:
        """At most `most` rows from all over the data, always the same ones."""
        if len(self) <= most:
            return self.take(slice(None), as_stored)
        # Steps of the golden ratio cannot fall in with a period in the data, as even steps can.
        shares = np.arange(most) * 0.6180339887498949 % 1
        return self.take(np.unique((shares * len(self)).astype(np.intp)), as_stored)

    @cached_property
    def stripes(self) -> list[tuple[int, int]]:
        """Spans of rows for threads. They depend on the shape alone, so sums do too."""
        least = max(_STRIPE_CELLS, 8 * self.width * self.is_sparse)  # each makes a dense gradient
        count = max(1, min(_MOST_STRIPES, self.cells // least, len(self) // 64))
        count -= count % 2 if count > 1 else 0
        return list(pairwise(len(self) * part // count for part in range(count + 1)))

    def map_stripes[Answer](
        self, work: Callable[[Blocks], Answer], least_rows: int = 1, breadth: int = 1, as_stored: bool = False
    ) -> list[Answer]:
        """Call `work` on the blocks of each stripe, on all cores. Few stripes are used for tall blocks.

        `breadth` is how many numbers `work` makes for each row.
        """
        height = min(_BLOCK_CELLS // max(self.width, breadth), _BLOCK_ROWS)
        if as_stored and self.is_sparse:
            height = min(len(self) // len(self.stripes) + 1, 16 * _BLOCK_CELLS // max(breadth, 16))
        height = max(height, least_rows)
        merged = max(1, len(self.stripes) // max(2, len(self) // (8 * least_rows)))
        edges = [first for first, _ in self.stripes[::merged]] + [len(self)]

        def on_stripe(span: tuple[int, int]) -> Answer:
            parts = (slice(at, min(at + height, span[1])) for at in range(*span, height))
            return work(self.take(part, as_stored) for part in parts)

        return map_in_order(on_stripe, list(pairwise(edges)))

    def mean(
        self,
        total: Callable[[Matrix, Floats], Values],
        least_rows: int = 1,
        breadth: int = 1,
        as_stored: bool = False,
    ) -> Floats:
        """The mean over rows, given the function that sums over one block."""
        sums = self.map_stripes(
            lambda blocks: sum(total(x, y) for x, y in blocks), least_rows, breadth, as_stored
        )
        return np.asarray(sum(sums), dtype=np.float64) / len(self)

    @property
    def targets(self) -> Floats:
        return self.y[self._rows_at(slice(None))]

    def mean_of_targets(self, measure: Callable[[Floats], Values]) -> float:
        parts = (slice(first, first + _BLOCK_ROWS) for first in range(0, len(self), _BLOCK_ROWS))
        return float(sum(np.sum(measure(self.y[self._rows_at(part)])) for part in parts) / len(self))

    @cached_property
    def target_moments(self) -> tuple[float, float]:
        """The mean and the variance."""
        mean = self.mean_of_targets(lambda y: y)
        return mean, self.mean_of_targets(lambda y: (y - mean) ** 2)


def _window(x: Any, rows: slice) -> Any:
    """Rows of a CSR matrix, without a copy. SciPy copies a small view, unless it cannot see the whole."""
    first, last, _ = rows.indices(x.shape[0])
    starts = x.indptr[first : last + 1]
    cells, columns = (np.asarray(part[starts[0] : starts[-1]].data) for part in (x.data, x.indices))
    return type(x)((cells, columns, starts - starts[0]), shape=(last - first, x.shape[1]))


def row_blocks(x: Matrix) -> list[slice]:
    height = max(256, _BLOCK_CELLS // x.shape[1])
    return [slice(first, first + height) for first in range(0, len(x), height)]


def index_type(count: int) -> type[np.int32] | type[np.int64]:
    return np.int32 if count < 2**31 else np.int64


def held_out(count: int, share: float, seed: int) -> Flags:
    """Which of `count` rows are held out: a random `share`."""
    held = round(share * count)
    if not 0 < held < count:
        raise InputError(
            f"data.validation: {share:g} of {count:,} rows leaves no row to "
            f"{'validate' if held == 0 else 'train'} on. Choose another share, or remove the key."
        )
    # A stream apart from the one that generates data from the same seed.
    order: Integers = np.arange(count, dtype=index_type(count))
    np.random.default_rng([seed, 1]).shuffle(order)
    return order < held


def split(rows: Rows, share: float, seed: int, has_classes: bool = False) -> tuple[Rows, Rows]:
    """The training rows, and those held out."""
    is_held = held_out(len(rows), share, seed)
    if has_classes:
        # The intercept of a class without training rows would fall for ever, whatever the penalty.
        classes, firsts = np.unique(rows.targets[is_held], return_index=True)
        is_held[np.flatnonzero(is_held)[firsts[~np.isin(classes, rows.targets[~is_held])]]] = False
        if not is_held.any():
            raise InputError(
                "data.validation: each row held out is the only one of its class. "
                "Choose a larger share or another data.seed, or remove the key."
            )
    order: Integers = np.arange(len(rows), dtype=index_type(len(rows)))
    order = order if rows.chosen is None else rows.chosen
    return replace(rows, chosen=order[~is_held]), replace(rows, chosen=order[is_held])
