"""Unpacks a compressed file, unless what it holds could not be read into memory."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

from gdrun.data.files.file import File
from gdrun.data.formats import format_of
from gdrun.errors import InputError
from gdrun.spelling import listing

_OPENERS: dict[str, Callable[[Any], Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
ARCHIVES = (*_OPENERS, "zip")
# RuntimeError is what zipfile makes of a password, or of a method that it lacks.
DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# So much is unpacked before the rate is trusted to hold for the rest.
_CHUNK = 2**24


class _Metered(io.FileIO):
    """Hands out little at first, so that its position tells what the unpacked bytes came from."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(min(size or 0, 64 + self.tell() // 8))


@contextmanager
def unpacked(file: File) -> Iterator[File]:
    """The file itself, or a temporary copy of what it packs."""
    form = format_of(file.path)
    if form not in ARCHIVES:
        yield file
        return
    with TemporaryDirectory(prefix="gdrun-") as folder:
        yield File(_unpack(file, form, Path(folder)), file.name)


def _unpack(file: File, form: str, folder: Path) -> Path:
    with ExitStack() as stack:
        with _reporting_damage(file):
            if form == "zip":
                archive = stack.enter_context(zipfile.ZipFile(file.path))
                member = _only_member(archive, file)
                name, stream = member.filename, stack.enter_context(archive.open(member))
            else:
                packed = stack.enter_context(_Metered(file.path))
                name, stream = file.path.stem, stack.enter_context(_OPENERS[form](packed))
        # Only the ending is taken from the archive, so it cannot choose where the copy goes.
        suffix = ".tar" if file.path.suffix.lower() == ".tgz" else PurePosixPath(name).suffix
        copy = folder / f"unpacked{suffix if re.fullmatch(r'[.A-Za-z0-9]{1,9}', suffix) else ''}"
        with copy.open("wb") as target:
            while chunk := _next_chunk(stream, file):
                target.write(chunk)
                size = member.file_size if form == "zip" else target.tell() * file.size / packed.tell()
                if len(chunk) == _CHUNK:
                    file.require_memory(size * _memory_per_byte(chunk), "Unpack it, and fit a part of it.")
    return copy


def _next_chunk(stream: IO[bytes], file: File) -> bytes:
    with _reporting_damage(file):
        return stream.read(_CHUNK)


@contextmanager
def _reporting_damage(file: File) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"{file} is a damaged archive or workbook: {str(error).rstrip('.')}. "
            "Download or save it again, without a password."
        ) from None


def _only_member(archive: zipfile.ZipFile, file: File) -> zipfile.ZipInfo:
    # macOS adds hidden files of its own.
    members = [it for it in archive.infolist() if not re.search(r"/$|(^|/)(\.[^./]|__MACOSX/)", it.filename)]
    if len(members) != 1:
        found = listing([member.filename for member in members], 8) or "none"
        raise InputError(f"{file} must hold one file, and holds {found}. Unpack it, and name the one to fit.")
    return members[0]


def _memory_per_byte(chunk: bytes) -> float:
    """A cell takes 16 bytes, however short its text. A line is held whole, in a few copies."""
    sample = chunk[: 2**16]
    cells = len(re.findall(rb"[,;|\s]+", sample))
    return max(16 * cells / len(sample), 2 if b"\n" in sample else 8)


def require_room_for_members(file: File, per_byte: float) -> None:
    """For formats that are zip files inside, which say how large they are unpacked."""
    with _reporting_damage(file), zipfile.ZipFile(file.path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    file.require_memory(per_byte * size)
