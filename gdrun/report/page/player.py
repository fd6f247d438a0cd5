"""The player's charts, and positions on them in pixels. The page's script only moves things between those."""

import math
import re
from io import StringIO
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from gdrun.arrays import Floats
from gdrun.report import wording
from gdrun.report.figures import style
from gdrun.report.figures.landscape import LandscapePlot
from gdrun.report.figures.replay import Replay, Track
from gdrun.report.figures.scales import Scale
from gdrun.report.figures.sheet import Layout, with_scales
from gdrun.report.figures.subject import Subject
from gdrun.report.figures.traces import Course
from gdrun.results.records import SweepRecord
from gdrun.wording import number

# The colours that follow the page's theme.
_THEMED = {style.INK: "ink", style.MUTED: "muted", style.FAINT: "faint", style.GRID: "rule"}


class Chart:
    """A panel that matplotlib has drawn as SVG, with no paths on it."""

    def __init__(self, x: Scale, y: Scale, plot: LandscapePlot | None = None) -> None:
        self.x, self.y = x, y
        # At 72 dots per inch, matplotlib's pixels are the units of its SVG.
        figure, file = Figure((5, 3.8), dpi=72, layout=Layout(), frameon=False), StringIO()
        axes = with_scales(figure.add_subplot(facecolor="none"), x, y)
        if plot:
            plot.draw(axes)
        undated = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        # `savefig` would draw it twice.
        FigureCanvasSVG(figure).print_svg(file, metadata=undated)  # type: ignore[no-untyped-call]
        # What is inside the <svg> element, less its style sheet. Matplotlib has escaped the labels.
        drawing = file.getvalue().partition("</defs>")[2].removesuffix("</svg>\n")
        self.drawing = re.sub(r"<[^>]*>", _themed, drawing)
        # The plotting area, from the top left.
        self.left, self.top, self.size = axes.bbox.x0, figure.bbox.height - axes.bbox.y1, axes.bbox.size

    def line(self, course: Course, lag: int = 0) -> dict[str, Any]:
        """Its points; and, if it leaves the panel, the angle at which it does."""
        low, high = np.array([self.x.low, self.y.high]), np.array([self.x.high, self.y.low])
        pixels = np.clip(np.nan_to_num((course.points - low) / (high - low)), -1000, 1000) * self.size
        across, down = pixels[-1] - pixels[-2:][0]
        angle = round(math.degrees(math.atan2(down, across))) if course.leaves else None
        points = " ".join(f"{x:g},{y:g}" for x, y in np.round(pixels, 1).tolist())
        return {"points": points, "angle": angle, "lag": lag}


def _themed(tag: re.Match[str]) -> str:
    return re.sub("|".join(_THEMED), lambda colour: f"var(--{_THEMED[colour[0]]})", tag[0])


class Knob(NamedTuple):
    """A swept key, and its values among the runs that are played."""

    key: str
    values: list[str]


class Player(NamedTuple):
    # "curve"; and, where there is a landscape, "path" and perhaps "closeup".
    charts: dict[str, Chart]
    clock: str
    # What the star stands for, if there is one.
    star: str
    remark: str
    # The name, colour and width of each line that is seen at a time. A sweep has one.
    lanes: list[tuple[str, str, float]]
    headings: list[str]
    knobs: list[Knob]
    # What the script is given, one for each run; and the one that a sweep begins with.
    tracks: list[dict[str, Any]]
    best: int | None


def build_player(subject: Subject) -> Player:
    record, plots = subject.record, {}
    with style.house_style(12), rc_context({"svg.fonttype": "none"}):
        replay = Replay(subject)
        if record.scene is not None:
            landscapes = {"path": subject.scene.landscape, "closeup": subject.scene.closeup}
            plots = {name: LandscapePlot(subject, each) for name, each in landscapes.items() if each}
        charts = {name: Chart(plot.x, plot.y, plot) for name, plot in plots.items()}
        charts["curve"] = Chart(replay.time, replay.loss)
        headings, tracks = _headings(subject), []
        for track in replay.tracks:
            lines = {
                name: charts[name].line(plots[name].course(track.contender, track.rows)) for name in plots
            }
            lines["curve"] = charts["curve"].line(track.curve, track.lag)
            times = [float(f"{time:.8g}") if time % 1 else int(time) for time in track.times.tolist()]
            tracks.append({"times": times, "numbers": _numbers(track, headings), "lines": lines})
    plot = plots.get("path")
    star, remark = (subject.optimum_name * len(plot.optimum), plot.remark()) if plot else ("", "")
    remark = f"{wording.fair_clock(subject.summary)} {remark}" if replay.clock == "epoch" else remark
    lanes = [(each.run.summary["name"], each.colour, each.width) for each in subject.contenders]
    player = Player(
        charts, replay.clock, star, remark, lanes, [name for name, _ in headings], [], tracks, None
    )
    return _with_knobs(player, subject, record) if isinstance(record, SweepRecord) else player


def _with_knobs(player: Player, subject: Subject, record: SweepRecord) -> Player:
    summary, runs = record.summary, [run.summary for run in subject.runs]
    places = np.unravel_index(
        [run["index"] for run in runs], [len(each) for each in summary["over"].values()]
    )
    knobs, positions = [], []
    for (key, values), chosen in zip(summary["over"].items(), places, strict=True):
        played, position = np.unique(chosen, return_inverse=True)
        knobs.append(Knob(key, [wording.setting(values[at]) for at in played]))
        positions.append(position.tolist())
    for track, run, *place in zip(player.tracks, runs, *positions, strict=True):
        track |= {"place": place, "outcome": wording.outcome(run)}
    best = None if summary["best"] is None else summary["runs"][summary["best"]]["index"]
    first = next((at for at, run in enumerate(runs) if run["index"] == best), None)
    return player._replace(lanes=[("this run", style.COLOURS[0], 2)], knobs=knobs, best=first)


# A column's heading, and the trace's field or the parameter's position.
_Heading = tuple[str, str | int]


def _headings(subject: Subject) -> list[_Heading]:
    """The same for every run."""
    traces, is_sweep = [run.trace for run in subject.runs], isinstance(subject.record, SweepRecord)
    every = [
        ("iteration", "iteration", True),
        ("epoch", "epoch", any(trace.epoch[-1] != trace.iteration[-1] for trace in traces)),
        (subject.summary["problem"]["loss"], "loss", True),
        ("validation", "validation_loss", all(trace.validation_loss is not None for trace in traces)),
        ("gradient", "gradient_norm", not is_sweep),
    ]
    names = traces[0].names
    headings: list[_Heading] = [(heading, field) for heading, field, applies in every if applies]
    # Each column of a sweep's can add half a megabyte to the page.
    room = 4 - len(headings) if is_sweep else 4
    has_few = all(trace.names == names for trace in traces) and len(names) <= room
    return headings + [(name, at) for at, name in enumerate(names) if has_few]


def _numbers(track: Track, headings: list[_Heading]) -> list[str]:
    """For each heading, its cells with spaces between them."""
    trace = track.contender.run.trace
    columns: list[Floats] = [
        getattr(trace, field) if isinstance(field, str) else trace.parameters[:, field]
        for _, field in headings
    ]
    counts = " ".join(map(str, trace.iteration[track.rows].tolist()))
    return [counts, *(" ".join(map(number, column[track.rows].tolist())) for column in columns[1:])]
