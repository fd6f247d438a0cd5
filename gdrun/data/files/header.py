"""Where a table begins: its header and its first row of data, among the top rows of a text or a sheet."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest

from gdrun.data.cells import is_missing, is_number, is_unit, tidy
from gdrun.data.dataset import Reading
from gdrun.data.files.shape import Row, Shape
from gdrun.data.options import Layout, setting
from gdrun.errors import InputError
from gdrun.spelling import fold, listing

_MOST_TITLE_LINES = 20
_SAMPLE_CELLS = 10_000
# This many rows of data in a row are a table, not figures in a text.
_RUN = 4


@dataclass(frozen=True)
class Top:
    header: list[str] | None
    data_line: int
    shape: Shape
    reading: Reading


def sample_size(width: int) -> int:
    """How many rows are enough to work out a layout from."""
    return min(400, max(_MOST_TITLE_LINES + 10, _SAMPLE_CELLS // max(width, 1)))


def count_names(cells: Sequence[str], names: Collection[str]) -> int:
    return len({fold(tidy(cell)) for cell in cells} & {fold(name) for name in names}) if names else 0


def first_table(rows: Sequence[Row]) -> Sequence[Row]:
    """The rows down to the end of the first run of figures, so that a second table has no say."""
    run, titles = 0, 0
    for above, row in pairwise([Row(0, []), *(row for row in rows if not row.is_comment)]):
        cells = [cell for cell in row.cells[:50] if not is_missing(cell)]
        numbers, is_as_wide = sum(map(is_number, cells)), len(row.cells) == len(above.cells)
        is_set_off = row.line > above.line + 1
        if run >= _RUN - 1:
            if (is_set_off and not is_as_wide) or (not numbers and len(cells) > 1 - is_set_off):
                return [each for each in rows if each.line < row.line]
        elif numbers > 1 and 3 * numbers > len(cells):
            run = run + 1 if is_as_wide else 1
        elif (titles := titles + 1) > _MOST_TITLE_LINES // 2:  # figures in pages of text are no table
            break
        else:
            run = 0
    return rows


def find_top(rows: Sequence[Row], source: str, layout: Layout, names: Collection[str], unit: str) -> Top:
    """From the first filled rows. `names` are columns known to be there, and `unit` is "line" or "row"."""
    if not rows:
        past = f" after the {layout.skip_rows} lines that data.skip_rows skips" if layout.skip_rows else ""
        raise InputError(f"{source} is empty{past}. It needs rows of data.")
    shape = Shape(rows)
    _refuse_prose(rows, shape, source)
    at = None if layout.header is False else _header_index(rows, shape, bool(layout.header), names)
    warnings = []
    if at is None:
        start = next((i for i, row in enumerate(rows) if _opens_bare_table(row, shape)), 0)
        first, header = start, None
        notes = ["no header" + ", so the columns are x1, x2, …" * (layout.names is None)]
        if layout.header is None and [_counts_up(row) for row in rows[start : start + 2]] == [True, False]:
            warnings.append(
                "The first row counts up, as years or column numbers do, and was read as data. "
                f"If it is the header, add {setting('header', True)}."
            )
    else:
        start = next((i for i in range(at + 1, len(rows)) if not _is_annotation(rows[i], shape)), len(rows))
        first, header = _join_header_rows(rows, at, shape)
        notes = [f"header on {unit} {rows[at].line}"]
    if skipped := [str(row.line) for i, row in enumerate(rows[:start]) if i != at]:
        notes.append(f"title or unit {unit}s skipped: {listing(skipped, 8)}")
    if start == len(rows):
        raise InputError(f"{source} has no rows of data. Add some under the header.")
    settled = {"skip_rows": rows[first].line - 1, "header": header is not None}
    return Top(header, rows[start].line, shape, Reading(notes, warnings, settled))


def _header_index(rows: Sequence[Row], shape: Shape, demanded: bool, names: Collection[str]) -> int | None:
    for at, row in enumerate(rows):
        if names and count_names(row.cells, names) == len(names):
            return at
    if shape.first_data is None:
        is_bare = bool(names) and not demanded and all(re.fullmatch(r"x\d+", name) for name in names)
        return (
            None if is_bare else next((at for at, row in enumerate(rows) if _could_be_header(row, shape)), 0)
        )
    data = shape.first_data
    candidates = [at for at in range(data) if _could_be_header(rows[at], shape)]
    years = next((at for at in range(data + 1) if shape.names_years(rows[at])), None)
    if years is not None:
        above = rows[years - 1]
        # Right under a whole row of names, numbers such as 1950 and 2020 are more likely data.
        is_named = years - 1 in candidates and above.line == rows[years].line - 1 and not above.is_comment
        if rows[years].has_successive_years or not (
            is_named and above.is_distinct and _names_each_column(above, shape)
        ):
            return years
    if not demanded:
        candidates = [at for at in candidates if not rows[at].is_comment or _heads_data(rows[at:], shape)]
    if not candidates:
        return data if demanded else None

    def merits(at: int) -> tuple[int, ...]:
        """What tells the row of names from titles, units and damaged rows of data, weightiest first."""
        row = rows[at]
        is_units = _is_units(row) and at > 0 and rows[at - 1].line == row.line - 1
        return (
            row.fits,
            not is_units,
            shape.count(row)[0] == 0,
            not shape.recurs(row),
            row.is_distinct,
            not row.is_comment,
            at,
        )

    return max(candidates, key=merits)


def _could_be_header(row: Row, shape: Shape) -> bool:
    spans = any(2 * len(row.pick(columns)) > len(columns) for columns in (shape.numeric, shape.used))
    return spans and (shape.count(row)[1] > 0 or not shape.numeric)


def _heads_data(rows: Sequence[Row], shape: Shape) -> bool:
    """Whether the first row, a comment, names each column, with only units between it and the data."""
    comment, *below = rows
    between = list(takewhile(lambda row: row.is_comment or not _opens_bare_table(row, shape), below))
    is_direct = below[len(between)].line == comment.line + len(between) + 1 and all(map(_is_units, between))
    return is_direct and _names_each_column(comment, shape) and not shape.count(comment)[0]


def _names_each_column(row: Row, shape: Shape) -> bool:
    return row.fits and len(row.pick(shape.used)) == len(shape.used)


def _is_annotation(row: Row, shape: Shape) -> bool:
    """Whether a row under the header still belongs to it, as units or a rule of dashes do."""
    numbers, words = shape.count(row)
    is_damaged_data = _could_be_header(row, shape) and row.fits and row.is_distinct
    is_words = numbers == 0 and words > 0 and (_is_units(row) or not (is_damaged_data or shape.recurs(row)))
    return is_words or row.is_comment or (words > 0 and all(map(is_unit, row.filled)))


def _opens_bare_table(row: Row, shape: Shape) -> bool:
    numbers, words = shape.count(row)
    if not row.fits or row.is_comment:
        return all(map(is_number, row.filled))
    return numbers > 0 or (words == 0 and (row.pick(shape.numeric) != [] or shape.recurs(row)))


def _is_units(row: Row) -> bool:
    cells = [cell.lstrip("# ") for cell in row.filled]
    return 2 * sum(is_unit(cell) or not cell.strip("-=_:+") for cell in cells if cell) > len(cells)


def _counts_up(row: Row) -> bool:
    numbers = [float(cell) for cell in row.cells if cell.isdecimal()]
    steps = {right - left for left, right in pairwise(numbers)}
    return row.has_successive_years or (
        len(numbers) >= max(3, len(row.cells) - 2) and len(steps) == 1 and min(steps) > 0
    )


def _join_header_rows(rows: Sequence[Row], at: int, shape: Shape) -> tuple[int, list[str]]:
    """The first row used, and the names: a cell that is merged over two rows has its text in the upper."""
    header, above = rows[at].cells, rows[at - 1]
    if at == 0 or above.line != rows[at].line - 1 or not above.fits or len(above.pick(shape.used)) < 2:
        return at, header
    joined = [own or upper for own, upper in zip_longest(header, above.cells[: len(header)], fillvalue="")]
    return (at if joined == header else at - 1), joined


def _refuse_prose(rows: Sequence[Row], shape: Shape, source: str) -> None:
    """Pages of text hold numbers too, so where their table starts is for the user to confirm."""

    def is_prose(row: Row) -> bool:
        numbers, words = shape.count(row)
        is_sentence = not any(row.cells[1:]) and " " in row.cells[0]
        return not row.is_comment and (not row.fits or is_sentence or (words > 0 and numbers == 0))

    start = next((at for at in range(len(rows)) if all(map(shape.is_data, rows[at : at + _RUN]))), 0)
    if sum(map(is_prose, rows[:start])) <= _MOST_TITLE_LINES:
        return
    above = rows[start - 1]
    has_header = above.fits and _could_be_header(above, shape) and not above.cells[0].endswith(":")
    line = rows[start - has_header].line
    raise InputError(
        f"{source} opens with pages of text, and a table seems to start on line {line}. "
        f"If it does, add {setting('skip_rows', line - 1)} {setting('header', has_header)}."
    )
