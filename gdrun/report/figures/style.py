"""The one look of every figure: colours that all eyes tell apart, and marks that always mean the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from gdrun.report.figures.lettering import families

INK, MUTED, FAINT, GRID = "#1f2933", "#5b6672", "#98a2ad", "#e7eaee"

# Six of Okabe and Ito's colours, then four of Paul Tol's. Each contender's end has its own shape too.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#555555"),
)
SHAPES = ("o", "s", "D", "^", "v", "p", "<", ">", "h", "d", "P")

# From the best loss to the worst. It is pale and nearly grey, so that every path stands out on it.
LANDSCAPE = LinearSegmentedColormap.from_list("landscape", ["#fffdf4", "#e9eee9", "#c9d6df", "#9fb1c4"])
CONTOUR = "#7f91a5"

# In points; and lesser lettering, as a share of that.
FONT_SIZE, SMALL = 11.0, 0.95

Look = dict[str, Any]

_MARK: Look = {"linestyle": "none", "clip_on": False, "in_layout": False}
START: Look = _MARK | {"marker": "o", "ms": 7, "mfc": "white", "mec": INK, "mew": 1.4, "zorder": 6}
OPTIMUM: Look = _MARK | {"marker": "*", "ms": 19, "mfc": "#f0e442", "mec": INK, "mew": 0.9, "zorder": 5}
END: Look = _MARK | {"ms": 6, "mec": "white", "mew": 0.9, "zorder": 7}
DIVERGED: Look = END | {"marker": "X", "ms": 10}
LEAVING: Look = _MARK | {"marker": ">", "ms": 7, "color": MUTED}
OPTIMUM_LEVEL: Look = {"color": INK, "lw": 1, "linestyle": (0, (1, 2)), "zorder": 1.8}
OUT_OF_BOUNDS: Look = {"facecolor": "#ffffff99", "edgecolor": FAINT, "hatch": "/", "lw": 1, "zorder": 2}
DASHED: Look = {"lw": 1.4, "linestyle": (0, (4, 2))}

_SETTINGS: Look = {
    # A `$` in a name is a dollar sign.
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    # A fixed height spares each panel a measuring of all its labels.
    "axes.titley": 1.0,
    "grid.color": GRID,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "lines.solid_capstyle": "round",
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "svg.hashsalt": "gdrun",
    # TrueType: publishers refuse matplotlib's usual Type 3.
    "pdf.fonttype": 42,
}


@contextmanager
def house_style(font_size: float = FONT_SIZE) -> Iterator[None]:
    """Holds while a figure is painted and saved, whatever the user's own matplotlib settings are."""
    settings = _SETTINGS | {"font.family": list(families()), "font.size": font_size}
    settings |= dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], SMALL * font_size)
    settings["figure.titlesize"] = 1.2 * font_size
    pad = 0.08 * min(font_size / FONT_SIZE, 1) ** 2
    settings |= {"figure.constrained_layout.w_pad": 1.25 * pad, "figure.constrained_layout.h_pad": pad}
    with matplotlib.style.context(settings, after_reset=True), np.errstate(all="ignore"):
        yield


def vary(look: Look, **changes: Any) -> Look:
    return look | changes


def colour_of(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def shape_of(index: int) -> str:
    return SHAPES[index % len(SHAPES)]
