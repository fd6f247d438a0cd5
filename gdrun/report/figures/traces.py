"""Thins a run's trace and draws it, the same way in every panel."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from mpl_toolkits.mplot3d.proj3d import proj_transform

from gdrun.arrays import Floats, Integers
from gdrun.report.figures import style
from gdrun.report.figures.scales import LogScale, Scale
from gdrun.report.figures.subject import Contender

_MOST_DOTS = 101


def telling_rows(*columns: Floats, most: int = 2000) -> Integers:
    """About `most` row numbers at most: the first, the last, and each column's extremes in every stretch.

    No spike is lost. Stretches are shortest at the start, so a logarithmic axis is served as well.
    """
    count = len(columns[0])
    if count <= most:
        return np.arange(count)
    each = most // (4 * len(columns))
    edges = np.union1d(np.geomspace(1, count, each).astype(int), np.linspace(0, count, each).astype(int))
    rows = {0, count - 1}
    for column in columns:
        for start, stop in pairwise(edges.tolist()):
            stretch = column[start:stop]
            rows.update((start + int(stretch.argmin()), start + int(stretch.argmax())))
    return np.array(sorted(rows))


def curve(x: Scale, y: Scale, time: Floats, values: Floats) -> Floats:
    """The positions of a trace, thinned: a row for each point."""
    rows = telling_rows(values)
    return placed(x, y, time[rows], values[rows])


def placed(x: Scale, y: Scale, time: Floats, values: Floats) -> Floats:
    points = np.column_stack([x.place(time), y.place(values)])
    # On a logarithmic axis the first step can span decades, over which a slope would claim progress.
    if isinstance(x, LogScale) and len(time) > 1 and (waited := x.place(time[1] / 2)) > points[0, 0] + 0.5:
        return np.insert(points, 1, (waited, points[0, 1]), axis=0)
    return points


class Course(NamedTuple):
    """What a panel shows of a line."""

    points: Floats
    # Whether its start and its end are in sight.
    starts: bool
    ends: bool
    # Whether its last point is where it leaves for good.
    leaves: bool = False


def until_lost(points: Floats, *scales: Scale, may_return: bool = False) -> Course:
    """A line that ends out of sight is cut where it first crosses the edge; with `may_return`, last."""
    low, high = np.array([(scale.low, scale.high) for scale in scales]).T
    inside = ((points >= low) & (points <= high)).all(axis=1)
    if inside[-1] or not inside.any():
        return Course(points, bool(inside[0]), bool(inside[-1]))
    gone = np.flatnonzero(inside[:-1] & ~inside[1:])[-1 if may_return else 0] + 1
    last, beyond = points[gone - 1], np.nan_to_num(points[gone])
    edge = np.clip(beyond, low, high)
    with np.errstate(all="ignore"):
        share = np.where(edge == beyond, 1, (edge - last) / (beyond - last)).min()
    crossing = np.clip(last + share * (beyond - last), low, high)
    # A last point on the very edge is the crossing, and an arrow needs two that differ.
    return Course(
        np.vstack([points[: gone - (share == 0 and gone > 1)], crossing]), bool(inside[0]), False, True
    )


class Arrow(FancyArrowPatch):
    """The head of a line that leaves the panel, in two dimensions or in three."""

    def __init__(self, course: Course, colour: str) -> None:
        self._ends = course.points[-2:]
        look: style.Look = {"arrowstyle": "-|>,head_length=0.8,head_width=0.4", "shrinkA": 0, "shrinkB": 0}
        look |= {"mutation_scale": rcParams["font.size"], "color": colour, "lw": 0, "zorder": 7}
        super().__init__(*self._ends[:, :2], **look, clip_on=False, in_layout=False)

    def do_3d_projection(self) -> float:
        axes: Any = self.axes
        x, y, _ = proj_transform(*self._ends.T, axes.M)
        self.set_positions((x[0], y[0]), (x[1], y[1]))
        return 0.0


def draw_trace(axes: Axes, contender: Contender, course: Course, dots: bool = True) -> None:
    """A contender's line, its start and its end; with `dots`, its first steps too."""
    points, is_flat = course.points, course.points.shape[1] == 2
    dotted = slice(min(_MOST_DOTS, len(points) - course.leaves))
    steps: style.Look = {"marker": "o", "markevery": dotted, "ms": contender.width + 1.6, "mew": 0}
    # A line that crosses its own extent again and again is drawn finer, or it would be a blot.
    crossings = np.nansum(np.abs(np.diff(points, axis=0)) / np.ptp(points, axis=0))
    line = style.vary(contender.line, lw=np.interp(crossings, [30, 200], [contender.width, 0.4]))
    # Nothing is clipped in three dimensions.
    axes.plot(
        *points[: None if is_flat or course.starts or course.ends else 0].T, **line, **steps if dots else {}
    )
    if course.ends:
        axes.plot(*points[-1:].T, **contender.end)
    if course.starts:
        axes.plot(*points[:1].T, **style.START, label="start")
    if course.leaves:
        axes.add_artist(Arrow(course, contender.colour))
        axes.plot(*points[:0].T, **style.LEAVING, label="goes on")


def draw_history(axes: Axes, contender: Contender, x: Scale, y: Scale, time: Floats, values: Floats) -> None:
    course = until_lost(curve(x, y, time, values), x, y, may_return=not contender.diverged)
    draw_trace(axes, contender, course, dots=len(course.points) <= 30)
