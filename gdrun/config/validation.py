"""Turns a draft into a `Config`, or reports everything that is wrong with it at once."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from pydantic import ValidationError

from gdrun import spelling
from gdrun.config.arguments import set_layer
from gdrun.config.consistency import Fault, contradictions
from gdrun.config.data import FORMS
from gdrun.config.layers import Draft, split
from gdrun.config.schema import Bounds, Config, Expect, Stop
from gdrun.config.section import Section
from gdrun.config.values import show
from gdrun.config.yaml_text import KeyPath
from gdrun.data.options import Layout
from gdrun.errors import InputError

_MOST_FAULTS = 20
_FORMS = {form.__name__: form for form in FORMS}
# How the refusal of a key begins when it takes the data or the problem to find the fault.
_LATE_FAULT = re.compile(
    r"(start|bounds|loss|optimizer|predict|model|engine|expect\.parameters|stop\.gap):? (.*)", re.DOTALL
)
# What other tools call a key.
_OTHER_NAMES = {
    "schedule": ("warmup", "scheduler"),
    "step_size": ("lr", "learning_rate", "alpha", "eta", "eta0", "step", "rate"),
    "standardize": ("normalize", "normalise", "scale", "scaling"),
    "max_iterations": ("iterations", "iters", "max_iter", "n_iter", "num_iters", "steps"),
    "max_epochs": ("epochs", "n_epochs", "num_epochs"),
    "optimizer": ("method", "algorithm", "solver", "momentum", "beta", "beta1", "beta2"),
    "stop": ("tol", "tolerance", "epsilon", "threshold"),
    "start": ("init", "initial", "x0", "theta"),
    "l2": ("lambda", "ridge", "regularization", "weight_decay"),
    "l1": ("lasso",),
    "bounds": ("constraints", "limits", "box"),
    "intercept": ("bias", "fit_intercept"),
    "seed": ("random_state", "random_seed"),
    "sampling": ("shuffle",),
    "samples": ("n", "rows", "n_samples"),
    "degree": ("poly", "polynomial", "order"),
    "file": ("path", "csv"),
    "separator": ("sep", "delimiter"),
}


def validate(draft: Draft) -> Config:
    faults, details = list(islice(_repeated_keys(draft), _MOST_FAULTS)), []
    try:
        config, broken = Config.model_validate(draft.settings), set()
    except ValidationError as error:
        details = error.errors(include_url=False)
        # The keys that are sound can still be held against one another.
        broken = {detail["loc"][0] for detail in details}
        sound = {key: value for key, value in draft.settings.items() if key not in broken}
        config = Config.model_validate(sound)
    faults += [_fault(dict(detail)) for detail in details[:_MOST_FAULTS]]
    faults += islice(contradictions(config, broken), _MOST_FAULTS)
    documents = {id(layer.document): layer.document for _, layer in draft.origins if layer.document}.values()
    lines = [(line, f"{each.label}, line {line}: {text}") for each in documents for line, text in each.faults]
    lines += [_located(draft, fault) for fault in faults]
    if lines:
        raise _all_of(message for _, message in sorted(lines, key=lambda line: line[0]))
    return config


def validate_each(drafts: Iterable[Draft]) -> Iterator[Config]:
    """Drafts that share their `data` get one validated copy of it, however large it is."""
    drafts = iter(drafts)
    given = checked = None
    for draft in drafts:
        is_shared = given is not None and draft.settings.get("data") is given
        try:
            config = validate(
                replace(draft, settings={**draft.settings, "data": checked}) if is_shared else draft
            )
        except InputError as error:
            messages = [str(error), *map(_complaint, islice(drafts, _MOST_FAULTS))]
            raise _all_of(filter(None, messages)) from None
        given, checked = draft.settings.get("data"), config.data
        yield config


@contextmanager
def locating(draft: Draft) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (locate(error, draft),)
        raise


def locate(error: InputError, draft: Draft) -> str:
    """The message of an error that was found after validation, led by where its key was written."""
    found = _LATE_FAULT.fullmatch(str(error))
    if found is None or draft.layer_of(split(found[1])) is None:
        return str(error)
    return _located(draft, Fault(split(found[1]), found[2]))[1]


def _complaint(draft: Draft) -> str:
    try:
        validate(draft)
    except InputError as error:
        return str(error)
    return ""


def _all_of(messages: Iterable[str]) -> InputError:
    distinct = list(dict.fromkeys(messages))
    if len(distinct) >= _MOST_FAULTS:
        distinct[_MOST_FAULTS:] = ["Mend these first; there may be more."]
    return InputError("\n".join(distinct))


def layout_settings(texts: Iterable[str]) -> dict[str, Any]:
    """The `--set` options of `predict`, which may only say how the new file is laid out."""
    layer, allowed = set_layer(texts), [*vars(Layout()), "missing"]
    for key, _ in layer.entries:
        if key.lower().removeprefix("data.") not in allowed or "." not in key:
            raise InputError(
                f"--set {key} does not apply to predict, which takes data.{', data.'.join(allowed)}."
            )
    data = validate(Draft({"data": {"file": "new"}}).with_layer(layer)).data
    return {key: getattr(data, key) for key in allowed}


def _located(draft: Draft, fault: Fault) -> tuple[int, str]:
    layer = draft.layer_of(fault.path)
    key = ".".join(map(str, fault.path))
    message = f"{key}: {fault.message}" if key else fault.message
    if layer and layer.document and (line := layer.line_of(fault.path)):
        return line, f"{layer.document.label}, line {line}: {message}{layer.document.suspect_at_key(line)}"
    place = layer.label if layer and not layer.document else draft.source
    return 10**9, f"{place}: {message}" if place else message


def _repeated_keys(draft: Draft) -> Iterator[Fault]:
    for layer in {layer for _, layer in draft.origins if layer.document}:
        for path, times in Counter(split(key) for key, _ in layer.entries).items():
            if times > 1:
                yield Fault(path, "is set twice, in different letter case. Keep one.")


def _fault(detail: dict[str, Any]) -> Fault:
    location, kind = detail["loc"], detail["type"]
    path = tuple(key for key in location if key not in _FORMS)
    if kind == "value_error":
        return Fault(path, str(detail["ctx"]["error"]))
    if kind == "extra_forbidden":
        return Fault(path, _unknown_key(str(path[-1]), _section_at(location[:-1])))
    if kind == "missing":
        form = _FORMS[location[1]]
        return Fault(path, f"is needed for {form.__doc__}. {form.model_fields[path[-1]].description}")
    examples = {"data": "{file: data.csv}", "stop": "{loss: 0.01}", "parameters": "{x: {max: 1}}"}
    example = examples.get(str(path[-1]), "{status: converged}" if len(path) == 1 else "{max: 1}")
    return Fault(path, f"must be a mapping such as {example}, not {show(detail['input'])}.")


def _section_at(location: KeyPath) -> type[Section]:
    if location[:1] == ("data",):
        return _FORMS[str(location[1])]
    sections: dict[KeyPath, type[Section]] = {(): Config, ("stop",): Stop, ("expect",): Expect}
    return sections.get(location, Bounds)


def _unknown_key(typed: str, section: type[Section]) -> str:
    keys, word = section.model_fields, typed.lower().replace("-", "_").replace(" ", "_")
    if meant := next((key for key, others in _OTHER_NAMES.items() if word in others and key in keys), None):
        example = ", as in {name: momentum, beta: 0.9}" if meant == "optimizer" else ""
        return f"unknown key. Use {meant}{example}."
    if section in FORMS and any(word in form.model_fields for form in FORMS):
        return f"does not apply to {section.__doc__}. Remove it; the keys here are {', '.join(keys)}."
    if section is not Config and word in Config.model_fields:
        return "unknown key here. It belongs at the top level, without indentation."
    homes = {"data": {key for form in FORMS for key in form.model_fields}, "stop": set(Stop.model_fields)}
    if section is Config and (home := next((name for name, inner in homes.items() if word in inner), None)):
        return f"unknown key here. It belongs under {home}, as {home}.{word}."
    if nearest := spelling.nearest(word, keys):
        return f"unknown key. Did you mean {nearest}?"
    return f"unknown key. {spelling.suggest(word, keys)}"
