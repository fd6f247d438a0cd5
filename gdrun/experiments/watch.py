"""The link between work in progress and whoever waits for it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Watch:
    """The waiting side reads `stage` and `fraction`, and sets `interrupted` to end the work early."""

    interrupted: bool = False
    # True from the first descent on: an interruption then leaves something worth storing.
    has_results: bool = False
    stage: str = "preparing"
    # What the stage is for, where there are several such things.
    subject: str = ""
    _total: float = 0.0
    _done: float = 0.0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def begin(self, stage: str, runs: float = 0.0) -> None:
        self.stage, self._total, self._done = stage, runs, 0.0

    @contextmanager
    def aside(self, stage: str, steps: float = 0.0) -> Iterator[Callable[[], bool]]:
        """A stage within another. What it yields counts a step, and tells whether to go on."""

        def step() -> bool:
            self._done += 1
            return not self.interrupted

        before = self.stage, self._total, self._done
        self.stage, self._total, self._done = stage, steps, 0.0
        try:
            yield step
        finally:
            self.stage, self._total, self._done = before

    def advance(self, runs: float) -> None:
        with self._lock:
            self._done += runs

    @property
    def activity(self) -> str:
        return f"{self.subject}: {self.stage}" if self.subject else self.stage

    @property
    def fraction(self) -> float | None:
        return min(self._done / self._total, 1.0) if self._total else None
