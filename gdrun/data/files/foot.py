"""Where a table ends: above its notes, or at `max_rows`. Any other break in its rows is refused."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from gdrun.arrays import Flags, Integers
from gdrun.data.cells import DRESSED_NUMBER, MISSING_MARKS, is_date, is_missing, is_number
from gdrun.data.dataset import Reading
from gdrun.data.files.header import Top
from gdrun.data.files.shape import Row
from gdrun.data.options import Choice, Layout, setting
from gdrun.data.table import Table
from gdrun.data.typed import MIXED, as_written
from gdrun.errors import InputError
from gdrun.spelling import fold

# More odd lines than this are no foot, and the first of them is refused.
MOST_ODD_LINES = 1000
_SENTENCE = re.compile(r"\w:( |$)|\w+ \w+ \w+|^[*©]")
# Such a line is a note even where it has a year in a column of numbers.
_LEAD = re.compile(r"(?i)[^\W\d][\w ]*:( |$)|(source|note)s?$")
_LEAST_RUN = 5
# Such as "1. Provisional" and "(10 rows)", which pass for numbers with a unit.
_NUMBERED_NOTE = re.compile(r"\W?\d+\W? [^\W\d]{4}")


def cut_at_end(table: Table, ragged: Sequence[Row], top: Top, layout: Layout, choice: Choice) -> Table:
    """`table` has every line under the header but those that are `ragged`."""
    judge, table = _Judge(top, choice), _without_empty_rows(table)
    lines, table = _lines(table), _without_comments(table, top)
    odd = [*ragged[: MOST_ODD_LINES + 1], *(_row(table, at) for at in judge.suspects(table))]
    odd.sort(key=lambda row: row.line)
    harmless = {row.line for row in odd if row.is_comment or judge.is_waived(row)}
    table, odd = _without(table, [*harmless]), [row for row in odd if row.line not in harmless]
    if layout.max_rows is not None and table.height >= layout.max_rows:
        table = table.head(layout.max_rows)
        odd = [row for row in odd if row.line <= table.line(table.height - 1)]

    end = judge.end_of_samples(table, table.height)
    last_line = table.line(end - 1) if end else 0
    below = [row for row in odd if row.line > last_line]
    is_foot = len(ragged) <= MOST_ODD_LINES and all(judge.is_note(row, table) for row in below)
    judge.refuse_breaks(odd[: len(odd) - len(below)] if is_foot else odd, table)
    foot = {*map(table.line, range(end, table.height)), *(row.line for row in below)}
    return _noting_a_gap(table.head(end), lines).having_skipped("notes under the table", sorted(foot))


def _without_comments(table: Table, top: Top) -> Table:
    """A # sets a row aside, unless most rows have one, as colours do, or it is a rank: #1 Pizza."""
    cells = table.columns[0] if table.columns else pl.Series()
    if cells.dtype != pl.String or not (rows := cells.str.starts_with("#").arg_true()).len():
        return table
    marked, is_text = cells.gather(rows).str.strip_chars().str.to_lowercase(), 0 not in top.shape.numeric
    rows = rows.filter(~(marked.is_in(MISSING_MARKS) | (marked.str.contains(r"^#\d") & is_text)))
    if is_text and 2 * len(marked) >= len(cells):
        return table
    lines = _lines(table)[rows.to_numpy()].tolist()
    # Among text it could be a name, so its loss is told.
    return _without(table, lines).having_skipped("what starts with #", lines * is_text)


def _noting_a_gap(table: Table, filled: Integers) -> Table:
    """A rare break in the `filled` lines may be where another table starts, with no header to show it."""
    ends = filled[:-1][np.diff(filled) > 1]
    above = int(np.searchsorted(_lines(table), ends[0], "right")) if len(ends) else 0
    is_rare = _LEAST_RUN <= above < table.height and len(ends) <= table.height // _LEAST_RUN
    if not is_rare or any("\n" in cell for cell in _row(table, above - 1).cells):
        return table
    told = (
        f"The rows break off after {table.line_word} {table.line(above - 1)}, and those below were read too. "
        f"If they are another table, add {setting('max_rows', above)}."
    )
    return replace(table, reading=table.reading + Reading(warnings=[told]))


def _lines(table: Table) -> Integers:
    assert table.lines is not None
    return table.lines


def _row(table: Table, at: int) -> Row:
    cells = ((as_written(cells) if cells.dtype == MIXED else cells)[at] for cells in table.columns)
    return Row.of(table.line(at), cells)


def _without(table: Table, lines: list[int]) -> Table:
    return table.keep(~np.isin(_lines(table), lines)) if lines else table


def _without_empty_rows(table: Table) -> Table:
    """A single column keeps its inner gaps, since there an empty row is a missing cell."""
    if any(cells.dtype.is_numeric() and not cells.has_nulls() for cells in table.columns):
        return table
    filled: Flags = np.zeros(table.height, bool)
    for cells in _numbers_first(table.columns):
        if not filled.all():
            is_filled = (
                cells.is_not_null() if cells.dtype.is_numeric() else as_written(cells).str.contains(r"\S")
            )
            filled |= is_filled.fill_null(False).to_numpy()
    return table.keep(np.maximum.accumulate(filled[::-1])[::-1] if len(table.used()) == 1 else filled)


def _numbers_first(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """They are the cheapest to look through, and mostly settle the matter."""
    return sorted(columns, key=lambda cells: not cells.dtype.is_numeric())


class _Judge:
    """Tells notes, titles and headers from samples, which may be incomplete or hold a stray word."""

    def __init__(self, top: Top, choice: Choice) -> None:
        self._header, self._shape, self._missing = top.header, top.shape, choice.missing
        self._marks = {fold(str(mark)) for mark in choice.missing}

    def suspects(self, table: Table) -> list[int]:
        """The rows worth a closer look: headers of years, and words in place of all numbers."""
        rows, has_word = np.arange(table.height), np.zeros(table.height, bool)
        for cells in _numbers_first(
            [table.columns[at] for at in self._shape.numeric if at < len(table.columns)]
        ):
            if cells.dtype.is_numeric():
                rows = rows[cells.is_null().to_numpy()[rows]] if cells.has_nulls() else rows[:0]
            elif len(rows):
                text = as_written(cells.gather(rows)).str.strip_chars()
                is_other = ~text.str.contains(DRESSED_NUMBER).fill_null(False)
                rows, text = rows[is_other.to_numpy()], text.filter(is_other).str.to_lowercase()
                has_word[rows] |= ~text.is_in(MISSING_MARKS | self._marks).fill_null(True).to_numpy()
        found = rows[has_word[rows]].tolist()
        if self._header and self._shape.names_years(Row(0, self._header)):
            # Another such header follows a gap, perhaps with a title; or else it starts with the same name.
            after_gaps = np.flatnonzero(np.diff(_lines(table)) > 1) + 1
            alike = (as_written(table.columns[0]) == self._header[0]).arg_true()
            near = sorted({*after_gaps, *(after_gaps + 1), *alike} - {table.height})[:MOST_ODD_LINES]
            found += [int(at) for at in near if self._shape.names_years(_row(table, int(at)))]
        return sorted(set(found))[:MOST_ODD_LINES]

    def is_waived(self, row: Row) -> bool:
        """Joined files repeat their header, which `data.missing` can skip by its first name."""
        return self._repeats_header(row) and fold(row.filled[0]) in self._marks

    def end_of_samples(self, table: Table, end: int) -> int:
        """How many of the first `end` rows remain without the notes that close them."""
        least = max(end - MOST_ODD_LINES, 0)
        return next(
            (at for at in range(end, least, -1) if not self.is_note(_row(table, at - 1), table)), least
        )

    def is_note(self, row: Row, table: Table) -> bool:
        numbers, words = self._count(row)
        texts = [cell for cell in row.filled if not self._is_missing(cell) and (words or not is_number(cell))]
        is_partial = len(row.filled) < len(self._shape.used)
        if row.fits and not (self._shape.numeric and (words or is_partial)):
            return False
        is_apart = not row.fits or _is_set_off(row, table) or _LEAD.match(row.cells[0]) is not None
        if not texts or numbers > words * is_apart or self._shape.recurs(row):
            return False
        is_apart = is_apart or _SENTENCE.search(texts[0]) is not None
        return is_apart or words > 1 or (words == 1 and is_partial)

    def refuse_breaks(self, odd: Sequence[Row], table: Table) -> None:
        """Refuse the first header or ragged row. Any other has a stray word, which its column will refuse."""
        headers = [row for row in odd if _rows_above(row, table) and self._is_header(row, table)]
        row = next((row for row in odd if not row.fits or row in headers[:1]), None)
        if row is None:
            return
        above = _rows_above(row, table)
        # A title may hold a number, as "Table 2" does.
        is_titled = (
            above > 1 and _is_set_off(title := _row(table, above - 1), table) and self._count(title)[1] > 0
        )
        samples = self.end_of_samples(table, above - is_titled) or above
        place, shown = f"{table.source}, {table.line_word} {row.line}", " | ".join(row.filled)[:60]
        cut = f"read only the rows above it with {setting('max_rows', samples)}"
        if row in headers:
            # A single row above it is no table to fit, but a line of details.
            fixes = ["Remove it", *[cut] * (samples > 1)]
            if self._repeats_header(row):
                fixes.append(f"read on past it with {setting('missing', [*self._missing, row.filled[0]])}")
            if len(row.filled) > 1 and len(headers) == 1:
                fixes.append(f"read only the second table with {setting('skip_rows', row.line - 1)}")
            cause = "like a title or a second header above another table"
            raise InputError(f"{place} has {shown!r}, {cause}. {', or '.join(fixes)}.")
        # Cutting there must not throw away rows that belong to the table.
        is_end = _is_set_off(row, table) or (
            above == table.height and (row is odd[-1] or self.is_note(row, table))
        )
        further = f", or {cut}" if samples and is_end else ""
        width = len(self._header or table.used() or table.columns)
        if table.reading.settled.get("separator") == "\t" and len(row.filled) == width:
            further += f", or take tabs in a row as one with {setting('separator', '  ')}"
        raise InputError(
            f"{place}: a ragged row, {shown!r}. The table is {width} cells wide, and this line "
            f"{len(row.cells)}. Mend or remove it, or put '# ' before a note{further}."
        )

    def _is_header(self, row: Row, table: Table) -> bool:
        if self._repeats_header(row) or self._shape.names_years(row):
            return True
        numbers, words = self._count(row)
        is_apart = _is_set_off(row, table) and (words > 0 or not row.fits)
        return not numbers and row.is_distinct and (words > 1 or is_apart) and not self._shape.recurs(row)

    def _count(self, row: Row) -> tuple[int, int]:
        """The numbers, and the words that stand where numbers or dates belong."""
        cells = [cell for cell in row.pick(self._shape.numeric) if not self._is_missing(cell)]
        numbers = sum(map(is_number, cells))
        if (
            numbers == 1
            and len(self._shape.numeric) > 1
            and _NUMBERED_NOTE.match(cells[0])
            and cells[0] == row.cells[0]
        ):
            numbers = 0
        undated = sum(not (is_date(cell) or self._is_missing(cell)) for cell in row.pick(self._shape.dated))
        return numbers, len(cells) - numbers + undated

    def _is_missing(self, cell: str) -> bool:
        return is_missing(cell) or fold(cell) in self._marks

    def _repeats_header(self, row: Row) -> bool:
        return list(map(fold, row.filled)) == [fold(cell) for cell in self._header or () if cell]


def _rows_above(row: Row, table: Table) -> int:
    return int(np.searchsorted(_lines(table), row.line))


def _is_set_off(row: Row, table: Table) -> bool:
    """Whether a line that is no row of the table comes right before it."""
    above = _rows_above(row, table)
    return above > 0 and table.line(above - 1) < row.line - 1
