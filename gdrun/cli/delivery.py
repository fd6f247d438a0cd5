"""What `run`, `compare` and `sweep` share: do the work, store it, then print it and give the exit code."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gdrun.api import Destination
from gdrun.api.results import Stored
from gdrun.cli.guard import Exit, Signalled, warn
from gdrun.cli.progress import watching
from gdrun.errors import InputError
from gdrun.report.pictures import PAGE
from gdrun.report.terminal import print_record
from gdrun.report.terminal.screen import Screen, write
from gdrun.study.expectations import is_unexpected_divergence
from gdrun.study.plugins import load_plugins
from gdrun.study.store.folder import write_whole
from gdrun.study.store.saving import as_json


@dataclass(frozen=True)
class Delivery:
    out: Path | None
    overwrite: bool
    json: bool
    quiet: bool
    no_plots: bool
    rows: str | None
    junit: Path | None
    markdown: Path | None
    plugins: list[Path] | None

    def deliver(self, work: Callable[..., Stored[Any]], **gate: Any) -> int:
        rows, destination = self._row_count(), Destination(self.out, overwrite=self.overwrite)
        self._check_reports()
        load_plugins(self.plugins or [])
        with watching() as watch:
            result = work(destination=destination, watch=watch, **gate)
        runs = result.summary.get("runs", [result.summary])
        for warning in dict.fromkeys(warning for run in runs for warning in run["warnings"]):
            warn(warning)
        signalled, has_page = watch.exit_code, False
        try:
            has_page = not signalled and not self.no_plots and _draw(result)
        except Signalled as interruption:
            signalled = interruption.exit_code
        self._write_reports(result)
        if self.json:
            write(sys.stdout, as_json(result.summary))
        else:
            print_record(Screen(), result.record, rows, self.quiet)
            Screen().facts(_whereabouts(result, has_page))
        if signalled or not result.passed:
            return signalled or Exit.FAILED_CHECK
        return Exit.DIVERGED if runs and all(map(is_unexpected_divergence, runs)) else Exit.OK

    def _row_count(self) -> int | None:
        if self.rows is None or self.rows.lower() == "all":
            return (self.rows and sys.maxsize) or None
        if not (self.rows.isdecimal() and len(self.rows) < 19 and int(self.rows) > 0):
            raise InputError(f"--rows takes a count from 1 up, or all, not {self.rows!r}.")
        return int(self.rows)

    def _check_reports(self) -> None:
        for option, path in (("--junit", self.junit), ("--markdown", self.markdown)):
            if path and path.is_dir():
                raise InputError(f"{option} {path} is a folder. Name a file.")
            if path and (obstacle := next(filter(Path.is_file, path.parents), None)):
                raise InputError(
                    f"{option} {path} cannot be written: {obstacle} is not a folder. Name another."
                )
        if self.junit and self.junit.is_file():
            with self.junit.open("rb") as file:
                start = file.read(1000)
            if start and b"<testsuite" not in start:
                raise InputError(
                    f"--junit {self.junit} would replace a file that is no JUnit report. Name another."
                )

    def _write_reports(self, result: Stored[Any]) -> None:
        if not (self.junit or self.markdown):
            return
        from gdrun.report import ci

        for path in filter(None, (self.junit, self.markdown)):
            path.parent.mkdir(parents=True, exist_ok=True)
        if self.junit:
            write_whole(self.junit, ci.junit(result.record))
        if self.markdown:
            with self.markdown.open("a", encoding="utf-8") as file:
                file.write("\n" * (file.seekable() and file.tell() > 0) + ci.markdown(result.record))


def _draw(result: Stored[Any]) -> bool:
    try:
        written = result.plot()
    except OSError:
        warn(f"The numbers are stored in {result.folder}, but the figures could not be.")
        raise
    for failure in written.failures:
        warn(failure)
    return PAGE in written.files


def _whereabouts(result: Stored[Any], has_page: bool) -> list[tuple[str, str]]:
    folder = result.summary["output"]
    if result.summary.get("interrupted") and "over" in result.summary:
        return [("saved", folder), ("finish", f"repeat the command with --resume {shlex.quote(folder)}")]
    figures = f"{folder}/{PAGE}" if has_page else f"gdrun plot {shlex.quote(folder)}"
    return [("saved", folder), ("figures", figures)]
