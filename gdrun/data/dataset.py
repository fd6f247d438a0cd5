"""Rows ready to fit, and a record of how they were read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

from gdrun.arrays import Floats, Matrix
from gdrun.data.products import product_names, with_products

Label = str | float
# What `data.fill` makes of a missing label.
MISSING_LABEL = "(missing)"
# Squares of larger numbers overflow.
LARGEST = 1e150


@dataclass(frozen=True)
class Column:
    """An input column. One with labels becomes a 0/1 feature for each label but the first."""

    name: str
    labels: tuple[str, ...] = ()
    # What stands in for a missing cell: a number, or `MISSING_LABEL`.
    fill: Label | None = None
    # What is taken off it in products.
    centre: float = 0.0

    @property
    def factor(self) -> str:
        return f"{self.name}{-self.centre:+.15g}" if self.centre else self.name

    @property
    def features(self) -> list[str]:
        return [f"{self.name}={label}" for label in self.labels[1:]] if self.labels[1:] else [self.name]


def feature_names(columns: Sequence[Column], degree: int = 1) -> tuple[str, ...]:
    factors = [column.factor for column in columns if not column.labels] if degree > 1 else []
    return (*(name for column in columns for name in column.features), *product_names(factors, degree))


def expand(raw: Matrix, columns: Sequence[Column], degree: int) -> Matrix:
    """Rows of the columns' own features, and after them the products of those that are numbers."""
    if degree == 1:
        return raw
    ends = accumulate(len(column.features) for column in columns)
    factors = [end - 1 for end, column in zip(ends, columns, strict=True) if not column.labels]
    return with_products(raw, factors, [column.centre for column in columns if not column.labels], degree)


@lru_cache(maxsize=4)
def numbered_columns(width: int) -> tuple[Column, ...]:
    return tuple(Column(f"x{j + 1}") for j in range(width))


@dataclass(frozen=True)
class Reading:
    """What was decided while a table was read."""

    # Short lines on the layout, such as "semicolons between cells, decimal commas".
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    # The `data` keys, as plain values, that make a replay decide the same.
    settled: dict[str, Any] = field(default_factory=dict)
    dropped_rows: int = 0
    # Column name -> why it was left out.
    ignored: dict[str, str] = field(default_factory=dict)

    def __add__(self, later: Reading) -> Reading:
        return Reading(
            (*self.notes, *later.notes),
            (*self.warnings, *later.warnings),
            self.settled | later.settled,
            self.dropped_rows + later.dropped_rows,
            self.ignored | later.ignored,
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite features `x` (one row per sample, in any memory layout) and targets `y`."""

    x: Matrix
    y: Floats
    columns: tuple[Column, ...]
    target: str = "y"
    # The values that 0, 1, … stand for in `y`, when the target is a class.
    classes: tuple[Label, ...] | None = None
    reading: Reading = field(default_factory=Reading)
    # Above 1, products follow the columns' own features in `x`.
    degree: int = 1
    # The rows of a validation file.
    held_out: Dataset | None = None

    @cached_property
    def features(self) -> tuple[str, ...]:
        return feature_names(self.columns, self.degree)

    @property
    def raw(self) -> Matrix:
        """`x` without the products."""
        return self.x if self.degree == 1 else self.x[:, : len(feature_names(self.columns))]

    def expand(self, raw: Matrix) -> Matrix:
        """From rows like those of `raw` to rows like those of `x`."""
        return expand(raw, self.columns, self.degree)
