"""A result's advice as it is shown: merged across runs, the weightiest first, and with whole commands."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from gdrun.experiments.advice.options import Options, as_options, laid_over, untyped
from gdrun.report.shell import command_line
from gdrun.report.wording import name_of
from gdrun.results.expectations import has_failed
from gdrun.results.store import names
from gdrun.results.summary import Command, RunSummary
from gdrun.solvers.external import library_of
from gdrun.solvers.solver import OPTIMIZERS
from gdrun.spelling import listing

MOST_PIECES = 2
_NUMBER = re.compile(r"-?\d[\d.,]*(e[+-]?\d+)?")


class Piece(NamedTuple):
    words: str
    # Empty if there is nothing to type, or nothing to type it after: `words` then ends in the options.
    command: str = ""


def pieces_of(summary: Any, folder: PurePath | None) -> list[Piece]:
    """For any kind of summary. `folder` is the result's, as a command would name it."""
    commands = _Commands(summary, folder)
    if "runs" not in summary:
        return [_piece(line, commands.for_the_whole) for line in summary["advice"]]
    runs: list[RunSummary] = summary["runs"]
    # Advice that differs only in its numbers is told of the best run that it is for.
    alike: dict[str, list[tuple[int, str]]] = {}
    for at in summary.get("ranking", range(len(runs))):
        for line in runs[at]["advice"]:
            alike.setdefault(_NUMBER.sub("", untyped(line)[0]), []).append((at, line))
    weighed = [(2, _piece(line, commands.for_the_whole)) for line in summary["advice"]]
    for (at, line), *others in alike.values():
        also = listing([runs[other]["name"] for other, _ in others], 4)
        whose = "" if "over" in summary and at == summary["best"] else name_of(runs[at])
        lead = f"{whose} (likewise {also}): " if others else whose and f"{whose}: "
        weighed.append((_weight(runs[at]), _piece(lead + line, commands.for_run(at))))
    return [piece for _, piece in sorted(weighed, key=lambda each: -each[0])]


def _weight(run: RunSummary) -> int:
    """A remark on a study as a whole weighs 2."""
    if run["status"] == "diverged" or has_failed(run):
        return 5
    return {"stalled": 4, "capped": 3}.get(run["status"], 1)


Writer = Callable[[Options], list[str]]


def _piece(line: str, write: Writer) -> Piece:
    words, options = untyped(line)
    if not (options and (arguments := write(options))):
        return Piece(line)
    return Piece(f"{words.removesuffix(':')}:", command_line(arguments))


class _Commands:
    """Each gives the arguments of a command with some options added, or none if no command could run it."""

    def __init__(self, summary: Any, folder: PurePath | None) -> None:
        self._summary, self._folder = summary, folder
        self._runs = summary.get("runs", [summary])
        self._typed: Command = summary.get("command") or Command(arguments=[], options=[], plugins=[])

    def for_the_whole(self, options: Options) -> list[str]:
        arguments = self._typed["arguments"]
        # A contender's own cap, typed or in a `compare:` list, wins over -s. In its stored config it cannot.
        may_have_caps = arguments[2:] in ([], ["--tune"]) or "max_" in "".join(arguments)
        if arguments and not ("trials" in self._summary and may_have_caps and "max_" in options[0][1]):
            return self._ending(arguments, self._given, options)
        if "trials" in self._summary:
            return self._stored("compare", self._runs, self._subfolders, options)
        return self._stored("sweep" if "over" in self._summary else "run", self._runs[:1], [""], options)

    def for_run(self, at: int) -> Writer:
        run = self._runs[at]
        if "trials" in self._summary or at == self._summary["best"]:
            place = self._subfolders[at] if "trials" in self._summary else names.BEST
            return lambda options: self._stored("run", [run], [place], options)
        # Of the other runs of a sweep, only their settings are kept.
        point = as_options(run["settings"])
        return lambda options: self._stored("run", [run], [""], options, point)

    @property
    def _given(self) -> Options:
        return [(option, value) for option, value in self._typed["options"]]

    @property
    def _subfolders(self) -> list[str]:
        return names.subfolders(run["name"] for run in self._runs)

    def _stored(
        self, verb: str, runs: Sequence[RunSummary], places: list[str], options: Options, given: Options = ()
    ) -> list[str]:
        if self._folder is None or not all(map(self._needs_no_python, runs)):
            return []
        return self._ending([verb, *(_config_in(self._folder / place) for place in places)], given, options)

    def _ending(self, arguments: list[str], given: Options, options: Options) -> list[str]:
        plugins = [("--plugin", file) for file in self._typed["plugins"]]
        return [*arguments, *(word for pair in (*plugins, *laid_over(given, options)) for word in pair)]

    def _needs_no_python(self, run: RunSummary) -> bool:
        optimizer, problem = OPTIMIZERS.get(run["method"]["optimizer"]), run["problem"]
        has_rule = (
            self._typed["plugins"]
            or (optimizer and optimizer.is_bundled)
            or library_of(run["method"]["optimizer"])
        )
        return bool(has_rule and (problem["kind"] != "function" or problem["formula"]))


def _config_in(folder: PurePath) -> str:
    """One word alone could be taken for a config's name."""
    path = (folder if len(folder.parts) > 1 else folder / names.CONFIG).as_posix()
    return f"./{path}" if path.startswith("-") else path
