"""Objectives with no data: a typed formula, or the user's own Python function."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gdrun.arrays import EPSILON, Floats, Integers
from gdrun.errors import InputError
from gdrun.formula import Program
from gdrun.problems.objectives import Objective
from gdrun.wording import number

_MOST_DIFFERENCED_PARAMETERS = 50
_SAMPLE_ROWS = 500


@dataclass(frozen=True, eq=False)
class FormulaObjective(Objective):
    formula: Program = field(kw_only=True)

    def evaluate(self, theta: Floats, gradient: Floats) -> float:
        value = float(self.formula.value_and_gradient(theta, None, gradient))
        if self.sign < 0:
            np.negative(gradient, out=gradient)
        return self.sign * value

    def hessian(self, theta: Floats) -> Floats:
        return self.sign * self.formula.hessian(theta)

    def has_pole_between(self, here: Floats, there: Floats) -> bool:
        """Where a denominator changes sign, the values must also blow up, as those of sin(x)/x do not."""
        region = self.formula.region
        if (home := region(here)) == region(there):
            return False
        sizes = []
        for halvings in range(1, 61):
            middle = (here + there) / 2
            here, there = (middle, there) if region(middle) == home else (here, middle)
            sizes += [abs(self.formula.value(here))] * (halvings % 20 == 0)
        return not max(sizes[1:]) <= 100 * sizes[0] or not np.isfinite(sizes[0])

    def rounding(self, theta: Floats, loss: float) -> float:
        magnitude = float(self.formula.magnitude(theta))
        return 4 * EPSILON * (magnitude if np.isfinite(magnitude) else abs(loss))


@dataclass(frozen=True, eq=False)
class CallableObjective(Objective):
    # Takes the parameters, and returns (value, gradient). With `rows` it also takes those to average over.
    function: Callable[..., Any]
    rows: Integers | None = None

    @property
    def samples(self) -> int:
        return 1 if self.rows is None else len(self.rows)

    def on_batch(self, indices: Integers, theta: Floats) -> tuple[float, Floats]:
        return (self if self.rows is None else replace(self, rows=indices)).loss_and_gradient(theta)

    @property
    def sampled(self) -> CallableObjective:
        """On so few rows that it can be called hundreds of times."""
        return (
            self
            if self.rows is None
            else replace(self, rows=self.rows[:: 1 + len(self.rows) // _SAMPLE_ROWS])
        )

    def evaluate(self, theta: Floats, gradient: Floats) -> float:
        gradient[:] = np.nan
        if not np.isfinite(theta).all():
            return np.nan
        try:
            answer = self.function(theta.copy(), *([] if self.rows is None else [self.rows.copy()]))
        except ArithmeticError:
            # Python's floats raise where NumPy's overflow, and divergence is a status.
            return np.nan
        try:
            value, slopes = answer
            gradient[:] = self.sign * np.asarray(slopes, dtype=np.float64).reshape(theta.shape)
            return self.sign * float(np.asarray(value, dtype=np.float64).item())
        except TypeError, ValueError:
            raise InputError(
                f"function must return (value, gradient): one number, and one for each of the {len(theta)} "
                f"parameters. It returned {answer!r:.200}."
            ) from None

    @property
    def well_scaled(self) -> CallableObjective:
        """The analysis goes where the descent did not, where `math.log` or an assertion may raise."""

        def forgiving(theta: Floats, *rows: Integers) -> Any:
            try:
                return self.function(theta, *rows)
            except Exception:
                return np.nan, np.full(len(theta), np.nan)

        return replace(self, function=forgiving)

    def hessian(self, theta: Floats) -> Floats:
        """Central differences of the user's gradient: the only curvature that is not exact."""
        evaluate, rows = self.well_scaled.loss_and_gradient, np.empty((self.size, self.size))

        def row(j: int, size: float) -> Floats:
            nudge = 1e-5 * size * (np.arange(self.size) == j)
            return (evaluate(theta + nudge)[1] - evaluate(theta - nudge)[1]) / (2e-5 * size)

        for j, size in enumerate(_sizes(theta)):
            rows[j] = row(j, max(size, 1e-2))
            # A tiny parameter is all but 0, so that its own size gives only noise; or else it has tiny units.
            if size < 1e-2 and not abs(rows[j, j] - row(j, 3e-3)[j]) <= 1e-3 * abs(rows[j, j]):
                rows[j] = row(j, size)
        return (rows + rows.T) / 2

    def rounding(self, theta: Floats, loss: float) -> float:
        """Its terms are unknown, so it is taken to cancel as its values a little way off would."""
        nearby = np.nan_to_num(self.well_scaled.loss_at(1.1 * theta), posinf=0.0, neginf=0.0)
        return 1000 * EPSILON * max(abs(loss), min(abs(float(nearby)), 1e16 * abs(loss)))

    @property
    def has_cheap_hessian(self) -> bool:
        return self.size <= _MOST_DIFFERENCED_PARAMETERS

    def disagreement(self, theta: Floats) -> str | None:
        """Of many parameters, some are tried."""
        if self.samples > _SAMPLE_ROWS:
            return self.sampled.disagreement(theta)
        (loss, gradient), loss_at = self.loss_and_gradient(theta), self.well_scaled.loss_at
        rounding, sizes = self.rounding(theta, loss), _sizes(theta)
        for j in np.unique(np.linspace(0, self.size - 1, _MOST_DIFFERENCED_PARAMETERS).astype(int)):
            axis = np.arange(self.size) == j
            moves = sizes[j] * np.array([[1e-4, -1e-4], [1e-6, -1e-6]])
            slopes = (
                np.array([[loss_at(theta + move * axis) - loss for move in pair] for pair in moves]) / moves
            )
            coarse, fine = slopes.mean(axis=1)
            # At a kink any slope between those of its two sides is right.
            excess = max(slopes.min() - gradient[j], gradient[j] - slopes.max())
            if excess > 0.01 * abs(fine) + 10 * abs(coarse - fine) + rounding / moves[1, 0]:
                given, true = (number(self.sign * float(slope), 4) for slope in (gradient[j], fine))
                return f"it gives {self.names[j]} a slope of {given}, where the values have {true}"
        return None


def _sizes(theta: Floats) -> Floats:
    return np.where(np.abs(theta) > 1e-12, np.abs(theta), 1e-2)
