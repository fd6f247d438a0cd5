"""Run, explain and compare gradient descent. Start with `gdrun.run`."""

from typing import TYPE_CHECKING, Any

from gdrun.errors import ClusterError, InputError
from gdrun.version import __version__

if TYPE_CHECKING:
    from gdrun.api import (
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

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """The API is imported on first use, so that `gdrun --help` need not wait for NumPy."""
        if name not in __all__:
            raise AttributeError(f"module 'gdrun' has no attribute {name!r}")
        from gdrun import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
