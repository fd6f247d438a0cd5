"""`gdrun run`"""

from functools import partial

import gdrun
from gdrun.cli import options as o


def run(
    config: o.Config, set_: o.Set = None, out: o.Out = None, overwrite: o.Overwrite = False,
    json: o.Json = False, quiet: o.Quiet = False, no_plots: o.NoPlots = False, rows: o.Rows = None,
    baseline: o.Baseline = None, baseline_tolerance: o.Tolerance = 0.01, junit: o.Junit = None,
    markdown: o.Markdown = None, jobs: o.Jobs = None, plugin: o.Plugin = None,
) -> int:  # fmt: skip
    """Run one experiment: loss table, outcome, figures.

    \b
    Examples:
      gdrun run configs/sgd.yaml
      gdrun run bgd -s step_size=0.005 -s stop.loss=1e-6
      gdrun run houses.xlsx -s data.target=price
    """
    from gdrun.cli.delivery import Delivery

    gate = {"baseline": baseline, "baseline_tolerance": baseline_tolerance}
    work = partial(gdrun.run, config, overrides=set_ or (), jobs=jobs)
    return Delivery(out, overwrite, json, quiet, no_plots, rows, junit, markdown, plugin).deliver(
        work, **gate
    )
