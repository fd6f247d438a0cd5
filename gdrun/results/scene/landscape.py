"""The loss around the paths: along the one parameter, over the two, or on a plane through more."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gdrun.arrays import Floats
from gdrun.results.scene.cheap_loss import CheapLoss
from gdrun.results.scene.plane import Plane, plane_for
from gdrun.results.scene.valley import along_valley
from gdrun.results.scene.view import LossOn, basin, breadth, close_frame, frame_around, mesh_on, worth_showing
from gdrun.results.trace import Trace

# Dimensions -> points along each.
_POINTS = {1: 401, 2: 73}
_COSTLY_POINTS = {1: 61, 2: 21}
_CLOSE_POINTS = 49


@dataclass(frozen=True, eq=False)
class Landscape(Plane):
    # The points, (n, 1) or (n, n, 2). The rows or the columns of a grid may bend along a valley.
    mesh: Floats
    # NaN where the loss is not finite.
    loss: Floats
    # False when the loss was estimated from some of the rows.
    exact: bool
    # One point, or none if the optimum is unknown.
    optimum: Floats

    def __post_init__(self) -> None:
        *grid, dimensions = np.shape(self.mesh)
        axes = dimensions, np.size(self.origin)
        shapes = [np.shape(each) for each in (self.basis, self.projection, self.loss)]
        if shapes != [axes, axes, tuple(grid)] or np.shape(self.optimum)[1:] != (len(grid),):
            raise ValueError("the arrays of the landscape do not fit together")

    @property
    def frame(self) -> Floats:
        """The lower and the upper corner."""
        points = self.mesh.reshape(-1, self.dimensions)
        return np.array([points.min(axis=0), points.max(axis=0)])


def build_landscapes(
    cheap: CheapLoss, traces: Sequence[Trace], optimum: Floats | None
) -> tuple[Landscape, Landscape | None]:
    """The ground under the whole paths; and a close-up, if they spend nearly all their time in one spot."""
    paths = worth_showing(traces)
    calmest = int(np.argmin([trace.gradient_norm[-1] for trace in traces]))
    goal = paths[calmest][-1] if optimum is None else optimum
    plane, size = plane_for(cheap, paths, goal), len(goal)
    marked = plane.locate(np.empty((0, size)) if optimum is None else optimum[None])
    # Some ground beyond the goal shows that it lies in a hollow.
    beyond = goal + (goal - paths[calmest][0]) * (0.6 if size == 1 else 0.2)
    points = plane.locate(np.vstack([*paths, goal, beyond]))
    loss_on: LossOn = partial(_loss_on, cheap, plane)
    if len(marked) and not cheap.exact:
        loss_on = _anchored(loss_on, marked[0], traces[calmest], frame_around(points))

    def landscape(frame: Floats, count: int) -> Landscape:
        mesh = mesh_on(frame, count) if cheap.costly or size == 1 else along_valley(loss_on, frame, count)
        return Landscape(**vars(plane), mesh=mesh, loss=loss_on(mesh), exact=cheap.exact, optimum=marked)

    if plane.is_slice:
        points = np.vstack([points, breadth(loss_on, points)])
    if optimum is None and cheap.is_formula:
        points = np.vstack([points, basin(loss_on, frame_around(points), traces[calmest])])
    frame = frame_around(points)
    whole = landscape(frame, (_COSTLY_POINTS if cheap.costly else _POINTS)[plane.dimensions])
    # The plane of a slice and the loss of a sample are both too rough to be magnified.
    if size != 2 or cheap.costly or not cheap.exact:
        return whole, None
    spot = close_frame(paths, goal, frame)
    return whole, None if spot is None else landscape(spot, _CLOSE_POINTS)


def _loss_on(cheap: CheapLoss, plane: Plane, mesh: Floats) -> Floats:
    loss = cheap.at(plane.origin + mesh.reshape(-1, plane.dimensions) @ plane.basis)
    return np.where(np.isfinite(loss), loss, np.nan).reshape(mesh.shape[:-1])


def _anchored(loss_on: LossOn, optimum: Floats, trace: Trace, frame: Floats) -> LossOn:
    """The loss of a sample, tilted and raised so that its lowest point is that of all the rows."""
    nudges = 1e-3 * (frame[1] - frame[0])
    slope = (loss_on(optimum + np.diag(nudges)) - loss_on(optimum - np.diag(nudges))) / (2 * nudges)
    rise = np.nan_to_num(trace.loss[0] - trace.gap[0] - loss_on(optimum[None])[0])
    return lambda mesh: loss_on(mesh) - (mesh - optimum) @ slope + rise
