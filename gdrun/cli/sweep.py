"""`gdrun sweep`"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import gdrun
from gdrun.cli import options as o

Over = Annotated[
    list[str] | None, Option(metavar="KEY=VALUES", help="a,b,c or log:1e-4:1:20 or lin:0:0.9:10. May repeat.")
]
Resume = Annotated[
    Path | None, Option(metavar="RESULT", help="Finish this sweep, which the same command began.")
]


def sweep(
    config: o.Config, over: Over = None, resume: Resume = None,
    set_: o.Set = None, out: o.Out = None, overwrite: o.Overwrite = False,
    json: o.Json = False, quiet: o.Quiet = False, no_plots: o.NoPlots = False, rows: o.Rows = None,
    baseline: o.Baseline = None, baseline_tolerance: o.Tolerance = 0.01, junit: o.Junit = None,
    markdown: o.Markdown = None, jobs: o.Jobs = None, cluster: o.Cluster = None, plugin: o.Plugin = None,
) -> int:  # fmt: skip
    """Run a grid of settings, and find the best.

    \b
    Examples:
      gdrun sweep bgd --over step_size=log:1e-4:0.03:12
      gdrun sweep momentum --over step_size=0.001,0.01 --over optimizer.beta=lin:0:0.9:4
      gdrun sweep valleys
    """
    from gdrun.cli.delivery import Delivery
    from gdrun.config.arguments import parse_over

    if resume and out and out.resolve() != resume.resolve():
        raise gdrun.InputError(
            f"--resume finishes the sweep in {resume}, so it cannot go to {out}. Drop --out."
        )
    gate = {"baseline": baseline, "baseline_tolerance": baseline_tolerance}
    grid = parse_over(over or ())
    work = partial(gdrun.sweep, config, grid, resume=resume, overrides=set_ or (), jobs=jobs, cluster=cluster)
    return Delivery(out, overwrite, json, quiet, no_plots, rows, junit, markdown, plugin).deliver(
        work, **gate
    )
