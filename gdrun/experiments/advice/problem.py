"""Advice on the problem itself, which no other step would mend."""

import numpy as np

from gdrun import spelling
from gdrun.arrays import Floats
from gdrun.config.data import TableData
from gdrun.experiments.advice.phrases import may_search, typed
from gdrun.experiments.plan import Plan
from gdrun.problems.geometry import LocalGeometry, Place
from gdrun.problems.linear import LinearGeometry
from gdrun.problems.problem import LinearProblem
from gdrun.solvers.method import Trace
from gdrun.wording import number

BAD_CONDITION = 1000


def separable(plan: Plan) -> str | None:
    geometry = plan.course.geometry
    if not isinstance(geometry, LinearGeometry) or not geometry.solution.loss.definition.classifies:
        return None
    if geometry.optimum or plan.config.l2:
        return None
    return (
        "The classes can be separated, wholly or in part, so the loss has no minimum: the weights grow "
        f"for as long as the run lasts. A penalty gives a finite fit: {typed(l2=0.01)}."
    )


def unbounded(plan: Plan) -> str:
    """For a function that falls for ever. Turning round can only help where it curves like a hill."""
    wanted, opposite = ("maximum", "minimum") if plan.config.maximize else ("minimum", "maximum")
    geometry = plan.course.geometry
    turn = f", or look for a {opposite}: {typed(maximize=not plan.config.maximize)}"
    is_hill = isinstance(geometry, LocalGeometry) and geometry.is_hill_at(plan.course.start.theta)
    return f"It has no {wanted} that way. Check the formula and the start{turn if is_hill else ''}."


def endless_slope(plan: Plan, trace: Trace, place: Place) -> str | None:
    """For a function such as exp(x), which flattens for ever."""
    norm = trace.watched.gradient_norm
    if plan.problem.kind != "function" or place.is_stationary or plan.course.geometry.optimum:
        return None
    sizes = np.linalg.norm(trace.watched.theta[[0, -1]], axis=1)
    if norm[-1] >= 1e-30 * norm[0] or sizes[1] <= sizes[0]:
        return None
    return (
        f"The gradient norm fell from {number(norm[0], 3)} to {number(norm[-1], 3)}, "
        f"but the function only grows flatter. {unbounded(plan)}"
    )


def collinear(plan: Plan) -> str | None:
    geometry, data = plan.course.geometry, plan.config.data
    if not isinstance(geometry, LinearGeometry) or not isinstance(plan.problem, LinearProblem):
        return None
    names = [plan.problem.names[index] for index in geometry.solution.collinear()]
    if not names:
        return None
    dataset, spare = plan.problem.training.dataset, len(plan.problem.names) - geometry.solution.rank
    remedy = f"A penalty picks one: {typed(l2=0.001)}."
    if isinstance(data, TableData) and spare == 1 and len(dataset.columns) > 1:
        columns = [column.name for column in dataset.columns]
        if names[-1] in columns and data.features:
            remedy = (
                f"Leave one out: {typed(data__features=[name for name in columns if name != names[-1]])}."
            )
        elif names[-1] in columns:
            remedy = f"Leave one out: {typed(data__exclude=[*data.exclude, names[-1]])}."
    cause = f"The columns behind {spelling.listing(names, 8)} are collinear"
    if len(plan.problem.training.rows) < len(plan.problem.names):
        cause = (
            f"There are {len(plan.problem.names):,} parameters for {len(plan.problem.training.rows):,} rows"
        )
    return f"{cause}, so many fits are equally good and the single weights mean little. {remedy}"


def unreachable_loss(plan: Plan) -> str | None:
    wanted, optimum, sign = plan.method.stop.loss, plan.course.geometry.optimum, plan.problem.sign
    start = plan.course.start.loss
    if wanted is None or optimum is None or wanted >= optimum.loss - 1e-12 * abs(start):
        return None
    share = 1e-4 if plan.method.is_noisy else 1e-6
    gap = float(f"{max(start - optimum.loss, abs(optimum.loss)) * share:.1g}")
    return (
        f"stop.loss is {number(sign * wanted)}, but the best possible loss is {number(sign * optimum.loss)}, "
        f"so it can never be met. Stop near the optimum instead: {typed(stop__loss=None, stop__gap=gap)}."
    )


def bad_condition(plan: Plan, theta: Floats) -> float | None:
    condition = plan.course.geometry.curvature(theta).condition
    return condition if condition and condition >= BAD_CONDITION else None


def _crawl(condition: float) -> str:
    return (
        f"The condition number is {number(condition, 3)}: "
        "a step that is safe in the steepest direction crawls in the flattest."
    )


def bad_units(plan: Plan, theta: Floats) -> str | None:
    """For a condition number that standardizing would mend."""
    condition = bad_condition(plan, theta)
    if condition is None or not isinstance(plan.problem, LinearProblem) or plan.standardize:
        return None
    scaled = plan.problem.space(True, True).geometry.curvature(theta).condition
    if not scaled or scaled > condition / 10:
        return None
    remedy = typed(standardize=True, step_size="auto")
    return f"{_crawl(condition)} Standardizing brings it down to {number(scaled, 3)}: {remedy}."


def conditioning(plan: Plan, theta: Floats) -> str | None:
    """For a condition number that makes a given step crawl."""
    if plan.method.step == "barzilai_borwein":
        return None
    if (units := bad_units(plan, theta)) or not may_search(plan):
        return units
    if condition := bad_condition(plan, theta):
        remedy = typed(step_size="barzilai_borwein")
        return f"{_crawl(condition)} A step that follows the curvature copes with that: {remedy}."
    return None


def wrong_kind_of_point(plan: Plan, trace: Trace, place: Place) -> str | None:
    if place.endpoint not in ("saddle", "maximum", "flat"):
        return None
    if isinstance(plan.course.geometry, LocalGeometry) and plan.course.geometry.is_bowl:
        return None
    wanted, opposite = ("maximum", "minimum") if plan.config.maximize else ("minimum", "maximum")
    kind = {
        "saddle": f"a saddle, not a {wanted}",
        "maximum": f"a {opposite}, not a {wanted}",
        "flat": f"a flat spot, which may not be a {wanted}",
    }[place.endpoint]
    end, names = trace.watched.theta[-1], plan.problem.names
    where = spelling.listing(
        [f"{name} = {number(value, 4)}" for name, value in zip(names, end, strict=True)], 4
    )
    cause = f"The run ended on {kind}: the gradient vanishes at {where}."
    if place.endpoint != "flat" and not isinstance(plan.config.step_size, str) and not plan.method.stop.given:
        noise = max(0.01 * (trace.watched.gradient_norm[0] or 1.0), 10 * plan.method.noise)
        return f"{cause} Noise shakes it off: {typed(gradient_noise=float(f'{noise:.1g}'))}."
    start = dict(zip(names, _best_neighbour(plan, end).tolist(), strict=True))
    fits_on_a_line = len(start) <= 8 or plan.problem.kind == "model"
    return f"{cause} Start away from it: {typed(start=start if fits_on_a_line else 'random')}."


def _best_neighbour(plan: Plan, end: Floats) -> Floats:
    # Unequal nudges, since equal ones would keep a symmetry that led here.
    nudge = np.maximum(np.abs(end), 1.0) * np.linspace(1.0, 0.5, len(end))
    points = [end + 0.1 * nudge, end - 0.1 * nudge]
    # A plateau usually lies far out, so the way off it is inwards.
    points += [end * share for share in (0.3, 0.03, 0.003) if np.abs(end).max() > 1]
    rounded = np.array([[float(f"{value:.3g}") for value in point] for point in points])
    losses = np.array([plan.course.scorer.loss_and_gradient(point)[0] for point in rounded])
    return np.asarray(rounded[np.where(np.isfinite(losses), losses, np.inf).argmin()])
