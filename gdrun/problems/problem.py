"""What a solver sees of an objective: its values and derivatives, each counted as work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from gdrun.arrays import Floats, Integers, norm
from gdrun.limits import require_memory
from gdrun.problems.curvature import Curvature
from gdrun.problems.endpoint import ON_A_SLOPE, Endpoint, Optimum, locate, may_be_minimum
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import DataObjective, Objective
from gdrun.problems.preconditioner import Preconditioner, preconditioner

Evaluate = Callable[[Floats], tuple[float, Floats]]


class Start(NamedTuple):
    theta: Floats
    loss: float
    gradient: Floats


@dataclass(eq=False)
class Problem:
    """One run's own, since it keeps that run's count."""

    objective: Objective
    start: Start
    # Gives the objective's loss and gradient, on whichever engine is in use.
    evaluate: Evaluate
    # A size for the loss that holds wherever the run starts; 0 if there is none.
    loss_scale: float = 0.0
    # Given only for a formula with kinks, where nothing else shows that a run has arrived.
    optimum: Optimum | None = None
    # Passes over the data so far. A Hessian counts as one, and no shortcut of an engine changes that.
    epochs: float = 0.0
    # What gives the rows of each batch in turn, and what draws the noise of a gradient.
    drawn: Callable[[], Iterator[Integers]] | None = None
    noise: Callable[[], Floats] | None = None
    # What a method sees is the loss over this, so that a network's target counts as standardized.
    unit: float = 1.0
    # The epochs by which a user's method must have given its next point.
    due: float = np.inf

    @classmethod
    def of(cls, objective: Objective, theta: Floats, evaluate: Evaluate | None = None) -> Problem:
        evaluate = evaluate or objective.loss_and_gradient
        return cls(objective, Start(theta, *evaluate(theta)), evaluate)

    @property
    def rows(self) -> int:
        """How many there are to train on. A function counts as one."""
        return self.objective.samples

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the matrices and vectors that lie in the parameters, one after the other."""
        return self.objective.scaler.shapes

    @property
    def is_exact(self) -> bool:
        """Whether a method sees the very loss and gradient that are reported."""
        return self.noise is None and self.unit == 1

    def batches(self) -> Iterator[Integers | None]:
        """Endless, and the same for every method. None stands for all rows."""
        return self.drawn() if self.drawn else repeat(None)

    def at(self, theta: Floats) -> Point:
        return Point(self, theta)

    def as_parameters(self, given: Any, source: str) -> Floats:
        theta = np.asarray(given, dtype=np.float64)
        if theta.shape != self.start.theta.shape:
            what = "nothing" if given is None else f"the shape {theta.shape}"
            raise ValueError(f"{source} {what}, and the parameters have the shape {self.start.theta.shape}")
        return theta

    def loss_and_gradient(self, theta: Floats, rows: Any = None) -> tuple[float, Floats]:
        """Over all rows, or those at some positions. The loss includes any l1, and the gradient does not."""
        theta = self.as_parameters(theta, "loss_and_gradient gets")
        if self.epochs > self.due:
            raise RuntimeError("it goes on and on without a yield. Put the yield inside the loop")
        if rows is None:
            (loss, gradient), self.epochs = self.evaluate(theta), self.epochs + 1
        else:
            rows, chosen = self._positions(rows), self.objective.chosen
            loss, gradient = self.objective.on_batch(rows if chosen is None else chosen[rows], theta)
            self.epochs = round(self.epochs * self.rows + len(rows)) / self.rows
        gradient = gradient + self.noise() if self.noise else gradient
        return (loss, gradient) if self.unit == 1 else (loss / self.unit, gradient / self.unit)

    def _positions(self, rows: Any) -> Integers:
        positions = np.arange(*rows.indices(self.rows)) if isinstance(rows, slice) else np.atleast_1d(rows)
        is_whole = positions.ndim == 1 and positions.size and positions.dtype.kind in "iu"
        if not (is_whole and positions.min() >= 0 and positions.max() < self.rows):
            raise IndexError(f"rows must be None, or whole numbers from 0 to {self.rows - 1}")
        return positions

    def prox(self, theta: Floats, step: float) -> Floats:
        """The proximal step of l1 and the bounds."""
        return self.objective.penalty.prox(self.as_parameters(theta, "prox gets"), step / self.unit)

    def hessian(self, theta: Floats) -> Floats:
        if self.objective.kind == "network":
            raise ValueError("gdrun forms no Hessian for a network")
        require_memory(24 * self.objective.size**2, "A Hessian", "Use a method that needs none.")
        self.epochs += 1
        return self.objective.compact.hessian(self.as_parameters(theta, "hessian gets"))

    def curvature(self, theta: Floats) -> Curvature:
        self.epochs += 1
        return self.objective.curvature(theta)

    def preconditioner(self, theta: Floats) -> Preconditioner | None:
        if not isinstance(self.objective, LinearObjective):
            return None
        found, epochs = preconditioner(self.objective, theta)
        self.epochs += epochs
        return found

    def linearized(self, theta: Floats) -> Floats:
        assert isinstance(self.objective.compact, DataObjective)
        self.epochs += 1
        return self.objective.compact.linearized(theta)

    def locate(self, theta: Floats) -> Endpoint:
        """Not counted, since no method steers by it."""
        objective, start = self.objective, self.start.theta
        if objective.has_cheap_hessian:
            return locate(objective, theta, start, self.optimum)
        return Endpoint(None) if may_be_minimum(objective, theta, start) else ON_A_SLOPE


@dataclass(eq=False, slots=True)
class Point:
    """Evaluated on first use, so that a point which is only reported costs the method nothing."""

    problem: Problem
    theta: Floats
    known: tuple[float, Floats] | None = None
    _subgradient: Floats | None = None
    _cell: tuple[Floats, Floats] | None = None

    def _evaluated(self) -> tuple[float, Floats]:
        self.known = self.known or self.problem.loss_and_gradient(self.theta)
        return self.known

    @property
    def loss(self) -> float:
        return self._evaluated()[0]

    @property
    def gradient(self) -> Floats:
        return self._evaluated()[1]

    @property
    def subgradient(self) -> Floats:
        """The shortest; without l1 and bounds, the gradient."""
        if self._subgradient is None:
            self._subgradient = self.problem.objective.penalty.subgradient(self.theta, self.gradient)
        return self._subgradient

    @property
    def gradient_norm(self) -> float:
        return norm(self.subgradient)

    @property
    def cell(self) -> tuple[Floats, Floats]:
        """The box around it in which the loss is smooth."""
        self._cell = self._cell or self.problem.objective.penalty.cell(self.theta, self.subgradient)
        return self._cell

    def moved(self, move: Floats) -> Point:
        """No further than the edge of its cell."""
        is_smooth = self.problem.objective.penalty.is_smooth
        return self.problem.at(self.theta + move if is_smooth else (self.theta + move).clip(*self.cell))
