"""What the XML of a sheet shows, and the workbook library does not: formulas, and merged cells in .ods."""

import io
import re
import zipfile
from contextlib import suppress
from functools import reduce
from typing import NamedTuple
from xml.etree import ElementTree

from gdrun.data.files.archives import DAMAGE
from gdrun.data.files.file import File

_FORMULA = re.compile(
    rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_PLACE = re.compile(rb'\br="([A-Z]+)([0-9]+)"')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"

# A row and a column, counted from 0.
Place = tuple[int, int]


class Markup(NamedTuple):
    # The formulas that were never worked out.
    unstored: list[Place]
    # The first and the last cell of each merged range. None where the library has to be asked.
    merged: list[tuple[Place, Place]] | None


def markup_of(file: File, sheet: str) -> Markup:
    with suppress(KeyError, ElementTree.ParseError, *DAMAGE), zipfile.ZipFile(file.path) as archive:
        if "content.xml" in archive.namelist():
            return _ods_markup(archive.read("content.xml"), sheet)
        book = archive.read("xl/workbook.xml")
        content = archive.read(_member_of(sheet, book, archive.read("xl/_rels/workbook.xml.rels")))
        has_merges = content.rfind(b"mergeCell", content.rfind(b"sheetData")) >= 0
        return Markup(_unstored(content, book), None if has_merges else [])
    # The other formats are written by spreadsheets, which always store the values.
    return Markup([], None)


def _member_of(sheet: str, book: bytes, relations: bytes) -> str:
    entries = ElementTree.fromstring(book).iterfind(".//{*}sheet")
    ids = {it.get("name"): value for it in entries for key, value in it.items() if key.endswith("}id")}
    target = {it.get("Id"): it.get("Target", "") for it in ElementTree.fromstring(relations)}[ids[sheet]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _unstored(content: bytes, book: bytes) -> list[Place]:
    formulas = _FORMULA.findall(content) if b"f>" in content else []
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to work them out on loading.
    is_unworked = b'fullCalcOnLoad="1"' in book and all(value in (b"", b"0") for _, value in formulas)
    # A formula whose value is empty text is marked as text.
    lacking = (tag for tag, value in formulas if (is_unworked if value else b't="str"' not in tag))
    places = filter(None, map(_PLACE.search, lacking))
    return [
        (int(place[2]) - 1, reduce(lambda at, letter: 26 * at + letter - 64, place[1], 0) - 1)
        for place in places
    ]


def _ods_markup(content: bytes, sheet: str) -> Markup:
    def number(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    unstored, merged, name, row = [], [], None, 0
    is_plain = b"-spanned" not in content and b":formula" not in content
    for event, element in () if is_plain else ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if (event, element.tag) == ("start", f"{_ODS}table"):
            name, row = element.get(f"{_ODS}name"), 0
        elif (event, element.tag) == ("end", f"{_ODS}table-row"):
            column = 0
            for cell in element if name == sheet else ():
                height, width = number(cell, "rows-spanned"), number(cell, "columns-spanned")
                if height * width > 1:
                    merged.append(((row, column), (row + height - 1, column + width - 1)))
                if cell.get(f"{_ODS}formula") and not (cell.get(_ODS_TYPE) or len(cell)):
                    unstored.append((row, column))
                column += number(cell, "columns-repeated")
            row += number(element, "rows-repeated")
            element.clear()
    return Markup(unstored, merged)
