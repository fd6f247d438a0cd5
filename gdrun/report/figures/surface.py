"""The path in three dimensions, (θ₁, θ₂, loss), over the surface of the loss."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, PowerNorm

from gdrun.arrays import Floats
from gdrun.report.figures import style
from gdrun.report.figures.landscape import LandscapePlot
from gdrun.report.figures.scales import Scale, compressed_scale, linear_scale
from gdrun.report.figures.sheet import Sheet
from gdrun.report.figures.subject import Subject
from gdrun.report.figures.traces import draw_trace, until_lost
from gdrun.report.figures.viewpoint import clearest_view

# The colours of the contours, deepened so that the shape reads against a white page.
_RELIEF = LinearSegmentedColormap.from_list("relief", ["#fdf6d8", "#d5e3dc", "#a3bbd0", "#7790b0"])
_FACETS = 36
# Walls that rise this many times higher than any path would leave the paths flat on the floor.
_TOWERING = 5.0


def paint_surface(subject: Subject, sheet: Sheet) -> None:
    plot = LandscapePlot(subject)
    afloat = " Paths are at their true loss, so they may leave the slice." * plot.landscape.is_slice
    heading = subject.heading("path on the surface", plot.remark() + afloat)
    scales = plot.x, plot.y, (z := _height_scale(plot))
    surface = np.dstack([plot.landscape.mesh, z.place(plot.loss)])
    step = max(1, (len(surface) - 1) // _FACETS)
    surface = surface[::step, ::step]
    routes = [plot.route(contender) for contender in subject.contenders]
    paths = [until_lost(np.column_stack([each[:, :2], z.place(each[:, 2])]), *scales) for each in routes]
    sheet.arrange(heading, subject.keys("path"), (7.8, 5.4))
    axes = sheet.space(scales, *clearest_view(surface, [path.points for path in paths], scales))
    if np.isfinite(surface[..., 2]).any():
        _draw_surface(axes, surface, subject.sign > 0)
    for contender, path in zip(subject.contenders, paths, strict=True):
        draw_trace(axes, contender, path)
    for *point, loss in plot.optimum:
        axes.plot(*point, z.place([loss]), **style.OPTIMUM, label=subject.optimum_name)


def _height_scale(plot: LandscapePlot) -> Scale:
    name, sign = plot.subject.loss_name, plot.subject.sign
    visited = plot.visited_losses()
    losses = np.concatenate([plot.loss[np.isfinite(plot.loss)], visited])
    best = sign * np.min(sign * losses)
    climb = np.abs(visited - best).max()
    # Compressed walls curve outwards, and a bowl or a hill would no longer look like one.
    run = plot.subject.summary
    is_hill = sign < 0 and run["optimum"] and run["optimum"]["parameters"]
    is_bowl = is_hill or run["analysis"]["convex"] or run["problem"]["kind"] == "linear"
    if is_bowl or not 0 < _TOWERING * climb < np.ptp(losses):
        return linear_scale(name, losses)
    return compressed_scale(name, losses, best, climb)


def _draw_surface(axes: Any, surface: Floats, hollow: bool) -> None:
    x, y, z = np.moveaxis(surface, -1, 0)
    # Most shades go to the best losses, as on the contours.
    colours, norm = (_RELIEF, PowerNorm(0.6)) if hollow else (_RELIEF.reversed(), PowerNorm(1.6))
    axes.plot_surface(x, y, z, rstride=1, cstride=1, cmap=colours, norm=norm, edgecolor="#6b7f9650", lw=0.25)
