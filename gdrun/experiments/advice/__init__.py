"""Says what went wrong, in the run's own numbers, and what to type next. Silent when nothing did."""

from gdrun.experiments.advice import problem, remedies, symptoms
from gdrun.experiments.advice.trials import Case, typed
from gdrun.experiments.cache import Cache
from gdrun.experiments.plan import Plan
from gdrun.experiments.run import Finished
from gdrun.experiments.watch import Watch


def before_run(plan: Plan) -> list[str]:
    """With no run to go by, only what the problem's own numbers prove."""
    if not plan.is_analysed:
        return []
    theta, above = plan.problem.start.theta, remedies.above_the_limit(plan, plan.problem.start.theta)
    lines = [
        above and f"{above}, so an update can overshoot. Try {typed(next(remedies.shorter_steps(plan)))}."
    ]
    lines += [
        f"{cause} {typed(settings)}." for cause, settings in list(remedies.for_conditioning(plan, theta))[:1]
    ]
    return list(
        filter(
            None, [*lines, problem.unreachable_loss(plan), problem.separable(plan), problem.collinear(plan)]
        )
    )


def advise(plan: Plan, finished: Finished, cache: Cache, watch: Watch, is_tuned: bool = False) -> list[str]:
    run, repeats = finished.summary, finished.summary["repeats"]
    if not plan.config.diagnostics or run["status"] == "interrupted":
        return []
    case = Case(plan, finished, cache, watch, is_tuned)
    with watch.aside("trying remedies"):
        lines = [
            _main(case) if plan.method.cap else None,
            problem.collinear(plan) if plan.is_analysed else None,
        ]
        if repeats and repeats["diverged"] and run["status"] != "diverged":
            remedy = remedies.shorter_step(case, on_all_seeds=True)
            lines.append(f"{repeats['diverged']} of {repeats['count']} seeds diverged. {remedy}")
    return [line.strip() for line in lines if line]


def _main(case: Case) -> str | None:
    plan, status = case.plan, case.finished.summary["status"]
    if any(map(plan.objective.disagreement, case.finished.watched.theta[[0, -1]])):
        return None  # the warning says what is wrong
    if status == "diverged":
        return symptoms.divergence(case)
    return (
        problem.separable(plan)
        or symptoms.endless_slope(case)
        or symptoms.wrong_kind_of_point(case)
        or (problem.unreachable_loss(plan) if status != "converged" else None)
        or symptoms.shortfall(case)
    )
