"""Puts a result's figures and its page into its folder. What cannot be drawn is reported, never raised."""

from pathlib import Path
from typing import NamedTuple

from gdrun.errors import InputError
from gdrun.report import figures
from gdrun.report.privacy import shareable
from gdrun.results.records import Record, SweepRecord
from gdrun.results.store.folder import add_files

PAGE = "report.html"


class Written(NamedTuple):
    files: list[str]
    failures: list[str]


def write(record: Record, folder: Path, format: figures.Format, animate: bool) -> Written:
    record = shareable(record)
    racers = record.best if isinstance(record, SweepRecord) else record
    if animate and racers is None:
        raise InputError("This sweep has no best run, so there is no path to animate.")
    files, failures = drawn = figures.draw(record, format)
    if format == "png":
        from gdrun.report.page import render_page

        drawn.attempt(PAGE, lambda: render_page(record, files, failures).encode(errors="replace"))
    if animate and racers:
        drawn.attempt("path.gif", lambda: figures.animate(racers))
    foreign = add_files(folder, files)
    failures += [
        f"{folder / name} is not gdrun's, so it was kept and that figure is not stored." for name in foreign
    ]
    return Written([name for name in files if name not in foreign], failures)


def inline(record: Record) -> str:
    from gdrun.report.page import render_inline

    record = shareable(record)
    return render_inline(record, figures.draw(record).files)
