"""Reads settings that are typed on one line: `--set`, `--over` and contenders."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gdrun.config import yaml_text
from gdrun.config.layers import Layer
from gdrun.config.schema import Config
from gdrun.config.values import NUMBER, count, ordinary, show
from gdrun.errors import InputError
from gdrun.solvers.external import find_optimizer, library_of
from gdrun.solvers.solver import OPTIMIZERS

MOST_RUNS = 100_000
# Anything else is one plain value, even with a sign that YAML keeps for itself: #rooms, `a b`^2, | or ?.
_NEEDS_PARSING = re.compile(r"""^\s*([\[{"'!]|-\s+\S)|:\s|[\0-\10\12-\37\ud800-\udfff]""")


def parse_setting(text: str, label: str) -> tuple[str, Any]:
    key, value = _key_and_text(text, label, "step_size=0.1")
    if value in ("\t", " "):  # a separator
        return key, value
    return key, _value(value, f"{label} {text[:60]}")


def _key_and_text(text: str, label: str, example: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not all(key.strip().split(".")):
        raise InputError(f"{label} {text!r:.80} must have the form KEY=VALUE, such as {example}.")
    return key.strip(), value


def _value(text: str, label: str) -> Any:
    if not _NEEDS_PARSING.search(text):
        return yaml_text.scalar(text.strip())
    document = yaml_text.load(text, label)
    if document.faults:
        raise InputError(f"{label}: {document.faults[0][1]}")
    if isinstance(document.value, dict) and any(":" in k and v is None for k, v in document.value.items()):
        raise InputError(f"{label}: put a space after each colon, and the whole in quotes for the shell.")
    return document.value


def set_layer(texts: Iterable[str]) -> Layer:
    return Layer(tuple(parse_setting(text, "--set") for text in texts), "--set")


def split_at_commas(text: str) -> list[str]:
    """The parts between commas that stand outside brackets and quotes."""
    parts, depth, start = [], 0, 0
    for found in re.finditer(r"""(?<!\w)"[^"]*"|(?<!\w)'[^']*'|[][{}(),]""", text):
        depth += (found[0] in ("[", "{", "(")) - (found[0] in ("]", "}", ")"))
        if found[0] == "," and depth == 0:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]


def contender_settings(contender: Any) -> dict[str, Any]:
    """The settings of `adam:step_size=0.1,beta1=0.8`, or of a mapping. Options move under `optimizer`."""
    contender = ordinary(contender)
    if isinstance(contender, str):
        name, _, rest = contender.partition(":")
        parts = split_at_commas(rest) if rest.strip() else []
        contender = {"optimizer": name.strip(), **dict(parse_setting(part, f"{name}:") for part in parts)}
    if not isinstance(contender, Mapping):
        raise InputError(
            f"compare: {show(contender)} is no contender. Write sgd, or {{optimizer: sgd, step_size: 0.1}}."
        )
    found = find_optimizer(str(contender.get("optimizer")))
    rules = [found[1]] if found else OPTIMIZERS.values()
    # A key of the config wins over a library's option of the same name, such as seed.
    options = {option.lower() for each in rules for option in each.options}
    options -= set(Config.model_fields) if found and library_of(found[0]) else set()
    return {f"optimizer.{key}" if key.lower() in options else key: value for key, value in contender.items()}


def parse_over(texts: Iterable[str]) -> dict[str, str]:
    pairs = [_key_and_text(text, "--over", "step_size=0.1,0.01") for text in texts]
    if len({key.lower() for key, _ in pairs}) < len(pairs):
        raise InputError(
            "--over names a key twice. Give all its values in one --over, with commas between them."
        )
    return dict(pairs)


def grid_of(over: Mapping[str, Any]) -> dict[str, list[Any]]:
    grid = {key: _axis(key, values) for key, values in ordinary(over).items()}
    _require_few(math.prod(map(len, grid.values())))
    return grid


def _require_few(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"This sweep has {runs:,} runs, and the limit is {MOST_RUNS:,}. Use fewer values.")


def _axis(key: str, given: Any) -> list[Any]:
    if isinstance(given, str) and re.match(r"\s*(log|lin):", given, re.IGNORECASE):
        return _spaced(key, given)
    if isinstance(given, str):
        parts = split_at_commas(given)
        if not all(part.strip() for part in parts):
            raise InputError(
                f"The sweep over {key} has an empty value. Write a,b,c, log:1e-4:1:20 or lin:0:0.9:10."
            )
        return [_value(part, f"the sweep over {key}") for part in parts]
    if not isinstance(given, Sequence | np.ndarray):
        return [plain(given)]
    if len(given) == 0:
        raise InputError(f"The sweep over {key} has no values. Give at least one.")
    _require_few(len(given))
    return list(map(plain, given))


def _spaced(key: str, text: str) -> list[Any]:
    scale, *numbers = text.strip().lower().split(":")
    try:
        first, last, points = (
            read(part) for read, part in zip((NUMBER, NUMBER, count(1)), numbers, strict=True)
        )
        if (scale == "log" and min(first, last) <= 0) or not math.isfinite(last - first):
            raise ValueError
    except ValueError:
        raise InputError(
            f"The sweep over {key}: write {text!r:.80} as {scale}:FIRST:LAST:COUNT, such as log:1e-4:1:20 "
            "or lin:0:0.9:10. The ends of a log range must be above 0."
        ) from None
    _require_few(points)
    spaced = np.geomspace if scale == "log" else np.linspace
    # Twelve digits keep 0.30000000000000004 out of tables, and let whole numbers serve as counts.
    values = [float(f"{value:.12g}") for value in spaced(first, last, points)]
    return [int(value) for value in values] if all(v % 1 == 0 and abs(v) < 1e15 for v in values) else values


def plain(value: Any) -> Any:
    """A setting as JSON and YAML can hold it."""
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value if value is None or isinstance(value, str | int | float) else str(value)
