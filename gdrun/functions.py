"""Looks inside plain Python functions: what they call, and whether two of them compute the same."""

import pickle
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash


def reach(thing: Any, seen: set[FunctionType] | None = None) -> Iterator[Any]:
    """The plain functions and the constants that `thing` is made of. Of all else, just the name."""
    seen = set() if seen is None else seen
    if isinstance(thing, int | float | str | np.ndarray | np.generic):
        yield thing
    elif isinstance(thing, tuple | list | dict):
        for part in thing.values() if isinstance(thing, dict) else thing:
            yield from reach(part, seen)
    elif not isinstance(thing, FunctionType) or _is_library(thing.__module__):
        yield getattr(thing, "__name__", None)
    elif thing not in seen:
        seen.add(thing)
        yield thing
        yield from reach(_used_by(thing), seen)


def _is_library(module: str | None) -> bool:
    return str(module).split(".")[0] in ("numpy", "numba")


def _used_by(function: FunctionType) -> list[Any]:
    names = _names_in(function.__code__)
    used = [cell.cell_contents for cell in function.__closure__ or ()]
    used += [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [vars(each) for each in used if isinstance(each, ModuleType) and not _is_library(each.__name__)]
    used += [module[name] for module in modules for name in names if name in module]
    return [function.__defaults__, function.__kwdefaults__, *used]


def _names_in(code: CodeType) -> list[str]:
    inner = (name for value in code.co_consts if isinstance(value, CodeType) for name in _names_in(value))
    return [*code.co_names, *inner]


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
