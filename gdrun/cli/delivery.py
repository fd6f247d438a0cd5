"""What `run`, `compare` and `sweep` share: do the work, store it, then print it and give the exit code."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gdrun.api import Destination
from gdrun.api.results import Stored
from gdrun.cli.guard import Exit, Signalled, warn
from gdrun.cli.options import Shared, as_typed
from gdrun.cli.progress import watching
from gdrun.errors import InputError
from gdrun.experiments.plugins import load_plugins
from gdrun.report.pictures import PAGE
from gdrun.report.shell import command_line, quoted
from gdrun.report.terminal import Detail, print_record
from gdrun.report.terminal.screen import Screen, print_json
from gdrun.results.expectations import has_failed
from gdrun.results.store.folder import write_whole
from gdrun.results.store.names import NUMBER_FILES


def deliver(
    work: Callable[..., Stored[Any]], options: Shared, arguments: list[str], over: list[str] | None = None
) -> int:
    rows, destination = _row_count(options.rows), Destination(options.out, overwrite=options.overwrite)
    destination.command = as_typed(arguments, options.set_, options.plugin, over)
    _check_reports(options.junit, options.markdown)
    load_plugins(options.plugin or [])
    with watching() as watch:
        result = work(
            overrides=options.set_ or (),
            jobs=options.jobs,
            baseline=options.baseline,
            baseline_tolerance=options.baseline_tolerance,
            destination=destination,
            watch=watch,
        )
    runs = result.summary.get("runs", [result.summary])
    warn(*dict.fromkeys(warning for run in runs for warning in run["warnings"]))
    signalled, has_page = watch.exit_code, False
    try:
        has_page = not signalled and not options.no_plots and _draw(result)
    except Signalled as interruption:
        signalled = interruption.exit_code
    _write_reports(result, options.junit, options.markdown)
    if options.json:
        print_json(result.summary)
    else:
        print_record(Screen(), result.record, Detail(rows, options.quiet, options.verbose))
        Screen().facts(_whereabouts(result, has_page))
    if signalled or not result.passed:
        return signalled or Exit.FAILED_CHECK
    return Exit.DIVERGED if runs and all(map(has_failed, runs)) else Exit.OK


def _row_count(rows: str | None) -> int | None:
    if rows is None:
        return None
    if rows.lower() == "all":
        return sys.maxsize
    if not (rows.isdecimal() and len(rows) < 19 and int(rows) > 0):
        raise InputError(f"--rows takes a count from 1 up, or all, not {rows!r}.")
    return int(rows)


def _check_reports(junit: Path | None, markdown: Path | None) -> None:
    for option, path in (("--junit", junit), ("--markdown", markdown)):
        if path and path.is_dir():
            raise InputError(f"{option} {path} is a folder. Name a file.")
        if path and (obstacle := next(filter(Path.is_file, path.parents), None)):
            raise InputError(f"{option} {path} cannot be written: {obstacle} is not a folder. Name another.")
        if path and path.name in NUMBER_FILES:
            raise InputError(f"{option} {path} has the name of one of a result's own files. Name another.")
    if junit and junit.is_file():
        with junit.open("rb") as file:
            start = file.read(1000)
        if start and b"<testsuite" not in start:
            raise InputError(f"--junit {junit} would replace a file that is no JUnit report. Name another.")


def _write_reports(result: Stored[Any], junit: Path | None, markdown: Path | None) -> None:
    if not (junit or markdown):
        return
    from gdrun.report import ci

    for path in filter(None, (junit, markdown)):
        path.parent.mkdir(parents=True, exist_ok=True)
    if junit:
        # Renaming a finished file into place would destroy a link, a pipe or a device.
        is_special = junit.is_symlink() or (junit.exists() and not junit.is_file())
        store = Path.write_bytes if is_special else write_whole
        store(junit, ci.junit(result.record))
    if markdown:
        with markdown.open("a", encoding="utf-8") as file:
            is_continued = file.seekable() and file.tell() > 0
            file.write("\n" * is_continued + ci.markdown(result.record))


def _draw(result: Stored[Any]) -> bool:
    try:
        written = result.plot()
    except OSError:
        warn(f"The numbers are stored in {result.folder}, but the figures could not be.")
        raise
    warn(*written.failures)
    return PAGE in written.files


def _whereabouts(result: Stored[Any], has_page: bool) -> list[tuple[str, str]]:
    folder = result.summary["output"]
    if result.summary.get("interrupted") and "over" in result.summary:
        return [("saved", folder), ("finish", f"repeat the command with --resume {quoted(folder)}")]
    if has_page:
        return [("saved", f"{folder}/{PAGE}")]
    return [("saved", folder), ("figures", command_line(["plot", folder]))]
