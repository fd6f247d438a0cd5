"""Uses every core without letting the number of cores change a result."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any
lazy from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
lazy from threadpoolctl import ThreadpoolController


def cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


_busy_threads: set[int] = set()


@contextmanager
def claiming_a_core() -> Iterator[None]:
    """Marks a thread's work, so that others do not count on its core."""
    _busy_threads.add(threading.get_ident())
    try:
        yield
    finally:
        _busy_threads.discard(threading.get_ident())


def _spare_cores() -> int:
    """Those that neither the caller nor a claim keeps busy."""
    return max(0, cores() - len(_busy_threads | {threading.get_ident()}))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(cores(), thread_name_prefix="gdrun")


def in_background[Item, Answer](work: Callable[[Item], Answer], item: Item) -> Future[Answer]:
    """Start `work`, which must not itself wait for background work."""
    return _pool(os.getpid()).submit(np.errstate(all="ignore")(work), item)


def map_in_order[Item, Answer](work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
    """The caller works too, so that no short job waits for a thread to wake."""
    if len(items) == 1:
        return [work(items[0])]
    waiting, answers = deque(enumerate(items)), {}

    def work_through(_: None) -> None:
        while True:
            try:
                position, item = waiting.popleft()
            except IndexError:
                return
            answers[position] = work(item)

    helpers = [in_background(work_through, None) for _ in range(min(_spare_cores(), len(items) - 1))]
    try:
        work_through(None)
    finally:
        waiting.clear()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [answers[position] for position in range(len(items))]


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class WhileAnyIsInside:
    """Holds a setting of the whole process from when the first thread enters until the last leaves."""

    def __init__(self, setting: Callable[[], AbstractContextManager[Any]]) -> None:
        self._setting, self._lock, self._callers, self._held = setting, threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._callers == 0:
                self._held.enter_context(self._setting())
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if self._callers == 0:
                    self._held.close()


_one_blas_thread = WhileAnyIsInside(lambda: _blas().limit(limits=1))


@contextmanager
def repeatable_arithmetic() -> Iterator[None]:
    """BLAS's sums differ with its thread count. Overflow is an outcome that gdrun reports itself."""
    with _one_blas_thread(), np.errstate(all="ignore"):
        yield
