"""How a compiled loop sees the data: one run of cells, read in place and scaled on the way."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gdrun.arrays import Floats, Integers, Matrix
from gdrun.data.rows import CACHED_CELLS, index_type
from gdrun.formula import Program
from gdrun.formula.interpreter import Instructions, interpret
from gdrun.problems.objectives import FormulaObjective, LinearObjective, ModelObjective, Objective
from gdrun.problems.scaling import Scaler
from gdrun.solvers.kernels.crew import Crew, apart, crew_for
from gdrun.solvers.kernels.intrinsics import prefetch

ROWS_AHEAD = 12
ROWS_AT_ONCE = 64
# Where the targets begin in a table's scratch. The slopes come first, with room for a last four.
TARGETS = ROWS_AT_ONCE + 8


class Kind(NamedTuple):
    """What is fixed when a loop is compiled. All else is passed to it as data."""

    loss: Any = None
    # (parameters, columns, gradient, instructions, slots) -> value; writes the gradient.
    formula: Any = None
    # The number of a formula's parameters, so that short loops unroll; 0 for any number.
    size: int = 0
    intercept: int = 0
    scaled: bool = False
    penalized: bool = False
    cell_type: str = "float64"
    # Whether a pass is over rows that lie anywhere, and whether it is shared among the cores.
    drawn: bool = False
    shared: bool = False


class Table(NamedTuple):
    # A row is `width` cells, and begins `pitch` cells after the last.
    cells: Matrix
    width: int
    pitch: int
    y: Floats
    # The `height` rows that count. None are listed if all do.
    indices: Integers
    height: int
    loss_options: tuple[float, ...]
    penalty: Floats
    shift: Floats
    gain: Floats
    offset: float
    instructions: Instructions | None
    # Room for a few rows' slopes and targets, or for a formula's derivatives and then its slots.
    scratch: Floats
    crew: Crew | None


def describe(objective: Objective, batch_size: int | None) -> tuple[Kind, Any]:
    """What to compile, and the data to pass to it."""
    if isinstance(objective, FormulaObjective):
        kind, instructions, slots = _of_formula(objective.program, objective.size)
        return kind, (objective.sign, np.empty(0), instructions, np.empty(slots))
    assert isinstance(objective, LinearObjective | ModelObjective)
    rows, size = objective.rows, len(objective.penalty)
    if isinstance(objective, ModelObjective):
        kind, instructions, slots = _of_formula(objective.program, size)
        scaler, room, effort = Scaler.original(0, False), size + slots, 4 * objective.program.size
    else:
        scaler, instructions, room, effort = objective.scaler, None, 2 * TARGETS, rows.width
        penalized = bool(objective.penalty.any())
        kind = Kind(intercept=int(scaler.intercept), scaled=not scaler.is_original, penalized=penalized)
    x = rows.in_one_piece()
    pitch = x.strides[0] // x.itemsize if len(x) > 1 else rows.width
    # numba compiles anew for read-only arrays, so all are passed as such.
    cells = as_strided(x, ((len(x) - 1) * pitch + rows.width,), (x.itemsize,), writeable=False)
    indices = np.empty(0, index_type(len(rows))) if rows.chosen is None else rows.chosen
    crew = crew_for(batch_size or len(rows), effort, size, indices, bool(batch_size))
    table = Table(
        cells, rows.width, pitch, as_strided(rows.y, writeable=False), indices, len(rows),
        objective.loss.values, objective.penalty, scaler.shift, scaler.gain, scaler.offset,
        instructions, apart(1, room)[0], crew,
    )  # fmt: skip
    loss = objective.loss.definition.positional
    return kind._replace(loss=loss, cell_type=x.dtype.name, drawn=bool(batch_size), shared=bool(crew)), table


def _of_formula(program: Program, size: int) -> tuple[Kind, Instructions | None, int]:
    """What to compile, and the instructions and the number of slots that it needs."""
    if program.is_long:
        return Kind(formula=interpret), program.instructions, program.instructions.slots
    return Kind(formula=_written_out(program.value_and_gradient), size=size), None, 0


@lru_cache(maxsize=256)
def _written_out(formula: Callable[..., Any]) -> Callable[..., Any]:
    return lambda p, x, gradient, instructions, slots: formula(p, x, gradient)


def row_at(indices: Integers, position: int) -> Any:
    """The row at a position, which may lie past the end only if the row is not read.

    Unsigned, like all indices in the inner loops, so that numba does not test for negative ones.
    """
    return np.uint64(indices[np.uint64(min(position, len(indices) - 1))] if len(indices) else position)


def fetch(table: Table, row: int, cells: int) -> None:
    """Ask for cells from the start of a row on, and for its target."""
    for j in range(0, cells + 7, 8):
        prefetch(table.cells, np.int64(row) * table.pitch + j)
    prefetch(table.y, np.int64(row))


def fetch_drawn(table: Table, indices: Integers, position: int) -> None:
    fetch(table, row_at(indices, position), table.width if needs_fetching(table) else min(table.width, 64))


def needs_fetching(table: Table) -> bool:
    """Whether rows are worth asking for whole. Of long ones the processor itself fetches the rest."""
    return table.width <= 512 and len(table.cells) > CACHED_CELLS


def feature_reader(kind: Kind) -> Callable[[Table, Any, int], float]:
    scaled = kind.scaled

    def feature(table: Table, row: Any, j: int) -> float:
        cell, column = table.cells[row * np.uint64(table.pitch) + np.uint64(j)], np.uint64(j)
        return float((cell - table.shift[column]) * table.gain[column] if scaled else cell)

    return feature
