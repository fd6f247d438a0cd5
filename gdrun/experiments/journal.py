"""Stores each run of a sweep as it ends, so that even a killed sweep can be finished."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from gdrun.errors import InputError
from gdrun.results.store import loading
from gdrun.results.store.folder import Destination, add_files
from gdrun.results.store.names import JOURNAL, SUMMARY
from gdrun.results.summary import RunSummary


@dataclass
class Journal:
    """A line of JSON for the sweep's fingerprint, then one for each run."""

    fingerprint: dict[str, str]
    runs: dict[int, RunSummary] = field(default_factory=dict)
    _file: TextIO | None = None

    def recover(self, folder: Path) -> None:
        """Take over the finished runs in `folder`, which must be of this same sweep."""
        stored, runs = (
            _read_journal(folder / JOURNAL) if (folder / JOURNAL).is_file() else _read_summary(folder)
        )
        if differing := [key for key, value in self.fingerprint.items() if stored.get(key) != value]:
            raise InputError(
                f"Cannot resume {folder}: this command differs from it in {' and '.join(differing)}. "
                "Repeat the first command exactly, or start afresh without --resume."
            )
        self.runs = {run["index"]: run for run in runs}

    @contextmanager
    def kept_in(self, destination: Destination | None, name: str) -> Iterator[None]:
        if destination is None:
            yield
            return
        folder = destination.claim(name)
        lines = [self.fingerprint, *self.runs.values()]
        add_files(folder, {JOURNAL: "".join(json.dumps(line) + "\n" for line in lines).encode()})
        with (folder / JOURNAL).open("a", encoding="utf-8", buffering=1) as self._file:
            yield

    @property
    def is_open(self) -> bool:
        """Whether it has been given a folder."""
        return self._file is not None

    def add(self, run: RunSummary) -> None:
        self.runs[run["index"]] = run
        if self._file:
            self._file.write(json.dumps(run) + "\n")


def _read_journal(path: Path) -> tuple[dict[str, str], list[RunSummary]]:
    with loading.reading(path):
        # What follows the last line end was cut off in mid-write.
        first, *lines = path.read_bytes().split(b"\n")[:-1]
        return dict(json.loads(first)), [loading.checked(RunSummary, json.loads(line)) for line in lines]


def _read_summary(folder: Path) -> tuple[dict[str, str], list[RunSummary]]:
    summary = loading.load_summary(folder)
    if "over" not in summary:
        raise InputError(f"Cannot resume {folder}: its {SUMMARY} is not that of a sweep.")
    return summary["fingerprint"], summary["runs"]
