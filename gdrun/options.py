"""Reads the options of a rule, loss or schedule from its function: the keyword-only parameters."""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from types import FunctionType
from typing import Annotated, Any, TypeVar

from gdrun.functions import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Range:
    wording: str = "a number"
    holds: Callable[[float], bool] = math.isfinite


Positive = Annotated[float, Range("a number above 0", lambda value: value > 0)]
NonNegative = Annotated[float, Range("a number from 0 up", lambda value: value >= 0)]
Memory = Annotated[float, Range("a number from 0 up to, but not including, 1", lambda value: 0 <= value < 1)]
Factor = Annotated[float, Range("a number above 0 and at most 1", lambda value: 0 < value <= 1)]
Count = Annotated[float, Range("a whole number from 1 up", lambda value: value >= 1 and value % 1 == 0)]
Whole = Annotated[float, Range("a whole number from 0 up", lambda value: value >= 0 and value % 1 == 0)]
Share = Annotated[float, Range("a number between 0 and 1", lambda value: 0 < value < 1)]


@dataclass(frozen=True)
class Option:
    # None where there is none, or where it is a library's own.
    default: Any
    # None for any plain value. That is then read as one of the kind of `like`.
    range: Range | None
    is_required: bool
    like: Any = None


def open_options(parameters: Iterable[inspect.Parameter], shows_defaults: bool) -> dict[str, Option]:
    """For code that is never compiled, whose options need not be numbers."""
    options = {}
    for each in (each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)):
        like = each.default if isinstance(each.default, int | float | str | tuple) else None
        options[each.name] = Option(like if shows_defaults else None, None, each.default is each.empty, like)
    return options


@dataclass(frozen=True, eq=False)
class Definition:
    """A function whose name, docstring and options are all that validation and listings need."""

    function: Callable[..., Any]

    def __reduce__(self) -> tuple[Callable[..., Definition], tuple[Any, ...]]:
        return _revive, (type(self), *(getattr(self, each.name) for each in fields(self)))

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def is_bundled(self) -> bool:
        return str(self.function.__module__).startswith("gdrun.")

    @property
    def code(self) -> Any:
        """What a user may have written of it."""
        return self.function

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def options(self) -> dict[str, Option]:
        return {
            name: Option(
                None if parameter.default is parameter.empty else float(parameter.default),
                next(
                    (r for r in getattr(parameter.annotation, "__metadata__", ()) if type(r) is Range),
                    Range(),
                ),
                parameter.default is parameter.empty,
            )
            for name, parameter in inspect.signature(self.function).parameters.items()
            if parameter.kind is parameter.KEYWORD_ONLY
        }

    @cached_property
    def positional(self) -> Callable[..., Any]:
        """The function with its options passed by position, so that new values need no new compiling."""
        code = self.function.__code__
        code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
        return FunctionType(code, self.function.__globals__, closure=self.function.__closure__)


_revived: dict[Any, Definition] = {}


def _revive(kind: type[Definition], function: Callable[..., Any], *traits: Any) -> Definition:
    """One object for all the copies that a worker is sent, so that they share one compiled loop."""
    return _revived.setdefault((kind, fingerprint(function), traits), kind(function, *traits))


@dataclass(frozen=True)
class Spec[Defined: Definition]:
    """An optimizer, loss or schedule as a config names it, with a value for each of its options."""

    name: str
    definition: Defined
    values: tuple[Any, ...] = ()

    @staticmethod
    def of(definition: Any, **options: float) -> Spec[Any]:
        """With the defaults for options that are not given."""
        values = (options.get(name, option.default) for name, option in definition.options.items())
        return Spec(definition.name, definition, tuple(values))

    @property
    def options(self) -> dict[str, Any]:
        pairs = zip(self.definition.options, self.values, strict=True)
        return {name: value for name, value in pairs if value is not None}

    def plain(self) -> str | dict[str, Any]:
        options = {key: list(each) if isinstance(each, tuple) else each for key, each in self.options.items()}
        return {"name": self.name, **options} if options else self.name

    def __call__(self, *arguments: Any) -> Any:
        return self.definition.positional(*arguments, *self.values)
