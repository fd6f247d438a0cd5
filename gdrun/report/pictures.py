"""Puts a result's figures and its page into its folder. What cannot be drawn is reported, never raised."""

from pathlib import Path
from typing import NamedTuple

lazy from matplotlib.figure import Figure

from gdrun.errors import InputError
from gdrun.report import figures
from gdrun.report.figures.options import PlotOptions
from gdrun.report.privacy import shareable
from gdrun.results.records import Record, SweepRecord
from gdrun.results.store.folder import add_files
lazy from gdrun.report.page import render_inline, render_page

PAGE = "report.html"


class Written(NamedTuple):
    files: list[str]
    failures: list[str]


def write(
    record: Record, folder: Path, format: figures.Format, animate: bool, options: PlotOptions
) -> Written:
    record = shareable(record)
    racers = record.best if isinstance(record, SweepRecord) else record
    if animate and racers is None:
        raise InputError("This sweep has no best run, so there is no path to animate.")
    files, failures = drawn = figures.draw(record, format, options)
    if format == "png" and options == figures.USUAL:
        drawn.attempt(
            PAGE, lambda: render_page(record, files, failures, _as_named(folder)).encode(errors="replace")
        )
    if animate and racers:
        drawn.attempt("path.gif", lambda: figures.animate(racers, options))
    return stored(drawn, folder)


def stored(drawn: figures.Drawn, folder: Path) -> Written:
    files, failures = drawn
    foreign = add_files(folder, files)
    failures += [
        f"{folder / name} is not gdrun's, so it was kept and that figure is not stored." for name in foreign
    ]
    return Written([name for name in files if name not in foreign], failures)


def _as_named(folder: Path) -> Path:
    """From the working folder. A page holds no other path, so elsewhere it is the page's own folder."""
    whole, here = folder.resolve(), Path.cwd().resolve()
    return whole.relative_to(here) if whole.is_relative_to(here) else Path()


def figure(record: Record, name: str, options: PlotOptions) -> Figure:
    return figures.figure(shareable(record), name, options)


def show(record: Record, options: PlotOptions) -> None:
    figures.show(figures.chosen(record, options), options)


def inline(record: Record, folder: Path | None) -> str:
    record = shareable(record)
    return render_inline(record, figures.draw(record).files, folder and _as_named(folder))
