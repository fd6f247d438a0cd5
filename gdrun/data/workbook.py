"""A sheet of a workbook to a `Table`."""

from collections.abc import Collection
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from gdrun.data.blocks import without_empty_rows
from gdrun.data.cells import is_number
from gdrun.data.dataset import Reading
from gdrun.data.header import Row, find_top, sample_size
from gdrun.data.options import Layout, setting
from gdrun.data.table import Table
from gdrun.errors import InputError
from gdrun.limits import require_memory
from gdrun.spelling import listing, match, suggest

# Bytes of memory that a byte of a compressed workbook takes once it is loaded, roughly.
_EXPANSION = 20


def read_workbook(path: Path, layout: Layout, names: Collection[str]) -> Table:
    require_memory(_EXPANSION * path.stat().st_size, f"Reading {path}", "Save the sheet as CSV.")
    try:
        # From bytes the format is told by the content, so a wrong ending does no harm.
        return _read_sheet(fastexcel.read_excel(path.read_bytes()), path, layout, names)
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook: {str(error).splitlines()[0]}. "
            "Save it again as .xlsx, without a password, or as CSV."
        ) from None


def _read_sheet(book: fastexcel.ExcelReader, path: Path, layout: Layout, names: Collection[str]) -> Table:
    sheet, texts, sheet_columns = _choose_sheet(book, path, layout)
    source = f"{path}, sheet {sheet}"
    header, data_line, top = find_top(_top_rows(texts, layout.skip_rows or 0), source, layout, names)
    above = data_line - 1
    # Numbers that are loaded as text come rounded to 9 decimals, so they are loaded again as numbers.
    numbers = book.load_sheet(sheet, header_row=None, skip_rows=above, dtypes="float").to_polars()
    frame = pl.DataFrame(list(map(_merged, texts.slice(above), numbers)))
    frame, lines = without_empty_rows(frame, np.arange(frame.height) + data_line)
    warnings = list(top.warnings)
    if layout.sheet is None and (others := [name for name in book.sheet_names if name != sheet]):
        warnings.append(
            f"{path}: read the sheet {sheet}, not {listing(others)}. "
            f"Pick another with {setting('sheet', others[0])}."
        )
    notes = (f"sheet {sheet}", *(note.replace(" line", " row") for note in top.notes))
    reading = Reading(notes, warnings, {"sheet": sheet, **top.settled})
    return Table(source, header, frame.get_columns(), lines, reading, sheet_columns)


def _choose_sheet(
    book: fastexcel.ExcelReader, path: Path, layout: Layout
) -> tuple[str, pl.DataFrame, list[int]]:
    """The sheet asked for, or else the first visible one with a table: its name, text and columns."""
    choices = []
    for name in book.sheet_names if layout.sheet is None else [_named_sheet(book, path, layout.sheet)]:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        texts = sheet.to_polars()
        rows = _top_rows(texts, 0)
        is_table = sum(sum(map(is_number, row.cells[:50])) > 1 for row in rows) > 1
        merit = (bool(rows) and sheet.visible == "visible", is_table, len(rows))
        choices.append((merit, (name, texts, [column.absolute_index for column in sheet.selected_columns])))
        if all(merit):
            break
    if not choices:
        raise InputError(f"{path} has no sheets. It needs one with rows of data.")
    return max(choices, key=lambda choice: choice[0])[1]


def _named_sheet(book: fastexcel.ExcelReader, path: Path, asked: str | int) -> str:
    sheets = book.sheet_names
    by_position = {str(position): name for position, name in enumerate(sheets, 1)}
    name = match(str(asked), sheets) or by_position.get(str(asked))
    if name is None:
        raise InputError(f"data.sheet: {path} has no sheet {asked!r}. {suggest(str(asked), sheets)}")
    return name


def _top_rows(texts: pl.DataFrame, skip: int) -> list[Row]:
    skip = min(skip, texts.height)
    frame, lines = without_empty_rows(texts.slice(skip), np.arange(skip, texts.height) + 1)
    rows = zip(lines, frame.head(sample_size(frame.width)).iter_rows(), strict=False)
    return [Row(int(line), [(cell or "").strip() for cell in cells]) for line, cells in rows if any(cells)]


def _merged(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """One column from its two readings: numbers if that is all it holds, else text with every digit."""
    as_written = texts.cast(pl.Float64, strict=False)
    # A stored number never ends as 1.250 does, and such text may yet turn out to mean 1250.
    is_text = texts.str.contains(r"\.\d\d0$").any()
    if as_written.null_count() == texts.null_count() == numbers.null_count() and not is_text:
        return numbers.alias(texts.name)
    rounded = (as_written != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts).alias(texts.name)
