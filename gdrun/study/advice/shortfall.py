"""Advice for a run that ended short of the optimum or of its stop rule."""

import math

import numpy as np

from gdrun.descent.method import Trace
from gdrun.problems.geometry import Place
from gdrun.study.advice import divergence, problem
from gdrun.study.advice.phrases import may_search, stop_rule_in_words, typed, typed_step
from gdrun.study.plan import Plan
from gdrun.wording import number

_FAR = 0.01


def explain(plan: Plan, trace: Trace, place: Place) -> str | None:
    outcome, stop = trace.outcome, plan.method.stop
    distance = _distance(plan, trace, place)
    if outcome.status == "stalled":
        return _stalled(plan, trace)
    if outcome.status == "converged":
        if distance is None or outcome.cause not in stop.given:
            return None
        return f"The stop rule was met, but {distance}. To go on to the optimum: {_carry_on(plan)}."
    symptoms = [distance] if distance else []
    # The default rule asks for more digits than anyone missed.
    if stop.given and not stop.stationary:
        symptoms.insert(0, f"it is not yet true that {stop_rule_in_words(plan, next(iter(stop.given)))}")
    if not symptoms:
        return None
    return f"At the cap, {', and '.join(symptoms)}. {_remedy(plan, trace)}"


def _distance(plan: Plan, trace: Trace, place: Place) -> str | None:
    """In words, how far the end is from the optimum; None when it is close."""
    optimum, watched = plan.course.geometry.optimum, trace.watched
    gap = watched.loss[-1] - optimum.loss if optimum else 0.0
    is_wide = optimum and gap > _FAR * abs(optimum.loss) and gap > 1e-4 * (watched.loss[0] - optimum.loss)
    if place.is_stationary or (place.remaining <= _FAR and not is_wide):
        return None
    if optimum and optimum.unique:
        frame = plan.space.frame
        worst = int(np.abs(frame.from_original(optimum.parameters) - watched.theta[-1]).argmax())
        value, best = frame.to_original(watched.theta[-1])[worst], optimum.parameters[worst]
        return f"{plan.problem.names[worst]} is {number(value, 4)} and its optimum is {number(best, 4)}"
    if optimum:
        return f"the loss is {number(gap, 3)} from the optimum's"
    return f"the point is not stationary (gradient norm {number(watched.gradient_norm[-1], 3)})"


def _carry_on(plan: Plan) -> str:
    config = plan.config
    caps = {key: None for key in ("max_iterations", "max_epochs") if getattr(config, key) is not None}
    settles = plan.method.is_noisy and plan.method.schedule.recipe.name == "constant"
    return typed(stop=None, **caps, **({"schedule": "cosine"} if settles else {}))


def _stalled(plan: Plan, trace: Trace) -> str:
    norm = trace.watched.gradient_norm
    state = f"The gradient norm is still {number(norm[-1], 3)}, from {number(norm[0], 3)} at the start"
    if trace.outcome.cause == "loss_change":
        if _has_died_away(plan, trace):
            return f"{state}: the schedule shrank the step to nothing. Try {typed(schedule='constant')}."
        return f"{state}: the loss changed too slowly for stop.loss_change. Try {typed(stop=None)}."
    return problem.conditioning(plan, trace.watched.theta[-1]) or (
        f"{state}, yet no step along it helps. That happens at a kink, such as that of abs or max, and "
        "at the edge of the domain. Shrinking steps can get past a kink: "
        f"{typed(step_size='auto', optimizer='adam')}."
    )


def _has_died_away(plan: Plan, trace: Trace) -> bool:
    """Whether the schedule spent the step early. Cosine reaches 0 only at the cap, by design."""
    steps = trace.watched.step
    return plan.method.schedule.recipe.name not in ("constant", "cosine") and bool(
        steps[-1] < 0.05 * steps[0]
    )


def _is_hovering(plan: Plan, trace: Trace) -> bool:
    """Whether the last half of the run went up and down without gaining on the optimum."""
    watched, optimum = trace.watched, plan.course.geometry.optimum
    late = watched.loss[watched.iteration >= watched.iteration[-1] // 2]
    if len(late) < 4 or plan.method.schedule.recipe.name != "constant" or isinstance(plan.method.step, str):
        return False
    floor = optimum.loss if optimum else late.min()
    earlier, later = (np.median(part) - floor for part in np.array_split(late, 2))
    travel = np.abs(np.diff(late)).sum()
    return bool(travel >= 3 * abs(late[0] - late[-1]) and later >= 0.7 * earlier)


def _remedy(plan: Plan, trace: Trace) -> str:
    method, end = plan.method, trace.watched.theta[-1]
    if _has_died_away(plan, trace):
        last_step = number(trace.watched.step[-1], 3)
        return f"The schedule shrank the step to {last_step}. Try {typed(schedule='constant')}."
    if _is_hovering(plan, trace):
        if above := divergence.step_above_limit(plan):
            return above
        cause = "a noise floor" if method.is_noisy else "a floor"
        return (
            f"The loss hovers on {cause} that the constant step {number(float(method.step))} sets. "
            f"Let the step decay: {typed(schedule='cosine')}."
        )
    if badly_conditioned := problem.conditioning(plan, end):
        return badly_conditioned
    step = plan.config.step_size
    if isinstance(step, float) and (automatic := plan.auto_step().size) > 10 * step:
        searches = may_search(plan) and not plan.config.is_linear
        remedy = typed(step_size="backtracking") if searches else typed_step(plan, automatic)
        return f"The step {number(step)} is far smaller than it need be. Try {remedy}."
    more = 10 * method.cap
    cap = typed(max_iterations=more)
    if not method.batches.full and plan.config.max_iterations is None:
        cap = typed(max_epochs=math.ceil(method.batches.epochs(np.array(more))))
    return f"It needs longer: {cap}."
