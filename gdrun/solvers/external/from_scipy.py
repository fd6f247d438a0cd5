"""Runs a method of `scipy.optimize.minimize`, with exact derivatives."""

import re
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

import numpy as np
from scipy import optimize

from gdrun.arrays import Floats
from gdrun.options import Option
from gdrun.problems.objectives import Objective
from gdrun.problems.problem import Problem
from gdrun.solvers.external.adapter import External
from gdrun.solvers.solver import Optimizer, Traits
from gdrun.solvers.whole_vector import too_many_for_a_matrix, without_a_hessian

# Each method -> the derivatives that it takes.
_ORDERS = {
    **dict.fromkeys(["Nelder-Mead", "Powell", "COBYLA", "COBYQA"], 0),
    **dict.fromkeys(["CG", "BFGS", "L-BFGS-B", "TNC", "SLSQP"], 1),
    **dict.fromkeys(["Newton-CG", "dogleg", "trust-ncg", "trust-krylov", "trust-exact", "trust-constr"], 2),
}
_BOUNDED = "Nelder-Mead", "Powell", "COBYLA", "COBYQA", "L-BFGS-B", "TNC", "SLSQP", "trust-constr"
_MATRIX_FREE = "CG", "L-BFGS-B", "TNC"
# gdrun's own cap and stop rules end a run, as for any contender.
_CAPS, _TOLERANCE = ("maxiter", "maxfun", "maxfev"), 1e-14
# These would print, start processes, or do nothing beside gdrun's derivatives and bounds.
_NOT_OPTIONS = "disp", "iprint", "verbose", "return_all", "workers", "eps", "finite_diff_rel_step", "bounds"
# All of these take the options of a trust region, though the help of each leaves some out.
_TRUSTING = "dogleg", "trust-ncg", "trust-krylov", "trust-exact"
_OF_A_REGION = "initial_trust_radius", "max_trust_radius", "eta", "gtol", "maxiter"


@cache
def offered() -> dict[str, Optimizer]:
    own_steps = Traits(finds_its_steps=True, takes_step=False, takes_kinks=True, may_compile=False)
    return {
        name: External(
            _descend,
            own_steps._replace(refusal=_REFUSALS[name], forms_hessian=order == 2),
            f"scipy.{name}",
            name,
            _options,
        )
        for name, order in _ORDERS.items()
    }


def _refusal(method: str, objective: Objective) -> str | None:
    if objective.penalty.has_l1:
        return "cannot take l1. Use fista or projected_lbfgs."
    if objective.penalty.has_bounds and method not in _BOUNDED:
        return "cannot take bounds. Use scipy.L-BFGS-B or projected_lbfgs."
    if method in _MATRIX_FREE:
        return None
    return (without_a_hessian if _ORDERS[method] == 2 else too_many_for_a_matrix)(objective)


_REFUSALS = {method: partial(_refusal, method) for method in _ORDERS}


@cache
def _options(method: str) -> dict[str, Option]:
    """SciPy lists them only in its help text."""
    text = optimize.show_options("minimize", method, disp=False)
    section = text.rpartition("Options\n---")[2].partition("Returns\n---")[0]
    listed = re.findall(r"^(\w+(?:, \w+)*) ?: \S", section, re.MULTILINE)
    names = [name for line in listed for name in line.split(", ")] + [*_OF_A_REGION] * (method in _TRUSTING)
    return {name: Option(None, None, False) for name in names if name not in _NOT_OPTIONS}


def _descend(
    method: str, seed: int, problem: Problem, theta: Floats, steps: object, /, **options: Any
) -> Iterator[Floats]:
    order, penalty = _ORDERS[method], problem.objective.penalty
    arguments = {
        "fun": problem.loss_and_gradient if order else lambda theta: problem.loss_and_gradient(theta)[0],
        "jac": True if order else None,
        "hess": problem.hessian if order == 2 else None,
        "bounds": optimize.Bounds(penalty.lower, penalty.upper) if penalty.has_bounds else None,
        "options": {cap: 10**7 for cap in _CAPS if cap in _options(method)} | options,
    }
    minimize = partial(optimize.minimize, x0=theta, method=method, tol=_TOLERANCE, **arguments)
    for point in _called_back(minimize, theta.copy()):
        yield penalty.project(point)


class _Abandoned(BaseException):
    """Ends a minimization whose points nobody wants any more."""


def _called_back(minimize: Callable[..., Any], last: Floats) -> Iterator[Floats]:
    """SciPy owns its loop, so that runs on a thread of its own, which waits while a point is looked at."""
    points, go_on = SimpleQueue[Floats | BaseException | None](), SimpleQueue[bool]()

    def callback(theta: Floats, *more: Any) -> None:
        points.put(np.array(theta))
        if not go_on.get():
            raise _Abandoned

    def work() -> None:
        try:
            with np.errstate(all="ignore"):
                end = minimize(callback=callback).x
            if not np.array_equal(end, last):
                callback(end)
            points.put(None)
        except BaseException as error:
            points.put(error)

    # Its remarks on precision and on where it stopped are gdrun's to make.
    warnings.filterwarnings("ignore", module=r"scipy\.(optimize|_lib)|gdrun\.solvers\.external")
    threading.Thread(target=work, daemon=True, name="gdrun scipy").start()
    try:
        while (point := points.get()) is not None:
            if isinstance(point, BaseException):
                raise point
            yield (last := point)
            go_on.put(True)
    finally:
        go_on.put(False)
