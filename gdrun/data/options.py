"""What a user can say about a table, and how a message tells them to say it."""

import json
import re
import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """Where the cells of a file are, and how they are written. What is `None` is worked out from the file."""

    separator: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    encoding: str | None = None
    # A name, or a position counted from 1.
    sheet: str | int | None = None
    names: tuple[str, ...] | None = None
    max_rows: int | None = None
    # "dmy", "mdy" or "ymd".
    dates: str | None = None


@dataclass(frozen=True)
class Choice:
    """Which columns to fit, and what their cells mean."""

    target: str | None = None
    features: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    missing: tuple[str | float, ...] = ()
    labels: tuple[str, ...] = ()
    fill: str | None = None
    # The share of the rows that is held out and the seed that draws them, since they must not shape a fill.
    held_out: tuple[float, int] = (0.0, 0)
    # Also features, if such columns exist: the `e` or `pi` of a model's formula.
    optional_features: tuple[str, ...] = ()
    # The target, if none is given and such a column exists: the `y` of a model's `y = ...`.
    likely_target: str | None = None
    # Whether the target holds classes. None: if it is text.
    classes: bool | None = False
    # Without an intercept, a constant column takes its place.
    keeps_constants: bool = False
    # The columns of a stored fit, which show where the header of its new rows is.
    expected: tuple[str, ...] = ()


def setting(key: str, value: object) -> str:
    """The option that sets `data.KEY`, ready to paste into a shell."""
    return f"-s data.{key}={shlex.quote(_as_yaml(value))}"


def _as_yaml(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_yaml, value))}]"
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    is_word = isinstance(value, str) and re.fullmatch(r";|[^\W\d][\w.()/ -]*(?<! )", value)
    if is_word and str(value).lower() not in ("true", "false", "null"):
        return str(value)
    return json.dumps(value, ensure_ascii=False)
