"""Named columns of cells, from any source, and where each cell came from."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from gdrun.arrays import Integers
from gdrun.data.cells import tidy
from gdrun.data.dataset import Reading
from gdrun.data.options import setting
from gdrun.errors import InputError
from gdrun.threads import map_in_order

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
    # Workbooks only: the sheet's column, counted from 0, that each column came from.
    sheet_columns: Sequence[int] | None = None
    # The positions of the columns that were made numeric by reading decimal commas.
    comma_columns: frozenset[int] = frozenset()

    @property
    def height(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def line(self, row: int) -> int:
        return row + 1 if self.lines is None else int(self.lines[row])

    def place(self, row: int, column: int | None = None) -> str:
        """Where a row or a cell is, in the words of its source."""
        if self.sheet_columns is not None and column is not None:
            return f"{self.source}, cell {_letters(self.sheet_columns[column])}{self.line(row)}"
        is_text = self.lines is not None and self.sheet_columns is None
        return f"{self.source}, {'line' if is_text else 'row'} {self.line(row)}"

    def names(self) -> dict[int, str]:
        """Position -> name, for each column but the empty margins."""
        header = [tidy(cell) for cell in self.header or [""] * len(self.columns)]
        used = [at for at, cells in enumerate(self.columns) if header[at] or cells.null_count() < len(cells)]
        if self.header is None:
            return {at: f"x{at - used[0] + 1}" for at in range(used[0], used[-1] + 1)} if used else {}
        names = {at: header[at] or f"column {at + 1}" for at in used}
        for name, count in Counter(names.values()).items():
            if count > 1:
                raise self._duplicate(name, [at for at in used if names[at] == name])
        return names

    def _duplicate(self, name: str, positions: list[int]) -> InputError:
        place, fix = self.source, "Rename one"
        if self.lines is not None:
            above = self.line(0) - 1
            place += f", in the header above line {above + 1}"
            fix += f", or number the columns with {setting('skip_rows', above)} {setting('header', False)}"
        first, second = (at + 1 for at in positions[:2])
        return InputError(f"{place}: columns {first} and {second} have the duplicate name {name!r}. {fix}.")


def in_slices(convert: Callable[[pl.Series], pl.Series], cells: pl.Series) -> pl.Series:
    """Convert a column on all cores, a slice at a time: each step on text makes a copy of it."""
    firsts = range(0, max(len(cells), 1), _SLICE)
    return pl.concat(map_in_order(lambda first: convert(cells.slice(first, _SLICE)), firsts), rechunk=False)


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
