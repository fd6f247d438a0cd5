"""Shares each pass over many rows among the cores, inside a compiled loop.

Waking a thread takes as long as a pass over a million cells. So helpers stay awake while the loop runs, and
watch a board for stripes of rows. The loop's own thread takes stripes too, and never waits for a helper to
arrive. Stripes depend on the shape alone and are added up in order, so it does not matter who took which.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.solvers.kernels.intrinsics import atomic_add, atomic_read, atomic_set, compile_apart
from gdrun.solvers.kernels.loops import Loop
from gdrun.threads import in_background, spare_cores

# Slots of the board.
STRIPES_LEFT, STRIPES_DONE, ROW_COUNT, PASSES, CLOSED = range(5)

_LINE = 8  # numbers in a cache line
_STRIPE_CELLS, _STRIPE_ROWS, _MOST_STRIPES = 2**14, 256, 32
_LEAST_PATIENCE, _FIRST_NAP = 2**16, 1e-4


class Crew(NamedTuple):
    leads: bool
    board: Integers
    # The rows and the point of the pass under way.
    indices: Integers
    theta: Floats
    # For each stripe, its gradient and then its loss.
    sums: Floats
    # How often a helper looks at the board in vain before it takes a nap.
    patience: int


def crew_for(rows: int, effort: int, size: int, indices: Integers, drawn: bool) -> Crew | None:
    """For passes over `rows` rows that each cost about `effort` cells. None if one core is as quick."""
    # A row costs a dozen cells more, whatever its width. A stripe costs a gradient to add up.
    cells = rows * (effort + 12)
    most = min(cells // _STRIPE_CELLS, max(2, rows // _STRIPE_ROWS), _MOST_STRIPES)
    if most < 2:
        return None
    # A power of two gives common numbers of cores equal shares.
    stripes = 2 ** (most.bit_length() - 1)
    listed = np.empty(rows, indices.dtype) if drawn else indices
    theta, sums = apart(1, size)[0, :size], apart(stripes, size + 1)
    return Crew(True, np.empty(0, np.int64), listed, theta, sums, _LEAST_PATIENCE + cells // stripes)


def apart(count: int, size: int) -> Floats:
    """Rows of at least `size` zeros, far from anything that another core writes to.

    A cache line starts at each row's second number, as the weights do after an intercept.
    """
    stride = (size // _LINE + 5) * _LINE
    room = np.zeros((count + 1) * stride)
    past_a_line = (room.ctypes.data // room.itemsize) % _LINE
    first = 4 * _LINE - past_a_line - 1
    return room[first : first + count * stride].reshape(count, stride)


def shared(add_rows: Callable[..., float], drawn: bool) -> tuple[Callable[..., float], Callable[..., None]]:
    """`add_rows` on all cores, and the function with which any of them joins in."""
    take_stripes = _stripe_taker(add_rows)

    def add_shared_rows(
        table: Any, indices: Integers, first: int, last: int, weight: float, theta: Floats, gradient: Floats
    ) -> float:
        crew, board, total = table.crew, table.crew.board, 0.0
        for j in range(len(theta)):
            crew.theta[j] = theta[j]
        if drawn:
            batch = indices[first:last]
            for i in range(len(batch)):
                crew.indices[i] = batch[i]
        board[STRIPES_DONE], board[ROW_COUNT], board[PASSES] = 0, last - first, board[PASSES] + 1
        atomic_set(board, STRIPES_LEFT, len(crew.sums))
        while atomic_read(board, STRIPES_DONE) < len(crew.sums):
            take_stripes(table)
        for stripe in range(len(crew.sums)):
            total += crew.sums[stripe, len(theta)]
            for j in range(len(theta)):
                gradient[j] += weight * crew.sums[stripe, j]
        return total

    return add_shared_rows, take_stripes


def _stripe_taker(add_rows: Callable[..., float]) -> Callable[..., None]:
    def add_stripe(table: Any, indices: Integers, first: int, last: int, theta: Floats, sums: Floats) -> None:
        # All threads must run the same machine code: two copies might order a sum differently.
        compile_apart()
        for j in range(len(theta)):
            sums[j] = 0.0
        sums[len(theta)] = add_rows(table, indices, first, last, 1.0, theta, sums)

    def take_stripes(table: Any) -> None:
        crew, board, stripes = table.crew, table.crew.board, len(table.crew.sums)
        while atomic_read(board, STRIPES_LEFT) > 0:
            left = atomic_add(board, STRIPES_LEFT, -1)
            if left > 0:
                # Going to and fro, a pass begins with the rows that the last one left in the cache.
                stripe, count = left - 1 if board[PASSES] % 2 else stripes - left, board[ROW_COUNT]
                first, last = count * stripe // stripes, count * (stripe + 1) // stripes
                add_stripe(table, crew.indices, first, last, crew.theta, crew.sums[stripe])
                atomic_add(board, STRIPES_DONE, 1)

    return take_stripes


def leading_or_helping(loop: Loop, take_stripes: Callable[..., None]) -> Loop:
    """One function for both parts, so that they are compiled together."""

    def lead_or_help(table: Any, *arguments: Any) -> Any:
        if table.crew.leads:
            return loop(table, *arguments)
        board, idle = table.crew.board, 0
        while idle < table.crew.patience and not atomic_read(board, CLOSED):
            idle = 0 if atomic_read(board, STRIPES_LEFT) > 0 else idle + 1
            take_stripes(table)
        return None

    return lead_or_help


def run_with_helpers(loop: Loop, table: Any, *arguments: Any) -> Any:
    # A helper that is late for one call must not join the next, so each has its own board.
    crew, ended = table.crew._replace(board=apart(1, _LINE)[0].view(np.int64)), threading.Event()

    def assist(nap: float) -> None:
        own = table._replace(crew=crew._replace(leads=False), scratch=apart(1, len(table.scratch))[0])
        while not ended.is_set():
            loop(own, *arguments)
            # A long wait for work means that some thread has no core, so this one gives way.
            ended.wait(nap := 2 * nap)

    try:
        for _ in range(min(spare_cores(), len(crew.sums) - 1)):
            in_background(assist, _FIRST_NAP)
        return loop(table._replace(crew=crew), *arguments)
    finally:
        crew.board[CLOSED] = 1
        ended.set()
