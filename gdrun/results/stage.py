"""A problem as the figures need it: cheap to evaluate, and in original units."""

from collections.abc import Callable
from dataclasses import dataclass

from gdrun.arrays import Floats


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of the training rows, and the model that is fitted to them."""

    x: Floats
    y: Floats
    # How many rows these were drawn from.
    total: int
    # (parameters, rows of features) -> a prediction per row; a probability under the logistic loss.
    predict: Callable[[Floats, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Stage:
    # A row of parameters per point -> the loss at each; NaN outside the function's domain.
    loss_at: Callable[[Floats], Floats]
    # False when `loss_at` sees only `sample`.
    exact: bool
    # True when each point costs a call to the user's own Python function.
    costly: bool
    sample: Sample | None
