"""Axes as plain numbers: where a value goes, and which ticks to label.

A logarithmic axis is a linear one of exponents. Matplotlib's own cannot show 0 or span 600 decades, and
the report page needs the same positions without matplotlib's artists.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from gdrun.arrays import Floats

# Sums and differences of positions must not overflow.
_LARGEST = 1e300
_PADDING = 0.05
# Values that span this factor are shown on a logarithmic axis.
WIDE = 30.0
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")

Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class Scale:
    label: str
    # The positions of the two ends.
    low: float
    high: float
    # True for counts, which have no ticks between whole numbers.
    whole: bool = False

    def place(self, values: ArrayLike) -> Floats:
        """Positions for `values`. Those far beyond an end are brought nearer, but stay out of sight."""
        reach = 100 * (self.high - self.low)
        return np.clip(np.asarray(values, dtype=np.float64), self.low - reach, self.high + reach)

    def ticks(self, most: int) -> Ticks:
        locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=self.whole)
        values = self._inside(locator.tick_values(self.low, self.high))
        return list(zip(values, distinct_labels(values), strict=True))

    def _inside(self, positions: Iterable[float]) -> list[float]:
        return [float(position) for position in positions if self.low <= position <= self.high]


@dataclass(frozen=True)
class LogScale(Scale):
    # The position of 0, a little below the smallest value; None if no value is 0.
    zero: float | None = None

    def place(self, values: ArrayLike) -> Floats:
        with np.errstate(all="ignore"):
            exponents = np.log10(np.maximum(np.asarray(values, dtype=np.float64), 0))
        return super().place(exponents if self.zero is None else np.maximum(exponents, self.zero))

    def ticks(self, most: int) -> Ticks:
        span = self.high - self.low
        locator = MaxNLocator(most + 1, steps=[1, 2, 3, 4, 5, 10], integer=True, min_n_ticks=1)
        powers = [round(power) for power in locator.tick_values(self.low, self.high)]
        factors = (1, 3) if span < 2.5 else (1,)
        plain = all(-4 <= power <= 4 for power in self._inside(powers))
        ticks = {
            power + math.log10(factor): _power_label(factor, power, plain)
            for power in powers
            for factor in factors
        }
        clear = self.low if self.zero is None else self.zero + 0.5 * span / most
        shown = [(position, ticks[position]) for position in self._inside(ticks) if position >= clear]
        return shown if self.zero is None else [(self.zero, "0"), *shown]


@dataclass(frozen=True)
class NamedScale(Scale):
    """Positions 0, 1, 2… that each have a name."""

    names: tuple[str, ...] = ()

    def ticks(self, most: int) -> Ticks:
        return [(float(index), name) for index, name in enumerate(self.names)][
            :: math.ceil(len(self.names) / most) or 1
        ]


def _power_label(factor: int, power: int, plain: bool) -> str:
    if plain or power == 0:
        return f"{factor * 10.0**power:,g}"
    return ("" if factor == 1 else f"{factor}×") + "10" + str(power).translate(_RAISED)


def distinct_labels(values: Sequence[float], least_digits: int = 6) -> list[str]:
    """The shortest labels that tell `values` apart."""
    largest = max(map(abs, values), default=0)
    for digits in range(least_digits, 18):
        labels = [f"{value + 0.0:.{digits}g}" for value in values]
        if len(set(labels)) == len(set(values)):
            break
    if 1e3 <= largest < 1e7 and all(float(label).is_integer() for label in labels):
        labels = [f"{float(label):,.0f}" for label in labels]
    return [
        label.replace("e+", "e").replace("e0", "e").replace("e-0", "e-").replace("-", "−") for label in labels
    ]


def _finite(values: ArrayLike) -> Floats:
    flat = np.ravel(np.asarray(values, dtype=np.float64))
    return flat[np.isfinite(flat)]


def linear_scale(label: str, values: ArrayLike, whole: bool = False) -> Scale:
    """A scale that holds all finite `values`, with some room at each end."""
    finite = _finite(values)
    low, high = np.clip([finite.min(), finite.max()], -_LARGEST, _LARGEST) if len(finite) else (0, 0)
    size = max(abs(low), abs(high))
    varies = high - low > max(1e-12 * size, 1e-280)
    room = _PADDING * (high - low) if varies else 0.1 * size if size > 1e-280 else 1
    return Scale(label, float(low - room), float(high + room), whole)


def log_scale(label: str, values: ArrayLike) -> LogScale:
    """As `linear_scale`. Some value must be positive; 0 and less share one place at the low end."""
    finite = _finite(values)
    low, high = np.log10([finite[finite > 0].min(), finite.max()]).tolist()
    zero = low - max(0.1 * (high - low), 0.3) if finite.min() <= 0 else None
    ends = linear_scale(label, [low if zero is None else zero, high])
    return LogScale(label, ends.low, ends.high, zero=zero)


def fitting_scale(label: str, values: ArrayLike) -> Scale:
    """Logarithmic if no value is negative and they span a wide range; else linear."""
    finite = _finite(values)
    positive = finite[finite > 0]
    if len(positive) and finite.min() >= 0 and positive.max() / WIDE >= positive.min():
        return log_scale(label, finite)
    return linear_scale(label, finite)


def named_scale(label: str, names: Sequence[str]) -> NamedScale:
    return NamedScale(label, -0.5, len(names) - 0.5, names=tuple(names))
