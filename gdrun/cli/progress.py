"""Shows progress on stderr once work has lasted a second, and lets a signal end it with its results kept."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import Progress

from gdrun.cli.guard import Signalled, raise_signalled
from gdrun.experiments.watch import Watch
from gdrun.report.terminal.screen import write

_SECONDS_BETWEEN_LINES = 10


class SignalWatch(Watch):
    exit_code: int | None = None

    def on_signal(self, number: int, frame: object) -> None:
        # With nothing to store yet, or on a second signal, stop at once.
        at_once = not self.has_results or (self.interrupted and self.stage != "storing")
        # Set in either case, since a library's callback can swallow the exception.
        self.interrupted, self.exit_code = True, 128 + number
        if at_once:
            raise Signalled(number)


@contextmanager
def watching() -> Iterator[SignalWatch]:
    watch, finished = SignalWatch(), threading.Event()
    painter = threading.Thread(target=_show, args=(watch, finished), daemon=True)
    painter.start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, watch.on_signal)
    try:
        yield watch
    finally:
        finished.set()
        painter.join()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, raise_signalled)


def _show(watch: Watch, finished: threading.Event) -> None:
    if finished.wait(1.0):
        return
    if sys.stderr.isatty():
        _show_bar(watch, finished)
        return
    while True:
        write(sys.stderr, f"{watch.activity}{'' if watch.fraction is None else f' {watch.fraction:.0%}'} …\n")
        if finished.wait(_SECONDS_BETWEEN_LINES):
            return


def _show_bar(watch: Watch, finished: threading.Event) -> None:
    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        while not finished.is_set():
            stage = watch.activity
            task = bar.add_task(stage, total=None if watch.fraction is None else 1.0)
            while watch.activity == stage and not finished.wait(0.1):
                bar.update(task, completed=watch.fraction, refresh=True)
            bar.remove_task(task)
