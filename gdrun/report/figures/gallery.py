"""Which figures a result has, and how one becomes a file."""

import warnings
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from gdrun.report.figures.confusion import paint_confusion
from gdrun.report.figures.fit import paint_data, paint_fit
from gdrun.report.figures.loss import paint_loss
from gdrun.report.figures.options import OptionError, PlotOptions
from gdrun.report.figures.parameters import paint_parameters
from gdrun.report.figures.path import paint_path
from gdrun.report.figures.sheet import NARROW, Sheet
from gdrun.report.figures.style import FONT_SIZE, house_style
from gdrun.report.figures.subject import Subject
from gdrun.report.figures.surface import paint_surface
from gdrun.report.figures.sweep import paint_sweep
from gdrun.results.records import Record, SweepRecord
from gdrun.results.scene import MOST_DRAWN
from gdrun.results.scene.fit import MOST_CONFUSED_CLASSES
from gdrun.results.store.names import BEST

Painter = Callable[[Figure], None]

# Without dates, the same result gives the same bytes.
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def painters(record: Record, options: PlotOptions | None = None, stacks: bool = False) -> dict[str, Painter]:
    """File stem -> what paints that figure. Nothing is computed yet, so nothing can fail."""
    options = options or PlotOptions()
    sheet = partial(on_a_sheet, options, stacks)
    if isinstance(record, SweepRecord):
        of_the_best = painters(record.best, options, stacks) if record.best else {}
        sweep = {"sweep": partial(sheet, paint_sweep, record.summary)}
        return sweep | {f"{BEST}/{name}": paint for name, paint in of_the_best.items()}
    subject = Subject(record, options.only)
    run, size = subject.summary, len(subject.runs[0].trace.names)
    classes = len((run["data"] and run["data"]["classes"]) or ())
    every = [
        ("path", paint_path, size <= MOST_DRAWN),
        ("surface", paint_surface, 1 < size <= MOST_DRAWN),
        ("parameters", paint_parameters, run["parameters"] is not None),
        ("fit", paint_fit, subject.inputs and (run["problem"]["loss"] != "softmax" or subject.inputs == 1)),
        ("data", paint_data, subject.inputs == 2),
        # Version 0.2 stored neither.
        ("confusion", paint_confusion, 0 < classes <= MOST_CONFUSED_CLASSES and "validation_metrics" in run),
    ]
    loss = partial(sheet, paint_loss, Subject(record, options.only, needs_parameters=False))
    return {"loss": loss} | {
        name: partial(sheet, paint, subject) for name, paint, applies in every if applies
    }


def on_a_sheet[Shown](
    options: PlotOptions, stacks: bool, paint: Callable[[Shown, Sheet], None], shown: Shown, figure: Figure
) -> None:
    paint(shown, sheet := Sheet(figure, options, stacks))
    sheet.finish()


class _HouseFigure(Figure):
    """Saved later by the user, it keeps its fonts."""

    font_size = FONT_SIZE

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with house_style(self.font_size):
            super().savefig(*arguments, **options)


def font_size_for(options: PlotOptions) -> float:
    fitting = max(7, FONT_SIZE * min(options.size[0] / NARROW, 1)) if options.size else FONT_SIZE
    return options.font_size or fitting


def painted(paint: Painter, options: PlotOptions) -> Figure:
    figure = _HouseFigure()
    figure.font_size = font_size_for(options)
    with house_style(figure.font_size):
        paint(figure)
        if options.size or options.font_size:
            _require_room(figure)
    return figure


def _require_room(figure: Figure) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "constrained_layout not applied")
        try:
            figure.draw_without_rendering()
        except UserWarning:
            raise OptionError(
                "The lettering leaves no room for the plot. Give a larger --size or a smaller --font-size, "
                "or choose a figure with fewer panels, as with --only loss."
            ) from None


def render(paint: Painter, format: str, options: PlotOptions) -> bytes:
    figure, file = painted(paint, options), BytesIO()
    # A narrow figure gets as many pixels as a wide one.
    dpi = max(140 if format == "png" else 200, round(1100 / figure.get_figwidth()))
    if format != "png":
        figure.savefig(file, format=format, dpi=dpi, metadata=_UNDATED[format])
        return file.getvalue()
    # `savefig` would draw it twice, and compress an alpha channel too.
    figure.set_dpi(dpi)
    with house_style(font_size_for(options)):
        pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    Image.frombytes("RGB", size, pixels, "raw", "RGBX").save(file, "png", compress_level=2, dpi=(dpi, dpi))
    return file.getvalue()
