"""A file to read, under the name that the user knows it by."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from gdrun.data.decoding import detect_encoding
from gdrun.errors import InputError
from gdrun.limits import require_memory


@dataclass(frozen=True)
class File:
    # For an archive, the unpacked copy.
    path: Path
    name: str

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def require_memory(self, size: float, fix: str = "Fit a sample of its rows.") -> None:
        require_memory(size, f"Reading {self}", fix)

    def encoding(self) -> str:
        with self.path.open("rb") as stream:
            if encoding := detect_encoding(iter(lambda: stream.read(2**18) + stream.readline(), b"")):
                return encoding
        raise InputError(
            f"{self} does not hold text in any common encoding. Save it as UTF-8, "
            "or name its encoding in data.encoding."
        )

    @contextmanager
    def opened(self, encoding: str, skip: int = 0) -> Iterator[TextIO]:
        """The text after the first `skip` lines."""
        try:
            with self.path.open(encoding=encoding) as stream:
                deque(islice(stream, min(skip, sys.maxsize)), maxlen=0)
                yield stream
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"{self} cannot be read as {encoding}: {error}. Save it as UTF-8, "
                "or name its encoding in data.encoding."
            ) from None

    def text(self, encoding: str | None) -> str:
        with self.opened(encoding or self.encoding()) as stream:
            return stream.read().removeprefix("\ufeff")
