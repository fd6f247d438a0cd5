"""Which classes a fit takes for which."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from gdrun.arrays import Floats
from gdrun.problems.names import label_of
from gdrun.report.figures import style
from gdrun.report.figures.scales import named_scale
from gdrun.report.figures.sheet import MOST_RUN_PANELS, Sheet, grid_for
from gdrun.report.figures.subject import Subject

_RIGHT = LinearSegmentedColormap.from_list("right", ["white", style.COLOURS[0]])
_WRONG = LinearSegmentedColormap.from_list("wrong", ["white", style.COLOURS[1]])
_MOST_WRITTEN_CLASSES = 12


def paint_confusion(subject: Subject, sheet: Sheet) -> None:
    """One run's training rows beside those held out. Several runs side by side, on the last of those."""
    fit, data = subject.scene.fit, subject.summary["data"]
    assert fit is not None and data is not None
    names = [subject.spell(label_of(name), 14) for name in data["classes"] or ()]
    parts = ["training rows", "rows held out"][: fit.confusion.shape[1]]
    panels = [(f"{each.name}, {parts[-1]}", fit.confusion[each.index, -1]) for each in subject.contenders]
    panels = list(zip(parts, fit.confusion[0], strict=True)) if subject.alone else panels[:MOST_RUN_PANELS]
    remark = "Each row is a true class. Blue is right and orange is wrong, by the share of that row."
    side = 4.2 if len(names) <= 6 else 5.4
    sheet.arrange(subject.heading("confusion matrix", remark), [], (side, side), grid_for(len(panels)))
    x, y = named_scale("predicted", names), named_scale(f"true {subject.spell(data['target'])}", names[::-1])
    for index, (title, counts) in enumerate(panels):
        axes = sheet.panel(x, y, index)
        axes.set_title(f"{title}: {counts.trace() / counts.sum():.1%} right", size="medium", pad=5)
        _draw(axes, counts)


def _draw(axes: Axes, counts: Floats) -> None:
    shares, is_right = (
        counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
        np.eye(len(counts), dtype=bool),
    )
    # Mistakes are few, and would not show on the scale of the hits.
    depth = np.where(is_right, shares, np.sqrt(shares))
    colours = np.where(is_right[..., None], _RIGHT(depth), _WRONG(depth))
    edges = np.arange(len(counts) + 1) - 0.5
    axes.grid(False)
    axes.pcolormesh(edges, edges, colours[::-1], edgecolor=style.GRID, lw=0.5 * (len(counts) <= 30))
    size = "medium" if len(counts) <= 6 else "x-small"
    for row, column in np.argwhere(counts) if len(counts) <= _MOST_WRITTEN_CLASSES else ():
        ink = "white" if depth[row, column] > 0.65 else style.INK
        text = f"{counts[row, column]:.0f}"
        axes.text(column, len(counts) - 1 - row, text, ha="center", va="center", color=ink, size=size)
