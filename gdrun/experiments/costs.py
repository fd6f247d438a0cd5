"""Rough costs in seconds, from sizes alone. They choose the engine and how much to measure, never a clock."""

from dataclasses import dataclass
from functools import cached_property

from gdrun.data.rows import CACHED_CELLS
from gdrun.problems.problem import DataProblem, LinearProblem, Problem
from gdrun.solvers.method import EngineName
from gdrun.solvers.sampling import Batches

LARGE_CELLS = 1_000_000
_ALWAYS_FULLY_RECORDED_CELLS = 20_000
# Importing numba and loading a loop take 0.25 s. The rest is for the loops that are not compiled yet.
_COMPILER_START = 0.35
_RUNS_ON_ARRAYS = 50
_NANO = 1e-9


@dataclass(frozen=True)
class Costs:
    problem: Problem
    batches: Batches
    # The updates that the run is expected to make.
    updates: int
    # The rule's states, or 2 for a line search.
    effort: int

    @cached_property
    def _size(self) -> int:
        return len(self.problem.names)

    @cached_property
    def _cells(self) -> int:
        return self.problem.training.rows.cells if isinstance(self.problem, DataProblem) else 0

    @property
    def _is_large(self) -> bool:
        return self._cells > LARGE_CELLS

    @cached_property
    def _operations(self) -> int:
        program = self.problem.program
        return program.size if program else 0

    def _rows(self, count: float, engine: EngineName, drawn: bool = False) -> float:
        """A loss and gradient over `count` rows. Drawn ones are slow to fetch; large data gets two cores."""
        if not isinstance(self.problem, DataProblem):
            return (2 * self._operations if engine == "compiled" else 2000 + 100 * self._operations) * _NANO
        is_curved = not self.problem.loss.definition.quadratic
        row = 1.5 + 0.16 * self._size + is_curved + 0.4 * self._operations
        if self._cells > CACHED_CELLS and (drawn or count == self.batches.samples):
            row *= 1.4
        if drawn:
            row = 4 + 1.4 * row
        if engine == "compiled":
            # Only large data is counted as shared: on less, the NumPy engine must afford the same tests.
            is_shared = self._is_large and count * self._size > 2**15
            return count * row * (0.55 if is_shared else 1) * _NANO
        return (count * row * (4 if drawn else 2) + 6000 + 7000 * is_curved + 500 * self._operations) * _NANO

    def _is_compressed(self, analysed: bool) -> bool:
        problem = self.problem
        return analysed and isinstance(problem, LinearProblem) and problem.compresses(problem.training.rows)

    def is_evaluation_large(self, analysed: bool) -> bool:
        return self._is_large and not self._is_compressed(analysed)

    def evaluation(self, engine: EngineName, analysed: bool) -> float:
        return self._rows(self._size + 1 if self._is_compressed(analysed) else self.batches.samples, engine)

    def descent(self, engine: EngineName, analysed: bool) -> float:
        update = (
            (1 + self.effort) * (7 + 0.15 * self._size if engine == "compiled" else 2500 + self._size) * _NANO
        )
        if self.batches.full:
            return self.updates * (self.evaluation(engine, analysed) + update)
        return self.updates * (self._rows(self.batches.size, engine, drawn=True) + update)

    @property
    def analysis(self) -> float:
        problem, samples, size = self.problem, self.batches.samples, self._size
        if not isinstance(problem, DataProblem):
            return 0.0
        rank = min(samples, size) if problem.loss.definition.quadratic and not problem.l2 else size
        one_pass = 0.001 + (samples * (2 + size * (0.5 + 0.012 * rank)) + 0.8 * size * rank**2) * _NANO
        if isinstance(problem, LinearProblem) and problem.loss.definition.quadratic:
            return one_pass
        # Newton's steps, of which those on many rows start from a sample's optimum.
        return (6 if samples > 500_000 else 12) * (one_pass + 2 * self._rows(samples, "numpy"))

    @property
    def is_worth_analysing(self) -> bool:
        allowance = 0.0 if self._is_large else 20.0
        return self.analysis <= max(allowance, self.descent("compiled", analysed=False))

    def most_tests(self, analysed: bool) -> int | None:
        """How many full-data evaluations a sampled run affords, on either engine; None for any number."""
        if self.batches.full or self._cells <= _ALWAYS_FULLY_RECORDED_CELLS:
            return None
        descent = self.descent("compiled", analysed)
        allowance = descent / 8 if self._is_large else max(descent / 3, 0.05)
        most = max(4, int(allowance / self.evaluation("compiled", analysed)))
        return min(most, 1000) if self._is_large else most

    def run(self, engine: EngineName, analysed: bool) -> float:
        tests = 0 if self.batches.full else min(self.updates, self.most_tests(analysed) or 3000, 3000)
        return self.descent(engine, analysed) + tests * self.evaluation(engine, analysed)

    def quicker_engine(self, analysed: bool, runs: int, has_arrays: bool) -> EngineName:
        saving = self.run("numpy", analysed) - self.run("compiled", analysed)
        price, program = _COMPILER_START, self.problem.program
        if has_arrays and self.is_evaluation_large(analysed and self.batches.full):
            # A command starts the compiler for one run. A program that holds large arrays does so for many.
            price /= _RUNS_ON_ARRAYS
        if program and not program.is_long:
            # A short formula is compiled anew each time it changes, and with it any loop over rows.
            price += (1.0 if self._cells else 0.25) + self._operations / 1000
        return "compiled" if saving > price or saving * runs > price + 0.5 else "numpy"
