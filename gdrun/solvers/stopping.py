"""Finds the first point of a block at which a stop rule is met."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gdrun.arrays import Flags, Floats
from gdrun.problems.endpoint import ARRIVED, Endpoint
from gdrun.problems.problem import Problem
from gdrun.solvers.checkpoints import Checkpoints
from gdrun.solvers.solver import Iterates

Status = Literal["converged", "capped", "diverged", "stalled", "interrupted"]


class Outcome(NamedTuple):
    status: Status
    # A stop rule's name, or one of: cap, not_finite, blow_up, running_away, no_better_point, plateau,
    # separable, signal.
    cause: str


_PLATEAU, _SEPARABLE = Outcome("stalled", "plateau"), Outcome("stalled", "separable")


@dataclass(frozen=True)
class StopRules:
    # In the sign descended, as is `optimum`, the loss from which a gap is measured.
    loss: float | None = None
    gap: float | None = None
    optimum: float = -np.inf
    gradient_norm: float | None = None
    relative_gradient: float | None = None
    loss_change: float | None = None
    patience: int = 5
    # True when `relative_gradient` counts only at a stationary point.
    stationary: bool = False
    # True when a saddle, a summit or a flat spot will not do.
    wants_minimum: bool = False
    # None for the iterations that are tested for divergence.
    every: Checkpoints | None = None

    @property
    def given(self) -> dict[str, float]:
        names = ("loss", "gap", "gradient_norm", "relative_gradient", "loss_change")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def own_checkpoints(self) -> Checkpoints | None:
        """`every`, if there is a rule to test on it."""
        return self.every if self.every and self.given else None


class Stopper:
    """Tests iterates in order, and remembers between blocks what the rules need."""

    def __init__(self, rules: StopRules, problem: Problem, first_norm: float) -> None:
        self._rules, self._problem = rules, problem
        self._first_norm = self._reference_norm = first_norm
        self._last_loss, self._quiet_tests = np.nan, 0
        self._last_seen = problem.start.theta
        self._stall: Outcome | None = None

    def first_hit(self, points: Iterates) -> tuple[int, Outcome] | None:
        """The iteration at which the run ends, and how."""
        hits = [(int(met.argmax()), name) for name, met in self._tests(points) if met.any()]
        if not hits:
            return None
        index, name = min(hits, key=lambda hit: hit[0])
        if self._stall and name == "relative_gradient":
            return int(points.iteration[index]), self._stall
        outcome = Outcome("converged", name)
        if name == "loss_change" and points.gradient_norm[index] > self._first_norm / 10:
            end = self._problem.locate(points.theta[index])
            outcome = outcome if end.kind and end.is_stationary else Outcome("stalled", name)
        return int(points.iteration[index]), outcome

    def at_a_dead_end(self, last: Iterates) -> Outcome:
        """For a solver that finds no better point."""
        end = self._problem.locate(last.theta[0])
        has_arrived = end.is_stationary if end.kind else last.gradient_norm[0] <= 1e-6 * self._first_norm
        status: Status = "converged" if has_arrived and not self._is_wrong(end) else "stalled"
        return self._stall_at(last.theta[0], end) or Outcome(status, "no_better_point")

    def _is_wrong(self, end: Endpoint) -> bool:
        return self._rules.wants_minimum and end.kind in ("saddle", "maximum", "flat")

    def _stall_at(self, theta: Floats, end: Endpoint) -> Outcome | None:
        if not end.is_isolated and self._problem.objective.is_separated_by(theta):
            return _SEPARABLE
        return _PLATEAU if end.plateau else None

    def _tests(self, points: Iterates) -> Iterator[tuple[str, Flags]]:
        rules = self._rules
        if rules.loss is not None:
            yield "loss", points.loss <= rules.loss
        if rules.gap is not None:
            yield "gap", points.loss - rules.optimum <= rules.gap
        if rules.gradient_norm is not None:
            yield "gradient_norm", points.gradient_norm <= rules.gradient_norm
        if rules.relative_gradient is not None:
            yield "relative_gradient", self._has_shrunk(points, rules.relative_gradient)
        if rules.loss_change is not None and points.size:
            yield "loss_change", self._has_settled(points, rules.loss_change)

    def _has_shrunk(self, points: Iterates, share: float) -> Flags:
        met = points.gradient_norm <= share * self._reference_norm
        while self._rules.stationary and met.any():
            index = int(met.argmax())
            end, is_start = self._problem.locate(points.theta[index]), points.iteration[index] == 0
            self._stall = self._stall_at(points.theta[index], end)
            # From a saddle or a summit, a method gets its chance to leave.
            may_leave = self._is_wrong(end) or (is_start and end.kind in ("saddle", "maximum"))
            has_arrived = end.has_arrived(self._rules.wants_minimum) and not may_leave
            if end.kind is None and self._rules.wants_minimum and points.gradient_norm[index]:
                has_arrived = self._is_close(points.theta[index], points.gradient_norm[index])
            if self._stall or has_arrived:
                break
            if not is_start:
                # A steep start makes any slope look small: measure from here. Nothing is smaller than 0.
                # Where only the last digits are missing, rounding leaves few: look again soon.
                norm = points.gradient_norm[index] or -1.0
                factor = 4 if end.kind or self._problem.objective.least_curvature else 100
                self._reference_norm = norm / (factor * share) if end.is_stationary else norm
            met = points.gradient_norm <= share * self._reference_norm
            met[: index + 1] = False
        return met

    def _is_close(self, theta: Floats, gradient_norm: float) -> bool:
        """With no Hessian: as l2 proves, or else since it has not moved from the last look."""
        objective = self._problem.objective
        # An intercept has no size of its own, since any shift of the target changes it.
        weights, start = np.array([theta, self._problem.start.theta]) * objective.scaler.is_weight
        if objective.least_curvature and weights.any():
            return bool(gradient_norm / objective.least_curvature <= ARRIVED * np.linalg.norm(weights))
        moved, self._last_seen = np.abs(theta - self._last_seen).max(), theta.copy()
        return bool(moved <= ARRIVED * np.abs([weights if weights.any() else theta, start]).max())

    def _has_settled(self, points: Iterates, tolerance: float) -> Flags:
        quiet = np.abs(np.diff(points.loss, prepend=self._last_loss)) <= tolerance
        tests = np.arange(points.size)
        running = tests - np.maximum.accumulate(np.where(quiet, -1 - self._quiet_tests, tests))
        self._last_loss, self._quiet_tests = points.loss[-1], int(running[-1])
        return np.asarray(running >= self._rules.patience)
