"""Draws a quantity against time, the same way in every panel."""

import numpy as np
from matplotlib.axes import Axes

from gdrun.arrays import Floats
from gdrun.report.figures import style
from gdrun.report.figures.scales import LogScale, Scale
from gdrun.report.figures.subject import Contender
from gdrun.report.figures.thinning import telling_rows

_MOST_DOTS = 101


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


def draw_trace(axes: Axes, contender: Contender, points: Floats, dots: bool = False) -> None:
    """A contender's line and its end; with `dots`, its first steps too."""
    steps: style.Look = {"marker": "o", "markevery": slice(_MOST_DOTS), "ms": contender.width + 2, "mew": 0}
    # A line that crosses its own extent again and again is drawn finer, or it would be a blot.
    crossings = np.nansum(np.abs(np.diff(points, axis=0)) / np.ptp(points, axis=0))
    line = style.vary(contender.line, lw=np.interp(crossings, [30, 200], [contender.width, 0.4]))
    axes.plot(*points.T, **line, **(steps if dots else {}))
    axes.plot(*points[-1:].T, **contender.end)
