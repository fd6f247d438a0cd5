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
from gdrun.spelling import listing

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
    if isinstance(value.get("data"), list) and value.keys() - {"index"} == {"columns", "data"}:
        return _rows([value["columns"], *value["data"]], file)
    lists = {name: each for name, each in value.items() if isinstance(each, list) and each}
    if len(tables := [name for name in lists if isinstance(lists[name][0], dict)]) == 1:
        table = _rows(lists.pop(tables[0]), file)
        told = f"Read the records in {tables[0]}, not {listing(lists, 8)}. To fit those, save them alone."
        return replace(table, reading=Reading(warnings=[told] * bool(lists)))
    # By default, pandas writes each column as an object from row numbers to cells.
    if value and all(isinstance(each, dict) and all(map(str.isdecimal, each)) for each in value.values()):
        rows = dict.fromkeys(chain(*value.values()))
        value = {name: [cells.get(row) for row in rows] for name, cells in value.items()}
    if not all(isinstance(each, list) for each in value.values()) or len(set(map(len, value.values()))) != 1:
        if any(isinstance(each, list | dict) for each in value.values()):
            raise _no_table(file, "its entries are not lists of one length")
        return _rows([value], file)
    return Table(file.name, list(value), [as_series(cells) for cells in value.values()])


def _rows(rows: list[Any], file: File) -> Table:
    def form(row: Any) -> object:
        return len(row) if isinstance(row, list) else type(row)

    if not rows or not isinstance(rows[0], dict | list):
        raise _no_table(file, "it holds no records")
    if odd := next((number for number, row in enumerate(rows, 1) if form(row) != form(rows[0])), None):
        raise _no_table(file, f"record {odd:,} is unlike the first")
    if isinstance(rows[0], list):
        is_named = all(isinstance(cell, str) and not is_number(cell) for cell in rows[0])
        columns = [as_series(cells) for cells in zip(*rows[is_named:], strict=True)]
        return Table(file.name, rows[0] if is_named else None, columns)
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    file.require_memory(16 * len(names) * len(rows))
    return Table(file.name, names, [as_series([row.get(name) for row in rows]) for name in names])


def _no_table(file: File, cause: str) -> InputError:
    return InputError(
        f'{file} is JSON, but no table: {cause}. Save a list of records, as in [{{"x": 1, "y": 2}}, …].'
    )
