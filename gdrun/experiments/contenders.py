"""Works out who is compared, from each form of `compare`, and that they face the same problem."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gdrun import spelling
from gdrun.config import sources
from gdrun.config.arguments import contender_settings
from gdrun.config.export import export_value
from gdrun.config.layers import Draft, Layer, split
from gdrun.config.rewriting import is_path
from gdrun.config.schema import Config
from gdrun.config.validation import validate, validate_each
from gdrun.errors import InputError
from gdrun.experiments.cache import Cache, data_key
from gdrun.formula import Formula
from gdrun.solvers.external import find_optimizer, library_of
from gdrun.solvers.solver import OPTIMIZERS


def gather(
    contenders: Sequence[Any], on: sources.Source | None, layers: Sequence[Layer]
) -> tuple[str, list[Draft]]:
    """The comparison's name, and a draft for each contender."""
    if not contenders:
        raise InputError("There is nothing to compare. Name two configs, or optimizers with --on CONFIG.")
    if on is not None:
        base = sources.read(on).with_layers(layers)
        drafts = [_enter(base, contender, Layer((), str(contender)[:60])) for contender in contenders]
    elif len(contenders) == 1:
        base = _read_config(contenders[0]).with_layers(layers)
        drafts = listed_contenders(base)
        if not drafts:
            raise InputError(
                f"{base.source or 'The config'} has no compare: list. Add one, name a second config, "
                f"or name optimizers: gdrun compare bgd sgd --on {contenders[0] if base.source else 'CONFIG'}"
            )
    else:
        drafts = [_read_config(source).with_layers(layers) for source in contenders]
        return "-vs-".join(str(draft.settings.get("name") or "run") for draft in drafts[:4]), drafts
    return f"{base.settings.get('name') or 'run'}-compare", drafts


def _read_config(source: Any) -> Draft:
    try:
        return sources.read(source)
    except InputError as error:
        name = str(source).partition(":")[0]
        if isinstance(source, str) and (spelling.match(name, OPTIMIZERS) or library_of(name)):
            raise InputError(
                f"{error}\nTo compare optimizers, name their problem with --on CONFIG."
            ) from None
        raise


def listed_contenders(base: Draft) -> list[Draft]:
    listed, origin = base.settings.get("compare") or [], base.layer_of(("compare",))
    if not isinstance(listed, list) or origin is None:
        validate(base)
        return []
    return [
        _enter(base, entry, replace(origin, within=("compare", index))) for index, entry in enumerate(listed)
    ]


def _enter(base: Draft, contender: Any, origin: Layer) -> Draft:
    settings = contender_settings(contender)
    optimizer = settings.get("optimizer", base.settings.get("optimizer") or "bgd")
    name = optimizer.get("name") if isinstance(optimizer, Mapping) else optimizer
    name = (find_optimizer(str(name)) or [str(name).lower()])[0]
    return base.with_layer(replace(origin, entries=tuple({"name": name, **settings}.items())))


def configs_of(drafts: Sequence[Draft]) -> list[Config]:
    """Validated, and each under a name of its own."""
    configs = list(validate_each(drafts))
    if any(isinstance(config.step_size, float) for config in configs):
        configs = [config.from_zero() for config in configs]
    names: list[str] = []
    for index, config in enumerate(configs):
        namesakes = [draft for draft, other in zip(drafts, configs, strict=True) if other.name == config.name]
        name = " ".join([config.name, *_distinctions(drafts[index], namesakes)[:3]])
        while name in names:
            name += f" #{index + 1}"
        names.append(name)
    return [config.model_copy(update={"name": name}) for config, name in zip(configs, names, strict=True)]


def _distinctions(draft: Draft, namesakes: Sequence[Draft]) -> list[str]:
    """The draft's short settings that not all of its namesakes share."""
    common = set.intersection(*({layer for _, layer in each.origins} for each in namesakes))

    def written(each: Draft) -> dict[str, str]:
        own = dict.fromkeys(layer for _, layer in each.origins if layer not in common)
        values = {key: value for layer in own for key, value in layer.entries}
        return {
            key.removeprefix("optimizer."): Path(str(value)).name
            if is_path(split(key), value)
            else str(value)
            for key, value in values.items()
            if isinstance(value, str | int | float) and key != "description"
        }

    others = list(map(written, namesakes))
    return [
        f"{key}={value}"
        for key, value in written(draft).items()
        if any(other.get(key) != value for other in others)
    ]


def require_one_problem(configs: Sequence[Config], cache: Cache, on_one_config: bool) -> None:
    first = configs[0]
    for other in configs[1:]:
        differing = [key for key in first.definition() if _setting(first, key) != _setting(other, key)]
        if first.data and other.data and not _same_data(first, other, cache):
            differing.insert(0, "data")
        key = " and ".join(differing)
        if key:
            names = " ".join(dict.fromkeys([first.solver.name, other.solver.name, "adam"]))
            fix = f"run the methods on one problem, as in: gdrun compare {names} --on CONFIG"
            if on_one_config:
                fix = f"sweep it: gdrun sweep CONFIG --over {differing[0]}=…"
            raise InputError(
                f"{first.name} and {other.name} differ in {key}, so their losses cannot be compared. "
                f"Instead, {fix}"
            )


def _setting(config: Config, key: str) -> object:
    value = getattr(config, key)
    is_python = callable(value) and not isinstance(value, Formula)
    return value if is_python else "".join(str(export_value(value)).split())


def _same_data(first: Config, other: Config, cache: Cache) -> bool:
    def content(config: Config) -> tuple[Any, ...]:
        training, data = cache.training(config), config.data
        return (
            training.digest,
            training.dataset.features,
            data and data.share and (data.share, data.seed),
        )

    # A logistic loss turns the same target into classes.
    other = (
        other.model_copy(update={"loss": first.loss})
        if first.loss != other.loss and export_value(first.data) == export_value(other.data)
        else other
    )
    return data_key(first) == data_key(other) or content(first) == content(other)
