"""Rough costs in seconds, from sizes alone. They choose the engine and the threads, and never a number."""

from dataclasses import dataclass

from gdrun.data.rows import CACHED_CELLS
from gdrun.problems.objectives import DataObjective, Objective
from gdrun.solvers.sampling import Batches
from gdrun.solvers.solver import EngineName

# Importing numba and loading a loop take 0.25 s. The rest is for the loops that are not compiled yet.
_COMPILER_START = 0.35


@dataclass(frozen=True)
class Costs:
    objective: Objective
    batches: Batches
    # What the run is expected to take: updates, and passes over the data for its checkpoints.
    updates: int
    checkpoints: int
    # The update's passes over the parameters; None where Python makes each update on either engine.
    effort: int | None

    def _rows(self, objective: Objective, engine: EngineName, drawn: int = 0) -> float:
        """Nanoseconds for a gradient over all rows, or over `drawn` ones, which are slow to fetch."""
        operations = objective.formula.size if objective.formula else 0
        if not isinstance(objective, DataObjective):
            return 2 * operations if engine == "compiled" else 2000 + 100 * operations
        is_curved, rows = not objective.loss.definition.quadratic, objective.rows
        row = (1.5 + 0.16 * objective.size + is_curved + 0.4 * operations) * (
            1.4 if rows.cells > CACHED_CELLS else 1
        )
        nanoseconds = drawn * (4 + 1.4 * row) if drawn else len(rows) * row
        if engine == "compiled":
            return nanoseconds
        return nanoseconds * (4 if drawn else 2) + 6000 + 7000 * is_curved + 500 * operations

    def seconds(self, engine: EngineName) -> float:
        size, whole = self.objective.size, self._rows(self.objective.compact, engine)
        gradient = whole if self.batches.full else self._rows(self.objective, engine, self.batches.size)
        update = (
            self.effort * (7 + 0.15 * size if engine == "compiled" else 2500 + size)
            if self.effort
            else 20_000
        )
        return (self.updates * (gradient + update) + self.checkpoints * whole) / 1e9

    def quicker_engine(self, runs: int) -> EngineName:
        saving, price, formula = (
            self.seconds("numpy") - self.seconds("compiled"),
            _COMPILER_START,
            self.objective.formula,
        )
        if formula and not formula.is_long:
            # A short formula is compiled anew each time it changes, and with it any loop over rows.
            price += (0.25 if self.objective.kind == "function" else 1.0) + formula.size / 1000
        return "compiled" if saving > price or saving * runs > price + 0.5 else "numpy"
