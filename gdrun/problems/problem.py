"""What a solver sees of an objective: its values and derivatives, each counted as work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gdrun.arrays import Floats, Integers, norm
from gdrun.problems.curvature import Curvature
from gdrun.problems.endpoint import ON_A_SLOPE, Endpoint, Optimum, locate, may_be_minimum
from gdrun.problems.objectives import DataObjective, Objective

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
    # For `sample`: the rows of each batch in turn, and what draws the noise.
    batches: Iterator[Integers] | None = None
    noise: Callable[[], Floats] | None = None

    @classmethod
    def of(cls, objective: Objective, theta: Floats, evaluate: Evaluate | None = None) -> "Problem":
        evaluate = evaluate or objective.loss_and_gradient
        return cls(objective, Start(theta, *evaluate(theta)), evaluate)

    def at(self, theta: Floats) -> "Point":
        return Point(self, theta)

    def loss_and_gradient(self, theta: Floats) -> tuple[float, Floats]:
        self.epochs += 1
        return self.evaluate(theta)

    def prox(self, theta: Floats, step: float) -> Floats:
        return self.objective.penalty.prox(theta, step)

    def hessian(self, theta: Floats) -> Floats:
        self.epochs += 1
        return self.objective.compact.hessian(theta)

    def curvature(self, theta: Floats) -> Curvature:
        self.epochs += 1
        return self.objective.curvature(theta)

    def linearized(self, theta: Floats) -> Floats:
        assert isinstance(self.objective.compact, DataObjective)
        self.epochs += 1
        return self.objective.compact.linearized(theta)

    def sample(self, point: "Point") -> tuple[float, Floats]:
        """The loss and gradient of the next batch, with any noise."""
        if self.batches and isinstance(self.objective, DataObjective):
            rows = next(self.batches)
            self.epochs = round(self.epochs * len(self.objective.rows) + len(rows)) / len(self.objective.rows)
            loss, gradient = self.objective.on_batch(rows, point.theta)
        else:
            loss, gradient = point.loss, point.gradient
        return loss, gradient + self.noise() if self.noise else gradient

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

    def moved(self, move: Floats) -> "Point":
        """No further than the edge of its cell."""
        is_smooth = self.problem.objective.penalty.is_smooth
        return self.problem.at(self.theta + move if is_smooth else (self.theta + move).clip(*self.cell))
