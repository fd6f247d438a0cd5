"""Finds the formulas of an .xlsx sheet that were never worked out. The workbook library shows them as empty."""

import re
import zipfile
from contextlib import suppress
from functools import reduce
from xml.etree import ElementTree

from gdrun.data.files.archives import DAMAGE
from gdrun.data.files.file import File

_FORMULA = re.compile(
    rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_PLACE = re.compile(rb'\br="([A-Z]+)([0-9]+)"')


def formulas_without_values(file: File, sheet: str) -> list[tuple[int, int]]:
    """The row of each, counted from 1, and its column, counted from 0."""
    # The other formats are written by spreadsheets, which always store the values.
    with suppress(KeyError, ElementTree.ParseError, *DAMAGE), zipfile.ZipFile(file.path) as archive:
        book = archive.read("xl/workbook.xml")
        content = archive.read(_member_of(sheet, book, archive.read("xl/_rels/workbook.xml.rels")))
        formulas = _FORMULA.findall(content) if re.search(rb"f>", content) else []
        # XlsxWriter stores 0 for every formula, and asks the spreadsheet to work them out on loading.
        is_unworked = b'fullCalcOnLoad="1"' in book and all(value in (b"", b"0") for _, value in formulas)
        places = (
            _PLACE.search(attributes)
            for attributes, value in formulas
            if (not value and b't="str"' not in attributes) or (is_unworked and value)
        )
        return [
            (int(place[2]), reduce(lambda at, letter: 26 * at + letter - 64, place[1], 0) - 1)
            for place in places
            if place
        ]
    return []


def _member_of(sheet: str, book: bytes, relations: bytes) -> str:
    entries = ElementTree.fromstring(book).iterfind(".//{*}sheet")
    ids = {
        entry.get("name"): value for entry in entries for key, value in entry.items() if key.endswith("}id")
    }
    target = {each.get("Id"): each.get("Target", "") for each in ElementTree.fromstring(relations)}[
        ids[sheet]
    ]
    return target[1:] if target.startswith("/") else f"xl/{target}"
