"""The line or plane through the parameter space on which a landscape lies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.scaling import Scaler
from gdrun.results.scene.cheap_loss import CheapLoss
from gdrun.results.scene.view import spread_rows

_MOST_ROWS = 300
_MOST_WEIGHED_PARAMETERS = 200


@dataclass(frozen=True, eq=False)
class Plane:
    # A point p stands for the parameters `origin + p @ basis`.
    origin: Floats
    basis: Floats
    # Parameters θ are shown at the point `(θ − origin) @ projection.T`.
    projection: Floats
    # How much of the paths' squared distance from `origin` lies in the plane: 1 for up to two parameters.
    share: float
    # Whether its points are parameters of the standardized features.
    standardized: bool = field(default=False, kw_only=True)

    @property
    def dimensions(self) -> int:
        return len(self.basis)

    @property
    def is_slice(self) -> bool:
        return len(self.origin) > self.dimensions

    def locate(self, parameters: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return (parameters - self.origin) @ self.projection.T


def plane_for(cheap: CheapLoss, paths: Sequence[Floats], goal: Floats, scaler: Scaler | None) -> Plane:
    """With a `scaler`, it is laid out in the space that was descended."""
    if scaler is None:
        return _plane(paths, goal, partial(_units, cheap, goal))
    plane = _plane(list(map(scaler.from_original, paths)), scaler.from_original(goal), np.ones_like)
    origin, basis = scaler.to_original(plane.origin), replace(scaler, offset=0.0).to_original(plane.basis)
    projection = scaler.slopes_to_original(plane.projection)
    return Plane(origin, basis, projection, plane.share, standardized=True)


def _plane(paths: Sequence[Floats], goal: Floats, units_for: Callable[[Floats], Floats]) -> Plane:
    """One or two parameters are the axes; more get the plane through `goal` that holds most of the paths."""
    size = len(goal)
    axes = np.eye(min(size, 2), size)
    if size <= 2:
        return Plane(np.zeros(size), axes, axes, 1.0)
    most = max(20, _MOST_ROWS // len(paths))
    offsets = np.vstack([path[spread_rows(len(path), most)] - goal for path in paths])
    if not offsets.any():
        return Plane(goal, axes, axes, 1.0)
    units = units_for(np.abs(offsets).max(axis=0))
    # The row of zeros makes sure of a second direction.
    offsets = np.vstack([offsets / units, np.zeros(size)])
    _, sizes, directions = np.linalg.svd(offsets / np.abs(offsets).max(), full_matrices=False)
    # The first run starts at the upper left, whichever signs the decomposition chose.
    axes = directions[:2] * np.where(directions[:2] @ offsets[0] * [-1, 1] < 0, -1, 1)[:, None]
    return Plane(goal, axes * units, axes / units, float(np.sum(sizes[:2] ** 2) / np.sum(sizes**2)))


def _units(cheap: CheapLoss, goal: Floats, reach: Floats) -> Floats:
    """For each parameter a move that changes the loss about equally, the largest being 1.

    In the user's units, a slice would follow the parameters that are large rather than those that matter.
    """
    if len(goal) > _MOST_WEIGHED_PARAMETERS:
        return np.ones(len(goal))
    losses = cheap.at(np.vstack([goal, goal + np.diag(reach)]))
    units = reach / np.sqrt(np.abs(losses[1:] - losses[0]))
    known = np.isfinite(units) & (units > 0)
    if not known.any():
        return np.ones(len(goal))
    return np.where(known, units / units[known].max(), 1).clip(min=1e-12)
