"""Turns a finished descent into its summary."""

import math
from collections.abc import Sequence

import numpy as np

from gdrun.arrays import Floats
from gdrun.config.arguments import plain
from gdrun.data.inline import cells_of, encode_rows
from gdrun.experiments import advice, describing
from gdrun.experiments.describing import finite
from gdrun.experiments.plan import Plan
from gdrun.problems.geometry import ON_A_SLOPE
from gdrun.problems.problem import DataProblem
from gdrun.results.expectations import judge
from gdrun.results.history import History
from gdrun.results.summary import FORMAT, CheckSummary, Prediction, Repeats, RunSummary
from gdrun.solvers.divergence import BLOW_UP
from gdrun.solvers.driver import INTERRUPTED
from gdrun.solvers.kernels.engines import Meter
from gdrun.solvers.method import Outcome, Trace
from gdrun.wording import counted, number


def summarize(plan: Plan, trace: Trace, history: History, seeds: Sequence[Trace]) -> RunSummary:
    """`trace` is the median of `seeds`."""
    config, start, end = plan.config, plan.course.start.theta, trace.watched.theta[-1]
    outcome = trace.outcome if len(seeds) == config.repeats else INTERRUPTED
    diverged = outcome.status == "diverged"
    place = ON_A_SLOPE if diverged else plan.course.geometry.place(end, start)
    repeats = _repeats(plan, seeds)
    summary: RunSummary = {
        "format": FORMAT,
        "name": config.name,
        "description": config.description,
        "status": outcome.status,
        "reason": _reason(plan, outcome),
        "iterations": int(history.iteration[-1]),
        "epochs": float(history.epoch[-1]),
        "step_size": plan.method.step,
        "loss": float(history.loss[-1]),
        "start_loss": float(history.loss[0]),
        "gap": finite(history.gap[-1]),
        "gradient_norm": float(history.gradient_norm[-1]),
        "validation_loss": None if history.validation_loss is None else finite(history.validation_loss[-1]),
        "parameters": describing.by_name(plan, history.parameters[-1]),
        "optimum": describing.optimum_summary(plan),
        "analysis": describing.analysis_summary(plan, start if diverged else end, place.endpoint),
        "problem": describing.problem_summary(plan),
        "method": describing.method_summary(plan),
        "data": describing.data_summary(plan),
        "metrics": _metrics(plan, history),
        "predictions": _predictions(plan, history.parameters[-1]),
        "repeats": repeats,
        "advice": advice.after_run(plan, trace, place, repeats),
        "warnings": describing.warnings_of(plan),
        "checks": [],
        "seconds": {},
        "versions": dict(describing.VERSIONS),
        "source": None,
        "output": None,
    }
    summary["checks"] = judge(config.expect, summary)
    return summary


def summarize_check(plan: Plan, source: str | None) -> CheckSummary:
    return {
        "format": FORMAT,
        "name": plan.config.name,
        "problem": describing.problem_summary(plan),
        "method": describing.method_summary(plan),
        "data": describing.data_summary(plan),
        "optimum": describing.optimum_summary(plan),
        "analysis": describing.analysis_summary(plan, plan.course.start.theta, None),
        "advice": advice.before_run(plan),
        "warnings": describing.warnings_of(plan),
        "source": source,
    }


def _reason(plan: Plan, outcome: Outcome) -> str:
    stop, method = plan.method.stop, plan.method
    if outcome.cause in stop.given:
        return advice.stop_rule_in_words(plan, outcome.cause)
    epochs = float(method.batches.epochs(np.array(method.cap)))
    by_epochs = plan.config.max_iterations != method.cap and not method.batches.full
    cap = counted(epochs, "epoch") if by_epochs else counted(method.cap, "iteration")
    return {
        "cap": f"the cap of {cap} was reached",
        "not_finite": "the next value was not finite",
        "blow_up": f"the loss worsened by over {number(BLOW_UP)} times the problem's scale",
        "running_away": "the loss is worse than at the start and still running away",
        "signal": "a signal asked it to stop",
        "no_better_point": "the line search "
        + (
            "reached a stationary point, to rounding"
            if outcome.status == "converged"
            else "finds no better point"
        ),
    }[outcome.cause]


def _repeats(plan: Plan, seeds: Sequence[Trace]) -> Repeats | None:
    if plan.config.repeats == 1:
        return None
    losses = [
        None if seed.outcome.status == "diverged" else plan.problem.sign * float(seed.watched.loss[-1])
        for seed in seeds
    ]
    repeats: Repeats = {"count": len(seeds), "diverged": losses.count(None), "losses": losses}
    if validator := plan.space.validator:
        ends = Meter(plan.method.engine, validator)(np.array([seed.watched.theta[-1] for seed in seeds]))[0]
        pairs = zip(losses, ends, strict=True)
        repeats["validation_losses"] = [None if loss is None else finite(end) for loss, end in pairs]
    return repeats


def _metrics(plan: Plan, history: History) -> dict[str, float | None] | None:
    problem, parameters = plan.problem, history.parameters[-1]
    if not isinstance(problem, DataProblem):
        return None
    loss = problem.loss.definition
    if loss.classifies:
        return {"accuracy": problem.mean(parameters, lambda scores, y: (scores > 0) == (y == 1))}
    if loss.quadratic and not problem.l2:
        square = 2 * float(history.loss[-1]) / loss.lipschitz
    else:
        square = problem.mean(parameters, lambda scores, y: (scores - y) ** 2)
    variance = problem.training.target_variance
    return {"rmse": finite(math.sqrt(square)), "r2": finite(1 - square / variance) if variance else None}


def _predictions(plan: Plan, parameters: Floats) -> list[Prediction] | None:
    problem, rows = plan.problem, plan.config.predict
    if not rows or not isinstance(problem, DataProblem):
        return None
    columns = problem.training.dataset.columns
    x, names = encode_rows(rows, columns), [column.name for column in columns]
    pairs = zip(rows, problem.model.predict(plan.start, x), problem.model.predict(parameters, x), strict=True)
    return [
        {"input": plain(cells_of(row, names)), "before": finite(before), "after": finite(after)}
        for row, before, after in pairs
    ]
