"""A column of dates to days since 1970, and one of times of day to seconds."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gdrun.data.cells import MONTH, WEEKDAY
from gdrun.data.table import in_slices

DAYS, SECONDS = "days since 1970", "seconds since midnight"
FIRSTS = {"dmy": "day", "mdy": "month", "ymd": "year"}
_SECONDS_A_DAY = 86_400
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAMED_MONTHS = {name: number for number, name in enumerate(_MONTHS, 1)} | {
    "q1": 1,
    "q2": 4,
    "q3": 7,
    "q4": 10,
}
_DAY = (
    rf"(?P<a>[0-9]{{1,4}}|{MONTH})[-/.,年년 ]+(?P<b>[0-9]{{1,4}}|q[1-4]|{MONTH})"
    r"(?:[-/.,月월 ]+(?P<c>[0-9]{1,4}))?[.日일月월]?"
)
_CLOCK = (
    r"(?P<hour>[01]?[0-9]|2[0-4])(?:[:.](?P<minute>[0-5][0-9])(?:[:.](?P<second>[0-6][0-9](?:[.,][0-9]+)?))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<hours>[0-9]{2}):?(?P<minutes>[0-9]{2})?)?"
)
_ISO = {r"^\d{4}-\d\d-\d\d$": "%F", r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$": "%F %T"}


@dataclass(frozen=True)
class Dates:
    # Null where the cell is missing, or is no date.
    values: pl.Series
    unit: str = DAYS
    # One of `FIRSTS`, where it makes a difference.
    order: str | None = None
    # The first row that can be read in several orders, if nothing settles it; and those.
    ambiguous_row: int | None = None
    possible: tuple[str, ...] = ()


def typed_dates(cells: pl.Series) -> Dates:
    """Moments are counted in UTC, so a change of the clocks makes no jump."""
    if cells.dtype == pl.Time:
        return Dates(cells.cast(pl.Int64) / 1e9, SECONDS)
    return Dates(cells.dt.epoch("us") / (1e6 * _SECONDS_A_DAY))


def parse_dates(cells: pl.Series, order: str | None) -> Dates:
    """Read trimmed text as dates. `order` decides where no cell does."""
    for pattern, form in _ISO.items():
        if cells.str.contains(pattern).all():
            return typed_dates(cells.str.to_datetime(form, time_unit="us", strict=False))
    if 2 * cells.str.contains(r"^\d\d?:").sum() > cells.count():
        return Dates(_parts(cells, _CLOCK).select(_seconds()).to_series(), SECONDS)
    parts = _parts(cells, f"{WEEKDAY}{_DAY}(?:[ t,]+{_CLOCK})?")
    orders = FIRSTS if parts["c"].str.len_chars().max() == 2 else ("dmy", "mdy")
    read = {each: parts.select(_days(each)).to_series() for each in orders}
    if all(days.equals(read["dmy"]) for days in read.values()):
        return Dates(read["dmy"])
    most = max(days.count() for days in read.values())
    possible = [each for each, days in read.items() if days.count() == most]
    # Nearly any 31/01/24 could have the year first. That is likely only if the dates then lie closer.
    if order not in possible and len(possible) > 1 and possible[-1] == "ymd":
        spans = [np.ptp(read[each].drop_nulls().to_numpy()) if most else 0 for each in possible]
        possible = possible if spans[-1] < min(spans[:-1]) else possible[:-1]
    first, *others = [order] if order in possible else possible
    if not (
        differing := [rows[0] for it in others if len(rows := read[first].ne_missing(read[it]).arg_true())]
    ):
        return Dates(read[first], order=first)
    return Dates(read[first], ambiguous_row=min(differing), possible=tuple(possible))


def _parts(cells: pl.Series, pattern: str) -> pl.DataFrame:
    def taken_apart(part: pl.Series) -> pl.Series:
        plain = part.str.normalize("NFKC").str.to_lowercase().str.replace("q", " q", literal=True)
        plain = plain.str.replace(r"^(\d\d?)([a-z]{3})(\d)", "$1 $2 $3")  # as Stata writes 03jan2020
        return plain.str.extract_groups(f"^{pattern}$")

    return in_slices(taken_apart, cells).struct.unnest()


def _days(order: str) -> pl.Expr:
    a, b, c, first = pl.col("a"), pl.col("b"), pl.col("c"), pl.lit("1")
    is_month_first = a.str.contains("[a-z]") | (~b.str.contains("[a-z]") & (order == "mdy"))
    is_year_first = a.str.contains(r"^\d\d" if order == "ymd" else r"^\d{4}") & ~b.str.contains(r"^\d{4}")
    year, month, day = (
        pl.when(is_year_first).then(year_first)
        .when(b.str.contains(r"^\d{4}") & c.is_null()).then(without_day)
        .when(is_month_first).then(month_first)
        .otherwise(day_first)
        for year_first, without_day, month_first, day_first
        in ((a, b, c, c), (b, a, a, b), (c.fill_null(first), first, b, a))
    )  # fmt: skip
    # As in POSIX, two digits are a year from 1969 to 2068.
    year = pl.when(year.str.len_chars() == 2).then((year.cast(pl.Int32) + 31) % 100 + 1969).otherwise(year)
    month = month.str.head(3).replace(list(_NAMED_MONTHS), list(map(str, _NAMED_MONTHS.values())))
    stamp = pl.concat_str(year, month, day, separator="-")
    date = pl.when(stamp.str.contains(r"^\d{4}-")).then(stamp).str.to_date("%F", strict=False)
    return date.dt.epoch("d") + _seconds().fill_null(0) / _SECONDS_A_DAY


def _seconds() -> pl.Expr:
    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    hour, half = pl.col("hour").cast(pl.Float64), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    zone = (60 * number("hours") + number("minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return 3600 * hour + 60 * (number("minute") - zone) + number("second")
