"""The runs racing over the landscape, beside their loss curves, as a GIF."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageColor

from gdrun.arrays import Floats
from gdrun.report.figures import style
from gdrun.report.figures.fit import curve_panel
from gdrun.report.figures.landscape import LandscapePlot
from gdrun.report.figures.replay import Replay
from gdrun.report.figures.sheet import Sheet
from gdrun.report.figures.subject import Contender, Subject
from gdrun.report.figures.traces import Arrow, Course
from gdrun.results.models import model_of, with_products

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
    replay, figure = Replay(subject), Figure(dpi=90)
    canvas: Any = FigureCanvasAgg(figure)
    plot, sheet, fit, data = LandscapePlot(subject), Sheet(figure), subject.scene.fit, subject.summary["data"]
    has_curve = subject.inputs == 1 and subject.summary["problem"]["loss"] != "softmax"
    model = model_of(subject.summary, subject.runs[0].trace.names) if has_curve else None
    heading = subject.heading("the descent" if subject.alone else "the race", plot.remark())
    sheet.arrange(heading, subject.keys("path"), (4.3, 3.4) if model else (5.4, 4.0), (1, 3 if model else 2))
    landscape = sheet.panel(plot.x, plot.y, int(bool(model)))
    chart = sheet.panel(replay.time, replay.loss, 1 + bool(model))
    paths = [plot.course(track.contender, track.rows) for track in replay.tracks]
    for path in (path for path in paths if path.starts):
        landscape.plot(*path.points[0], **style.START, label="start")
    plot.draw(landscape)
    points, height = curve_panel(subject, sheet, 0) if model else (chart, replay.loss)
    sheet.finish()
    clock = chart.set_title("iteration 0", loc="right", size="medium", animated=True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for moment in _thinned(replay.moments):
        canvas.restore_region(background)
        for track, path in zip(replay.tracks, paths, strict=True):
            contender, row = track.contender, int(np.searchsorted(track.times, moment, side="right")) - 1
            _draw_runner(landscape, contender, path, row)
            _draw_runner(chart, contender, track.curve, row and row + track.lag)
            if model and fit and data:
                heights = model.predict(
                    contender.run.trace.parameters[track.rows[row]], with_products(fit.mesh, data)
                )
                _flash(points, *points.plot(fit.mesh, height.place(heights), **contender.line))
        clock.set_text(replay.name_of(moment))
        figure.draw_artist(clock)
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _draw_runner(axes: Axes, contender: Contender, course: Course, row: int) -> None:
    trail, is_over = course.points[: row + 1], row + 1 >= len(course.points)
    _flash(axes, *axes.plot(*trail.T, **contender.line))
    if is_over and course.leaves:
        _flash(axes, axes.add_artist(Arrow(course, contender.colour)))
    else:
        head = contender.end | ({} if is_over else {"marker": contender.shape})
        _flash(axes, *axes.plot(*trail[-1], **style.vary(head, ms=9, clip_on=True)))


def _flash(axes: Axes, artist: Artist) -> None:
    """On the canvas only."""
    axes.draw_artist(artist)
    artist.remove()


def _thinned(moments: Floats) -> Floats:
    """One by one at first, where most happens, then ever faster."""
    if len(moments) <= _FRAMES:
        return moments
    strides = np.geomspace(1, len(moments) - _FRAMES + 1, _FRAMES).round().astype(np.int64)
    return np.asarray(moments[np.arange(_FRAMES) + strides - 1])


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
