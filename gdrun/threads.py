"""Uses every core without letting the number of cores change a result."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@cache
def _pool(process: int) -> "ThreadPoolExecutor":
    """One pool per process: a forked child inherits a pool but not its threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(cores(), thread_name_prefix="gdrun")


def in_background(work: Callable[[Item], Answer], item: Item) -> "Future[Answer]":
    """Start `work`, which must not itself wait for background work."""
    return _pool(os.getpid()).submit(np.errstate(all="ignore")(work), item)


def map_in_order(work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
    if len(items) == 1:
        return [work(items[0])]
    futures = [in_background(work, item) for item in items]
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Arithmetic:
    """Holds BLAS to one thread while any caller is inside, since its sums differ with the thread count."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._callers == 0:
                self._limit = _blas().limit(limits=1)
            self._callers += 1
        try:
            # Overflow is an outcome that gdrun reports itself.
            with np.errstate(all="ignore"):
                yield
        finally:
            with self._lock:
                self._callers -= 1
                if self._callers == 0:
                    self._limit.restore_original_limits()


repeatable_arithmetic = _Arithmetic()
