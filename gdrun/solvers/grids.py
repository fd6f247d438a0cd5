"""Sets of iterations: those that are recorded, and those that are tested."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from gdrun.arrays import Integers
from gdrun.solvers.sampling import Batches


class Grid(Protocol):
    def between(self, after: int, last: int) -> Integers:
        """The iterations in (after, last], rising."""

    def count(self, cap: int) -> int: ...


@dataclass(frozen=True)
class Every:
    iterations: int

    def between(self, after: int, last: int) -> Integers:
        return np.arange(after // self.iterations + 1, last // self.iterations + 1) * self.iterations

    def count(self, cap: int) -> int:
        return cap // self.iterations


@dataclass(frozen=True)
class EveryEpoch:
    batches: Batches

    def between(self, after: int, last: int) -> Integers:
        return self.batches.iterations(np.arange(self.count(after), self.count(last)) + 1)

    def count(self, cap: int) -> int:
        return int(self.batches.epochs(np.array(cap)))


@dataclass(frozen=True, eq=False)
class Listed:
    iterations: Integers

    def between(self, after: int, last: int) -> Integers:
        return self.iterations[self.count(after) : self.count(last)]

    def count(self, cap: int) -> int:
        return int(self.iterations.searchsorted(cap, side="right"))


@lru_cache(maxsize=32)
def automatic(cap: int, most: int | None = None) -> Listed:
    """The iterations of at most three significant digits, and the cap; thinner where `most` demands it."""
    decades = 10 ** np.arange(len(str(cap)))
    for leading in (np.arange(1, 1000), np.arange(1, 100), np.arange(1, 10), np.array([1, 2, 5])):
        iterations = np.multiply.outer(decades, leading).reshape(-1)
        iterations = merge(iterations[iterations < cap], np.array([cap]))
        if most is None or len(iterations) <= most:
            return Listed(iterations)
    return Listed(merge(np.arange(1, (most or 1) + 1) * cap // (most or 1)))


def merge(*parts: Integers) -> Integers:
    """The union, rising. Several times quicker than `np.unique` on sorted parts."""
    joined = np.sort(np.concatenate(parts), kind="stable")
    first = np.ones(len(joined), dtype=bool)
    first[1:] = joined[1:] != joined[:-1]
    return joined[first]
