"""`gdrun plot`"""

from enum import StrEnum
from typing import Annotated

from typer import Option

import gdrun
from gdrun.cli import options as o
from gdrun.cli.guard import Exit, warn


class Format(StrEnum):
    png = "png"
    svg = "svg"
    pdf = "pdf"


def plot(
    result: o.StoredResult,
    format: Annotated[Format, Option(case_sensitive=False, help="The figures' file format.")] = Format.png,
    animate: Annotated[bool, Option("--animate", help="Also make path.gif: the runs racing.")] = False,
    show: Annotated[bool, Option("--show", help="Open the figures in windows.")] = False,
    plugin: o.IgnoredPlugin = None,
) -> int:
    """Draw a stored result again, into its folder.

    \b
    Examples:
      gdrun plot outputs/bgd-001 --format svg
      gdrun plot outputs/bgd-vs-sgd-vs-mbgd-001 --animate
    """
    from gdrun.cli.progress import watching
    from gdrun.report.terminal.screen import Screen
    from gdrun.results.store.names import SCENE

    stored = gdrun.load(result)
    drawn = stored.best if isinstance(stored, gdrun.Sweep) else stored
    if drawn and drawn.folder and (drawn.folder / SCENE).exists():
        drawn.record.scene()  # a damaged file is bad input, so it is met before anything is written
    if show:
        stored.show()
    with watching() as watch:
        watch.begin("drawing")
        written = stored.plot(format.value, animate=animate)
    warn(*written.failures)
    Screen().facts([("drew", ", ".join(written.files)), ("in", str(stored.folder))])
    return Exit.FAULT if written.failures else Exit.OK
