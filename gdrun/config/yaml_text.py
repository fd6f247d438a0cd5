"""Reads and writes YAML with the scalars of version 1.2. PyYAML has those of 1.1, where 1e-3 is text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

import yaml

from gdrun.errors import InputError

KeyPath = tuple[str | int, ...]

MOST_BYTES, MOST_DEPTH, MOST_VALUES = 10_000_000, 32, 1_000_000
_TOO_DEEP = f"the config is nested deeper than the limit of {MOST_DEPTH}. Flatten it."
_TOO_MANY = f"the config passes the limit of {MOST_VALUES:,} values. Put data in a data.file."

_NUMBER = re.compile(
    r"(?:(?P<whole>[-+]?[0-9]{1,300})|(?P<based>0o[0-7]{1,300}|0x[0-9a-fA-F]{1,250})"
    r"|(?P<real>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<special>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)))\Z"
)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_LOOKALIKES = {
    "\t": "a tab: use spaces",
    "\N{NO-BREAK SPACE}": "a no-break space: retype it as an ordinary space",
    "\N{NARROW NO-BREAK SPACE}": "a no-break space: retype it as an ordinary space",
    "\N{IDEOGRAPHIC SPACE}": "a full-width space: retype it as an ordinary space",
    "\N{ZERO WIDTH SPACE}": "an invisible zero-width space: retype the line",
    "：": "a full-width colon (：): type : and a space",
    "，": "a full-width comma (，): type , instead",
    "```": "a Markdown fence: remove the line",
    "“": "curly quotes: type straight ones",
    "‘": "curly quotes: type straight ones",
}
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def scalar(text: str) -> Any:
    """What unquoted text stands for."""
    number = _NUMBER.match(text)
    if number is None:
        return _WORDS.get(text.lower(), text)
    if number["whole"] or number["based"]:
        return int(text, 10 if number["whole"] else 0)
    return float(text if number["real"] else text.replace(".", ""))


@dataclass
class Document:
    label: str
    text_lines: list[str]
    value: Any = None
    # The line of each key, with the keys in lower case.
    lines: dict[KeyPath, int] = field(default_factory=dict)
    # Faults that do not stop the reading, so that they can be reported along with the others.
    faults: list[tuple[int, str]] = field(default_factory=list)

    def line_of(self, path: KeyPath) -> int | None:
        path = tuple(key.lower() if isinstance(key, str) else key for key in path)
        return next((self.lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.lines), None)

    def suspect_at_key(self, line: int) -> str:
        """`suspect` for a key and its value, which may start on the next line."""
        opens_block = self.text_lines[line - 1].split(" #")[0].rstrip().endswith(":")
        return self.suspect(line, line + opens_block)

    def suspect(self, *lines: int) -> str:
        """A sentence on what in these lines looks like YAML but is not, or nothing."""
        for line in (line for line in lines if 0 < line <= len(self.text_lines)):
            text = self.text_lines[line - 1].split(" #")[0].rstrip(" \t")
            causes = [cause for sign, cause in _LOOKALIKES.items() if sign in text]
            if re.search(r"(^|[{,]) *[A-Za-z_]\w*:[^\s:\\/]", text):
                causes.append("no space after a colon: add one")
            if re.match(r" *\w+ *=", text):
                causes.append("= after a key: write a colon and a space")
            if causes and not text.lstrip().startswith("#"):
                return f" Line {line} has {causes[0]}."
        return ""


def load(text: str, label: str) -> Document:
    document = Document(label, re.split("\r\n|[\r\n\x85\u2028\u2029]", text))
    try:
        document.value = _Builder(document, yaml.parse(text, Loader=_Parser)).document()
    except yaml.MarkedYAMLError as error:
        lines = [mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark] or [1]
        line = min(lines[0], len(document.text_lines))
        # The parser looks ahead, and can meet a limit of its own before ours is counted.
        if "nesting depth" in (error.problem or ""):
            raise InputError(f"{_place(document, line)}: {_TOO_DEEP}") from None
        fix = document.suspect(*lines, lines[-1] - 1) or (
            " Check the indentation and the brackets, and quote text with a colon or a leading sign."
        )
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise InputError(f"{_place(document, line)}: this is not valid YAML ({cause}).{fix}") from None
    except yaml.YAMLError, UnicodeError:
        raise InputError(
            f"{label} holds control characters, so it is not YAML. Save it as plain text."
        ) from None
    return document


def _place(document: Document, line: int) -> str:
    return f"{document.label}, line {line}" if len(document.text_lines) > 1 else document.label


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    """Builds values from the parser's events, so that limits hold before anything grows."""

    def __init__(self, document: Document, events: Iterator[Any]) -> None:
        self._document, self._events = document, events
        self._anchors: dict[str, Any] = {}
        self._values = 0

    def document(self) -> Any:
        value = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                found = self._value(event, ())
                if value is not None and found is not None:
                    self._refuse(event, "a second document starts here. Keep one config in a file.")
                value = value if found is None else found
        return value

    def _refuse(self, event: Any, message: str) -> NoReturn:
        raise InputError(f"{_place(self._document, _line(event))}: {message}")

    def _count(self, event: Any, depth: int, repeated: Any = None) -> None:
        """Hold one more value against the limits, with all that it holds if an alias repeats it."""
        self._values += 1
        if depth > MOST_DEPTH:
            self._refuse(event, _TOO_DEEP)
        if self._values > MOST_VALUES:
            self._refuse(event, _TOO_MANY)
        if isinstance(repeated, dict | list):
            for inner in repeated.values() if isinstance(repeated, dict) else repeated:
                self._count(event, depth + 1, inner)

    def _value(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                self._refuse(event, f"*{event.anchor} needs a finished &{event.anchor} above it.")
            self._count(event, len(path), self._anchors[event.anchor])
            return self._anchors[event.anchor]
        if event.tag and not re.fullmatch(r"tag:yaml.org,2002:(str|int|float|bool|null|map|seq)", event.tag):
            self._refuse(
                event, f"the tag {event.tag} is not allowed in a config. Remove it, or quote the text."
            )
        self._count(event, len(path))
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or (event.tag or "").endswith("str") else scalar(event.value)
        else:
            value = self._list(path) if isinstance(event, yaml.SequenceStartEvent) else self._mapping(path)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _list(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            if len(path) == 1:
                self._document.lines[*path, len(items)] = _line(event)
            items.append(self._value(event, (*path, len(items))))
        return items

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        lines: dict[str, int] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                self._refuse(event, "a key must be plain text.")
            key, line = event.value, _line(event)
            self._document.lines[*path, key.lower()] = line
            value = self._value(next(self._events), (*path, key.lower()))
            if key == "<<" and not event.style:
                for source in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        self._refuse(event, "<< takes a mapping, or a list of mappings.")
                    merged.update(source)
                continue
            if key in own:
                self._document.faults.append((line, f"{key} is already set on line {lines[key]}. Keep one."))
            own[key], lines[key] = value, line
        return merged | own


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    is_plain = isinstance(scalar(text), str) and text.isprintable()
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_plain else '"')


_Dumper.add_representer(str, _represent_text)


def dump(mapping: dict[str, Any]) -> str:
    """One key a line, with short lists and mappings in brackets."""
    node = _Dumper(None, default_flow_style=None, sort_keys=False).represent_data(mapping)  # type: ignore[arg-type]
    node.flow_style = False  # type: ignore[attr-defined]
    return str(yaml.serialize(node, Dumper=_Dumper, allow_unicode=True, width=110))


def dump_value(value: Any) -> str:
    """A value on one line, as `--set` takes it."""
    text = yaml.dump(
        [value], Dumper=_Dumper, default_flow_style=True, sort_keys=False, allow_unicode=True, width=2**30
    )
    text = text.strip()[1:-1]
    # PyYAML writes 1.0e-05, as version 1.1 needs.
    return text.replace(".0e", "e") if isinstance(value, float) else text
