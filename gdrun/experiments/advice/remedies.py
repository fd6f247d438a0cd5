"""Why a run fell short, and the settings that mend it. Each cause gives None where it does not apply."""

import math
from typing import Any

import numpy as np

from gdrun.experiments.advice import divergence, problem
from gdrun.experiments.advice.phrases import may_search, typed, typed_step
from gdrun.experiments.auto_step import response_of
from gdrun.experiments.plan import Plan
from gdrun.problems.geometry import LocalGeometry
from gdrun.solvers.method import Trace
from gdrun.wording import number


def first_that_applies(plan: Plan, trace: Trace) -> str:
    """A cause comes before those that it would make pointless to mend."""
    causes = (
        _no_minimum, _weight_decay, spent_schedule, _units, _short_step, _long_step, _hovering, _valley,
        _kink, _longer,
    )  # fmt: skip
    return next(filter(None, (cause(plan, trace) for cause in causes)))


def carry_on(plan: Plan, trace: Trace) -> str:
    config = plan.config
    caps = {key: None for key in ("max_iterations", "max_epochs") if getattr(config, key) is not None}
    # A step that was never taken has proved nothing.
    is_doubtful = trace.watched.iteration[-1] == 0 or _is_too_short(plan)
    is_doubtful = is_doubtful or problem.conditioning(plan, trace.watched.theta[-1])
    if is_doubtful and isinstance(config.step_size, float):
        return typed(stop=None, **caps, **_automatic(plan))
    return typed(stop=None, **caps, **_settling(plan))


def _automatic(plan: Plan) -> dict[str, Any]:
    """The settings that leave the step and its decay to gdrun."""
    step = {} if plan.config.step_size == "auto" else {"step_size": "auto"}
    return step | ({"schedule": None} if plan.config.schedule else {})


def _settling(plan: Plan) -> dict[str, Any]:
    """The settings without which a longer run would only hover, or settle in the wrong place."""
    config, method, batches = plan.config, plan.method, plan.method.batches
    settings: dict[str, Any] = {}
    response = response_of(method.rule)
    hovers = method.is_noisy or (response.adaptive and not response.fades)
    if (
        hovers
        and method.schedule.definition.name != "cosine"
        and (config.schedule or config.step_size != "auto")
    ):
        settings["schedule"] = "cosine"
    # In file order the same rows always make up the short batch, and so count for more.
    if batches.sampling == "cyclic" and batches.smallest < batches.size:
        settings["sampling"] = "shuffle"
    return settings


def _no_minimum(plan: Plan, trace: Trace) -> str | None:
    geometry = plan.course.geometry
    if isinstance(geometry, LocalGeometry) and geometry.quadratic and geometry.optimum is None:
        return f"The function never levels off. {problem.unbounded(plan)}"
    return None


def _weight_decay(plan: Plan, trace: Trace) -> str | None:
    pull, optimum = response_of(plan.method.rule).pull, plan.course.geometry.optimum
    if not optimum or pull * np.abs(plan.space.scaler.from_original(optimum.parameters)).max() < 0.1:
        return None
    return (
        f"The weight decay of {number(pull)} pulls the parameters towards 0, away from the optimum. "
        f"Try {typed(optimizer='adam', **_automatic(plan))}."
    )


def spent_schedule(plan: Plan, trace: Trace) -> str | None:
    """Cosine does not count: it reaches 0 only at the cap, by design."""
    steps = trace.watched.step
    if plan.method.schedule.definition.name in ("constant", "cosine") or steps[-1] > 0.1 * steps[0]:
        return None
    is_suitable = isinstance(plan.config.step_size, float) and not _is_too_short(plan)
    is_suitable = is_suitable and float(plan.method.step) <= 2 * plan.auto_step().size
    remedy = {"schedule": "constant"} | _settling(plan) if is_suitable else _automatic(plan)
    return f"The schedule shrank the step to {number(steps[-1], 3)} too soon. Try {typed(**remedy)}."


def _units(plan: Plan, trace: Trace) -> str | None:
    return problem.bad_units(plan, trace.watched.theta[-1])


def _valley(plan: Plan, trace: Trace) -> str | None:
    return problem.conditioning(plan, trace.watched.theta[-1])


def _is_too_short(plan: Plan) -> bool:
    step = plan.config.step_size
    return isinstance(step, float) and plan.auto_step().size > 10 * step


def _short_step(plan: Plan, trace: Trace) -> str | None:
    if not _is_too_short(plan):
        return None
    step, (automatic, decays) = float(plan.method.step), plan.auto_step()
    if plan.config.is_linear or plan.course.geometry.optimum:
        remedy = typed_step(plan, automatic, decays)
    elif may_search(plan):
        remedy = typed(step_size="backtracking")
    else:
        # The automatic step knows only the start, and the slope may steepen.
        remedy = typed_step(plan, min(automatic, 30 * step), decays)
    return f"The step {number(step)} is far smaller than it need be. Try {remedy}."


def _long_step(plan: Plan, trace: Trace) -> str | None:
    step, loss, norm = plan.config.step_size, trace.watched.loss, trace.watched.gradient_norm
    if not isinstance(step, float):
        return None
    is_stuck = norm[-1] >= 0.9 * norm[len(norm) // 2] or _is_hovering(plan, trace)
    if is_stuck and (above := divergence.step_above_limit(plan)):
        return above
    if loss[-1] < loss[0] or step <= 2 * plan.auto_step().size:
        return None
    return (
        f"The step {number(step)} is so large that the loss is no better than at the start. "
        f"Try {divergence.safer_step(plan)}."
    )


def _is_hovering(plan: Plan, trace: Trace) -> bool:
    """Whether the last half of the run went up and down without gaining on the optimum."""
    watched, optimum = trace.watched, plan.course.geometry.optimum
    late = watched.loss[watched.iteration >= watched.iteration[-1] // 2]
    if (
        len(late) < 4
        or plan.method.schedule.definition.name != "constant"
        or isinstance(plan.method.step, str)
    ):
        return False
    floor = optimum.loss if optimum else late.min()
    earlier, later = (part.mean() - floor for part in np.array_split(late, 2))
    travel = np.abs(np.diff(late)).sum()
    # Noise that is small beside the gap is not what holds the run back.
    is_wide = np.ptp(late) >= 0.3 * later or not plan.method.is_noisy
    return bool(travel >= 3 * abs(late[0] - late[-1]) and later >= 0.7 * earlier and is_wide)


def _hovering(plan: Plan, trace: Trace) -> str | None:
    if not _is_hovering(plan, trace):
        return None
    what = "hovers on a noise floor" if plan.method.is_noisy else "bounces on a floor"
    return (
        f"The loss {what}, which the constant step {number(float(plan.method.step))} sets. "
        f"Let the step decay: {typed(**{'schedule': 'cosine'} | _settling(plan))}."
    )


def at_a_kink() -> str:
    return (
        "That happens at a kink, such as that of abs or max. "
        f"Shrinking steps can get past one: {typed(step_size='auto', optimizer='adam')}."
    )


def _kink(plan: Plan, trace: Trace) -> str | None:
    steps = trace.watched.step[1:]
    if plan.config.is_linear or not isinstance(plan.method.step, str) or len(steps) < 10:
        return None
    # On a smooth function a search settles near 1/L, so a step far below that is held back by something else.
    curvature = plan.course.geometry.curvature(trace.watched.theta[-1]).largest or 0.0
    if steps[-10:].max() * max(curvature, 1 / steps.max()) > 1e-3:
        return None
    return f"The line search's step has shrunk to {number(steps[-1], 3)}. {at_a_kink()}"


def _longer(plan: Plan, trace: Trace) -> str:
    batches, more = plan.method.batches, 10 * plan.method.cap
    cap = {"max_iterations": more}
    if not batches.full and plan.config.max_iterations is None:
        cap = {"max_epochs": math.ceil(batches.epochs(np.array(more)))}
    condition = problem.bad_condition(plan, trace.watched.theta[-1])
    subject = f"With a condition number of {number(condition, 3)}, the run" if condition else "The run"
    return f"{subject} needs longer: {typed(**cap, **_settling(plan))}."
