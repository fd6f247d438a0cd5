"""Blocks of delimited lines to columns. polars parses; lines that it would misread are tidied first."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from gdrun.arrays import Integers
from gdrun.data.cells import MISSING_MARKS
from gdrun.data.files.separators import delimited, has_flag, records
from gdrun.data.files.shape import Row
from gdrun.errors import InputError

Cells = Sequence[str]
_CLEAR_DECIMAL_COMMA = re.compile(r"(?m)^[-+]?(?![1-9]\d{0,2},\d{3}$)\d*,\d+([eE][-+]?\d+)?$")


class BlockParser:
    """Gives Float64 columns (null if empty, NaN if marked missing) until a column shows other text."""

    def __init__(
        self,
        source: str,
        separator: str,
        decimal: str | None,
        header: Cells | None,
        sample: Sequence[Cells],
        numeric: Sequence[int],
        as_text: Collection[int],
    ) -> None:
        self._source, self._separator, self._numeric = source, separator, numeric
        # The lines that were not as wide as the table, and those that went on after its last cell.
        self.ragged: list[Row] = []
        self.flagged: list[int] = []
        # A row needs the cells up to the last name; the empty ones after it are optional.
        self._needed = max(map(_filled_width, [header] if header else sample), default=1)
        self.width = max(min(map(len, sample), default=0), self._needed)
        self._allowed = len(header) if header else self.width
        columns = ["\n".join(row[at] for row in sample if at < len(row)) for at in range(self.width)]
        # Where the top cells settle a decimal comma, polars can parse it at full speed.
        settled = (at for at, cells in enumerate(columns) if _CLEAR_DECIMAL_COMMA.search(cells))
        self.comma_columns = frozenset(() if separator == "," or decimal == "." else settled)
        self._schema: dict[str, type[pl.DataType]] = {}
        for at, cells in enumerate(columns):
            is_open = re.search("[.,]", cells) if self.comma_columns else decimal == ","
            is_text = at in as_text or (is_open and at not in self.comma_columns)
            self._schema[str(at)] = pl.String if is_text else pl.Float64

    def parse(self, blocks: Iterable[str], line: int) -> Iterator[tuple[pl.DataFrame, Integers]]:
        """The rows of each block, and the line on which each starts."""
        self.ragged, self.flagged = [], []
        for block in blocks:
            text, delimiter = delimited(block, self._separator)
            raw = text.encode()
            count = _count(raw, "\n") + (not text.endswith("\n"))
            lines: Integers = np.arange(line, line + count, dtype=np.int32)
            frame = self._read(raw, delimiter)
            if frame is None or frame.height != count or not self._is_regular(frame, raw, delimiter):
                text, lines = self._tidied(text, delimiter, line)
                frame = self._read(text.encode(), delimiter) if text else pl.DataFrame(schema=self._schema)
            if frame is None or frame.height != len(lines):
                raise InputError(
                    f"{self._source}: the text from line {line} on is not a table. Save it as CSV."
                )
            line += count
            yield frame, lines

    def _read(self, raw: bytes, delimiter: str) -> pl.DataFrame | None:
        commas = bool(self.comma_columns)
        parse = partial(pl.read_csv, raw, has_header=False, separator=delimiter, decimal_comma=commas)
        with suppress(pl.exceptions.PolarsError, OSError):
            frame = parse(schema=self._schema)
            # With decimal commas polars takes a point for one too, though it may separate thousands.
            if not commas or _count(raw, ".") == _points_in_text(frame):
                return frame.rechunk()
        with suppress(pl.exceptions.PolarsError, OSError):
            return self._retyped(parse(schema=dict.fromkeys(self._schema, pl.String)))
        return None

    def _retyped(self, frame: pl.DataFrame) -> pl.DataFrame:
        columns = frame.get_columns()
        for at, cells in enumerate(columns):
            if self._schema[cells.name] == pl.Float64:
                # Swapping the marks makes a number with a point fail, as it should.
                swapped = cells.str.replace_many([",", "."], [".", ","]) if self.comma_columns else cells
                if (numbers := _plain_numbers(swapped)) is None:
                    self._schema[cells.name] = pl.String
                else:
                    columns[at] = numbers
        return pl.DataFrame(columns)

    def _is_regular(self, frame: pl.DataFrame, raw: bytes, delimiter: str) -> bool:
        """polars pads short rows without a word, and takes a quote after a space for text."""
        has_quotes = b'"' in raw
        if has_quotes and f'{delimiter} "'.encode() in raw:
            return False
        if any(cells.null_count() < len(cells) for cells in frame[:, self._allowed :]):
            return False
        if not frame.to_series(-1).has_nulls():
            return True
        unquoted = re.sub(rb'"[^"]*"', b"", raw) if has_quotes else raw
        return _count(unquoted, delimiter) == frame.height * (self.width - 1)

    def _tidied(self, text: str, delimiter: str, first_line: int) -> tuple[str, Integers]:
        """The records of `text` at equal width, without blank lines and comments."""
        tidied = io.StringIO()
        writer = csv.writer(tidied, delimiter=delimiter, lineterminator="\n")
        lines = []
        for line, cells in records(text, delimiter, first_line, self._source):
            if self._is_row(cells, line):
                writer.writerow((cells[: self._allowed] + [""] * self.width)[: self.width])
                lines.append(line)
        return tidied.getvalue(), np.array(lines, np.int32)

    def _is_row(self, cells: list[str], line: int) -> bool:
        if len(cells) == self.width == self._allowed:
            return True
        filled = _filled_width(cells)
        room = min(self._allowed, self.width) if len(cells) <= self.width else self._needed
        if len(cells) >= self._needed and filled <= room:
            return True
        if filled == 0 or re.match(r"#(\s|$)|```|\x1a", cells[0]):
            return self.width == 1 and filled == 0
        if has_flag(cells, self._needed, self._numeric):
            self.flagged.append(line)
            return True
        if not (row := Row(line, [cell.strip() for cell in cells], fits=False)).is_comment:
            self.ragged.append(row)
        return False


def _points_in_text(frame: pl.DataFrame) -> int:
    texts = frame.select(pl.col(pl.String))
    return sum(int(cells.str.count_matches(".", literal=True).sum()) for cells in texts)


def _plain_numbers(cells: pl.Series) -> pl.Series | None:
    """A column of text as Float64, if it holds only plain numbers and the usual marks for missing."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    failed = (numbers.is_null() & cells.is_not_null()).arg_true()
    rest = cells.gather(failed).str.strip_chars().str.to_lowercase()
    values = rest.cast(pl.Float64, strict=False)
    if not (values.is_not_null() | rest.is_in(MISSING_MARKS)).all():
        return None
    marked = pl.select(pl.when(rest != "").then(values.fill_null(np.nan))).to_series()
    return numbers.scatter(failed, marked)


def _filled_width(cells: Cells) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def _count(raw: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(raw, np.uint8) == ord(character)))
