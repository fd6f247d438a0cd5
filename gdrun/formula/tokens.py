"""Splits formula text into tokens, and points at a place in it."""

import re
import unicodedata
from typing import NamedTuple

from gdrun.errors import InputError


class Token(NamedTuple):
    kind: str  # number, name, superscript, end, or the sign itself
    text: str
    start: int
    end: int


_PASTED = dict.fromkeys("−–—‐‑", "-") | dict.fromkeys("×·⋅∙•∗", "*") | dict.fromkeys("÷∕⁄", "/")
# Matches the text as `_plain` shows it.
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<name>[A-Za-z_][A-Za-z_0-9…]*|`[^`]*`)
    | (?P<superscript>[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)
    | \*\* | \S""",
    re.VERBOSE,
)
_CONTEXT = 34


def tokenize(text: str) -> list[Token]:
    tokens = []
    for found in _TOKEN.finditer("".join(map(_plain, text))):
        kind = found.lastgroup or found[0].replace("**", "^")
        content = found[0]
        if kind == "name":
            typed = text[found.start() : found.end()]
            content = typed[1:-1].strip() if content.startswith("`") else typed
        elif kind == "superscript":
            content = unicodedata.normalize("NFKC", content).replace("−", "-")
        tokens.append(Token(kind, content, *found.span()))
    end = tokens[-1].end if tokens else 0
    return [*tokens, Token("end", "", end, end)]


def _plain(character: str) -> str:
    """The one character that plays the same part: `a` for any letter, `…` for what only continues a name."""
    if character.isascii():
        return character
    if character in _PASTED:
        return _PASTED[character]
    form = unicodedata.decomposition(character)
    if form.startswith("<wide>") and (narrow := unicodedata.normalize("NFKC", character)).isascii():
        return narrow
    if character.isdecimal():
        return str(int(character))
    if unicodedata.category(character) == "Cf":  # invisible, such as a zero-width space
        return " "
    if form.startswith("<super>"):
        return character
    if character.isidentifier():
        return "a"
    if f"a{character}".isidentifier() or (form.startswith("<sub>") and character.isdigit()):
        return "…"
    return "?" if character == "…" else character


def as_typed(name: str) -> str:
    """How to write `name` in a formula."""
    first = tokenize(name)[0]
    return name if first.kind == "name" and first.text == name else f"`{name}`"


def error_at(text: str, token: Token, message: str) -> InputError:
    """An error that shows the formula around `token`, with carets under it."""
    end = min(token.end, token.start + _CONTEXT)
    before = ("…" if token.start > _CONTEXT else "") + text[max(0, token.start - _CONTEXT) : token.start]
    after = text[end : end + _CONTEXT] + ("…" if len(text) > end + _CONTEXT else "")
    before, marked, after = map(_on_one_line, (before, text[token.start : end], after))
    carets = " " * _width(before) + "^" * max(1, _width(marked))
    return InputError(f"{message}\n    {(before + marked + after).rstrip()}\n    {carets}")


def _on_one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _width(text: str) -> int:
    """In terminal cells."""
    spacing = (character for character in text if unicodedata.category(character) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)
