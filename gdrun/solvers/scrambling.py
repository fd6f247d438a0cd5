"""A random order of very many rows, of which any stretch can be worked out alone."""

import numpy as np

from gdrun.arrays import Integers

_ROUNDS = 2
_AT_ONCE = 2**14  # few enough to stay in the cache


class Scramble:
    """A Feistel network: in turn, each half of a position's bits moves by a random function of the other.

    Each move can be undone, so no row comes twice. It holds about √count numbers where a shuffled list holds
    them all, and is two to four times as quick.
    """

    def __init__(self, count: int, chance: "np.random.Generator") -> None:
        self._count, self._bits = count, count.bit_length() // 2
        lows = 1 << self._bits
        highs = -(-count // lows)
        self._wrapped = np.tile(np.arange(highs), 2)
        self._moves = [
            (chance.integers(highs, size=lows), chance.integers(lows, size=highs)) for _ in range(_ROUNDS)
        ]

    def apply(self, positions: Integers) -> None:
        """Replace each position with the row that comes there."""
        for first in range(0, len(positions), _AT_ONCE):
            part = positions[first : first + _AT_ONCE]
            part[:] = self._rows(part.astype(np.intp))

    def _rows(self, positions: Integers) -> Integers:
        high, low = positions >> self._bits, positions & (1 << self._bits) - 1
        for by_low, by_high in self._moves:
            high = self._wrapped.take(high + by_low.take(low))
            low ^= by_high.take(high)
        rows: Integers = high << self._bits | low
        # The few that land past the last row go through again.
        if len(past := np.flatnonzero(rows >= self._count)):
            rows[past] = self._rows(rows[past])
        return rows
