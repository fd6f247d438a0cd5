"""A table to a `Dataset`, or to new rows for a stored fit."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gdrun.arrays import Flags, Floats
from gdrun.data.cautions import cautions
from gdrun.data.dataset import MISSING_LABEL, Column, Dataset, Label, Reading, feature_names
from gdrun.data.dates import FIRSTS
from gdrun.data.fields import Field, fields_of, find_field
from gdrun.data.options import Choice, Layout
from gdrun.data.rows import held_out
from gdrun.data.selection import select
from gdrun.data.table import Table
from gdrun.errors import InputError
from gdrun.limits import require_memory
from gdrun.spelling import listing, suggest

# The matrix is filled this many rows at a time, so that they stay in the cache from column to column.
_SLAB_ROWS = 2**15


# A cell near the largest number is refused later, by its name, and must not make NumPy complain first.
@np.errstate(over="ignore", invalid="ignore")
def to_dataset(table: Table, layout: Layout, choice: Choice) -> Dataset:
    selection = select(fields_of(table, layout, choice), choice)
    target, rows = selection.target, selection.rows
    training = _training_rows(rows, choice) if choice.fill else None
    columns = {field: _column(field, rows, training) for field in selection.features}
    if twice := [name for name, times in Counter(feature_names([*columns.values()])).items() if times > 1]:
        raise InputError(f"{table.source}: two features have the name {twice[0]!r}. Rename a column.")
    y, classes = target_values(target, rows, choice)
    settled: dict[str, Any] = {"target": target.name, "features": [field.name for field in columns]}
    orders = {field.dates.order for field in (*columns, target) if field.content == "dates"} - {None}
    if len(orders) == 1 and not layout.dates:
        settled["dates"] = orders.pop()
    reading = table.reading + Reading(
        notes=tuple(_notes([*columns, target], rows, choice)),
        warnings=tuple(cautions(selection, choice, y)),
        settled=settled | table.reading.settled,
        dropped_rows=table.height - len(y),
        ignored={field.name: why for field, why in selection.ignored.items()},
    )
    return Dataset(_matrix(columns, rows), y, tuple(columns.values()), target.name, classes, reading)


def to_new_rows(table: Table, columns: Sequence[Column], layout: Layout, choice: Choice) -> Floats:
    """The features of every row of `table`; NaN where a row has a missing cell that the fit does not fill."""
    fields = fields_of(table, layout, choice)
    matched = {
        find_field(fields, column.name, "A feature of the fit is absent"): column for column in columns
    }
    if len(matched) < len(columns):
        raise InputError(f"{table.source} needs the columns {listing([c.name for c in columns])}.")
    for field, column in matched.items():
        field.require_values()
        if not column.labels or field.content == "nested":
            field.require_numbers()
        elif len(unseen := (field.codes(column.labels) < 0).arg_true()):
            label = field.text[unseen[0]]
            raise InputError(
                f"{field.place(unseen[0])}: the fit has never seen the label {label!r}. "
                f"{suggest(label, column.labels)}"
            )
    x = _matrix(matched, np.ones(table.height, bool))
    x[np.isnan(x).any(axis=1)] = np.nan
    return x


def target_values(field: Field, rows: Flags, choice: Choice) -> tuple[Floats, tuple[Label, ...] | None]:
    """The numbers, or else each row's place among the classes, and those."""
    if field.content != "text":
        if not choice.classes:
            return field.numbers()[rows], None
        distinct, codes = np.unique(field.numbers()[rows], return_inverse=True)
        return codes.astype(np.float64), tuple(distinct.tolist())
    labels = field.labels(rows)
    if choice.classes is False:
        fix = "To classify them add -s loss=logistic, or name" if len(labels) == 2 else "Name"
        raise InputError(
            f"{field.table.source}: the target {field.name} holds text with {len(labels):,} values "
            f"({listing([label[:30] for label in labels], 5)}), not numbers. {fix} another in data.target."
        )
    return field.codes(labels).filter(rows).to_numpy().astype(np.float64), labels


def _training_rows(rows: Flags, choice: Choice) -> Flags:
    training, (share, seed) = rows.copy(), choice.held_out
    if share:
        training[rows] = ~held_out(int(np.count_nonzero(rows)), share, seed)
    return training


def _column(field: Field, rows: Flags, training: Flags | None) -> Column:
    """Given `training` rows, missing numbers are filled from those."""
    if field.content == "text":
        labels = field.labels(rows)
        if len(labels) == 1:
            raise InputError(
                f"{field.table.source}: {field.name} holds only the label {labels[0]!r}, which makes no "
                "feature. Take it out of data.features."
            )
        return Column(field.name, labels, MISSING_LABEL if MISSING_LABEL in labels else None)
    if training is None:
        return Column(field.name)
    known = field.numbers()[training & ~field.gaps()]
    if not len(known):
        raise InputError(
            f"{field.table.source}: {field.name} has no number in any training row, so no median to fill "
            "with. Take it out of data.features."
        )
    return Column(field.name, fill=float(np.median(known)))


def _notes(fields: Sequence[Field], rows: Flags, choice: Choice) -> Iterator[str]:
    numeric = [field for field in fields if field.content == "numbers"]
    if commas := [field.name for field in numeric if field.written.decimal == ","]:
        yield f"decimal commas in {listing(commas, 5)}"
    if units := [f"{field.name} in {field.written.unit}" for field in numeric if field.written.unit]:
        yield listing(units, 5)
    for field in fields:
        if field.content == "dates":
            order = f", read {FIRSTS[field.dates.order]} first" if field.dates.order else ""
            yield f"{field.name} as {field.dates.unit}{order}"
    gaps = {field.name: np.count_nonzero(field.gaps() & rows) for field in fields if choice.fill}
    if filled := [f"{count:,} in {name}" for name, count in gaps.items() if count]:
        yield f"missing cells filled: {listing(filled, 5)}"


def _matrix(columns: Mapping[Field, Column], rows: Flags) -> Floats:
    """The C-ordered features of `rows`, filled a slab at a time so that no other copy is made."""
    height, width = int(np.count_nonzero(rows)), len(feature_names([*columns.values()]))
    require_matrix(height, width)
    codes = {field: field.codes(column.labels) for field, column in columns.items() if column.labels}

    def features(part: slice) -> Iterator[Floats]:
        for field, column in columns.items():
            if column.labels:
                positions = codes[field][part].to_numpy()
                for label in range(1, len(column.labels)):
                    yield np.where(np.isnan(positions), np.nan, positions == label)
            else:
                values = field.numbers(part)
                yield values if column.fill is None else np.where(np.isnan(values), column.fill, values)

    x, done = np.empty((height, width)), 0
    for start in range(0, len(rows), _SLAB_ROWS):
        part = slice(start, start + _SLAB_ROWS)
        slab = x[done : done + np.count_nonzero(rows[part])]
        done += len(slab)
        for at, values in enumerate(features(part)):
            slab[:, at] = values if len(values) == len(slab) else values[rows[part]]
    return x


def require_matrix(height: int, width: int) -> None:
    what = f"A matrix of {height:,} rows and {width:,} features"
    require_memory(8 * height * width, what, "Use fewer rows, or name fewer columns in data.features.")
