"""Where a table ends: above its notes, or at `max_rows`. Any other break in its rows is refused."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gdrun.arrays import Flags, Integers
from gdrun.data.cells import DRESSED_NUMBER, MISSING_MARKS, is_date, is_missing
from gdrun.data.dataset import Reading
from gdrun.data.files.shape import Row, Shape
from gdrun.data.options import Choice, Layout, setting
from gdrun.data.table import Table
from gdrun.data.typed import as_written
from gdrun.errors import InputError
from gdrun.spelling import fold, listing

# More odd lines than this are no foot, and the first of them is refused.
MOST_ODD_LINES = 1000
_SENTENCE = re.compile(r"\w:( |$)|\w+ \w+ \w+|^[*©]")


def cut_at_end(table: Table, ragged: Sequence[Row], shape: Shape, layout: Layout, choice: Choice) -> Table:
    """`table` has every line under the header but those that are `ragged`."""
    table = _without_empty_rows(table)
    if layout.max_rows is not None and table.height >= layout.max_rows:
        table = table.head(layout.max_rows)
        ragged = [row for row in ragged if row.line < table.line(table.height - 1)]
    lines = _Lines(table, shape, choice)
    odd = sorted([*ragged, *map(lines.row, lines.suspects())], key=lambda row: row.line)
    # What stands between rows without being one, and is harmless.
    skipped = [row.line for row in odd if row.is_comment or lines.is_waived(row)]
    odd, foot = [row for row in odd if row.line not in skipped], []
    end = int(np.flatnonzero(~np.isin(lines.all, skipped)).max(initial=-1)) + 1 if skipped else table.height
    while odd and (end == 0 or odd[-1].line >= lines.all[end - 1]) and lines.is_note(odd[-1]):
        end -= odd[-1].fits
        foot.append(odd.pop().line)
    for row in odd:
        if lines.opens_a_table(row):
            raise lines.second_table(row)
        if not row.fits:
            raise lines.ragged(row, is_last=row is odd[-1])
    if foot:
        told = listing([str(line) for line in reversed(foot)], 8)
        warning = f"Skipped as notes under the table: {table.line_word}{'s' * (len(foot) > 1)} {told}."
        table = replace(table, reading=table.reading + Reading(warnings=[warning]))
    return table.keep(~np.isin(lines.all, skipped + foot)) if skipped or foot else table


def _without_empty_rows(table: Table) -> Table:
    """A single column keeps its inner gaps, since there an empty row is a missing cell."""
    if any(cells.dtype.is_numeric() and not cells.has_nulls() for cells in table.columns):
        return table
    filled: Flags = np.zeros(table.height, bool)
    for cells in sorted(table.columns, key=lambda cells: not cells.dtype.is_numeric()):
        if not filled.all():
            has_text = (
                cells.is_not_null() if cells.dtype.is_numeric() else as_written(cells).str.contains(r"\S")
            )
            filled |= has_text.fill_null(False).to_numpy()
    return table.keep(np.maximum.accumulate(filled[::-1])[::-1] if len(table.used()) == 1 else filled)


class _Lines:
    """Tells notes and headers from samples. Only a line without a number can be either, bar one of years."""

    def __init__(self, table: Table, shape: Shape, choice: Choice) -> None:
        assert table.lines is not None
        self._table, self._shape, self._choice, self.all = table, shape, choice, table.lines
        self._marks = {fold(str(mark)) for mark in choice.missing}
        self._numeric = [table.columns[at] for at in shape.numeric if at < len(table.columns)]

    def row(self, at: int) -> Row:
        cells = [as_written(cells.slice(at, 1))[0] for cells in self._table.columns]
        return Row(self._table.line(at), [(cell or "").strip() for cell in cells])

    def suspects(self) -> list[int]:
        """The rows that may be no samples. Those among the others must have a word in place of a number."""
        rows, height = np.arange(self._table.height), self._table.height
        has_word = np.zeros(height, bool)
        for cells in sorted(self._numeric, key=lambda cells: not cells.dtype.is_numeric()):
            if cells.dtype.is_numeric():
                rows = rows[cells.is_null().to_numpy()[rows]] if cells.has_nulls() else rows[:0]
            elif len(rows):
                text = as_written(cells.gather(rows)).str.strip_chars()
                is_number = text.str.contains(DRESSED_NUMBER).fill_null(False)
                rows, text = rows[~is_number.to_numpy()], text.filter(~is_number).str.to_lowercase()
                has_word[rows] |= ~text.is_in(MISSING_MARKS | self._marks).fill_null(True).to_numpy()
        last = rows[rows + len(rows) - np.arange(len(rows)) == height] if self._numeric else rows[:0]
        found = {*rows[has_word[rows]][:MOST_ODD_LINES].tolist(), *last[-MOST_ODD_LINES:].tolist()}
        return sorted(found.union(self._headers_of_years().tolist()))

    def _headers_of_years(self) -> Integers:
        """Where a header has years, another is known by its first name."""
        header, table = self._table.header, self._table
        if not (header and self._shape.textual and self._shape.names_years(Row(0, list(header)))):
            return np.arange(0)
        at = self._shape.textual[0]
        rows = (
            (as_written(table.columns[at]).fill_null("").str.strip_chars() == header[at])
            .arg_true()
            .to_numpy()
        )
        after_gaps = np.flatnonzero(np.diff(self.all) > 1) + 1
        near = np.unique(np.concatenate([rows, after_gaps, after_gaps + 1]))[:MOST_ODD_LINES]
        return np.array(
            [at for at in near.tolist() if at < table.height and self._shape.names_years(self.row(at))], int
        )

    def _words(self, row: Row) -> int:
        """In the columns of numbers and dates."""
        marked = sum(fold(cell) in self._marks for cell in row.pick(self._shape.numeric))
        undated = sum(not (is_date(cell) or is_missing(cell)) for cell in row.pick(self._shape.dated))
        return self._shape.count(row)[1] - marked + undated

    def _rows_above(self, row: Row) -> int:
        return int(np.searchsorted(self.all, row.line))

    def _is_set_off(self, row: Row) -> bool:
        above = self._rows_above(row)
        return above > 0 and self.all[above - 1] < row.line - 1

    def _repeats_header(self, row: Row) -> bool:
        return list(map(fold, row.filled)) == [fold(cell) for cell in self._table.header or () if cell]

    def is_waived(self, row: Row) -> bool:
        """Joined files repeat their header, which `data.missing` can skip by its first name."""
        return self._repeats_header(row) and fold(row.filled[0]) in self._marks

    def is_note(self, row: Row) -> bool:
        numbers, words = self._shape.count(row)[0], self._words(row)
        filled = [cell for cell in row.filled if not is_missing(cell) and fold(cell) not in self._marks]
        is_lone = len(row.filled) == 1 and re.search(r"\w \w", row.filled[0]) is not None
        if not filled or (numbers > words and not is_lone) or self._shape.recurs(row):
            return False
        # A row with one word where a number belongs, or none, may be a damaged sample.
        is_partial = len(row.filled) < len(self._shape.used)
        is_apart = not row.fits or self._is_set_off(row) or _SENTENCE.search(filled[0]) is not None
        return is_apart or words > 1 or (words == 1 and is_partial)

    def opens_a_table(self, row: Row) -> bool:
        numbers, words = self._shape.count(row)[0], self._words(row)
        if self._repeats_header(row) or self._shape.names_years(row):
            return True
        is_names = row.is_distinct and (words > 1 or (self._is_set_off(row) and (words or not row.fits)))
        return numbers == 0 and bool(is_names) and self._rows_above(row) > 0 and not self._shape.recurs(row)

    def _samples_above(self, row: Row) -> int:
        """Without any title that stands right above the row."""
        count = self._rows_above(row)
        while count and not self._shape.count(title := self.row(count - 1))[0] and self.is_note(title):
            count -= 1
        return count

    def second_table(self, row: Row) -> InputError:
        fixes = [f"Read the rows above it with {setting('max_rows', self._samples_above(row))}"]
        if self._repeats_header(row):
            fixes.append(f"read on past it with {setting('missing', [*self._choice.missing, row.filled[0]])}")
        if len(row.filled) > 1:
            fixes.append(f"read only the second table with {setting('skip_rows', row.line - 1)}")
        return InputError(
            f"{self._place(row)} has {_shown(row)!r}, like a title or a second header above another table. "
            f"{', or '.join(fixes)}."
        )

    def ragged(self, row: Row, is_last: bool) -> InputError:
        above, fix = self._samples_above(row), ""
        if above and (self._is_set_off(row) or (is_last and self._rows_above(row) == self._table.height)):
            fix = f" To read only the rows above it, add {setting('max_rows', above)}."
        return InputError(
            f"{self._place(row)}: a ragged row, {_shown(row)!r}. The table is {len(self._table.header or self._table.columns)} "
            f"cells wide, and this line {len(row.cells)}. Mend or remove it, or put '# ' before a note.{fix}"
        )

    def _place(self, row: Row) -> str:
        return f"{self._table.source}, {self._table.line_word} {row.line}"


def _shown(row: Row) -> str:
    return " | ".join(row.filled)[:60]
