"""`gdrun check`"""

import gdrun
from gdrun.cli import options as o
from gdrun.cli.guard import warn
lazy from gdrun.cli.progress import watching
lazy from gdrun.experiments.plugins import load_plugins
lazy from gdrun.report.terminal import print_check
lazy from gdrun.report.terminal.screen import Screen, print_json


def check(
    config: o.Config,
    set_: o.Set = None,
    json: o.Json = False,
    verbose: o.Verbose = False,
    plugin: o.Plugin = None,
) -> None:
    """Validate a config and analyse its problem, without descending.

    \b
    Examples:
      gdrun check diverge
      gdrun check houses.csv --json
    """
    load_plugins(plugin or [])
    with watching() as watch:
        summary = gdrun.check(config, overrides=set_ or (), watch=watch)
    warn(*summary["warnings"])
    if json:
        print_json(summary)
    else:
        print_check(Screen(), summary, o.as_typed(["run", config], set_, plugin), verbose)
