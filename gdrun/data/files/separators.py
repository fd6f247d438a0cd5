"""Splits lines of text into cells, and works out what separates them."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from gdrun.data.cells import is_missing, is_number
from gdrun.data.files.header import count_names, first_table
from gdrun.data.files.shape import Row
from gdrun.errors import InputError

# The line on which a row starts, and its cells.
Record = tuple[int, list[str]]

SPACES, WIDE_GAPS = " ", "  "
# In the order in which ties are settled.
SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    ",": "commas",
    "|": "bars",
    SPACES: "spaces",
    WIDE_GAPS: "gaps of two or more spaces",
}
_SPELLED = {"\\t": "\t", "tab": "\t", "semicolon": ";", "comma": ",", "space": SPACES, "whitespace": SPACES}
_ALIGNED_CELL = {SPACES: re.compile(r'"[^"\t]*"|\S+'), WIDE_GAPS: re.compile(r"\S+(?: \S+)*")}


def delimited(text: str, separator: str) -> tuple[str, str]:
    """The same lines with one byte between cells, and that byte."""
    if separator in _ALIGNED_CELL:
        split = str.split if separator == SPACES and '"' not in text else _ALIGNED_CELL[separator].findall
        return "\n".join(["\t".join(split(line)) for line in text.split("\n")]), "\t"
    return (text, separator) if separator.isascii() else (text.replace(separator, "\t"), "\t")


def records(text: str, delimiter: str, first_line: int, source: str) -> Iterator[Record]:
    lines = [line + "\n" for line in text.removesuffix("\n").split("\n")]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    done = 0
    try:
        for cells in reader:
            if reader.line_num > done + 1 or (cells and cells[-1].endswith("\n")):
                # An unclosed quote swallows the rows below it, and only the strict reader objects.
                spanned = lines[done : reader.line_num]
                list(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield first_line + done, cells
            done = reader.line_num
    except csv.Error:
        raise InputError(
            f"{source}, line {first_line + done}: a cell has no end. Close or remove its opening quote."
        ) from None


def find_separator(text: str, typed: str | None, names: Collection[str]) -> str:
    """The one typed, or else that which makes the best table of `text`. `names` are columns known in it."""
    if typed:
        separator = _SPELLED.get(typed.lower(), typed)
        if separator in SEPARATORS or (len(separator) == 1 and separator not in '"\r\n\0'):
            return separator
        raise InputError(f"data.separator is one character, tab or space, not {typed!r}.")
    if declared := re.match(r'"?sep=([^"\0\n])', text):
        return declared[1]

    def merit(separator: str) -> tuple[int, ...]:
        parsed: list[Record] = []
        with suppress(InputError):
            parsed.extend(records(*delimited(text, separator), 1, ""))
        lines = table_rows(parsed, separator)
        rows = [row.cells for row in lines if row.fits]
        split = [cells for cells in rows if sum(map(bool, cells)) > 1]
        found = max((count_names(cells, names) for cells in rows), default=0)
        has_row_names = bool(rows) and 1 < len(lines[0].cells) == len(rows[0]) - 1
        return found, sum(_is_cleanly_split(cells, separator) for cells in split), len(split), has_row_names

    return max((mark for mark in SEPARATORS if mark in text or mark in (";", SPACES)), key=merit)


def table_rows(parsed: Iterable[Record], separator: str) -> list[Row]:
    """The filled rows down to the end of the first table, each marked by whether it is as wide as that."""
    rows = [Row(line, [cell.strip() for cell in cells]) for line, cells in parsed if "".join(cells).strip()]
    for row in rows:
        # NumPy and gnuplot write the header as a comment.
        if separator in _ALIGNED_CELL and not row.cells[0].strip("#%") and len(row.cells) > 1:
            row.cells[:2] = [" ".join(row.cells[:2])]
    rows = list(first_table([row for row in rows if not re.match("sep=.?$", row.cells[0])]))
    width = _table_width([row.cells for row in rows if not row.is_comment])
    last = next((row.cells for row in reversed(rows) if len(row.cells) == width), [])
    numeric = [at for at, cell in enumerate(last) if is_number(cell)]
    trimmed = (row.cells[:width] if has_flag(row.cells, width, numeric) else row.cells for row in rows)
    return [
        Row(row.line, cells, len(cells) >= width and not any(cells[width:]))
        for row, cells in zip(rows, trimmed, strict=True)
    ]


def has_flag(cells: Sequence[str], width: int, numeric: Sequence[int]) -> bool:
    """Whether a row of numbers goes on in words. After a label, they might be the rest of that label."""
    beyond = [cell.strip() for cell in cells[width:] if cell.strip()]
    if not beyond or width - 1 not in numeric:
        return False
    is_whole = all(is_number(cells[at].strip()) or is_missing(cells[at]) for at in numeric if at < width)
    return is_whole and (beyond[0].startswith("#") or not any(map(is_number, beyond)))


def _table_width(rows: Sequence[Sequence[str]]) -> int:
    # Rows vote by their share of numbers, and more in runs, so that prose does not outvote a short table.
    votes: dict[int, float] = defaultdict(float)
    for above, cells in pairwise([[], *rows]):
        share = sum(map(is_number, cells[:20])) / len(cells[:20])
        votes[len(cells)] += (0.01 + share) * (2 if len(above) == len(cells) else 1)
    width = max(votes, key=votes.__getitem__, default=0)
    # Where most rows have a flag, the header and the other rows still show the width.
    has_numbers = [any(map(is_number, cells[:20])) for cells in rows]
    start = has_numbers.index(True) if any(has_numbers) else 0
    named = len(rows[start - 1]) if start else width
    is_flagged = 1 < named < width and not any(any(map(is_number, cells[named:])) for cells in rows[start:])
    return named if is_flagged and any(len(cells) == named for cells in rows[start:]) else width


def _is_cleanly_split(cells: Sequence[str], separator: str) -> bool:
    """Whether a row has a number, and no cell that another separator would have split better."""
    sample = cells[:50]
    words = [cell for cell in sample if not is_number(cell)]
    if separator in _ALIGNED_CELL and any(re.search("[,;|]", word) for word in words):
        return False
    pieces = (re.split(gap, word) for word in words for gap in (r" *[\t,;|] *", r"[\s,;|]+"))
    glued = any(all(map(is_number, split)) for split in pieces)
    return len(words) < len(sample) and not glued
