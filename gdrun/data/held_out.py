"""`data.validation: FILE`: rows from another file, encoded just as the training rows are."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from gdrun.arrays import Floats
from gdrun.data.dataset import Dataset, Reading
from gdrun.data.features import to_new_rows
from gdrun.data.fields import Field, fields_of, find_field
from gdrun.data.options import Choice, Layout
from gdrun.data.reader import read_new_table
from gdrun.data.sparse import SparseTable
from gdrun.data.totals import rows_without_totals
from gdrun.errors import InputError
from gdrun.spelling import listing, match

# From where a message offers a key that describes data.file alone, to the end of its sentence.
_OFFER = re.compile(
    r"(?:, or |(?<=\. ))(?:(?!, or |\. ).)*"
    r"data\.(?:separator|skip_rows|max_rows|header|names|encoding|sheet)\b.*"
)


def with_held_out(dataset: Dataset, path: Path, layout: Layout, choice: Choice) -> Dataset:
    """`layout` and `choice` are the training rows'. What they say of cells applies, and no more."""
    settled, used = dataset.reading.settled, [*(column.name for column in dataset.columns), dataset.target]
    own_layout = Layout(decimal=layout.decimal, dates=layout.dates or settled.get("dates"))
    own_choice = Choice(
        dataset.target,
        tuple(settled.get("features", ())),
        missing=choice.missing,
        labels=tuple(name for name in choice.labels if match(name, used)),
    )
    try:
        x, y, warnings = _read(dataset, path, own_layout, own_choice, layout.names or ())
    except InputError as error:
        raise InputError(f"data.validation: {_without_offer(str(error))}") from None
    rows = ~(np.isnan(y) | np.isnan(x.sum(axis=1)))
    if not rows.any():
        raise InputError(f"data.validation: every row of {path} misses a cell. Fill them in.")
    if dropped := np.count_nonzero(~rows):
        warnings.append(f"{dropped:,} of {len(rows):,} rows were dropped for missing cells.")
        x, y = x[rows], y[rows]
    told = Reading(
        [f"rows held out from {path.name}"], [f"{path.name}: {_without_offer(each)}" for each in warnings]
    )
    held = replace(dataset, x=x, y=y, reading=Reading())
    return replace(dataset, held_out=held, reading=dataset.reading + told)


def _read(
    dataset: Dataset, path: Path, layout: Layout, choice: Choice, names: tuple[str, ...]
) -> tuple[Floats, Floats, list[str]]:
    """The features and the targets, with NaN where a cell is missing; and the warnings."""
    table = read_new_table(path, dataset.columns, layout, choice, names)
    if isinstance(table, SparseTable):
        [target] = fields_of(table.targets, layout, Choice()).values()
        return table.to_new_rows([it.name for it in dataset.columns]), _targets(target, dataset), []
    fields = fields_of(table, layout, choice)
    y = _targets(find_field(fields, dataset.target, "The target is absent"), dataset)
    x, samples = to_new_rows(table, dataset.columns, layout, choice), rows_without_totals(fields.values())
    return x, np.where(samples, y, np.nan), list(table.reading.warnings)


def _targets(field: Field, dataset: Dataset) -> Floats:
    field.require_values()
    classes = dataset.classes
    if classes and isinstance(classes[0], str):
        codes = field.codes(list(map(str, classes))).to_numpy().astype(np.float64)
    else:
        field.require_numbers()
        values = field.numbers()
        if classes is None:
            return values
        codes = np.where(np.isin(values, classes), np.searchsorted(classes, values), -1.0)
        codes[np.isnan(values)] = np.nan
    if len(unseen := np.flatnonzero(codes < 0)):
        label, known = field.text[int(unseen[0])], [str(each).removesuffix(".0") for each in classes]
        raise InputError(
            f"{field.place(int(unseen[0]))}: the training rows have no class {label!r}, only "
            f"{listing(known, 8)}. Correct it, or remove such rows."
        )
    return codes


def _without_offer(message: str) -> str:
    cut = _OFFER.sub("", message).rstrip(". ")
    return message if cut == message.rstrip(". ") else f"{cut}. Save the rows held out as a plain table."
