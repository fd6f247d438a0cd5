"""How to descend, with no `auto` left, and what a descent gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gdrun.arrays import Flags, Floats, Integers
from gdrun.options import Definition, Spec
from gdrun.solvers.grids import Grid, Listed
from gdrun.solvers.registry import Rule
from gdrun.solvers.sampling import Batches

Status = Literal["converged", "capped", "diverged", "stalled", "interrupted"]
EngineName = Literal["numpy", "compiled"]


@dataclass(frozen=True)
class StopRules:
    # In the sign descended.
    loss: float | None = None
    gap: float | None = None
    gradient_norm: float | None = None
    relative_gradient: float | None = None
    loss_change: float | None = None
    patience: int = 5
    # True when `relative_gradient` counts only at a stationary point.
    stationary: bool = False
    # None for the rows that are tested for divergence.
    every: Grid | None = None

    @property
    def given(self) -> dict[str, float]:
        names = ("loss", "gap", "gradient_norm", "relative_gradient", "loss_change")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def own_grid(self) -> Grid | None:
        """`every`, if there is a rule to test on it."""
        return self.every if self.every and self.given else None


@dataclass(frozen=True)
class Method:
    rule: Spec[Rule]
    # A number, or the name of a line search.
    step: float | str
    schedule: Spec[Definition]
    batches: Batches
    noise: float
    cap: int
    stop: StopRules
    # The rows on which a run is judged, whatever is recorded.
    watched: Listed
    recorded: Grid
    engine: EngineName

    @property
    def is_noisy(self) -> bool:
        return self.noise > 0 or not self.batches.full


class Points(NamedTuple):
    """Points on the way, in the space descended, with their full-data loss and gradient norm."""

    iteration: Integers
    theta: Floats
    loss: Floats
    gradient_norm: Floats
    # The step that led to each.
    step: Floats

    @property
    def size(self) -> int:
        return len(self.iteration)

    def pick(self, which: slice | Integers | Flags) -> "Points":
        return Points(
            self.iteration[which],
            self.theta[which],
            self.loss[which],
            self.gradient_norm[which],
            self.step[which],
        )

    def at(self, iterations: Integers) -> "Points":
        """The points at those of `iterations` that are not past the last."""
        positions = self.iteration.searchsorted(iterations)
        return self.pick(positions[positions < self.size])

    @staticmethod
    def join(parts: Sequence["Points"]) -> "Points":
        return Points(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class Outcome(NamedTuple):
    status: Status
    # A stop rule's name, or one of: cap, not_finite, blow_up, running_away, no_better_point, signal.
    cause: str


@dataclass(frozen=True, eq=False)
class Trace:
    recorded: Points
    watched: Points
    outcome: Outcome
