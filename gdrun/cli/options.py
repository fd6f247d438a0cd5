"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def config_names(incomplete: str) -> list[str]:
    """For shell completion: the bundled configs, and the files that start so."""
    from glob import escape, glob

    from gdrun.config.sources import bundled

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
NoPlots = Annotated[bool, Option("--no-plots", help="Draw no figures and no report.html.")]
Rows = Annotated[str | None, Option(metavar="N|all", help="How many table rows to print.")]
Baseline = Annotated[Path | None, Option(metavar="RESULT", help="Fail if worse than this stored result.")]
Tolerance = Annotated[float, Option(metavar="SHARE", help="How much worse than the baseline still passes.")]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Write the checks as JUnit XML.")]
Markdown = Annotated[Path | None, Option(metavar="FILE", help="Append the summary as Markdown.")]
Jobs = Annotated[int | None, Option(metavar="N", help="How many runs at once. By default one per core.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Send the runs to this Dask scheduler.")]
Plugin = Annotated[
    list[Path] | None, Option(metavar="FILE.py", help="Load your own update rules from a file. May repeat.")
]
