"""The types of value that a key can take. Each reads a value, words its refusal, and describes itself."""

import math
import os
import re
import reprlib
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic_core import core_schema

from gdrun import spelling
from gdrun.config.yaml_text import MOST_DEPTH, scalar
from gdrun.errors import InputError
from gdrun.options import Definition, Option, Range, Spec

LARGEST_COUNT = 10**15
_MOST_UNKNOWN_OPTIONS = 5
_NUMBERS = (int, float, np.integer, np.floating)


class Unfit(ValueError):
    """The value is not of this kind at all, so another kind may be tried."""


@dataclass(frozen=True, eq=False)
class ValueType:
    wording: str
    schema: dict[str, Any]
    read: Callable[[Any], Any]
    words: tuple[str, ...] = ()

    def __or__(self, other: ValueType) -> ValueType:
        def read(value: Any) -> Any:
            try:
                return self.read(value)
            except Unfit:
                return other.read(value)

        schema = {"anyOf": [*self.schema.get("anyOf", [self.schema]), other.schema]}
        return ValueType(f"{self.wording}, or {other.wording}", schema, read, self.words + other.words)

    def __call__(self, value: Any) -> Any:
        try:
            return self.read(value)
        except Unfit:
            raise ValueError(f"must be {self.wording}, not {show(value)}.{self._hint(value)}") from None

    def _hint(self, value: Any) -> str:
        if isinstance(value, dict | list) and self is TEXT:
            return " Put text with a colon or a leading bracket in quotes."
        if not isinstance(value, str):
            return ""
        if re.fullmatch(r"[-+]?\d+([,_ ]\d+)+", value):
            return " Write numbers with a decimal point, and nothing between thousands."
        nearest = spelling.nearest(value, self.words)
        return f" Did you mean {nearest}?" if nearest else ""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return dict(self.schema)


def show(value: Any) -> str:
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "empty"}[value]
    # Aliases can make a small config stand for gigabytes, so only the start of a collection is written out.
    write = repr if isinstance(value, str) else reprlib.repr if isinstance(value, list | dict) else str
    text = " ".join(write(value).split())
    return text if len(text) <= 60 else text[:59] + "…"


def ordinary(value: Any, depth: int = 0) -> Any:
    """A value from Python in the types that YAML gives. Arrays, frames and functions stay as they are."""
    if type(value) is float:
        return value
    if depth > MOST_DEPTH:
        raise InputError(f"A setting holds itself, or is nested deeper than the limit of {MOST_DEPTH}.")
    if isinstance(value, Mapping):
        return {str(ordinary(key)): ordinary(entry, depth + 1) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [ordinary(entry, depth + 1) for entry in value]
    is_numpy = isinstance(value, np.generic) or type(value) is np.ndarray
    if is_numpy and value.ndim == 0 and value.dtype.kind not in "mM":  # a time would pass for a number
        return value.item()
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        return math.inf if value > 0 else -math.inf
    return value


def to_number(value: Any) -> float:
    if isinstance(value, str):
        value = scalar(value.strip().replace("−", "-"))
    if isinstance(value, bool) or not isinstance(value, _NUMBERS) or not -math.inf < value < math.inf:
        raise Unfit
    try:
        return float(value)
    except OverflowError:
        raise Unfit from None


def number(range_: Range, **schema: float) -> ValueType:
    def read(value: Any) -> float:
        if not range_.holds(value := to_number(value)):
            raise Unfit
        return float(value)

    return ValueType(range_.wording, {"type": "number", **schema}, read)


def count(least: int) -> ValueType:
    def read(value: Any) -> int:
        whole = to_number(value)
        if whole % 1 or whole < least:
            raise Unfit
        if whole > LARGEST_COUNT:
            raise ValueError(f"must be at most 1e15, not {whole:g}.")
        return int(whole)

    return ValueType(f"a whole number from {least} up", {"type": "integer", "minimum": least}, read)


def keyword(*words: str) -> ValueType:
    def read(value: Any) -> str:
        word = spelling.match(value.replace("-", "_"), words) if isinstance(value, str) else None
        if word is None:
            raise Unfit
        return word

    wording = words[0] if len(words) == 1 else "one of " + ", ".join(words)
    return ValueType(wording, {"enum": list(words)}, read, words)


def list_of(item: ValueType) -> ValueType:
    """One item alone counts as a list of one."""

    def read(value: Any) -> tuple[Any, ...]:
        is_list = isinstance(value, list | range) or np.ndim(value) > 0
        return tuple(map(item.read, value if is_list else [value]))

    schema = {"anyOf": [item.schema, {"type": "array", "items": item.schema}]}
    return ValueType(f"{item.wording}, or a list of such", schema, read, item.words)


def mapping_of(item: ValueType, wording: str) -> ValueType:
    def read(value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise Unfit
        return {str(key): labelled(str(key), item, entry) for key, entry in value.items()}

    return ValueType(wording, {"type": "object", "additionalProperties": item.schema}, read)


def labelled(label: str, kind: ValueType, value: Any) -> Any:
    try:
        return kind(value)
    except ValueError as error:
        raise ValueError(f"{label} {error}") from None


def of_type(
    wording: str, schema: dict[str, Any], *types: type, convert: Callable[[Any], Any] | None = None
) -> ValueType:
    def read(value: Any) -> Any:
        if not isinstance(value, types):
            raise Unfit
        return convert(value) if convert else value

    return ValueType(wording, schema, read)


def _read_flag(value: Any) -> bool:
    value = scalar(value) if isinstance(value, str) else value
    if not isinstance(value, bool | np.bool_):
        raise Unfit
    return bool(value)


NUMBER = number(Range())
POSITIVE = number(Range("a number above 0", lambda value: value > 0), exclusiveMinimum=0)
NON_NEGATIVE = number(Range("a number from 0 up", lambda value: value >= 0), minimum=0)
FLAG = ValueType("true or false", {"type": "boolean"}, _read_flag)
TEXT = of_type("text", {"type": ["string", "number"]}, str, int, float, os.PathLike, convert=str)
ANYTHING = of_type("any value", {}, object)


def spec_from(
    definitions: Mapping[str, Definition],
    hint: str = "",
    find: Callable[[str], tuple[str, Definition] | None] | None = None,
) -> ValueType:
    """A name, or a mapping of `name` and options. Looked up late, since plugins add to the definitions."""

    def listed(typed: str) -> tuple[str, Definition] | None:
        return (name, definitions[name]) if (name := spelling.match(typed, definitions)) else None

    def read(value: Any) -> Spec[Definition]:
        given = dict(value) if isinstance(value, Mapping) else {"name": value}
        typed = given.pop("name", None)
        found = (find or listed)(typed) if isinstance(typed, str) else None
        if found is None:
            cause = "needs a name." if typed is None else f"there is no {show(typed)}."
            choices = spelling.suggest(typed if isinstance(typed, str) else "", definitions)
            raise ValueError(f"{cause} {choices}{hint}")
        return Spec(*found, _read_options(*found, given))

    options = {key: {"type": "number"} for definition in definitions.values() for key in definition.options}
    name_schema = {"anyOf": [{"enum": list(definitions)}, {"type": "string"}]}
    mapping = {"type": "object", "properties": {"name": name_schema, **options}, "required": ["name"]}
    return ValueType(f"one of {', '.join(definitions)}", {"anyOf": [name_schema, mapping]}, read)


def _read_options(name: str, definition: Definition, given: dict[str, Any]) -> tuple[Any, ...]:
    values = {key: option.default for key, option in definition.options.items()}
    keys = {typed: spelling.match(typed, values) for typed in given}
    faults = []
    for typed in [typed for typed in given if keys[typed] is None][:_MOST_UNKNOWN_OPTIONS]:
        others = spelling.suggest(typed, values) if values else "It has none."
        step = " The step is set by step_size." if typed in ("lr", "learning_rate", "step_size") else ""
        faults.append(f"{name} has no option {typed}. {others}{step}")
    for typed, value in given.items():
        if (key := keys[typed]) and value is not None:
            try:
                values[key] = labelled(key, _kind_of(definition.options[key]), value)
            except ValueError as error:
                faults.append(str(error))
                values[key] = math.nan
    if missing := [
        key for key, value in values.items() if value is None and definition.options[key].is_required
    ]:
        example = ", ".join(f"{key}: …" for key in missing)
        faults.append(f"{name} needs {' and '.join(missing)}: write {{name: {name}, {example}}}.")
    if faults:
        raise ValueError(" ".join(faults))
    return tuple(values.values())


def _kind_of(option: Option) -> ValueType:
    if option.range:
        return number(option.range)
    kinds = {bool: FLAG.wording, int: "a number", float: "a number", tuple: "a list", str: "text"}
    return ValueType(kinds.get(type(option.like), "a plain value"), {}, partial(_read_like, option.like))


def _read_like(like: Any, value: Any) -> Any:
    """A whole number stays one only where the default is, as a count is."""
    if isinstance(like, tuple) or (isinstance(value, list) and like is None):
        if not isinstance(value, list):
            raise Unfit
        return tuple(_read_like(like[0] if like else None, each) for each in value)
    if isinstance(like, bool):
        return FLAG.read(value)
    if isinstance(like, int | float):
        read = to_number(value)
        return int(read) if isinstance(like, int) and read % 1 == 0 else read
    if not isinstance(value, str | int | float) or value != value or value in (math.inf, -math.inf):
        raise Unfit
    return value
