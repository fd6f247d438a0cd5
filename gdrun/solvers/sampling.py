"""Which rows each update sees, and the random streams of a run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import count
from typing import Any, Literal

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.caching import BoundedCache
from gdrun.data.rows import index_type
from gdrun.threads import claiming_a_core, in_background

Sampling = Literal["shuffle", "cyclic", "with_replacement"]

_MOST_ROWS_DRAWN = 2**18


class Stream(IntEnum):
    """Each use of chance has its own stream, so that adding one never changes another."""

    START = 1
    NOISE = 2
    ORDER = 3


def generator(seed: int, stream: Stream, part: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, part)))


@dataclass(frozen=True)
class Batches:
    """`size` of `samples` rows at a time. A function counts as one sample."""

    samples: int
    size: int
    sampling: Sampling
    # Whether a pass over all rows comes before each `per_pass` updates.
    with_snapshots: bool = False

    @property
    def per_pass(self) -> int:
        return -(-self.samples // self.size)

    @property
    def full(self) -> bool:
        return self.size == self.samples

    @property
    def _round(self) -> tuple[int, int]:
        """The updates and the rows after which batch sizes repeat."""
        if self.sampling == "with_replacement":
            return 1, self.size
        return self.per_pass, self.samples

    @property
    def smallest(self) -> int:
        return self._round[1] % self.size or self.size

    def epochs(self, iterations: Integers) -> Floats:
        updates, rows = self._round
        rounds, rest = np.divmod(iterations, updates)
        snapshots = -(-iterations // self.per_pass) * self.with_snapshots
        return np.asarray((rounds * float(rows) + rest * self.size) / self.samples + snapshots)

    def iterations(self, epochs: Floats | Integers) -> Integers:
        """The first iteration at which each count of epochs is reached."""
        if self.with_snapshots:
            cycle = float(self.epochs(np.array(self.per_pass)))
            cycles, rest = np.divmod(epochs, cycle)
            within = replace(self, with_snapshots=False).iterations(np.maximum(rest - 1, 0))
            return np.asarray(cycles.astype(np.int64) * self.per_pass + np.maximum(within, rest > 0))
        updates, rows = self._round
        # 1.1 epochs of 10 rows are 11 rows, though the product rounds to a little more.
        rounds, rest = np.divmod(np.ceil(epochs * (self.samples * (1 - 4e-16))).astype(np.int64), rows)
        return np.asarray(rounds * updates - (-rest // self.size))


@dataclass(frozen=True, eq=False)
class Order:
    """Row indices for `updates` updates. No batch crosses a multiple of `period`."""

    indices: Integers
    period: int
    updates: int


def orders(
    chosen: Integers | None, batches: Batches, seed: int, cap: int, cache: BoundedCache[Order]
) -> Iterator[Order]:
    """The order in parts that grow. Long parts are drawn on another core while the last is in use.

    It has positions among the rows, or the entries of `chosen` at those.
    """

    def part(number: int) -> Order:
        return cache.get((batches, seed, number), lambda: _draw(batches, seed, number))

    order, done = part(0), 0
    for number in count(1):
        done += order.updates
        ahead = (
            in_background(claiming_a_core()(part), number)
            if len(order.indices) > 2**14 and done < cap
            else None
        )
        yield order if chosen is None else Order(chosen[order.indices], order.period, order.updates)
        order = ahead.result() if ahead else part(number)


def _draw(batches: Batches, seed: int, part: int) -> Order:
    wanted = min(_MOST_ROWS_DRAWN, 1024 * 4 ** min(part, 8))
    dtype: type[np.signedinteger[Any]] = index_type(batches.samples)
    if batches.sampling == "with_replacement":
        updates = max(1, wanted // batches.size)
        drawn = generator(seed, Stream.ORDER, part).integers(batches.samples, size=updates * batches.size)
        return Order(drawn.astype(dtype), len(drawn), updates)
    epochs = max(1, wanted // batches.samples)
    indices = np.arange(batches.samples, dtype=dtype)[None]
    if epochs > 1:
        indices = indices.repeat(epochs, axis=0)
    if batches.sampling == "shuffle":
        generator(seed, Stream.ORDER, part).permuted(indices, axis=1, out=indices)
    updates = epochs * batches.per_pass
    return Order(indices.reshape(-1), batches.samples, updates)
