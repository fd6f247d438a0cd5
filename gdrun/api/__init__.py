"""What Python callers use, and what the command line itself calls."""

from gdrun.api.commands import check, compare, load, run, sweep
from gdrun.api.results import Comparison, Result, Sweep
from gdrun.experiments.watch import Watch
from gdrun.results.store.folder import Destination
from gdrun.solvers.first_order import rule

__all__ = [
    "Comparison",
    "Destination",
    "Result",
    "Sweep",
    "Watch",
    "check",
    "compare",
    "load",
    "rule",
    "run",
    "sweep",
]
