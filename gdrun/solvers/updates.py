"""An update rule as the engines call it: on whole vectors, or on one number at a time."""

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from gdrun.arrays import Floats, Values
from gdrun.options import Definition
from gdrun.solvers.blame import described

State = tuple[Values, ...]
Update = tuple[Values, State]

# What a user's rule is tried on: both signs, many sizes and a late time, so that it takes its branches.
_GRADIENTS = np.array([[0.3, -2.0, 1e-3], [-0.7, -1e4, 5.0], [0.02, 0.01, -1e-6], [3e12, -1e12, 1.0]])
_TIMES = (1.0, 2.0, 1e6, 1e6 + 1)


@dataclass(frozen=True, eq=False)
class UpdateRule(Definition):
    states: int

    @property
    def is_plain(self) -> bool:
        return self.is_bundled and not self.states

    @cached_property
    def on_vectors(self) -> Callable[..., Update]:
        """`positional`, for arrays also where a user wrote it for single numbers, with `math` or `if`."""
        return self.positional if self.is_bundled else partial(_on_vectors, self.positional)

    def fault(self) -> str | None:
        """A slip in a user's rule, so that it is named where the rule is defined and not deep in a run."""
        code, defaults = self.function.__code__, self.function.__kwdefaults__ or {}
        if code.co_argcount != 4 or code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            return "it must have four parameters before the *, and named options after it"
        for option, default in defaults.items():
            if not isinstance(default, int | float | np.number):
                return f"the default of {option} is not a number"
        if "name" in self.options:
            return "no option can be called name"
        values = tuple(0.5 if option.default is None else option.default for option in self.options.values())
        try:
            if np.isfinite(self._directions(self.on_vectors, values)).any():
                return None
            self._directions(self.positional, values)
        except Exception as error:
            return described(error)
        return "it gives no number"

    def mixes_coordinates(self, values: tuple[float, ...]) -> bool:
        """True proves it. False proves nothing, so only the author's word gets a rule compiled."""
        try:
            apart = self._directions(partial(_one_by_one, self.positional), values)
        except Exception:
            return True
        return not np.allclose(apart, self._directions(self.on_vectors, values), 1e-9, 0, equal_nan=True)

    @np.errstate(all="ignore")
    def _directions(self, update: Callable[..., Update], values: tuple[float, ...]) -> Floats:
        directions, state = np.empty_like(_GRADIENTS), tuple(np.zeros((self.states, 3)))
        for direction, gradient, t in zip(directions, _GRADIENTS, _TIMES, strict=True):
            direction[:], state = update(gradient.copy(), state, _GRADIENTS[0].copy(), t, *values)
        return directions


def _parts(returned: Any, states: int) -> list[Values]:
    match returned:
        case tuple((direction, tuple(state))) if len(state) == states:
            return [part + 0.0 for part in (direction, *state)]
    raise TypeError(f"it does not return a pair whose second part is a tuple of {states}")


def _on_vectors(
    update: Callable[..., Update], gradient: Floats, state: State, theta: Floats, *rest: float
) -> Update:
    """On copies, since a rule may change its inputs or hand them back."""
    with suppress(TypeError, ValueError, ArithmeticError):
        given = np.array([gradient, theta, *state])
        for row, part in enumerate(_parts(update(given[0], tuple(given[2:]), given[1], *rest), len(state))):
            given[row] = part
        return given[0], tuple(given[1:-1])
    return _one_by_one(update, gradient, state, theta, *rest)


def _one_by_one(
    update: Callable[..., Update], gradient: Floats, state: State, theta: Floats, *rest: float
) -> Update:
    results = np.full((1 + len(state), len(gradient)), math.nan)
    for j, (slope, value, *memory) in enumerate(np.array([gradient, theta, *state]).T):
        # `math` raises where compiled code gives infinity or NaN, and the run then ends as diverged.
        with suppress(ArithmeticError, ValueError):
            results[:, j] = _parts(update(slope, tuple(memory), value, *rest), len(state))
    return results[0], tuple(results[1:])
