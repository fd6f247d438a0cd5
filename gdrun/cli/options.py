"""The arguments and options that commands share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any
lazy from glob import escape, glob

from typer import Argument, Option

lazy from gdrun.config.sources import bundled
lazy from gdrun.results.summary import Command


def config_names(incomplete: str) -> list[str]:
    """For shell completion: the bundled configs, and the files that start so."""
    paths = glob(f"{escape(incomplete)}*")  # noqa: PTH207
    return [name for name in bundled() if name.startswith(incomplete)] + paths


Config = Annotated[
    str,
    Argument(metavar="CONFIG", help="A config's path or name, or a data file.", autocompletion=config_names),
]
StoredResult = Annotated[Path, Argument(metavar="RESULT", help="A result folder, such as outputs/bgd-001.")]
Set = Annotated[
    list[str] | None, Option("--set", "-s", metavar="KEY=VALUE", help="Override a config key. May repeat.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help="The result folder. By default outputs/NAME-001.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the gdrun result in the --out folder.")]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON, and nothing else.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print no table.")]
Verbose = Annotated[
    bool, Option("--verbose", "-v", help="Also print every column, all the advice, and the analysis.")
]
NoPlots = Annotated[bool, Option("--no-plots", help="Draw no figures and no report.html.")]
Rows = Annotated[str | None, Option(metavar="N|all", help="How many table rows to print.")]
Baseline = Annotated[Path | None, Option(metavar="RESULT", help="Fail if worse than this stored result.")]
Tolerance = Annotated[float, Option(metavar="SHARE", help="How much worse than the baseline still passes.")]
Match = Annotated[
    Path | None, Option(metavar="RESULT", help="Fail where the trace leaves this stored run's.")
]
MatchTolerance = Annotated[float, Option(metavar="SHARE", help="The relative difference that still matches.")]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Write the checks as JUnit XML.")]
Markdown = Annotated[Path | None, Option(metavar="FILE", help="Append the summary as Markdown.")]
Jobs = Annotated[int | None, Option(metavar="N", help="How many runs at once. By default one per core.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Send the runs to this Dask scheduler.")]
Plugin = Annotated[
    list[Path] | None, Option(metavar="FILE.py", help="Load your own optimizers from a file. May repeat.")
]
# A stored result needs no code, but a script may pass --plugin to every command.
IgnoredPlugin = Annotated[list[Path] | None, Option(hidden=True)]


@dataclass(frozen=True)
class Shared:
    """The options that `run`, `compare` and `sweep` all take."""

    set_: Set = None
    out: Out = None
    overwrite: Overwrite = False
    json: Json = False
    quiet: Quiet = False
    verbose: Verbose = False
    no_plots: NoPlots = False
    rows: Rows = None
    baseline: Baseline = None
    baseline_tolerance: Tolerance = 0.01
    junit: Junit = None
    markdown: Markdown = None
    jobs: Jobs = None
    plugin: Plugin = None


def as_typed(arguments: list[str], set_: Set, plugins: Plugin, over: list[str] | None = None) -> Command:
    options = [*(["--over", text] for text in over or ()), *(["-s", text] for text in set_ or ())]
    return {"arguments": arguments, "options": options, "plugins": [str(file) for file in plugins or ()]}


def with_shared(command: Callable[..., int]) -> Callable[..., int]:
    """Typer has no groups of options, so show it each field of `Shared` in place of the first parameter."""
    own = list(signature(command).parameters.values())[1:]
    shared = signature(Shared).parameters

    @wraps(command)
    def gathering(**given: Any) -> int:
        return command(Shared(**{name: given.pop(name) for name in shared}), **given)

    gathering.__signature__ = Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return gathering
