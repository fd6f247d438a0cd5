"""Finds rows that sum up the others, which would wreck a fit."""

import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from gdrun.arrays import Flags, Floats
from gdrun.data.fields import Field
from gdrun.data.options import setting
from gdrun.errors import InputError
from gdrun.spelling import fold

Statistics = tuple[Callable[[Floats], Any], ...]

_TOTAL = (
    r"(?:grand |sub-? ?)?total[se]?|sum|summe|gesamt(?:summe)?|insgesamt|totaal|somme|suma|summa|razem|toplam"
    r"|итого|всего|[合总總小共] *[计計]|총계|합계"
)
_AVERAGE = r"mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|平均值?|均值"
# Words that are everyday labels too, and what a row that carries one holds if it is a summary.
_STATISTICS: dict[str, Statistics] = {
    rf"{_TOTAL}|{_AVERAGE}|all|overall": (np.sum, np.mean),
    r"median|médiane|mediana|中位数": (np.median,),
    r"min(?:imum)?|lowest|最小值?": (np.min,),
    r"max(?:imum)?|highest|最大值?": (np.max,),
    r"sd|std?\.? ?dev|std|standard deviation|stabw|标准差": (np.std, partial(np.std, ddof=1)),
    r"var(?:iance)?|varianz|方差": (np.var, partial(np.var, ddof=1)),
    r"count|n|anzahl|计数": (len,),
}
_FOOT_ROWS = 8


def rows_without_totals(fields: Collection[Field]) -> Flags:
    """Refuse total rows, unless `data.missing` names their labels: then they are not among those returned."""
    table = next(iter(fields)).table
    keep = np.ones(table.height, bool)
    for field in fields:
        totals, named = _labelled_totals(field, fields), {fold(str(mark)) for mark in field.missing}
        if refused := {label: row for row, label in totals if fold(label) not in named}:
            label, row = next(iter(refused.items()))
            fix = setting("missing", [*field.missing, *refused])
            more = f", and the {len(refused) - 1} like it," * (len(refused) > 1)
            raise InputError(
                f"{table.place(row)} is a total row ({label!r}), not a sample. "
                f"Remove it, or drop it{more} with {fix}."
            )
        keep[[row for row, _ in totals]] = False
    # Programs write typed files and frames; totals without a label are made in spreadsheets.
    ends = () if table.lines is None else (*range(table.height)[-_FOOT_ROWS:], 0)
    for row in (row for row in ends if keep[row] and _holds_sums(row, fields)):
        if row:
            raise InputError(
                f"{table.place(row)} holds the sums of the rows above, so it looks like a total row. "
                f"End the table above it with {setting('max_rows', row)}, or move it up if it is a sample."
            )
        first = next(iter(fields))
        name = first.cells[0] if first.cells.dtype == pl.String and first.content == "text" else None
        if name is None or first.text[0] is not None:
            fix = f", or drop it with {first.mark_as_missing(name.strip())}" if name else ""
            raise InputError(f"{table.place(0)} holds the sums of the rows below. Remove it{fix}.")
        keep[0] = False
    return keep


def _labelled_totals(field: Field, fields: Collection[Field]) -> list[tuple[int, str]]:
    if field.cells.dtype not in (pl.String, pl.Categorical):
        return []
    cells = field.cells.cast(pl.String)
    rows = set(cells.str.contains(rf"(?i)^\s*(?:{_TOTAL})\s*[:：.]?\s*$").arg_true())
    # "Total" on many rows may be a label like "partial", unless the first of them adds up.
    if len(rows) > 2 and not _agrees(min(rows), min(rows), (np.sum, np.mean), fields):
        return []
    # At the foot, other words count too: where the numbers agree, or right under a summary.
    for row in range(max(len(cells) - _FOOT_ROWS, 0), len(cells)):
        for words, statistics in _STATISTICS.items():
            if re.search(rf"(?i)\b(?:{words})\b", cells[row] or "") and (cells == cells[row]).sum() == 1:
                is_bare = row - 1 in rows and re.fullmatch(rf"(?i)\W*(?:{words})\W*", cells[row])
                if is_bare or _agrees(row, min(rows | {row}), statistics, fields):
                    rows.add(row)
    return [(row, cells[row].strip()) for row in sorted(rows)]


def _agrees(row: int, end: int, statistics: Statistics, fields: Collection[Field]) -> bool:
    """Whether most numbers on `row` are about one of these statistics of those above `end`."""
    agree = []
    for field in fields:
        if field.content == "numbers" and np.isfinite(value := field.numbers(slice(row, row + 1))[0]):
            above = _finite(field, slice(end))
            agree.append(len(above) > 1 and _near(value, above, statistics, 0.02))
    return 2 * sum(agree) > len(agree)


def _holds_sums(row: int, fields: Collection[Field]) -> bool:
    """Of the rows above it; for the first row, of those below."""
    height, others = next(iter(fields)).table.height, slice(row) if row else slice(1, None)
    cells = {it: it.numbers(slice(row, row + 1))[0] for it in fields if it.content == "numbers"}
    filled = [field for field, value in cells.items() if np.isfinite(value) and value != 0]
    is_last, shares, misses = row == height - 1, [], 0
    for field in filled:
        # Elsewhere than in the last row, only a total of amounts is sure enough to be no coincidence.
        may_be = is_last or (field.extent[0] >= 0 and cells[field] == field.extent[1])
        values = _finite(field, others if may_be else slice(0))
        if np.count_nonzero(values) > (2 if is_last else 5) and _near(cells[field], values, (np.sum,), 1e-4):
            shares.append(round(float(values[0]) / float(cells[field]), 9))
        elif 2 * (misses := misses + 1) > len(filled):
            return False
    if row and any(np.isnan(value) for value in cells.values()):
        return bool(shares)
    # In a few rows of y = 2x, x = 1, 2, 4, 7 is one coincidence, not two.
    return len(shares) > 1 and (len(set(shares)) > 1 or height > 6)


def _finite(field: Field, rows: slice) -> Floats:
    values = field.numbers(rows)
    is_finite = np.isfinite(values)
    return values if is_finite.all() else values[is_finite]


def _near(value: float, values: Floats, statistics: Statistics, tolerance: float) -> bool:
    with np.errstate(all="ignore"):
        return any(abs(statistic(values) - value) <= tolerance * abs(value) for statistic in statistics)
