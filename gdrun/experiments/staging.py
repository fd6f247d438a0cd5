"""Hands a problem to the figures, in a form that is cheap to evaluate at thousands of points."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gdrun.arrays import Floats
from gdrun.experiments.plan import Plan
from gdrun.formula import Program
from gdrun.problems.linear import LinearGeometry
from gdrun.problems.model import Model
from gdrun.problems.problem import DataProblem, FunctionProblem
from gdrun.problems.scaling import Scaler
from gdrun.results.history import History
from gdrun.results.stage import Sample, Stage
from gdrun.threads import repeatable_arithmetic

if TYPE_CHECKING:
    from gdrun.results.scene import Scene

_MOST_ROWS, _MOST_CELLS, _SCORES_AT_ONCE = 2000, 400_000, 2**16


def scene_of(plan: Plan, histories: Sequence[History]) -> "Scene":
    from gdrun.results.scene import build_scene

    problem, optimum = plan.problem, plan.course.geometry.optimum
    with repeatable_arithmetic():
        stage = _data_stage(plan, problem) if isinstance(problem, DataProblem) else _function_stage(plan)
        return build_scene(stage, histories, optimum.parameters if optimum else None)


def _function_stage(plan: Plan) -> Stage:
    assert isinstance(plan.problem, FunctionProblem)
    function = plan.problem.function

    def call(point: Floats) -> float:
        try:
            return plan.problem.sign * plan.space.objective.loss_and_gradient(point)[0]
        except ValueError:  # such as math.log's, at a point that the descent itself never visited
            return np.nan

    def loss_at(points: Floats) -> Floats:
        values = function.value(points.T) if isinstance(function, Program) else list(map(call, points))
        return np.full(len(points), values, dtype=np.float64)

    return Stage(loss_at, exact=True, costly=not isinstance(function, Program), sample=None)


def _data_stage(plan: Plan, problem: DataProblem) -> Stage:
    rows, geometry, model = problem.training.rows, plan.course.geometry, problem.model
    x, y = rows.spread(min(_MOST_ROWS, max(200, _MOST_CELLS // rows.width)))
    sample = Sample(x.astype(np.float64), y.copy(), len(rows), model.predict)
    x, exact = sample.x, len(y) == len(rows)
    if isinstance(geometry, LinearGeometry) and problem.loss.definition.quadratic:
        compressed = geometry.solution.compressed(Scaler.original(rows.width, geometry.scaler.intercept)).rows
        x, y, model, exact = compressed.x, compressed.y, Model(None, False), True

    def loss_at(points: Floats) -> Floats:
        parts = np.array_split(points, 1 + len(points) * len(y) // _SCORES_AT_ONCE)
        means = [problem.loss(model.scores(part, x), y)[0].mean(axis=1) for part in parts]
        return np.asarray(np.concatenate(means) + (problem.penalty * points * points).sum(axis=1) / 2)

    return Stage(loss_at, exact, costly=False, sample=sample)
