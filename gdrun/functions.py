"""Looks inside plain Python functions: what they call, and whether two of them compute the same."""

import pickle
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash

_LIBRARIES = ("numpy", "numba")


def reach(thing: Any, seen: set[FunctionType] | None = None) -> Iterator[Any]:
    """The plain functions and the constants that `thing` is made of, outside the libraries."""
    seen = set() if seen is None else seen
    if isinstance(thing, int | float | str | np.ndarray | np.generic):
        yield thing
    elif isinstance(thing, tuple | list | dict):
        for part in thing.values() if isinstance(thing, dict) else thing:
            yield from reach(part, seen)
    elif (
        isinstance(thing, FunctionType)
        and thing not in seen
        and str(thing.__module__).split(".")[0] not in _LIBRARIES
    ):
        seen.add(thing)
        yield thing
        names = thing.__code__.co_names
        used = [
            thing.__defaults__,
            thing.__kwdefaults__,
            *(cell.cell_contents for cell in thing.__closure__ or ()),
        ]
        for value in used + [thing.__globals__[name] for name in names if name in thing.__globals__]:
            if isinstance(value, ModuleType) and value.__name__.split(".")[0] not in _LIBRARIES:
                value = [vars(value)[name] for name in names if name in vars(value)]
            yield from reach(value, seen)


def fingerprint(function: Any) -> str:
    digest = xxhash.xxh3_128()
    for part in reach(function):
        digest.update(
            _describe(part.__code__).encode() if isinstance(part, FunctionType) else pickle.dumps(part)
        )
    return digest.hexdigest()


def _describe(code: CodeType) -> str:
    constants = [_describe(value) if isinstance(value, CodeType) else value for value in code.co_consts]
    return repr((code.co_name, code.co_code, code.co_names, code.co_varnames, constants))
