"""JSON and JSON Lines to a `Table`.

Python's parser is used, since polars refuses the NaN that Python writes, and takes true for 1 among numbers.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from gdrun.data.cells import is_number
from gdrun.data.dataset import Reading
from gdrun.data.files.file import File
from gdrun.data.options import Layout
from gdrun.data.table import Table
from gdrun.data.typed import as_series
from gdrun.errors import InputError
from gdrun.spelling import fold, listing

_SPACE = re.compile(r"[\s\ufeff]*")
# Bytes of Python objects for a byte of JSON, roughly.
_EXPANSION = 10


def read_json(file: File, layout: Layout) -> Table:
    file.require_memory(_EXPANSION * file.size)
    found = _values(file.text(layout.encoding), file)
    numbered = list(islice(found, layout.max_rows and layout.max_rows + 1))
    values = [value for _, value in numbered]
    if len(values) == 1:
        return _document(values[0], file)
    table, lines = _rows(values, file), np.array([line for line, _ in numbered], np.int32)
    return replace(table, lines=lines[len(lines) - table.height :])


def _values(text: str, file: File) -> Iterator[tuple[int, Any]]:
    """Each value of the file, and its line."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file} is not valid JSON: {error}. Correct it, or export it again.") from None
        yield line, value


def _document(value: Any, file: File) -> Table:
    """A list of rows, an object around one such list, or an object of columns."""
    if not isinstance(value, dict):
        return _rows(value if isinstance(value, list) else [value], file)
    # pandas numbers the rows: within each column by default, or else as the outer keys.
    if value and all(isinstance(each, dict) for each in value.values()):
        if all(all(map(str.isdecimal, each)) for each in value.values()):
            rows = dict.fromkeys(chain(*value.values()))
            value = {name: [cells.get(row) for row in rows] for name, cells in value.items()}
        elif len({frozenset(each) for each in value.values()}) == 1 < len(value):
            return _rows(list(value.values()), file)
    lists = {name: each for name, each in value.items() if isinstance(each, list) and each}
    if not lists and not any(isinstance(each, list | dict) for each in value.values()):
        return _rows([value], file)
    if "columns" in lists and (body := lists.get("data") or lists.get("rows")) and isinstance(body[0], list):
        return _rows([lists["columns"], *body], file)
    if len(tables := [name for name in lists if isinstance(lists[name][0], dict)]) == 1:
        table = _rows(lists.pop(tables[0]), file)
        told = f"Read the records in {tables[0]}, not {listing(lists, 8)}. To fit those, save them alone."
        return replace(table, reading=Reading(warnings=[told] * bool(lists)))
    if len(set(map(len, lists.values()))) != 1:
        raise _no_table(file, "its entries are not lists of one length")
    return _table(lists, file)


def _rows(rows: list[Any], file: File) -> Table:
    def form(row: Any) -> object:
        return len(row) if isinstance(row, list) else type(row)

    if not rows or not isinstance(rows[0], dict | list):
        raise _no_table(file, "it holds no records")
    if odd := next((number for number, row in enumerate(rows, 1) if form(row) != form(rows[0])), None):
        raise _no_table(file, f"record {odd:,} is unlike the first")
    if isinstance(rows[0], dict):
        return _table(_by_key(rows, file), file)
    is_named = all(isinstance(cell, str) and not is_number(cell) for cell in rows[0])
    columns = [as_series(cells) for cells in zip(*rows[is_named:], strict=True)]
    return Table(file.name, rows[0] if is_named else None, columns)


def _by_key(rows: list[dict[str, Any]], file: File) -> dict[str, list[Any]]:
    """Keys that differ only in letter case are one column, unless a record has both."""
    keys = dict.fromkeys(chain.from_iterable(rows))
    file.require_memory(16 * len(keys) * len(rows))
    columns: dict[str, list[Any]] = {}
    firsts: dict[str, str] = {}
    for key in keys:
        first = firsts.setdefault(fold(key), key)
        if first == key or any(first in row and key in row for row in rows):
            columns[key] = [row.get(key) for row in rows]
        else:
            columns[first] = [row.get(key, cell) for row, cell in zip(rows, columns[first], strict=True)]
    return columns


def _table(columns: dict[str, list[Any]], file: File) -> Table:
    """An object in each row becomes columns such as size.width, and a row of a matrix X1, X2, …"""
    names, series, waiting = [], [], list(reversed(columns.items()))
    while waiting:
        name, cells = waiting.pop()
        types = set(map(type, cells))
        if types - {type(None)} == {dict}:
            inner = _by_key([cell or {} for cell in cells], file)
            waiting += [(f"{name}.{key}", inner[key]) for key in reversed(inner)]
        elif types == {list} and len(set(map(len, cells))) == 1:
            waiting += reversed(
                [(f"{name}{at}", list(it)) for at, it in enumerate(zip(*cells, strict=True), 1)]
            )
        else:
            names.append(name)
            series.append(as_series(cells))
    return Table(file.name, names, series)


def _no_table(file: File, cause: str) -> InputError:
    return InputError(
        f'{file} is JSON, but no table: {cause}. Save a list of records, as in [{{"x": 1, "y": 2}}, …].'
    )
