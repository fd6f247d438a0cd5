"""The player's two charts, in the pixels of an SVG. The page's script only moves things between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from contourpy import contour_generator
from matplotlib.colors import to_hex

from gdrun.arrays import Floats
from gdrun.report.figures import style
from gdrun.report.figures.landscape import LandscapePlot
from gdrun.report.figures.replay import Replay, Track
from gdrun.report.figures.scales import Scale, Ticks
from gdrun.report.figures.subject import Subject
from gdrun.report.page.facts import loss_table
from gdrun.report.tables import TableColumn

# The plotting area, which the template surrounds with labels.
_WIDTH, _HEIGHT = 400, 300
# Contenders share the rows that are played, but none is thinned below the second number.
_MOST_ROWS, _FEWEST_ROWS = 6000, 1001


class Area(NamedTuple):
    outline: str
    fill: str


@dataclass(frozen=True)
class Chart:
    x: Scale
    y: Scale
    # The landscape, if the chart shows one, and its optimum: one point, or none.
    areas: Sequence[Area] = ()
    optimum: Sequence[str] = ()

    def pixels(self, positions: Floats) -> Floats:
        low, high = np.array([self.x.low, self.y.high]), np.array([self.x.high, self.y.low])
        shares = np.clip(np.nan_to_num((positions - low) / (high - low)), -1000, 1000)
        return np.asarray(np.round(shares * (_WIDTH, _HEIGHT), 1))

    def points(self, positions: Floats) -> list[str]:
        return [f"{x:g},{y:g}" for x, y in self.pixels(positions).tolist()]

    @property
    def ticks(self) -> tuple[Ticks, Ticks]:
        across, up = self.x.ticks(5), self.y.ticks(6)
        return (
            [(self.pixels(np.array([at, 0]))[0], label) for at, label in across],
            [(self.pixels(np.array([0, at]))[1], label) for at, label in up],
        )


@dataclass(frozen=True)
class Player:
    # "path", "closeup" if the scene has one, and "curve".
    charts: dict[str, Chart]
    optimum_name: str
    remark: str
    # What the script is given, one for each contender.
    tracks: list[dict[str, Any]]


def build_player(subject: Subject) -> Player:
    with np.errstate(all="ignore"):
        replay = Replay(subject, max(_FEWEST_ROWS, _MOST_ROWS // len(subject.runs)))
        charts = {"path": _landscape_chart(replay.plot)}
        if closeup := subject.scene.closeup:
            charts["closeup"] = _landscape_chart(LandscapePlot(subject, closeup))
        charts["curve"] = Chart(replay.time, replay.loss)
        tracks = [_track(track, charts) for track in replay.tracks]
    return Player(charts, subject.optimum_name, replay.plot.remark(), tracks)


def _track(track: Track, charts: dict[str, Chart]) -> dict[str, Any]:
    contender, columns = track.contender, _numbers(track)
    positions = {"path": track.path, "curve": track.curve}
    if "closeup" in charts:
        # A path may leave the close-up and come back, so it is not cut at the edge.
        positions["closeup"] = track.path[:1] if contender.diverged else track.path
    return {
        "name": contender.run.summary["name"],
        "colour": contender.colour,
        "width": contender.width + 0.4,
        "iterations": track.iterations.tolist(),
        "numbers": [column.cells for column in columns],
        "headings": [column.heading for column in columns],
        "points": {name: chart.points(positions[name]) for name, chart in charts.items()},
    }


def _numbers(track: Track) -> list[TableColumn]:
    """The loss table of the rows that are played."""
    run = track.contender.run
    played: dict[str, Any] = {
        name: value[track.rows] for name, value in vars(run.trace).items() if isinstance(value, np.ndarray)
    }
    return loss_table(replace(run, trace=replace(run.trace, **played)), len(track.rows))


def _landscape_chart(plot: LandscapePlot) -> Chart:
    chart = Chart(plot.x, plot.y)
    areas = _hills(plot, chart) if plot.is_curve else _bands(plot, chart)
    return replace(chart, areas=areas, optimum=chart.points(plot.optimum[:, :2]))


def _outline(chart: Chart, rings: list[Floats]) -> str:
    return "".join(f"M{' '.join(chart.points(ring))}Z" for ring in rings)


def _hills(plot: LandscapePlot, chart: Chart) -> list[Area]:
    """The area under the curve of a loss of one parameter."""
    under = plot.y.low - (plot.y.high - plot.y.low)
    curve = np.column_stack([plot.landscape.mesh, np.nan_to_num(plot.y.place(plot.loss), nan=under)])
    ring = np.vstack([(plot.x.low, under), curve, (plot.x.high, under)])
    return [Area(_outline(chart, [ring]), to_hex(style.LANDSCAPE(0.5)))]


def _bands(plot: LandscapePlot, chart: Chart) -> list[Area]:
    if not len(plot.levels):
        return []
    x, y = np.moveaxis(plot.landscape.mesh, -1, 0)
    contours: Any = contour_generator(x, y, plot.loss, fill_type="OuterOffset")
    areas = []
    for (lower, upper), colour in zip(pairwise(plot.levels), plot.band_colours, strict=True):
        polygons = zip(*contours.filled(lower, upper), strict=True)
        rings = [ring for points, offsets in polygons for ring in np.split(points, offsets[1:-1])]
        areas.append(Area(_outline(chart, rings), to_hex(colour)))
    return areas
