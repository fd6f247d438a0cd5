"""The loss around the paths: along the one parameter, over the two, or on a plane through more."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.scaling import Scaler
from gdrun.results.scene.cheap_loss import CheapLoss
from gdrun.results.scene.plane import Plane, plane_for
from gdrun.results.scene.valley import along_valley
from gdrun.results.scene.view import (
    LossOn,
    basin,
    breadth,
    close_frame,
    frame_around,
    mesh_on,
    passed_saddle,
    worth_showing,
)
from gdrun.results.trace import Trace

# Dimensions -> points along each.
_POINTS = {1: 401, 2: 73}
_CLOSE_POINTS = 49
# Among more, as in a sweep, some never get near the goal. The close-up is then for those that do.
_MOST_CONTENDERS = 10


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
    # The lower and the upper corner of the bounds, perhaps infinite. A slice has none.
    walls: Floats = field(default_factory=partial(np.empty, 0))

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
    cheap: CheapLoss, traces: Sequence[Trace], optimum: Floats | None, scaler: Scaler | None, walls: Floats
) -> tuple[Landscape, Landscape | None]:
    """The ground under the whole paths; and a close-up, if they spend nearly all their time in one spot."""
    saddle = passed_saddle(traces) if optimum is None else None
    paths = worth_showing(traces, saddle)
    calmest = int(np.argmin([trace.gradient_norm[-1] for trace in traces]))
    goal = next(point for point in (optimum, saddle, paths[calmest][-1]) if point is not None)
    plane, size = plane_for(cheap, paths, goal, scaler), len(goal)
    marked = plane.locate(np.empty((0, size)) if optimum is None else optimum[None])
    # Some ground beyond the goal shows that it lies in a hollow. A saddle shows only if it is seen whole.
    beyond = goal + (goal - paths[calmest][0]) * (0.6 if size == 1 else 0.2)
    points = plane.locate(np.vstack([*paths, goal, beyond]))
    if optimum is not None:
        # So does the ground beyond a run that came to rest short of it.
        rests = [
            each.parameters[-1] for each in traces if each.gradient_norm[-1] < 1e-4 * each.gradient_norm[0]
        ]
        points = np.vstack([points, *(plane.locate(rest + (rest - goal) / 2) for rest in rests)])
    if saddle is not None:
        points = np.vstack([points, 2 * plane.locate(saddle) - points])
    loss_on: LossOn = partial(_loss_on, cheap, plane)
    if not cheap.exact:
        loss_on = _anchored(cheap, plane, optimum, traces[calmest], frame_around(points))

    def landscape(frame: Floats, count: int) -> Landscape:
        mesh = mesh_on(frame, count) if cheap.costly or size == 1 else along_valley(loss_on, frame, count)
        found: dict[str, Any] = {
            "mesh": mesh,
            "loss": loss_on(mesh),
            "optimum": marked,
            "walls": walls[:, : size * (size <= 2)],
        }
        return Landscape(**vars(plane), **found, exact=cheap.exact)

    if plane.is_slice:
        points = np.vstack([points, breadth(loss_on, points)])
    if optimum is None and saddle is None and cheap.is_formula:
        points = np.vstack([points, basin(loss_on, frame_around(points), traces[calmest])])
    frame = frame_around(points, shares_units=plane.standardized or plane.is_slice or cheap.gradient is None)
    whole = landscape(frame, cheap.side * (3 - 2 * (size > 1)) if cheap.costly else _POINTS[plane.dimensions])
    # The plane of a slice and the loss of a sample are both too rough to be magnified.
    if size != 2 or cheap.costly or not cheap.exact or saddle is not None:
        return whole, None
    if len(paths) > _MOST_CONTENDERS:
        calmer = np.argsort([trace.gradient_norm[-1] for trace in traces])[: len(paths) // 2]
        # One long path stands for them: twice the way from the goal to each end, and once the other way.
        ends = np.array([paths[at][-1] for at in calmer])
        paths = [np.tile(np.vstack([2 * ends - goal, 2 * goal - ends]), (10, 1))]
    spot = close_frame(list(map(plane.locate, paths)), plane.locate(goal), frame)
    return whole, None if spot is None else landscape(spot, _CLOSE_POINTS)


def _loss_on(cheap: CheapLoss, plane: Plane, mesh: Floats) -> Floats:
    points = mesh.reshape(-1, plane.dimensions)
    parts = np.array_split(points, min(1 + len(points) * len(plane.origin) // 2**22, len(points) or 1))
    loss = np.concatenate([cheap.at(plane.origin + part @ plane.basis) for part in parts])
    return np.where(np.isfinite(loss), loss, np.nan).reshape(mesh.shape[:-1])


def _anchored(cheap: CheapLoss, plane: Plane, optimum: Floats | None, trace: Trace, frame: Floats) -> LossOn:
    """The loss of a sample, tilted and raised to agree with all the rows at the optimum, or else the end."""
    loss_on, nudges = partial(_loss_on, cheap, plane), 1e-3 * (frame[1] - frame[0])
    anchor = plane.locate(trace.parameters[-1] if optimum is None else optimum)
    slope = (loss_on(anchor + np.diag(nudges)) - loss_on(anchor - np.diag(nudges))) / (2 * nudges)
    if optimum is None and cheap.gradient:
        slope -= plane.basis @ cheap.gradient(trace.parameters[-1])
    level = trace.loss[-1] if optimum is None else trace.loss[0] - trace.gap[0]
    rise = np.nan_to_num(level - loss_on(anchor[None])[0])
    if not ((frame[0] <= anchor) & (anchor <= frame[1]) & np.isfinite(slope)).all():
        return loss_on  # the run diverged
    return lambda mesh: loss_on(mesh) - (mesh - anchor) @ slope + rise
