"""Lays settings over one another, and remembers where each was written."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import Any

from gdrun import spelling
from gdrun.config.data import names_file, parse_once
from gdrun.config.values import ordinary, show
from gdrun.config.yaml_text import MOST_DEPTH, Document, KeyPath
from gdrun.errors import InputError
from gdrun.solvers.external import find_optimizer
from gdrun.solvers.solver import PLAIN_NAMES, Optimizer

# Their entries are keywords, which match in any letter case, and not the user's own names.
_SECTIONS = ("data", "stop", "expect", "optimizer", "loss", "schedule", "step_size")
_SPECS = ("optimizer", "loss", "schedule", "step_size")
# Their entries have no entries of their own, so a further dot is part of the name.
_FLAT = ("start", "sweep")
_CAPS = {"max_iterations": "max_epochs", "max_epochs": "max_iterations"}
# By the id of each mapping that a layer has copied: the copy, and the original.
_Copies = dict[int, tuple[dict[str, Any], Mapping[str, Any]]]


@dataclass(frozen=True, eq=False)
class Layer:
    """Settings that were written in one place. A key may be dotted."""

    entries: tuple[tuple[str, Any], ...]
    # Such as "--set". For a layer in a document, the document's own label serves.
    label: str = ""
    document: Document | None = None
    # Where in the document the entries stand.
    within: KeyPath = ()
    # What the paths of data files are relative to.
    folder: Path = field(default_factory=Path.cwd)

    @classmethod
    def of(cls, settings: Mapping[str, Any], label: str = "", **where: Any) -> Layer:
        return cls(tuple((str(key), value) for key, value in settings.items()), label, **where)

    def line_of(self, path: KeyPath) -> int | None:
        if self.document is None:
            return None
        # The key may be written within a dotted key, on its own, or as the start of a dotted key.
        dotted = [key for key, _ in self.entries if "." in key]
        above = ((key,) for key in dotted if split(key) == path[: key.count(".") + 1])
        below = ((key,) for key in dotted if split(key)[: len(path)] == path)
        lines = (self.document.line_of((*self.within, *each)) for each in chain(above, [path], below))
        return next(filter(None, lines), None)


def split(key: str) -> tuple[str, ...]:
    first, *rest = key.split(".", 1 if key.partition(".")[0].lower() in _FLAT else -1)
    if len(rest) >= MOST_DEPTH:
        raise InputError(f"{key[:40]}… is nested deeper than the limit of {MOST_DEPTH}.")
    if rest and first.lower() in _SECTIONS:
        rest[0] = rest[0].lower()
    return (first.lower(), *rest)


@dataclass(frozen=True, eq=False)
class Draft:
    """Merged settings that are not yet validated."""

    settings: dict[str, Any] = field(default_factory=dict)
    # Each path that was set, in order and in lower case, and the layer that set it.
    origins: tuple[tuple[KeyPath, Layer], ...] = ()
    # The file that it came from, as the user should see it.
    source: str | None = None
    # The name while no layer gives one.
    stem: str | None = None

    def layer_of(self, path: KeyPath) -> Layer | None:
        """The last layer to touch `path`, if any did."""
        path = tuple(str(key).lower() for key in path)
        for written, layer in reversed(self.origins):
            if path and written[: len(path)] == path[: len(written)]:
                return layer
        return None

    def with_layers(self, layers: Iterable[Layer]) -> Draft:
        return reduce(Draft.with_layer, layers, self)

    def with_layer(self, layer: Layer) -> Draft:
        """A new draft, with `layer` on top."""
        entries = [(split(key), value if layer.document else ordinary(value)) for key, value in layer.entries]
        # A name comes before its options, and in a file the order of keys means nothing.
        entries.sort(key=lambda entry: len(entry[0]) > 1 or not (layer.document or entry[0][0] in _SPECS))
        settings = dict(self.settings)
        for path, value in entries:
            if path[0] in _CAPS and value is not None:
                settings.pop(_CAPS[path[0]], None)
            elif path in (("optimizer",), ("optimizer", "name")):
                self._drop_step(settings, _name_of(value))
                self._drop_optimizer(settings, _name_of(value))
        copies: _Copies = {}
        for path, value in entries:
            _set(settings, path, value, layer.folder, copies)
        if self.stem and settings.get("name") in (None, ""):
            settings["name"] = self.stem
        origins = (*self.origins, *((tuple(map(str.lower, path)), layer) for path, _ in entries))
        return replace(self, settings=settings, origins=origins)

    def _drop_step(self, settings: dict[str, Any], successor: str) -> None:
        """A step that was meant for another method must not hobble one that finds its own."""
        old, new = _known(_name_of(settings.get("optimizer"))), _known(successor)
        keys = ["step_size", "schedule", "batch_size", "gradient_noise"] * (successor == "auto")
        if new and (new.traits.finds_its_steps or not new.traits.takes_step):
            is_its_own = self.layer_of(("optimizer",)) is self.layer_of(("step_size",))
            is_unsuited = old and not old.traits.finds_its_steps and is_its_own
            keys = ["step_size", "schedule"] * bool(is_unsuited or not new.traits.takes_step)
        for key in keys:
            settings.pop(key, None)

    def _drop_optimizer(self, settings: dict[str, Any], successor: str) -> None:
        implied = PLAIN_NAMES.get(_name_of(settings.pop("optimizer", None) or "bgd"))
        named_together = self.layer_of(("optimizer",)) in (None, self.layer_of(("batch_size",)))
        was_implied = implied in ("full", 1) and str(settings.get("batch_size")).lower() == str(implied)
        if (was_implied and named_together) or PLAIN_NAMES.get(successor) in ("full", 1):
            settings.pop("batch_size", None)


def _known(name: str) -> Optimizer | None:
    """A wrong name is left for validation to refuse."""
    with suppress(InputError):
        return (find_optimizer(name) or (name, None))[1]
    return None


def _name_of(spec: Any) -> str:
    return str(_with_lower_keys(spec).get("name") if isinstance(spec, Mapping) else spec).lower()


def _with_lower_keys(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    lowered = {str(key).lower(): entry for key, entry in value.items()}
    # Keys that would merge are left for validation to refuse.
    return lowered if len(lowered) == len(value) else value


def anchored(path: tuple[str, ...], value: Any, folder: Path) -> Any:
    """The value, with the data files in it made absolute."""
    if path == ("data",) and isinstance(value, Mapping):
        return {key: anchored(("data", key), each, folder) for key, each in value.items()}
    if len(path) == 2 and path[0] == "data" and names_file(path[1], value):
        with suppress(ValueError, OSError, RuntimeError):  # reading the file will say what is wrong
            file = Path(value).expanduser() if str(value).startswith("~/") else value
            return str((folder / file).resolve())
    return value


def _set(settings: dict[str, Any], path: tuple[str, ...], value: Any, folder: Path, copies: _Copies) -> None:
    key = path[0]
    if len(path) == 1:
        settings[key] = anchored(path, _with_lower_keys(value) if key in _SECTIONS else value, folder)
        return
    whole = settings.get(key)
    if key in _SPECS and isinstance(whole, str):
        whole = {"name": whole}
    elif key == "start" and whole and not isinstance(whole, Mapping):
        whole = _start_by_name(whole, settings.get("function"))
    settings[key] = _assign(whole, path[1:], anchored(path, value, folder), copies, any_case=key == "expect")


def _start_by_name(start: Any, function: Any) -> dict[str, Any]:
    """So that changing one parameter's start leaves the others as they were."""
    names = parse_once(function).variables if isinstance(function, str) else ()
    numbers = start if isinstance(start, list) else [start] * len(names)
    if not names or len(numbers) != len(names) or isinstance(start, str):
        raise InputError(
            f"start is {show(start)}, which has no entries by name to change. "
            "Give the whole start, as a list or a mapping."
        )
    return dict(zip(names, numbers, strict=True))


def _assign(
    mapping: Any, path: tuple[str, ...], value: Any, copies: _Copies, any_case: bool
) -> dict[str, Any] | None:
    """The mapping with one entry changed, or removed by None. A layer copies it first, and only once."""
    if id(mapping) not in copies:
        given = mapping if isinstance(mapping, Mapping) else {}
        mapping = dict(given)
        copies[id(mapping)] = mapping, given
    changed, original = copies[id(mapping)]
    key = (any_case and spelling.match(path[0], original)) or path[0]
    entry = value if len(path) == 1 else _assign(changed.get(key), path[1:], value, copies, any_case)
    # None for a key that is not there stays, so that a misspelt key is still refused.
    if entry is None and key in changed:
        del changed[key]
    else:
        changed[key] = entry
    return changed or None
