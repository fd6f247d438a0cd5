"""Thins a run's trace and draws it, the same way in every panel."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes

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
    points = np.column_stack([x.place(time[rows]), y.place(values[rows])])
    # On a logarithmic axis the first step can span decades, over which a slope would claim progress.
    if isinstance(x, LogScale) and len(rows) > 1 and (waited := x.place(time[1] / 2)) > points[0, 0] + 0.5:
        return np.insert(points, 1, (waited, points[0, 1]), axis=0)
    return points


def until_lost(points: Floats, *scales: Scale) -> Floats:
    """All the points; or, if they end out of sight, those up to where the line first crosses the edge."""
    low, high = np.array([(scale.low, scale.high) for scale in scales]).T
    inside = ((points >= low) & (points <= high)).all(axis=1)
    if inside[-1]:
        return points
    gone = int(np.argmin(inside))
    last, beyond = points[max(gone - 1, 0)], np.nan_to_num(points[gone])
    edge = np.clip(beyond, low, high)
    with np.errstate(all="ignore"):
        share = np.where(edge == beyond, 1, (edge - last) / (beyond - last)).min()
    crossing = last + share * (beyond - last) if gone else edge
    return np.vstack([points[:gone], np.clip(crossing, low, high)])


def draw_trace(axes: Axes, contender: Contender, points: Floats, dots: bool = True) -> None:
    """A contender's line, its start and its end; with `dots`, its first steps too."""
    steps: style.Look = {"marker": "o", "markevery": slice(_MOST_DOTS), "ms": contender.width + 2, "mew": 0}
    # A line that crosses its own extent again and again is drawn finer, or it would be a blot.
    crossings = np.nansum(np.abs(np.diff(points, axis=0)) / np.ptp(points, axis=0))
    line = style.vary(contender.line, lw=np.interp(crossings, [30, 200], [contender.width, 0.4]))
    axes.plot(*points.T, **line, **(steps if dots else {}))
    axes.plot(*points[-1:].T, **contender.end)
    axes.plot(*points[:1].T, **style.START, label="start")


def draw_history(axes: Axes, contender: Contender, x: Scale, y: Scale, time: Floats, values: Floats) -> None:
    points = until_lost(curve(x, y, time, values), x, y)
    draw_trace(axes, contender, points, dots=len(points) <= 30)
