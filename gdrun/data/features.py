"""A table to a `Dataset`, or to new rows for a stored fit."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from gdrun.arrays import Flags, Floats
from gdrun.data.cautions import cautions, excluding
from gdrun.data.dataset import Column, Dataset, Label, Reading, feature_names
from gdrun.data.fields import Field, fields_of
from gdrun.data.options import Choice, setting
from gdrun.data.selection import CONSTANT, Selection, explained, find_field, select_columns
from gdrun.data.table import Table
from gdrun.data.totals import rows_without_totals
from gdrun.errors import InputError
from gdrun.limits import require_memory
from gdrun.spelling import listing, suggest

# The matrix is filled this many rows at a time, so that they stay in the cache from column to column.
_SLAB_ROWS = 2**15


def to_dataset(table: Table, choice: Choice, decimal: str | None) -> Dataset:
    fields = fields_of(table, choice.missing, decimal)
    samples = rows_without_totals(fields.values())
    selection = select_columns(fields, choice, samples)
    target = selection.target
    for field in (*selection.features, target):
        if field.content != "text":
            escape = "" if field is target else f", or leave the column out with {excluding(field, choice)}"
            field.require_numbers(escape)
    rows, gaps = _complete_rows(selection, samples, choice)
    if choice.features is None and not rows.all():
        selection = _without_constants(selection, rows)
        rows, gaps = _complete_rows(selection, samples, choice)
    if choice.features is None and not selection.features:
        raise InputError(
            f"{table.source} has no column to predict {target.name} from."
            f"{explained(selection.ignored)} Name some with -s 'data.features=[NAME]'; "
            f"if the cells are split wrongly, add, say, {setting('separator', ';')}."
        )
    columns = {field: _column(field, rows) for field in selection.features}
    if twice := [name for name, times in Counter(feature_names(columns.values())).items() if times > 1]:
        raise InputError(f"{table.source}: two features have the name {twice[0]!r}. Rename a column.")
    y, classes = _target_values(target, rows, choice)
    settled = {"target": target.name, "features": [field.name for field in columns]}
    reading = Reading(
        dropped_rows=table.height - len(y),
        ignored=selection.ignored,
        notes=(*table.reading.notes, *_number_notes([*columns, target])),
        warnings=(*table.reading.warnings, *cautions(selection, choice, y, rows, gaps)),
        settled=table.reading.settled | settled | ({"decimal": decimal} if decimal else {}),
    )
    return Dataset(_matrix(columns, rows), y, tuple(columns.values()), target.name, classes, reading)


def to_new_rows(
    table: Table, columns: Sequence[Column], missing: Sequence[str | float], decimal: str | None
) -> Floats:
    """The features of every row of `table`; NaN where a row has a missing cell."""
    fields = fields_of(table, missing, decimal)
    matched = {
        find_field(fields, column.name, "A feature of the fit is absent"): column for column in columns
    }
    if len(matched) < len(columns):
        raise InputError(f"{table.source} needs the columns {listing([c.name for c in columns])}.")
    for field, column in matched.items():
        if not column.labels or field.content == "nested":
            field.require_numbers("")
        elif len(unseen := (field.codes(column.labels) < 0).arg_true()):
            label = field.text[unseen[0]]
            raise InputError(
                f"{field.place(unseen[0])}: the fit has never seen the label {label!r}. "
                f"{suggest(label, column.labels)}"
            )
    x = _matrix(matched, np.ones(table.height, bool))
    x[np.isnan(x).any(axis=1)] = np.nan
    return x


def _complete_rows(selection: Selection, samples: Flags, choice: Choice) -> tuple[Flags, dict[Field, int]]:
    """The rows without a missing cell in any column used, and how many each column misses."""
    rows, counts = samples.copy(), {}
    for field in (selection.target, *selection.features):
        gaps = field.gaps()
        counts[field] = int(np.count_nonzero(gaps))
        rows &= ~gaps
    if not rows.any():
        worst = max(counts, key=counts.__getitem__)
        fix = "pick another data.target" if worst is selection.target else f"add {excluding(worst, choice)}"
        raise InputError(
            f"{worst.table.source}: every row has a missing cell, and {worst.name} misses "
            f"{counts[worst]:,} of {len(rows):,}. Fill them in, or {fix}."
        )
    return rows, counts


def _without_constants(selection: Selection, rows: Flags) -> Selection:
    """Leave out the features that varied only on dropped rows."""

    def varies(field: Field) -> bool:
        if field.content == "text":
            return len(field.labels(rows)) > 1
        values = field.numbers()[rows]
        return len(values) == 1 or bool(values.min() < values.max())

    constant = {field.name: CONSTANT for field in selection.features if not varies(field)}
    features = [field for field in selection.features if field.name not in constant]
    return replace(selection, features=features, ignored=selection.ignored | constant)


def _column(field: Field, rows: Flags) -> Column:
    labels = field.labels(rows) if field.content == "text" else ()
    if len(labels) == 1:
        raise InputError(
            f"{field.table.source}: {field.name} holds only the label {labels[0]!r}, which makes no "
            "feature. Take it out of data.features."
        )
    return Column(field.name, labels)


def _target_values(field: Field, rows: Flags, choice: Choice) -> tuple[Floats, tuple[Label, Label] | None]:
    if field.content != "text" and not choice.two_classes:
        return field.numbers()[rows], None
    values: Sequence[Label]
    if field.content == "text":
        values = labels = field.labels(rows)
        y = field.codes(labels).filter(rows).to_numpy()
    else:
        distinct, y = np.unique(field.numbers()[rows], return_inverse=True)
        values = distinct.tolist()
    if choice.two_classes and len(values) == 2:
        return y.astype(np.float64), (values[0], values[1])
    held = f"{len(values):,} values ({listing([str(value)[:30] for value in values], 5)})"
    if choice.two_classes:
        problem = f"holds {held}, and loss: logistic needs two. Pick"
    elif len(values) == 2:
        problem = f"holds text with {held}. To classify them add -s loss=logistic, or pick"
    else:
        problem = f"holds text with {held}, not numbers. Pick"
    raise InputError(
        f"{field.table.source}: the target {field.name} {problem} another with -s data.target=NAME."
    )


def _number_notes(fields: Sequence[Field]) -> Iterator[str]:
    numeric = [field for field in fields if field.content == "numbers"]
    if commas := [field.name for field in numeric if field.parsed.decimal == ","]:
        yield f"decimal commas in {listing(commas, 5)}"
    if units := [f"{field.name} in {field.parsed.unit}" for field in numeric if field.parsed.unit]:
        yield listing(units, 5)
    if dates := [field.name for field in fields if field.content == "dates"]:
        yield f"{listing(dates, 5)} as days since 1970"


def _matrix(columns: Mapping[Field, Column], rows: Flags) -> Floats:
    """The C-ordered features of `rows`, filled a slab at a time so that no other copy is made."""
    height, width = int(np.count_nonzero(rows)), len(feature_names(columns.values()))
    what = f"A matrix of {height:,} rows and {width:,} features"
    require_memory(8 * height * width, what, "Use fewer rows, or name fewer columns in data.features.")
    codes = {field: field.codes(column.labels) for field, column in columns.items() if column.labels}

    def features(part: slice) -> Iterator[Floats]:
        for field, column in columns.items():
            if column.labels:
                positions = codes[field][part].to_numpy()
                for label in range(1, len(column.labels)):
                    yield np.where(np.isnan(positions), np.nan, positions == label)
            else:
                yield field.numbers(part)

    x, done = np.empty((height, width)), 0
    for start in range(0, len(rows), _SLAB_ROWS):
        part = slice(start, start + _SLAB_ROWS)
        slab = x[done : done + np.count_nonzero(rows[part])]
        done += len(slab)
        for at, values in enumerate(features(part)):
            slab[:, at] = values if len(values) == len(slab) else values[rows[part]]
    return x
