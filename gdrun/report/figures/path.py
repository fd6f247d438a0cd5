"""The path over the contours of the loss; with one parameter, along its curve."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from gdrun.report.figures import style
from gdrun.report.figures.landscape import LandscapePlot
from gdrun.report.figures.scales import NamedScale, distinct_labels
from gdrun.report.figures.sheet import Sheet
from gdrun.report.figures.subject import Subject
from gdrun.report.figures.traces import draw_trace
from gdrun.results.scene.view import ASPECT

_OUTLINE: style.Look = {"color": style.INK, "lw": 0.8, "zorder": 4}


def paint_path(subject: Subject, figure: Figure) -> None:
    plot, closeup = LandscapePlot(subject), subject.scene.closeup
    title = f"path on the {'curve' if plot.is_curve else 'contours'}"
    heading = subject.heading(title, plot.remark())
    if closeup:
        sheet = Sheet(figure, heading, plot.keys(), (5.4, 4.1), (1, 2))
        axes = landscape_panel(sheet, plot)
        axes.plot(*closeup.frame[[[0, 1, 1, 0, 0], [0, 0, 1, 1, 0]], [[0], [1]]], **_OUTLINE)
        _add_closeup(sheet, LandscapePlot(subject, closeup))
    else:
        sheet = Sheet(figure, heading, plot.keys(), (7.8, 4.4) if plot.is_curve else (8.0, 5.0))
        axes = landscape_panel(sheet, plot)
        if not plot.is_curve and len(plot.levels):
            _add_colour_bar(sheet, axes, plot)
    for contender in subject.contenders:
        draw_trace(axes, contender, plot.visible_route(contender)[1], dots=True)


def _add_closeup(sheet: Sheet, plot: LandscapePlot) -> None:
    axes = landscape_panel(sheet, plot, 1)
    axes.set_title("the boxed spot, magnified", size=10, color=style.MUTED, pad=4)
    axes.spines[:].set(visible=True, color=style.INK)
    for contender in plot.subject.contenders:
        if not contender.diverged:
            draw_trace(axes, contender, plot.route(contender)[1][:, :2], dots=True)
    # Marks may overhang a panel's edge, but here some lie far outside it.
    for line in axes.lines:
        line.set_clip_on(True)


def landscape_panel(sheet: Sheet, plot: LandscapePlot, index: int = 0) -> Axes:
    """The landscape with the starts and the optimum, but no paths yet."""
    axes = sheet.panel(plot.x, plot.y, index)
    axes.set_box_aspect(None if plot.is_curve else 1 / ASPECT)
    coordinates = np.moveaxis(plot.landscape.mesh, -1, 0)
    if plot.is_curve:
        heights = plot.y.place(plot.loss)
        axes.fill_between(coordinates[0], heights, plot.y.low, color=style.LANDSCAPE(0.5), alpha=0.6, lw=0)
        axes.plot(coordinates[0], heights, color=style.CONTOUR, lw=2)
    elif len(plot.levels):
        bands = axes.contourf(*coordinates, plot.loss, plot.levels, colors=plot.band_colours)
        bands.set(edgecolor=style.CONTOUR, linewidth=0.35, antialiased=True)
    axes.plot(*plot.optimum.T[:2], **style.OPTIMUM)
    for contender in plot.subject.contenders:
        trace = contender.run.trace
        start = [*plot.landscape.locate(trace.parameters[0]), trace.loss[0]]
        axes.plot(*start[:2], **style.START)
    return axes


def _add_colour_bar(sheet: Sheet, axes: Axes, plot: LandscapePlot) -> None:
    bands = len(plot.levels) - 1
    # The outer edges are no contours, only the extremes of the frame.
    names = tuple(distinct_labels(plot.levels[1:-1].tolist(), least_digits=4))
    scale = NamedScale(plot.subject.loss_name, -1, bands - 1, names=names)
    sheet.colour_bar(axes, scale, ListedColormap(plot.band_colours))
