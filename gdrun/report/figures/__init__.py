"""Pictures of a result. Matplotlib is imported only when one is asked for."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from gdrun.errors import InputError
from gdrun.results.records import ComparisonRecord, Record, RunRecord, SweepRecord
from gdrun.results.store.names import BEST

Format = Literal["png", "svg", "pdf"]

# The stem of every file that `draw` or `animate` can give -> what it shows, in the order of the report page.
FIGURES = {
    "sweep": "The final loss against the swept settings",
    "loss": "The loss curve",
    "path": "The path over the landscape of the loss",
    "surface": "The path on the surface of the loss, in three dimensions",
    "parameters": "Each parameter against the iterations",
    "fit": "The data and the fit",
    "data": "The data",
}


class Drawn(NamedTuple):
    # File name -> content.
    files: dict[str, bytes]
    # A sentence for each file that could not be made.
    failures: list[str]

    def attempt(self, name: str, make: Callable[[], bytes], verb: str = "made") -> None:
        try:
            self.files[name] = make()
        except Exception as error:
            self.failures.append(f"{name} could not be {verb}: {type(error).__name__}: {error}")


def draw(record: Record, format: Format = "png") -> Drawn:
    """Every figure of `record`. One that cannot be drawn is reported, and never stops the others."""
    from gdrun.report.figures.gallery import painters, render

    drawn, every = Drawn({}, []), painters(record)
    if isinstance(record, SweepRecord) and record.best:
        every |= {f"{BEST}/{name}": paint for name, paint in painters(record.best).items()}
    for name, paint in every.items():
        drawn.attempt(f"{name}.{format}", partial(render, paint, format), "drawn")
    return drawn


def animate(record: RunRecord | ComparisonRecord) -> bytes:
    """A GIF of the runs racing over the landscape, beside their loss curves."""
    from gdrun.report.figures.animation import race
    from gdrun.report.figures.subject import Subject

    return race(Subject(record))


def show(record: Record) -> None:
    """Open each figure in a window, and wait until they are closed."""
    from matplotlib import pyplot
    from matplotlib.backends.registry import BackendFilter, backend_registry

    from gdrun.report.figures.gallery import painters
    from gdrun.report.figures.style import house_style

    windowless = backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)  # type: ignore[no-untyped-call]
    if pyplot.get_backend().lower() in windowless:
        raise InputError(
            "--show cannot open a window: there is no display, or no window toolkit such as tkinter or "
            "PySide6. Leave out --show, and open report.html or the figures in the result folder."
        )
    with house_style():
        for name, paint in painters(record).items():
            paint(pyplot.figure(name))
        pyplot.show()
