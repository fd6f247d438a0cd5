"""Compiles a plain function, with every plain function that it reaches, and caches the result on disk."""

import threading
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any

import numba
from numba.extending import register_jitable

from gdrun.functions import fingerprint, reach

# The other fast-math flags would break the checks for NaN. Without the runtime nothing can be allocated,
# and no reference is counted in the inner loop.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "_nrt": False}
# Formulas are evaluated as written, and rules and losses may rely on the order of their sums.
_AS_WRITTEN = {**_OPTIONS, "fastmath": False}
_MAY_REORDER = "gdrun.descent.compiled.kernels"

_registered: set[FunctionType] = set()
_lock = threading.Lock()


def compile_cached(function: Any) -> Callable[..., Any]:
    with _lock:
        for callee in reach(function):
            if isinstance(callee, FunctionType) and callee is not function and callee not in _registered:
                register_jitable(forceinline=True, **_options_for(callee))(callee)
                _registered.add(callee)
    # numba sees no edits to callees, and two processes that add to one index can mix up its entries.
    # A name per variant gives each its own index.
    function.__qualname__ = f"{function.__name__}_{fingerprint(function)}"
    compiled = numba.njit(nogil=True, **_options_for(function))(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles anew
        compiled.enable_caching()
    return compiled  # type: ignore[no-any-return]


def _options_for(function: FunctionType) -> dict[str, Any]:
    return _OPTIONS if function.__module__ == _MAY_REORDER else _AS_WRITTEN
