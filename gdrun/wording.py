"""Numbers and counts as people read them."""

import math


def number(value: float | None, digits: int = 6) -> str:
    if value is None or math.isnan(value):
        return "–"
    if value % 1 == 0 and abs(value) < 1e15 and abs(value) < 10 ** max(digits, 7):
        return f"{value + 0:.0f}".replace("-0", "0")
    return f"{value:.{digits}g}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (count != 1)}" if count % 1 == 0 else f"{count:,.4g} {noun}s"
