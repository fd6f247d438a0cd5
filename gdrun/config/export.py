"""Writes a `Config` back as plain values, such that reading them gives the same config."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gdrun.config.arguments import plain
from gdrun.config.data import FrameData, InlineData
from gdrun.config.schema import Config
from gdrun.config.section import Section
from gdrun.data.generate import Distribution
from gdrun.formula import Formula
from gdrun.options import Spec

_MOST_INLINE_CELLS = 10_000


def is_too_large_to_write(data: object) -> bool:
    return isinstance(data, FrameData) or (isinstance(data, InlineData) and data.x.size > _MOST_INLINE_CELLS)


def export(config: Config) -> dict[str, Any]:
    """Every key that applies to the config's kind of problem and has a value."""
    foreign = {*config.foreign_keys(bool(config.function)), *["sampling"] * bool(config.function)}
    return _entries({key: value for key, value in config if key not in foreign})


def _entries(mapping: Mapping[str, Any]) -> dict[str, Any]:
    entries = {key: export_value(value) for key, value in mapping.items() if value is not None}
    return {key: value for key, value in entries.items() if value not in ([], {})}


def export_value(value: Any) -> Any:
    match value:
        case Section() if is_too_large_to_write(value):
            return {"x": "(passed in memory)"}
        case Section() | dict():
            return _entries(dict(value))
        case Spec():
            return value.plain()
        case Formula():
            return value.text
        case Distribution(name, first, second):
            return {name: [first, second]}
        case np.ndarray():
            return value.tolist()
        case _ if callable(value):
            return f"(the Python function {getattr(value, '__name__', type(value).__name__)})"
    return plain(value)


def json_schema() -> dict[str, Any]:
    """For editors, which use it to complete keys and show their meaning."""
    from pydantic.json_schema import GenerateJsonSchema

    class ForEditors(GenerateJsonSchema):
        def encode_default(self, default: Any) -> Any:
            return export_value(default)

        def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
            forms = [choice for tag, choice in schema["choices"].items() if tag != "FrameData"]
            return {"anyOf": [self.generate_inner(form) for form in forms]}

    schema = Config.model_json_schema(schema_generator=ForEditors)
    return {
        "$schema": ForEditors.schema_dialect,
        **schema,
        "title": "gdrun",
        "description": "A gdrun config.",
    }
