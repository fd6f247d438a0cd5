"""Decides which column is the target, which are features, and why the others are left out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gdrun.arrays import Flags
from gdrun.data.cells import tidy
from gdrun.data.fields import Field
from gdrun.data.options import Choice, setting
from gdrun.errors import InputError
from gdrun.spelling import listing, match, suggest

MOST_LABELS = 20
CONSTANT = "constant"
_ID_NAME = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|no|nr|num|index|idx)|row(?:[\W_]?(?:id|num|number|names?))?|number|obs|serial"
    r"|s[/.]?no?|unnamed: ?\d+|[#№]|n[°º]|номер|번호|.*(?:编号|序号|編號|序號|番号))\.?|.*[a-z]I[dD]"
)
# A spreadsheet that loses a date's format shows it as a count of days: these are 1954 and 2064.
_SERIAL_DAYS = (20_000, 60_000)
_DATE_NAME = re.compile(r"(?i)(?:.*[\W_])?(?:date|datum|fecha|日期)")


@dataclass(frozen=True)
class Selection:
    target: Field
    features: list[Field]
    # Column name -> why it was left out.
    ignored: dict[str, str]
    is_target_guessed: bool


def select_columns(fields: Mapping[str, Field], choice: Choice, rows: Flags) -> Selection:
    excluded = {find_field(fields, name, "data.exclude") for name in choice.exclude}
    named = [find_field(fields, name, "data.features") for name in choice.features or ()]
    reasons = {
        field: "excluded" if field in excluded else _why_unusable(field, rows) for field in fields.values()
    }
    asked = choice.target
    if asked is None and choice.likely_target:
        asked = match(choice.likely_target, fields)
    if asked is not None:
        target = find_field(fields, asked, "data.target")
    else:
        target = _guess_target([field for field in reasons if field not in named], reasons, choice, rows)
    if target in named:
        raise InputError(f"{target.name} is both the target and a feature. Take it out of data.features.")
    if choice.features is None:
        named = [field for field, reason in reasons.items() if reason is None]
    named += [fields[name] for name in choice.optional_features if name in fields]
    features = dict.fromkeys(field for field in named if field is not target and field not in excluded)
    ignored = {
        field.name: reason or "not among the features"
        for field, reason in reasons.items()
        if field is not target and field not in features
    }
    return Selection(target, list(features), ignored, asked is None)


def find_field(fields: Mapping[str, Field], name: str, key: str) -> Field:
    if found := match(tidy(name), fields):
        return fields[found]
    table = next(iter(fields.values())).table
    message = f"{key}: {table.source} has no column {name!r}. {suggest(name, fields)}"
    if table.header is None and table.lines is not None:
        message += f" If its first row holds names, add {setting('header', True)}."
    raise InputError(message)


def looks_like_id(field: Field) -> bool:
    return field.is_unnamed or _ID_NAME.fullmatch(field.name) is not None


def explained(ignored: Mapping[str, str]) -> str:
    """A sentence on the columns left out, for the message that too few remain."""
    return f" Left out: {listing([f'{name} ({why})' for name, why in ignored.items()])}." if ignored else ""


def _why_unusable(field: Field, rows: Flags) -> str | None:
    if field.content not in ("numbers", "text"):
        return field.content
    if field.is_unnamed and field.gaps().mean() > 0.5:
        return "no name, and mostly empty"
    if field.content == "text":
        return _why_no_labels(field, rows)
    low, high = field.extent
    if low == high and len(rows) > 1 and not field.has_words:
        return CONSTANT
    if _DATE_NAME.fullmatch(field.name) and _SERIAL_DAYS[0] < low <= high < _SERIAL_DAYS[1]:
        return "dates"
    return "a row counter" if looks_like_id(field) and _counts_rows(field, rows) else None


def _why_no_labels(field: Field, rows: Flags) -> str | None:
    filled = field.text.filter(rows).drop_nulls()
    # Spellings are merged in Python, which free text is not worth.
    labels = field.labels(rows) if filled.n_unique() <= 50 * MOST_LABELS else None
    if labels is None or len(labels) > MOST_LABELS:
        return f"text with over {MOST_LABELS} values"
    if len(labels) < 2:
        return CONSTANT
    repeated = field.codes(labels).filter(rows).drop_nulls().is_duplicated().sum()
    return None if 2 * repeated >= len(filled) else "text that does not repeat"


def _counts_rows(field: Field, rows: Flags) -> bool:
    values = field.numbers()[rows]
    filled = np.flatnonzero(~np.isnan(values))
    # A row without a number, such as a footnote, may be counted or not.
    counts = (filled, np.arange(len(filled)))
    return any(np.array_equal(values[filled], count + start) for count in counts for start in (0, 1))


def _guess_target(
    candidates: list[Field], reasons: Mapping[Field, str | None], choice: Choice, rows: Flags
) -> Field:
    present = [field for field in candidates if reasons[field] not in ("excluded", "empty")]
    numeric = [field for field in present if reasons[field] is None and field.content == "numbers"]
    last = present[-1] if present else None
    if last and last.content == "text" and reasons[last] is None and len(labels := last.labels(rows)) == 2:
        if choice.two_classes:
            return last
        other = f", or name another target, as in {setting('target', numeric[-1].name)}" if numeric else ""
        raise InputError(
            f"{last.table.source}: no target is given, and the last column, {last.name}, holds two "
            f"labels ({listing(labels)}). To classify them add -s loss=logistic "
            f"{setting('target', last.name)}{other}."
        )
    if numeric:
        return numeric[-1]
    source = next(iter(reasons)).table.source
    ignored = {field.name: reason or "not free numbers" for field, reason in reasons.items()}
    raise InputError(
        f"{source} has no column of numbers to take as the target.{explained(ignored)} Name one with "
        f"-s data.target=NAME; if the cells are split wrongly, add, say, {setting('separator', ';')}."
    )
