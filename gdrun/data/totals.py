"""Finds rows that sum up the others, which would wreck a fit."""

from collections.abc import Collection

import numpy as np
import polars as pl

from gdrun.arrays import Flags, Floats
from gdrun.data.fields import Field
from gdrun.errors import InputError
from gdrun.spelling import fold

_TOTAL = (
    r"(?:grand |sub-? ?)?total[se]?|sum|summe|gesamt(?:summe)?|insgesamt|totaal|somme|suma|summa|razem|toplam"
    r"|итого|всего|[合总總小共] *[计計]|총계|합계"
)
_AVERAGE = r"mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|平均值?|均值"
_FOOT_ROWS = 3


def rows_without_totals(fields: Collection[Field]) -> Flags:
    """Refuse a total row, unless `data.missing` names its label: then it is not among the rows returned."""
    table = next(iter(fields)).table
    keep = np.ones(table.height, bool)
    for field in fields:
        for row, label in _labelled_totals(field, fields):
            if fold(label) not in {fold(str(mark)) for mark in field.missing}:
                raise InputError(
                    f"{table.origin.place(row)} is a total row ({label!r}), not a sample. "
                    f"Remove it, or drop it with {field.mark_as_missing(label)}."
                )
            keep[row] = False
    # Programs write typed files and frames; totals without a label are made in spreadsheets.
    if table.origin.lines is not None and keep[-1] and _ends_in_sums(fields):
        raise InputError(
            f"{table.origin.place(table.height - 1)} holds the sums of the rows above, so it looks like a "
            "total row. Remove it, or move it up if it is a sample."
        )
    return keep


def _labelled_totals(field: Field, fields: Collection[Field]) -> list[tuple[int, str]]:
    if field.cells.dtype not in (pl.String, pl.Categorical):
        return []
    cells = field.cells.cast(pl.String)
    rows = set(cells.str.contains(rf"(?i)^\s*(?:{_TOTAL})\s*[:：.]?\s*$").arg_true())
    # "Total" on many rows may be a label like "partial", unless the first of them adds up.
    if len(rows) > 2 and not _sums_up(min(rows), min(rows), fields):
        return []
    # At the foot, words that are everyday labels elsewhere count too, if the numbers agree with them.
    foot = cells.tail(_FOOT_ROWS)
    for at in foot.str.contains(rf"(?i)\b(?:{_TOTAL}|{_AVERAGE}|all|overall)\b").arg_true():
        row = len(cells) - len(foot) + at
        if (cells == cells[row]).sum() == 1 and _sums_up(row, min(rows | {row}), fields):
            rows.add(row)
    return [(row, cells[row].strip()) for row in sorted(rows)]


def _sums_up(row: int, end: int, fields: Collection[Field]) -> bool:
    """Whether most numbers on `row` are about the sum or the mean of those above `end`."""
    agree = []
    for field in fields:
        if field.kind == "numbers" and np.isfinite(value := field.numbers()[row]):
            above = _finite(field, end)
            agree.append(len(above) > 1 and _near(value, above, (1, len(above)), 0.02))
    return 2 * sum(agree) > len(agree)


def _ends_in_sums(fields: Collection[Field]) -> bool:
    height = next(iter(fields)).table.height
    numeric = [field for field in fields if field.kind == "numbers"]
    last = {field: field.numbers(slice(-1, None))[0] for field in numeric}
    filled = [field for field in numeric if np.isfinite(last[field]) and last[field] != 0]
    shares, misses = [], 0
    for field in filled:
        above = _finite(field, height - 1)
        if np.count_nonzero(above) > 2 and _near(last[field], above, (1,), 1e-4):
            shares.append(round(float(above[0]) / float(last[field]), 9))
        elif 2 * (misses := misses + 1) > len(filled):
            return False
    if any(np.isnan(value) for value in last.values()):
        return bool(shares)
    # In a few rows of y = 2x, x = 1, 2, 4, 7 is one coincidence, not two.
    return len(shares) > 1 and (len(set(shares)) > 1 or height > 6)


def _finite(field: Field, end: int) -> Floats:
    values = field.numbers(slice(end))
    is_finite = np.isfinite(values)
    return values if is_finite.all() else values[is_finite]


def _near(value: float, values: Floats, divisors: tuple[int, ...], tolerance: float) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.any(np.abs(values.sum() / np.array(divisors) - value) <= tolerance * abs(value)))
