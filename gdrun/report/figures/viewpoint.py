"""Chooses where to stand in front of a 3-D figure. Angles are matplotlib's, in degrees."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from gdrun.arrays import Floats
from gdrun.report.figures.scales import Scale

# The sides of the box that holds a 3-D figure.
BOX = (1.0, 1.0, 0.68)
_AZIMUTHS = (-60, -120, -30, -150, 30, 150, 60, 120)
# Steep views look along a winding valley.
_VIEWS = (*product(_AZIMUTHS, (30, 48)), *product((-75, -105, -15, -165, 15, 165, 75, 105), (56,)))


def clearest_view(surface: Floats, paths: Sequence[Floats], scales: Sequence[Scale]) -> tuple[float, float]:
    """The azimuth and elevation from which the surface hides least of the paths, and of itself."""
    low, high = np.array([(scale.low, scale.high) for scale in scales]).T
    land = ((surface[::2, ::2].reshape(-1, 3) - low) / (high - low)) * BOX
    trail = np.vstack(
        [_evenly_along((path - low) / (high - low) * BOX, 40 // len(paths) + 2) for path in paths]
    )

    def fault(view: tuple[float, float]) -> float:
        seen_land, seen_trail = _project(land, *view), _project(trail, *view)
        hidden = 3 * _hidden(seen_trail, seen_land) + _hidden(seen_land[::7], seen_land)
        # A path shows best from the side, and heights from low down.
        return hidden - 0.3 * float(np.ptp(seen_trail[:, 0])) + 0.012 * view[1]

    return min(_VIEWS, key=fault)


def slope_view(x: Floats, y: Floats) -> tuple[float, float]:
    """The view of points (x₁, x₂, y) in which they rise to the right, and a little away from the eye."""
    rise = (y - y.mean()) @ ((x - x.mean(axis=0)) / np.ptp(x, axis=0))
    wanted = np.degrees(np.arctan2(rise[1], rise[0])) - 115
    return min(_AZIMUTHS, key=lambda azimuth: abs((azimuth - wanted + 180) % 360 - 180)), 22


def _evenly_along(path: Floats, count: int) -> Floats:
    travelled = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    stops = np.linspace(0, travelled[-1], count)
    return np.column_stack([np.interp(stops, travelled, column) for column in path.T])


def _project(points: Floats, azimuth: float, elevation: float) -> Floats:
    """Each point's place on the screen, rightwards and upwards, and how near its foot is to the eye."""
    turn, tilt = np.radians([azimuth, elevation])
    near = points[:, :2] @ [np.cos(turn), np.sin(turn)]
    right = points[:, :2] @ [-np.sin(turn), np.cos(turn)]
    return np.column_stack([right, points[:, 2] * np.cos(tilt) - near * np.sin(tilt), near])


def _hidden(points: Floats, land: Floats) -> float:
    """The share of `points` that have land in front of them and above them."""
    right, up, near = land.T[:, None, :] - points.T[:, :, None]
    return float(((np.abs(right) < 0.025) & (up > 0.02) & (near > 0.05)).any(axis=1).mean())
