"""Some of the data, and what each run predicts for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gdrun.arrays import Floats, Matrix
from gdrun.data.rows import Rows
from gdrun.problems.model import Model
from gdrun.problems.objectives import DataObjective
from gdrun.problems.training import Training
from gdrun.results.scene.cheap_loss import sample_of
from gdrun.results.scene.view import mesh_on
from gdrun.results.trace import Trace

MOST_CONFUSED_CLASSES = 100
# Features -> points along each, where the fit can be drawn as a curve or a surface. Regions need more.
_MESH_POINTS, _REGION_POINTS = {1: 200, 2: 25}, 140
_nothing = partial(np.empty, 0)


@dataclass(frozen=True, eq=False)
class Fit:
    # A row per point shown, without any products. Beyond two features it has no columns, as none is drawn.
    x: Floats
    y: Floats
    # How many rows the points were drawn from.
    total: int
    # Where predictions were made: (n, 1) along one feature, (n, n, 2) over two, else the rows of `x`.
    mesh: Floats
    # For each run, the predictions on the mesh at its first and at its last parameters. Under softmax they
    # are the numbers of classes.
    before: Floats
    after: Floats
    # Along one feature: rows that were held out, as pairs of x and y.
    held_out: Floats = field(default_factory=_nothing)
    # For each run, over all training rows and then any held out: the count of each class, by its prediction.
    confusion: Floats = field(default_factory=_nothing)

    def __post_init__(self) -> None:
        shapes = np.shape(self.x)[:-1], np.shape(self.before), np.shape(self.after)[1:]
        if shapes != (np.shape(self.y), np.shape(self.after), np.shape(self.mesh)[:-1]):
            raise ValueError("the arrays of the fit do not fit together")


def build_fit(objective: DataObjective, training: Training, traces: Sequence[Trace]) -> Fit:
    dataset, model, (rows, y) = training.dataset, Model.of(objective), sample_of(objective)
    width, held_out = dataset.raw.shape[1], _nothing()
    x, mesh = np.empty((2, len(y), 0))
    if width in _MESH_POINTS:
        x, y = _points(training.rows, width)
        ends = np.array([x.min(axis=0), x.max(axis=0)])
        if width == 1 and training.validation:
            held_out = np.column_stack(_points(training.validation, 1))
            ends = np.array(
                [[min(ends[0, 0], held_out[:, 0].min())], [max(ends[1, 0], held_out[:, 0].max())]]
            )
        if width == 2 and dataset.classes:
            mesh = mesh_on(ends + np.outer([-0.1, 0.1], ends[1] - ends[0]), _REGION_POINTS)
        else:
            mesh = mesh_on(ends, _MESH_POINTS[width])
        rows = dataset.expand(mesh.reshape(-1, width))
    predict = model.classify if objective.outputs > 1 else model.predict

    def predictions(row: int) -> Floats:
        each = [predict(trace.parameters[row], rows) for trace in traces]
        return np.reshape(each, (len(traces), *mesh.shape[:-1])).astype(
            np.float32 if dataset.classes else float
        )

    classes, parts = len(dataset.classes or ()), filter(None, (training.rows, training.validation))
    confusion = _nothing()
    if 0 < classes <= MOST_CONFUSED_CLASSES:
        judged = [objective.held_out(part) for part in parts]
        confusion = np.array(
            [[_confusion(each, trace.parameters[-1], classes) for each in judged] for trace in traces]
        )
    return Fit(x, y, len(objective.rows), mesh, predictions(0), predictions(-1), held_out, confusion)


def _points(rows: Rows, width: int) -> tuple[Floats, Floats]:
    x, y = rows.spread(2000)
    return x[:, :width].astype(np.float64), y.copy()


def _confusion(objective: DataObjective, parameters: Floats, classes: int) -> Floats:
    model = Model.of(objective)

    def counts(x: Matrix, y: Floats) -> Floats:
        cells = y.astype(np.intp) * classes + model.classify(parameters, x)
        return np.bincount(cells, minlength=classes**2).astype(np.float64)

    return (objective.mean(counts) * len(objective.rows)).round().reshape(classes, classes)
