"""Draws a suite: its profile, each problem's loss curves, and a page that holds them."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from gdrun.errors import InputError
from gdrun.report import figures, suite, tables, wording
from gdrun.report.figures.gallery import Painter, on_a_sheet, painted, painters, render
from gdrun.report.figures.options import OptionError, PlotOptions
from gdrun.report.figures.profile import paint_profile
from gdrun.report.page import TEMPLATES, Picture
from gdrun.report.pictures import PAGE, Written, stored
from gdrun.report.privacy import shareable
from gdrun.results.records import SuiteRecord
from gdrun.results.store import names
from gdrun.results.summary import all_runs

_FIGURES = "profile", "loss"


def chosen(record: SuiteRecord, options: PlotOptions) -> dict[str, Painter]:
    """Limits are in the units of one figure, so they act on the profile only where it is alone."""
    contenders = record.summary["contenders"]
    if unknown := next((name for name in options.only if name not in (*_FIGURES, *contenders)), None):
        choices = f"{', '.join(_FIGURES)}; or from the contenders: {', '.join(contenders)}"
        raise OptionError(f"This result has no figure {unknown!r:.60}. Choose from: {choices}.")
    wanted, found = [name for name in _FIGURES if name in options.only] or _FIGURES, dict[str, Painter]()
    if "profile" in wanted and record.problems:
        own = options if len(wanted) == 1 else replace(options, xlim=None, xscale=None)
        found["profile"] = partial(on_a_sheet, own, False, paint_profile, record.summary)
    for problem, folder in zip(record.problems * ("loss" in wanted), _folders(record), strict=False):
        found[f"{folder}/loss"] = painters(shareable(problem), options)["loss"]
    return found


def _folders(record: SuiteRecord) -> list[str]:
    return names.subfolders(problem.summary["name"] for problem in record.problems)


def _drawn(record: SuiteRecord, format: figures.Format, options: PlotOptions) -> figures.Drawn:
    drawn = figures.Drawn({}, [])
    for name, paint in chosen(record, options).items():
        drawn.attempt(f"{name}.{format}", partial(render, paint, format, options), "drawn")
    return drawn


def write(
    record: SuiteRecord, folder: Path, format: figures.Format, animate: bool, options: PlotOptions
) -> Written:
    if animate:
        raise InputError(
            f"A suite has no single path. Animate one of its problems, which are folders in {folder}."
        )
    drawn = _drawn(record, format, options)
    if format == "png" and options == figures.USUAL and record.problems:
        drawn.attempt(PAGE, lambda: _html(record, drawn.files, True).encode(errors="replace"))
    return stored(drawn, folder)


def figure(record: SuiteRecord, name: str, options: PlotOptions) -> Figure:
    found = chosen(record, options)
    if name not in found:
        raise OptionError(f"This result has no figure {name!r:.60}. Choose from: {', '.join(found)}.")
    return painted(found[name], options)


def show(record: SuiteRecord, options: PlotOptions) -> None:
    figures.show(chosen(record, options), options)


def inline(record: SuiteRecord, folder: Path | None) -> str:
    return _html(record, _drawn(record, "png", PlotOptions(only=("profile",))).files, False)


def _html(record: SuiteRecord, pngs: Mapping[str, bytes], is_whole: bool) -> str:
    def picture(name: str, caption: str) -> Picture | None:
        return Picture(name, caption, b64encode(pngs[name]).decode()) if name in pngs else None

    shared: list[Any] = [shareable(problem).summary for problem in record.problems]
    summary = record.summary.copy()
    summary["problems"] = shared
    problems = [
        {
            "name": problem["name"],
            "verdict": problem["verdict"],
            "facts": wording.describe_problem(problem["runs"][0]),
            "table": tables.ungrouped(column for column in tables.comparison(problem) if column.rank < 7),
            "picture": picture(f"{folder}/loss.png", figures.FIGURES["loss"]),
        }
        for problem, folder in zip(shared, _folders(record), strict=True)
    ]
    return TEMPLATES.get_template("suite.html").render(
        is_whole=is_whole,
        summary=summary,
        warnings=list(dict.fromkeys(warning for run in all_runs(summary) for warning in run["warnings"])),
        facts=suite.facts(summary),
        goal=suite.goal_of(summary),
        standings=suite.standings(summary),
        ends=suite.ends(summary),
        profile=picture("profile.png", "The performance profile"),
        problems=problems,
    )
