"""What a descent minimizes: a loss and its gradient, on all rows or on some."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gdrun.arrays import Floats, Integers, Matrix
from gdrun.data.rows import Rows
from gdrun.errors import InputError
from gdrun.formula import Program
from gdrun.options import Spec
from gdrun.problems.losses import Loss
from gdrun.problems.scaling import Scaler

_SMALL_CELLS = 2**17


class Objective(ABC):
    @abstractmethod
    def evaluate(self, theta: Floats, gradient: Floats) -> float:
        """Return the loss at `theta`, and write its gradient."""

    @abstractmethod
    def hessian(self, theta: Floats) -> Floats: ...

    def loss_and_gradient(self, theta: Floats) -> tuple[float, Floats]:
        gradient = np.empty_like(theta)
        return self.evaluate(theta, gradient), gradient


@dataclass(frozen=True, eq=False)
class DataObjective(Objective):
    """The mean loss of a model over rows, plus Σ penalty · θ² / 2."""

    rows: Rows
    loss: Spec[Loss]
    penalty: Floats

    @abstractmethod
    def scores(self, theta: Floats, x: Matrix) -> tuple[Floats, Floats]:
        """The model's score for each row, and a row of its derivatives for each."""

    def _sums(self, theta: Floats, x: Matrix, y: Floats) -> Floats:
        score, derivatives = self.scores(theta, x)
        value, slope, _ = self.loss(score, y)
        sums = np.empty(1 + len(theta))
        sums[0] = value.sum()
        sums[1:] = slope @ derivatives
        return sums

    def finish(self, means: Floats, theta: Floats, gradient: Floats) -> float:
        """Add the penalty to the rows' mean loss, `means[0]`, and mean gradient."""
        pull = self.penalty * theta
        np.add(means[1:], pull, out=gradient)
        return float(means[0] + 0.5 * (pull @ theta))

    def evaluate(self, theta: Floats, gradient: Floats) -> float:
        if self.is_small:
            x, y = self._all_rows
            return self.finish(self._sums(theta, x, y) / len(y), theta, gradient)
        return self.finish(self._means(theta), theta, gradient)

    def _means(self, theta: Floats) -> Floats:
        return self.rows.mean(lambda x, y: self._sums(theta, x, y))

    def batch_gradient(self, indices: Integers, theta: Floats, gradient: Floats) -> None:
        """Write the gradient over the rows of `rows.x` at `indices`."""
        x = self.rows.x
        # `take` is quicker, but would first copy all of an array that is not in C order.
        batch = x.take(indices, axis=0) if x.flags.c_contiguous else np.ascontiguousarray(x[indices])
        score, derivatives = self.scores(theta, batch)
        slope = self.loss(score, self.rows.y[indices])[1]
        np.add(slope @ derivatives / len(indices), self.penalty * theta, out=gradient)

    def _curvature_sum(self, theta: Floats, x: Matrix, y: Floats) -> Floats:
        score, derivatives = self.scores(theta, x)
        weighted: Floats = derivatives * np.sqrt(self.loss(score, y)[2])[..., None]
        return weighted.T @ weighted

    def hessian(self, theta: Floats) -> Floats:
        mean = self.rows.mean(lambda x, y: self._curvature_sum(theta, x, y), least_rows=len(theta))
        return mean + np.diag(self.penalty)

    def largest_row_curvature(self, theta: Floats) -> float:
        """The most that the loss of any one row can curve, with the model taken as linear at `theta`."""

        def longest(x: Matrix) -> float:
            derivatives = self.scores(theta, x)[1]
            return float(np.einsum("ij,ij->i", derivatives, derivatives).max())

        square = max(self.rows.map_stripes(lambda blocks: max(longest(x) for x, _ in blocks)))
        return square * self.loss.definition.lipschitz + float(self.penalty.max())

    @cached_property
    def is_small(self) -> bool:
        return len(self.rows) * len(self.penalty) <= _SMALL_CELLS

    @cached_property
    def _all_rows(self) -> tuple[Matrix, Floats]:
        return self.rows.take(slice(None))


@dataclass(frozen=True, eq=False)
class LinearObjective(DataObjective):
    scaler: Scaler

    def scores(self, theta: Floats, x: Matrix) -> tuple[Floats, Floats]:
        design = self._design if self.is_small and x is self._all_rows[0] else self.scaler.design(x)
        return design @ theta, design

    def largest_row_curvature(self, theta: Floats) -> float:
        return self._largest_row_curvature

    @cached_property
    def _largest_row_curvature(self) -> float:
        """The same everywhere, so the runs of a sweep share it."""
        return super().largest_row_curvature(np.zeros(len(self.penalty)))

    def _means(self, theta: Floats) -> Floats:
        """Without building a design: the parameters and the sums change scaler, not the rows."""
        scaler, summed = self.scaler, self.scaler.for_sums
        weights = theta[scaler.intercept :] * scaler.gain
        constant = theta[0] - weights @ (scaler.shift - summed.shift) if scaler.intercept else 0.0

        def sums(x: Matrix, y: Floats) -> Floats:
            x = summed.features(x)
            value, slope, _ = self.loss(x @ weights + constant, y)
            return np.concatenate([[value.sum(), slope.sum()][: 1 + scaler.intercept], slope @ x])

        means = self.rows.mean(sums)
        means[1:] = summed.convert(means[None, 1:], scaler)[0]
        return means

    @cached_property
    def _design(self) -> Floats:
        return self.scaler.design(self._all_rows[0])


@dataclass(frozen=True, eq=False)
class ModelObjective(DataObjective):
    """A model that is a formula in columns and parameters."""

    program: Program

    def scores(self, theta: Floats, x: Matrix) -> tuple[Floats, Floats]:
        score, derivatives = np.empty(len(x)), np.empty((len(theta), len(x)))
        score[:] = self.program.value_and_gradient(theta, x.T, derivatives)
        return score, derivatives.T

    def _curvature_sum(self, theta: Floats, x: Matrix, y: Floats) -> Floats:
        slope = self.loss(self.scores(theta, x)[0], y)[1]
        return super()._curvature_sum(theta, x, y) + self.program.hessian(theta, x.T, slope)


@dataclass(frozen=True, eq=False)
class FormulaObjective(Objective):
    program: Program
    size: int
    # −1 turns a climb into a descent.
    sign: float

    def evaluate(self, theta: Floats, gradient: Floats) -> float:
        value = self.program.value_and_gradient(theta, None, gradient)
        if self.sign < 0:
            np.negative(gradient, out=gradient)
        return self.sign * float(value)

    def hessian(self, theta: Floats) -> Floats:
        return self.sign * self.program.hessian(theta)


@dataclass(frozen=True, eq=False)
class CallableObjective(Objective):
    """The user's own Python function of a parameter vector, which returns (value, gradient)."""

    function: Callable[[Floats], Any]
    sign: float

    def evaluate(self, theta: Floats, gradient: Floats) -> float:
        if not np.isfinite(theta).all():
            return np.nan
        try:
            answer = self.function(theta.copy())
        except ArithmeticError:
            # Python's floats raise where NumPy's overflow, and divergence is a status.
            return np.nan
        try:
            value, slopes = answer
            gradient[:] = self.sign * np.asarray(slopes, dtype=np.float64).reshape(theta.shape)
            return self.sign * np.asarray(value, dtype=np.float64).item()
        except (TypeError, ValueError):
            raise InputError(
                f"function must return (value, gradient): one number, and one for each of the {len(theta)} "
                f"parameters. It returned {answer!r:.200}."
            ) from None

    def hessian(self, theta: Floats) -> Floats:
        """Central differences of the user's gradient: the only curvature that is not exact."""
        nudges = np.diag(1e-5 * np.maximum(np.abs(theta), 1e-2))
        rows: Floats = np.array(
            [
                (self.loss_and_gradient(theta + nudge)[1] - self.loss_and_gradient(theta - nudge)[1])
                / (2 * nudge.max())
                for nudge in nudges
            ]
        )
        return (rows + rows.T) / 2
