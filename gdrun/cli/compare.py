"""`gdrun compare`"""

from functools import partial
from typing import Annotated

from typer import Argument, Option

import gdrun
from gdrun.cli import options as o

Contenders = Annotated[
    list[str],
    Argument(
        metavar="CONTENDER...", help="Configs; or, with --on, optimizers.", autocompletion=o.config_names
    ),
]
On = Annotated[
    str | None,
    Option(metavar="CONFIG", help="The problem for the optimizers.", autocompletion=o.config_names),
]
Tune = Annotated[bool, Option("--tune", help="First find each contender's best step size.")]


def compare(
    contenders: Contenders, on: On = None, tune: Tune = False,
    set_: o.Set = None, out: o.Out = None, overwrite: o.Overwrite = False,
    json: o.Json = False, quiet: o.Quiet = False, no_plots: o.NoPlots = False, rows: o.Rows = None,
    baseline: o.Baseline = None, baseline_tolerance: o.Tolerance = 0.01, junit: o.Junit = None,
    markdown: o.Markdown = None, jobs: o.Jobs = None, cluster: o.Cluster = None, plugin: o.Plugin = None,
) -> int:  # fmt: skip
    """Compare methods on one problem, side by side.

    \b
    Examples:
      gdrun compare bgd sgd mbgd
      gdrun compare line
      gdrun compare bgd momentum:beta=0.8 adam --on rosenbrock --tune
    """
    from gdrun.cli.delivery import Delivery

    gate = {"baseline": baseline, "baseline_tolerance": baseline_tolerance}
    work = partial(
        gdrun.compare, contenders, on=on, tune=tune, overrides=set_ or (), jobs=jobs, cluster=cluster
    )
    return Delivery(out, overwrite, json, quiet, no_plots, rows, junit, markdown, plugin).deliver(
        work, **gate
    )
