"""Advice for a run that ended short of the optimum or of its stop rule."""

import numpy as np

from gdrun.experiments.advice import problem, remedies
from gdrun.experiments.advice.phrases import stop_rule_in_words, typed
from gdrun.experiments.plan import Plan
from gdrun.problems.geometry import Place
from gdrun.solvers.method import Trace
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
        when = "was met" if trace.watched.iteration[-1] else "was already met at the start"
        remedy = remedies.carry_on(plan, trace)
        return f"The stop rule {when}, but {distance}. To go on to the optimum: {remedy}."
    if place.endpoint == "minimum" and set(stop.given) == {"loss"} and not plan.course.geometry.optimum:
        return _out_of_reach(plan, trace)
    # The default rule asks for more digits than anyone missed.
    if stop.given and not stop.stationary:
        rule = stop_rule_in_words(plan, next(iter(stop.given)))
        symptom = f"The run reached its cap before its stop rule ({rule})"
        symptom += f", and {distance}" if distance else ""
    elif distance:
        symptom = f"At the cap, {distance}"
    else:
        return None
    return f"{symptom}. {remedies.first_that_applies(plan, trace)}"


def _out_of_reach(plan: Plan, trace: Trace) -> str:
    kind = "maximum" if plan.config.maximize else "minimum"
    loss, rule = number(plan.problem.sign * trace.watched.loss[-1]), stop_rule_in_words(plan, "loss")
    return (
        f"The run settled on a {kind} with loss {loss}, short of its stop rule ({rule}). "
        "Another start may find a better one. "
        f"To accept this one: {remedies.carry_on(plan, trace)}."
    )


def _distance(plan: Plan, trace: Trace, place: Place) -> str | None:
    """In words, how far the end is from the optimum; None when it is close."""
    optimum, watched = plan.course.geometry.optimum, trace.watched
    gap = watched.loss[-1] - optimum.loss if optimum else 0.0
    is_wide = optimum and gap > _FAR * abs(optimum.loss) and gap > 1e-4 * (watched.loss[0] - optimum.loss)
    if place.is_stationary or (place.remaining <= _FAR and not is_wide):
        return None
    if optimum and optimum.unique:
        scaler = plan.space.scaler
        worst = int(np.abs(scaler.from_original(optimum.parameters) - watched.theta[-1]).argmax())
        value, best = scaler.to_original(watched.theta[-1])[worst], optimum.parameters[worst]
        return f"{plan.problem.names[worst]} is still {number(value, 4)} (at the optimum, {number(best, 4)})"
    if optimum:
        return f"the loss is still {number(gap, 3)} from the best possible"
    return f"the point is still on a slope (gradient norm {number(watched.gradient_norm[-1], 3)})"


def _stalled(plan: Plan, trace: Trace) -> str:
    norm, end = trace.watched.gradient_norm, trace.watched.theta[-1]
    state = f"The gradient norm went from {number(norm[0], 3)} to {number(norm[-1], 3)}"
    if trace.outcome.cause == "loss_change":
        remedy = remedies.spent_schedule(plan, trace) or f"Try {remedies.carry_on(plan, trace)}."
        return f"{state}: the loss changed too slowly for stop.loss_change, but has not settled. {remedy}"
    state += ", and no step along it helps."
    if crawl := problem.bad_units(plan, end) or problem.conditioning(plan, end):
        return f"{state} {crawl}"
    if plan.config.is_linear:
        penalty = typed(l2=max(1e-6, 100 * plan.config.l2))
        return f"{state} Rounding hides the rest of the way. A penalty makes the optimum plainer: {penalty}."
    if norm[-1] > 1e6 * norm[0]:
        return f"{state} The run is at the edge of the formula's domain, where the best point may well lie."
    if callable(plan.config.function):
        state += " Check that the gradient which your function returns is right, and its sign."
    return f"{state} {remedies.at_a_kink()}"
