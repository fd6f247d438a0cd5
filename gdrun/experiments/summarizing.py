"""Turns a finished descent into its summary."""

from collections.abc import Sequence

import numpy as np

from gdrun.arrays import Floats
from gdrun.config.arguments import plain
from gdrun.data.inline import cells_of, encode_rows
from gdrun.experiments import describing
from gdrun.experiments.describing import finite
from gdrun.experiments.metrics import metrics_of
from gdrun.experiments.plan import Plan
from gdrun.problems.endpoint import ON_A_SLOPE, Endpoint, locate
from gdrun.problems.model import Model
from gdrun.problems.names import label_of
from gdrun.problems.objectives import DataObjective
from gdrun.results.expectations import judge
from gdrun.results.summary import FORMAT, CheckSummary, Prediction, Repeats, RunSummary
from gdrun.results.trace import Trace
from gdrun.solvers.divergence import BLOW_UP
from gdrun.solvers.kernels.engines import Meter
from gdrun.solvers.monitor import INTERRUPTED, Descent
from gdrun.solvers.stopping import Outcome
from gdrun.wording import counted, number


def endpoint(plan: Plan, descent: Descent) -> Endpoint:
    if not plan.is_analysed:
        return Endpoint(None)
    if descent.outcome.status == "diverged" or plan.reference.is_separable:
        return ON_A_SLOPE
    problem = plan.problem
    return locate(problem.objective, descent.watched.theta[-1], problem.start.theta, plan.reference.optimum)


def summarize(
    plan: Plan, descent: Descent, trace: Trace, end: Endpoint, seeds: Sequence[Descent]
) -> RunSummary:
    """`descent` is the median of `seeds`. Advice is added later, for the runs that are shown."""
    config, optimum, last = plan.config, plan.optimum, descent.watched.theta[-1]
    outcome = descent.outcome if len(seeds) == config.repeats else INTERRUPTED
    theta = plan.problem.start.theta if outcome.status == "diverged" else last
    summary: RunSummary = {
        "format": FORMAT,
        "name": config.name,
        "description": config.description,
        "status": outcome.status,
        "reason": _reason(plan, descent, outcome),
        "cause": outcome.cause,
        "iterations": int(trace.iteration[-1]),
        "epochs": float(trace.epoch[-1]),
        "step_size": plan.method.step,
        "loss": float(trace.loss[-1]),
        "start_loss": float(trace.loss[0]),
        "rounding": _rounding(plan, descent),
        "gap": finite(trace.gap[-1]),
        "gradient_norm": float(trace.gradient_norm[-1]),
        "validation_loss": None if trace.validation_loss is None else finite(trace.validation_loss[-1]),
        "parameters": describing.by_name(plan, trace.parameters[-1]),
        "optimum": optimum and describing.optimum_summary(plan, optimum),
        "analysis": describing.analysis_summary(plan, theta, end.kind),
        "problem": describing.problem_summary(plan),
        "method": describing.method_summary(plan),
        "data": describing.data_summary(plan),
        "metrics": _metrics(plan, trace, False),
        "validation_metrics": _metrics(plan, trace, True),
        "predictions": _predictions(plan, trace.parameters[-1]),
        "repeats": _repeats(plan, seeds),
        "advice": [],
        "warnings": describing.warnings_of(plan, theta, float(descent.watched.loss.min())),
        "checks": [],
        "seconds": {"descent": float(descent.seconds[-1])},
        "versions": dict(describing.VERSIONS),
        "source": None,
        "output": None,
    }
    if trace.kept is not None:
        summary["parameter_iterations"] = trace.kept.tolist()
    summary["checks"] = judge(config.expect, summary)
    return summary


def summarize_check(plan: Plan, advice: list[str], source: str | None) -> CheckSummary:
    start, optimum = plan.problem.start, plan.optimum
    return {
        "format": FORMAT,
        "name": plan.config.name,
        "problem": describing.problem_summary(plan),
        "method": describing.method_summary(plan),
        "data": describing.data_summary(plan),
        "optimum": optimum and describing.optimum_summary(plan, optimum),
        "analysis": describing.analysis_summary(plan, start.theta, None),
        "advice": advice,
        "warnings": describing.warnings_of(plan, start.theta, start.loss),
        "source": source,
    }


def _rounding(plan: Plan, descent: Descent) -> float:
    """A change in the final loss that means nothing. It does not grow with a shift of the target."""
    objective, (first, last) = plan.problem.objective, descent.watched.loss[[0, -1]].tolist()
    scale = abs(first - last)
    if isinstance(objective, DataObjective):
        deviation = objective.rows.target_moments[1] ** 0.5
        scale = objective.loss(deviation, 0.0)[0] if objective.loss.definition.target == "number" else 1.0
    return finite(objective.rounding(descent.watched.theta[-1], last) + 1e-18 * scale) or 0.0


def stop_rule_in_words(plan: Plan, rule: str) -> str:
    stop = plan.budget.stop
    value = number(stop.given[rule] * (plan.objective.sign if rule == "loss" else 1))
    return {
        "loss": f"loss is at {'least' if plan.config.maximize else 'most'} {value}",
        "gap": f"the gap is at most {value}",
        "gradient_norm": f"the gradient norm is at most {value}",
        "relative_gradient": f"the gradient norm is at most {value} of the start's",
        "loss_change": f"the loss changes by at most {value} on {stop.patience} tests running",
    }[rule]


def _reason(plan: Plan, descent: Descent, outcome: Outcome) -> str:
    if outcome.cause in plan.budget.stop.given:
        return stop_rule_in_words(plan, outcome.cause)
    cap, batches, epochs = plan.method.cap, plan.method.batches, float(descent.watched.epoch[-1])
    by_epochs = epochs >= plan.budget.max_epochs or (plan.config.max_iterations != cap and not batches.full)
    limit = counted(min(epochs, plan.budget.max_epochs), "epoch") if by_epochs else counted(cap, "iteration")
    has_arrived = outcome.status == "converged"
    ending = "a stationary point was reached, to rounding" if has_arrived else "no better point is found"
    return {
        "cap": f"the cap of {limit} was reached",
        "not_finite": "the next value was not finite",
        "blow_up": f"the loss worsened by over {number(BLOW_UP)} times the problem's scale",
        "running_away": "the loss is worse than at the start and still running away",
        "signal": "a signal asked it to stop",
        "separable": "the loss has settled, but has no minimum",
        "plateau": "the loss does not respond to every parameter here",
        "no_better_point": ending,
    }[outcome.cause]


def validation_losses(plan: Plan, thetas: Floats) -> Floats | None:
    objective, rows = plan.problem.objective, plan.training and plan.training.validation
    if not (rows and isinstance(objective, DataObjective)):
        return None
    return Meter(plan.method.engine, objective.held_out(rows))(thetas)[0]


def _repeats(plan: Plan, seeds: Sequence[Descent]) -> Repeats | None:
    if plan.config.repeats == 1:
        return None
    losses = [
        None if seed.outcome.status == "diverged" else plan.objective.sign * float(seed.watched.loss[-1])
        for seed in seeds
    ]
    repeats: Repeats = {"count": len(seeds), "diverged": losses.count(None), "losses": losses}
    if (ends := validation_losses(plan, np.array([seed.watched.theta[-1] for seed in seeds]))) is not None:
        pairs = zip(losses, ends, strict=True)
        repeats["validation_losses"] = [None if loss is None else finite(end) for loss, end in pairs]
    return repeats


def _metrics(plan: Plan, trace: Trace, is_held_out: bool) -> dict[str, float | None] | None:
    objective, parameters, rows = (
        plan.objective,
        trace.parameters[-1],
        plan.training and plan.training.validation,
    )
    if not isinstance(objective, DataObjective):
        return None
    if not is_held_out:
        return metrics_of(objective, parameters, float(trace.loss[-1]))
    losses = trace.validation_loss
    return (
        metrics_of(objective.held_out(rows), parameters, float(losses[-1]))
        if rows and losses is not None
        else None
    )


def _predictions(plan: Plan, parameters: Floats) -> list[Prediction] | None:
    rows = plan.config.predict
    if not (rows and plan.training and isinstance(plan.objective, DataObjective)):
        return None
    columns, model = plan.training.dataset.columns, Model.of(plan.objective)
    x, names = plan.training.dataset.expand(encode_rows(rows, columns)), [column.name for column in columns]
    before, after = model.predict(plan.start, x), model.predict(parameters, x)
    predictions: list[Prediction] = [
        {"input": plain(cells_of(row, names)), "before": None, "after": None} for row in rows
    ]
    for prediction, first, last in zip(predictions, before, after, strict=True):
        if after.ndim == 1:
            prediction |= {"before": finite(first), "after": finite(last)}
        elif classes := plan.training.dataset.classes:
            prediction |= {"before": classes[first.argmax()], "after": classes[last.argmax()]}
            prediction["probabilities"] = dict(zip(map(label_of, classes), map(finite, last), strict=True))
    return predictions
