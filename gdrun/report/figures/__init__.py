"""Pictures of a result. Matplotlib is imported only when one is asked for."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

lazy from matplotlib import pyplot
lazy from matplotlib.backends.registry import BackendFilter, backend_registry
lazy from matplotlib.figure import Figure

from gdrun.errors import InputError
from gdrun.report.figures.options import OptionError, PlotOptions
from gdrun.results.records import ComparisonRecord, Record, RunRecord
from gdrun.results.store.names import BEST
lazy from gdrun.report.figures.animation import race
lazy from gdrun.report.figures.gallery import Painter, font_size_for, painted, painters, render
lazy from gdrun.report.figures.style import house_style
lazy from gdrun.report.figures.subject import Subject

Format = Literal["png", "svg", "pdf"]
USUAL = PlotOptions()
# An option -> the figures that it changes. The other options change all.
_ACTS_ON = {
    "x": ("loss", "parameters"),
    **dict.fromkeys(["y", "xscale", "yscale"], ("loss",)),
    **dict.fromkeys(["xlim", "ylim"], ("loss", "path")),
}

# The stem of every file that `draw` or `animate` can give -> what it shows, in the order of the report page.
FIGURES = {
    "sweep": "The final loss against the swept settings",
    "loss": "The loss curve",
    "path": "The path over the landscape of the loss",
    "surface": "The path on the surface of the loss, in three dimensions",
    "parameters": "Each parameter against the iterations",
    "fit": "The data and the fit",
    "data": "The data, and for classes their regions",
    "confusion": "Each true class against the class predicted",
}


class Drawn(NamedTuple):
    # File name -> content.
    files: dict[str, bytes]
    # A sentence for each file that could not be made.
    failures: list[str]

    def attempt(self, name: str, make: Callable[[], bytes], verb: str = "made") -> None:
        try:
            self.files[name] = make()
        except OptionError:
            raise
        except Exception as error:
            self.failures.append(f"{name} could not be {verb}: {type(error).__name__}: {error}")


def chosen(record: Record, options: PlotOptions) -> dict[str, Painter]:
    """The figures that `options.only` names, or all."""
    stems = {name: name.rpartition("/")[2] for name in painters(record)}
    names = [run["name"] for run in record.summary["runs"]] if isinstance(record, ComparisonRecord) else []
    if unknown := next((name for name in options.only if name not in (*stems.values(), *names)), None):
        contenders = f"; or from the contenders: {', '.join(names)}" * bool(names)
        choices = ", ".join(stems.values()) + contenders
        raise OptionError(f"This result has no figure {unknown!r:.60}. Choose from: {choices}.")
    stems = {name: stem for name, stem in stems.items() if stem in options.only} or stems
    for key, figures in _ACTS_ON.items():
        if getattr(options, key) and not set(figures) & set(stems.values()):
            raise OptionError(f"--{key} acts on {' or '.join(figures)}, which is not being drawn. Drop it.")
    # Limits are in the units of one figure.
    on_a_path = options if "loss" not in stems.values() else replace(options, xlim=None, ylim=None)
    every = {stem: painters(record, on_a_path if stem == "path" else options) for stem in stems.values()}
    return {name: every[stem][name] for name, stem in stems.items()}


def draw(record: Record, format: Format = "png", options: PlotOptions = USUAL) -> Drawn:
    """The figures of `record`. One that cannot be drawn is reported, and never stops the others."""
    drawn = Drawn({}, [])
    for name, paint in chosen(record, options).items():
        drawn.attempt(f"{name}.{format}", partial(render, paint, format, options), "drawn")
    return drawn


def for_a_phone(record: Record, name: str) -> bytes:
    """The PNG of that name, with its panels under one another."""
    return render(painters(record, stacks=True)[name.removesuffix(".png")], "png", USUAL)


def figure(record: Record, name: str, options: PlotOptions) -> Figure:
    found = chosen(record, replace(options, only=(*options.only, name)))
    if not (paint := found.get(name) or found.get(f"{BEST}/{name}")):
        raise OptionError(f"{name} is a contender, not a figure. Choose from: {', '.join(found)}.")
    return painted(paint, options)


def animate(record: RunRecord | ComparisonRecord, options: PlotOptions = USUAL) -> bytes:
    """A GIF of the runs racing over the landscape, beside their loss curves."""
    return race(Subject(record, options.only))


def show(painters: dict[str, Painter], options: PlotOptions) -> None:
    """Open each figure in a window, and wait until they are closed."""
    windowless = backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)  # type: ignore[no-untyped-call]
    if pyplot.get_backend().lower() in windowless:
        raise InputError(
            "--show cannot open a window: there is no display, or no window toolkit such as tkinter or "
            "PySide6. Leave out --show, and open report.html or the figures in the result folder."
        )
    with house_style(font_size_for(options)):
        for name, paint in painters.items():
            paint(pyplot.figure(name))
        pyplot.show()
