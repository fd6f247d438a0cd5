"""Causes that the run's numbers show, each with settings to try. A cause is told only if they help."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from gdrun.arrays import Floats
from gdrun.experiments.advice.options import typed
from gdrun.experiments.advice.trials import Case, Remedy, Settings
from gdrun.experiments.plan import Plan
from gdrun.problems.analysis import condition_number
from gdrun.problems.linear import LinearObjective
from gdrun.solvers.schedules import CONSTANT
from gdrun.wording import number

_BAD_CONDITION = 1000
_STANDARDIZED = {"standardize": True, "step_size": "auto"}


def for_a_shortfall(case: Case) -> str:
    """A cause comes before those that it would make pointless to mend."""
    plan, watched = case.plan, case.finished.watched
    above, norms, worst = above_the_limit(plan), watched.gradient_norm, watched.loss.max()
    rose = f", and the loss rose to {number(plan.objective.sign * worst, 3)}" * bool(worst > watched.loss[0])
    is_stuck = rose or norms[-1] >= 0.9 * norms[len(norms) // 2] or _is_hovering(case)
    if above and is_stuck and (remedy := shorter_step(case)):
        return f"{above}{rose}. {remedy}"
    found = chain(_for_an_option(case), for_a_spent_schedule(case), _for_the_step(case))
    found = chain(other_starts(plan), found) if plan.config.is_automatic else found
    words, settings = _longer(case)
    if 10 * plan.method.cap <= case.most_iterations(plan):
        return case.remedy(chain(found, [(words, settings)])) or case.remedy(other_methods(plan))
    # Too long to try. The run's own second half shows whether it was still gaining.
    left = watched.gradient_norm if case.floor is None else watched.loss - case.floor
    is_gaining = left[-1] < 0.9 * left[watched.iteration <= watched.iteration[-1] // 2].min()
    # Gradient steps need about as many iterations as the condition number, whatever a decay seems to gain.
    is_in_reach = (_bad_condition(plan, watched.theta[-1]) or 0) < 1000 * plan.method.cap
    longer = f"{words} {typed(settings)}." if is_gaining and is_in_reach else ""
    return case.remedy(found) or longer or case.remedy(other_methods(plan))


def above_the_limit(plan: Plan) -> str | None:
    step = plan.method.step
    is_stepped = plan.method.batches.full and not plan.config.is_automatic
    limit = plan.step_limit(plan.problem.start.theta) if is_stepped else None
    if isinstance(step, str) or limit is None or step < limit * (1 - 1e-9):
        return None
    relation = f"{number(float(f'{step / limit:.2g}'))} times" if step > 1.5 * limit else "not below"
    local = "" if plan.config.is_linear or plan.objective.is_quadratic else " at the start"
    return f"The step {number(step)} is {relation} the limit {number(limit, 5)}{local}"


def _with_step(plan: Plan, step: float, decays: bool = False) -> Settings:
    """A step belongs to its space, start and schedule, which a number would otherwise switch off."""
    config, settings = plan.config, Settings(step_size=float(f"{step:.3g}"))
    settings |= {"standardize": True} if config.is_standardized else {}
    settings |= {"start": "constant"} if config.starts_at_constant and config.start is None else {}
    return settings | ({"schedule": "cosine"} if decays and config.schedule is None else {})


def _automatic(plan: Plan) -> Settings:
    """Leaves the step and its decay to gdrun."""
    step = {} if plan.config.step_size == "auto" else {"step_size": "auto"}
    return step | ({"schedule": None} if plan.config.schedule else {})


def _settling(plan: Plan) -> Settings:
    """Without these a longer run would only hover, or settle in the wrong place."""
    config, batches, settings = plan.config, plan.method.batches, Settings()
    is_by_hand = config.schedule or isinstance(config.step_size, float)
    if is_by_hand and plan.method.schedule.name != "cosine" and plan.auto_step().needs_decay:
        settings["schedule"] = "cosine"
    # In file order the same rows always make up the short batch, and so count for more.
    if batches.sampling == "cyclic" and batches.smallest < batches.size:
        settings["sampling"] = "shuffle"
    return settings


def _search(plan: Plan) -> str | None:
    """The line search that could take the place of the step."""
    method = plan.method
    search = None if method.is_noisy or method.schedule != CONSTANT else method.traits.search
    return search.name if search else None


def shorter_step(case: Case, on_all_seeds: bool = False) -> str:
    return case.remedy((("Try", settings) for settings in shorter_steps(case.plan)), on_all_seeds)


def shorter_steps(plan: Plan) -> Iterator[Settings]:
    if isinstance(step := plan.method.step, str):
        return
    if _search(plan) and not (plan.config.is_linear or plan.objective.is_quadratic):
        yield {"step_size": _search(plan)}
    if _condition_if_standardized(plan, plan.problem.start.theta):
        yield _STANDARDIZED
    if (automatic := plan.auto_step()).size < 0.6 * step:
        yield _with_step(plan, *automatic)
    yield from (_with_step(plan, step / factor) for factor in (10, 1000))


def _bad_condition(plan: Plan, theta: Floats) -> float | None:
    condition = plan.is_analysed and condition_number(plan.problem.objective, theta, plan.reference.optimum)
    return condition if condition and condition >= _BAD_CONDITION else None


def _condition_if_standardized(plan: Plan, theta: Floats) -> float | None:
    """None unless that is far better."""
    if plan.config.is_standardized or not isinstance(plan.objective, LinearObjective):
        return None
    condition, standardized = _bad_condition(plan, theta), plan.objective.variant(True, False, False)
    scaled = condition and condition_number(standardized, theta, plan.reference.optimum)
    return scaled if condition and scaled and scaled <= condition / 10 else None


def for_conditioning(plan: Plan, theta: Floats) -> Iterator[Remedy]:
    if not (condition := _bad_condition(plan, theta)):
        return
    crawl = (
        f"The condition number is {number(condition, 3)}: "
        "a step that is safe in the steepest direction crawls in the flattest."
    )
    if scaled := _condition_if_standardized(plan, theta):
        yield f"{crawl} Standardizing brings it down to {number(scaled, 3)}:", _STANDARDIZED
    if _search(plan) and not plan.method.traits.finds_its_steps and plan.method.step != "barzilai_borwein":
        yield f"{crawl} A step that follows the curvature copes with that:", {"step_size": "barzilai_borwein"}


def _for_an_option(case: Case) -> Iterator[Remedy]:
    plan, floor = case.plan, case.plan.method.optimizer.options.get("floor")
    if floor is not None and case.floor is not None:
        best = float(f"{plan.objective.sign * case.floor:.10g}")
        yield (
            f"The floor is {number(floor)}, but the best loss is {number(best)}. Try",
            {"optimizer.floor": best},
        )
    if decay := plan.method.optimizer.options.get("weight_decay"):
        words = f"The weight decay of {number(decay)} pulls the parameters away from the optimum. Try"
        yield words, {"optimizer.weight_decay": 0}


def for_a_spent_schedule(case: Case) -> Iterator[Remedy]:
    """Cosine does not count: it reaches 0 only at the cap, by design."""
    steps, plan = case.finished.watched.step, case.plan
    if plan.method.schedule.name not in ("constant", "cosine") and steps[-1] <= 0.1 * steps[0]:
        words = f"The schedule shrank the step to {number(steps[-1], 3)} too soon. Try"
        yield from [(words, {"schedule": "constant"} | _settling(plan)), (words, _automatic(plan))]


def _for_the_step(case: Case) -> Iterator[Remedy]:
    plan, step, loss = case.plan, case.plan.config.step_size, case.finished.watched.loss
    conditioning = list(for_conditioning(plan, case.finished.watched.theta[-1]))
    yield from (remedy for remedy in conditioning if "standardize" in remedy[1])
    if isinstance(step, float):
        (automatic, decays), is_bundled = plan.auto_step(), plan.method.optimizer.definition.is_bundled
        if automatic > 10 * step:
            words = f"The step {number(step)} is far smaller than it need be. Try"
            # For a formula the automatic step knows only the start, and for a user's rule it is a guess.
            yield from [(words, _with_step(plan, automatic, decays))] * is_bundled
            yield words, _with_step(plan, 10 * step)
        if loss[-1] >= loss[0] and not _is_hovering(case):
            words = f"The step {number(step)} is so large that the loss is no better than at the start. Try"
            yield from ((words, settings) for settings in shorter_steps(plan))
    if _is_hovering(case):
        what = "hovers on a noise floor" if plan.method.is_noisy else "bounces on a floor"
        words = f"The loss {what}, which the constant step {number(float(plan.method.step))} sets."
        yield f"{words} Let the step decay:", {"schedule": "cosine"} | _settling(plan)
        yield from ((f"{words} Try", settings) for settings in shorter_steps(plan))
    yield from (remedy for remedy in conditioning if "standardize" not in remedy[1])


def _is_hovering(case: Case) -> bool:
    """Whether the last half of the run went up and down, under a constant step."""
    watched, method = case.finished.watched, case.plan.method
    late = watched.loss[watched.iteration >= watched.iteration[-1] // 2]
    is_constant = method.schedule == CONSTANT and not isinstance(method.step, str)
    return bool(is_constant and len(late) >= 4 and np.abs(np.diff(late)).sum() >= 3 * abs(late[0] - late[-1]))


def _longer(case: Case) -> Remedy:
    plan, more = case.plan, 10 * case.plan.method.cap
    cap = {"max_iterations": more}
    if plan.config.max_iterations is None and (plan.config.max_epochs or not plan.method.batches.full):
        cap = {"max_epochs": math.ceil(plan.method.batches.epochs(np.array(more)))}
    condition = _bad_condition(plan, case.finished.watched.theta[-1])
    subject = f"With a condition number of {number(condition, 3)}, it" if condition else "It"
    return f"{subject} needs longer:", cap | _settling(plan)


def other_methods(plan: Plan) -> Iterator[Remedy]:
    """The last resort. Someone who tries a rule of their own has no use for it."""
    if not plan.method.optimizer.definition.is_bundled:
        return
    if not (plan.objective.is_smooth or callable(plan.config.function)) and isinstance(plan.method.step, str):
        yield "Shrinking steps get past the kink:", {"optimizer": "adam", "step_size": "auto"}
    if not plan.config.is_automatic:
        yield "The default method gets further:", {"optimizer": "auto"}
    elif plan.objective.has_cheap_hessian:
        names = (
            ("newton", "bfgs")
            if plan.objective.penalty.is_smooth
            else ("projected_newton", "projected_lbfgs")
        )
        others = (name for name in names if name != plan.method.optimizer.name)
        yield from (("Another method gets further:", {"optimizer": name}) for name in others)


def ways_on(plan: Plan) -> Iterator[Settings]:
    """Past a stop rule that was met too soon."""
    caps: Settings = {
        key: None for key in ("max_iterations", "max_epochs") if getattr(plan.config, key) is not None
    }
    caps |= {"gradient_noise": 0} if plan.method.noise else {}
    yield {"stop": None} | caps | _settling(plan)
    yield from [{"stop": None} | caps | _automatic(plan)] * bool(_automatic(plan))
    yield from ({"stop": None} | caps | settings for _, settings in other_methods(plan))


def other_starts(plan: Plan) -> Iterator[Remedy]:
    if plan.objective.kind == "model" and not plan.objective.is_convex and plan.config.start != "search":
        yield "Let gdrun find a start:", {"start": "search"}


def better_fits(plan: Plan) -> Iterator[Remedy]:
    yield from other_starts(plan)
    if plan.config.is_network and not plan.config.is_standardized:
        yield "A network learns best on scaled data:", _STANDARDIZED


def ways_off(case: Case, idle: Sequence[int]) -> Iterator[Remedy]:
    """From a saddle, a summit or a plateau. Starts are tried in the order of their loss."""
    plan, watched = case.plan, case.finished.watched
    if not idle and isinstance(plan.config.step_size, float) and not plan.budget.stop.given:
        noise = max(0.01 * (watched.gradient_norm[0] or 1.0), 10 * plan.method.noise)
        yield "Noise shakes it off:", {"gradient_noise": float(f"{noise:.1g}")}
    if plan.objective.kind == "model":
        yield from other_starts(plan)
        return
    end, is_idle = watched.theta[-1], np.isin(range(plan.objective.size), idle)
    # Unequal nudges, since equal ones would keep a symmetry that led here.
    nudge = 0.1 * np.maximum(np.abs(end), 1.0) * np.linspace(1.0, 0.5, len(end))
    # A plateau usually lies far out, so the way off it is inwards.
    choices = [is_idle, *(np.arange(len(end)) == j for j in idle[:4])] if idle else []
    shrunk = [
        np.where(each, plan.start * 0.1**k, end)
        for k in range(1, 9)
        for each in choices
        if plan.start[each].any()
    ]
    points = sorted(
        {tuple(float(f"{x:.3g}") for x in point) for point in [end + nudge, end - nudge, *shrunk]}
    )
    losses = [plan.objective.well_scaled.loss_at(np.array(point)) for point in points]
    for at in np.argsort(losses)[:3]:
        named = dict(zip(plan.objective.names, points[at], strict=True))
        yield "Start elsewhere:", {"start": named if len(named) <= 8 else "random"}
