"""Says what went wrong, in the run's own numbers, and what to type next. Silent when nothing did."""

from gdrun.experiments.advice import divergence, problem, shortfall
from gdrun.experiments.advice.phrases import stop_rule_in_words, typed
from gdrun.experiments.plan import Plan
from gdrun.problems.geometry import Place
from gdrun.results.summary import Repeats
from gdrun.solvers.method import Trace

__all__ = ["after_run", "before_run", "stop_rule_in_words"]


def before_run(plan: Plan) -> list[str]:
    found = [divergence.step_above_limit(plan), problem.unreachable_loss(plan)]
    found += [problem.conditioning(plan, plan.course.start.theta), problem.separable(plan)]
    return [line for line in (*found, problem.collinear(plan)) if line]


def after_run(plan: Plan, trace: Trace, place: Place, repeats: Repeats | None) -> list[str]:
    status = trace.outcome.status
    main = None
    if status == "diverged":
        main = divergence.explain(plan, trace)
    elif status != "interrupted" and plan.method.cap:
        main = (
            problem.separable(plan)
            or problem.wrong_kind_of_point(plan, trace, place)
            or problem.endless_slope(plan, trace, place)
            or (problem.unreachable_loss(plan) if status != "converged" else None)
            or shortfall.explain(plan, trace, place)
        )
    lines = [main, problem.collinear(plan)]
    if repeats and repeats["diverged"] and status != "diverged":
        remedy = divergence.safer_step(plan) or typed(start=0)
        lines.append(f"{repeats['diverged']} of {repeats['count']} seeds diverged. Try {remedy}.")
    return [line for line in lines if line]
