"""Puts files into a result folder, each whole or not at all, and never over anything that is not gdrun's."""

import errno
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from gdrun.errors import InputError
from gdrun.results.store.names import JOURNAL, MANIFEST, NUMBER_FILES, SUMMARY, portable
from gdrun.results.summary import Command

_HEADING = "Files written by gdrun. --overwrite replaces these and no others."
_UNFINISHED = ".gdrun-unfinished-"


class Destination:
    """Where a result goes: `folder` exactly, or else the next free `outputs/NAME-001`."""

    # What the command line stores with the result.
    command: Command | None = None

    def __init__(self, folder: str | os.PathLike[str] | None = None, *, overwrite: bool = False) -> None:
        if overwrite and folder is None:
            raise InputError(
                "--overwrite needs --out DIR. Without --out, a result never lands on an earlier one."
            )
        self.folder = None if folder is None else Path(folder)
        self._overwrite = overwrite
        self._claimed = self._created = False

    def check(self, subfolders: Iterable[str] = (), inputs: Iterable[Path] = ()) -> None:
        """Refuse now what could not be stored later. `inputs` are files and folders that must survive."""
        folder = self.folder or Path("outputs")
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(
                f"Cannot store a result in {folder}: {nearest} is not a folder. Choose another --out."
            )
        if self.folder and nearest == folder and not self._claimed:
            self._check_contents(folder, list(subfolders), inputs)
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise PermissionError(errno.EACCES, "The folder cannot be written to", str(nearest))

    def _check_contents(self, folder: Path, subfolders: list[str], inputs: Iterable[Path]) -> None:
        if not self._overwrite and any(folder.iterdir()):
            raise _not_empty(folder)
        own = own_files(folder)
        doomed = {(folder / name).resolve() for name in own}
        for path in inputs:
            if {path.resolve(), (path / SUMMARY).resolve()} & doomed:
                raise InputError(
                    f"--overwrite would replace {path}, which this command reads. Choose another --out."
                )
        for path in (folder / sub for sub in subfolders):
            if path.is_symlink() or (path.exists() and not path.is_dir()):
                raise _not_ours(path)
        for name in (Path(sub, file).as_posix() for sub in ("", *subfolders) for file in NUMBER_FILES):
            if name not in own and os.path.lexists(folder / name):
                raise _not_ours(folder / name)

    def claim(self, name: str) -> Path:
        """Make the folder this result's own, even against runs that start at the same moment."""
        if self.folder is None:
            self.folder, self._created = _next_free(Path("outputs"), portable(name)), True
        elif not self._claimed:
            self._created = not self.folder.exists()
            self.folder.mkdir(parents=True, exist_ok=True)
        is_ours = self._claimed or (self._overwrite and own_files(self.folder))
        if not is_ours:
            try:
                with (self.folder / MANIFEST).open("x", encoding="utf-8") as manifest:
                    manifest.write(f"{_HEADING}\n")
            except FileExistsError:
                raise _not_empty(self.folder) from None
            except OSError:
                (self.folder / MANIFEST).unlink(missing_ok=True)
                self._tidy(self.folder)
                raise
        self._claimed = True
        return self.folder

    def replace_with(self, name: str, write: Callable[[Path, Path], None]) -> Path:
        """Call `write(staging, folder)`, and only then swap its files for the earlier result's."""
        return self._staged(name, write, _swap)

    def add(self, name: str, write: Callable[[Path, Path], None]) -> None:
        """As `replace_with`, for a part of a result that is still in the making."""
        self._staged(name, write, _move_in)

    def _staged(
        self, name: str, write: Callable[[Path, Path], None], place: Callable[[Path, Path], object]
    ) -> Path:
        folder = self.claim(name)
        staging = folder / f"{_UNFINISHED}{uuid.uuid4().hex[:8]}"
        try:
            staging.mkdir()
            write(staging, folder)
            place(staging, folder)
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(folder)) from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            self._tidy(folder)
        return folder

    def _tidy(self, folder: Path) -> None:
        """Leave no trace of a result that was never written."""
        with suppress(OSError):
            if own_files(folder) == {MANIFEST}:
                (folder / MANIFEST).unlink()
            if self._created:
                folder.rmdir()


def _not_empty(folder: Path) -> InputError:
    return InputError(
        f"{folder} is not empty. Choose another --out, or replace the result in it with --overwrite."
    )


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path} is not part of a gdrun result, so it is kept. Choose another --out.")


def _next_free(parent: Path, stem: str) -> Path:
    parent.mkdir(exist_ok=True)
    pattern = re.compile(rf"{re.escape(stem)}-([0-9]+)", re.IGNORECASE)
    taken = [int(found[1]) for path in parent.iterdir() if (found := pattern.fullmatch(path.name))]
    number = max(taken, default=0)
    while True:
        number += 1
        # A run that starts at the same moment may get there first.
        with suppress(FileExistsError):
            (folder := parent / f"{stem}-{number:03}").mkdir()
            return folder


def own_files(folder: Path) -> set[str]:
    """The files in `folder` that gdrun wrote, as paths relative to it."""
    try:
        heading, *names = (folder / MANIFEST).read_text(encoding="utf-8").splitlines()
        root = folder.resolve()
        inside = [name for name in names if name and (folder / name).parent.resolve().is_relative_to(root)]
    except OSError, ValueError:
        return set()
    return {MANIFEST, *inside} if heading == _HEADING else set()


def _list(folder: Path, names: Iterable[str]) -> None:
    write_whole(folder / MANIFEST, "\n".join([_HEADING, *sorted(set(names) - {MANIFEST}), ""]).encode())


def _move_in(staging: Path, folder: Path, doomed: Iterable[str] = ()) -> None:
    """The summary goes first and comes last, so that no mix of two results can ever be opened."""
    new = _files_in(staging)
    _list(folder, own_files(folder) | new)
    (folder / SUMMARY).unlink(missing_ok=True)
    for name in doomed:
        with suppress(OSError):
            (folder / name).unlink()
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
    for name in sorted(new, key=lambda name: name == SUMMARY):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)


def _files_in(staging: Path) -> set[str]:
    return {path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()}


def _swap(staging: Path, folder: Path) -> None:
    old, new = own_files(folder), _files_in(staging)
    _move_in(staging, folder, old - new - {MANIFEST, JOURNAL})
    if JOURNAL in old:
        (folder / JOURNAL).unlink(missing_ok=True)
    _list(folder, new)
    for leftover in folder.glob(f"{_UNFINISHED}*"):
        if leftover.is_dir():
            shutil.rmtree(leftover)
        else:
            leftover.unlink()


def add_files(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """Write or renew files of the result. Returns those left out, as a file of the user's has the name."""
    own, whole = own_files(folder), folder.resolve()
    for study in () if own else whole.parents[:2]:
        # A contender, a best run or a suite's problem: its files are listed with those of its study.
        if f"{(place := whole.relative_to(study).as_posix())}/{SUMMARY}" in own_files(study):
            within = {f"{place}/{name}": content for name, content in files.items()}
            return [name.removeprefix(f"{place}/") for name in add_files(study, within)]
    foreign = [name for name in files if own and name not in own and os.path.lexists(folder / name)]
    if own:
        _list(folder, own | set(files) - set(foreign))
    for name, content in files.items():
        if name not in foreign:
            write_whole(folder / name, content)
    return foreign


def write_whole(path: Path, content: bytes) -> None:
    unfinished = path.with_name(f"{_UNFINISHED}{uuid.uuid4().hex[:8]}")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            unfinished.unlink()
