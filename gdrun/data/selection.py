"""Decides which column is the target, which are features, and which rows then remain."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gdrun.arrays import Flags
from gdrun.data.fields import MOST_LABELS, Field, find_field, repeats
from gdrun.data.options import Choice, setting
from gdrun.data.table import ROW_NAMES
from gdrun.data.totals import rows_without_totals
from gdrun.errors import InputError
from gdrun.spelling import listing, match

# Why a column is left out.
CONSTANT, DATES, MOSTLY_EMPTY, CODES = "constant", "dates", "mostly empty", "codes among numbers"
MANY_LABELS, FREE_TEXT = f"text with over {MOST_LABELS} values", "text that does not repeat"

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
    # The other columns, and why each was left out.
    ignored: dict[Field, str]
    rows: Flags
    is_target_guessed: bool


def select(fields: Mapping[str, Field], choice: Choice) -> Selection:
    excluded = {find_field(fields, name, "data.exclude") for name in choice.exclude}
    named = [find_field(fields, name, "data.features") for name in choice.features or ()]
    asked = choice.target or (choice.likely_target and match(choice.likely_target, fields))
    target = find_field(fields, asked, "data.target") if asked else None
    if target and target in named:
        raise InputError(f"{target.name} is both the target and a feature. Take it out of data.features.")
    # The columns that gdrun has to judge, since the user left it open what they are for.
    taken = {target, *named, *excluded}
    is_open = choice.features is None or target is None
    candidates = [field for field in fields.values() if is_open and field not in taken]
    for field in filter(None, (*candidates, *named, target)):
        field.require_values()

    samples = rows_without_totals(fields.values())
    reasons = {field: _why_unusable(field, samples, choice) for field in candidates}
    target = target or _guess_target(reasons, fields, samples, choice)
    reasons.pop(target, None)
    features = _usable(reasons, samples, choice) if choice.features is None else named
    features += [fields[name] for name in choice.optional_features if name in fields]
    features = [field for field in dict.fromkeys(features) if field is not target and field not in excluded]
    _require_numbers(target, features, choice)

    rows = _complete_rows(target, features, samples, choice)
    while choice.features is None and not rows.all() and (flat := _flat(features, rows, choice)):
        reasons |= dict.fromkeys(flat, CONSTANT)
        features = [field for field in features if field not in flat]
        rows = _complete_rows(target, features, samples, choice)

    used, reasons = {target, *features}, reasons | dict.fromkeys(excluded, "excluded")
    others = (field for field in fields.values() if field not in used)
    ignored = {field: reasons.get(field) or "not among the features" for field in others}
    if choice.features is None and not features:
        raise _nothing_usable(f"to predict {target.name} from", ignored, fields, "features")
    return Selection(target, features, ignored, rows, not asked)


def looks_like_id(field: Field) -> bool:
    return field.is_unnamed or _ID_NAME.fullmatch(field.name) is not None


def adding(key: str, given: Sequence[str], *fields: Field) -> str:
    """The option that adds columns to a list of them."""
    return setting(key, [*given, *(field.name for field in fields)])


def _why_unusable(field: Field, rows: Flags, choice: Choice) -> str | None:
    if field.content in ("empty", "nested"):
        return field.content
    if field.name == ROW_NAMES and not field.is_declared:
        return "not a feature"
    if 2 * np.count_nonzero(field.gaps() & rows) > np.count_nonzero(rows):
        return MOSTLY_EMPTY
    if field.content != "numbers":
        return DATES if field.content == "dates" else _why_no_labels(field, rows, choice)
    low, high = field.extent
    if low == high and len(rows) > 1 and field.words.is_empty():
        return CONSTANT
    if _DATE_NAME.fullmatch(field.name) and _SERIAL_DAYS[0] < low <= high < _SERIAL_DAYS[1]:
        return DATES
    return "a row counter" if looks_like_id(field) and _counts_rows(field, rows) else None


def _why_no_labels(field: Field, rows: Flags, choice: Choice) -> str | None:
    if not field.is_declared:
        if field.are_codes:
            return CODES
        distinct = len(field.spellings)
        # Spellings are merged in Python, which free text is not worth.
        if distinct > 50 * MOST_LABELS:
            return MANY_LABELS if 2 * distinct <= len(rows) else FREE_TEXT
    filled = rows & ~field.gaps()
    labels = field.labels(filled)
    if len(labels) + bool(choice.fill and (filled != rows).any()) < 2:
        return CONSTANT
    if field.is_declared:
        return None
    if not repeats(field.codes(labels).filter(filled)):
        return FREE_TEXT
    return MANY_LABELS if len(labels) > MOST_LABELS else None


def _counts_rows(field: Field, rows: Flags) -> bool:
    values = field.numbers()[rows]
    filled = np.flatnonzero(~np.isnan(values))
    # A row without a number, such as a footnote, may be counted or not.
    counts = (filled, np.arange(len(filled)))
    return any(np.array_equal(values[filled], count + start) for count in counts for start in (0, 1))


def _guess_target(
    reasons: Mapping[Field, str | None], fields: Mapping[str, Field], rows: Flags, choice: Choice
) -> Field:
    present = [field for field in reasons if reasons[field] not in ("empty", MOSTLY_EMPTY)]
    numeric = [field for field in present if reasons[field] is None and field.content == "numbers"]
    if present and (last := present[-1]).content == "text" and reasons[last] is None:
        labels = last.labels(rows & ~last.gaps())
        if choice.classes and len(labels) == 2:
            return last
        loss = "-s loss=logistic " * (len(labels) == 2)
        other = f", or name another target, as in {setting('target', numeric[-1].name)}" if numeric else ""
        raise InputError(
            f"{last.table.source}: no target is given, and the last column, {last.name}, holds {len(labels)} "
            f"labels ({listing(labels, 5)}). To classify them add {loss}"
            f"{setting('target', last.name)}{other}."
        )
    if not numeric:
        ignored = {field: reason or "not free numbers" for field, reason in reasons.items()}
        raise _nothing_usable("of numbers to take as the target", ignored, fields, "target")
    return numeric[-1]


def _usable(reasons: Mapping[Field, str | None], rows: Flags, choice: Choice) -> list[Field]:
    """The features when none are named. Dates serve only where nothing else varies."""
    spare = None if None in reasons.values() else DATES
    return [
        field
        for field, reason in reasons.items()
        if reason in (None, spare) or (reason == CONSTANT and _is_intercept(field, rows, choice))
    ]


def _is_intercept(field: Field, rows: Flags, choice: Choice) -> bool:
    return (
        choice.keeps_constants
        and field.content == "numbers"
        and bool(np.any(np.abs(field.numbers()[rows]) > 0))
    )


def _require_numbers(target: Field, features: Sequence[Field], choice: Choice) -> None:
    numeric = [field for field in (*features, target) if field.content == "numbers"]
    wordy = [field for field in numeric if len(field.words)]
    for field in features:
        if field.content != "text":
            escapes = []
            # A way out for this column is no cure while another would be refused next.
            is_alone = wordy in ([], [field])
            if is_alone and field.content == "numbers" and field.could_be_labels:
                escapes.append(f"read the column as labels with {adding('labels', choice.labels, field)}")
            if is_alone and choice.features is None and len(features) > 1:
                escapes.append(f"leave the column out with {adding('exclude', choice.exclude, field)}")
            field.require_numbers(*escapes, beside=wordy)
    if target.content != "text":
        target.require_numbers()


def _complete_rows(target: Field, features: Sequence[Field], samples: Flags, choice: Choice) -> Flags:
    """The rows that miss no cell, or none that cannot be filled."""
    rows = samples & ~target.gaps()
    if not rows.any():
        raise InputError(
            f"{target.table.source}: the target {target.name} is empty. Fill it in, or pick another."
        )
    for field in () if choice.fill else features:
        rows &= ~field.gaps()
        if not rows.any():
            fix = "take it out of data.features" if field.gaps().all() else f"add {setting('fill', 'median')}"
            raise InputError(
                f"{field.table.source}: every row misses a cell, in {field.name} or before it. "
                f"Fill them in, or {fix}."
            )
    return rows


def _flat(features: Sequence[Field], rows: Flags, choice: Choice) -> list[Field]:
    """Features that do not vary on the rows kept. One with gaps goes alone, as its rows may come back."""

    def is_flat(field: Field) -> bool:
        if field.content == "text":
            return len(field.labels(rows)) < 2
        values = field.numbers()[rows]
        varies = np.fmin.reduce(values) < np.fmax.reduce(values)
        return not (len(values) == 1 or varies or _is_intercept(field, rows, choice))

    flat = {field: np.count_nonzero(field.gaps()) for field in features if is_flat(field)}
    return [max(flat, key=flat.__getitem__)] if any(flat.values()) else list(flat)


def _nothing_usable(
    role: str, ignored: Mapping[Field, str], fields: Mapping[str, Field], key: str
) -> InputError:
    first, *others = fields.values()
    fix = f"Add one, or name one in data.{key}."
    if "nested" in ignored.values():
        fix = "Give each number a column of its own."
    if not others and first.content in ("text", "dates"):
        # A sign that each cell has equally often is likely a separator that gdrun does not try.
        cells = first.sample.to_list()
        signs = (sign for sign in cells[0] if not sign.isalnum() and sign not in '.-+ "')
        if sign := next((it for it in signs if len({cell.count(it) for cell in cells}) == 1), None):
            # A sheet has no separator, and the usual ones only go unnoticed inside quotes.
            is_open = first.table.reading.settled.get("separator", sign) != sign and sign not in ",;|\t"
            cure = (
                f"add {setting('separator', sign)}" if is_open else "split it there, as Text to Columns does"
            )
            fix = f"If {sign} separates its cells, {cure}."
    elif key == "features" and (
        sparse := [field for field in ignored if ignored[field] in (MOSTLY_EMPTY, MANY_LABELS)]
    ):
        fix = f"To use {sparse[0].name} anyway, add {adding('features', (), sparse[0])}."
    reasons = listing([f"{field.name} ({why})" for field, why in ignored.items()])
    return InputError(
        f"{first.table.source} has no column {role}.{f' Left out: {reasons}.' * bool(ignored)} {fix}"
    )
