"""Says what went wrong, in the run's own numbers, and what to type next. Silent when nothing did."""

from gdrun.experiments.advice import problem, remedies, symptoms
from gdrun.experiments.advice.options import typed
from gdrun.experiments.advice.trials import Case, unexpected
from gdrun.experiments.cache import Cache
from gdrun.experiments.describing import resolved
from gdrun.experiments.plan import Plan, make_plan
from gdrun.experiments.run import Finished
from gdrun.experiments.watch import Watch


def before_run(plan: Plan) -> list[str]:
    """With no run to go by, only what the problem's own numbers prove."""
    if not plan.is_analysed:
        return []
    conditioning = remedies.for_conditioning(plan, plan.problem.start.theta)
    above = remedies.above_the_limit(plan)
    cure = above and typed(next(remedies.shorter_steps(plan)) | unexpected(plan))
    lines = [
        above and f"{above}, so an update can overshoot. Try {cure}.",
        next((f"{cause} {typed(settings)}." for cause, settings in conditioning), None),
        *(find(plan) for find in (problem.unreachable_goal, problem.separable, problem.collinear)),
    ]
    return list(filter(None, lines))


def advise_on_stored(
    plan: Plan, finished: Finished, cache: Cache, watch: Watch, is_tuned: bool = False
) -> list[str]:
    """For a run of a study, whose advice is typed after its own stored config."""
    return advise(make_plan(resolved(plan), cache, plan.training), finished, cache, watch, is_tuned)


def advise(plan: Plan, finished: Finished, cache: Cache, watch: Watch, is_tuned: bool = False) -> list[str]:
    run, repeats = finished.summary, finished.summary["repeats"]
    if not plan.config.diagnostics or run["status"] == "interrupted":
        return []
    case = Case(plan, finished, cache, watch, is_tuned)
    with watch.aside("trying remedies"):
        unreachable = problem.unreachable_goal(plan) if run["status"] in ("capped", "stalled") else None
        lines = [_main(case, not unreachable), unreachable] if plan.method.cap else []
        lines += [
            None if run["status"] == "diverged" else symptoms.overfit(case),
            problem.collinear(plan),
            problem.redundant(plan),
        ]
        if repeats and repeats["diverged"] and run["status"] != "diverged":
            remedy = remedies.shorter_step(case, on_all_seeds=True)
            lines.append(f"{repeats['diverged']} of {repeats['count']} seeds diverged. {remedy}")
    return [line.strip() for line in lines if line]


def _main(case: Case, is_in_reach: bool) -> str | None:
    plan, status = case.plan, case.finished.summary["status"]
    if any(map(plan.objective.disagreement, case.finished.watched.theta[[0, -1]])):
        return None  # the warning says what is wrong
    if status == "diverged":
        return symptoms.divergence(case)
    return (
        problem.separable(plan, case.finished.summary["cause"] == "separable")
        or symptoms.endless_slope(case)
        or symptoms.wrong_kind_of_point(case)
        or symptoms.poor_fit(case)
        or symptoms.local_minimum(case)
        or symptoms.shortfall(case, is_in_reach)
    )
