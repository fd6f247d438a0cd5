"""Holds a run against a stored one, row by row. Unlike a baseline, it also fails a run that does better."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gdrun.arrays import Floats
from gdrun.results.baseline import problem_change
from gdrun.results.records import RunRecord
from gdrun.results.summary import Check
from gdrun.results.trace import Trace
from gdrun.wording import counted, number

# What a number may carry along of the rounding of larger ones before it, as a share of those.
_CARRIED = 1e-13


@dataclass(frozen=True)
class Match:
    stored: RunRecord
    tolerance: float

    def judge(self, runs: Sequence[RunRecord], are_contenders: bool) -> list[Check]:
        checks: list[Check] = []
        for run in runs:
            fault = problem_change(self.stored.summary, run.summary) or self._difference(run.trace)
            common = len(np.intersect1d(run.trace.iteration, self.stored.trace.iteration))
            detail = fault or f"{counted(common, 'recorded iteration')} agree within {number(self.tolerance)}"
            name = f"{run.summary['name']}: match" if are_contenders else "match"
            checks.append({"name": name, "passed": not fault, "detail": detail})
        return checks

    def _difference(self, trace: Trace) -> str | None:
        stored = self.stored.trace
        found = [
            self._in_loss(trace, stored),
            self._in_parameters(trace.with_parameters(), stored.with_parameters()),
        ]
        if first := min(filter(None, found), key=lambda each: each[0], default=None):
            iteration, name, now, was = first
            digits = next((n + 2 for n in range(4, 16) if number(now, n) != number(was, n)), 17)
            return (
                f"at iteration {iteration:,}, {name} is {number(now, digits)}, and was {number(was, digits)}"
            )
        if (ends := (trace.iteration[-1], stored.iteration[-1]))[0] != ends[1]:
            return f"it ends at iteration {ends[0]:,}, and the stored run at {ends[1]:,}"
        return None

    def _in_loss(self, trace: Trace, stored: Trace) -> tuple[int, str, float, float] | None:
        iterations, ours, theirs = np.intersect1d(trace.iteration, stored.iteration, return_indices=True)
        now, was = trace.loss[ours], stored.loss[theirs]
        # Near 0 a loss is the square of what is left.
        largest = np.maximum.accumulate(np.abs(was))
        rows = np.flatnonzero(
            self._differ(now, was, 10 * _CARRIED * np.sqrt(largest) * np.sqrt(np.abs(was)) + 1e-24 * largest)
        )
        return (int(iterations[rows[0]]), "the loss", now[rows[0]], was[rows[0]]) if len(rows) else None

    def _in_parameters(self, trace: Trace, stored: Trace) -> tuple[int, str, float, float] | None:
        iterations, ours, theirs = np.intersect1d(trace.iteration, stored.iteration, return_indices=True)
        places = {name: column for column, name in enumerate(stored.names)}
        now, was = (
            trace.parameters[ours],
            stored.parameters[theirs][:, [places[name] for name in trace.names]],
        )
        largest = np.maximum.accumulate(np.abs(was).max(axis=1))
        cells = np.argwhere(self._differ(now, was, _CARRIED * largest[:, None]))
        if not len(cells):
            return None
        row, column = cells[0]
        return int(iterations[row]), trace.names[column], now[row, column], was[row, column]

    def _differ(self, now: Floats, was: Floats, rounding: Floats) -> Floats:
        allowed = self.tolerance * np.maximum(np.abs(now), np.abs(was)) + rounding * bool(self.tolerance)
        return np.asarray(np.abs(now - was) > allowed)
