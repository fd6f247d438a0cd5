"""A column of a table, understood as numbers, labels or dates, with its missing cells found."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from gdrun.arrays import Flags, Floats
from gdrun.data.cells import DATE, MISSING_MARKS, is_number, label_key, tidy
from gdrun.data.numbers import Numbers, parse_numbers
from gdrun.data.options import setting
from gdrun.data.table import Table, in_slices
from gdrun.errors import InputError
from gdrun.spelling import fold

Content = Literal["numbers", "text", "dates", "empty", "nested"]
_SAMPLE = 1000
_MICROSECONDS_A_DAY = 86_400e6


class Field:
    """Works lazily, so that a column which is left out costs little and raises nothing."""

    def __init__(
        self, table: Table, position: int, name: str, missing: Sequence[str | float], decimal: str | None
    ) -> None:
        self.table, self.position, self.name = table, position, name
        # polars reads some column names as patterns.
        self.cells = table.columns[position].alias("cells")
        if self.cells.dtype == pl.Duration:
            self.cells = self.cells.dt.total_microseconds() / 1e6
        self.missing = missing
        self._decimal = decimal
        self.is_unnamed = table.header is not None and not tidy(table.header[position])

    @cached_property
    def text(self) -> pl.Series:
        """The trimmed cells; null where one is missing."""
        return in_slices(self._trimmed, self.cells)

    def _trimmed(self, cells: pl.Series) -> pl.Series:
        written = cells.cast(pl.String, strict=False)
        text = written.str.strip_chars()
        if text.str.len_bytes().sum() == written.str.len_bytes().sum():
            text = written  # so that no copy is held
        own_marks = {fold(str(mark)).removesuffix(".0") for mark in self.missing}
        marks = MISSING_MARKS | own_marks
        # A user's mark may be written with its accents apart.
        longest = max([*map(len, MISSING_MARKS), *(4 * len(mark) for mark in own_marks)])
        short = text.filter(text.str.len_chars() <= longest).unique()
        unread = short.filter(
            short.cast(pl.Float64, strict=False).fill_nan(None).is_null() | short.is_in(marks)
        )
        found = unread.filter(unread.str.normalize("NFKC").str.to_lowercase().is_in(marks))
        return text.set(text.is_in(found.implode()), None) if len(found) else text

    @cached_property
    def content(self) -> Content:
        dtype = self.cells.dtype
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
            return "nested"
        if dtype.is_numeric():
            return "empty" if math.isnan(self.extent[0]) else "numbers"
        filled = self.text.count()
        if filled == 0:
            return "empty"
        sample = self.text.drop_nulls().gather_every(1 + filled // _SAMPLE)
        if dtype.is_temporal() or 2 * sample.str.contains(DATE).sum() > len(sample):
            return "dates"
        # The sample spares a column of plain words the search for numbers.
        if dtype != pl.String or 4 * parse_numbers(sample, self._decimal).values.count() < len(sample):
            return "text"
        return "numbers" if 2 * self._written_numbers.values.count() >= filled else "text"

    @cached_property
    def parsed(self) -> Numbers:
        if self.cells.dtype.is_numeric():
            return Numbers(self.cells, "," if self.position in self.table.comma_columns else ".")
        return Numbers(self._days()) if self.content == "dates" else self._written_numbers

    @cached_property
    def _written_numbers(self) -> Numbers:
        return parse_numbers(self.text, self._decimal)

    def numbers(self, rows: slice = slice(None)) -> Floats:
        """The values, NaN where there is none. It may be the caller's own memory: never write to it."""
        values: Floats = self.parsed.values[rows].cast(pl.Float64).to_numpy()
        return np.where(np.isin(values, self._marks), np.nan, values) if self._marks else values

    @cached_property
    def extent(self) -> tuple[float, float]:
        values = self.numbers()
        return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))

    @property
    def has_words(self) -> bool:
        return not self.cells.dtype.is_numeric() and self.parsed.values.count() < self.text.count()

    def gaps(self) -> Flags:
        return self.text.is_null().to_numpy() if self.content == "text" else np.isnan(self.numbers())

    def labels(self, rows: Flags) -> tuple[str, ...]:
        """The labels on those rows, in sort order, each in its commonest spelling."""
        counts = self.text.filter(rows).drop_nulls().alias("label").value_counts()
        spellings: dict[str, str] = {}
        for label, _ in counts.sort("count", "label", descending=[True, False]).iter_rows():
            spellings.setdefault(label_key(label), tidy(label))
        return tuple(spellings[key] for key in sorted(spellings))

    def codes(self, labels: Sequence[str]) -> pl.Series:
        """Each cell's position in `labels`: null if it is missing, and -1 if it is another label."""
        positions = {label_key(label): at for at, label in enumerate(labels)}
        spellings = self.text.drop_nulls().unique()
        codes = pl.Series([positions.get(label_key(label), -1) for label in spellings], dtype=pl.Int32)
        return self.text.replace_strict(spellings, codes, default=None, return_dtype=pl.Int32)

    def require_numbers(self, escape: str) -> None:
        """Refuse the first cell that is neither missing nor a finite number. `escape` is one more fix."""
        if self.content == "nested":
            raise InputError(f"{self.table.source}: {self.name} holds {self.cells.dtype}, not numbers.")
        if self.has_words:
            raise self._stray((self.parsed.values.is_null() & self.text.is_not_null()).arg_true()[0], escape)
        if (row := self.parsed.ambiguous_row) is not None:
            raise InputError(
                f"{self.place(row)}: the comma in {self.text[row]!r} could be a decimal mark or a thousands "
                f"separator. Add {setting('decimal', ',')} for the first, or {setting('decimal', '.')}."
            )
        if any(map(math.isinf, self.extent)):
            raise self._stray(int(np.argmax(np.isinf(self.numbers()))), escape)

    def place(self, row: int) -> str:
        return f"{self.table.place(row, self.position)}, column {self.name}"

    def mark_as_missing(self, mark: str | float) -> str:
        return setting("missing", [*self.missing, mark])

    @cached_property
    def _marks(self) -> list[float]:
        marks = []
        for mark in self.missing:
            with suppress(ValueError, OverflowError):
                marks.append(float(mark))
        return marks

    def _days(self) -> pl.Series:
        """Days since 1970. Only dates with the year first are read, as the others are ambiguous."""
        day, time = self.text.str.slice(0, 10).str.replace_all("[/.]", "-"), self.text.str.slice(11, 8)
        stamp = day + " " + time + pl.select(pl.lit("00:00:00").str.slice(time.str.len_chars())).to_series()
        moments = stamp.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)
        days = moments.dt.epoch("us") / _MICROSECONDS_A_DAY
        return days.set(~day.str.contains(r"^\d{4}-").fill_null(False), None)

    def _stray(self, row: int, escape: str) -> InputError:
        cell, table = self.text[row], self.table
        others = [str(cells[row]) for cells in table.columns[:50] if cells[row] is not None]
        if table.lines is not None and row > 0 and len(others) > 1 and not any(map(is_number, others)):
            return InputError(
                f"{table.place(row)} has {cell[:60]!r} and no numbers, like a second header. Remove it, or "
                f"read only the table that starts there with {setting('skip_rows', table.line(row) - 1)}, "
                f"or drop such rows with {self.mark_as_missing(cell)}."
            )
        if table.lines is not None and row == 0 and table.header is None:
            escape += f". If this row is the header, add {setting('header', True)}"
        expected = "a date written as 2024-01-31" if self.content == "dates" else "a finite number"
        if self.parsed.unit:
            expected += f" in {self.parsed.unit}"
        return InputError(
            f"{self.place(row)}: {cell[:60]!r} is not {expected}. Correct it, or drop such rows with "
            f"{self.mark_as_missing(cell)}{escape}."
        )


def fields_of(table: Table, missing: Sequence[str | float], decimal: str | None) -> dict[str, Field]:
    if decimal not in (None, ".", ","):
        raise InputError(
            f"data.decimal is a point or a comma, not {decimal!r}. Try {setting('decimal', ',')}."
        )
    names = table.names() if table.height else {}
    if not names:
        raise InputError(f"{table.source} has no rows of data. Add some.")
    return {name: Field(table, at, name, missing, decimal) for at, name in names.items()}
