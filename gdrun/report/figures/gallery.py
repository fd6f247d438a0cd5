"""Which figures a result has, and how one becomes a file."""

from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any, TypeVar

from matplotlib.figure import Figure

from gdrun.report.figures.fit import paint_data, paint_fit
from gdrun.report.figures.loss import paint_loss
from gdrun.report.figures.parameters import paint_parameters
from gdrun.report.figures.path import paint_path
from gdrun.report.figures.sheet import Sheet
from gdrun.report.figures.style import house_style
from gdrun.report.figures.subject import Subject
from gdrun.report.figures.surface import paint_surface
from gdrun.report.figures.sweep import paint_sweep
from gdrun.results.records import Record, SweepRecord

Painter = Callable[[Figure], None]
Shown = TypeVar("Shown")

# Without dates, the same result gives the same bytes.
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"dpi": 140, "pil_kwargs": {"compress_level": 2}},
    "svg": {"dpi": 200, "metadata": {"Date": None}},
    "pdf": {"dpi": 200, "metadata": {"CreationDate": None}},
}


def painters(record: Record) -> dict[str, Painter]:
    """File stem -> what paints that figure. Nothing is computed yet, so nothing can fail."""
    if isinstance(record, SweepRecord):
        return {"sweep": partial(_paint, paint_sweep, record.summary)}
    subject = Subject(record)
    data = subject.summary["data"]
    every = [
        ("loss", paint_loss, True),
        ("path", paint_path, True),
        ("surface", paint_surface, len(subject.summary["parameters"]) > 1),
        ("parameters", paint_parameters, True),
        ("fit", paint_fit, data is not None),
        ("data", paint_data, data is not None and len(data["features"]) == 2),
    ]
    return {name: partial(_paint, paint, subject) for name, paint, applies in every if applies}


def _paint(paint: Callable[[Shown, Sheet], None], shown: Shown, figure: Figure) -> None:
    paint(shown, sheet := Sheet(figure))
    sheet.finish()


def render(paint: Painter, format: str) -> bytes:
    with house_style():
        figure, file = Figure(), BytesIO()
        paint(figure)
        figure.savefig(file, format=format, **_SAVING[format])
    return file.getvalue()
