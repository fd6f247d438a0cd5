"""Writes lines and tables to a terminal or a pipe. What it is given is text, never markup."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from gdrun.report.tables import Column

STATUS_STYLES = {
    "converged": "green",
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


class Screen:
    def __init__(self, errors: bool = False) -> None:
        self._stream = sys.stderr if errors else sys.stdout
        self._console = Console(file=self._stream, force_terminal=self._stream.isatty(), soft_wrap=True)
        self._is_terminal = self._stream.isatty()
        self.width = self._console.width if self._is_terminal else _PIPE_WIDTH

    def lines(self, lines: Iterable[Sequence[tuple[str, str]]]) -> None:
        """Each line is a series of (text, style) pieces."""
        lines = ([(printable(text), style) for text, style in line] for line in lines)
        if not self._is_terminal:
            write(self._stream, "".join("".join(text for text, _ in line).rstrip() + "\n" for line in lines))
            return
        with self._console.capture() as captured:
            self._console.print(Text("\n").join(Text.assemble(*line) for line in lines))
        write(self._stream, captured.get())

    def blank(self) -> None:
        write(self._stream, "\n")

    def say(
        self, text: str, style: str = "", label: str = "", label_style: str = "dim", indent: int = 0
    ) -> None:
        """A paragraph, wrapped in a terminal and hung under its `label`."""
        label = one_line(label)
        indent = max(indent, cell_len(label) + 1 if label else 0)
        rows = [row for line in text.split("\n") for row in self._wrapped(line, self.width - indent)]
        self.lines(
            [(" " * indent if at else label + " " * (indent - cell_len(label)), label_style), (row, style)]
            for at, row in enumerate(rows)
        )

    def facts(self, facts: Iterable[tuple[str, str]]) -> None:
        for label, text in facts:
            self.say(one_line(text), label=label, indent=_LABEL_WIDTH)

    def _wrapped(self, line: str, width: int) -> list[str]:
        # An indented line is a formula or the marks under it, which must stay aligned.
        if not self._is_terminal or line.startswith(" ") or cell_len(line) <= width:
            return [line]
        rows = [""]
        for word in _WORD.findall(line):
            if rows[-1] and cell_len(rows[-1] + word.rstrip()) > width:
                rows.append("")
            rows[-1] += word
        return [row.rstrip() for row in rows]

    def fitting(self, columns: Sequence[Column], more: Sequence[Column]) -> list[Column]:
        """`columns`, and as many of `more` as there is room for."""
        chosen, used = list(columns), sum(map(_span, columns))
        for column in more:
            used += _span(column)
            if used - _GAP > self.width:
                break
            chosen.append(column)
        return chosen

    def table(self, columns: Sequence[Column]) -> None:
        """What is too wide goes on in further tables, cut between groups and led by the first column."""
        if not columns:
            return
        parts, room = [[columns[0]]], self.width + _GAP
        for _, members in groupby(columns[1:], lambda column: column.group):
            group = list(members)
            for piece in (
                [group] if sum(map(_span, [columns[0], *group])) <= room else [[each] for each in group]
            ):
                if len(parts[-1]) > 1 and sum(map(_span, parts[-1] + piece)) > room:
                    parts.append([columns[0]])
                parts[-1] += piece
        for part in parts:
            self.blank()
            self._print_table(_under_their_groups(part))

    def _print_table(self, columns: Sequence[Column]) -> None:
        rows = [list(row) for row in zip(*map(_pieces, columns), strict=True)]
        if any(column.group for column in columns):
            groups = groupby(columns, lambda column: column.group)
            rows.insert(0, [(_rule(name, sum(map(_span, members))), "dim") for name, members in groups])
        self.lines([*row[:-1], (row[-1][0].rstrip(), row[-1][1])] for row in rows)


def _under_their_groups(columns: Sequence[Column]) -> list[Column]:
    """The columns, with a group's first one widened where the group's name needs the room."""
    widened = []
    for group, members in groupby(columns, lambda column: column.group):
        first, *rest = members
        width = cell_len(group) - sum(map(_span, rest))
        widened += [first._replace(heading=_padded(first.heading, first, width)), *rest]
    return widened


def _rule(group: str, span: int) -> str:
    return (f"{group} ".ljust(span - _GAP, "─") if group else "").ljust(span)


def _pieces(column: Column) -> list[tuple[str, str]]:
    """The heading and the cells, padded and styled."""
    width, styles = _span(column) - _GAP, STATUS_STYLES if column.heading == "status" else {}
    styled = [(column.heading, "bold"), *((cell, styles.get(cell, "")) for cell in column.cells)]
    return [(_padded(text, column, width) + " " * _GAP, style) for text, style in styled]


def _span(column: Column) -> int:
    return max(cell_len(one_line(cell)) for cell in (column.heading, *column.cells)) + _GAP


def _padded(cell: str, column: Column, width: int) -> str:
    cell = one_line(cell)
    padding = " " * (width - cell_len(cell))
    return padding + cell if column.numeric else cell + padding
