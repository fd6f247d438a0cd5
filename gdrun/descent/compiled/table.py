"""How a compiled loop sees the data: one run of cells, read in place and scaled on the way."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gdrun.arrays import Floats, Integers, Matrix
from gdrun.data.rows import index_type
from gdrun.descent.compiled.crew import Crew, apart, crew_for
from gdrun.descent.compiled.intrinsics import prefetch
from gdrun.problems.objectives import FormulaObjective, LinearObjective, ModelObjective, Objective

ROWS_AHEAD = 12
# Longer rows are streamed by the processor itself once their start is asked for.
CELLS_AHEAD = 128
SCRATCH = 144


class Kind(NamedTuple):
    """What is fixed when a loop is compiled. All else is passed to it as data."""

    loss: Any = None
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
    # Room for a few rows' slopes and targets, or for the derivatives of a formula's score.
    scratch: Floats
    crew: Crew | None


def describe(objective: Objective, batch_size: int | None) -> tuple[Kind, Any]:
    """What to compile, and the data to pass to it."""
    if isinstance(objective, FormulaObjective):
        return Kind(formula=objective.program.value_and_gradient, size=objective.size), (
            objective.sign,
            np.empty(0),
        )
    assert isinstance(objective, LinearObjective | ModelObjective)
    rows, loss, size = objective.rows, objective.loss, len(objective.penalty)
    if isinstance(objective, ModelObjective):
        kind = Kind(loss.recipe.positional, objective.program.value_and_gradient, size)
        shift = gain = np.empty(0)
        effort = objective.program.size * 4
    else:
        frame, penalized = objective.frame, bool(objective.penalty.any())
        kind = Kind(loss.recipe.positional, None, 0, int(frame.intercept), not frame.is_original, penalized)
        shift, gain, effort = frame.shift, frame.gain, rows.width
    x, width = rows.in_one_piece(), rows.width
    pitch = x.strides[0] // x.itemsize if len(x) > 1 else width
    # numba compiles anew for read-only arrays, so all are passed as such.
    cells = as_strided(x, ((len(x) - 1) * pitch + width,), (x.itemsize,), writeable=False)
    y = as_strided(rows.y, writeable=False)
    indices = np.empty(0, index_type(len(rows))) if rows.chosen is None else rows.chosen
    crew = crew_for(batch_size or len(rows), effort, size, indices, bool(batch_size))
    scratch = apart(1, max(kind.size, SCRATCH))[0]
    table = Table(
        cells, width, pitch, y, indices, len(rows), loss.values, objective.penalty, shift, gain, scratch, crew
    )
    return kind._replace(cell_type=x.dtype.name, drawn=bool(batch_size), shared=bool(crew)), table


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
    fetch(table, row_at(indices, position), min(table.width, CELLS_AHEAD))


def feature_reader(kind: Kind) -> Callable[[Table, int, int], float]:
    scaled = kind.scaled

    def feature(table: Table, row: int, j: int) -> float:
        cell, column = table.cells[row * np.uint64(table.pitch) + np.uint64(j)], np.uint64(j)
        return float((cell - table.shift[column]) * table.gain[column] if scaled else cell)

    return feature
