"""How good a fit is, in measures that need no knowledge of the loss."""

import math

import numpy as np

from gdrun.arrays import Floats, Matrix
from gdrun.experiments.describing import finite
from gdrun.problems.model import Model
from gdrun.problems.objectives import DataObjective


def metrics_of(objective: DataObjective, parameters: Floats, loss: float) -> dict[str, float | None]:
    """On the rows of `objective`, which is in original units and has this `loss` at `parameters`."""
    model, definition = Model.of(objective), objective.loss.definition
    if definition.classifies:
        return {"accuracy": float(objective.mean(lambda x, y: np.sum(model.classify(parameters, x) == y)))}

    def sums(x: Matrix, y: Floats) -> Floats:
        scores = model.scores(parameters, x)
        return np.array(
            [np.sum((definition.prediction(scores) - y) ** 2), objective.loss(scores, y)[0].sum()]
        )

    is_known = definition.quadratic and not objective.penalty.shrinks
    square, loss = (2 * loss / definition.lipschitz, loss) if is_known else objective.mean(sums).tolist()
    variance = objective.rows.target_moments[1]
    metrics = {"rmse": finite(math.sqrt(square)), "r2": finite(1 - square / variance) if variance else None}
    return (
        metrics if objective.is_nonnegative else metrics | {"deviance": finite(2 * (loss - objective.floor))}
    )
