"""Delimited and space-aligned text to a `Table`."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from gdrun.data.blocks import BlockParser
from gdrun.data.decoding import detect_encoding
from gdrun.data.header import Row, Top, find_top, sample_size
from gdrun.data.options import Layout, setting
from gdrun.data.separators import (
    SEPARATORS,
    SPACES,
    delimited,
    filled_rows,
    find_separator,
    records,
    spelled_separator,
)
from gdrun.data.table import Origin, Table
from gdrun.errors import InputError
from gdrun.limits import require_memory

BLOCK_SIZE = 8 * 2**20
_MOST_LINES_IN_A_CELL = 1000


def read_text(path: Path, layout: Layout, names: Collection[str]) -> Table:
    file = _TextFile(path, layout.encoding or _encoding_of(path))
    try:
        return _read_table(file, layout, names)
    except (UnicodeError, LookupError) as error:
        if isinstance(error, IndexError | KeyError):
            raise
        raise InputError(
            f"{path} cannot be read as {file.encoding}: {error}. Save it as UTF-8, "
            f"or name its encoding, as in {setting('encoding', 'cp1252')}."
        ) from None


def _encoding_of(path: Path) -> str:
    with path.open("rb") as stream:
        try:
            return detect_encoding(iter(lambda: stream.read(2**18) + stream.readline(), b""))
        except InputError as error:
            fix = f"If it is text, name its encoding, as in {setting('encoding', 'utf-8')}."
            raise InputError(f"{path}: {error} {fix}") from None


@dataclass(frozen=True)
class _TextFile:
    path: Path
    encoding: str

    def head(self, skip: int) -> str:
        """Enough lines, after the first `skip`, to work out the layout from."""
        lines: list[str] = []
        filled = 0
        with self.path.open(encoding=self.encoding) as stream:
            for line in islice(stream, min(skip, 2**62), None):
                lines.append(line)
                filled += bool(line.strip(",; \t\n"))
                if filled >= sample_size(len(line) // 8):
                    break
            return _whole_records("".join(lines), stream)

    def blocks(self, skip: int) -> Iterator[str]:
        """The lines after the first `skip`, a block at a time, so that the text is never held whole."""
        with self.path.open(encoding=self.encoding) as stream:
            for _ in islice(stream, skip):
                pass
            while block := stream.read(BLOCK_SIZE) + stream.readline():
                yield _whole_records(block, stream)


def _whole_records(text: str, stream: TextIO) -> str:
    """`text`, and the further lines that close a quoted cell in which it ends."""
    if '"' in text and text.count('"') % 2:
        for line in islice(stream, _MOST_LINES_IN_A_CELL):
            text += line
            if line.count('"') % 2:
                break
    return text.removeprefix("\ufeff")


def _read_table(file: _TextFile, layout: Layout, names: Collection[str]) -> Table:
    source, skip = str(file.path), layout.skip_rows or 0
    head = file.head(skip)
    separator = spelled_separator(layout.separator) if layout.separator else find_separator(head, names)
    parsed = records(*delimited(head, separator), skip + 1, source)
    rows = [row for row in filled_rows(parsed, separator) if not re.match("sep=.?$", row.cells[0])]
    if separator == SPACES:
        rows = _aligned_rows(rows)
    top = find_top(rows, source, layout, names)
    header = top.header and [re.sub(r"^[#%] +", "", top.header[0]), *top.header[1:]]
    body = [row.cells for row in rows if row.line >= top.data_line and row.fits]
    parser = BlockParser(source, separator, header, body, keep_text=layout.decimal == ",")
    cells_expected = file.path.stat().st_size * sum(len(row.cells) for row in rows) / len(head)
    require_memory(16 * cells_expected, f"Reading {source}", "Fit a sample of its rows.")
    columns, lines = _read_body(file, top, parser)
    notes = [f"{SEPARATORS.get(separator, repr(separator))} between cells", *top.notes]
    if not file.encoding.startswith("utf-8"):
        notes.append(f"{file.encoding} encoding")
    settled = {"encoding": file.encoding, "separator": separator, **top.settled}
    header = header and (header + [""] * len(columns))[: len(columns)]
    return Table(Origin(source, lines), header, columns, tuple(notes), settled=settled)


def _aligned_rows(rows: list[Row]) -> list[Row]:
    """Any sentence splits at spaces, so only words that match the columns one to one can be a header."""
    first = next((at for at, row in enumerate(rows) if row.fits), 0)
    if first and len(rows[first - 1].cells) == len(rows[first].cells) - 1 > 1:
        # R and pandas print no name over the row labels.
        above = rows[first - 1]
        if rows[first].cells[0] in ("0", "1") and not above.cells[0][0:1].isdigit():
            rows = [*rows[: first - 1], Row(above.line, ["", *above.cells]), *rows[first:]]
    return [row if row.fits else replace(row, cells=[" ".join(row.cells)]) for row in rows]


def _read_body(file: _TextFile, top: Top, parser: BlockParser) -> tuple[list[pl.Series], np.ndarray]:
    while True:
        parsed = list(parser.parse(file.blocks(top.data_line - 1), top.data_line))
        if not parsed:
            return [], np.empty(0, np.int32)
        frames, lines = zip(*parsed, strict=True)
        # A column that turns to text late is read once more, now as text from its first row.
        if frames[0].dtypes == frames[-1].dtypes:
            return pl.concat(frames, rechunk=False).get_columns(), np.concatenate(lines)
        del parsed, frames
