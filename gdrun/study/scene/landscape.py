"""The loss around the paths: along the one parameter, over the two, or on a plane through more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gdrun.arrays import Floats
from gdrun.study.history import History
from gdrun.study.scene.valley import along_valley
from gdrun.study.scene.view import (
    basin,
    breadth,
    close_frame,
    frame_around,
    mesh_on,
    principal_plane,
    worth_showing,
)
from gdrun.study.stage import Stage

# Dimensions -> points along each.
_POINTS = {1: 401, 2: 73}
_COSTLY_POINTS = {1: 61, 2: 21}
_CLOSE_POINTS = 49


@dataclass(frozen=True, eq=False)
class Landscape:
    # A point p of the landscape stands for the parameters `origin + p @ basis`.
    origin: Floats
    basis: Floats
    # How much of the paths' squared distance from `origin` lies in the plane: 1 for up to two parameters.
    share: float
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
        shapes = np.shape(self.basis), np.shape(self.loss), np.shape(self.optimum)[1:], len(grid)
        if shapes != ((dimensions, np.size(self.origin)), tuple(grid), (dimensions,), dimensions):
            raise ValueError("the arrays of the landscape do not fit together")

    @property
    def dimensions(self) -> int:
        return len(self.basis)

    @property
    def is_slice(self) -> bool:
        return len(self.origin) > self.dimensions

    @property
    def frame(self) -> Floats:
        """The lower and the upper corner."""
        points = self.mesh.reshape(-1, self.dimensions)
        return np.array([points.min(axis=0), points.max(axis=0)])

    def locate(self, parameters: Floats) -> Floats:
        """The point of the landscape that is nearest to each row of `parameters`."""
        with np.errstate(all="ignore"):
            return (parameters - self.origin) @ self.basis.T


def build_landscapes(
    stage: Stage, histories: Sequence[History], optimum: Floats | None
) -> tuple[Landscape, Landscape | None]:
    """The ground under the whole paths; and a close-up, if they spend nearly all their time in one spot."""
    paths = worth_showing(histories)
    size = paths[0].shape[1]
    origin, basis, share = np.zeros(size), np.eye(min(size, 2), size), 1.0
    calmest = int(np.argmin([history.gradient_norm[-1] for history in histories]))
    goal = paths[calmest][-1] if optimum is None else optimum
    if size > 2:
        origin, (basis, share) = goal, principal_plane(paths, goal)
    loss_at = (
        stage.loss_at
        if stage.exact or optimum is None
        else _anchored(stage, histories[calmest], optimum, basis)
    )

    def locate(*parameters: Floats) -> Floats:
        return (np.vstack(parameters) - origin) @ basis.T

    def loss_on(mesh: Floats) -> Floats:
        loss = loss_at(origin + mesh.reshape(-1, len(basis)) @ basis).reshape(mesh.shape[:-1])
        return np.where(np.isfinite(loss), loss, np.nan)

    def landscape(frame: Floats, count: int) -> Landscape:
        even = stage.costly or size == 1
        mesh = mesh_on(frame, count) if even else along_valley(loss_on, frame, count)
        marked = locate(np.empty((0, size)) if optimum is None else optimum)
        return Landscape(origin, basis, share, mesh, loss_on(mesh), stage.exact, marked)

    # Some ground beyond the goal shows that it lies in a hollow.
    points = locate(*paths, goal, goal + (goal - paths[calmest][0]) * (0.6 if size == 1 else 0.2))
    if size > 2:
        points = np.vstack([points, breadth(loss_on, points)])
    if optimum is None and stage.sample is None and not stage.costly:
        points = np.vstack([points, basin(loss_on, frame_around(points), histories[calmest])])
    frame = frame_around(points)
    whole = landscape(frame, (_COSTLY_POINTS if stage.costly else _POINTS)[len(basis)])
    # The plane of a slice and the loss of a sample are both too rough to be magnified.
    if size != 2 or stage.costly or not stage.exact:
        return whole, None
    spot = close_frame([locate(path) for path in paths], locate(goal), frame)
    return whole, None if spot is None else landscape(spot, _CLOSE_POINTS)


def _anchored(stage: Stage, history: History, optimum: Floats, basis: Floats) -> Callable[[Floats], Floats]:
    """The loss of a sample, tilted and raised so that its lowest point is that of all the rows."""
    nudge = 1e-5 * (np.abs(optimum).max() or 1)
    ahead, behind = stage.loss_at(optimum + nudge * basis), stage.loss_at(optimum - nudge * basis)
    slope = (ahead - behind) / (2 * nudge) @ basis
    rise = history.loss[0] - history.gap[0] - stage.loss_at(optimum[None])[0]
    return lambda points: stage.loss_at(points) - (points - optimum) @ slope + rise
