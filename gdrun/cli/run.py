"""`gdrun run`"""

from functools import partial

import gdrun
from gdrun.cli import options as o
lazy from gdrun.cli.delivery import deliver


@o.with_shared
def run(
    shared: o.Shared, config: o.Config, match: o.Match = None, match_tolerance: o.MatchTolerance = 1e-9
) -> int:
    """Run one experiment: loss table, outcome, figures.

    \b
    Examples:
      gdrun run configs/sgd.yaml
      gdrun run bgd -s step_size=0.005 -s stop.loss=1e-6
      gdrun run houses.xlsx -s data.target=price
    """
    return deliver(
        partial(gdrun.run, config, match=match, match_tolerance=match_tolerance), shared, ["run", config]
    )
