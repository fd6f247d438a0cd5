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
from gdrun.report.figures.replay import Replay, Track
from gdrun.report.figures.sheet import Sheet
from gdrun.report.figures.subject import Subject

_FRAMES = 80
_MILLISECONDS = 6000
_LAST_FRAME_MILLISECONDS = 2000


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
    plot, sheet = replay.plot, Sheet(figure)
    heading = subject.heading("the descent" if subject.alone else "the race", plot.remark())
    sheet.arrange(heading, subject.keys("path"), (5.4, 4.0), (1, 2))
    landscape, chart = sheet.panel(plot.x, plot.y), sheet.panel(replay.time, replay.loss, 1)
    for track in replay.tracks:
        landscape.plot(*track.path[0], **style.START, label="start")
    plot.draw(landscape)
    sheet.finish()
    clock = chart.set_title("iteration 0", loc="right", size="medium", animated=True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for iteration in _moments(replay):
        canvas.restore_region(background)
        for track in replay.tracks:
            _draw_runner(landscape, track, track.path, iteration)
            _draw_runner(chart, track, track.curve, iteration)
        clock.set_text(f"iteration {iteration:,}")
        figure.draw_artist(clock)
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _draw_runner(axes: Axes, track: Track, points: Floats, iteration: int) -> None:
    """A contender's trail and head, on the canvas only."""
    trail, contender = points[: np.searchsorted(track.iterations, iteration, side="right")], track.contender
    head = style.vary(contender.end | ({"marker": contender.shape} if len(trail) < len(points) else {}), ms=9)
    for line in (*axes.plot(*trail.T, **contender.line), *axes.plot(*trail[-1], **head)):
        axes.draw_artist(line)
        line.remove()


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
