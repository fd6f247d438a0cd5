"""Advice for a run that flew off."""

from gdrun.experiments.advice import problem
from gdrun.experiments.advice.phrases import may_search, typed, typed_step
from gdrun.experiments.plan import Plan
from gdrun.solvers.method import Trace
from gdrun.wording import number


def step_above_limit(plan: Plan) -> str | None:
    method, start = plan.method, plan.course.start.theta
    if isinstance(method.step, str) or not (method.batches.full and method.rule.definition.is_plain):
        return None
    limit = plan.course.geometry.curvature(start).step_limit
    if limit is None or method.step < limit * (1 - 1e-9):
        return None
    local = "" if plan.config.is_linear or plan.course.geometry.optimum else " at the start"
    return (
        f"The step {number(method.step)} is not below the limit {number(limit, 5)} (2/L, for the largest "
        f"curvature L{local}), so an update can overshoot by more than it gains. Try {safer_step(plan)}."
    )


def safer_step(plan: Plan) -> str | None:
    step = plan.method.step
    if isinstance(step, str):
        return None
    if not plan.config.is_linear and plan.course.geometry.optimum is None and may_search(plan):
        return typed(step_size="backtracking")
    if problem.bad_units(plan, plan.course.start.theta):
        return f"standardizing, as a safe step would crawl here: {typed(standardize=True, step_size='auto')}"
    automatic, decays = plan.auto_step()
    is_known_safe = (plan.config.is_linear or plan.course.geometry.optimum) and automatic < 0.6 * step
    return typed_step(plan, automatic if is_known_safe else min(automatic, step / 10), decays)


def explain(plan: Plan, trace: Trace) -> str:
    loss, norm, step = trace.watched.loss, trace.watched.gradient_norm, plan.method.step
    first, last = (number(plan.problem.sign * value) for value in loss[[0, -1]])
    kept_improving = len(loss) > 2 and loss[-1] == loss.min() < loss[0] and norm[-1] >= norm[0]
    if plan.problem.kind == "function" and (isinstance(step, str) or kept_improving):
        return f"The function went from {first} to {last} without levelling off. {problem.unbounded(plan)}"
    if above := step_above_limit(plan):
        return above
    if isinstance(step, str):
        return f"The model overflowed after the loss went from {first} to {last}. Choose another start."
    what = f"it took the loss from {first} to {last}"
    if loss[-1] <= loss[0]:
        what = "the numbers overflowed" + ("" if plan.config.is_linear else " or left the formula's domain")
    cause = f"The step {number(step)} is too large for {plan.config.rule.name} here"
    return f"{cause}: {what}. Try {safer_step(plan)}."
