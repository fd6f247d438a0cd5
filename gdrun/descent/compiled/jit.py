"""Compiles a plain function, with every plain function that it reaches, and caches the result on disk."""

import threading
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.compiler import Compiler
from numba.extending import overload, register_jitable

from gdrun.functions import fingerprint, reach

# Formulas are evaluated as written, and rules and losses may rely on the order of their sums. Without
# numba's runtime nothing can be allocated, and no reference is counted in the inner loop.
_AS_WRITTEN = {"fastmath": False, "error_model": "numpy", "_nrt": False}
# The other fast-math flags would break the checks for NaN.
_REORDERED = _AS_WRITTEN | {"fastmath": {"reassoc", "contract"}}
_MAY_REORDER = ("gdrun.descent.compiled.parts", "gdrun.descent.compiled.rows")

_registered: set[FunctionType] = set()
_lock = threading.Lock()
_callee: Any = None


def _entry(*arguments: Any) -> Any:
    """Each copy of this gets its own `_callee`. numba cannot be trusted to know a closure again."""
    return _callee(*arguments)


def compile_cached(function: Callable[..., Any], variant: str) -> Callable[..., Any]:
    """`variant` tells apart the argument types that one function may be called with."""
    with _lock:
        for callee in reach(function):
            if isinstance(callee, FunctionType) and callee not in _registered:
                options = _REORDERED if callee.__module__ in _MAY_REORDER else _AS_WRITTEN
                register_jitable(forceinline=True, **options)(callee)
                _registered.add(callee)
    entry = FunctionType(_entry.__code__, {"__name__": __name__, "_callee": function})
    # numba sees no edits to callees, and two processes that add to one index can mix up its entries.
    # A name for each variant gives it an index of its own.
    entry.__qualname__ = f"{function.__name__}_{variant}_{fingerprint(function)}"
    compiled: Callable[..., Any] = numba.njit(nogil=True, pipeline_class=_NoOverlap, **_AS_WRITTEN)(entry)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles anew
        compiled.enable_caching()  # type: ignore[attr-defined]
    return compiled


class _NoOverlap(Compiler):  # type: ignore[misc]
    """Promises that no array that is written to overlaps another, so parameters can stay in registers."""

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.noalias = True
        return super().compile_extra(function)


# numba's own versions of these two allocate an array, even for single numbers.
@overload(np.where, jit_options={"_nrt": False}, strict=False)  # type: ignore[untyped-decorator]
def _where(condition: Any, x: Any, y: Any) -> Any:
    if all(isinstance(each, types.Number | types.Boolean) for each in (condition, x, y)):
        return lambda condition, x, y: x if condition else y
    return None


@overload(np.clip, jit_options={"_nrt": False}, strict=False)  # type: ignore[untyped-decorator]
def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    if all(isinstance(each, types.Number) for each in (a, a_min, a_max)):
        return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)
    return None
