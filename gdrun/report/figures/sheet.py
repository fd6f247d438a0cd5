"""What every figure has: a heading, a grid of panels, and under them the legend, where it hides no data."""

import math
import textwrap
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple, cast

from matplotlib import rcParams
from matplotlib.artist import getp
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import Locator
from rich.cells import cell_len

from gdrun.report.figures import style
from gdrun.report.figures.lettering import legible
from gdrun.report.figures.options import PlotOptions
from gdrun.report.figures.scales import NamedScale, Scale, Ticks
from gdrun.report.figures.viewpoint import BOX

_MOST_LEGEND_COLUMNS = 12
MOST_RUN_PANELS = 6
# In inches. At this width the lettering can be read on a phone, and from the back of a room.
NARROW = 5.3


class Heading(NamedTuple):
    title: str
    remark: str = ""
    footnote: str = ""


class Key(NamedTuple):
    label: str
    look: style.Look


class Layout(ConstrainedLayoutEngine):
    """Ticks follow a panel's size, and its margins follow the ticks. The margins have the last word."""

    is_settled = False

    def execute(self, fig: Figure) -> Any:
        self.is_settled = False
        grids = super().execute(fig)
        self.is_settled = True
        return grids


class Sheet:
    """A painter calls `arrange`, then draws on panels. Marks that it draws with a `label` join the legend."""

    def __init__(self, figure: Figure, options: PlotOptions | None = None, stacks: bool = False) -> None:
        """With `stacks`, panels go under one another, so that the figure can be read on a phone."""
        figure.set_layout_engine(Layout())
        self._figure, self.options, self._stacks = figure, options or PlotOptions(), stacks
        self._points: float = rcParams["font.size"]
        # A figure makes room for one thing above and one below, so the other two belong to a subfigure.
        self._body: Any = figure.add_subfigure(figure.add_gridspec()[0], facecolor="none")

    @property
    def is_small(self) -> bool:
        """Whether the user's size has room for one panel only."""
        return bool(self.options.size and self.options.size[0] < 6)

    def arrange(
        self, heading: Heading, keys: Sequence[Key], cell: tuple[float, float], grid: tuple[int, int] = (1, 1)
    ) -> None:
        """`keys` lead the legend; `cell` is a panel's inches with its labels; `grid` is rows and columns.

        A single column keeps the shape of `cell` at the width `NARROW`.
        """
        if self._stacks and (count := grid[0] * grid[1]) > 1:
            grid = grid_for(count)[::-1]
        width = NARROW if grid[1] == 1 or self._stacks else cell[0] * grid[1] + 0.2
        height = max(cell[1] * min(1, 1.1 * width / grid[1] / cell[0]), 2.3)
        self._keys, self._grid = keys, self._body.add_gridspec(*grid)
        self._figure.set_size_inches(self.options.size or (width, height * grid[0]))
        if self.options.title is not None:
            heading = Heading(legible(self.options.title, heading.title, 200), "", heading.footnote)
        left: style.Look = {"x": 0.02, "ha": "left"}
        if heading.title:
            self._figure.suptitle(self._wrapped(heading.title, 1.2), **left)
        # A size is given for a paper, where the caption says the rest.
        if heading.remark and not self.options.size:
            remark = self._wrapped(heading.remark, style.SMALL)
            self._body.suptitle(remark, size=style.SMALL * self._points, color=style.MUTED, **left)
        if heading.footnote:
            footnote = self._wrapped(heading.footnote, 0.8)
            self._figure.supxlabel(footnote, size=0.8 * self._points, color=style.MUTED, **left)

    def _wrapped(self, text: str, size: float) -> str:
        # Matplotlib's own wrapping reads what is between two $ as mathematics, whatever the settings.
        letters = self._figure.get_figwidth() * 120 / (size * self._points) * len(text) / cell_len(text)
        return textwrap.fill(text, max(int(letters), 4), max_lines=4, placeholder=" …")

    def finish(self) -> None:
        """Add the legend, in the fewest rows that fit, and make room for all that is written."""
        figure, body = self._figure, self._body
        marks = {line.get_label(): line for line in figure.axes[0].get_legend_handles_labels()[0]}
        keys = [Line2D([], [], label=key.label, **key.look) for key in self._keys]
        handles, shrink = [*keys, *marks.values()], min(self._points / style.FONT_SIZE, 1)
        for line in (*keys, *(line for axes in figure.axes for line in axes.lines)) if shrink < 1 else ():
            line.set(**{size: shrink * getp(line, size) for size in ("ms", "mew", "lw")})
        labels = [handle.get_label() for handle in handles]
        counts = {math.ceil(len(handles) / rows) for rows in range(1, len(handles) + 1)}
        for columns in sorted((count for count in counts if count <= _MOST_LEGEND_COLUMNS), reverse=True):
            body.legends.clear()
            legend = body.legend(handles, labels, ncols=columns, loc="outside lower center")
            if legend.get_window_extent().width < 0.97 * body.bbox.width:
                break
        written = (*figure.texts, *body.texts, *body.legends)
        inches = sum(each.get_window_extent().height / figure.dpi + 0.16 for each in written)
        figure.set_figheight(figure.get_figheight() + (0 if self.options.size else inches))

    def panel(self, x: Scale, y: Scale, index: int = 0) -> Axes:
        """The panel in cell `index`, counted row by row."""
        return with_scales(self._body.add_subplot(self._grid[index]), x, y)

    def colour_bar(self, beside: Axes, scale: Scale, colours: Colormap) -> None:
        shades = ScalarMappable(Normalize(scale.low, scale.high), colours)
        # As an inset it keeps the height of a panel whose shape is fixed.
        bar = self._body.colorbar(shades, cax=beside.inset_axes((1.025, 0, 0.03, 1)))
        bar.outline.set_visible(False)
        _label(bar.ax.yaxis, scale)

    def space(self, scales: Sequence[Scale], azimuth: float, elevation: float) -> Any:
        """A 3-D panel that fills the sheet. What is added to it later is drawn on top."""
        # The layout places only the cell: matplotlib mismeasures 3-D axes until they have been drawn.
        cell = self._body.add_subfigure(self._grid[0], facecolor="none")
        # Matplotlib puts the upright axis on the left or on the right, and its labels need the room.
        box = (-0.07 if azimuth % 180 > 90 else 0.07, 0.06, 1, 0.94)
        axes = cell.add_axes(box, projection="3d", computed_zorder=False, facecolor="none")
        axes.view_init(elevation, azimuth)
        axes.set_box_aspect(BOX, zoom=1.03 - 0.004 * max(elevation - 22, 0))
        for name, scale in zip("xyz", scales, strict=True):
            axis, ticks = getattr(axes, f"{name}axis"), scale.ticks(4)
            axis.set_ticks([at for at, _ in ticks], [text for _, text in ticks])
            # In three dimensions, matplotlib does not move a label clear of its ticks.
            widest, slack = _widest(ticks), 1.8 * (self._points - style.FONT_SIZE)
            axis.labelpad = 4 + slack + (2.5 if name == "z" else 1.5) * widest
            axis.set_tick_params(pad=slack / 2 + widest * (1.2 if name == "z" else 0.3))
            axis.set_pane_color("#fafbfc")
            axes.set(**{f"{name}lim": (scale.low, scale.high), f"{name}label": scale.label})
        # Left to itself, a label on the left would be upside down.
        axes.zaxis.set_rotate_label(False)
        axes.zaxis.label.set_rotation(90 if cell_len(scales[2].label) > 4 else 0)
        return axes


def grid_for(count: int) -> tuple[int, int]:
    """The rows and columns for so many panels."""
    return (1, count) if count <= 3 else (2, math.ceil(count / 2))


def with_scales(axes: Axes, x: Scale, y: Scale) -> Axes:
    axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high))
    _label(axes.xaxis, x)
    _label(axes.yaxis, y)
    return axes


class _Fitting(Locator):
    """The ticks of a scale: as many as the layout leaves room for."""

    def __init__(self, axis: Axis, scale: Scale) -> None:
        self._fitted = cache(partial(_ticks_across if isinstance(axis, XAxis) else _ticks_up, scale))
        self._axis, self._space = axis, axis.get_tick_space()
        self._layout: Any = cast(Figure, axis.get_figure(root=True)).get_layout_engine()

    def labels(self) -> dict[float, str]:
        if not self._layout.is_settled:
            self._space = self._axis.get_tick_space()
        return dict(self._fitted(self._space))

    def __call__(self) -> list[float]:
        return list(self.labels())


def _label(axis: Axis, scale: Scale) -> None:
    axis.set_major_locator(ticks := _Fitting(axis, scale))
    axis.set_major_formatter(lambda at, _: ticks.labels().get(at, ""))
    axis.set_label_text(scale.label)


def _widest(ticks: Ticks) -> int:
    return max((cell_len(text) for _, text in ticks), default=0)


def _ticks_up(scale: Scale, space: int) -> Ticks:
    """`space` is the length of the axis in twice the font's size."""
    return scale.ticks(max(3, space if isinstance(scale, NamedScale) else int(space / 1.5)))


def _ticks_across(scale: Scale, space: int) -> Ticks:
    """Numbers are thinned out. Names first try two lines, since one cannot be guessed from its neighbours.

    `space` is the length of the axis in three times the font's size, which holds about five letters.
    """
    for most in range(20 if isinstance(scale, NamedScale) else max(3, int(space / 1.6)), 0, -1):
        ticks = scale.ticks(most)
        needed = len(ticks) * (_widest(ticks) + 1.4) / 4.8
        if needed <= space:
            break
        if isinstance(scale, NamedScale) and len(ticks) == len(scale.names) and needed <= 2 * space:
            return [(at, "\n" * (index % 2) + text) for index, (at, text) in enumerate(ticks)]
    return ticks
