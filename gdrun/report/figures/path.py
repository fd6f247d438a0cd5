"""The path over the contours of the loss; with one parameter, along its curve."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from gdrun.report.figures import style
from gdrun.report.figures.landscape import LandscapePlot, outline
from gdrun.report.figures.scales import NamedScale, distinct_labels
from gdrun.report.figures.sheet import Sheet
from gdrun.report.figures.subject import Subject
from gdrun.report.figures.traces import draw_trace

_OUTLINE: style.Look = {"color": style.INK, "lw": 0.8, "zorder": 4}


def paint_path(subject: Subject, sheet: Sheet) -> None:
    plot, options = LandscapePlot(subject, options=sheet.options), sheet.options
    closeup = None if sheet.is_small or options.xlim or options.ylim else subject.scene.closeup
    title = f"path on the {'curve' if plot.is_curve else 'contours'}"
    cell = (5.4, 4.1) if closeup else (7.8, 4.4) if plot.is_curve else (8.0, 4.5)
    sheet.arrange(subject.heading(title, plot.remark()), subject.keys("path"), cell, (1, 2 if closeup else 1))
    axes = sheet.panel(plot.x, plot.y)
    for contender in subject.contenders:
        draw_trace(axes, contender, plot.course(contender))
    plot.draw(axes)
    if closeup:
        # A smaller box would be hidden by the marks inside it.
        sides = np.maximum(np.ptp(closeup.frame, axis=0), 0.06 * np.ptp(plot.landscape.frame, axis=0))
        axes.plot(*outline(closeup.frame.mean(axis=0) + np.outer([-0.5, 0.5], sides)).T, **_OUTLINE)
        _add_closeup(sheet, LandscapePlot(subject, closeup))
    elif not plot.is_curve and len(plot.levels):
        _add_colour_bar(sheet, axes, plot)


def _add_closeup(sheet: Sheet, plot: LandscapePlot) -> None:
    axes = sheet.panel(plot.x, plot.y, 1)
    plot.draw(axes)
    axes.set_title("the boxed spot, magnified", size="small", color=style.MUTED, pad=4)
    axes.spines[:].set(visible=True, color=style.INK)
    for contender in plot.subject.contenders:
        if not contender.diverged:
            draw_trace(axes, contender, plot.course(contender))


def _add_colour_bar(sheet: Sheet, axes: Axes, plot: LandscapePlot) -> None:
    bands = len(plot.levels) - 1
    # The outer edges are no contours, only the extremes of the frame.
    names = tuple(distinct_labels(plot.levels[1:-1].tolist(), least_digits=4))
    scale = NamedScale(plot.subject.loss_name, -1, bands - 1, names=names)
    sheet.colour_bar(axes, scale, ListedColormap(plot.band_colours))
