"""Sets of iterations: those that are recorded, and those that are tested."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gdrun.arrays import Integers
from gdrun.solvers.sampling import Batches

_TEN_IN_A_DECADE = np.array([100, 125, 160, 200, 250, 320, 400, 500, 630, 800])


@dataclass(frozen=True)
class Every:
    iterations: int

    def between(self, after: int, last: int) -> Integers:
        """Those in (after, last], rising."""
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


Checkpoints = Every | EveryEpoch | Listed


@lru_cache(maxsize=32)
def only_the_end(cap: int) -> Listed:
    return Listed(np.array([cap]))


@lru_cache(maxsize=32)
def automatic(cap: int, is_dear: bool) -> Listed:
    """Up to the cap: all of at most three significant digits, or, where each costs a long pass, far fewer."""
    decades, even = 10 ** np.arange(len(str(cap))), np.arange(1 if is_dear else 10, 11) * cap // 10
    if is_dear:
        iterations = np.multiply.outer(decades, _TEN_IN_A_DECADE).reshape(-1) // 100
    else:
        iterations = np.multiply.outer(decades, np.arange(1, 1000)).reshape(-1)
    return Listed(merge(iterations[iterations < cap], even))


def merge(*parts: Integers) -> Integers:
    """The union, rising. Several times quicker than `np.unique` on sorted parts."""
    joined = np.sort(np.concatenate(parts), kind="stable")
    first = np.ones(len(joined), dtype=bool)
    first[1:] = joined[1:] != joined[:-1]
    return joined[first]
