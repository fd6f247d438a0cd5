"""What a user can say about a table, and how a message tells them to say it."""

import json
import re
import shlex
from dataclasses import dataclass

TEXT_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", ".prn"})
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
UNREAD_SUFFIXES = frozenset(
    {".gz", ".bz2", ".xz", ".zst", ".zip", ".npz", ".pkl", ".feather", ".arrow", ".h5", ".hdf5", ".mat"}
    | {".sav", ".dta", ".rds", ".rdata", ".sqlite", ".numbers", ".jsonl", ".ndjson", ".arff", ".pdf"}
)
DATA_SUFFIXES = TEXT_SUFFIXES | WORKBOOK_SUFFIXES | UNREAD_SUFFIXES | {".parquet", ".pq", ".npy"}


@dataclass(frozen=True)
class Layout:
    """Where the cells of a file are. What is `None` is worked out from the file."""

    separator: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    encoding: str | None = None
    # A name, or a position counted from 1.
    sheet: str | int | None = None


@dataclass(frozen=True)
class Choice:
    """Which columns to fit."""

    target: str | None = None
    features: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    missing: tuple[str | float, ...] = ()
    # Also features, if such columns exist: the `e` or `pi` of a model's formula.
    optional_features: tuple[str, ...] = ()
    # The target, if none is given and such a column exists: the `y` of a model's `y = ...`.
    likely_target: str | None = None
    two_classes: bool = False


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
