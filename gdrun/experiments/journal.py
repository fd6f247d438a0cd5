"""Stores each run of a sweep as it ends, so that even a killed sweep can be finished."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import numpy as np

from gdrun.arrays import Floats
from gdrun.errors import InputError
from gdrun.experiments.grid import require_same
from gdrun.results.store import loading
from gdrun.results.store.folder import Destination, add_files
from gdrun.results.store.names import JOURNAL, SUMMARY
from gdrun.results.summary import RunSummary

# A run, and its thin trace if that is kept.
Entry = tuple[RunSummary, Floats | None]


@dataclass
class Journal:
    """A line of JSON for the sweep's fingerprint, then one for each run."""

    fingerprint: dict[str, str]
    runs: dict[int, RunSummary] = field(default_factory=dict)
    thin_traces: dict[int, Floats] = field(default_factory=dict)
    _file: TextIO | None = None

    def recover(self, folder: Path) -> None:
        """Take over the finished runs in `folder`, which must be of this same sweep."""
        stored, runs = (
            _read_journal(folder / JOURNAL) if (folder / JOURNAL).is_file() else _read_summary(folder)
        )
        require_same(self.fingerprint, stored, folder)
        self.runs = {run["index"]: run for run, _ in runs}
        self.thin_traces = {run["index"]: table for run, table in runs if table is not None}

    @contextmanager
    def kept_in(self, destination: Destination | None, name: str) -> Iterator[None]:
        if destination is None:
            yield
            return
        folder = destination.claim(name)
        lines = [json.dumps(self.fingerprint) + "\n", *map(self._line, self.runs)]
        add_files(folder, {JOURNAL: "".join(lines).encode()})
        with (folder / JOURNAL).open("a", encoding="utf-8", buffering=1) as self._file:
            yield

    @property
    def is_open(self) -> bool:
        """Whether it has been given a folder."""
        return self._file is not None

    def add(self, run: RunSummary, thin_trace: Floats | None) -> None:
        self.runs[run["index"]] = run
        if thin_trace is not None:
            self.thin_traces[run["index"]] = thin_trace
        if self._file:
            self._file.write(self._line(run["index"]))

    def _line(self, index: int) -> str:
        table = self.thin_traces.get(index)
        packed = None if table is None else [len(table), b64encode(table.astype("<f8").tobytes()).decode()]
        return json.dumps({**self.runs[index], "thin_trace": packed}) + "\n"


def _entry(line: bytes) -> Entry:
    run = json.loads(line)
    packed = run.pop("thin_trace", None)
    table = packed and np.frombuffer(b64decode(packed[1]), "<f8").reshape(packed[0], -1)
    return loading.checked(RunSummary, run), table


def _read_journal(path: Path) -> tuple[dict[str, str], list[Entry]]:
    with loading.reading(path):
        # What follows the last line end was cut off in mid-write.
        first, *lines = path.read_bytes().split(b"\n")[:-1]
        return dict(json.loads(first)), list(map(_entry, lines))


def _read_summary(folder: Path) -> tuple[dict[str, str], list[Entry]]:
    summary = loading.load_summary(folder)
    if "over" not in summary:
        raise InputError(f"Cannot resume {folder}: its {SUMMARY} is not that of a sweep.")
    tables = loading.load_thin_traces(folder)
    return summary["fingerprint"], [(run, tables.get(run["index"])) for run in summary["runs"]]
