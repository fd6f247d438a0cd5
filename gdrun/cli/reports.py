"""The files that a command writes beside its result: JUnit, Markdown and LaTeX."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gdrun.api.results import Stored
from gdrun.errors import InputError
from gdrun.results.store.folder import write_whole
from gdrun.results.store.names import NUMBER_FILES
lazy from gdrun.report import ci, latex

# What shows that a file is one that the option may replace, and what such a file is called.
_MARKS = {"junit": (b"<testsuite", "JUnit report"), "latex": (b"% Written by gdrun", "table of gdrun's")}


@dataclass(frozen=True)
class Reports:
    junit: Path | None
    markdown: Path | None
    latex: Path | None

    def check(self, *options: str) -> None:
        for option in options:
            if not (path := getattr(self, option)):
                continue
            given = f"--{option} {path}"
            if path.is_dir():
                raise InputError(f"{given} is a folder. Name a file.")
            if obstacle := next(filter(Path.is_file, path.parents), None):
                raise InputError(f"{given} cannot be written: {obstacle} is not a folder. Name another.")
            if path.name in NUMBER_FILES:
                raise InputError(f"{given} has the name of one of a result's own files. Name another.")
            if option in _MARKS and path.is_file():
                with path.open("rb") as file:
                    start, (mark, kind) = file.read(1000), _MARKS[option]
                if start and mark not in start:
                    raise InputError(f"{given} would replace a file that is no {kind}. Name another.")

    def write(self, result: Stored[Any], failure: str | None) -> None:
        if self.markdown:
            self.markdown.parent.mkdir(parents=True, exist_ok=True)
            with self.markdown.open("a", encoding="utf-8") as file:
                is_continued = file.seekable() and file.tell() > 0
                file.write("\n" * is_continued + ci.markdown(result.record))
        if self.latex and not result.summary["interrupted"]:
            _replace(self.latex, latex.table(result.summary).encode(errors="replace"))
        summary = result.summary
        self.write_junit(failure, summary["name"], summary["seconds"]["total"], summary["checks"])

    def write_junit(
        self, failure: str | None, name: str = "command", seconds: float = 0.0, checks: Any = ()
    ) -> None:
        if self.junit:
            _replace(self.junit, ci.junit(name, seconds, checks, failure))


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Renaming a finished file into place would destroy a link, a pipe or a device.
    is_special = path.is_symlink() or (path.exists() and not path.is_file())
    (Path.write_bytes if is_special else write_whole)(path, content)
