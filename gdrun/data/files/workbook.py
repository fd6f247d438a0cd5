"""A sheet of a workbook to a `Table`."""

import zipfile
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from gdrun.data.cells import is_number
from gdrun.data.dataset import Reading
from gdrun.data.files.archives import require_room_for_members
from gdrun.data.files.file import File
from gdrun.data.files.foot import cut_at_end
from gdrun.data.files.header import find_top, first_table, sample_size
from gdrun.data.files.markup import Place, markup_of
from gdrun.data.files.shape import Row
from gdrun.data.options import Choice, Layout, setting
from gdrun.data.table import Table, column_letters
from gdrun.data.typed import as_series
from gdrun.errors import InputError
from gdrun.spelling import listing, match, suggest

# Bytes of memory for a byte of a sheet, unpacked: roughly, in the most compact of the formats.
_EXPANSION = 5


@dataclass(frozen=True)
class _Sheet:
    name: str
    # From the cell A1.
    grid: list[list[Any]]
    unstored: list[Place]

    def top_rows(self, skip: int) -> list[Row]:
        rows = (Row.of(line, cells) for line, cells in enumerate(self.grid[skip:], skip + 1))
        return list(islice((row for row in rows if row.filled), sample_size(len(self.grid and self.grid[0]))))


def read_workbook(file: File, layout: Layout, choice: Choice) -> Table:
    sheet, others = _choose_sheet(file, layout)
    source, unstored = f"{file}, sheet {sheet.name}", sheet.unstored
    rows = first_table(sheet.top_rows(layout.skip_rows or 0))
    if unstored and not any(is_number(cell) for row in rows for cell in row.cells):
        raise InputError(_no_value(source, *unstored[0]))
    top = find_top(rows, source, layout, choice.expected, "row")
    body = sheet.grid[top.data_line - 1 :]
    warnings = []
    if layout.sheet is None and others:
        warnings.append(
            f"Read the sheet {sheet.name}, not {listing(others)}. "
            f"Pick another with {setting('sheet', others[0])}."
        )
    reading = Reading([f"sheet {sheet.name}"], warnings, {"sheet": sheet.name}) + top.reading
    columns = [as_series(cells) for cells in zip(*body, strict=True)]
    table = Table(source, top.header, columns, np.arange(len(body)) + top.data_line, reading, is_sheet=True)
    table = cut_at_end(table, (), top, layout, choice)
    # Formulas may go on below the last stored value, unless the rows were cut short on purpose.
    last = table.line(table.height - 1) if table.height == layout.max_rows else np.inf
    inside = [(row, at) for row, at in reversed(unstored) if top.data_line <= row + 1 <= last]
    return replace(table, faults={at: _no_value(source, row, at) for row, at in inside})


def _no_value(source: str, row: int, column: int) -> str:
    return (
        f"{source}, cell {column_letters(column)}{row + 1} holds a formula with no stored value, as "
        "programs write them. Open the workbook in a spreadsheet and save it, to work them out."
    )


def _choose_sheet(file: File, layout: Layout) -> tuple[_Sheet, list[str]]:
    """The sheet asked for, or else the first visible one with a table; and the names of the others."""
    if zipfile.is_zipfile(file.path):
        require_room_for_members(file, _EXPANSION)
    choices = []
    try:
        # From a stream the format is told by the content, so a wrong ending does no harm.
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = book.sheet_names
            visible = {
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            }
            for name in names if layout.sheet is None else [_named_sheet(names, file, layout.sheet)]:
                sheet = _load(book, file, name)
                rows = sheet.top_rows(0)
                is_table = sum(sum(map(is_number, row.cells[:50])) > 1 for row in rows) > 1
                choices.append(((bool(rows) and name in visible, is_table, len(rows)), sheet))
                if all(choices[-1][0]):
                    break
    except CalamineError as error:
        raise InputError(
            f"{file} cannot be read as a workbook: {str(error).splitlines()[0]}. "
            "Save it again as .xlsx, without a password, or as CSV."
        ) from None
    if not choices:
        raise InputError(f"{file} has no sheets. It needs one with rows of data.")
    chosen = max(choices, key=lambda choice: choice[0])[1]
    return chosen, [name for name in names if name != chosen.name]


def _named_sheet(sheets: list[str], file: File, asked: str | int) -> str:
    by_position = {str(position): name for position, name in enumerate(sheets, 1)}
    name = match(str(asked), sheets) or by_position.get(str(asked))
    if name is None:
        raise InputError(f"data.sheet: {file} has no sheet {asked!r}. {suggest(str(asked), sheets)}")
    return name


def _load(book: CalamineWorkbook, file: File, name: str) -> _Sheet:
    unstored, merged = markup_of(file, name)
    sheet = book.get_sheet_by_name(name, load_merged_cells=merged is None)
    merged = sheet.merged_cell_ranges if merged is None else merged
    grid = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    # A title is the only value in its row, and a row with no value of its own is no sample.
    own = [len(cells) - cells.count(None) for cells in grid] if merged else []
    for (top, left), (bottom, right) in merged:
        for row in range(top, min(bottom + 1, len(grid))):
            if own[row] > (row == top) and left < len(grid[row]):
                grid[row][left : right + 1] = [grid[top][left]] * len(grid[row][left : right + 1])
    return _Sheet(name, grid, unstored)
