"""Warnings about data that can be fitted, but perhaps not as the user means it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gdrun.arrays import Flags, Floats
from gdrun.data.fields import Field
from gdrun.data.options import Choice, setting
from gdrun.data.selection import Selection, looks_like_id
from gdrun.spelling import listing

_DROPPED_SHARE = 0.1


def cautions(
    selection: Selection, choice: Choice, y: Floats, rows: Flags, gaps: Mapping[Field, int]
) -> Iterator[str]:
    """`rows` are those kept, and `gaps` counts the missing cells of each column used."""
    target = selection.target
    numeric = [field for field in (*selection.features, target) if field.content == "numbers"]
    if selection.is_target_guessed:
        yield (
            f"No target was given, so the last usable column, {target.name}, is the target. "
            "Pick another with -s data.target=NAME."
        )
    if not choice.two_classes and target.extent == (0, 1) and np.all((y == 0) | (y == 1)):
        yield f"The target {target.name} holds only 0 and 1. To classify, add -s loss=logistic."
    if len(rows) - len(y) > _DROPPED_SHARE * len(rows) and any(gaps.values()):
        worst = max(gaps, key=gaps.__getitem__)
        fix = "fill them in" if worst is target else f"add {excluding(worst, choice)}"
        yield (
            f"{len(rows) - len(y):,} of {len(rows):,} rows were dropped for missing cells, "
            f"{gaps[worst]:,} of them in {worst.name}. To keep those, {fix}."
        )
    yield from _undeclared_marks(numeric, rows)
    yield from _lone_points(numeric)
    for field in selection.features if choice.features is None else ():
        if field.content == "numbers" and looks_like_id(field) and _is_serial(field.numbers()[rows]):
            yield f"The feature {field.name} looks like an id. Leave it out with {excluding(field, choice)}."


def excluding(field: Field, choice: Choice) -> str:
    return setting("exclude", [*choice.exclude, field.name])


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
    low, high = float(rest.min()), float(rest.max())
    gap = max(low - extreme, extreme - high)
    # A large negative among values that are never negative stands out at a smaller distance.
    return high > low and gap > (high - low) * (0.1 if extreme <= -9 and low >= 0 else 1.5)


def _lone_points(fields: Sequence[Field]) -> Iterator[str]:
    """Among decimal commas or before a €, 1.250 was read as a fraction but may be a thousand and more."""
    has_commas = any(field.parsed.decimal == "," for field in fields)
    for field in fields:
        if field.parsed.decimal == "." and (has_commas or field.parsed.unit in ("€", "EUR")):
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
