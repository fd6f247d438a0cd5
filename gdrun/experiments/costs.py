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
    # The rows that a full evaluation reads, which for least squares may be few.
    height: int
    # What the run is expected to take: updates, and full evaluations for its checkpoints.
    updates: int
    checkpoints: int
    # The update's passes over the parameters; None where Python makes each update on either engine.
    effort: int | None

    def _gradient(self, rows: int, engine: EngineName, are_drawn: bool) -> float:
        """In nanoseconds. Drawn rows are slow to fetch."""
        objective = self.objective
        operations = objective.formula.size if objective.formula else 0
        if not isinstance(objective, DataObjective):
            return 2 * operations if engine == "compiled" else 2000 + 100 * operations
        is_curved = not objective.loss.definition.quadratic
        row = 1.5 + 0.16 * objective.size + is_curved + 0.4 * operations
        row *= 1.4 if objective.rows.cells > CACHED_CELLS else 1
        row = 4 + 1.4 * row if are_drawn else row
        if engine == "compiled":
            return rows * row
        return rows * row * (4 if are_drawn else 2) + 6000 + 7000 * is_curved + 500 * operations

    def seconds(self, engine: EngineName) -> float:
        size, whole = self.objective.size, self._gradient(self.height, engine, False)
        gradient = whole if self.batches.full else self._gradient(self.batches.size, engine, True)
        one_pass = 7 + 0.15 * size if engine == "compiled" else 2500 + size
        update = self.effort * one_pass if self.effort else 20_000
        return (self.updates * (gradient + update) + self.checkpoints * whole) / 1e9

    def quicker_engine(self, runs: int) -> EngineName:
        saving, price = self.seconds("numpy") - self.seconds("compiled"), _COMPILER_START
        if (formula := self.objective.formula) and not formula.is_long:
            # A short formula is compiled anew each time it changes, and with it any loop over rows.
            price += (0.25 if self.objective.kind == "function" else 1.0) + formula.size / 1000
        return "compiled" if saving > price or saving * runs > price + 0.5 else "numpy"
