"""Weka's ARFF to a `Table`.

SciPy's reader would refuse string attributes and letters beyond ASCII, and cut long rows without a word.
"""

import re
from itertools import islice

import numpy as np
import polars as pl

from gdrun.data.cells import is_missing
from gdrun.data.files.file import File
from gdrun.data.options import Layout
from gdrun.data.table import Table
from gdrun.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|\S)")
_CELL = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)\s*(?=,|$)")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_COMMENT = re.compile(rf"({_QUOTED})|\s%.*")
_EXPANSION = 20


def read_arff(file: File, layout: Layout) -> Table:
    file.require_memory(_EXPANSION * file.size)
    stripped = enumerate(map(str.strip, file.text(layout.encoding).split("\n")), 1)
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    names, nominals = [], []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            names.append(_unquoted(attribute[1]))
            nominals.append(_cells(attribute[2]) if attribute[2] else [])
        elif not line.lower().startswith("@relation"):
            raise InputError(
                f"{file}, line {number}: {line[:60]!r} is no @attribute, and no @data came. Correct it."
            )
    rows = {number: _cells(line) for number, line in islice(lines, layout.max_rows)}
    for number, cells in rows.items():
        if cells[0].startswith("{"):
            raise InputError(f"{file}, line {number}: gdrun does not read sparse ARFF. Save it as LIBSVM.")
        if len(cells) != len(names):
            raise InputError(
                f"{file}, line {number}: {len(cells)} cells for {len(names)} attributes. Mend or remove it."
            )
    columns = []
    for texts, nominal in zip(zip(*rows.values(), strict=True), nominals, strict=False):
        column = pl.Series(texts, dtype=pl.String).str.strip_chars().replace("?", None)
        columns.append(column.cast(pl.Categorical) if nominal else column)
    declared = frozenset(at for at, nominal in enumerate(nominals) if any(map(is_missing, nominal)))
    return Table(file.name, names, columns, np.array(list(rows)), label_columns=declared)


def _cells(line: str) -> list[str]:
    """Commas separate them, or else spaces and tabs."""
    if not re.search("['\"%]", line):
        return line.split("," if "," in line else None) or [""]
    line = _COMMENT.sub(r"\1", line)
    cells = _CELL.findall(line) if "," in re.sub(_QUOTED, "", line) else _WORD.findall(line)
    return list(map(_unquoted, cells))


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text
