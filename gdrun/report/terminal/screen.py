"""Writes lines and tables to a terminal or a pipe. What it is given is text, never markup."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from gdrun.report.tables import TableColumn
from gdrun.results.store.saving import as_json

STATUS_STYLES = {
    "converged": "green",
    "at optimum": "green",
    "at minimum": "green",
    "at maximum": "green",
    "capped": "",
    "stalled": "yellow",
    "diverged": "red",
    "interrupted": "yellow",
}
_PIPE_WIDTH, _GAP = 160, 2
_LABEL_WIDTH = 10
# Control characters, and those that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# An option and its value stay on one line, so that they can be copied whole.
_WORD = re.compile(r"(?:-s|--[a-z]+) (?:'[^']*'|\S)+ *|\S+ *")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def write(stream: TextIO, text: str) -> None:
    """A reader that has gone, as after `| head`, changes nothing."""
    try:
        stream.write(text)
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_json(value: Mapping[str, Any]) -> None:
    write(sys.stdout, as_json(value))


class Screen:
    def __init__(self, errors: bool = False) -> None:
        self._stream = sys.stderr if errors else sys.stdout
        self._is_terminal = self._stream.isatty()
        self._console = Console(file=self._stream, force_terminal=self._is_terminal, soft_wrap=True)
        self.width = self._console.width if self._is_terminal else _PIPE_WIDTH

    def _print(self, lines: Sequence[Text]) -> None:
        for line in lines:
            line.rstrip()
        if not self._is_terminal:
            write(self._stream, "".join(f"{line.plain}\n" for line in lines))
            return
        with self._console.capture() as captured:
            self._console.print(Text("\n").join(lines))
        write(self._stream, captured.get())

    def blank(self) -> None:
        write(self._stream, "\n")

    def say(
        self, text: str, style: str = "", label: str = "", label_style: str = "dim", indent: int = 0
    ) -> None:
        """A paragraph, wrapped in a terminal and hung under its `label`."""
        label = one_line(label)
        indent = max(indent, cell_len(label) + 1 if label else 0)
        lines = printable(text).split("\n")
        first, *rest = (row for line in lines for row in self._wrapped(line, self.width - indent))
        hung = Text.assemble((label + " " * (indent - cell_len(label)), label_style), (first, style))
        self._print([hung, *(Text(" " * indent + row, style) for row in rest)])

    def facts(self, facts: Iterable[tuple[str, str]]) -> None:
        for label, text in facts:
            self.say(one_line(text), label=label, indent=_LABEL_WIDTH)

    def _wrapped(self, line: str, width: int) -> list[str]:
        # An indented line is a formula or the marks under it, which must stay aligned.
        if not self._is_terminal or line.startswith(" ") or cell_len(line) <= width:
            return [line]
        # Rich would break between an option and its value, and inside a long path.
        rows = [""]
        for word in _WORD.findall(line):
            if rows[-1] and cell_len(rows[-1] + word.rstrip()) > width:
                rows.append("")
            rows[-1] += word
        return [row.rstrip() for row in rows]

    def command(self, line: str) -> None:
        """Alone on its line, and left for the terminal to wrap, so that it can be copied whole."""
        self._print([Text(one_line(line), "cyan")])

    def fitting(self, columns: Sequence[TableColumn]) -> list[TableColumn]:
        """The columns of rank 0, and those of as many further ranks as there is room for."""
        for rank in sorted({column.rank for column in columns} - {0}, reverse=True):
            if _width(columns) > self.width:
                columns = [column for column in columns if column.rank != rank]
        return list(columns)

    def table(self, columns: Sequence[TableColumn]) -> None:
        """What is too wide goes on in further tables, cut between groups and led by the first column."""
        if not columns:
            return
        parts, room = [[columns[0]]], self.width + _GAP
        for _, members in groupby(columns[1:], lambda column: column.group):
            group = list(members)
            fits = sum(map(_span, [columns[0], *group])) <= room
            for piece in [group] if fits else [[each] for each in group]:
                if len(parts[-1]) > 1 and sum(map(_span, parts[-1] + piece)) > room:
                    parts.append([columns[0]])
                parts[-1] += piece
        for part in parts:
            groups = [_group(name, *members) for name, members in groupby(part, lambda column: column.group)]
            rules, *rows = _side_by_side(groups)
            self._print([Text(), rules, *rows] if any(column.group for column in part) else [Text(), *rows])


# Rich's Table takes five to ten times as long as these lines of Text, which `gdrun run sgd` cannot spare.
def _side_by_side(blocks: Iterable[list[Text]]) -> list[Text]:
    return [Text(" " * _GAP).join(row) for row in zip(*blocks, strict=True)]


def _group(name: str, first: TableColumn, *rest: TableColumn) -> list[Text]:
    """A rule with the name, then the columns. The first is widened where the name needs the room."""
    rows = _side_by_side([_cells(first, cell_len(name) - sum(map(_span, rest))), *map(_cells, rest)])
    rule = Text(f"{name} ", "dim")
    rule.align("left", rows[0].cell_len, "─" if name else " ")
    return [rule, *rows]


def _cells(column: TableColumn, least: int = 0) -> list[Text]:
    width, styles = max(_span(column) - _GAP, least), STATUS_STYLES if column.heading == "status" else {}
    cells = [Text(one_line(column.heading), "bold")]
    cells += [Text(one_line(cell), styles.get(cell, "")) for cell in column.cells]
    for cell in cells:
        cell.align("right" if column.numeric else "left", width)
    return cells


def _width(columns: Sequence[TableColumn]) -> int:
    groups = groupby(columns, lambda column: column.group)
    return sum(max(sum(map(_span, members)), cell_len(name) + _GAP) for name, members in groups) - _GAP


def _span(column: TableColumn) -> int:
    return max(cell_len(one_line(cell)) for cell in (column.heading, *column.cells)) + _GAP
