"""A column of text to numbers: decimal marks, thousands, signs and a shared unit."""

import re
from dataclasses import dataclass, replace

import polars as pl

from gdrun.data.cells import DIGITS, DRESSED_NUMBER, MINUS_SIGNS, STRAY_SIGN
from gdrun.data.table import in_slices

_BARE = f"^[-+]?(?:{DIGITS['.']}|{DIGITS[',']})$"
_ORDINALS = ["st", "nd", "rd", "th"]
# Excel's ="115", MATLAB's ; at the end of a row, and a comment.
_WRAPPING = r'^="(.*)"$|;$| +# .*'
# Letter case mostly matters in a unit, as in mW and MW, but not in these.
_RESPELLED = {"Kg": "kg", "KG": "kg", "Km": "km", "KM": "km", "CM": "cm", "Cm": "cm"}
# Units that scale a number. Beside 5% or 5k, a bare number could be on either scale.
_SCALE = re.compile(r"[%‰kKMB]|(?i:bn|mn|mio\.?|mrd\.?|thousand|[mb]illion|lakh|crore)|[千万亿].*")
# Prices in these currencies are written with a decimal point, so "$1,650" is no riddle.
_POINT_CURRENCIES = ("$", "£", "¥")


@dataclass(frozen=True)
class Numbers:
    # Null where the cell is missing, or is no number.
    values: pl.Series
    decimal: str = "."
    unit: str = ""
    # The first row whose comma could be a decimal mark or a thousands separator, if nothing settles it.
    ambiguous_row: int | None = None


def parse_numbers(cells: pl.Series, decimal: str | None, stored: pl.Series | None = None) -> Numbers:
    """Read trimmed text as numbers. `decimal` decides where both marks would do.

    `stored` has the cells that were numbers at the source. They have no unit, and no say in the decimal mark.
    """
    if stored is not None:
        is_stored = stored.is_not_null() & cells.is_not_null()
        typed = parse_numbers(cells.set(is_stored, "1"), decimal)
        return replace(typed, values=stored.zip_with(is_stored & typed.values.is_not_null(), typed.values))
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count() and decimal != ",":
        return Numbers(plain)
    digits, unit = (cells, "") if cells.str.contains(_BARE).all() else _undressed(cells)
    if decimal != "," and unit:
        plain_digits = digits.cast(pl.Float64, strict=False)
        if plain_digits.null_count() == cells.null_count():
            return Numbers(plain_digits, unit=unit)
    fits = {mark: digits.str.contains(f"^[-+]?{pattern}$") for mark, pattern in DIGITS.items()}
    lead = int(fits[","].sum()) - int(fits["."].sum())
    mark = (decimal or ".") if lead == 0 else ("," if lead > 0 else ".")
    ambiguous = None
    if lead == 0 and decimal is None and not _has_point_currency(cells, unit):
        rows = (fits["."] & fits[","] & digits.str.contains(",", literal=True)).arg_true()
        ambiguous = rows[0] if len(rows) else None
    grouping = [" ", "'", "’", "," if mark == "." else "."]
    values = digits.str.replace_many([*grouping, mark, "D", "d"], [""] * len(grouping) + [".", "e", "e"])
    number = pl.when(fits[mark]).then(values.cast(pl.Float64, strict=False))
    # Infinity is kept, to be refused by its name.
    return Numbers(pl.select(number.when(plain.is_infinite()).then(plain)).to_series(), mark, unit, ambiguous)


def _has_point_currency(cells: pl.Series, unit: str) -> bool:
    """A leading sign that was decoded wrongly is one of them too: all Windows code pages keep the €."""
    return unit in _POINT_CURRENCIES or leads_as_stray_sign(unit, cells)


def leads_as_stray_sign(unit: str, cells: pl.Series) -> bool:
    return re.fullmatch(f"Â?{STRAY_SIGN}", unit) is not None and cells.str.starts_with(unit).any()


def _undressed(cells: pl.Series) -> tuple[pl.Series, str]:
    """The signed digits of the cells that have the column's commonest unit or none, and that unit."""
    if quick := _dressed_alike(cells):
        return quick
    parts = in_slices(_taken_apart, cells).struct.unnest()
    units = parts.filter(pl.col("digits").is_not_null())["unit"].mode().sort()
    unit = units[-1] if len(units) else ""
    may_be_bare = pl.col("digits").str.contains("^-?[0.,]+$") if _SCALE.fullmatch(unit) else pl.lit(True)
    shares_unit = (pl.col("unit") == unit) | ((pl.col("unit") == "") & may_be_bare)
    return parts.select(pl.when(shares_unit).then("digits")).to_series(), unit


def _dressed_alike(cells: pl.Series) -> tuple[pl.Series, str] | None:
    """Mostly all cells have the first one's text around their digits, and need not be taken apart."""
    first = cells.drop_nulls().head(1)
    digits, unit = _taken_apart(first).item().values()
    if not (digits and unit):
        return None
    before, _, after = first.item().partition(digits)
    around_one = _taken_apart(pl.Series([f"{before}1{after}"])).item()
    if "+" in before or around_one != {"digits": "1", "unit": unit}:  # a sign is each cell's own
        return None
    bare = in_slices(lambda part: _between(before, part, after), cells)
    return (bare, unit) if bare.null_count() == cells.null_count() else None


def _between(before: str, cells: pl.Series, after: str) -> pl.Series:
    """The numbers that stand between exactly this text; null where a cell is otherwise."""
    bare = cells.str.strip_prefix(before).str.strip_suffix(after)
    # A leading point may belong to the currency, as in "Rs.500".
    is_number = bare.str.contains(_BARE) & ~bare.str.starts_with(".")
    fits = cells.str.starts_with(before) & cells.str.ends_with(after) & is_number
    return pl.select(pl.when(fits).then(bare)).to_series()


def _taken_apart(cells: pl.Series) -> pl.Series:
    """Each cell's signed `digits`, null if it is no number, and its `unit`."""
    text = cells.str.normalize("NFKC").str.replace_all(f"[{MINUS_SIGNS}]", "-")
    text = text.str.replace_all(_WRAPPING, "$1")
    before, after, digits = pl.col("before"), pl.col("after"), pl.col("digits")
    unit = pl.concat_str("currency", "unit", ignore_nulls=True).replace(_RESPELLED)
    is_number = ~unit.is_in(_ORDINALS) & (before.str.contains(r"\(") == after.str.contains(r"\)"))
    is_negative = before.str.contains(r"[-(]") | after.str.starts_with("-")
    signed = pl.when(is_negative).then("-" + digits).otherwise(digits)
    parts = text.str.extract_groups(DRESSED_NUMBER).struct.unnest()
    return parts.select(pl.struct(digits=pl.when(is_number).then(signed), unit=unit)).to_series()
