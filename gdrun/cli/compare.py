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


@o.with_shared
def compare(
    shared: o.Shared, contenders: Contenders, on: On = None, tune: Tune = False, cluster: o.Cluster = None
) -> int:
    """Compare methods on one problem, side by side.

    \b
    Examples:
      gdrun compare bgd sgd mbgd
      gdrun compare line
      gdrun compare bgd momentum:beta=0.8 adam --on rosenbrock --tune
    """
    from gdrun.cli.delivery import deliver

    arguments = ["compare", *contenders, *(["--on", on] if on else []), *["--tune"] * tune]
    return deliver(partial(gdrun.compare, contenders, on=on, tune=tune, cluster=cluster), shared, arguments)
