"""Lays a figure out: a heading, a grid of panels, and under them the legend, where it hides no data.

Sizes are in inches and are worked out from the labels, at a fraction of the cost of matplotlib's layouts.
"""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gdrun.report.figures import style
from gdrun.report.figures.lettering import width
from gdrun.report.figures.scales import NamedScale, Scale, Ticks
from gdrun.report.figures.viewpoint import BOX

_EDGE = 0.2
_LETTER = 0.088
_LINE = 0.22
_UNDER_PANEL = 0.62
_BAR = 1.25


class Heading(NamedTuple):
    title: str
    remark: str = ""
    footnote: str = ""


class Key(NamedTuple):
    label: str
    look: style.Look


class Box(NamedTuple):
    left: float
    bottom: float
    width: float
    height: float


class Sheet:
    def __init__(
        self,
        figure: Figure,
        heading: Heading,
        keys: Sequence[Key],
        cell: tuple[float, float],
        grid: tuple[int, int] = (1, 1),
    ) -> None:
        """`cell` is the width and height of a panel with its labels; `grid` counts rows and columns."""
        self.figure, self._cell, (self._rows, self._columns) = figure, cell, grid
        across = cell[0] * self._columns + _EDGE
        remark = textwrap.wrap(
            heading.remark, int((across - 2 * _EDGE) / 0.078), max_lines=3, placeholder=" …"
        )
        columns = _legend_columns(keys, across - 2 * _EDGE)
        foot = 0.1 + _LINE * bool(heading.footnote)
        self._floor = foot + (0.08 + _LINE * math.ceil(len(keys) / columns) if keys else 0)
        height = self._floor + cell[1] * self._rows + 0.45 + 0.19 * len(remark)
        figure.set_size_inches(across, height)
        self._write(heading.title, height - 0.36, size=14)
        for at, line in enumerate(remark):
            self._write(line, height - 0.6 - 0.19 * at, size=10, color=style.MUTED)
        self._write(heading.footnote, 0.12, size=8, color=style.MUTED)
        if keys:
            handles = [Line2D([], [], **key.look) for key in keys]
            place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, foot / height)}
            legend = figure.legend(handles, [""] * len(keys), ncols=columns, **place)
            # Before matplotlib 3.10, a legend drops a label that it is given with a leading underscore.
            for text, key in zip(legend.get_texts(), keys, strict=True):
                text.set_text(key.label)

    def _write(self, text: str, height: float, **look: Any) -> None:
        across, tall = self.figure.get_size_inches()
        self.figure.text(_EDGE / across, height / tall, text, **look)

    def _add(self, box: Box, **options: Any) -> Axes:
        across, tall = self.figure.get_size_inches()
        share = (box.left / across, box.bottom / tall, box.width / across, box.height / tall)
        return self.figure.add_axes(share, **options)

    def _box(self, index: int) -> Box:
        row, column = divmod(index, self._columns)
        return Box(column * self._cell[0], self._floor + (self._rows - 1 - row) * self._cell[1], *self._cell)

    def panel(self, x: Scale, y: Scale, index: int = 0, *, bar: bool = False, aspect: float = 0) -> Axes:
        """The panel in cell `index`, counted row by row. With `bar` it leaves room for a colour bar."""
        cell = self._box(index)
        height = cell.height - _UNDER_PANEL - 0.15
        y_ticks = y.ticks(max(3, int(height / (0.25 if isinstance(y, NamedScale) else 0.5))))
        left = 0.5 + _LETTER * max(_widest(y_ticks), 5)
        across = cell.width - left - 0.1 - _BAR * bar
        if aspect:
            across = min(across, height * aspect)
            height = across / aspect
        axes = self._add(Box(cell.left + left, cell.bottom + _UNDER_PANEL, across, height))
        axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high))
        x_ticks = _ticks_that_fit(x, across)
        label_axis(axes.xaxis, x.label, x_ticks)
        label_axis(axes.yaxis, y.label, y_ticks)
        axes.xaxis.set_label_coords(
            0.5, -(0.45 if any("\n" in text for _, text in x_ticks) else 0.32) / height
        )
        axes.yaxis.set_label_coords(-(0.2 + _LETTER * _widest(y_ticks)) / across, 0.5)
        return axes

    def colour_bar(self, beside: Axes, scale: Scale, colours: Colormap, steps: int) -> None:
        """A strip of `steps` colours along `scale`."""
        box = beside.get_position().transformed(self.figure.transFigure - self.figure.dpi_scale_trans)
        axes = self._add(Box(box.x1 + 0.15, box.y0, 0.15, box.height), frameon=False, xticks=[])
        edges = [scale.low + (scale.high - scale.low) * step / steps for step in range(steps + 1)]
        axes.pcolormesh([0, 1], edges, [[step] for step in range(steps)], cmap=colours)
        axes.yaxis.tick_right()
        axes.yaxis.set_label_position("right")
        label_axis(axes.yaxis, scale.label, scale.ticks(8))
        axes.set_ylim(scale.low, scale.high)

    def space(self, scales: Sequence[Scale], azimuth: float, elevation: float) -> Any:
        """A 3-D panel that fills the sheet. What is added to it later is drawn on top."""
        left, bottom, across, height = self._box(0)
        box = Box(left + _EDGE / 2, bottom + 0.15, across, height + 0.05)
        axes: Any = self._add(box, projection="3d", computed_zorder=False, facecolor="none")
        axes.view_init(elevation, azimuth)
        axes.set_box_aspect(BOX, zoom=1.08 - 0.004 * max(elevation - 22, 0))
        for name, scale in zip("xyz", scales, strict=True):
            axis, ticks = getattr(axes, f"{name}axis"), scale.ticks(5)
            label_axis(axis, scale.label, ticks)
            axis.labelpad = 4 + (2.5 if name == "z" else 1.5) * _widest(ticks)
            axis.set_tick_params(pad=_widest(ticks) * (1.2 if name == "z" else 0.3))
            axis.set_pane_color("#fafbfc")
            axes.set(**{f"{name}lim": (scale.low, scale.high)})
        # Left to itself, a label on the left would be upside down.
        axes.zaxis.set_rotate_label(False)
        axes.zaxis.label.set_rotation(90 if width(scales[2].label) > 4 else 0)
        return axes


def label_axis(axis: Axis, label: str, ticks: Ticks) -> None:
    axis.set_ticks([position for position, _ in ticks], [text for _, text in ticks])
    axis.set_label_text(label)


def _widest(ticks: Ticks) -> int:
    return max((width(text) for _, text in ticks), default=0)


def _ticks_that_fit(scale: Scale, across: float) -> Ticks:
    """Numbers are thinned out. Names first try two lines, since one cannot be guessed from its neighbours."""
    named = isinstance(scale, NamedScale)
    for most in range(20 if named else max(3, int(across / 0.7)), 0, -1):
        ticks = scale.ticks(most)
        needed = len(ticks) * (_LETTER * _widest(ticks) + 0.12)
        if needed <= across:
            break
        if isinstance(scale, NamedScale) and len(ticks) == len(scale.names) and needed <= 2 * across:
            return [(at, "\n" * (index % 2) + text) for index, (at, text) in enumerate(ticks)]
    return ticks


def _legend_columns(keys: Sequence[Key], across: float) -> int:
    """The most that fit, when filled from top to bottom as matplotlib does."""
    widths = [0.62 + 0.08 * width(key.label) for key in keys]
    for columns in range(len(keys), 1, -1):
        rows, longer = divmod(len(keys), columns)
        starts = [column * rows + min(column, longer) for column in range(columns + 1)]
        if sum(max(widths[starts[at] : starts[at + 1]]) for at in range(columns)) <= across:
            return math.ceil(len(keys) / math.ceil(len(keys) / columns))
    return 1
