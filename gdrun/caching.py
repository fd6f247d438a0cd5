"""Shares large things between the runs of one study, within a bound on memory."""

import threading
from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary


class BoundedCache[Thing]:
    """Keeps the most recently used things while their sizes fit in `room`, and always the last."""

    def __init__(self, room: int, size: Callable[[Thing], int]) -> None:
        self._room = room
        self._size = size
        self._things: dict[Hashable, Thing] = {}
        self._lock = threading.Lock()
        self._turns: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()

    def get(self, key: Hashable, make: Callable[[], Thing]) -> Thing:
        """Threads that want the same thing wait for one to make it. Others go on."""
        with self._lock:
            turn = self._turns.setdefault(key, threading.Lock())
        with turn:
            with self._lock:
                if key in self._things:
                    self._things[key] = self._things.pop(key)
                    return self._things[key]
            return self._keep(key, make())

    def _keep(self, key: Hashable, thing: Thing) -> Thing:
        with self._lock:
            self._things[key] = thing
            self._room -= self._size(thing)
            while self._room < 0 and len(self._things) > 1:
                self._room += self._size(self._things.pop(next(iter(self._things))))
            return thing
