"""Bends a grid along a narrow valley, which an even grid would draw as a string of beads."""

import numpy as np

from gdrun.arrays import Floats
from gdrun.results.scene.view import LossOn, mesh_on

_PROBE_POINTS = 21
# A valley is narrow when its floor rises by less than this share of what its walls would across the frame.
_NARROW = 0.02


def along_valley(loss_on: LossOn, frame: Floats, count: int) -> Floats:
    """A (count, count, 2) mesh over `frame`: dense along a narrow valley if there is one, else even."""
    loss = loss_on(mesh_on(frame, _PROBE_POINTS))
    across_columns, across_rows = _floor(loss), _floor(loss.T)
    if len(across_columns) >= len(across_rows):
        unit = _bent(across_columns, count)
    else:
        unit = _bent(across_rows, count).transpose(1, 0, 2)[..., ::-1]
    mesh: Floats = frame[0] + unit * (frame[1] - frame[0])
    return mesh


def _floor(loss: Floats) -> Floats:
    """The lowest point of each column, in the unit square; none unless they trace a narrow, smooth valley."""
    last = len(loss) - 1
    row = np.argmin(np.nan_to_num(loss, nan=np.inf), axis=0)
    column = np.flatnonzero((row > 0) & (row < last))
    row = row[column]
    below, at, above = (loss[row + shift, column] for shift in (-1, 0, 1))
    # The vertex of the parabola through the three lowest points.
    curvature = below - 2 * at + above
    shift = (below - above) / (2 * curvature)
    depth = at - curvature * shift**2 / 2
    floor = np.column_stack([column, row + shift]) / last
    narrow = len(floor) >= 5 and np.ptp(depth) < _NARROW * np.median(curvature) / 2 * last**2
    smooth = narrow and np.abs(_course(floor, floor[:, 0]) - floor[:, 1]).max() < 0.5 / last
    return floor if smooth else floor[:0]


def _course(floor: Floats, x: Floats) -> Floats:
    return np.asarray(np.polyval(np.polyfit(floor[:, 0], floor[:, 1], 2), x), dtype=np.float64)


def _bent(floor: Floats, count: int) -> Floats:
    """A mesh on the unit square whose rows follow `floor` and crowd around it."""
    even = np.linspace(0, 1, count)
    x, y = np.meshgrid(even, even)
    if len(floor):
        middle, offset = _course(floor, even), 2 * y - 1
        reach = np.where(offset < 0, middle.max(), 1 - middle.min())
        y = np.clip(middle + reach * offset * np.abs(offset), 0, 1)
    return np.stack([x, y], axis=-1)
