"""Runs every contender on every problem. Each comparison and each tuning trial is stored as it ends."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from gdrun.config.layers import Draft
from gdrun.config.schema import Config
from gdrun.config.validation import locating
from gdrun.errors import InputError
from gdrun.experiments import describing
from gdrun.experiments.cache import Cache
from gdrun.experiments.compare import Comparer
from gdrun.experiments.executors import Executor
from gdrun.experiments.grid import Fingerprint, require_same
from gdrun.experiments.plan import Plan, make_plan
from gdrun.experiments.tune import Tried
from gdrun.results import standings
from gdrun.results.records import ComparisonRecord, SuiteRecord
from gdrun.results.store import loading, names, saving
from gdrun.results.store.folder import Destination, add_files
from gdrun.results.summary import FORMAT, SuiteSummary, Trial


@dataclass(frozen=True)
class Entry:
    """One problem, with a draft and a config for each contender."""

    name: str
    drafts: Sequence[Draft]
    configs: Sequence[Config]

    def plans(self, cache: Cache, **changes: Any) -> list[Plan]:
        plans = []
        for draft, config in zip(self.drafts, self.configs, strict=True):
            with locating(draft):
                plans.append(make_plan(config.model_copy(update=changes) if changes else config, cache))
        return plans


@dataclass
class SuiteRunner:
    entries: Sequence[Entry]
    is_tuned: bool
    cache: Cache
    done: list[ComparisonRecord] = field(default_factory=list)
    # The trials of the problem in hand.
    _tried: Tried = field(default_factory=dict)
    _journal: TextIO | None = None

    def __post_init__(self) -> None:
        """Refuses any bad pair before the first run starts."""
        self.name = "-".join(entry.name for entry in self.entries[:3]) + "-suite"
        self.subfolders = names.subfolders(entry.name for entry in self.entries)
        fingerprint = Fingerprint([self.is_tuned, self.subfolders])
        self.cache.watch.begin("checking", len(self.entries))
        for entry in self.entries:
            try:
                for config, plan in zip(
                    entry.configs, entry.plans(self.cache, diagnostics=False), strict=True
                ):
                    fingerprint.add(config, plan)
            except InputError as error:
                raise InputError(f"On {entry.name}: {error}") from error.__cause__
            self.cache.watch.advance(1)
        self._fingerprint = fingerprint.digests()

    def recover(self, folder: Path) -> None:
        """Take over what is finished in `folder`, which must be of this same suite."""
        if (path := folder / names.JOURNAL).is_file():
            with loading.reading(path):
                # What follows the last line end was cut off in mid-write.
                stored, *lines = map(json.loads, path.read_bytes().split(b"\n")[:-1])
                finished = max((line["finished"] for line in lines if "finished" in line), default=0)
                trials = [line for line in lines if line.get("problem") == finished]
                tried = {it["key"]: (tuple(it["rank"]), loading.checked(Trial, it["trial"])) for it in trials}
        else:
            summary = loading.load_summary(folder)
            if "problems" not in summary:
                raise InputError(f"Cannot resume {folder}: it is not a comparison on several problems.")
            stored, finished, tried = summary["fingerprint"], len(summary["problems"]), {}
        require_same(self._fingerprint, stored, folder)
        self.done, self._tried = loading.load_problems(folder, self.subfolders[:finished]), tried

    @contextmanager
    def kept_in(self, destination: Destination | None) -> Iterator[None]:
        if destination is None:
            yield
            return
        with self.write_journal(destination).open("a", encoding="utf-8", buffering=1) as self._journal:
            yield

    def write_journal(self, destination: Destination) -> Path:
        lines = [self._fingerprint, {"finished": len(self.done)}, *map(self._line, self._tried)]
        folder = destination.claim(self.name)
        add_files(folder, {names.JOURNAL: "".join(json.dumps(line) + "\n" for line in lines).encode()})
        return folder / names.JOURNAL

    def _line(self, key: str) -> dict[str, Any]:
        rank, trial = self._tried[key]
        return {"problem": len(self.done), "key": key, "rank": rank, "trial": trial}

    def _note(self, line: dict[str, Any]) -> None:
        if self._journal:
            self._journal.write(json.dumps(line) + "\n")

    def run(self, executor: Executor, destination: Destination | None) -> None:
        watch = self.cache.watch
        watch.has_results = True
        for at in range(len(self.done), len(self.entries)):
            entry, began = self.entries[at], time.perf_counter()
            watch.subject = f"{entry.name}, {at + 1} of {len(self.entries)}"
            study = Comparer(entry.name, entry.plans(self.cache), self.cache, watch)
            if self.is_tuned:
                study.tune(executor, self._tried, lambda key: self._note(self._line(key)))
            study.run(executor)
            record = None if watch.interrupted else study.record([draft.source for draft in entry.drafts])
            if record is None or watch.interrupted:
                break
            record.summary["seconds"]["total"] = time.perf_counter() - began
            if destination:
                destination.add(self.name, partial(saving.write_problem, record, self.subfolders[at]))
            self.done.append(record)
            self._tried = {}
            self._note({"finished": len(self.done)})
        watch.subject = ""

    def record(self) -> SuiteRecord:
        problems, table = [each.summary for each in self.done], list(map(standings.standing_of, self.done))
        (means, order), interrupted = standings.overall(table), len(self.done) < len(self.entries)
        summary: SuiteSummary = {
            "format": FORMAT,
            "name": self.name,
            "verdict": "",
            "contenders": [config.name for config in self.entries[0].configs],
            "best": None if interrupted or all(each["best"] is None for each in problems) else order[0],
            "ranking": order,
            "mean_ranks": means,
            "standings": table,
            "problems": problems,
            "checks": [
                {**check, "name": f"{it['name']}: {check['name']}"}
                for it in problems
                for check in it["checks"]
            ],
            "interrupted": interrupted,
            "fingerprint": self._fingerprint,
            "seconds": {},
            "versions": dict(describing.VERSIONS),
            "output": None,
        }
        summary["verdict"] = standings.verdict(summary)
        return SuiteRecord(summary, tuple(self.done))
