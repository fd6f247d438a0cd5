"""Makes a function an optimizer: validation, listings and both engines follow from it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from gdrun.arrays import Values
from gdrun.errors import InputError
from gdrun.options import Recipe

State = tuple[Values, ...]
Update = tuple[Values, State]
Function = TypeVar("Function", bound=Callable[..., Update])

# The names of the plain rule, and the batch size that each stands for.
PLAIN_NAMES: dict[str, int | Literal["full"]] = {"bgd": "full", "gd": "full", "sgd": 1, "mbgd": 32}


@dataclass(frozen=True, eq=False)
class Rule(Recipe):
    states: int

    @property
    def is_bundled(self) -> bool:
        return self.function.__module__ == "gdrun.descent.rules"

    @property
    def is_plain(self) -> bool:
        return self.is_bundled and self.states == 0


RULES: dict[str, Rule] = {}


def rule(*, states: int = 0) -> Callable[[Function], Function]:
    """Register `function(gradient, state, parameter, t, *, options...)` as an optimizer of the same name.

    It returns the direction d, and a tuple of `states` new states. Each update is θ ← θ − step · d.
    """

    def register(function: Function) -> Function:
        new = Rule(function, states)
        if not new.is_bundled:
            _check(new)
        RULES.update(dict.fromkeys(PLAIN_NAMES if new.is_plain else [new.name], new))
        return function

    return register


def _check(new: Rule) -> None:
    """Try a user's rule once, so that a slip is named here rather than deep in a run."""
    if new.name in RULES and RULES[new.name].is_bundled:
        raise InputError(f"The rule {new.name} has the name of a bundled optimizer. Rename the function.")
    shape = (
        f"def {new.name}(gradient, state, parameter, t, *, option=0.9), which returns the direction and "
        f"a tuple of {new.states} new state(s), in arithmetic that works on arrays (np.where, not if)"
    )
    try:
        if not inspect.isfunction(new.function) or new.function.__code__.co_argcount != 4:
            raise TypeError("it must be a plain function with four parameters before the *")
        values = [0.5 if option.default is None else option.default for option in new.options.values()]
        with np.errstate(all="ignore"):
            direction, state = new.positional(
                np.ones(2), tuple(np.zeros((new.states, 2))), np.ones(2), 1.0, *values
            )
        if not isinstance(state, tuple) or len(state) != new.states:
            raise TypeError(f"its second result is not a tuple of {new.states}")
        for part in (direction, *state):
            np.empty(2)[:] = part
    except Exception as error:
        raise InputError(f"The rule {new.name} does not work: {error}. Write it as {shape}.") from error
