"""The one interface of all optimizers. A solver makes iterates, and knows nothing of when to stop."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from gdrun.arrays import Flags, Floats, Integers
from gdrun.caching import BoundedCache
from gdrun.errors import InputError
from gdrun.options import Definition, Spec
from gdrun.problems.objectives import Objective
from gdrun.problems.problem import Problem
from gdrun.solvers.sampling import Batches, Order

EngineName = Literal["numpy", "compiled"]
# The gradient norm of an iterate whose loss the solver had no need of.
UNMEASURED = -1.0


class Iterates(NamedTuple):
    """Points on the way, in the space descended, with their full-data loss and gradient norm."""

    iteration: Integers
    theta: Floats
    loss: Floats
    gradient_norm: Floats
    # The step that led to each, and the work done until then.
    step: Floats
    epoch: Floats

    @property
    def size(self) -> int:
        return len(self.iteration)

    def pick(self, which: slice | Integers | Flags) -> Iterates:
        return Iterates._make(column[which] for column in self)

    def at(self, iterations: Integers) -> Iterates:
        """Those of `iterations` that are not past the last."""
        positions = self.iteration.searchsorted(iterations)
        return self.pick(positions[positions < self.size])

    def until(self, iteration: int) -> Iterates:
        return self.pick(slice(int(self.iteration.searchsorted(iteration, side="right"))))

    @classmethod
    def join(cls, parts: Sequence[Iterates]) -> Iterates:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Method:
    """How to descend, with no `auto` left."""

    optimizer: Spec[Optimizer]
    # A number, or the name of a line search.
    step: float | str
    search: Spec[Definition] | None
    schedule: Spec[Definition]
    batches: Batches
    noise: float
    # The most iterations, over which a schedule runs.
    cap: int
    seed: int
    engine: EngineName
    orders: BoundedCache[Order]

    @property
    def traits(self) -> Traits:
        return self.optimizer.definition.traits

    @property
    def is_noisy(self) -> bool:
        return self.noise > 0 or not self.batches.full


class Solver(ABC):
    """Sampled methods that differ only in their step can share one, each in a lane."""

    # What cut the last block short. It counts only if the run had not ended by then.
    failure: Exception | None = None

    @abstractmethod
    def room(self) -> int:
        """The most iterations that the next block may hold."""

    @abstractmethod
    def advance(self, count: int, wanted: Integers) -> list[Iterates]:
        """Make `count` iterations, or fewer if no better point is left.

        A lane gives all its iterates at full batch, and else those `wanted`. They last until the next call.
        """

    def keep(self, lanes: list[int]) -> None:  # noqa: B027 (a single lane has none to drop)
        """Go on with these lanes only."""

    def close(self) -> None:  # noqa: B027 (most hold nothing)
        """No more iterates are wanted."""


class AutoStep(NamedTuple):
    size: float
    needs_decay: bool


class Traits(NamedTuple):
    """All that other code asks about an optimizer."""

    # Whether it can work with the gradient of a batch, or with a noisy one.
    takes_noise: bool = False
    # Its batch size unless told. A method that has one takes batches, though perhaps no other noise.
    batch_size: int | None = None
    # Whether it makes a pass over all rows before each round of batches.
    takes_snapshots: bool = False
    # Whether it can take l1 and bounds.
    takes_kinks: bool = False
    # The line search that suits it, or None if it can use none.
    search: Spec[Definition] | None = None
    # Whether it finds its own steps on any problem, by that search if it has one: there is nothing to tune.
    finds_its_steps: bool = False
    # Whether it can be given a step or a schedule at all.
    takes_step: bool = True
    # What `step_size: auto` is for it, if its author has said.
    step: float | None = None
    # Why it cannot take an objective, and what can.
    refusal: Callable[[Objective], str | None] | None = None
    # Whether an iteration costs about a gradient for each parameter.
    forms_hessian: bool = False
    # Whether the loss can rise for a while in a healthy full-batch run.
    may_ripple: bool = True
    # From its options to the largest stable step at a curvature of 1, if it has such a limit.
    stability: Callable[..., float] | None = None
    # Whether `engine: auto` may compile it, and the passes over the parameters of a compiled update.
    may_compile: bool = True
    effort: int | None = None


@dataclass(frozen=True, eq=False)
class Optimizer(Definition, ABC):
    traits: Traits

    @abstractmethod
    def solver(self, problem: Problem, methods: Sequence[Method]) -> Solver:
        """Ready to run: whatever needs compiling is compiled."""

    @abstractmethod
    def auto_step(self, problem: Problem, method: Method) -> AutoStep:
        """A number for `step_size: auto`, where no line search takes its place."""

    def refusal(self, objective: Objective) -> str | None:
        """Why it cannot take the objective, and what can."""
        own = self.traits.refusal and self.traits.refusal(objective)
        if own or objective.penalty.is_smooth or self.traits.takes_kinks:
            return own
        cd = "" if OPTIMIZERS["cd"].refusal(objective) else ", cd"
        what = "l1" if objective.penalty.has_l1 else "bounds"
        return f"cannot take {what}. Use fista{cd} or projected_lbfgs, or name no optimizer."

    def require_compilable(self, values: tuple[float, ...]) -> None:
        """Raise `InputError` if the compiled engine would change what it does."""


OPTIMIZERS: dict[str, Optimizer] = {}


def register_own(new: Optimizer, step: float | None) -> None:
    """A user's, with the `step` that they declared."""
    if (namesake := OPTIMIZERS.get(new.name.lower())) and namesake.is_bundled:
        raise InputError(f"{new.name} is the name of a bundled optimizer. Rename yours.")
    if step is not None and not (isinstance(step, int | float) and 0 < step < math.inf):
        raise InputError(f"The step of {new.name} must be a number above 0, not {step!r}.")
    OPTIMIZERS[new.name] = replace(new, traits=new.traits._replace(step=float(step))) if step else new


# The names of plain descent, and the batch size that each stands for.
PLAIN_NAMES: dict[str, int | Literal["full"]] = {"bgd": "full", "gd": "full", "sgd": 1, "mbgd": 32}
