"""How a compiled loop sees the data: one run of cells, read in place and scaled on the way."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gdrun.arrays import Floats, Integers, Matrix
from gdrun.data.rows import index_type
from gdrun.formula import Program
from gdrun.formula.interpreter import Instructions, interpret
from gdrun.problems.functions import FormulaObjective
from gdrun.problems.linear import LinearObjective
from gdrun.problems.model import ModelObjective
from gdrun.problems.objectives import Objective
from gdrun.problems.scaling import Scaler
from gdrun.solvers.kernels.intrinsics import prefetch

_ROWS_AHEAD = 12
_CACHE_LINE = 64  # bytes


class Variant(NamedTuple):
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


class KernelData(NamedTuple):
    # A row is `width` cells, and begins `pitch` cells after the last.
    cells: Matrix
    width: int
    pitch: int
    y: Floats
    # The `height` rows that count. None are listed if all do.
    indices: Integers
    height: int
    loss_options: tuple[float, ...]
    l2: Floats
    shift: Floats
    gain: Floats
    offset: float
    instructions: Instructions | None
    # Room for a formula's derivatives, and then its slots.
    scratch: Floats


def describe(objective: Objective) -> tuple[Variant, Any]:
    """What to compile, and the data to pass to it."""
    if isinstance(objective, FormulaObjective):
        variant, instructions, slots = _of_formula(objective.formula, objective.size)
        return variant, (objective.sign, np.empty(0), instructions, np.empty(slots))
    assert isinstance(objective, LinearObjective | ModelObjective)
    rows, size = objective.rows, objective.size
    if isinstance(objective, ModelObjective):
        variant, instructions, slots = _of_formula(objective.formula, size)
        scaler, room = Scaler.unit(0, False), size + slots
    else:
        scaler, instructions, room = objective.scaler, None, 0
        penalized = bool(objective.penalty.l2.any())
        variant = Variant(intercept=int(scaler.intercept), scaled=not scaler.is_original, penalized=penalized)
    x = rows.in_one_piece()
    pitch = x.strides[0] // x.itemsize if len(x) > 1 else rows.width
    # numba compiles anew for read-only arrays, so all are passed as such.
    cells = as_strided(x, ((len(x) - 1) * pitch + rows.width,), (x.itemsize,), writeable=False)
    indices = np.empty(0, index_type(len(rows))) if rows.chosen is None else rows.chosen
    data = KernelData(
        cells, rows.width, pitch, as_strided(rows.y, writeable=False), indices, len(rows),
        objective.loss.values, objective.penalty.l2, scaler.shift, scaler.gain, scaler.offset,
        instructions, np.empty(room),
    )  # fmt: skip
    loss = objective.loss.definition.positional
    return variant._replace(loss=loss, cell_type=x.dtype.name), data


def _of_formula(program: Program, size: int) -> tuple[Variant, Instructions | None, int]:
    """What to compile, and the instructions and the number of slots that it needs."""
    if program.is_long:
        return Variant(formula=interpret), program.instructions, program.instructions.slots
    return Variant(formula=_written_out(program.value_and_gradient), size=size), None, 0


@lru_cache(maxsize=256)
def _written_out(formula: Callable[..., Any]) -> Callable[..., Any]:
    return lambda p, x, gradient, instructions, slots: formula(p, x, gradient)


def row_at(indices: Integers, position: int) -> Any:
    """The row at a position, which may lie past the end only if the row is not read.

    Unsigned, like all indices in the inner loops, so that numba does not test for negative ones.
    """
    return np.uint64(indices[np.uint64(min(position, len(indices) - 1))] if len(indices) else position)


def fetch_ahead(data: KernelData, indices: Integers, position: int) -> None:
    """Ask for a row that comes a little after `position`, and for its target."""
    row = np.int64(row_at(indices, position + _ROWS_AHEAD))
    prefetch(np.int64(data.y.ctypes.data) + row * data.y.itemsize)
    address = np.int64(data.cells.ctypes.data) + row * data.pitch * data.cells.itemsize
    # The processor itself fetches the rest of a long row.
    last = address + (data.width if data.width <= 512 else 64) * data.cells.itemsize - 1
    # A `range` would be unrolled, which costs short rows more than it saves.
    while address < last:
        prefetch(address)
        address = min(address + _CACHE_LINE, last)
    prefetch(last)


def feature_reader(variant: Variant) -> Callable[[KernelData, Any, int], float]:
    scaled = variant.scaled

    def feature(data: KernelData, row: Any, j: int) -> float:
        cell, column = data.cells[row * np.uint64(data.pitch) + np.uint64(j)], np.uint64(j)
        return float((cell - data.shift[column]) * data.gain[column] if scaled else cell)

    return feature
