"""Writes a `Config` back as plain values, such that reading them gives the same config."""

import math
from typing import Any

lazy from pydantic.json_schema import GenerateJsonSchema

from gdrun.arrays import is_sparse
from gdrun.config.arguments import plain
from gdrun.config.data import FrameData, InlineData
from gdrun.config.schema import Config, Interval
from gdrun.config.section import Section
from gdrun.data.generate import Distribution
from gdrun.formula import Formula
from gdrun.options import Spec
from gdrun.problems.network import Network

_MOST_INLINE_CELLS = 10_000


def is_too_large_to_write(data: object) -> bool:
    if isinstance(data, InlineData):
        return data.x.size > _MOST_INLINE_CELLS or is_sparse(data.x)
    return isinstance(data, FrameData)


def export(config: Config) -> dict[str, Any]:
    """Every key that applies to the config's kind of problem and has a value."""
    foreign = {
        *config.foreign_keys(bool(config.function)),
        *["sampling"] * bool(config.function and not config.rows),
    }
    return dict(export_value({key: value for key, value in config if key not in foreign}))


def export_value(value: Any) -> Any:
    match value:
        case Section() if is_too_large_to_write(value):
            return {"x": "(passed in memory)"}
        case Section() | dict():
            entries = {key: export_value(entry) for key, entry in dict(value).items() if entry is not None}
            return {key: entry for key, entry in entries.items() if entry not in ([], {})}
        case Spec():
            return value.plain()
        case Formula():
            return value.text
        case Network(hidden, activation):
            return {"hidden": list(hidden), "activation": activation}
        case Interval():
            return [end if math.isfinite(end) else None for end in value]
        case Distribution(name, first, second):
            return {name: [first, second]}
        case _ if callable(value):
            return f"(the Python function {getattr(value, '__name__', type(value).__name__)})"
    return plain(value)


def json_schema() -> dict[str, Any]:
    """For editors, which use it to complete keys and show their meaning."""

    class ForEditors(GenerateJsonSchema):
        def encode_default(self, default: Any) -> Any:
            return export_value(default)

        def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
            forms = [choice for tag, choice in schema["choices"].items() if tag != "FrameData"]
            return {"anyOf": [self.generate_inner(form) for form in forms]}

    schema = Config.model_json_schema(schema_generator=ForEditors)
    about = {"title": "gdrun", "description": "A gdrun config."}
    return {"$schema": ForEditors.schema_dialect, **schema, **about}
