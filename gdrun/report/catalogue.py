"""What gdrun offers, read from the code: for `gdrun list` and for the reference in the docs."""

from collections.abc import Mapping
from typing import NamedTuple

from gdrun.config import sources
from gdrun.options import Definition
from gdrun.problems.losses import LOSSES
from gdrun.solvers.line_searches import SEARCHES
from gdrun.solvers.schedules import SCHEDULES
from gdrun.solvers.solver import OPTIMIZERS, PLAIN_NAMES
from gdrun.wording import number


class Entry(NamedTuple):
    name: str
    description: str
    options: str = ""


def catalogue() -> dict[str, list[Entry]]:
    configs = [
        Entry(name, sources.read(path).settings["description"]) for name, path in sources.bundled().items()
    ]
    optimizers = [
        entry._replace(options=f"batch_size {PLAIN_NAMES[entry.name]}")
        if entry.name in PLAIN_NAMES
        else entry
        for entry in _entries(OPTIMIZERS)
    ]
    return {
        "configs": configs,
        "optimizers": optimizers,
        "losses": _entries(LOSSES),
        "schedules": _entries(SCHEDULES),
        "line searches": [Entry(name, str(search.__doc__)) for name, search in SEARCHES.items()],
    }


def _entries(definitions: Mapping[str, Definition]) -> list[Entry]:
    def options(definition: Definition) -> str:
        pairs = definition.options.items()
        return ", ".join(
            key if option.default is None else f"{key} {number(option.default)}" for key, option in pairs
        )

    return [
        Entry(name, definition.description, options(definition)) for name, definition in definitions.items()
    ]
