"""Warnings about data that can be fitted, but perhaps not as the user means it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from gdrun.arrays import Flags, Floats
from gdrun.data.cells import label_key, tidy
from gdrun.data.dates import parse_dates
from gdrun.data.fields import Field, repeats
from gdrun.data.numbers import parse_numbers
from gdrun.data.options import Choice, setting
from gdrun.data.selection import (
    CODES,
    CONSTANT,
    DATES,
    FREE_TEXT,
    MANY_LABELS,
    MOSTLY_EMPTY,
    Selection,
    adding,
    looks_like_id,
)
from gdrun.spelling import listing

_DROPPED_SHARE = 0.1
# A longer list of columns is no option that anyone would paste.
_MOST_NAMES = 15


def cautions(selection: Selection, choice: Choice, y: Floats) -> Iterator[str]:
    target, rows = selection.target, selection.rows
    numeric = [field for field in (*selection.features, target) if field.content == "numbers"]
    if selection.is_target_guessed:
        yield (
            f"No target was given, so the last usable column, {target.name}, is the target. "
            "Pick another with -s data.target=NAME."
        )
    if not choice.classes and target in numeric and target.extent == (0, 1) and np.all((y == 0) | (y == 1)):
        yield f"The target {target.name} holds only 0 and 1. To classify, add -s loss=logistic."
    if len(rows) - len(y) > _DROPPED_SHARE * len(rows):
        yield from _dropped_rows(selection, choice)
    yield from _undeclared_marks(numeric, rows)
    yield from _lone_points(numeric)
    yield from _numbers_as_labels(selection.features, choice)
    yield from _doubtful_spellings(selection, choice)
    if choice.features is None:
        yield from _left_out(selection, choice)
        for field in selection.features:
            if field.content == "numbers" and looks_like_id(field) and _is_serial(field.numbers()[rows]):
                fix = adding("exclude", choice.exclude, field)
                yield f"The feature {field.name} looks like an id. Leave it out with {fix}."


def _dropped_rows(selection: Selection, choice: Choice) -> Iterator[str]:
    features, rows = () if choice.fill else selection.features, selection.rows
    gaps = {field: np.count_nonzero(field.gaps()) for field in (selection.target, *features)}
    worst, fix = max(gaps, key=gaps.__getitem__), "fill them in"
    if worst is not selection.target:
        fix = f"add {setting('fill', 'median')}"
        fix += f", or {adding('exclude', choice.exclude, worst)}" * (len(features) > 1)
    if gaps[worst]:
        yield (
            f"{np.count_nonzero(~rows):,} of {len(rows):,} rows were dropped for missing cells, "
            f"{gaps[worst]:,} of them in {worst.name}. To keep those, {fix}."
        )


def _left_out(selection: Selection, choice: Choice) -> Iterator[str]:
    """Names, counters and true constants cannot bear on a fit. Any other column may."""
    ignored = selection.ignored

    def told(fields: Sequence[Field]) -> str:
        return f"Left out: {listing([f'{field.name} ({ignored[field]})' for field in fields], 8)}."

    if labels := [field for field, why in ignored.items() if why == MANY_LABELS]:
        fix = adding("labels", choice.labels, *labels)
        yield f"{told(labels)} To make a feature of each value, add {fix}."
    if sparse := [field for field, why in ignored.items() if why in (MOSTLY_EMPTY, DATES)]:
        yield f"{told(sparse)} To use such columns, {_way_to_use(sparse, selection)}."
    if marked := [field for field, why in ignored.items() if why == CONSTANT and field.gaps().any()]:
        yield f"{told(marked)} Some cells there are empty: if that means no, or 0, write it in."
    if nested := [field for field, why in ignored.items() if why == "nested"]:
        yield f"{told(nested)} To use the numbers in them, give each a column of its own."
    if figures := [
        field for field, why in ignored.items() if why == CODES or (why == FREE_TEXT and _has_figures(field))
    ]:
        yield f"{told(figures)} If they are amounts, write each as a number, in one unit."


def _way_to_use(fields: Sequence[Field], selection: Selection) -> str:
    """An option to paste, where it is short and needs no other."""
    dates = (parse_dates(field.sample, None) for field in fields if field.content == "dates")
    is_plain = all(each.ambiguous_row is None and not each.values.has_nulls() for each in dates)
    if not is_plain or len(selection.features) + len(fields) > _MOST_NAMES:
        return "list them with the others in data.features"
    fill = f" {setting('fill', 'median')}" * any(selection.ignored[field] == MOSTLY_EMPTY for field in fields)
    return f"add {adding('features', (), *selection.features, *fields)}{fill}"


def _has_figures(field: Field) -> bool:
    return bool(2 * field.sample.str.contains(r"^\W{0,3}\d").sum() >= len(field.sample))


def _numbers_as_labels(fields: Sequence[Field], choice: Choice) -> Iterator[str]:
    for field in fields:
        may_be_numbers = field.content == "text" and field.cells.dtype == pl.String and not field.is_declared
        if may_be_numbers and parse_numbers(field.sample.unique(), None).values.count() > 1:
            yield (
                f"{field.name} holds both numbers and words, and was read as labels. If that is right, "
                f"say so with {adding('labels', choice.labels, field)}; "
                "if the words stand for no value, list them in data.missing."
            )


def _doubtful_spellings(selection: Selection, choice: Choice) -> Iterator[str]:
    """Aa may not be AA, and 1A may be no current."""
    constant = [field for field, why in selection.ignored.items() if why == CONSTANT]
    for field in (*selection.features, selection.target, *constant):
        if field.is_declared or field.content not in ("text", "numbers") or field.cells.dtype.is_numeric():
            continue
        fix = adding("labels", choice.labels, field)
        if field.content == "text":
            typed = {tidy(cell) for cell in field.spellings if label_key(cell) not in ("true", "false")}
            if len(set(map(label_key, typed))) < len(typed):
                yield f"In {field.name}, labels spelled alike were merged. To keep them apart, add {fix}."
        elif field.sample.str.contains(r"^\d\d?[A-Z]$").all() and repeats(field.sample):
            yield f"{field.name} was read as numbers in {field.written.unit}. If it holds labels, add {fix}."


def _is_serial(values: Floats) -> bool:
    return bool(np.all(values == np.round(values))) and len(np.unique(values)) == len(values)


def _undeclared_marks(fields: Sequence[Field], rows: Flags) -> Iterator[str]:
    suspects: dict[float, list[str]] = defaultdict(list)
    for field in fields:
        values = field.numbers() if rows.all() else field.numbers()[rows]
        for extreme in set(field.extent):
            if _stands_apart(extreme, values):
                suspects[extreme].append(field.name)
    for mark, names in suspects.items():
        yield (
            f"{mark:.15g} lies far from the other values of {listing(names)}. "
            f"If it marks missing cells, add {fields[0].mark_as_missing(mark)}."
        )


def _stands_apart(extreme: float, values: Floats) -> bool:
    is_extreme = values == extreme
    is_nines = re.fullmatch(r"-?99+(\.9+)?", f"{extreme:.15g}") is not None
    if extreme % 1 and not is_nines:
        return False
    if not (1 if is_nines else 2) <= np.count_nonzero(is_extreme) <= len(values) - 3:
        return False
    rest = values[~is_extreme]
    low, high = float(np.fmin.reduce(rest)), float(np.fmax.reduce(rest))
    gap = max(low - extreme, extreme - high)
    # A large negative among values that are never negative stands out at a smaller distance.
    return high > low and gap > (high - low) * (0.1 if extreme <= -9 and low >= 0 else 1.5)


def _lone_points(fields: Sequence[Field]) -> Iterator[str]:
    """Among decimal commas or before a €, 1.250 was read as a fraction but may be a thousand and more."""
    has_commas = any(field.written.decimal == "," for field in fields)
    for field in fields:
        if field.written.decimal == "." and (has_commas or field.written.unit in ("€", "EUR")):
            thousandths = field.numbers() * 1000
            # Cents are no sign of thousands, and neither is a fourth decimal.
            has_three = np.any(np.round(thousandths) % (1000 if has_commas else 10) > 0)
            has_four = np.any(np.abs(thousandths - np.round(thousandths)) > 1e-6)
            if max(map(abs, field.extent)) < 1000 and has_three and not has_four:
                yield (
                    f"{'Other columns have decimal commas, but the' if has_commas else 'The'} points in "
                    f"{field.name} were read as decimal marks. "
                    f"If they separate thousands, add {setting('decimal', ',')}."
                )
