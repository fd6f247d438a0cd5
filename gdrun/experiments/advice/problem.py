"""Advice on the problem itself, which no other method would mend."""

import numpy as np

from gdrun import spelling
from gdrun.config.data import TableData
from gdrun.experiments.advice.options import typed
from gdrun.experiments.plan import Plan
from gdrun.problems.linear import LinearObjective
from gdrun.problems.names import linear_names
from gdrun.wording import counted, number


def _penalty(objective: LinearObjective, share: float) -> str:
    """In the data's units: it curves the loss by that share of what the narrowest column does."""
    gains = objective.design.standardized.gain
    # Among very many columns, the narrowest are those that are nearly always 0.
    gain = gains.max() if objective.has_cheap_hessian else np.median(gains)
    return typed({"l2": float(f"{share / gain**2:.1g}")})


def separable(plan: Plan, is_seen: bool = False) -> str | None:
    """`is_seen` is true where the run itself has shown it."""
    if not (plan.reference.is_separable or is_seen):
        return None
    why = "The classes can be separated, wholly or in part"
    why = (
        why if plan.objective.is_nonnegative else "Some rows that all count 0 can be separated from the rest"
    )
    cause = f"{why}, so the loss has no minimum: the weights grow for"
    penalty = (
        f": {_penalty(plan.objective, 0.01)}" if isinstance(plan.objective, LinearObjective) else " (l2)"
    )
    return f"{cause} ever. A penalty changes the problem to one with a finite fit{penalty}."


def redundant(plan: Plan) -> str | None:
    if plan.training and plan.objective.kind == "model" and len(plan.training.rows) < plan.objective.size:
        return "The model has more parameters than there are rows, so many fits are equally good. Add rows."
    if not (count := plan.objective.redundancy):
        return None
    return (
        f"The model has {counted(count, 'parameter')} too many: some only act together, as a and b do in "
        "a*b*x, so their single values mean little. Merge them."
    )


def collinear(plan: Plan) -> str | None:
    objective, data = plan.objective, plan.config.data
    if not (isinstance(objective, LinearObjective) and plan.training and plan.is_analysed):
        return None
    every = linear_names(plan.training.dataset.features, objective.scaler.intercept)
    names = [every[index] for index in objective.decomposition.collinear()]
    # l1 or bounds may leave only one fit all the same.
    optimum = plan.reference.optimum
    if not names or (not objective.penalty.is_smooth and (optimum is None or optimum.unique)):
        return None
    columns = [column.name for column in plan.training.dataset.columns]
    remedy = f"A small penalty changes the problem so as to pick one: {_penalty(objective, 0.001)}."
    is_one_too_many = len(every) == len(objective.decomposition.singular) + 1
    if isinstance(data, TableData) and is_one_too_many and len(columns) > 1 and names[-1] in columns:
        others, excluded = [name for name in columns if name != names[-1]], [*data.exclude, names[-1]]
        without = {"data.features": others} if data.features else {"data.exclude": excluded}
        remedy = f"Leave one out: {typed(without)}."
    cause = f"The columns behind {spelling.listing(names, 8)} are collinear"
    if len(objective.rows) < len(every):
        cause = f"There are {objective.size:,} parameters for {len(objective.rows):,} rows"
    return f"{cause}, so many fits are equally good and the single weights mean little. {remedy}"


def unreachable_goal(plan: Plan) -> str | None:
    stop, start, sign = plan.budget.stop, plan.problem.start, plan.objective.sign
    if (optimum := plan.reference.optimum or plan.optimum) is None:
        return None
    best = f"but the best possible loss is {number(sign * optimum.loss, 7)}"
    within_reach = optimum.loss - plan.problem.objective.rounding(start.theta, optimum.loss)
    if stop.gap is not None and stop.optimum + stop.gap < within_reach:
        return f"optimum is {number(plan.config.optimum, 7)}, {best}, so no gap is met: -s optimum=null."
    if stop.loss is None or stop.loss >= within_reach:
        return None
    gap = (abs(optimum.loss) or start.loss - optimum.loss) * (1e-2 if plan.method.is_noisy else 1e-6)
    remedy = typed({"stop.loss": None, "stop.gap": float(f"{gap:.1g}")})
    return (
        f"stop.loss is {number(sign * stop.loss)}, {best}, so it can never be met. Stop near that: {remedy}."
    )
