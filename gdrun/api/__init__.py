"""What Python callers use, and what the command line itself calls."""

from gdrun.api.commands import check, compare, load, run, sweep
from gdrun.api.results import Comparison, Result, Suite, Sweep
from gdrun.experiments.watch import Watch
from gdrun.results.store.folder import Destination
from gdrun.solvers.first_order import rule
from gdrun.solvers.own import optimizer

__all__ = [
    "Comparison",
    "Destination",
    "Result",
    "Suite",
    "Sweep",
    "Watch",
    "check",
    "compare",
    "load",
    "optimizer",
    "rule",
    "run",
    "sweep",
]
