"""Compiles a plain function, with every plain function that it reaches, and caches the result on disk."""

import math
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import overload

from gdrun.formula.operations import ERF
from gdrun.functions import fingerprint, reach

# These modules' sums may be reordered, and so vectorized. All other code, such as formulas and rules, is
# evaluated as written. Further fast-math flags would break the checks for NaN.
_FAST_MATH = {
    f"{__package__}.{module}": {"reassoc", "contract"}
    for module in ("any_rows", "data", "layers", "parts", "rows")
}
_CACHE_FAULTS = OSError, EOFError, pickle.UnpicklingError

_registered: set[FunctionType] = set()
_lock = threading.Lock()
_callee: Any = None


def _entry(*arguments: Any) -> Any:
    """Each copy of this gets its own `_callee`. numba cannot be trusted to know a closure again."""
    return _callee(*arguments)


def compile_cached(
    function: Callable[..., Any], label: str, in_registers: bool = False
) -> Callable[..., Any]:
    """`label` tells apart the argument types that one function may be called with."""
    with _lock:
        for callee in reach(function):
            if isinstance(callee, FunctionType) and callee not in _registered:
                _register(callee)
                _registered.add(callee)
    entry = FunctionType(_entry.__code__, {"__name__": __name__, "_callee": function})
    # numba sees no edits to callees, and two processes that add to one index can mix up its entries.
    # A name for each variant gives it an index of its own.
    entry.__qualname__ = f"{function.__name__}_{label}_{fingerprint(function)}"
    options = {"no_cfunc_wrapper": True} | (_no_overlap() if in_registers else {})
    return _cached_if_possible(partial(numba.njit, entry, nogil=True, error_model="numpy", **options))


@cache
def _no_overlap() -> dict[str, Any]:
    """Promises that no two arrays overlap, so that a few parameters can stay in registers.

    numba has no public option for that. Should its insides change, the loop is merely slower.
    """
    try:
        from numba.core.compiler import Compiler
    except ImportError:
        return {}

    class NoOverlap(Compiler):  # type: ignore[misc]
        def compile_extra(self, *arguments: Any, **options: Any) -> Any:
            with suppress(AttributeError):
                self.state.flags.noalias = True
            return super().compile_extra(*arguments, **options)

    return {"pipeline_class": NoOverlap}


def _cached_if_possible(jit: Callable[..., Any]) -> Callable[..., Any]:
    """As `jit(cache=True)`, except that a full disk or a damaged file only costs a compilation."""
    try:
        compiled = jit(cache=True)
    except RuntimeError:  # no folder can be written
        compiled = jit()

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        # The cache is read and written before the function starts, so a retry repeats no work.
        with suppress(*_CACHE_FAULTS):
            return compiled(*arguments)
        with suppress(RuntimeError, *_CACHE_FAULTS):
            jit(cache=True).recompile()  # with nothing compiled yet, this only resets the index
            return compiled(*arguments)
        compiled = jit()
        return compiled(*arguments)

    return call


def _register(callee: FunctionType) -> None:
    @cache
    def twin() -> FunctionType:
        copy = FunctionType(
            callee.__code__, callee.__globals__, None, callee.__defaults__, callee.__closure__
        )
        # Loading from the cache imports each callee's module. A user's may be gone, so the copy claims ours.
        copy.__module__, copy.__kwdefaults__ = __name__, callee.__kwdefaults__
        # Code from the cache is linked by name, and two closures of one function must not be mixed up.
        copy.__qualname__ = f"{callee.__name__}_{fingerprint(callee)}"
        return copy

    options = {
        "error_model": "numpy",
        "fastmath": _FAST_MATH.get(callee.__module__, False),
        "forceinline": True,
        # Our loops never allocate, and counting references to their arrays can take most of their time.
        "_nrt": not str(callee.__module__).startswith(f"{__package__}."),
    }
    overload(callee, jit_options=options, strict=False)(lambda *args, **kwargs: twin())


overload(ERF, strict=False)(lambda a: lambda a: math.erf(a))


# numba's own versions of these two allocate an array, even for single numbers.
@overload(np.where, strict=False)  # type: ignore[untyped-decorator]
def _where(condition: Any, x: Any, y: Any) -> Any:
    if all(isinstance(each, types.Number | types.Boolean) for each in (condition, x, y)):
        return lambda condition, x, y: x if condition else y
    return None


@overload(np.clip, strict=False)  # type: ignore[untyped-decorator]
def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    if all(isinstance(each, types.Number) for each in (a, a_min, a_max)):
        return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)
    return None
