"""What a descent minimizes: a loss and its derivatives, in the coordinates that are descended."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import ClassVar, Literal

import numpy as np

from gdrun.arrays import EPSILON, Floats, Integers, Matrix, Values
from gdrun.caching import BoundedCache
from gdrun.data.rows import Rows
from gdrun.formula import Program
from gdrun.options import Spec
from gdrun.problems.curvature import Curvature
from gdrun.problems.factor import by_qr, cholesky_of
from gdrun.problems.losses import Loss
from gdrun.problems.penalty import Penalty
from gdrun.problems.scaling import Scaler

# Beyond this a Hessian takes many seconds to form and factorize, so nothing does that unasked.
MOST_PARAMETERS = 2000
_SMALL_CELLS = 2**17

# From the slope of the loss in each row's scores to the sum of the rows' gradients.
PullBack = Callable[[Floats], Floats]
Kind = Literal["linear", "model", "network", "function"]


@dataclass(frozen=True, eq=False)
class Objective(ABC):
    """Holds no state of a run, so that any number of runs and threads can share one."""

    kind: ClassVar[Kind] = "function"
    names: tuple[str, ...]
    scaler: Scaler
    penalty: Penalty
    # −1 when the user's function is climbed, and this objective is that function upside down.
    sign: float = field(default=1.0, kw_only=True)
    formula: Program | None = field(default=None, kw_only=True)

    @abstractmethod
    def evaluate(self, theta: Floats, gradient: Floats) -> float:
        """Return the loss at `theta`, and write the gradient of all but its l1."""

    @abstractmethod
    def hessian(self, theta: Floats) -> Floats: ...

    @abstractmethod
    def rounding(self, theta: Floats, loss: float) -> float:
        """By how much float64 alone may move the `loss` at `theta`."""

    def loss_and_gradient(self, theta: Floats) -> tuple[float, Floats]:
        gradient = np.empty_like(theta)
        return self.evaluate(theta, gradient), gradient

    def loss_at(self, theta: Floats) -> float:
        return self.loss_and_gradient(theta)[0]

    @property
    def samples(self) -> int:
        """The rows that the loss is a mean over."""
        return 1

    @property
    def chosen(self) -> Integers | None:
        """The number of each in the data, where some are held out."""
        return None

    def on_batch(self, indices: Integers, theta: Floats) -> tuple[float, Floats]:
        """The loss and gradient over the rows with those numbers."""
        return self.loss_and_gradient(theta)

    def batch_gradient(self, indices: Integers, theta: Floats, gradient: Floats) -> None:
        gradient[:] = self.on_batch(indices, theta)[1]

    def curvature(self, theta: Floats) -> Curvature:
        return Curvature.of(self.hessian(theta))

    def extreme_curvatures(self, theta: Floats) -> tuple[float, float]:
        """The least and the largest eigenvalue of the Hessian; NaN where there is none."""
        hessian = self.hessian(theta)
        least, most = np.linalg.eigvalsh(hessian)[[0, -1]] if np.isfinite(hessian).all() else (np.nan,) * 2
        return float(least if least > 1e-15 * most else min(least, 0.0)), float(most)

    def lipschitz(self, theta: Floats) -> float:
        """L, the largest curvature: anywhere for a linear model, else at `theta`. 0 if it is unknown."""
        most = self.extreme_curvatures(theta)[1] if self.has_cheap_hessian else 0.0
        return most if most > 0 else 0.0

    def has_pole_between(self, here: Floats, there: Floats) -> bool:
        """Of a typed function. A loss only rises at its poles, so a search avoids them unasked."""
        return False

    def is_separated_by(self, theta: Floats) -> bool:
        return False

    @property
    def is_plainly_separable(self) -> bool:
        """Whether the data shows that the loss has no minimum, without any descent."""
        return False

    def aligned(self, theta: Floats) -> Floats:
        """The usual one of the points that are the same model by design."""
        return theta

    @property
    def loss_unit(self) -> float:
        """What the loss is divided by before a rule sees its gradient."""
        return 1.0

    @property
    def redundancy(self) -> int:
        """How many parameters a model has too many, as a·b·x has one."""
        return 0

    def disagreement(self, theta: Floats) -> str | None:
        """In words, a slope that a user gave and that is not that of their function."""
        return None

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def compact(self) -> Objective:
        """One with the same loss and gradient, perhaps from far fewer rows."""
        return self

    @property
    def standardized(self) -> Objective:
        """From one in original units."""
        return self

    @property
    def well_scaled(self) -> Objective:
        """The same problem in the coordinates that suit its analysis."""
        return self

    @property
    def has_cheap_hessian(self) -> bool:
        return self.size <= MOST_PARAMETERS

    @property
    def can_be_analysed(self) -> bool:
        """Whether a study may wait for its curvature, where a single run would not."""
        return self.size <= 2 * MOST_PARAMETERS

    @property
    def least_curvature(self) -> float:
        """What l2 guarantees along the weights of a convex objective."""
        weights = self.penalty.l2[self.scaler.is_weight > 0]
        return float(weights.min()) * self.is_convex

    @property
    def lipschitz_bound(self) -> float:
        """A bound on the curvature anywhere that costs no pass over the rows."""
        return math.inf

    def loss_bound(self, thetas: Floats, known: Floats, loss: float, gradient: Floats) -> Floats:
        """What the loss cannot exceed at each point, given the loss and gradient at a `known` one."""
        moves = thetas - known
        return np.asarray(loss + moves @ gradient + self.lipschitz_bound / 2 * (moves * moves).sum(axis=1))

    @property
    def has_loss_bound(self) -> bool:
        return self.lipschitz_bound < math.inf

    # Each of these is true only where it is proved.

    @property
    def is_convex(self) -> bool:
        return bool(self.formula and (self.formula.is_convex if self.sign > 0 else self.formula.is_concave))

    @property
    def is_quadratic(self) -> bool:
        return bool(self.formula and self.formula.is_quadratic)

    @property
    def is_nonnegative(self) -> bool:
        return bool(self.formula and self.formula.is_nonnegative and self.sign > 0)

    @property
    def is_smooth(self) -> bool:
        return self.formula is not None and self.formula.is_smooth

    @property
    def is_least_squares(self) -> bool:
        return False

    @property
    def has_kinks(self) -> bool:
        return self.formula is not None and not self.formula.is_smooth


@dataclass(frozen=True, eq=False)
class DataObjective(Objective):
    """The mean loss of a model over rows, plus the penalty."""

    # Whether `forward` works on sparse rows as they are.
    takes_sparse: ClassVar[bool] = False
    rows: Rows
    loss: Spec[Loss]
    # The analysis comes back to the same few points, and each visit would cost a pass.
    _recent: BoundedCache[Floats] = field(
        default_factory=lambda: BoundedCache(16, lambda _: 1), init=False, repr=False
    )

    def remembered(self, compute: Callable[[Floats], Floats], theta: Floats) -> Floats:
        if self.size > MOST_PARAMETERS:
            return compute(theta)
        return self._recent.get((compute.__name__, theta.tobytes()), lambda: compute(theta))

    def forward(self, theta: Floats, x: Matrix) -> tuple[Floats, PullBack]:
        """The model's score for each row, or under softmax a row of scores."""
        scores, derivatives = self.scores(theta, x)
        return scores, lambda slope: slope @ derivatives

    def scores(self, theta: Floats, x: Matrix) -> tuple[Floats, Floats]:
        """Of a model with one output and few parameters: each row's score, and a row of its derivatives."""
        raise NotImplementedError

    def sensitivities(self, theta: Floats) -> tuple[Floats, Floats]:
        """For each parameter, the root mean square of the scores' derivatives, and their deviation."""
        raise NotImplementedError

    @property
    def samples(self) -> int:
        return len(self.rows)

    @property
    def chosen(self) -> Integers | None:
        return self.rows.chosen

    @property
    def outputs(self) -> int:
        return self.scaler.outputs

    @property
    def row_width(self) -> int:
        """How many numbers `forward` makes for a row."""
        return self.outputs

    @property
    def is_least_squares(self) -> bool:
        return self.loss.definition.quadratic

    @property
    def is_nonnegative(self) -> bool:
        return self.loss.definition.target != "count"

    def held_out(self, rows: Rows) -> DataObjective:
        """The loss on other rows, without the penalty."""
        return replace(self, rows=rows, penalty=Penalty.none(self.size))

    @cached_property
    def _as_stored(self) -> bool:
        return self.takes_sparse and self.rows.is_sparse and self.scaler.takes_sparse

    def mean(self, total: Callable[[Matrix, Floats], Values]) -> Floats:
        """Over all rows, in blocks that suit `forward`."""
        return self.rows.mean(total, min(self.outputs * 40, 400), self.row_width, self._as_stored)

    def _sums(self, theta: Floats, x: Matrix, y: Floats) -> Floats:
        score, pull_back = self.forward(theta, x)
        value, slope, _ = self.loss(score, y)
        sums = np.empty(1 + len(theta))
        sums[0] = value.sum()
        sums[1:] = pull_back(slope)
        return sums

    def _means(self, theta: Floats) -> Floats:
        if self._sums_a_gram:
            *slopes, square = self.remembered(self._gram, theta)[-1] * self.loss.definition.lipschitz
            return np.array([square / 2, *slopes])
        return self.mean(lambda x, y: self._sums(theta, x, y))

    def evaluate(self, theta: Floats, gradient: Floats) -> float:
        if self.is_small:
            return self.penalized(self._sums(theta, *self._all_rows) / len(self.rows), theta, gradient)
        return self.penalized(self.remembered(self._means, theta), theta, gradient)

    def penalized(self, means: Floats, theta: Floats, gradient: Floats) -> float:
        """As `evaluate`, given the means of the rows' losses and gradients."""
        np.add(means[1:], self.penalty.l2 * theta, out=gradient)
        return float(means[0] + self.penalty.value(theta))

    def batch_gradient(self, indices: Integers, theta: Floats, gradient: Floats) -> None:
        """Write the gradient over the rows of `rows.x` at `indices`."""
        x, y = self.rows.of_x(indices, self._as_stored)
        score, pull_back = self.forward(theta, x)
        np.add(pull_back(self.loss(score, y)[1]) / len(indices), self.penalty.l2 * theta, out=gradient)

    def on_batch(self, indices: Integers, theta: Floats) -> tuple[float, Floats]:
        gradient, sums = np.empty_like(theta), self._sums(theta, *self.rows.of_x(indices, self._as_stored))
        return self.penalized(sums / len(indices), theta, gradient), gradient

    def linearized(self, theta: Floats) -> Floats:
        """For a squared loss, a few rows [J r]: the linearized model's loss is ‖J · move + r‖² / 2."""
        factor = cholesky_of(self.remembered(self._gram, theta)) if self._sums_a_gram else None
        factor = (
            by_qr(self.rows, partial(self._linearized_rows, theta), self.size + 1)
            if factor is None
            else factor
        )
        root = np.sqrt(self.penalty.l2)
        penalty = np.column_stack([np.diag(root), root * theta])[root > 0]
        return np.vstack([factor * math.sqrt(self.loss.definition.lipschitz), penalty])

    def _linearized_rows(self, theta: Floats, x: Matrix, y: Floats) -> Floats:
        scores, derivatives = self.scores(theta, x)
        return np.vstack([derivatives.T, scores - y]).T

    def _gram(self, theta: Floats) -> Floats:
        return self.rows.mean(lambda x, y: (rows := self._linearized_rows(theta, x, y)).T @ rows, self.size)

    @property
    def _sums_a_gram(self) -> bool:
        """With few parameters it costs little more than a gradient, and Levenberg-Marquardt needs both."""
        return self.kind == "model" and self.is_least_squares and self.size <= 16 and not self.is_small

    def _hessian_sum(self, theta: Floats, x: Matrix, y: Floats, basis: Floats | None = None) -> Floats:
        score, derivatives = self.scores(theta, x)
        derivatives = derivatives if basis is None else derivatives @ basis
        weighted: Floats = derivatives * np.sqrt(self.loss(score, y)[2])[..., None]
        return weighted.T @ weighted

    def hessian(self, theta: Floats) -> Floats:
        mean = self.rows.mean(lambda x, y: self._hessian_sum(theta, x, y), len(theta), len(theta))
        return mean + np.diag(self.penalty.l2)

    def row_lipschitz(self, theta: Floats) -> float:
        """The most that the loss of any one row can curve, with the model taken as linear at `theta`."""

        def longest(x: Matrix) -> float:
            derivatives = self.scores(theta, x)[1]
            return float(np.einsum("ij,ij->i", derivatives, derivatives).max())

        square = max(self.rows.map_stripes(lambda blocks: max(longest(x) for x, _ in blocks)))
        return square * self.loss_lipschitz + float(self.penalty.l2.max())

    @cached_property
    def loss_lipschitz(self) -> float:
        """The most that the loss curves in a score. For counts that holds only up to the largest."""
        bound = self.loss.definition.lipschitz
        return bound if bound < math.inf else max(float(self.rows.y.max()), 1.0)

    @cached_property
    def floor(self) -> float:
        """The loss of a perfect fit."""
        if self.is_nonnegative:
            return 0.0
        return self.rows.mean_of_targets(lambda y: self.loss(np.log(np.maximum(y, 1e-300)), y)[0])

    @cached_property
    def best_constant(self) -> float:
        """The score with the least loss on all rows: by bisection on the slope, if need be."""
        (constant, variance), loss = self.rows.target_moments, self.loss.definition
        if loss.target in ("count", "classes"):
            return math.log(constant or 1e-9) if loss.target == "count" else 0.0
        if loss.classifies:
            return float(np.clip(np.log(constant) - np.log1p(-constant), -40, 40))
        for halvings in range(1, 1 if loss.quadratic else 50):
            constant -= np.sign(self._mean_term(constant, 1)) * math.sqrt(variance) / 2**halvings
        return float(constant)

    @cached_property
    def constant_loss(self) -> float:
        """That of the best fit that ignores the features."""
        if self.outputs == 1:
            return self._mean_term(self.best_constant, 0)
        shares = np.unique(self.rows.targets, return_counts=True)[1] / len(self.rows)
        return float(-shares @ np.log(shares))

    @cached_property
    def loss_at_zero(self) -> float:
        return math.log(self.outputs) if self.outputs > 1 else self._mean_term(self.scaler.offset, 0)

    def _mean_term(self, score: float, derivative: int) -> float:
        return self.rows.mean_of_targets(lambda y: self.loss(score, y)[derivative])

    def straightness(self, loss: float) -> float:
        """How many times less than it can the loss curves on the way down, for its bounded slope."""
        steepest = 1.0 if self.loss.definition.classifies else float(self.loss(1e154, 0.0)[1])
        return max(1.0, 2 * loss * self.loss_lipschitz / steepest / steepest)

    def residual(self, loss: float) -> float:
        """The error in a row's score that is typical of `loss`."""
        return math.sqrt(2 * max(loss - self.floor, 0.0) * self.straightness(loss) / self.loss_lipschitz)

    @cached_property
    def resolution(self) -> float:
        """The error that rounding leaves in a residual."""
        if self.loss.definition.target != "number":
            return 0.0 if self.is_nonnegative else 8 * EPSILON * (1 + abs(self.best_constant))
        mean, variance = self.rows.target_moments
        return 8 * EPSILON * math.hypot(mean, math.sqrt(variance))

    def resolution_at(self, theta: Floats) -> float:
        return self.resolution

    def rounding(self, theta: Floats, loss: float) -> float:
        if not self.is_nonnegative:
            return 16 * EPSILON * (abs(loss) + self.rows.target_moments[0] * (1 + abs(self.best_constant)))
        slope = math.sqrt(2 * loss * self.loss.definition.lipschitz / self.straightness(loss))
        resolution = self.resolution_at(theta)
        # The rows' errors have either sign, so they average out to first order.
        errors = slope / math.sqrt(len(self.rows)) + resolution * self.loss.definition.lipschitz
        return resolution * errors + 64 * EPSILON * loss

    @cached_property
    def is_small(self) -> bool:
        return len(self.rows) * self.size <= _SMALL_CELLS

    @cached_property
    def _all_rows(self) -> tuple[Matrix, Floats]:
        return self.rows.take(slice(None))
