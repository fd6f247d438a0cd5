"""Run, explain and compare gradient descent. Start with `gdrun.run`."""

from gdrun.errors import ClusterError, InputError
from gdrun.version import __version__

# On first use, so that `gdrun --help` need not wait for NumPy.
lazy from gdrun.api import (
    Comparison,
    Destination,
    Result,
    Suite,
    Sweep,
    Watch,
    check,
    compare,
    load,
    optimizer,
    rule,
    run,
    sweep,
)

__all__ = [
    "ClusterError", "Comparison", "Destination", "InputError", "Result", "Suite", "Sweep", "Watch",
    "__version__", "check", "compare", "load", "optimizer", "rule", "run", "sweep",
]  # fmt: skip
