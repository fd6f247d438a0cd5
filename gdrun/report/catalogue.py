"""What gdrun offers, read from the code: for `gdrun list` and for the reference in the docs."""

from typing import NamedTuple

from gdrun.config import sources
from gdrun.options import Definition
from gdrun.problems.losses import LOSSES
from gdrun.report.wording import setting
from gdrun.solvers.external import LIBRARIES
from gdrun.solvers.line_searches import SEARCHES
from gdrun.solvers.schedules import SCHEDULES
from gdrun.solvers.solver import OPTIMIZERS, PLAIN_NAMES


class Entry(NamedTuple):
    name: str
    description: str
    options: str = ""


def catalogue() -> dict[str, list[Entry]]:
    configs = [
        Entry(name, sources.read(path).settings["description"]) for name, path in sources.bundled().items()
    ]
    return {
        "configs": configs,
        "optimizers": [
            _entry(name, each, PLAIN_NAMES.get(name, each.traits.batch_size))
            for name, each in OPTIMIZERS.items()
        ]
        + [Entry(f"{library}.*", what, "its own") for library, (what, _) in LIBRARIES.items()],
        "losses": [_entry(name, each) for name, each in LOSSES.items()],
        "schedules": [_entry(name, each) for name, each in SCHEDULES.items()],
        "line searches": [_entry(name, each) for name, each in SEARCHES.items()],
    }


def _entry(name: str, definition: Definition, batch_size: int | str | None = None) -> Entry:
    pairs = definition.options.items()
    options = (key if option.default is None else f"{key} {setting(option.default)}" for key, option in pairs)
    listed = f"batch_size {batch_size}" if batch_size else ", ".join(options)
    return Entry(name, definition.description, listed)
