"""Delimited and space-aligned text to a `Table`."""

import re
import sys
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from gdrun.arrays import Integers
from gdrun.data.blocks import BlockParser, without_empty_rows
from gdrun.data.cells import is_number
from gdrun.data.dataset import Reading
from gdrun.data.decoding import detect_encoding
from gdrun.data.header import Row, find_top, sample_size
from gdrun.data.options import Layout, setting
from gdrun.data.separators import SEPARATORS, SPACES, delimited, filled_rows, find_separator, records
from gdrun.data.table import Table
from gdrun.errors import InputError
from gdrun.limits import require_memory

BLOCK_SIZE = 8 * 2**20
_MOST_LINES_IN_A_CELL = 1000


def read_text(path: Path, layout: Layout, names: Collection[str]) -> Table:
    source, skip, encoding = str(path), layout.skip_rows or 0, layout.encoding or _encoding_of(path)
    with _opened(path, encoding, skip) as stream:
        head = _head(stream)
    separator = find_separator(head, layout.separator, names)
    parsed = records(*delimited(head, separator), skip + 1, source)
    rows = [row for row in filled_rows(parsed, separator) if not re.match("sep=.?$", row.cells[0])]
    if separator == SPACES and rows:
        rows = _aligned_rows(rows)
    header, data_line, top = find_top(rows, source, layout, names)
    header = header and [re.sub(r"^[#%] +", "", header[0]), *header[1:]]
    body = [row.cells for row in rows if row.line >= data_line and row.fits]
    parser = BlockParser(source, separator, layout.decimal, header, body)
    cells_expected = path.stat().st_size * sum(len(row.cells) for row in rows) / len(head)
    require_memory(16 * cells_expected, f"Reading {source}", "Fit a sample of its rows.")
    frame, lines = without_empty_rows(*_read_body(path, encoding, data_line, parser))
    notes = [f"{SEPARATORS.get(separator, repr(separator))} between cells", *top.notes]
    if not encoding.startswith("utf-8"):
        notes.append(f"{encoding} encoding")
    reading = Reading(notes, top.warnings, {"encoding": encoding, "separator": separator, **top.settled})
    header = header and (header + [""] * frame.width)[: frame.width]
    return Table(source, header, frame.get_columns(), lines, reading, comma_columns=parser.comma_columns)


def _encoding_of(path: Path) -> str:
    with path.open("rb") as stream:
        if encoding := detect_encoding(iter(lambda: stream.read(2**18) + stream.readline(), b"")):
            return encoding
    raise InputError(
        f"{path}: It does not hold text in any common encoding. Save it as UTF-8. "
        f"If it is text, name its encoding, as in {setting('encoding', 'utf-8')}."
    )


@contextmanager
def _opened(path: Path, encoding: str, skip: int) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding) as stream:
            deque(islice(stream, min(skip, sys.maxsize)), maxlen=0)
            yield stream
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read as {encoding}: {error}. Save it as UTF-8, "
            f"or name its encoding, as in {setting('encoding', 'cp1252')}."
        ) from None


def _head(stream: TextIO) -> str:
    """Enough lines to work out the layout from."""
    text, filled = "", 0
    for line in stream:
        text += line
        filled += bool(line.strip(",; \t\n"))
        if filled >= sample_size(len(line) // 8):
            break
    return _whole_records(text, stream)


def _blocks(path: Path, encoding: str, skip: int) -> Iterator[str]:
    """The lines after the first `skip`, a block at a time, so that the text is never held whole."""
    with _opened(path, encoding, skip) as stream:
        while block := stream.read(BLOCK_SIZE) + stream.readline():
            yield _whole_records(block, stream)


def _whole_records(text: str, stream: TextIO) -> str:
    """`text`, and the further lines that close a quoted cell in which it ends."""
    if '"' in text and text.count('"') % 2:
        for line in islice(stream, _MOST_LINES_IN_A_CELL):
            text += line
            if line.count('"') % 2:
                break
    # Files that were joined have a byte-order mark at each seam.
    return text.replace("\ufeff", "")


def _aligned_rows(rows: list[Row]) -> list[Row]:
    """Any sentence splits at spaces, so only words that match the columns one to one can be a header."""
    at = next((at for at, row in enumerate(rows) if row.fits), 0)
    above, first = rows[max(at - 1, 0)], rows[at]
    # R and pandas print no name over the row numbers.
    if first.cells[0] in ("0", "1") and len(above.cells) == len(first.cells) - 1 > 1 and _is_text(above):
        rows = [*rows[: at - 1], Row(above.line, ["", *above.cells]), *rows[at:]]
    return [
        replace(row, cells=[" ".join(row.cells)]) if not row.fits and _is_text(row) else row for row in rows
    ]


def _is_text(row: Row) -> bool:
    return 2 * sum(map(is_number, row.cells)) < len(row.cells)


def _read_body(path: Path, encoding: str, line: int, parser: BlockParser) -> tuple[pl.DataFrame, Integers]:
    while True:
        frames, lines = zip(*parser.parse(_blocks(path, encoding, line - 1), line), strict=True)
        # A column that turns to text late is read once more, now as text from its first row.
        if frames[0].dtypes == frames[-1].dtypes:
            return pl.concat(frames, rechunk=False), np.concatenate(lines)
        del frames
