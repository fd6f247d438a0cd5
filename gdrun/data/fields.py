"""What a column is: numbers, labels or dates, and which of its cells are missing."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from gdrun.arrays import Flags, Floats
from gdrun.data.cells import COMMENT_SIGN, DATE, MISSING_MARKS, is_unit, label_finder, label_key, tidy
from gdrun.data.dataset import MISSING_LABEL
from gdrun.data.dates import FIRSTS, Dates, parse_dates, typed_dates
from gdrun.data.numbers import Numbers, leads_as_stray_sign, parse_numbers
from gdrun.data.options import Choice, Layout, setting
from gdrun.data.table import Table, in_slices
from gdrun.data.typed import MIXED, as_written
from gdrun.errors import InputError
from gdrun.spelling import fold, match, suggest

Content = Literal["numbers", "text", "dates", "empty", "nested"]
MOST_LABELS = 20
_SAMPLE, _MOST_MARKS_OFFERED = 1000, 10
_TICKS_A_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}
# Such as 3+, 5more and 10-14.
_OPEN_COUNT = r"^\d+(?:\+|-\d|\p{L})"
# Letters and digits, but not an amount in words: about 3, 12kg, 1200 metres.
_CODE, _AMOUNT = (
    r"\p{L}.*\d|\d.*\p{L}",
    r"^(?:\p{L}*\p{Ll}\.? [\d.,]+|\d{1,3}(?:[.,]\d+)? ?\p{L}+|\d+ ?\p{Ll}+)$",
)


class Field:
    """Works lazily, so that a column which is left out costs little and raises nothing."""

    def __init__(self, table: Table, position: int, name: str, layout: Layout, choice: Choice) -> None:
        self.table, self.position, self.name = table, position, name
        self._layout, self.missing = layout, choice.missing
        self.is_unnamed = table.header is not None and not tidy(table.header[position])
        # Whether `data.labels`, or the source, declares it to be labels.
        self.is_declared = position in table.label_columns
        # polars reads some column names as patterns.
        self.cells = table.columns[position].alias("cells")
        self._stored = None
        if self.cells.dtype == MIXED:
            self.cells, self._stored = as_written(self.cells), self.cells.struct.field("number")
        elif isinstance(self.cells.dtype, pl.Duration):
            self.cells = self.cells.cast(pl.Int64) / _TICKS_A_SECOND[self.cells.dtype.time_unit]

    @cached_property
    def text(self) -> pl.Series:
        """The trimmed cells; null where one is missing."""
        return in_slices(self._trimmed, self.cells)

    def _trimmed(self, cells: pl.Series) -> pl.Series:
        written = as_written(cells)
        text = written.str.strip_chars()
        if text.str.len_bytes().sum() == written.str.len_bytes().sum():
            text = written  # so that no copy is held
        own_marks = {fold(str(mark)).removesuffix(".0") for mark in self.missing}
        marks = own_marks | ({""} if self.is_declared else MISSING_MARKS)
        # A user's mark may be written with its accents apart.
        longest = max([*map(len, MISSING_MARKS), *(4 * len(mark) for mark in own_marks)])
        short = text.filter(text.str.len_chars() <= longest).unique()
        unread = short.filter(
            short.cast(pl.Float64, strict=False).fill_nan(None).is_null() | short.is_in(marks)
        )
        found = unread.filter(unread.str.normalize("NFKC").str.to_lowercase().is_in(marks))
        return text.set(text.is_in(found.implode()), None) if len(found) else text

    @cached_property
    def sample(self) -> pl.Series:
        return self.text.drop_nulls().gather_every(1 + self.text.count() // _SAMPLE)

    @cached_property
    def spellings(self) -> pl.Series:
        return self.text.unique().drop_nulls()

    @cached_property
    def content(self) -> Content:
        dtype = self.cells.dtype
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
            return "nested"
        if dtype.is_numeric() and not self.is_declared:
            return "empty" if math.isnan(self.extent[0]) else "numbers"
        if dtype.is_temporal() and not self.is_declared:
            return "dates" if self.cells.count() else "empty"
        if self.sample.is_empty():
            return "empty"
        if self.is_declared or dtype != pl.String:
            return "text"
        if 2 * self.sample.str.contains(DATE).sum() > len(self.sample):
            return "dates"
        return "numbers" if self._is_mostly_numbers and not (self._are_labels or self.are_codes) else "text"

    @cached_property
    def _is_mostly_numbers(self) -> bool:
        # The sample spares a column of plain words the search for numbers.
        if 4 * parse_numbers(self.sample, self._layout.decimal).values.count() < len(self.sample):
            return False
        return 2 * self.written.values.count() >= self.text.count() and not self._are_numbered

    @property
    def _are_numbered(self) -> bool:
        """Such as α1, α2, α3, where the letter cannot be a sign that was decoded wrongly."""
        unit, encoding = self.written.unit, self.table.reading.settled.get("encoding", "utf")
        is_letter = unit.isalpha() and encoding.startswith("utf") and leads_as_stray_sign(unit, self.sample)
        return is_letter and (self.written.values <= max(MOST_LABELS, len(self.text))).all()

    @property
    def could_be_labels(self) -> bool:
        """Whether it has words among its numbers, and few values, which repeat."""
        return len(self.words) > 0 and self.text.n_unique() <= MOST_LABELS and repeats(self.text)

    @property
    def _are_labels(self) -> bool:
        """Such as 1Bed and Studio, or 2 and 3+. A word among plain amounts is a slip instead."""
        words, unit = self.words, self.written.unit
        if not self.could_be_labels:
            return False
        is_word = unit.isascii() and unit.isalpha() and not is_unit(unit)
        return is_word or bool(words.str.contains(_OPEN_COUNT).all() and words.is_duplicated().any())

    @cached_property
    def are_codes(self) -> bool:
        """Whether several codes, such as A/5 21171, stand among whole numbers."""
        if self.cells.dtype != pl.String or not self._is_mostly_numbers or self.written.unit:
            return False
        words = self.words.unique()
        codes = (words.str.contains(_CODE) & ~words.str.contains(_AMOUNT)).sum()
        return bool(2 * codes > max(len(words), 2) and (self.written.values % 1 == 0).all())

    @cached_property
    def written(self) -> Numbers:
        """The cells as numbers, and how those are written."""
        if self.cells.dtype.is_numeric():
            return Numbers(self.cells, "," if self.position in self.table.comma_columns else ".")
        return parse_numbers(self.text, self._layout.decimal, self._stored)

    @cached_property
    def dates(self) -> Dates:
        is_typed = self.cells.dtype.is_temporal()
        return typed_dates(self.cells) if is_typed else parse_dates(self.text, self._layout.dates)

    @cached_property
    def _values(self) -> pl.Series:
        is_dated = not self.cells.dtype.is_numeric() and self.content == "dates"
        return self.dates.values if is_dated else self.written.values

    @cached_property
    def words(self) -> pl.Series:
        """The cells that are neither missing nor numbers."""
        if self.cells.dtype.is_numeric() or self.written.values.count() == self.text.count():
            return pl.Series(dtype=pl.String)
        return self.text.filter(self.written.values.is_null()).drop_nulls()

    def numbers(self, rows: slice = slice(None)) -> Floats:
        """The values, NaN where there is none. It may be the caller's own memory: never write to it."""
        part = self._values if rows == slice(None) else self._values[rows]
        values: Floats = (part if part.dtype == pl.Float64 else part.cast(pl.Float64)).to_numpy()
        return np.where(np.isin(values, self._marks), np.nan, values) if self._marks else values

    @cached_property
    def _marks(self) -> list[float]:
        marks = []
        for mark in self.missing:
            with suppress(ValueError, OverflowError):
                marks.append(float(mark))
        return marks

    @cached_property
    def extent(self) -> tuple[float, float]:
        values = self.numbers()
        return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))

    def gaps(self) -> Flags:
        """Which cells are missing."""
        return np.zeros(len(self.cells), bool) if self._gaps is None else self._gaps

    @cached_property
    def _gaps(self) -> Flags | None:
        """None for a full column, which then costs no memory."""
        gaps = self._find_gaps()
        return gaps if gaps.any() else None

    def _find_gaps(self) -> Flags:
        if self.cells.dtype.is_temporal():
            return self.cells.is_null().to_numpy()
        if self.content in ("text", "dates"):
            return self.text.is_null().to_numpy()
        gaps = np.isnan(self.numbers())
        return (
            gaps & (self.text.is_null() | self._values.is_not_null()).to_numpy() if len(self.words) else gaps
        )

    def labels(self, rows: Flags) -> tuple[str, ...]:
        """The labels on those rows, in sort order, each in its commonest spelling. A missing one is last."""
        counts = self.text.filter(rows).alias("label").value_counts()
        spellings: dict[str, str] = {}
        for label, _ in counts.sort("count", "label", descending=[True, False]).iter_rows():
            key = label_key(label or MISSING_LABEL)
            # Each source has its own way to spell truth values.
            shown = key if key in ("true", "false", MISSING_LABEL) else tidy(label)
            spellings.setdefault(shown if self.is_declared else key, shown)
        return tuple(sorted(spellings.values(), key=lambda it: (it == MISSING_LABEL, label_key(it), it)))

    def codes(self, labels: Sequence[str]) -> pl.Series:
        """Each cell's position in `labels`: -1 for another label, and null for a gap that has none."""
        codes = pl.Series(list(map(label_finder(labels), self.spellings)), dtype=pl.Int32)
        default = labels.index(MISSING_LABEL) if MISSING_LABEL in labels else None
        return self.text.replace_strict(self.spellings, codes, default=default, return_dtype=pl.Int32)

    def require_values(self) -> None:
        if fault := self.table.faults.get(self.position):
            raise InputError(fault)

    def require_numbers(self, *escapes: str, beside: Sequence[Field] = ()) -> None:
        """Refuse the first cell that is neither missing nor a finite number.

        `escapes` are further fixes. The words of the columns `beside` it would be refused next.
        """
        if self.content == "nested":
            raise InputError(
                f"{self.table.source}: {self.name} holds lists or objects. Give each number its own column."
            )
        is_dated = self.content == "dates"
        if self.cells.dtype.is_temporal():
            return
        if not self.cells.dtype.is_numeric() and self._values.count() < self.text.count():
            raise self._stray((self._values.is_null() & self.text.is_not_null()).arg_true(), escapes, beside)
        if is_dated and (row := self.dates.ambiguous_row) is not None:
            firsts = {order: f"the {FIRSTS[order]}" for order in self.dates.possible}
            fixes = ", or ".join(f"{setting('dates', order)} for {firsts[order]}" for order in firsts)
            raise InputError(
                f"{self.place(row)}: {self.text[row]!r} could have {' or '.join(firsts.values())} first. "
                f"Add {fixes}."
            )
        if not is_dated and (row := self.written.ambiguous_row) is not None:
            raise InputError(
                f"{self.place(row)}: the comma in {self.text[row]!r} could be a decimal mark or a thousands "
                f"separator. Add {setting('decimal', ',')} for the first, or {setting('decimal', '.')}."
            )
        if any(map(math.isinf, self.extent)):
            raise self._stray(pl.Series(np.flatnonzero(np.isinf(self.numbers()))), escapes)

    def _stray(self, rows: pl.Series, escapes: Sequence[str], beside: Sequence[Field] = ()) -> InputError:
        row, cells = rows[0], self.text.gather(rows).unique(maintain_order=True)
        unit = "" if self.content == "dates" else self.written.unit
        expected = "a date such as 2024-01-31" if self.content == "dates" else "a finite number"
        fixes = ["Correct it" if len(rows) == 1 else f"Correct it and {len(rows) - 1:,} more"]
        marks = pl.concat([cells, *(field.words for field in beside)]).unique(maintain_order=True)
        marks = marks if len(marks) <= _MOST_MARKS_OFFERED else cells
        if len(marks) <= _MOST_MARKS_OFFERED and self._values.count():
            fixes.append(f"take such cells as missing with {self.mark_as_missing(*marks)}")
        if rows.to_list() == [0] and self.table.could_take_header:
            fixes.append(f"make this row the header with {setting('header', True)}")
        return InputError(
            f"{self.place(row)}: {cells[0][:60]!r} is not {expected}{f' in {unit}' if unit else ''}. "
            f"{', or '.join([*fixes, *escapes])}."
        )

    def place(self, row: int) -> str:
        return f"{self.table.place(row, self.position)}, column {self.name}"

    def mark_as_missing(self, *marks: str | float) -> str:
        return setting("missing", [*self.missing, *marks])


def repeats(cells: pl.Series) -> bool:
    """Whether at least half of the filled cells are like another."""
    return bool(2 * cells.drop_nulls().is_duplicated().sum() >= cells.count())


def fields_of(table: Table, layout: Layout, choice: Choice) -> dict[str, Field]:
    if layout.decimal not in (None, ".", ","):
        raise InputError(f"data.decimal is a point or a comma, not {layout.decimal!r}.")
    names = table.names() if table.height else {}
    if not names:
        raise InputError(f"{table.source} has no rows of data. Add some.")
    fields = {name: Field(table, at, name, layout, choice) for at, name in names.items()}
    for name in choice.labels:
        find_field(fields, name, "data.labels").is_declared = True
    return fields


def find_field(fields: Mapping[str, Field], name: str, key: str) -> Field:
    if found := match(tidy(name), fields) or match(COMMENT_SIGN.sub("", tidy(name)), fields):
        return fields[found]
    table = next(iter(fields.values())).table
    message = f"{key}: {table.source} has no column {name!r}. {suggest(name, fields)}"
    if table.could_take_header and match(name, [as_written(it.head(1))[0] or "" for it in table.columns]):
        message += f" Its first row has that name: make it the header with {setting('header', True)}."
    raise InputError(message)
