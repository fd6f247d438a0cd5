"""The player's charts, and positions on them in pixels. The page's script only moves things between those."""

from dataclasses import replace
from io import StringIO
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from gdrun.arrays import Floats
from gdrun.report.figures import style
from gdrun.report.figures.landscape import LandscapePlot
from gdrun.report.figures.replay import Replay, Track
from gdrun.report.figures.scales import Scale
from gdrun.report.figures.sheet import with_scales
from gdrun.report.figures.subject import Subject
from gdrun.report.page.facts import loss_table

# Contenders share the rows that are played, but none is thinned below the second number.
_MOST_ROWS, _FEWEST_ROWS = 6000, 1001


class Chart:
    """A panel that matplotlib has drawn as SVG, with no paths on it."""

    def __init__(self, x: Scale, y: Scale, plot: LandscapePlot | None = None) -> None:
        self.x, self.y = x, y
        # At 72 dots per inch, matplotlib's pixels are the units of its SVG.
        figure, file = Figure((5, 3.8), dpi=72, layout="constrained"), StringIO()
        axes = with_scales(figure.add_subplot(), x, y)
        if plot:
            plot.draw(axes)
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        # What is inside the <svg> element. Matplotlib has escaped the labels.
        self.drawing = file.getvalue().partition("<svg")[2].partition(">")[2].removesuffix("</svg>\n")
        # The plotting area, from the top left.
        self.left, self.top, self.size = axes.bbox.x0, figure.bbox.height - axes.bbox.y1, axes.bbox.size

    def points(self, positions: Floats) -> list[str]:
        low, high = np.array([self.x.low, self.y.high]), np.array([self.x.high, self.y.low])
        shares = np.clip(np.nan_to_num((positions - low) / (high - low)), -1000, 1000)
        return [f"{x:g},{y:g}" for x, y in np.round(shares * self.size, 1).tolist()]


class Player(NamedTuple):
    # "path", "closeup" if the scene has one, and "curve".
    charts: dict[str, Chart]
    # What the star stands for, if there is one.
    star: str
    remark: str
    # What the script is given, one for each contender.
    tracks: list[dict[str, Any]]


def build_player(subject: Subject) -> Player:
    with style.house_style(), rc_context({"svg.fonttype": "none"}):
        replay = Replay(subject, max(_FEWEST_ROWS, _MOST_ROWS // len(subject.runs)))
        plots = {"path": replay.plot}
        if closeup := subject.scene.closeup:
            plots["closeup"] = LandscapePlot(subject, closeup)
        charts = {name: Chart(plot.x, plot.y, plot) for name, plot in plots.items()}
        charts["curve"] = Chart(replay.time, replay.loss)
        star = subject.optimum_name if len(replay.plot.optimum) else ""
        return Player(charts, star, replay.plot.remark(), [_track(track, charts) for track in replay.tracks])


def _track(track: Track, charts: dict[str, Chart]) -> dict[str, Any]:
    contender, run = track.contender, track.contender.run
    played: dict[str, Any] = {
        name: value[track.rows] for name, value in vars(run.trace).items() if isinstance(value, np.ndarray)
    }
    columns = loss_table(replace(run, trace=replace(run.trace, **played)), len(track.rows))
    # A path may leave the close-up and come back, so it is not cut at the edge.
    closeup = track.path[:1] if contender.diverged else track.path
    positions = {"path": track.path, "closeup": closeup, "curve": track.curve}
    return {
        "name": run.summary["name"],
        "colour": contender.colour,
        "width": contender.width,
        "iterations": track.iterations.tolist(),
        "numbers": [column.cells for column in columns],
        "headings": [column.heading for column in columns],
        "points": {name: chart.points(positions[name]) for name, chart in charts.items()},
    }
