"""What `run`, `compare` and `sweep` share: do the work, store it, then print it and give the exit code."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from gdrun.api import Destination
from gdrun.api.results import Stored
from gdrun.cli.guard import Exit, Signalled, explain, warn
from gdrun.cli.options import Shared, as_typed
from gdrun.cli.progress import watching
from gdrun.cli.reports import Reports
from gdrun.errors import InputError
from gdrun.experiments.plugins import load_plugins
from gdrun.report.pictures import PAGE
from gdrun.report.shell import command_line, quoted
from gdrun.report.terminal import Detail, print_record
from gdrun.report.terminal.screen import Screen, print_json
from gdrun.report.wording import outcome
from gdrun.results.expectations import has_failed
from gdrun.results.summary import Command, all_runs

_INTERRUPTED = "A signal asked it to stop."


def deliver(
    work: Callable[..., Stored[Any]], options: Shared, arguments: list[str], over: list[str] | None = None,
    resume: Path | None = None, latex: Path | None = None,
) -> int:  # fmt: skip
    reports = Reports(options.junit, options.markdown, latex)
    reports.check("junit")
    try:
        reports.check("markdown", "latex")
        if resume and options.out and options.out.resolve() != resume.resolve():
            raise InputError(
                f"--resume finishes the work in {resume}, so it cannot go to {options.out}. Drop --out."
            )
        return _deliver(work, options, as_typed(arguments, options.set_, options.plugin, over), reports)
    except (Exception, Signalled) as error:
        # A grader or a CI system may read nothing else.
        with suppress(OSError):
            reports.write_junit(_INTERRUPTED if isinstance(error, Signalled) else explain(error)[1])
        raise


def _deliver(work: Callable[..., Stored[Any]], options: Shared, command: Command, reports: Reports) -> int:
    rows, destination = _row_count(options.rows), Destination(options.out, overwrite=options.overwrite)
    destination.command = command
    load_plugins(options.plugin or [])
    # A user's optimizer may print, which must not spoil the JSON.
    with watching() as watch, redirect_stdout(sys.stderr if options.json else sys.stdout):
        result = work(
            overrides=options.set_ or (),
            jobs=options.jobs,
            baseline=options.baseline,
            baseline_tolerance=options.baseline_tolerance,
            destination=destination,
            watch=watch,
        )
    runs = all_runs(result.summary)
    warn(*dict.fromkeys(warning for run in runs for warning in run["warnings"]))
    signalled, has_page = watch.exit_code, False
    try:
        has_page = not signalled and not options.no_plots and _draw(result)
    except Signalled as interruption:
        signalled = interruption.exit_code
    has_missed = result.passed and bool(runs) and all(map(has_failed, runs))
    misses = "; ".join(f"{run['name']}: {outcome(run)}" for run in runs[:5]) if has_missed else None
    reports.write(result, _INTERRUPTED if signalled else misses)
    if options.json:
        print_json(result.summary)
    else:
        print_record(Screen(), result.record, Detail(rows, options.quiet, options.verbose))
        Screen().facts(_whereabouts(result, has_page))
    if signalled or not result.passed:
        return signalled or Exit.FAILED_CHECK
    return Exit.DIVERGED if has_missed else Exit.OK


def _row_count(rows: str | None) -> int | None:
    if rows is None:
        return None
    if rows.lower() == "all":
        return sys.maxsize
    if not (rows.isdecimal() and len(rows) < 19 and int(rows) > 0):
        raise InputError(f"--rows takes a count from 1 up, or all, not {rows!r}.")
    return int(rows)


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
    if result.summary.get("interrupted") and "fingerprint" in result.summary:
        return [("saved", folder), ("finish", f"repeat the command with --resume {quoted(folder)}")]
    if has_page:
        return [("saved", f"{folder}/{PAGE}")]
    return [("saved", folder), ("figures", command_line(["plot", folder]))]
