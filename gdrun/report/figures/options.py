"""How figures are to be drawn, where the user has a say. Each option is checked before anything is drawn."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from gdrun import spelling
from gdrun.errors import InputError

Clock = Literal["iteration", "epoch", "seconds"]
# None leaves that end to gdrun.
Limits = tuple[float | None, float | None]

_CHOICES = {
    "x": ("iteration", "epoch", "seconds"),
    "y": ("loss", "gap", "gradient_norm"),
    "xscale": ("linear", "log"),
    "yscale": ("linear", "log"),
}


class OptionError(InputError):
    """An option that does not suit the result. Unlike a figure that fails, it stops the drawing."""


@dataclass(frozen=True)
class PlotOptions:
    x: Clock | None = None
    y: str | None = None
    xlim: Limits | None = None
    ylim: Limits | None = None
    xscale: str | None = None
    yscale: str | None = None
    # In inches.
    size: tuple[float, float] | None = None
    font_size: float | None = None
    title: str | None = None
    # Names of figures, or of contenders.
    only: tuple[str, ...] = ()

    @classmethod
    def of(cls, **given: Any) -> Self:
        """From what was typed, or from Python's own values."""
        known = [field.name for field in fields(cls)]
        if unknown := next((key for key in given if key not in known), None):
            raise OptionError(f"There is no plot option {unknown}. {spelling.suggest(unknown, known)}")
        return cls(**{key: _read(key, value) for key, value in given.items() if value is not None})


def _read(key: str, value: Any) -> Any:
    if key in _CHOICES:
        if (choice := str(value).lower()) in _CHOICES[key]:
            return choice
        raise OptionError(f"There is no --{key} {value!r:.60}. Choose from: {', '.join(_CHOICES[key])}.")
    if key == "only":
        return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)
    if key == "title":
        return str(value)
    match key, _numbers(value, "[x×,]" if key == "size" else "[,:]"):
        case "font_size", [float(points)] if 4 <= points <= 48:
            return points
        case "size", [float(width), float(height)] if 1 <= min(width, height) <= max(width, height) <= 30:
            return width, height
        case "xlim" | "ylim", [low, high] if low is None or high is None or low < high:
            return low, high
    form = {
        "font_size": "points from 4 to 48, such as 8",
        "size": "WIDTHxHEIGHT in inches from 1 to 30, such as 3.25x2.5",
    }.get(key, "LOW,HIGH with LOW below HIGH, such as 0,50. Either may be left out")
    raise OptionError(f"--{key.replace('_', '-')} cannot be {value!r:.60}. It takes {form}.")


def _numbers(value: Any, separator: str) -> Sequence[float | None]:
    """Empty unless each part is a finite number, or is left out."""
    parts = re.split(separator, value.lower()) if isinstance(value, str) else value
    try:
        parts = parts if isinstance(parts, list | tuple) else [parts]
        numbers = [None if part is None or part == "" else float(part) for part in parts]
    except TypeError, ValueError:
        return []
    return numbers if all(math.isfinite(1e8 * (number or 0)) for number in numbers) else []
