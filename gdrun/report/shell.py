"""Writes command lines that mean the same in sh, PowerShell and cmd."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
lazy import shutil

_BARE = re.compile(r"[\w./+-][\w./=:+-]*")
# The three share only double quotes, and within them at least one still acts on each of these.
_ACTIVE = re.compile(r"""["$`%!“”„]|\\(?=\\|$)""")
_ESCAPED = "escaped:"


def command_line(words: Iterable[str]) -> str:
    return " ".join([_program(), *map(quoted, words)])


def _program() -> str:
    """The README's first command is run from an environment that is not activated."""
    called = sys.argv[0] if sys.argv else ""
    if shutil.which("gdrun"):
        return "gdrun"
    if re.search(r"gdrun[/\\]__main__\.py$", called):
        return f"{Path(sys.executable).name.removesuffix('.exe')} -m gdrun"
    return called if re.fullmatch(r"(?!.*\.\.)[\w.][\w./\\-]*[/\\]gdrun(\.exe)?", called) else "gdrun"


def quoted(word: str) -> str:
    """What no quotes can protect is written as ~ and its bytes, which `unescaped` undoes."""
    if _ACTIVE.search(word) or not word.isprintable() or word.startswith(_ESCAPED):
        word = _ESCAPED + "".join(map(_escaped, word))
    return word if _BARE.fullmatch(word) else f'"{word}"'


def _escaped(letter: str) -> str:
    is_safe = letter.isprintable() and letter != "~" and not _ACTIVE.match(letter)
    return letter if is_safe else "".join(f"~{byte:02X}" for byte in os.fsencode(letter))


def unescaped(word: str) -> str:
    if not word.startswith(_ESCAPED):
        return word
    return re.sub(
        r"(~[0-9A-F]{2})+",
        lambda found: os.fsdecode(bytes.fromhex(found[0].replace("~", ""))),
        word.removeprefix(_ESCAPED),
    )
