"""What went wrong, in the run's own numbers, each followed by the remedy that passed its trial."""

import numpy as np

from gdrun import spelling
from gdrun.experiments.advice import fit_quality, remedies
from gdrun.experiments.advice.options import typed
from gdrun.experiments.advice.trials import Case
from gdrun.experiments.summarizing import stop_rule_in_words
from gdrun.problems.endpoint import FAR
from gdrun.problems.model import ModelObjective
from gdrun.problems.objectives import DataObjective
from gdrun.results.expectations import has_failed
from gdrun.wording import number


def _kinds(case: Case) -> tuple[str, str]:
    return ("maximum", "minimum") if case.plan.config.maximize else ("minimum", "maximum")


def _course(case: Case) -> str:
    first, last = (number(case.plan.objective.sign * loss) for loss in case.finished.watched.loss[[0, -1]])
    return f"from {first} to {last}"


def _unbounded(case: Case) -> str:
    """Turning round can only help where the function is one hill."""
    (wanted, opposite), formula = _kinds(case), case.plan.objective.formula
    is_hill = formula and formula.is_convex != formula.is_concave and not case.plan.objective.is_convex
    turn = f", or look for a {opposite} instead: {typed({'maximize': not case.plan.config.maximize})}"
    return f"It has no {wanted} that way. Check the formula and the start{turn if is_hill else ''}."


def divergence(case: Case) -> str:
    plan, loss, norm = case.plan, case.finished.watched.loss, case.finished.watched.gradient_norm
    kept_improving = len(loss) > 2 and loss[-1] == loss.min() < loss[0] and norm[-1] >= norm[0]
    is_downhill = kept_improving or isinstance(plan.method.step, str)
    if plan.objective.kind == "function" and is_downhill and not plan.optimum:
        return f"The function never levels off. {_unbounded(case)}"
    what, name = f"the loss went {_course(case)}", plan.method.optimizer.name
    if loss[-1] <= loss[0]:
        what = "the numbers overflowed" + ("" if plan.config.is_linear else " or left the formula's domain")
    remedy = remedies.shorter_step(case)
    if above := remedies.above_the_limit(plan):
        return f"{above}, and {what}. {remedy}"
    if remedy and loss[-1] > loss[0]:
        return f"The step {number(float(plan.method.step))} is too large for {name} here: {what}. {remedy}"
    return f"With {name}, {what}. {remedy or case.remedy(remedies.other_methods(plan))}"


def endless_slope(case: Case) -> str | None:
    """For a function such as x + y, which never levels off, or exp(x), which only grows flatter."""
    plan, watched, end = case.plan, case.finished.watched, case.finished.end
    if plan.training or plan.optimum or (end.is_stationary and not plan.objective.is_convex):
        return None
    if plan.objective.is_quadratic or watched.loss[-1] < -1e100:
        return f"The function never levels off. {_unbounded(case)}"
    norms, sizes = watched.gradient_norm[[0, -1]], np.linalg.norm(watched.theta[[0, -1]], axis=1)
    if end.kind == "minimum" or norms[1] >= 1e-30 * norms[0] or sizes[1] <= sizes[0]:
        return None
    first, last = (number(norm, 3) for norm in norms)
    return f"The gradient fell from {first} to {last}, but the function only flattens. {_unbounded(case)}"


def wrong_kind_of_point(case: Case) -> str | None:
    plan, end, theta = case.plan, case.finished.end, case.finished.watched.theta[-1]
    idle = end.plateau or (_barely_felt(case) if end.kind != "minimum" else ())
    if not idle and end.kind not in ("saddle", "maximum", "flat"):
        return None
    (wanted, opposite), names = _kinds(case), plan.objective.names
    where = spelling.listing([f"{names[j]} = {number(theta[j], 4)}" for j in idle or range(len(names))], 4)
    if idle:
        subject = "function" if plan.objective.kind == "function" else "model"
        symptom = f"The run is on a plateau: at {where}, the {subject} does not respond to a change."
    else:
        kind = {"saddle": "a saddle,", "maximum": f"a {opposite},"}.get(str(end.kind), "a flat spot, perhaps")
        symptom = f"The run ended on {kind} not a {wanted}: the gradient vanishes at {where}."
    is_floor = end.kind == "flat" and plan.training and not idle
    fallback = (
        "No other start does better: the data leaves some parameter open, or sends it off to infinity."
        if is_floor
        else "Try another start."
    )
    return f"{symptom} {case.remedy(remedies.ways_off(case, idle)) or fallback}"


def _barely_felt(case: Case) -> tuple[int, ...]:
    """The parameters of a model whose doubling would move its predictions by next to nothing."""
    objective, theta = case.plan.objective, case.finished.watched.theta[-1]
    if not isinstance(objective, ModelObjective) or objective.is_convex:
        return ()
    effects = objective.sensitivities(theta)[0] * np.abs(theta)
    is_slight = effects < 1e-4 * objective.residual(float(case.finished.watched.loss[-1]))
    return tuple(np.flatnonzero(is_slight & (theta != 0)).tolist())


def _explained(case: Case) -> float:
    assert isinstance(case.plan.objective, DataObjective)
    return fit_quality.explained(
        case.plan.objective, case.finished.summary["loss"], case.finished.trace.parameters[-1]
    )


def overfit(case: Case) -> str | None:
    """Only where the rows held out would be better off with a constant."""
    objective, training, run = case.plan.objective, case.plan.training, case.finished.summary
    if not (
        isinstance(objective, DataObjective) and training and training.validation and run["validation_loss"]
    ):
        return None
    held_out = objective.held_out(training.validation)
    is_telling = len(held_out.rows) >= 10 and held_out.rows.target_moments[1] > 0
    if not is_telling or run["validation_loss"] <= held_out.constant_loss or _explained(case) < 0.5:
        return None
    return (
        f"The model overfits: its loss is {number(run['loss'], 3)} on the training rows, but "
        f"{number(run['validation_loss'], 3)} on those held out, which is worse than a constant. "
        "Make it smaller, or sweep over l2."
    )


def poor_fit(case: Case) -> str | None:
    """For a minimum that is no better than a constant, or that a search for a start may better."""
    objective, theta = case.plan.objective, case.finished.watched.theta[-1]
    end, status = case.finished.end.kind, case.finished.summary["status"]
    is_final = end == "minimum" or (end is None and (status == "converged" or case.plan.config.is_network))
    if not isinstance(objective, DataObjective) or not is_final:
        return None
    is_useless = _explained(case) <= 0.01
    may_be_local = objective.kind == "model" and not objective.is_convex
    is_doubtful = is_useless or (may_be_local and fit_quality.leaves_a_pattern(objective, theta))
    remedy = case.remedy(remedies.better_fits(case.plan)) if is_doubtful else ""
    if is_useless:
        is_held_back = objective.penalty.shrinks or objective.penalty.has_bounds
        suspects = "the penalty, the bounds and the target" if is_held_back else "the model and the target"
        return f"The fit is no better than a constant. {remedy or f'Check {suspects}.'}"
    return f"This is only a local minimum: a better fit exists. {remedy}" if remedy else None


def local_minimum(case: Case) -> str | None:
    """For a minimum short of a loss that the user named."""
    plan, run, goal = case.plan, case.finished.summary, case.plan.budget.stop.loss
    goal, loss = plan.optimum.loss if plan.optimum else goal, float(case.finished.watched.loss[-1])
    if case.finished.end.kind != "minimum" or plan.objective.is_convex or goal is None or loss <= goal:
        return None
    if plan.is_about(loss, goal) or run["cause"] in ("loss", "gap"):
        return None
    short = f"with loss {number(run['loss'])}, short of {number(plan.objective.sign * goal)}"
    accept = "" if plan.optimum else f" To accept this one: {typed(next(remedies.ways_on(plan)))}."
    return f"The run settled on a {_kinds(case)[0]} {short}. Another start may do better.{accept}"


def shortfall(case: Case, is_in_reach: bool) -> str | None:
    plan, run, stop, distance = case.plan, case.finished.summary, case.plan.budget.stop, _distance(case)
    if run["status"] == "stalled":
        # A network that fits its rows perfectly has no minimum to reach.
        return None if plan.config.is_network and run["loss"] < 1e-6 * run["start_loss"] else _stall(case)
    if run["status"] == "converged":
        if distance is None or run["cause"] not in stop.given:
            return None
        remedy = case.remedy(("To go on to the optimum:", each) for each in remedies.ways_on(plan))
        when = "was met" if run["iterations"] else "was already met at the start"
        return f"The stop rule {when}, but {distance}. {remedy}"
    rule = stop_rule_in_words(plan, next(iter(stop.given))) if stop.given else None
    # The default rule asks for more digits than anyone missed.
    if rule and is_in_reach and not stop.stationary:
        symptom = f"The cap came before its stop rule ({rule})"
        symptom += f", and {distance}" if distance else ""
    elif distance:
        symptom = f"At the cap, {distance}"
    elif has_failed(run):
        symptom = "At the cap, the point is still creeping along a valley"
    else:
        return None
    return f"{symptom}. {remedies.for_a_shortfall(case)}"


def _distance(case: Case) -> str | None:
    """In words, how far the end is from the optimum; None when it is close."""
    optimum, end, run = case.plan.reference.optimum, case.finished.end, case.finished.summary
    if end.distance <= FAR:
        return None
    if optimum and optimum.unique and optimum.parameters is not None:
        name, best = case.plan.objective.names[end.furthest], float(optimum.parameters[end.furthest])
        value = float(case.finished.trace.parameters[-1, end.furthest])
        digits = next((n + 1 for n in range(3, 16) if number(value, n) != number(best, n)), 4)
        return f"{name} is still {number(value, digits)} (at the optimum, {number(best, digits)})"
    if case.plan.optimum and run["gap"]:
        return f"the loss is still {number(run['gap'], 3)} from the best possible"
    return f"the point is still on a slope (gradient norm {number(run['gradient_norm'], 3)})"


def _stall(case: Case) -> str:
    plan, norm = case.plan, case.finished.watched.gradient_norm
    state = f"The gradient norm went from {number(norm[0], 3)} to {number(norm[-1], 3)}"
    if case.finished.summary["cause"] == "loss_change":
        onward = (("Try", settings) for settings in remedies.ways_on(plan))
        remedy = case.remedy([*remedies.for_a_spent_schedule(case), *onward])
        return f"{state}: the loss changed too slowly for stop.loss_change, but has not settled. {remedy}"
    found = [*remedies.for_conditioning(plan, case.finished.watched.theta[-1]), *remedies.other_methods(plan)]
    found += remedies.other_starts(plan)
    is_steep = norm[-1] > 1e6 * norm[0] and not plan.training
    steep = "A slope grows so steep at a pole, or at the edge of the domain." if is_steep else ""
    sizes = np.abs(case.finished.trace.parameters[-1])
    if plan.training and sizes[j := (sizes / (np.abs(plan.start) + 1)).argmax()] > 1e6 * (
        abs(plan.start[j]) + 1
    ):
        steep = f"{plan.objective.names[j]} has run off to {number(sizes[j], 3)}: try a simpler model."
    return f"{state}, and no step along it helps. {case.remedy(found) or steep}"
