"""Data that is given as it is: lists in a config, or arrays from Python."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gdrun import spelling
from gdrun.arrays import Floats, Matrix
from gdrun.data.cells import label_finder
from gdrun.data.dataset import Column, Dataset, Label, feature_names, numbered_columns
from gdrun.errors import InputError


def from_arrays(x: Matrix, y: Matrix, classes: bool | None) -> Dataset:
    """`x` holds numbers, in one or two dimensions; `y` holds numbers or text, in one.

    `classes` says whether `y` holds classes; None, that it does if it is text.
    """
    if x.shape[0] != len(y):
        raise InputError(
            f"data.x has {x.shape[0]:,} rows and data.y has {len(y):,}. Give one y for each row of x."
        )
    columns = (Column("x"),) if x.ndim == 1 else numbered_columns(x.shape[1])
    x = x[:, None] if x.ndim == 1 else x
    words = [cell for cell in np.unique(y).tolist() if not _is_number(cell)] if y.dtype.kind == "U" else []
    # A word among numbers is a slip, not a class.
    if classes or (classes is None and words and len(words) == len(np.unique(y))):
        codes, labels = _classes(y)
        return Dataset(x, codes, columns, classes=labels)
    if words:
        loss = "logistic" if len(np.unique(y)) == 2 else "softmax"
        raise InputError(f"data.y holds the text {words[0]!r}. Give numbers, or for classes -s loss={loss}.")
    return Dataset(x, np.ascontiguousarray(y, dtype=np.float64), columns)


def _classes(y: Matrix) -> tuple[Floats, tuple[Label, ...]]:
    """Each row's place among the classes, and those."""
    if y.dtype.kind == "U":
        spellings, which = np.unique(y, return_inverse=True)
        folded = np.array([spelling.fold(each) for each in spellings])
        _, first, codes = np.unique(folded, return_index=True, return_inverse=True)
        return codes[which].astype(np.float64), tuple(spellings[first].tolist())
    values = np.unique(y)
    if np.isnan(values[-1]):
        raise InputError(f"data.y is nan in row {np.isnan(y).argmax() + 1:,}. Remove that row or fill it in.")
    # Labels that are 0 and 1 already need no copy, but −0 would change the digest.
    is_coded = values.tolist() == [0, 1] and not np.signbit(y).any()
    return np.ascontiguousarray(y if is_coded else values.searchsorted(y), np.float64), tuple(values.tolist())


def encode_rows(rows: Sequence[Any], columns: Sequence[Column]) -> Floats:
    """Features for rows that are each a number, a list in column order, or a mapping by column name."""
    names = [column.name for column in columns]
    x = np.empty((len(rows), len(feature_names(columns))))
    for number, row in enumerate(rows):
        cells = cells_of(row, names)
        x[number] = [value for column in columns for value in _encode(cells[column.name], column)]
    return x


def cells_of(row: Any, names: Sequence[str]) -> dict[str, Any]:
    if isinstance(row, Mapping):
        cells = {spelling.match(str(name), names) or str(name): cell for name, cell in row.items()}
        if unknown := [name for name in cells if name not in names]:
            raise InputError(
                f"predict: there is no column {unknown[0]}. {spelling.suggest(unknown[0], names)}"
            )
        values = [cells[name] for name in names if name in cells]
    else:
        values = list(row) if isinstance(row, list | tuple | np.ndarray) else [row]
    if len(values) != len(names):
        raise InputError(
            f"predict: the row {row!r:.100} has {len(values)} of the {len(names)} values needed. "
            f"Write each row as a list of its own: [[{spelling.listing(names, 8)}]]."
        )
    return dict(zip(names, values, strict=True))


def _encode(cell: Any, column: Column) -> list[float]:
    cell = column.fill if cell is None and column.fill is not None else cell
    if not column.labels:
        cell = _as_days(cell)
        if not _is_number(cell):
            raise InputError(f"predict: {column.name} is {cell!r:.100}. Give a number.")
        return [float(cell)]
    if (position := label_finder(column.labels)(str(cell))) < 0:
        raise InputError(
            f"predict: {column.name} was never {cell}. {spelling.suggest(str(cell), column.labels)}"
        )
    return [float(position == at) for at in range(1, len(column.labels))]


def _as_days(cell: Any) -> Any:
    """A date that is written as 2024-01-31 becomes days since 1970, as in a file."""
    if _is_number(cell) or not isinstance(cell, str | datetime.date):
        return cell
    try:
        moment = datetime.datetime.fromisoformat(str(cell))
    except ValueError:
        return cell
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp() / 86_400


def _is_number(cell: Any) -> bool:
    try:
        return not isinstance(cell, bool) and bool(np.isfinite(float(cell)))
    except TypeError, ValueError, OverflowError:
        return False
