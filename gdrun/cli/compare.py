"""`gdrun compare`"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import gdrun
from gdrun.cli import options as o
lazy from gdrun.cli.delivery import deliver

Contenders = Annotated[
    list[str],
    Argument(
        metavar="CONTENDER...", help="Configs; or, with --on, optimizers.", autocompletion=o.config_names
    ),
]
On = Annotated[
    list[str] | None,
    Option(
        metavar="CONFIG", help="The problem for the optimizers. May repeat.", autocompletion=o.config_names
    ),
]
Tune = Annotated[bool, Option("--tune", help="First find each contender's best step size.")]
Resume = Annotated[
    Path | None, Option(metavar="RESULT", help="Finish this suite, which the same command began.")
]
Latex = Annotated[Path | None, Option(metavar="FILE", help="Write the table for LaTeX, with booktabs.")]


@o.with_shared
def compare(
    shared: o.Shared,
    contenders: Contenders,
    on: On = None,
    tune: Tune = False,
    latex: Latex = None,
    resume: Resume = None,
    cluster: o.Cluster = None,
    match: o.Match = None,
    match_tolerance: o.MatchTolerance = 1e-9,
) -> int:
    """Compare methods on one problem, or on several, side by side.

    \b
    Examples:
      gdrun compare bgd sgd mbgd
      gdrun compare line
      gdrun compare bgd momentum:beta=0.8 adam --on rosenbrock --tune
      gdrun compare adam lbfgs scipy.BFGS --on rosenbrock --on beale --latex table.tex
    """
    arguments = [
        "compare",
        *contenders,
        *(word for each in on or () for word in ("--on", each)),
        *["--tune"] * tune,
    ]
    options: dict[str, Any] = {
        "on": on[0] if on and len(on) == 1 else on or None,
        "tune": tune,
        "resume": resume,
    }
    options |= {"cluster": cluster, "match": match, "match_tolerance": match_tolerance}
    return deliver(
        partial(gdrun.compare, contenders, **options), shared, arguments, resume=resume, latex=latex
    )
