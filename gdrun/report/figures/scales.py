"""Axes as plain numbers: where a value goes, and which ticks to label.

A logarithmic axis is a linear one of exponents. Matplotlib's own overflows near 1e300, and its
symlog, which could show 0, fails on a loss that passes through 1e-320 to reach it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from gdrun.arrays import Floats
from gdrun.report.figures.options import Limits, OptionError

# Sums and differences of positions must not overflow.
_LARGEST = 1e300
_PADDING = 0.05
# Values that span this factor are shown on a logarithmic axis.
_WIDE = 30.0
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
    # The position of 0, a little below the smallest size; negative values mirror the positive ones in it.
    # None if every value is positive.
    zero: float | None = None

    def place(self, values: ArrayLike) -> Floats:
        return super().place(_exponents(np.asarray(values, dtype=np.float64), self.zero))

    def ticks(self, most: int) -> Ticks:
        span = self.high - self.low
        locator = MaxNLocator(most + 1, steps=[1, 2, 3, 4, 5, 10], integer=True, min_n_ticks=1)
        top = self.high if self.zero is None else max(self.high, 2 * self.zero - self.low)
        powers = [round(power) for power in locator.tick_values(top - span, top)]
        factors = (1, 3) if span < 2.5 else (1,)
        plain = all(-4 <= power <= 4 for power in powers if top - span <= power <= top)
        ticks = {p + math.log10(factor): _power_label(factor, p, plain) for p in powers for factor in factors}
        if self.zero is not None:
            ticks = {at: label for at, label in ticks.items() if at >= self.zero + 0.5 * span / most}
            ticks |= {2 * self.zero - at: f"−{label}" for at, label in ticks.items()} | {self.zero: "0"}
        return [(position, ticks[position]) for position in sorted(self._inside(ticks))]


def _exponents(values: Floats, zero: float | None) -> Floats:
    with np.errstate(all="ignore"):
        if zero is None:
            return np.asarray(np.log10(np.maximum(values, 0)))
        return np.asarray(zero + np.sign(values) * np.maximum(np.log10(np.abs(values)) - zero, 0))


@dataclass(frozen=True)
class NamedScale(Scale):
    """Positions 0, 1, 2… that each have a name."""

    names: tuple[str, ...] = ()

    def ticks(self, most: int) -> Ticks:
        return [(float(index), name) for index, name in enumerate(self.names)][
            :: math.ceil(len(self.names) / most) or 1
        ]


@dataclass(frozen=True)
class _Compressed(Scale):
    """Linear within `knee` of `best`, and logarithmic beyond."""

    best: float = 0.0
    knee: float = 1.0

    def place(self, values: ArrayLike) -> Floats:
        return np.asarray(np.arcsinh((np.asarray(values) - self.best) / self.knee))

    def ticks(self, most: int) -> Ticks:
        rough = self.best + self.knee * np.sinh(np.linspace(self.low, self.high, most + 1)[1:-1])
        unit = 10 ** np.floor(np.log10(np.maximum(np.abs(rough - self.best), self.knee)))
        values = np.unique(np.round(rough / unit) * unit).tolist()
        ticks = zip(self.place(values).tolist(), distinct_labels(values), strict=True)
        return [tick for tick in ticks if self.low <= tick[0] <= self.high]


def _power_label(factor: int, power: int, plain: bool) -> str:
    if plain or power == 0:
        return f"{factor * 10.0**power:,g}"
    return ("" if factor == 1 else f"{factor}×") + "10" + str(power).translate(_RAISED)


def distinct_labels(values: Sequence[float], least_digits: int = 6) -> list[str]:
    """The shortest labels that tell `values` apart."""
    for digits in range(least_digits, 18):
        labels = [f"{value + 0.0:.{digits}g}" for value in values]
        if len(set(labels)) == len(set(values)):
            break
    if 1e4 <= max(map(abs, values), default=0) < 1e8:
        labels = [f"{float(label):,.0f}" if float(label).is_integer() else label for label in labels]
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
    """As `linear_scale`. Some value must differ from 0."""
    finite = _finite(values)
    sizes = np.abs(finite[finite != 0])
    low, high = np.log10([sizes.min(), sizes.max()]).tolist()
    zero = low - max(0.1 * (high - low), 0.3) if finite.min() <= 0 else None
    ends = linear_scale(label, _exponents(np.array([finite.min(), finite.max()]), zero))
    return LogScale(label, ends.low, ends.high, zero=zero)


def fitting_scale(label: str, values: ArrayLike) -> Scale:
    """Logarithmic if the values span a wide range; with negative ones, only if most would look like 0."""
    finite = _finite(values)
    sizes = np.abs(finite[finite != 0])
    if not len(sizes):
        return linear_scale(label, finite)
    wide = sizes.min() <= sizes.max() / _WIDE if finite.min() >= 0 else np.median(sizes / sizes.max()) < 1e-4
    return (log_scale if wide else linear_scale)(label, finite)


def compressed_scale(label: str, values: Floats, best: float, knee: float) -> Scale:
    ends = linear_scale(label, np.arcsinh((values - best) / knee))
    return _Compressed(f"{label}, compressed", ends.low, ends.high, best=best, knee=knee)


def limited(scale: Scale, limits: Limits | None) -> Scale:
    """With the ends that the user gave."""
    unbounded = replace(scale, low=-_LARGEST, high=_LARGEST)
    ends = zip((scale.low, scale.high), limits or (None, None), strict=True)
    low, high = (own if given is None else float(unbounded.place(given)) for own, given in ends)
    if not -_LARGEST < low < high:
        raise OptionError(f"Those limits leave nothing of {scale.label} to show. Give both, as LOW,HIGH.")
    return replace(scale, low=low, high=high)


def as_asked(scale: Scale, values: Floats, kind: str | None, limits: Limits | None) -> Scale:
    """`scale`, which gdrun chose for `values`, made linear or logarithmic and cut as the user asked."""
    if not (kind or limits):
        return scale
    is_log = kind == "log" if kind else isinstance(scale, LogScale)
    # A logarithmic axis has a place for 0 and below only if it is made with them.
    held = _finite(np.append(values, [end for end in limits or () if end is not None and end <= 0]))
    label = scale.label if is_log else scale.label.removesuffix(", log scale")
    fitted = log_scale(label, held) if is_log and held.any() else linear_scale(label, held, scale.whole)
    return limited(fitted, limits)


def named_scale(label: str, names: Sequence[str]) -> NamedScale:
    return NamedScale(label, -0.5, len(names) - 0.5, names=tuple(names))
