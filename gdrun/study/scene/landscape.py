"""The loss around the paths: along the one parameter, over the two, or on a plane through more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gdrun.arrays import Floats
from gdrun.study.history import History
from gdrun.study.scene.view import basin, frame_around, mesh_on, principal_plane, worth_showing
from gdrun.study.stage import Stage

_CURVE_POINTS = 401
_GRID_POINTS = 73
_COSTLY_POINTS = {1: 61, 2: 21}


@dataclass(frozen=True, eq=False)
class Landscape:
    # A point p of the landscape stands for the parameters `origin + p @ basis`.
    origin: Floats
    basis: Floats
    # How much of the paths' squared distance from `origin` lies in the plane: 1 for up to two parameters.
    share: float
    # The points, (n, 1) or (n, n, 2). Columns are evenly spaced and upright; rows may bend along a valley.
    mesh: Floats
    # NaN where the loss is not finite.
    loss: Floats
    # False when the loss was estimated from some of the rows.
    exact: bool
    # One point, or none if the optimum is unknown.
    optimum: Floats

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


def build_landscape(stage: Stage, histories: Sequence[History], optimum: Floats | None) -> Landscape:
    paths = [worth_showing(history) for history in histories]
    size = paths[0].shape[1]
    origin, basis, share = np.zeros(size), np.eye(min(size, 2), size), 1.0
    calmest = int(np.argmin([history.gradient_norm[-1] for history in histories]))
    goal = paths[calmest][-1] if optimum is None else optimum
    if size > 2:
        origin, (basis, share) = goal, principal_plane(paths, goal)

    def loss_on(mesh: Floats) -> Floats:
        loss = stage.loss_at(origin + mesh.reshape(-1, len(basis)) @ basis).reshape(mesh.shape[:-1])
        return np.where(np.isfinite(loss), loss, np.nan)

    # Some ground beyond the goal shows that it lies in a hollow.
    beyond = goal + (goal - paths[calmest][0]) * (0.6 if size == 1 else 0.2)
    points = (np.vstack([*paths, goal, beyond]) - origin) @ basis.T
    if optimum is None and stage.sample is None and not stage.costly:
        points = np.vstack([points, basin(loss_on, frame_around(points), histories[calmest])])
    mesh = _mesh(loss_on, frame_around(points), stage.costly)
    marked = np.empty((0, size)) if optimum is None else optimum[None]
    return Landscape(origin, basis, share, mesh, loss_on(mesh), stage.exact, (marked - origin) @ basis.T)


def _mesh(loss_on: Callable[[Floats], Floats], frame: Floats, costly: bool) -> Floats:
    dimensions = frame.shape[1]
    if costly:
        return mesh_on(frame, _COSTLY_POINTS[dimensions])
    return mesh_on(frame, _CURVE_POINTS if dimensions == 1 else _GRID_POINTS)
