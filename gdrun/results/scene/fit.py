"""Some of the data, and what each run predicts for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.model import Model
from gdrun.problems.objectives import DataObjective
from gdrun.results.scene.cheap_loss import sample_of
from gdrun.results.scene.view import mesh_on
from gdrun.results.trace import Trace

# Features -> points along each, where the fit can be drawn as a curve or a surface.
_MESH_POINTS = {1: 200, 2: 25}


@dataclass(frozen=True, eq=False)
class Fit:
    # A row per point shown. Beyond two features it has no columns, since no figure could use them.
    x: Floats
    y: Floats
    # How many rows the points were drawn from.
    total: int
    # Where predictions were made: (n, 1) along one feature, (n, n, 2) over two, else the rows of `x`.
    mesh: Floats
    # For each run, the predictions on the mesh at its first and at its last parameters.
    before: Floats
    after: Floats

    def __post_init__(self) -> None:
        shapes = np.shape(self.x)[:-1], np.shape(self.before), np.shape(self.after)[1:]
        if shapes != (np.shape(self.y), np.shape(self.after), np.shape(self.mesh)[:-1]):
            raise ValueError("the arrays of the fit do not fit together")


def build_fit(objective: DataObjective, traces: Sequence[Trace]) -> Fit:
    (x, y), model = sample_of(objective), Model.of(objective)
    drawable = x.shape[1] in _MESH_POINTS
    mesh = mesh_on(np.array([x.min(axis=0), x.max(axis=0)]), _MESH_POINTS[x.shape[1]]) if drawable else x
    rows = mesh.reshape(-1, x.shape[1]) if drawable else x

    def predictions(row: int) -> Floats:
        each = [model.predict(trace.parameters[row], rows) for trace in traces]
        return np.reshape(each, (len(traces), *mesh.shape[:-1]))

    kept = slice(None if drawable else 0)
    return Fit(x[:, kept], y, len(objective.rows), mesh[..., kept], predictions(0), predictions(-1))
