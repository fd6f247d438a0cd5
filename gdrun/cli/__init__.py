"""Arguments in, exit code out. Commands import what they need when they run, so that help is instant."""

import gc
import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from gdrun.cli import check, compare, listing, new, plot, predict, run, sweep
from gdrun.cli.guard import guarded
from gdrun.report.shell import unescaped
from gdrun.version import __version__

app = typer.Typer(
    name="gdrun",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
COMMANDS: dict[str, Callable[..., int | None]] = {
    "run": run.run,
    "compare": compare.compare,
    "sweep": sweep.sweep,
    "check": check.check,
    "predict": predict.predict,
    "plot": plot.plot,
    "list": listing.list_all,
    "new": new.new,
    "schema": new.schema,
}
for name, command in COMMANDS.items():
    app.command(name)(guarded(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gdrun {__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run, explain and compare gradient descent.

    \b
    Try:
      gdrun compare bgd sgd mbgd     three methods on one problem
      gdrun run sgd                  one run, with its loss table
      gdrun run my-data.csv          fit your own file
      gdrun new mine.yaml            a config to start from
    """


def _use_utf8() -> None:
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # Arguments and file names with other letters can only be used in Python's UTF-8 mode.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed before the command began
            setattr(sys, name, io.StringIO())
        elif isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def main() -> None:
    _use_utf8()
    sys.argv[1:] = map(unescaped, sys.argv[1:])
    # gdrun shares out work among cores itself, and pydantic would otherwise search every package for plugins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Most objects come from imports and live to the end, so frequent collections only cost time.
    gc.set_threshold(100_000)
    try:
        app()
    finally:
        # Skips the last collection, unless torch's compiler would then report its objects as leaked.
        if "triton" not in sys.modules:
            gc.freeze()
