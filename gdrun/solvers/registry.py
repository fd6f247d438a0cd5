"""Makes a function an optimizer: validation, listings and both engines follow from it."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, TypeVar, overload

import numpy as np

from gdrun.arrays import Floats, Values
from gdrun.errors import InputError
from gdrun.options import Definition

State = tuple[Values, ...]
Update = tuple[Values, State]
Function = TypeVar("Function", bound=Callable[..., Any])

# The names of the plain rule, and the batch size that each stands for.
PLAIN_NAMES: dict[str, int | Literal["full"]] = {"bgd": "full", "gd": "full", "sgd": 1, "mbgd": 32}
MOST_STATES = 10
# What a user's rule is tried on: both signs, many sizes and a late time, so that it takes its branches.
_GRADIENTS = np.broadcast_to([[0.3, -2.0, 1e-3], [-0.7, -1e4, 5.0], [0.02, 0.01, -1e-6]], (3, 3))
_TIMES = (1.0, 2.0, 1e6)


@dataclass(frozen=True, eq=False)
class Rule(Definition):
    states: int

    @property
    def is_bundled(self) -> bool:
        return self.function.__module__ == "gdrun.solvers.rules"

    @property
    def is_plain(self) -> bool:
        return self.is_bundled and self.name == "plain"

    @cached_property
    def on_vectors(self) -> Callable[..., Update]:
        """`positional`, for arrays also where it is written for single numbers, with `math` or `if`."""
        if self.is_bundled:
            return self.positional
        takes_arrays = not isinstance(_try_out(self, self.positional), Exception)
        return partial(_all_at_once if takes_arrays else _one_by_one, self.positional)

    @cached_property
    def is_elementwise(self) -> bool:
        """Whether no coordinate's update depends on another's, as the compiled engine assumes."""
        if self.is_bundled:
            return True
        apart, together = (
            _try_out(self, partial(_one_by_one, self.positional)),
            _try_out(self, self.on_vectors),
        )
        if isinstance(apart, Exception) or isinstance(together, Exception):
            return False
        return bool(np.allclose(apart, together, rtol=1e-9, atol=0, equal_nan=True))


RULES: dict[str, Rule] = {}


@overload
def rule(function: Function, /) -> Function: ...
@overload
def rule(*, states: int = 0) -> Callable[[Function], Function]: ...
def rule(function: Any = None, /, *, states: int = 0) -> Any:
    """Register `function(gradient, state, parameter, t, *, options...)` as an optimizer of the same name.

    It returns the direction d, and a tuple of `states` new states. Each update is θ ← θ − step · d.
    """
    if function is None:
        return partial(rule, states=states)
    if not inspect.isfunction(function) or type(states) is not int or not 0 <= states <= MOST_STATES:
        raise InputError(
            f"Write @gdrun.rule(states=N), with N from 0 to {MOST_STATES}, directly above a plain function."
        )
    new = Rule(function, states)
    if not new.is_bundled:
        _check(new)
    RULES.update(dict.fromkeys(PLAIN_NAMES if new.is_plain else [new.name], new))
    return function


def _check(new: Rule) -> None:
    """Try a user's rule once, so that a slip is named here rather than deep in a run."""
    if new.name.lower() in RULES and RULES[new.name.lower()].is_bundled:
        raise InputError(f"The rule {new.name} has the name of a bundled optimizer. Rename the function.")
    if fault := _fault_of(new):
        raise InputError(
            f"The rule {new.name} does not work: {fault}. Write it as "
            f"def {new.name}(gradient, state, parameter, t, *, option=0.9), "
            f"and return the direction and a tuple of {new.states} new state(s)."
        )


def _fault_of(new: Rule) -> str | None:
    code, defaults = new.function.__code__, new.function.__kwdefaults__ or {}
    if code.co_argcount != 4 or code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        return "it must have four parameters before the *, and named options after it"
    for option, default in defaults.items():
        if not isinstance(default, int | float | np.number):
            return f"the default of {option} is not a number"
    if "name" in new.options:
        return "no option can be called name"
    outcome = _try_out(new, new.on_vectors)
    if not isinstance(outcome, Exception) and np.isfinite(outcome[1:, 0]).any():
        return None
    error = outcome if isinstance(outcome, Exception) else _try_out(new, new.positional)
    return f"{type(error).__name__}: {error}" if isinstance(error, Exception) else "it gives no number"


def _try_out(tried: Rule, update: Callable[..., Update]) -> Floats | Exception:
    """The directions and states of a few updates, or what went wrong."""
    options = [0.5 if option.default is None else option.default for option in tried.options.values()]
    results = np.zeros((len(_GRADIENTS) + 1, 1 + tried.states, _GRADIENTS.shape[1]))
    # A rule that changes its inputs in place is only right on single numbers, so it must fail on these.
    earlier = np.broadcast_to(results, results.shape)
    try:
        for before, (gradient, t) in enumerate(zip(_GRADIENTS, _TIMES, strict=True)):
            with np.errstate(all="ignore"):
                returned = update(gradient, tuple(earlier[before, 1:]), _GRADIENTS[0], t, *options)
            for row, part in zip(results[before + 1], _flat(returned, tried.states), strict=True):
                row[:] = part + 0.0
    except Exception as error:
        return error
    return results


def _flat(returned: Any, states: int) -> State:
    match returned:
        case tuple((direction, tuple(state))) if len(state) == states:
            return direction, *state
    raise TypeError(f"it does not return a pair whose second part is a tuple of {states}")


def _all_at_once(update: Callable[..., Update], gradient: Floats, *arguments: Any) -> Update:
    """The results are copied, since a rule may hand back one of its inputs, or a single number."""
    direction, state = update(gradient, *arguments)
    results = np.array(np.broadcast_arrays(gradient, direction, *state)[1:], dtype=np.float64)
    return results[0], tuple(results[1:])


def _one_by_one(
    update: Callable[..., Update],
    gradient: Floats,
    state: State,
    parameter: Floats,
    t: float,
    *options: float,
) -> Update:
    results = np.empty((1 + len(state), len(gradient)))
    for j, (slope, value, *memory) in enumerate(np.array([gradient, parameter, *state]).T):
        try:
            parts = _flat(update(slope, tuple(memory), value, t, *options), len(state))
        except (ArithmeticError, ValueError):
            # `math` raises where compiled code gives infinity or NaN, and the run then ends as diverged.
            parts = (math.nan,)
        results[:, j] = [part + 0.0 for part in parts]
    return results[0], tuple(results[1:])
