"""Looks inside plain Python functions: what they use, and whether two of them compute the same."""

from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash


def reach(thing: Any, seen: dict[int, tuple[int, Any]] | None = None) -> Iterator[Any]:
    """The plain functions and the constants that `thing` is made of. Of all else, just the name."""
    seen = {} if seen is None else seen
    if id(thing) in seen:
        yield seen[id(thing)][0]  # which of the earlier ones it is
        return
    if isinstance(thing, list | dict | FunctionType | type):
        # Holding it keeps its id from being used again.
        seen[id(thing)] = len(seen), thing
    if isinstance(thing, int | float | str | np.ndarray | np.generic):
        yield thing
    elif isinstance(thing, tuple | list | dict):
        for part in list(thing.values()) if isinstance(thing, dict) else thing:
            yield from reach(part, seen)
    elif _is_plain(thing):
        yield thing
        yield from reach(_used_by(thing), seen)
    elif isinstance(thing, type) and hasattr(thing, "step") and not _is_library(thing.__module__):
        # An optimizer of torch's kind.
        yield thing
        yield from reach(
            [
                *(each for name, each in vars(thing).items() if callable(each) or name[0] != "_"),
                *thing.__bases__,
            ],
            seen,
        )
    else:
        yield getattr(thing, "__name__", None)
        # Such as a helper under `numba.njit`.
        if _is_plain(wrapped := getattr(thing, "__wrapped__", None)):
            yield from reach(wrapped, seen)


def _is_plain(thing: Any) -> bool:
    return isinstance(thing, FunctionType) and not _is_library(thing.__module__)


def _is_library(module: str | None) -> bool:
    return str(module).split(".")[0] in (
        "numpy",
        "numba",
        "scipy",
        "torch",
        "jax",
        "optax",
        "builtins",
        "abc",
        "typing",
    )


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


def snapshot(thing: Any, copies: dict[FunctionType, FunctionType]) -> Any:
    """A copy of a plain function and of those that it names, which keeps the values that they see now."""
    if not _is_plain(thing):
        return thing
    if thing not in copies:
        scope, cells = dict(thing.__globals__), tuple(CellType() for _ in thing.__closure__ or ())
        copies[thing] = FunctionType(thing.__code__, scope, thing.__name__, thing.__defaults__, cells)
        copies[thing].__kwdefaults__ = thing.__kwdefaults__
        scope |= {name: snapshot(scope[name], copies) for name in _names_in(thing.__code__) if name in scope}
        for cell, original in zip(cells, thing.__closure__ or (), strict=True):
            cell.cell_contents = snapshot(original.cell_contents, copies)
    return copies[thing]


def fingerprint(function: Any) -> str:
    digest = xxhash.xxh3_128()
    for part in reach(function):
        # The repr of an array is rounded and cut short.
        if isinstance(part, np.ndarray | np.generic) and not part.dtype.hasobject:
            part = part.dtype.str, part.shape, xxhash.xxh3_128_hexdigest(part.tobytes())
        text = _describe(part.__code__) if isinstance(part, FunctionType) else getattr(part, "__name__", part)
        digest.update(f"{text!a},".encode())
    return digest.hexdigest()


def _describe(code: CodeType) -> str:
    constants = [_describe(value) if isinstance(value, CodeType) else value for value in code.co_consts]
    return repr((code.co_name, code.co_code, code.co_names, code.co_varnames, constants))
