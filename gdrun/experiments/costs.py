"""Rough costs in seconds, from sizes alone. They choose the engine and the threads, and never a number."""

from dataclasses import dataclass

from gdrun.data.rows import CACHED_CELLS
from gdrun.problems.network import NetworkObjective
from gdrun.problems.objectives import DataObjective, Objective
from gdrun.solvers.kernels.engines import has_kernel
from gdrun.solvers.sampling import Batches
from gdrun.solvers.solver import EngineName

# Importing numba and loading a loop take 0.25 s. The rest is for the loops that are not compiled yet.
_COMPILER_START, _FIRST_COMPILE = 0.35, 2.5


@dataclass(frozen=True)
class Costs:
    objective: Objective
    batches: Batches
    # The rows that a full evaluation reads, which for least squares may be few.
    height: int
    # What the run is expected to take: updates, and full evaluations for its checkpoints.
    updates: int
    checkpoints: int
    # The update's passes over the parameters; None where Python makes each update on either engine.
    effort: int | None
    # Whether the compiled loop is the one whose cost is that of the rows' non-zeros.
    is_row_by_row: bool = False

    def _gradient(self, rows: int, engine: EngineName, are_drawn: bool) -> float:
        """In nanoseconds. Drawn rows are slow to fetch."""
        objective = self.objective
        operations = objective.formula.size if objective.formula else 0
        if not isinstance(objective, DataObjective):
            return 2 * operations if engine == "compiled" else 2000 + 100 * operations
        if isinstance(objective, NetworkObjective):
            if engine == "compiled":  # which works on 32 rows at a time
                return (rows + -rows % 32) * (0.4 * objective.size + 3 * objective.row_width)
            return 20_000 * (2 + len(objective.scaler.network.hidden)) + 0.12 * rows * objective.size
        is_curved = not objective.loss.definition.quadratic
        width = (
            objective.rows.cells / len(objective.rows) * objective.outputs * 6
            if objective.rows.is_sparse
            else objective.size
        )
        row = 1.5 + 0.16 * width + is_curved + 0.4 * operations
        row *= 1.4 if objective.rows.cells > CACHED_CELLS else 1
        row = 4 + 1.4 * row if are_drawn else row
        if engine == "compiled":
            # With several outputs, BLAS outruns a plain loop.
            return rows * row * (8 if objective.outputs > 1 else 1)
        calls = 6000 + 7000 * is_curved + 500 * operations + 30_000 * (objective.outputs > 1)
        # NumPy makes up for its temporaries by taking a formula's functions many rows at a time.
        return (
            rows * row * (4 if are_drawn else 1 if operations else 2)
            + calls
            + 150_000 * objective.rows.is_sparse
        )

    def seconds(self, engine: EngineName) -> float:
        size, whole = self.objective.size, self._gradient(self.height, engine, False)
        gradient = whole if self.batches.full else self._gradient(self.batches.size, engine, True)
        one_pass = 7 + 0.15 * size if engine == "compiled" else 2500 + size
        update = self.effort * one_pass if self.effort else 20_000
        if self.is_row_by_row:
            # Uncompiled, a rule runs on vectors, but any other method in Python, a number at a time.
            update = (
                3 * gradient
                if engine == "compiled"
                else update
                if self.effort == 1
                else 1000 * self._gradient(self.batches.size, "compiled", True)
            )
        if not has_kernel(self.objective, False):
            whole = self._gradient(self.height, "numpy", False)
        return (self.updates * (gradient + update) + self.checkpoints * whole) / 1e9

    def quicker_engine(self, runs: int) -> EngineName:
        saving, price = self.seconds("numpy") - self.seconds("compiled"), _COMPILER_START
        if self.objective.kind == "network" or (self.effort is None and self.batches.full):
            price += _FIRST_COMPILE  # few runs are so long that a loop of these is likely to be at hand
        if (formula := self.objective.formula) and not formula.is_long:
            # A short formula is compiled anew each time it changes, and with it any loop over rows.
            price += (0.25 if self.objective.kind == "function" else 1.0) + formula.size / 1000
        return "compiled" if saving > price or saving * runs > price + 0.5 else "numpy"
