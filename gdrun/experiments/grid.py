"""The points of a sweep, and their checking before the first run starts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gdrun import functions
from gdrun.config.arguments import grid_of, plain
from gdrun.config.export import export
from gdrun.config.layers import Draft, Layer, anchored, split
from gdrun.config.schema import Config
from gdrun.config.validation import locate, validate_each
from gdrun.config.yaml_text import dump_value
from gdrun.errors import InputError
from gdrun.experiments.cache import Cache
from gdrun.experiments.describing import data_summary, digest_of
from gdrun.experiments.plan import Plan, make_plan
from gdrun.experiments.watch import Watch
from gdrun.solvers.line_searches import SEARCHES
from gdrun.solvers.solver import Optimizer
from gdrun.version import __version__

# Keys that change no run of a sweep. The data is known by its rows, wherever their file now lies.
_NOT_SETTINGS = dict.fromkeys(["description", "compare", "sweep", "data"])
# A point that sets the first key can drop the second, or make it foreign.
_LINKED = {
    "optimizer": "batch_size",
    "max_epochs": "max_iterations",
    "max_iterations": "max_epochs",
    "model": "intercept",
}


@dataclass(frozen=True)
class Grid:
    base: Draft
    axes: dict[str, list[Any]]
    # Where the axes were written.
    origin: Layer

    @classmethod
    def of(cls, base: Draft, over: Mapping[str, Any] | None) -> Grid:
        if not isinstance(over, Mapping | None):
            raise InputError(
                f"over must map keys to values, as {{'step_size': [0.1, 0.01]}}, not {over!r:.80}."
            )
        origin = Layer((), "--over")
        if not over:
            over, layer = base.settings.get("sweep"), base.layer_of(("sweep",))
            if not over or not isinstance(over, dict) or layer is None:
                raise InputError(
                    "There is nothing to sweep. Add --over step_size=0.1,0.01, or a sweep: mapping."
                )
            origin = replace(layer, within=("sweep",))
        return cls(base, grid_of(over), origin)

    def __len__(self) -> int:
        return math.prod(map(len, self.axes.values()))

    @cached_property
    def name(self) -> str:
        return f"{self.base.settings.get('name') or 'run'}-sweep"

    def point(self, index: int) -> dict[str, Any]:
        point = {}
        for key, values in reversed(self.axes.items()):
            index, position = divmod(index, len(values))
            point[key] = values[position]
        return dict(reversed(point.items()))

    def draft(self, index: int) -> Draft:
        return self.base.with_layer(replace(self.origin, entries=tuple(self.point(index).items())))

    def configs(self, indices: Sequence[int]) -> Iterator[Config]:
        configs = validate_each(map(self.draft, indices))
        return map(Config.from_zero, configs) if self._has_numeric_step else configs

    @cached_property
    def _has_numeric_step(self) -> bool:
        steps = [step for key, values in self.axes.items() if split(key) == ("step_size",) for step in values]
        names = (str(step).lower().replace("-", "_") for step in steps if not isinstance(step, dict))
        return any(name not in ("auto", "none", *SEARCHES) for name in names)

    def as_settings(self) -> dict[str, Any]:
        """A config that gives this sweep again: the first point's, with what the points change put back."""
        swept = {split(key)[0] for key in self.axes} - {"data"}
        changed = swept | {_LINKED[key] for key in swept if key in _LINKED}
        first = export(next(self.configs([0])))
        settings = {key: value for key, value in first.items() if key not in (*changed, "compare", "sweep")}
        settings |= {key: plain(value) for key, value in self.base.settings.items() if key in changed}
        axes = {
            key: [anchored(split(key), value, self.origin.folder) for value in values]
            for key, values in self.axes.items()
        }
        return settings | {"sweep": axes}

    def file_points(self) -> range:
        """Points that between them name every data file of the sweep."""
        keys = ("data", "data.file", "data.validation")
        return range(len(self) if any(key.lower() in keys for key in self.axes) else 1)

    def label(self, index: int) -> str:
        pairs = self.point(index).items()
        return ", ".join(
            f"{key}={value if isinstance(value, str | int | float) else dump_value(value)}"
            for key, value in pairs
        )


def dry_run(grid: Grid, cache: Cache, watch: Watch) -> dict[str, str]:
    """Refuse any bad point before the first run starts. Returns what a resumed sweep must agree on."""
    watch.begin("checking", len(grid))
    fingerprint = Fingerprint(grid.axes)
    compiled: set[Optimizer] = set()
    planned = None
    for index, config in enumerate(grid.configs(range(len(grid)))):
        watch.advance(1)
        # One valid number for a step is as good as another, so such neighbours need no plan of their own.
        point = grid.point(index) | ({"step_size": 0} if isinstance(config.step_size, float) else {})
        if repr(point) == planned:
            continue
        rule, planned = config.solver.definition, repr(point)
        try:
            plan = make_plan(config, cache)
            if plan.method.engine == "compiled" and not rule.is_bundled and rule not in compiled:
                rule.solver(plan.problem, [plan.method])  # only this shows whether numba can compile it
                compiled.add(rule)
        except InputError as error:
            raise InputError(f"At {grid.label(index)}: {locate(error, grid.draft(index))}") from None
        fingerprint.add(config, plan)
    return fingerprint.digests()


class Fingerprint:
    """What a resumed study must agree on."""

    def __init__(self, outline: Any) -> None:
        self._data, self._settings, self._code = "", digest_of(outline), set[Any]()

    def add(self, config: Config, plan: Plan) -> None:
        self._data = digest_of(self._data, _rows_of(plan))
        self._settings = digest_of(self._settings, export(config.model_copy(update=_NOT_SETTINGS)))
        self._code |= {config.solver.definition.code, config.function if callable(config.function) else None}

    def digests(self) -> dict[str, str]:
        plugins = digest_of(sorted(map(functions.fingerprint, self._code)))
        return {"data": self._data, "settings": self._settings, "plugins": plugins, "version": __version__}


def require_same(digests: Mapping[str, str], stored: Mapping[str, str], folder: Path) -> None:
    if differing := [key for key, value in digests.items() if stored.get(key) != value]:
        raise InputError(
            f"Cannot resume {folder}: this command differs from it in {' and '.join(differing)}. "
            "Repeat the first command exactly, or start afresh without --resume."
        )


def _rows_of(plan: Plan) -> tuple[Any, ...]:
    data = data_summary(plan)
    return (data["digest"], data["features"], data["validation_samples"], data["split_seed"]) if data else ()
