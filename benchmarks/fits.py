"""Seeded curve fits in real units, with SciPy's answer from the true parameters. The tests use them too."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.optimize import curve_fit


class Fit(NamedTuple):
    model: str
    x: np.ndarray
    y: np.ndarray
    # Each parameter is within 30% of the truth.
    start: dict
    least: float

    def config(self, start):
        return {"data": {"x": self.x, "y": self.y}, "model": self.model, "start": start}

    def is_solved_by(self, loss):
        return loss <= self.least * (1 + 1e-4)


def _decay(level, length, share):
    return (0, 4 * length), {"a": level, "k": share(0.4, 2) / length, "c": level * share(0.02, 0.5)}


def _two_decays(level, length, share):
    rates = {"k": share(4, 10) / length, "m": share(0.3, 1) / length}
    return (0, 4 * length), {"a": level, "b": level * share(0.3, 2)} | rates


def _peak(level, length, share):
    return (0, 2 * length), {"a": level, "m": length * share(0.7, 1.3), "s": length * share(0.1, 0.4)}


def _line_on_a_slope(level, length, share):
    span, peak = _peak(level, length, share)
    return span, peak | {"b": level * share(0.05, 0.3) / length, "c": level * share(0.1, 2)}


def _sigmoid(level, length, share):
    return (0, 2 * length), {"a": level, "k": share(3, 15) / length, "m": length * share(0.7, 1.3)}


def _dose_response(level, length, share):
    return (length / 30, 6 * length), {"a": level, "h": length * share(0.5, 1.5), "n": share(0.7, 4)}


def _power_law(level, length, share):
    power = share(0.3, 2.5) * (1 if share(0.1, 10) > 1 else -1)
    return (length / 10, length), {"a": level, "b": power}


def _saturation(level, length, share):
    return (0, 6 * length), {"v": level, "k": length * share(0.3, 2)}


FAMILIES = {
    "a*exp(-k*x) + c": _decay,
    "a*exp(-k*x) + b*exp(-m*x)": _two_decays,
    "a*exp(-(x - m)^2/(2*s^2))": _peak,
    "a/(1 + ((x - m)/s)^2) + b*x + c": _line_on_a_slope,
    "a/(1 + exp(-k*(x - m)))": _sigmoid,
    "a/(1 + (h/x)^n)": _dose_response,
    "a*x^b": _power_law,
    "v*x/(k + x)": _saturation,
}


def _curve(model, names):
    code = compile(model.replace("^", "**"), model, "eval")
    return lambda x, *values: eval(code, {"exp": np.exp, "x": x} | dict(zip(names, values, strict=True)))


def by_scipy(model, x, y, start, units=1.0, **options):
    """The loss that `curve_fit` ends at. It works on multiples of `units`."""
    curve, first = _curve(model, start), np.array(list(start.values())) / units
    with warnings.catch_warnings(action="ignore"):
        try:
            found = curve_fit(
                lambda x, *shares: curve(x, *(shares * np.array(units))), x, y, first, **options
            )
        except RuntimeError:
            return np.inf
        return float(np.mean((curve(x, *(found[0] * units)) - y) ** 2) / 2)


def random_fit(seed):
    chance = np.random.default_rng(seed)

    def share(low, high):
        return float(np.exp(chance.uniform(np.log(low), np.log(high))))

    model, family = list(FAMILIES.items())[seed % len(FAMILIES)]
    span, truth = family(share(1e-6, 1e9), share(1e-6, 1e6), share)
    x = np.linspace(*span, int(share(20, 300)))
    y = _curve(model, truth)(x, *truth.values())
    y += chance.normal(0, share(1e-3, 3e-2) * y.std(), len(x))
    least = by_scipy(model, x, y, truth, np.array(list(truth.values())), ftol=1e-14, xtol=1e-14)
    return Fit(model, x, y, {name: value * chance.uniform(0.7, 1.3) for name, value in truth.items()}, least)
