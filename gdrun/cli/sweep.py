"""`gdrun sweep`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import gdrun
from gdrun.cli import options as o
lazy from gdrun.cli.delivery import deliver
lazy from gdrun.config.arguments import parse_over

Over = Annotated[
    list[str] | None, Option(metavar="KEY=VALUES", help="a,b,c or log:1e-4:1:20 or lin:0:0.9:10. May repeat.")
]
Resume = Annotated[
    Path | None, Option(metavar="RESULT", help="Finish this sweep, which the same command began.")
]


@o.with_shared
def sweep(
    shared: o.Shared, config: o.Config, over: Over = None, resume: Resume = None, cluster: o.Cluster = None
) -> int:
    """Run a grid of settings, and find the best.

    \b
    Examples:
      gdrun sweep bgd --over step_size=log:1e-4:0.03:12
      gdrun sweep momentum --over step_size=0.001,0.01 --over optimizer.beta=lin:0:0.9:4
      gdrun sweep valleys
    """

    def work(**options: Any) -> Any:
        return gdrun.sweep(config, parse_over(over or ()), resume=resume, cluster=cluster, **options)

    return deliver(work, shared, ["sweep", config], over, resume)
