"""The three kinds of problem, and the spaces in which they are descended."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from gdrun.arrays import Floats, Matrix
from gdrun.data.rows import Rows
from gdrun.formula import Program
from gdrun.options import Spec
from gdrun.problems.factor import factorize
from gdrun.problems.geometry import Geometry, LocalGeometry
from gdrun.problems.linear import LinearGeometry, LinearSolution
from gdrun.problems.losses import Loss
from gdrun.problems.model import Model
from gdrun.problems.objectives import (
    CallableObjective,
    FormulaObjective,
    LinearObjective,
    ModelObjective,
    Objective,
)
from gdrun.problems.scaling import Scaler
from gdrun.problems.training import Training

_MOST_DIFFERENCED_PARAMETERS = 50


@dataclass(frozen=True, eq=False)
class Space:
    scaler: Scaler
    objective: Objective
    # Has the objective's full loss and gradient, perhaps from far fewer rows.
    scorer: Objective
    # The loss on the rows held out, without the penalty.
    validator: Objective | None
    geometry: Geometry


class Problem(ABC):
    kind: ClassVar[Literal["linear", "model", "function"]]
    names: tuple[str, ...]
    # −1 when the user's function is climbed.
    sign: float = 1.0

    @property
    @abstractmethod
    def program(self) -> Program | None:
        """The formula in it, if there is one."""

    def space(self, standardize: bool, analysed: bool) -> Space:
        """Without `analysed`, nothing is computed that could cost more than a few passes over the data."""
        if (standardize, analysed) not in self._spaces:
            self._spaces[standardize, analysed] = self._space(standardize, analysed)
        return self._spaces[standardize, analysed]

    @cached_property
    def _spaces(self) -> dict[tuple[bool, bool], Space]:
        return {}

    @abstractmethod
    def _space(self, standardize: bool, analysed: bool) -> Space: ...


@dataclass(eq=False)
class FunctionProblem(Problem):
    kind = "function"
    names: tuple[str, ...]
    function: Program | Callable[[Floats], Any]
    sign: float = 1.0

    @property
    def program(self) -> Program | None:
        return self.function if isinstance(self.function, Program) else None

    def _space(self, standardize: bool, analysed: bool) -> Space:
        size, function = len(self.names), self.function
        objective: Objective
        geometry: Geometry
        if isinstance(function, Program):
            objective = FormulaObjective(function, size, self.sign)
            shape = function.is_quadratic, function.is_convex, function.is_concave
            geometry = LocalGeometry(objective, size, self.sign, *shape, cheap=size <= 20)
        else:
            objective = CallableObjective(function, self.sign)
            few = size <= _MOST_DIFFERENCED_PARAMETERS
            geometry = LocalGeometry(objective, size, self.sign) if few else Geometry()
        return Space(Scaler.original(size, False), objective, objective, None, geometry)


@dataclass(eq=False)
class DataProblem(Problem):
    names: tuple[str, ...]
    training: Training
    loss: Spec[Loss]
    l2: float
    model: Model

    @property
    def program(self) -> Program | None:
        return self.model.program

    def mean(self, parameters: Floats, measure: Callable[[Floats, Floats], Floats]) -> float:
        """The mean over the training rows of `measure(scores, targets)`."""

        def total(x: Matrix, y: Floats) -> Floats:
            return np.asarray(measure(self.model.scores(parameters, x), y).sum())

        return float(self.training.rows.mean(total))

    @property
    @abstractmethod
    def penalty(self) -> Floats:
        """In original units."""


@dataclass(eq=False)
class ModelProblem(DataProblem):
    kind = "model"

    @property
    def penalty(self) -> Floats:
        return np.full(len(self.names), self.l2)

    def _space(self, standardize: bool, analysed: bool) -> Space:
        size, program, held = len(self.names), self.model.program, self.training.validation
        assert program is not None
        objective = ModelObjective(self.training.rows, self.loss, self.penalty, program)
        validator = replace(objective, rows=held, penalty=np.zeros(size)) if held else None
        affine, cheap = program.is_convex and program.is_concave, objective.is_small and size <= 20
        geometry = LocalGeometry(
            objective, size, 1.0, affine and self.loss.definition.quadratic, affine, cheap=cheap
        )
        return Space(
            Scaler.original(size, False),
            objective,
            objective,
            validator,
            geometry if analysed else Geometry(),
        )


class _Convex(Geometry):
    def convex(self, points: list[Floats]) -> bool:
        return True


@dataclass(eq=False)
class LinearProblem(DataProblem):
    kind = "linear"
    intercept: bool

    @property
    def penalty(self) -> Floats:
        return Scaler.original(self.training.rows.width, self.intercept).penalty(self.l2)

    @cached_property
    def solution(self) -> LinearSolution:
        return LinearSolution(self.training.rows, self.loss, self.l2, self.training.factor(self.intercept))

    @cached_property
    def loss_at_zero(self) -> float:
        return self.training.rows.mean_of_targets(lambda y: self.loss(0.0, y)[0])

    def compresses(self, rows: Rows) -> bool:
        """A handful of rows is left as it is, so that a worked example gives the numbers worked by hand."""
        return self.loss.definition.quadratic and len(rows) > 2 * len(self.names) + 16

    def _space(self, standardize: bool, analysed: bool) -> Space:
        rows, held = self.training.rows, self.training.validation
        scaler = Scaler.original(rows.width, self.intercept)
        if standardize:
            scaler = self.training.standardized(self.intercept)
        objective = scorer = LinearObjective(rows, self.loss, scaler.penalty(self.l2), scaler)
        validator = replace(objective, rows=held, penalty=scaler.penalty(0.0)) if held else None
        if not analysed:
            return Space(scaler, objective, scorer, validator, _Convex())
        if self.compresses(rows):
            scorer = self.solution.compressed(scaler)
        if held and self.compresses(held):
            validator = LinearSolution(held, self.loss, 0.0, factorize(held, self.intercept)).compressed(
                scaler
            )
        return Space(scaler, objective, scorer, validator, LinearGeometry(self.solution, scaler))
