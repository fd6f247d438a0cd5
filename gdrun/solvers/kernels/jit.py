"""Compiles a plain function, with every plain function that it reaches, and caches the result on disk."""

import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import overload

from gdrun.functions import fingerprint, reach
from gdrun.solvers.kernels.series import STAND_INS

# Without numba's runtime nothing can be allocated, and no reference is counted in the inner loop.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# All other code, such as formulas and rules, is evaluated as written. Further fast-math flags would break
# the checks for NaN.
_LIBERTIES = {
    "gdrun.solvers.kernels.parts": {"reassoc", "contract"},
    "gdrun.solvers.kernels.rows": {"reassoc", "contract"},
    "gdrun.solvers.kernels.table": {"reassoc", "contract"},
    "gdrun.solvers.kernels.series": {"contract"},
}

_registered: set[FunctionType] = set()
_lock = threading.Lock()
_callee: Any = None


def _entry(*arguments: Any) -> Any:
    """Each copy of this gets its own `_callee`. numba cannot be trusted to know a closure again."""
    return _callee(*arguments)


def compile_cached(function: Callable[..., Any], variant: str, alone: bool = True) -> Callable[..., Any]:
    """`variant` tells apart the argument types that one function may be called with. Without `alone`, other
    threads may write to its arrays."""
    with _lock:
        for callee in reach([function, STAND_INS]):
            if isinstance(callee, FunctionType) and callee not in _registered:
                _register(callee, STAND_INS.get(callee, callee))
                _registered.add(callee)
    entry = FunctionType(_entry.__code__, {"__name__": __name__, "_callee": function})
    # numba sees no edits to callees, and two processes that add to one index can mix up its entries.
    # A name for each variant gives it an index of its own.
    entry.__qualname__ = f"{function.__name__}_{variant}_{fingerprint([function, STAND_INS])}"
    compiler = _NoOverlap if alone else Compiler
    compiled: Callable[..., Any] = numba.njit(nogil=True, pipeline_class=compiler, **_OPTIONS)(entry)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles anew
        compiled._cache = _OptionalCache(entry)  # type: ignore[attr-defined]
    return compiled


def _register(callee: FunctionType, body: Any) -> None:
    @cache
    def twin() -> FunctionType:
        copy = FunctionType(body.__code__, body.__globals__, None, body.__defaults__, body.__closure__)
        # Loading from the cache imports each callee's module. A user's may be gone, so the copy claims ours.
        copy.__module__, copy.__kwdefaults__ = __name__, body.__kwdefaults__
        # Code from the cache is linked by name, and two closures of one function must not be mixed up.
        copy.__qualname__ = f"{body.__name__}_{fingerprint([body, STAND_INS])}"
        return copy

    liberties = _LIBERTIES.get(body.__module__, False)
    options = _OPTIONS | {"fastmath": liberties, "forceinline": True, "pipeline_class": _Callee}
    overload(callee, jit_options=options, strict=False)(lambda *args, **kwargs: twin())


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """What `cache=True` installs, except that a full disk or a damaged file only costs a compilation."""

    _FAULTS = OSError, EOFError, pickle.UnpicklingError

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(*self._FAULTS):
            return super().load_overload(*arguments)
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(*self._FAULTS):
            super().save_overload(*arguments)


class _NoOverlap(Compiler):  # type: ignore[misc]
    """Promises that no array that is written to overlaps another, so parameters can stay in registers."""

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.noalias = True
        return super().compile_extra(function)


class _Callee(Compiler):  # type: ignore[misc]
    """numba would optimize each function and make machine code of it, then do so again inside each caller."""

    class Unfinished(JITCodeLibrary):  # type: ignore[misc]
        def _optimize_final_module(self) -> None:
            self._finalized = True
            self._get_module_for_linking()  # keeps a copy for the callers
            for function in self._final_module.functions:
                if not function.is_declaration:
                    function.linkage = "available_externally"

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.Unfinished(self.state.targetctx.codegen(), function.__qualname__)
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
