"""The runs racing over the landscape, beside their loss curves, as a GIF."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageColor

from gdrun.arrays import Floats, Integers
from gdrun.report.figures import style
from gdrun.report.figures.path import landscape_panel
from gdrun.report.figures.replay import Replay, Track
from gdrun.report.figures.sheet import Sheet
from gdrun.report.figures.subject import Subject

_FRAMES = 80
_MILLISECONDS = 6000
_LAST_FRAME_MILLISECONDS = 2000


class _Runner:
    """A contender's trail and head in one panel."""

    def __init__(self, axes: Axes, track: Track, points: Floats) -> None:
        self._axes, self._iterations, self._points = axes, track.iterations, points
        self._contender = contender = track.contender
        (self._trail,) = axes.plot([], [], animated=True, **contender.line)
        (self._head,) = axes.plot([], [], animated=True, **style.vary(contender.end, ms=9))

    def draw(self, iteration: int) -> None:
        points = self._points[: np.searchsorted(self._iterations, iteration, side="right")]
        ended = len(points) == len(self._points)
        self._trail.set_data(*points.T)
        self._head.set_data(*points[-1:].T)
        self._head.set_marker(self._contender.end["marker"] if ended else self._contender.shape)
        self._axes.draw_artist(self._trail)
        self._axes.draw_artist(self._head)


def race(subject: Subject) -> bytes:
    with style.house_style():
        frames = list(_frames(subject))
    palette = _palette(subject, frames[-1])
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [min(400, _MILLISECONDS // len(frames))] * len(rest) + [_LAST_FRAME_MILLISECONDS]
    file = BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations if rest else 0, loop=0)
    return file.getvalue()


def _frames(subject: Subject) -> Iterator[Image.Image]:
    """The background is drawn once, and only what moves is drawn for each frame."""
    replay, figure = Replay(subject, most_rows=4000), Figure(dpi=90)
    canvas: Any = FigureCanvasAgg(figure)
    plot = replay.plot
    heading = subject.heading("the descent" if subject.alone else "the race", plot.remark())
    sheet = Sheet(figure, heading, plot.keys(), (5.4, 4.0), (1, 2))
    landscape, chart = landscape_panel(sheet, plot), sheet.panel(replay.time, replay.loss, 1)
    chart.grid(True)
    runners = [_Runner(landscape, track, track.path) for track in replay.tracks]
    runners += [_Runner(chart, track, track.curve) for track in replay.tracks]
    clock = chart.set_title("iteration 0", loc="right", size="medium", animated=True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for iteration in _moments(replay):
        canvas.restore_region(background)
        for runner in runners:
            runner.draw(iteration)
        clock.set_text(f"iteration {iteration:,}")
        figure.draw_artist(clock)
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _moments(replay: Replay) -> Integers:
    """The iterations to show: one by one at first, where most happens, then ever faster."""
    last = max(int(track.iterations[-1]) for track in replay.tracks)
    if last < _FRAMES:
        return np.arange(last + 1)
    frames = np.arange(_FRAMES)
    return frames + np.geomspace(1, last - _FRAMES + 2, _FRAMES).round().astype(np.int64) - 1


def _palette(subject: Subject, frame: Image.Image) -> Image.Image:
    """One palette for all frames, so that nothing flickers. The paper and the lines keep their colours."""
    names = {"white", style.OPTIMUM["mfc"], *(each.colour for each in subject.contenders)}
    exact = np.array([ImageColor.getrgb(name) for name in sorted(names)])
    palette = frame.quantize(200)
    common = np.reshape(palette.getpalette() or [], (-1, 3))
    # Pillow matches colours only roughly, and would take a near miss for the real one.
    apart = np.abs(common[:, None] - exact).max(axis=2).min(axis=1) > 7
    palette.putpalette(np.vstack([exact, common[apart]]).ravel().tolist())
    return palette
