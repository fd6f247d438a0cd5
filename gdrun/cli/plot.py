"""`gdrun plot`"""

from enum import StrEnum
from typing import Annotated, Any

from typer import Option

import gdrun
from gdrun.cli import options as o
from gdrun.cli.guard import Exit, warn
lazy from gdrun.cli.progress import watching
lazy from gdrun.report.terminal.screen import Screen
lazy from gdrun.results.store.names import SCENE


class Format(StrEnum):
    png = "png"
    svg = "svg"
    pdf = "pdf"


Only = Annotated[
    list[str] | None, Option(metavar="NAME", help="Draw only this figure, or this contender. May repeat.")
]
Limits = Annotated[str | None, Option(metavar="LOW,HIGH", help="The ends of that axis of the loss figure.")]
Spacing = Annotated[str | None, Option(metavar="linear|log", help="The scale of that axis.")]


def plot(
    result: o.StoredResult,
    format: Annotated[Format, Option(case_sensitive=False, help="The figures' file format.")] = Format.png,
    animate: Annotated[bool, Option("--animate", help="Also make path.gif: the runs racing.")] = False,
    show: Annotated[bool, Option("--show", help="Open the figures in windows.")] = False,
    only: Only = None,
    x: Annotated[
        str | None, Option("--x", metavar="iteration|epoch|seconds", help="What runs across.")
    ] = None,
    y: Annotated[str | None, Option("--y", metavar="loss|gap|gradient_norm", help="What runs up.")] = None,
    xlim: Limits = None,
    ylim: Limits = None,
    xscale: Spacing = None,
    yscale: Spacing = None,
    size: Annotated[str | None, Option(metavar="WxH", help="In inches, such as 3.25x2.5.")] = None,
    font_size: Annotated[str | None, Option(metavar="POINTS", help="By default 11, or less to fit.")] = None,
    title: Annotated[
        str | None, Option(metavar="TEXT", help="In place of the heading. May be empty.")
    ] = None,
    plugin: o.IgnoredPlugin = None,
) -> int:
    """Draw a stored result again, into its folder.

    \b
    Examples:
      gdrun plot outputs/bgd-001 --format svg
      gdrun plot outputs/bgd-vs-sgd-vs-mbgd-001 --animate
      gdrun plot outputs/sgd-001 --only loss --x epoch --y gap --size 3.25x2.5 --format pdf
    """
    stored = gdrun.load(result)
    for drawn in (stored, stored.best) if isinstance(stored, gdrun.Sweep) else (stored,):
        scene = drawn and getattr(drawn.record, "scene", None)
        if drawn and drawn.folder and scene and (drawn.folder / SCENE).exists():
            scene()  # a damaged file is bad input, so it is met before anything is written
    options: dict[str, Any] = {"x": x, "y": y, "xlim": xlim, "ylim": ylim, "xscale": xscale, "yscale": yscale}
    options |= {"size": size, "font_size": font_size, "title": title, "only": only}
    if show:
        stored.show(**options)
    with watching() as watch:
        watch.begin("drawing")
        written = stored.plot(format.value, animate=animate, **options)
    warn(*written.failures)
    Screen().facts([("drew", ", ".join(written.files)), ("in", str(stored.folder))])
    return Exit.FAULT if written.failures else Exit.OK
