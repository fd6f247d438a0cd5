"""Finds the header and the first row of data among the top rows of a text file or a sheet."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from gdrun.data.cells import is_missing, is_number, is_unit, tidy
from gdrun.data.dataset import Reading
from gdrun.data.options import Layout, setting
from gdrun.errors import InputError
from gdrun.spelling import fold, listing

_MOST_TITLE_LINES = 20
_SAMPLE_CELLS = 10_000
# This many rows of data in a row are a table, not figures in a text.
_RUN = 4


@dataclass(frozen=True)
class Row:
    line: int
    # Trimmed; an empty cell is "".
    cells: list[str]
    # False for a line that was not split like the table's own: a title, a comment or a ragged row.
    fits: bool = True


def sample_size(width: int) -> int:
    """How many rows are enough to work out a layout from."""
    return min(400, max(_MOST_TITLE_LINES + 10, _SAMPLE_CELLS // max(width, 1)))


def count_names(cells: Sequence[str], names: Collection[str]) -> int:
    return len({fold(tidy(cell)) for cell in cells} & {fold(name) for name in names}) if names else 0


def find_top(
    rows: Sequence[Row], source: str, layout: Layout, names: Collection[str]
) -> tuple[list[str] | None, int, Reading]:
    """The header and the line where data starts, from the first filled rows. `names` are known columns."""
    if not rows:
        past = f" after the {layout.skip_rows} lines that data.skip_rows skips" if layout.skip_rows else ""
        raise InputError(f"{source} is empty{past}. It needs rows of data.")
    shape = _Shape(rows)
    _refuse_prose(rows, shape, source)
    at = None if layout.header is False else _header_index(rows, shape, bool(layout.header), names)
    warnings = []
    if at is None:
        start = next((i for i, row in enumerate(rows) if shape.opens_bare_table(row)), 0)
        first, header, notes = start, None, ["no header, so the columns are x1, x2, …"]
        if layout.header is None and [_counts_up(row) for row in rows[start : start + 2]] == [True, False]:
            warnings.append(
                f"The first row of {source} counts up, as years or column numbers do, and was read as data. "
                f"If it is the header, add {setting('header', True)}."
            )
    else:
        start = next((i for i in range(at + 1, len(rows)) if not shape.is_annotation(rows[i])), len(rows))
        first, header = _join_header_rows(rows, at, shape)
        notes = [f"header on line {rows[at].line}"]
    if skipped := [str(row.line) for i, row in enumerate(rows[:start]) if i != at]:
        notes.append(f"title or unit lines skipped: {listing(skipped, 8)}")
    if start == len(rows):
        raise InputError(f"{source} has no rows of data. Add some under the header.")
    settled = {"skip_rows": rows[first].line - 1, "header": header is not None}
    return header, rows[start].line, Reading(notes, warnings, settled)


class _Shape:
    """Judges a row by what it has in the columns that hold numbers further down."""

    def __init__(self, rows: Sequence[Row]) -> None:
        fitting = [row.cells for row in rows if row.fits]
        lower = list(zip_longest(*fitting[len(fitting) // 2 :], fillvalue=""))
        self.used = [at for at, cells in enumerate(lower) if any(cells)]
        self.numeric = [at for at in self.used if _holds_numbers(lower[at])]
        self._lines = {row.line for row in rows}
        self.first_data = next((at for at, row in enumerate(rows) if self.is_data(row)), None)
        self._data = rows[self.first_data :] if self.first_data is not None else []

    def count(self, row: Row) -> tuple[int, int]:
        """The numbers and the words that the row has in numeric columns."""
        cells = [cell for cell in _pick(row, self.numeric) if not is_missing(cell)]
        numbers = sum(map(is_number, cells))
        return numbers, len(cells) - numbers

    def is_data(self, row: Row) -> bool:
        numbers, words = self.count(row)
        return row.fits and numbers > words and 2 * len(_pick(row, self.used)) > len(self.used)

    def is_prose(self, row: Row) -> bool:
        numbers, words = self.count(row)
        is_sentence = not any(row.cells[1:]) and " " in row.cells[0]
        return not row.fits or is_sentence or (words > 0 and numbers == 0)

    def recurs(self, row: Row) -> bool:
        """Whether a word of the row is also in the same column of the data, as a label would be."""
        words = [(at, cell) for at, cell in enumerate(row.cells[:50]) if cell and not is_number(cell)]
        return any(other.cells[at : at + 1] == [word] for other in self._data for at, word in words)

    def could_be_header(self, row: Row) -> bool:
        spans = any(2 * len(_pick(row, columns)) > len(columns) for columns in (self.numeric, self.used))
        return spans and (self.count(row)[1] > 0 or not self.numeric)

    def header_merits(self, row: Row) -> tuple[bool, ...]:
        """What tells the row of names from titles, units and damaged rows of data, weightiest first."""
        is_units = _is_units(row) and row.line - 1 in self._lines
        return row.fits, not is_units, self.count(row)[0] == 0, not self.recurs(row), _is_distinct(row)

    def is_annotation(self, row: Row) -> bool:
        """Whether a row under the header still belongs to it, as units or a rule of dashes do."""
        numbers, words = self.count(row)
        is_damaged_data = self.could_be_header(row) and row.fits and _is_distinct(row)
        return numbers == 0 and words > 0 and (_is_units(row) or not (is_damaged_data or self.recurs(row)))

    def opens_bare_table(self, row: Row) -> bool:
        numbers, words = self.count(row)
        if not row.fits:
            return all(map(is_number, filter(None, row.cells)))
        return numbers > 0 or (words == 0 and (_pick(row, self.numeric) != [] or self.recurs(row)))


def _holds_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    return bool(filled) and 2 * sum(map(is_number, filled)) >= len(filled)


def _pick(row: Row, columns: Sequence[int]) -> list[str]:
    return [row.cells[at] for at in columns if at < len(row.cells) and row.cells[at]]


def _is_distinct(row: Row) -> bool:
    filled = [cell for cell in row.cells if cell]
    return len(set(filled)) == len(filled)


def _is_units(row: Row) -> bool:
    filled = [cell for cell in row.cells if cell]
    return 2 * sum(is_unit(cell) or not cell.strip("-=_:") for cell in filled) > len(filled)


def _counts_up(row: Row) -> bool:
    numbers = [float(cell) for cell in row.cells if cell.isdecimal()]
    is_most = len(numbers) >= max(3, len(row.cells) - 2)
    return is_most and all(right - left == 1 for left, right in pairwise(numbers))


def _header_index(rows: Sequence[Row], shape: _Shape, demanded: bool, names: Collection[str]) -> int | None:
    for at, row in enumerate(rows):
        if names and count_names(row.cells, names) == len(names):
            return at
    candidates = [at for at, row in enumerate(rows[: shape.first_data]) if shape.could_be_header(row)]
    if shape.first_data is None:
        is_bare = bool(names) and not demanded and all(re.fullmatch(r"x\d+", name) for name in names)
        return None if is_bare else next(iter(candidates), 0)
    if not candidates:
        return shape.first_data if demanded else None
    return max(candidates, key=lambda at: (shape.header_merits(rows[at]), at))


def _join_header_rows(rows: Sequence[Row], at: int, shape: _Shape) -> tuple[int, list[str]]:
    """The first row used, and the names: a cell that is merged over two rows has its text in the upper."""
    header, above = rows[at].cells, rows[at - 1]
    if at == 0 or above.line != rows[at].line - 1 or not above.fits or len(_pick(above, shape.used)) < 2:
        return at, header
    joined = [own or upper for own, upper in zip_longest(header, above.cells[: len(header)], fillvalue="")]
    return (at if joined == header else at - 1), joined


def _refuse_prose(rows: Sequence[Row], shape: _Shape, source: str) -> None:
    """Pages of text hold numbers too, so where their table starts is for the user to confirm."""
    start = next((at for at in range(len(rows)) if all(map(shape.is_data, rows[at : at + _RUN]))), 0)
    uncommented = [row for row in rows[:start] if not row.cells[0].startswith(("#", "%"))]
    if sum(map(shape.is_prose, uncommented)) <= _MOST_TITLE_LINES:
        return
    above = rows[start - 1]
    has_header = above.fits and shape.could_be_header(above) and not above.cells[0].endswith(":")
    line = rows[start - has_header].line
    raise InputError(
        f"{source} opens with pages of text, and a table seems to start on line {line}. "
        f"If it does, add {setting('skip_rows', line - 1)} {setting('header', has_header)}."
    )
