"""Delimited and space-aligned text to a `Table`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest
from typing import TextIO

import numpy as np
import polars as pl

from gdrun.arrays import Integers
from gdrun.data.cells import COMMENT_SIGN, is_number, tidy
from gdrun.data.dataset import Reading
from gdrun.data.files.blocks import BlockParser
from gdrun.data.files.file import File
from gdrun.data.files.foot import MOST_ODD_LINES, cut_at_end
from gdrun.data.files.header import find_top, sample_size
from gdrun.data.files.separators import SEPARATORS, SPACES, delimited, find_separator, records, table_rows
from gdrun.data.files.shape import Row
from gdrun.data.options import Choice, Layout, setting
from gdrun.data.table import ROW_NAMES, Table
from gdrun.errors import InputError
from gdrun.spelling import match

BLOCK_SIZE = 8 * 2**20
_MOST_LINES_IN_A_CELL = 1000
_ROW_NAMES_HINT = (
    "The line above the data was skipped as a title. If it names all columns but the first, "
    f"which holds the names of the rows, add {setting('header', True)}."
)


def read_text(file: File, layout: Layout, choice: Choice) -> Table:
    encoding = layout.encoding or file.encoding()
    with file.opened(encoding, layout.skip_rows or 0) as stream:
        head = _head(stream)
    separator = find_separator(head, layout.separator, choice.expected)
    rows, may_name_rows = _top_rows(head, separator, layout, file.name)
    top = find_top(rows, file.name, layout, choice.expected, "line")

    header = top.header and [COMMENT_SIGN.sub("", top.header[0]), *top.header[1:]]
    body = [row.cells for row in rows if row.line >= top.data_line and row.fits and not row.is_comment]
    as_text = _positions_of(choice.labels, header, body, layout)
    parser = BlockParser(file.name, separator, layout.decimal, header, body, top.shape.numeric, as_text)
    height = min(file.size * head.count("\n") / len(head), layout.max_rows or np.inf)
    file.require_memory(16 * height * parser.width, "Fit a sample of its rows, or set data.max_rows.")
    frame, lines = _read_body(file, encoding, top.data_line, parser, layout.max_rows)

    notes = [f"{SEPARATORS.get(separator, repr(separator))} between cells"]
    notes += [f"{encoding} encoding"] * (not encoding.startswith("utf-8"))
    warnings = [_ROW_NAMES_HINT] * (may_name_rows and header is None)
    reading = Reading(notes, warnings, settled={"encoding": encoding, "separator": separator}) + top.reading
    header = header and (header + [""] * frame.width)[: frame.width]
    table = Table(file.name, header, frame.get_columns(), lines, reading, comma_columns=parser.comma_columns)
    table = cut_at_end(table, parser.ragged, top, layout, choice)
    last = table.line(table.height - 1) if table.height else 0
    return table.having_skipped(
        "what follows the last cell", [line for line in parser.flagged if line <= last]
    )


def _top_rows(head: str, separator: str, layout: Layout, source: str) -> tuple[list[Row], bool]:
    """The rows, and whether they could start with names of their own."""
    rows = table_rows(records(*delimited(head, separator), (layout.skip_rows or 0) + 1, source), separator)
    at = None if layout.header is False else _short_header(rows)
    if at is not None and (
        layout.header or _are_row_names(rows[at:], separator, head, layout.skip_rows or 0)
    ):
        rows[at] = Row(rows[at].line, [ROW_NAMES, *rows[at].cells])
    # Any sentence splits at spaces, so only words that match the columns one to one can be a header.
    is_sentence = [separator == SPACES and not row.fits and _is_text(row) for row in rows]
    return [
        replace(row, cells=[" ".join(row.cells)]) if whole else row
        for row, whole in zip(rows, is_sentence, strict=True)
    ], at is not None


def _head(stream: TextIO) -> str:
    """Enough lines to work out the layout from. Comments may go on for pages, and do not count."""
    lines, filled = [], 0
    for line in stream:
        lines.append(line)
        filled += bool(line.strip(",; \t\n")) and not (line.startswith(("#", "%")) and len(lines) < 10_000)
        if filled >= sample_size(len(line) // 8):
            break
    return _whole_records("".join(lines), stream)


def _blocks(file: File, encoding: str, skip: int) -> Iterator[str]:
    """The lines after the first `skip`, a block at a time, so that the text is never held whole."""
    with file.opened(encoding, skip) as stream:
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


def _short_header(rows: Sequence[Row]) -> int | None:
    """R and pandas write no name over the row names, so their header is one cell short."""
    at = next((at for at, row in enumerate(rows) if row.fits and not row.is_comment), 0)
    if at == 0 or not 1 < len((above := rows[at - 1]).cells) == len(rows[at].cells) - 1:
        return None
    is_header = _is_text(above) and not above.is_comment and above.line == rows[at].line - 1
    # A doubled or a closing separator makes the rows wider too, by an empty column.
    columns = zip(*(row.cells for row in rows[at:] if row.fits), strict=False)
    return at - 1 if is_header and all(map(any, columns)) else None


def _are_row_names(rows: Sequence[Row], separator: str, text: str, skipped: int) -> bool:
    """A title above a column of years or amounts must not pass for this, nor must 1,5 split at its comma."""
    names = [row.cells[0] for row in rows[1:] if row.fits]
    # Any title splits at spaces. A printed header leaves the room over the row names empty.
    is_indented = text.split("\n")[rows[0].line - 1 - skipped].startswith(" ")
    is_count = all(map(str.isdecimal, names)) and len(names[0]) < 4
    is_count = is_count and (separator != SPACES or is_indented or names[0] in ("0", "1"))
    is_split_number = separator == "," and names[0].isdecimal() and not re.search('[."]', text)
    are_names = is_count or not is_number(names[0]) or f'\n"{names[0]}"' in text
    return are_names and len(set(names)) == len(names) and not is_split_number


def _is_text(row: Row) -> bool:
    return 2 * sum(map(is_number, row.cells)) < len(row.cells)


def _positions_of(
    names: Sequence[str], header: list[str] | None, body: list[list[str]], layout: Layout
) -> set[int]:
    """Where the named columns are, as far as the top rows show."""
    if not names:
        return set()
    by_column = zip_longest(header or [], *body, fillvalue="")
    columns = [pl.Series([cell or None for cell in cells], dtype=pl.String) for cells in by_column]
    table = Table("", header and header + [""] * (len(columns) - len(header)), columns)
    with suppress(InputError):  # the whole table will say what is wrong
        positions = {name: at for at, name in table.named(layout.names).names().items()}
        return {positions[found] for name in names if (found := match(tidy(name), positions))}
    return set()


def _read_body(
    file: File, encoding: str, line: int, parser: BlockParser, max_rows: int | None
) -> tuple[pl.DataFrame, Integers]:
    while True:
        frames, lines, height = [], [], 0
        for frame, numbers in parser.parse(_blocks(file, encoding, line - 1), line):
            frames.append(frame)
            lines.append(numbers)
            # Empty rows and a few odd ones are dropped later, and must not count.
            height += max(cells.count() for cells in frame) if max_rows else 0
            if height > (max_rows or 0) + MOST_ODD_LINES or len(parser.ragged) > MOST_ODD_LINES:
                break
        # A column that turns to text late is read once more, now as text from its first row.
        if frames[0].dtypes == frames[-1].dtypes:
            return pl.concat(frames, rechunk=False), np.concatenate(lines)
