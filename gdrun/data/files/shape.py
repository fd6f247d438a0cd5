"""Judges a row of a text file or a sheet by what it has in the columns that hold numbers."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from gdrun.data.cells import is_date, is_missing, is_number
from gdrun.data.typed import as_text

_YEAR = re.compile(r"(?:(?:1[7-9]|20)[0-9][0-9]|2100)(?:\.0)?")


@dataclass(frozen=True)
class Row:
    line: int
    # Trimmed; an empty cell is "".
    cells: list[str]
    # False for a line that was not split like the table's own: a title, a comment or a ragged row.
    fits: bool = True

    @classmethod
    def of(cls, line: int, values: Iterable[object]) -> Row:
        return cls(line, ["" if value is None else (as_text(value) or "").strip() for value in values])

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        """Not so a column that is named #, an error such as #N/A, or a label such as #ff0000."""
        first = self.cells[0]
        if not first.startswith(("#", "%")) or is_missing(first):
            return False
        if not first.strip("#%"):
            return len(self.filled) == 1
        return first.lstrip("#%")[0].isspace() or not any(map(is_number, self.cells))

    @property
    def is_distinct(self) -> bool:
        return len(set(self.filled)) == len(self.filled)

    @property
    def years(self) -> dict[int, float]:
        """By position, if all its numbers could be years."""
        years = {}
        for at, cell in enumerate(self.cells):
            if _YEAR.fullmatch(cell):
                years[at] = float(cell)
            elif is_number(cell):
                return {}
        return years

    @property
    def has_successive_years(self) -> bool:
        return {right - left for left, right in pairwise(self.years.values())} in ({1}, {-1})

    def pick(self, columns: Sequence[int]) -> list[str]:
        """Its filled cells in those columns."""
        return [self.cells[at] for at in columns if at < len(self.cells) and self.cells[at]]


class Shape:
    """What the top rows of a table show of its columns."""

    def __init__(self, rows: Sequence[Row]) -> None:
        fitting = [row.cells for row in rows if row.fits and not row.is_comment]
        self._lower = list(zip_longest(*fitting[len(fitting) // 2 :], fillvalue=""))
        self.used = [at for at, cells in enumerate(self._lower) if any(cells)]
        self.numeric = [at for at in self.used if _mostly(is_number, self._lower[at])]
        self.textual = sorted(set(self.used) - set(self.numeric))
        self.dated = [at for at in self.textual if _mostly(is_date, self._lower[at])]
        self.first_data = next((at for at, row in enumerate(rows) if self.is_data(row)), None)
        self._data = rows[self.first_data :] if self.first_data is not None else []

    def count(self, row: Row) -> tuple[int, int]:
        """The numbers and the words that the row has in numeric columns."""
        cells = [cell for cell in row.pick(self.numeric) if not is_missing(cell)]
        numbers = sum(map(is_number, cells))
        return numbers, len(cells) - numbers

    def is_data(self, row: Row) -> bool:
        numbers, words = self.count(row)
        is_full = 2 * len(row.pick(self.used)) > len(self.used)
        return row.fits and numbers > words and is_full and not row.is_comment

    def recurs(self, row: Row) -> bool:
        """Whether a word of the row is like those in its column, as a label or a date would be."""
        if any(map(is_date, row.pick(self.dated))):
            return True
        words = [(at, cell) for at, cell in enumerate(row.cells[:50]) if cell and not is_number(cell)]
        alike = (other for other in self._data for at, word in words if other.cells[at : at + 1] == [word])
        return any(other.line != row.line and self.count(other)[0] for other in alike)

    def names_years(self, row: Row) -> bool:
        """Whether it has a name, and years that name their columns."""
        years = row.years
        if not (row.fits and years and row.is_distinct):
            return False
        has_name = len(years) < len(row.filled) or any(at not in years for at in self.textual)
        # A row of data may hold years too, but then so do the rows below it.
        below = [cell for at in years if at < len(self._lower) for cell in self._lower[at]]
        stands_out = not _mostly(_YEAR.fullmatch, below) or (len(years) > 2 and row.has_successive_years)
        covers = 2 * len(row.pick(self.numeric)) > len(self.numeric)
        return has_name and stands_out and covers and (row.has_successive_years or not self.recurs(row))


def _mostly(holds: Callable[[str], object], cells: Sequence[str]) -> bool:
    """Whether it holds for at least half of the filled cells, and for one at least."""
    hits = misses = 0
    for cell in cells:
        if holds(cell):
            hits += 1
        else:
            misses += not is_missing(cell)
        if 2 * hits >= len(cells):
            break
    return hits >= max(misses, 1)
