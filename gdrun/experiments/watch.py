"""The link between work in progress and whoever waits for it."""

import threading
from dataclasses import dataclass, field


@dataclass
class Watch:
    """The waiting side reads `stage` and `fraction`, and sets `interrupted` to end the work early."""

    interrupted: bool = False
    # True from the first descent on: an interruption then leaves something worth storing.
    has_results: bool = False
    stage: str = "preparing"
    _total: float = 0.0
    _done: float = 0.0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def begin(self, stage: str, runs: float = 0.0) -> None:
        self.stage, self._total, self._done = stage, runs, 0.0

    def advance(self, runs: float) -> None:
        with self._lock:
            self._done += runs

    @property
    def fraction(self) -> float | None:
        return min(self._done / self._total, 1.0) if self._total else None
