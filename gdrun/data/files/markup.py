"""What the XML of an .xlsx sheet shows beyond its values. The workbook library does not tell of formulas."""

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


class Markup(NamedTuple):
    # The formulas that were never worked out: the row of each, counted from 1, and its column, from 0.
    unstored: list[tuple[int, int]]
    # False spares the library a second pass over the sheet.
    may_have_merges: bool


def markup_of(file: File, sheet: str) -> Markup:
    with suppress(KeyError, ElementTree.ParseError, *DAMAGE), zipfile.ZipFile(file.path) as archive:
        book = archive.read("xl/workbook.xml")
        content = archive.read(_member_of(sheet, book, archive.read("xl/_rels/workbook.xml.rels")))
        return Markup(_unstored(content, book), content.rfind(b"mergeCell", content.rfind(b"sheetData")) >= 0)
    # The other formats are written by spreadsheets, which always store the values.
    return Markup([], True)


def _member_of(sheet: str, book: bytes, relations: bytes) -> str:
    entries = ElementTree.fromstring(book).iterfind(".//{*}sheet")
    ids = {it.get("name"): value for it in entries for key, value in it.items() if key.endswith("}id")}
    target = {it.get("Id"): it.get("Target", "") for it in ElementTree.fromstring(relations)}[ids[sheet]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _unstored(content: bytes, book: bytes) -> list[tuple[int, int]]:
    formulas = _FORMULA.findall(content) if re.search(b"f>", content) else []
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to work them out on loading.
    is_unworked = b'fullCalcOnLoad="1"' in book and all(value in (b"", b"0") for _, value in formulas)
    # A formula whose value is empty text is marked as text.
    lacking = (tag for tag, value in formulas if (is_unworked if value else b't="str"' not in tag))
    places = filter(None, map(_PLACE.search, lacking))
    return [
        (int(place[2]), reduce(lambda at, letter: 26 * at + letter - 64, place[1], 0) - 1) for place in places
    ]
