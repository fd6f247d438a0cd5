"""Named columns of cells, from any source, and where each cell came from."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from gdrun.arrays import Flags, Integers
from gdrun.data.cells import tidy
from gdrun.data.dataset import Reading
from gdrun.data.options import setting
from gdrun.errors import InputError
from gdrun.spelling import listing
from gdrun.threads import map_in_order

# The name of the first column where the header has no cell for it.
ROW_NAMES = "row names"
_SLICE = 2**16


@dataclass(frozen=True)
class Table:
    source: str
    # The header cell of each column, or `None` for a table without a header.
    header: Sequence[str] | None
    # Columns that hold plain numbers are numeric already; the others are still as they were written.
    columns: Sequence[pl.Series]
    # The line of the file, or the row of the sheet, that each row came from. Typed sources have none.
    lines: Integers | None = None
    reading: Reading = field(default_factory=Reading)
    # Whether a cell's place is told as in a spreadsheet.
    is_sheet: bool = False
    # The positions of the columns that were made numeric by reading decimal commas.
    comma_columns: frozenset[int] = frozenset()
    # The positions of the columns whose source says that each value is a label, even NA.
    label_columns: frozenset[int] = frozenset()
    # Position -> why that column's cells cannot be known. That matters only if the column is wanted.
    faults: Mapping[int, str] = field(default_factory=dict)

    @property
    def height(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def could_take_header(self) -> bool:
        """Whether `header: true` would make the first row the header."""
        return self.reading.settled.get("header") is False

    def line(self, row: int) -> int:
        return row + 1 if self.lines is None else int(self.lines[row])

    @property
    def line_word(self) -> str:
        return "row" if self.lines is None or self.is_sheet else "line"

    def place(self, row: int, column: int | None = None) -> str:
        """Where a row or a cell is, in the words of its source."""
        if self.is_sheet and column is not None:
            return f"{self.source}, cell {column_letters(column)}{self.line(row)}"
        return f"{self.source}, {self.line_word} {self.line(row)}"

    def keep(self, rows: Flags) -> Table:
        if rows.all():
            return self
        lines = None if self.lines is None else self.lines[rows]
        return replace(self, columns=[cells.filter(rows) for cells in self.columns], lines=lines)

    def head(self, count: int | None) -> Table:
        return self if count is None or count >= self.height else self.keep(np.arange(self.height) < count)

    def having_skipped(self, what: str, lines: Sequence[int]) -> Table:
        """With a warning, if there are any such lines. It quotes none, since the page shows warnings."""
        told = (
            f"Skipped {what}, on {self.line_word}{'s' * (len(lines) > 1)} {listing([*map(str, lines)], 8)}."
        )
        return replace(self, reading=self.reading + Reading(warnings=[told])) if lines else self

    def used(self) -> list[int]:
        """The position of each column but the empty margins."""
        header = self.header or [""] * len(self.columns)
        used = [at for at, cells in enumerate(self.columns) if tidy(header[at]) or cells.count()]
        return list(range(used[0], used[-1] + 1)) if used and self.header is None else used

    def named(self, names: Sequence[str] | None) -> Table:
        """With `names` in place of any header. Row names need none."""
        if names is None:
            return self
        used, header = self.used(), [*(self.header or [""] * len(self.columns))]
        used = used[1:] if header[:1] == [ROW_NAMES] and len(names) < len(used) else used
        if len(names) != len(used) or len(set(names)) < len(names):
            raise InputError(
                f"data.names: {self.source} has {len(used):,} columns, and the names are "
                f"{listing(names) or 'none'}. Give each column one name of its own."
            )
        for at, name in zip(used, names, strict=True):
            header[at] = name
        return replace(self, header=header)

    def names(self) -> dict[int, str]:
        """Position -> name."""
        used = self.used()
        if self.header is None:
            return {at: f"x{at - used[0] + 1}" for at in used}
        names = {at: tidy(self.header[at]) or f"column {at + 1}" for at in used}
        if len(set(names.values())) < len(names):
            raise self._duplicate(names)
        return names

    def _duplicate(self, names: Mapping[int, str]) -> InputError:
        seen: Counter[str] = Counter()
        distinct = []
        for name in names.values():
            seen[name] += 1
            distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
        twice = next(name for name in seen if seen[name] > 1)
        first, second = [at + 1 for at in names if names[at] == twice][:2]
        fix = "" if self.lines is None else f", or add {setting('names', distinct)}"
        return InputError(
            f"{self.source}: columns {first} and {second} have the duplicate name {twice!r}. Rename one{fix}."
        )


def in_slices(convert: Callable[[pl.Series], pl.Series], cells: pl.Series) -> pl.Series:
    """Convert a column on all cores, a slice at a time: each step on text makes a copy of it."""
    firsts = range(0, max(len(cells), 1), _SLICE)
    return pl.concat(map_in_order(lambda first: convert(cells.slice(first, _SLICE)), firsts), rechunk=False)


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
