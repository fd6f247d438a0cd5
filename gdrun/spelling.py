"""Matches what a user typed to the names that exist."""

import difflib
import unicodedata
from collections.abc import Collection


def fold(name: str) -> str:
    """The form in which two spellings of one name are equal."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def match(typed: str, names: Collection[str]) -> str | None:
    """The name that was meant: as typed, or else the only one that differs just in letter case."""
    if typed in names:
        return typed
    alike = [name for name in names if fold(name) == fold(typed)]
    return alike[0] if len(alike) == 1 else None


def nearest(typed: str, names: Collection[str]) -> str | None:
    folded = {fold(name): name for name in names}
    return next((folded[close] for close in difflib.get_close_matches(fold(typed)[:200], folded, n=1)), None)


def suggest(typed: str, names: Collection[str], most: int = 30) -> str:
    """A sentence that offers the nearest of `names`, and lists them."""
    close = nearest(typed, names)
    return f"{f'Did you mean {close}? ' if close else ''}Choose from: {listing(names, most)}."


def listing(names: Collection[str], most: int = 30) -> str:
    shown = ", ".join(list(names)[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
