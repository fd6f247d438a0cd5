"""The base of every mapping in a config."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _ignore_case_and_blanks(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        known = {key: str(key).lower() for key in given if str(key).lower() in cls.model_fields}
        if len(set(known.values())) < len(known):
            raise ValueError(f"sets a key twice, in different letter case: {', '.join(known)}. Keep one.")
        # An empty value is the default, but an unknown key stays an error.
        return {
            known.get(key, str(key)): value
            for key, value in given.items()
            if value is not None or key not in known
        }

    def given(self) -> dict[str, Any]:
        """The keys that have a value."""
        return {key: value for key, value in self if value is not None}


def key[Default](default: Default, description: str) -> Default:
    """A key's default, and the words that the editor schema and the reference show."""
    return Field(default, description=description)


def required(description: str) -> Any:
    return Field(description=description)
