"""The parts of a summary that follow from a plan, without a descent."""

import math
from typing import Any

import numpy as np
import xxhash

from gdrun.arrays import Floats
from gdrun.config.data import FileData
from gdrun.config.export import export, export_value, is_too_large_to_write
from gdrun.experiments.plan import Plan
from gdrun.formula import Formula
from gdrun.problems.problem import DataProblem
from gdrun.results.store import names
from gdrun.results.summary import AnalysisSummary, DataSummary, MethodSummary, OptimumSummary, ProblemSummary
from gdrun.version import __version__

VERSIONS = {"gdrun": __version__, "numpy": np.__version__}


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def by_name(plan: Plan, parameters: Floats) -> dict[str, float]:
    return dict(zip(plan.problem.names, parameters.tolist(), strict=True))


def digest_of(*parts: Any) -> str:
    return xxhash.xxh3_64_hexdigest(repr(parts).encode(errors="replace"))


def problem_summary(plan: Plan) -> ProblemSummary:
    config, problem = plan.config, plan.problem
    source = config.function or config.model
    formula = source.text if isinstance(source, Formula) else None
    rows = None
    if isinstance(problem, DataProblem) and config.data:
        rows = problem.training.digest, config.data.validation, config.data.validation and config.data.seed
    written = "".join(str(export_value(source)).split())
    return {
        "kind": problem.kind,
        "loss": config.loss.name if rows else "f",
        "loss_options": config.loss.options,
        "l2": config.l2,
        "formula": formula,
        "maximize": config.maximize,
        "digest": digest_of(
            rows, written, sorted(problem.names), config.loss.plain(), config.l2, config.maximize
        ),
    }


def method_summary(plan: Plan) -> MethodSummary:
    config, method = plan.config, plan.method
    chosen = {
        "step_size": config.step_size == "auto",
        "schedule": config.schedule is None and method.schedule.definition.name != "constant",
        "standardize": config.is_linear and config.standardize == "auto",
        "engine": config.engine == "auto",
    }
    options = ", ".join(f"{key} {value:g}" for key, value in method.schedule.options.items())
    return {
        "optimizer": config.rule.name,
        "options": method.rule.options,
        "batch_size": "full" if method.batches.full else method.batches.size,
        "sampling": None if method.batches.full else method.batches.sampling,
        "step_size": method.step,
        "schedule": method.schedule.definition.name + (f" ({options})" if options else ""),
        "standardize": plan.standardize,
        "gradient_noise": method.noise,
        "max_iterations": method.cap,
        "max_epochs": float(method.batches.epochs(np.array(method.cap))),
        "seed": config.seed,
        "engine": method.engine,
        "automatic": [key for key, was_chosen in chosen.items() if was_chosen],
    }


def data_summary(plan: Plan) -> DataSummary | None:
    if not isinstance(plan.problem, DataProblem) or plan.config.data is None:
        return None
    training = plan.problem.training
    dataset, reading = training.dataset, training.dataset.reading
    return {
        "samples": len(training.rows),
        "validation_samples": len(training.validation or ()),
        "split_seed": plan.config.data.seed if training.validation else None,
        "dropped_rows": reading.dropped_rows,
        "target": dataset.target,
        "features": list(dataset.features),
        "columns": {column.name: list(column.labels) for column in dataset.columns},
        "classes": list(dataset.classes) if dataset.classes else None,
        "ignored_columns": list(reading.ignored),
        "notes": [*reading.notes, *(f"left out {name}: {why}" for name, why in reading.ignored.items())],
        "digest": training.digest,
    }


def warnings_of(plan: Plan) -> list[str]:
    if not isinstance(plan.problem, DataProblem):
        return []
    training, data = plan.problem.training, plan.config.data
    warnings = list(training.dataset.reading.warnings)
    if isinstance(data, FileData) and data.digest not in (None, training.digest):
        warnings.append(
            f"The data in {data.file} has changed since this config was stored, so the numbers may differ. "
            "Remove data.digest from the config to accept the new data."
        )
    return warnings


def optimum_summary(plan: Plan) -> OptimumSummary | None:
    optimum = plan.course.geometry.optimum
    if optimum is None or not np.isfinite(optimum.parameters).all():
        return None
    loss = plan.problem.sign * optimum.loss + 0.0
    return {"loss": loss, "parameters": by_name(plan, optimum.parameters), "unique": optimum.unique}


def analysis_summary(plan: Plan, theta: Floats, endpoint: str | None) -> AnalysisSummary:
    geometry, start = plan.course.geometry, plan.course.start.theta
    curvature = geometry.curvature(theta)
    if plan.config.maximize and endpoint:
        endpoint = {"minimum": "maximum", "maximum": "minimum"}.get(endpoint, endpoint)
    return {
        "convex": geometry.convex([start] if theta is start else [start, theta]),
        "condition": finite(curvature.condition),
        "step_limit": finite(curvature.step_limit),
        "endpoint": endpoint,
    }


def settings_in_force(plan: Plan) -> dict[str, Any]:
    """A config with no `auto` left, which gives this very run again."""
    config, method = plan.config, plan.method
    resolved: dict[str, Any] = {"optimizer": config.rule, "batch_size": config.rows_per_update}
    resolved |= {"standardize": plan.standardize, "engine": method.engine, "compare": None, "sweep": None}
    resolved["start"] = 0.0 if config.start is None else config.start
    # From random starts, each repeat may choose its own step.
    if config.repeats == 1 or config.start != "random":
        resolved |= {
            "step_size": method.step,
            "schedule": method.schedule,
        }
    if config.max_epochs is None:
        resolved["max_iterations"] = method.cap
    settings = export(config.model_copy(update=resolved))
    if method.stop.stationary:
        rule = {"relative_gradient": method.stop.relative_gradient, "stationary": True}
        settings["stop"] = settings.get("stop", {}) | rule
    if isinstance(plan.problem, DataProblem) and config.data:
        dataset, digest = plan.problem.training.dataset, plan.problem.training.digest
        if isinstance(config.data, FileData):
            settings["data"] |= {**dataset.reading.settled, "digest": digest}
        elif is_too_large_to_write(config.data):
            columns = {"target": dataset.target, "features": [column.name for column in dataset.columns]}
            split = {"validation": config.data.validation, "seed": config.data.seed}
            settings["data"] = {"file": names.DATA, **columns, **split, "digest": digest}
    return settings
