"""The Levenberg–Marquardt method."""

import math
from collections.abc import Iterator

import numpy as np

from gdrun.arrays import Floats, norm
from gdrun.problems.objectives import Objective
from gdrun.problems.problem import Point, Problem
from gdrun.solvers.line_searches import Search, wolfe
from gdrun.solvers.quasi_newton import bfgs_from
from gdrun.solvers.whole_vector import optimizer, without_a_hessian


def _not_least_squares(objective: Objective) -> str | None:
    if objective.penalty.has_l1:
        return "cannot take l1. Use fista or projected_lbfgs."
    others = "newton or lbfgs" if objective.penalty.is_smooth else "projected_newton or projected_lbfgs"
    unsuited = None if objective.is_least_squares else f"needs data and a squared loss. Use {others}."
    return without_a_hessian(objective) or unsuited


@optimizer(search=None, refusal=_not_least_squares, takes_step=False, takes_kinks=True, forms_hessian=True)
def lm(problem: Problem, theta: Floats, steps: Search) -> Iterator[Point]:
    """Levenberg–Marquardt: Gauss–Newton steps in a trust region that the Jacobian scales (Moré, 1978)."""
    point, region = problem.at(theta), _TrustRegion(len(theta))
    while region.centre_on(point) and (found := region.step()):
        yield (point := found)
    if problem.objective.has_kinks and problem.objective.penalty.is_smooth:
        # A linearized model cannot see past a kink, but BFGS learns to go along it (Lewis and Overton, 2013).
        beside = problem.at(point.theta * np.linspace(1.001, 0.9995, len(theta)))
        along = bfgs_from(beside, region.inverse_hessian, wolfe())
        yield from (each for each in along if each.loss <= point.loss)


class _TrustRegion:
    """Each parameter is measured by the largest norm that its column of the Jacobian has had."""

    def __init__(self, size: int) -> None:
        self._scales, self._radius, self._least_promise = np.zeros(size), 0.0, math.inf
        self._axes, self._singular = np.eye(size), np.ones(size)

    def centre_on(self, point: Point) -> bool:
        factor = point.problem.linearized(point.theta)
        if not np.isfinite(factor).all():
            return False
        self._point, self._scales = point, np.maximum(self._scales, np.linalg.norm(factor[:, :-1], axis=0))
        units = np.where(self._scales > 0, self._scales, 1.0)
        if point.problem.objective.penalty.has_bounds:
            # A parameter that a bound holds is left out.
            units = np.where(np.less(*point.cell), units, np.inf)
        left, singular, right = np.linalg.svd(factor[:, :-1] / units, full_matrices=False)
        is_seen = singular > 1e-15 * singular[0]
        self._axes, self._singular = right[is_seen] / units, singular[is_seen]
        self._residual = factor[:, -1] @ left[:, is_seen]
        size = np.linalg.norm(self._scales * point.theta) or np.linalg.norm(self._residual)
        self._radius = self._radius or float(size)
        return True

    @property
    def inverse_hessian(self) -> Floats:
        return np.asarray(self._axes.T / self._singular**2 @ self._axes)

    def step(self) -> Point | None:
        point, singular, residual = self._point, self._singular, self._residual
        rounding = point.problem.objective.rounding(point.theta, point.loss)
        while 0 < self._radius < math.inf:
            damped = singular**2 + _damping(self._radius, singular, residual)
            move = -singular * residual / damped
            promised, length = -(singular * move) @ (residual + singular * move / 2), norm(move)
            trial = point.moved(move @ self._axes)
            # A gain that the loss is too coarse to show is taken on trust, as long as the promises shrink.
            is_unseen = not promised > rounding
            if (trial.theta == point.theta).all() or (is_unseen and not promised < 0.9 * self._least_promise):
                return None
            if not is_unseen and self._gain(trial) < 0.75 * promised:
                # In a bent valley, a second step with the same Jacobian leads back to the floor (Fan, 2012).
                surprise = (self._axes @ trial.gradient) / singular - residual - singular * move
                back = singular * surprise / (damped + _damping(length / 10, singular, surprise))
                trial = max(trial, trial.moved(-back @ self._axes), key=self._gain)
            gained = self._gain(trial)
            ratio = 1.0 if is_unseen and abs(gained) <= rounding else gained / promised
            if not 0.25 < ratio <= 0.75:
                self._radius = (
                    max(self._radius, 2 * length) if ratio > 0.75 else min(self._radius, length) / 4
                )
            if ratio > 1e-4:
                self._least_promise = float(promised) if is_unseen else math.inf
                return trial
        return None

    def _gain(self, trial: Point) -> float:
        return self._point.loss - trial.loss if np.isfinite(trial.loss + trial.gradient.sum()) else -math.inf


def _damping(radius: float, singular: Floats, residual: Floats) -> float:
    """The least at which the move is about that long, by Newton's steps from below."""
    damping = float((np.abs(singular * residual) / radius - singular**2).max(initial=0.0))
    for _ in range(50):
        move = singular * residual / (singular**2 + damping)
        if not (length := np.linalg.norm(move)) > 1.1 * radius:
            break
        damping += (length / radius - 1) / ((move / length) ** 2 / (singular**2 + damping)).sum()
    return damping
