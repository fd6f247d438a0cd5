"""The parts of a summary that follow from a plan, without a descent."""

import math
from typing import Any

import numpy as np
import xxhash

from gdrun.arrays import Floats, is_sparse
from gdrun.config.arguments import plain
from gdrun.config.data import FileData, GeneratedData
from gdrun.config.export import export, export_value, is_too_large_to_write
from gdrun.config.schema import Config
from gdrun.experiments.plan import Plan
from gdrun.formula import Formula
from gdrun.problems.analysis import condition_number, is_convex
from gdrun.problems.endpoint import Optimum
from gdrun.problems.objectives import MOST_PARAMETERS
from gdrun.results.store import names
from gdrun.results.summary import AnalysisSummary, DataSummary, MethodSummary, OptimumSummary, ProblemSummary
from gdrun.solvers.schedules import CONSTANT
from gdrun.spelling import match
from gdrun.version import __version__

_ALWAYS_DIGESTED = "function", "model", "intercept", "loss", "l2", "maximize"
VERSIONS = {"gdrun": __version__, "numpy": np.__version__}


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def by_name(plan: Plan, parameters: Floats) -> dict[str, float] | None:
    return (
        dict(zip(plan.objective.names, (parameters + 0.0).tolist(), strict=True))
        if plan.lists_parameters
        else None
    )


def digest_of(*parts: Any) -> str:
    return xxhash.xxh3_64_hexdigest(repr(parts).encode(errors="replace"))


def problem_summary(plan: Plan) -> ProblemSummary:
    config, objective, training = plan.config, plan.objective, plan.training
    source = config.function or config.model
    formula = source.text if isinstance(source, Formula) else None
    rows = None
    if training and config.data:
        share, degree = config.data.share, config.data.degree
        rows = training.digest, share, share and config.data.seed, *[degree] * (degree > 1)
    written = "".join(str(export_value(source)).split())
    # The parameters' names tell whether there is an intercept.
    rest = [config.loss, config.l2, config.maximize]
    # Keys that are left at their default do not count, so that stored baselines hold when keys are added.
    given = {
        key: export_value(each) for key, each in config.definition().items() if key not in _ALWAYS_DIGESTED
    }
    given = {key: each for key, each in given.items() if each != Config.model_fields[key].default}
    parameters = sorted(objective.names) if plan.lists_parameters else objective.size
    definition = written, parameters, *map(export_value, rest), *given.items()
    return {
        "kind": objective.kind,
        "loss": config.loss.name if rows else "f",
        "loss_options": config.loss.options,
        "l2": config.l2,
        "l1": config.l1,
        "penalty_units": config.penalty_units,
        "bounds": export_value(config.bounds),
        "formula": formula,
        "network": export_value(source) if config.is_network else None,
        "maximize": config.maximize,
        "digest": digest_of(rows, *definition),
        "recipe": digest_of(export_value(config.data), *definition)
        if isinstance(config.data, GeneratedData)
        else None,
    }


def method_summary(plan: Plan) -> MethodSummary:
    config, method = plan.config, plan.method
    chosen = {
        "optimizer": config.is_automatic,
        "max_iterations": config.is_automatic and not config.has_cap,
        "batch_size": config.is_automatic and config.is_network,
        "step_size": config.step_size == "auto",
        "schedule": config.schedule is None and method.schedule != CONSTANT,
        "standardize": (config.is_linear or config.is_network) and config.standardize == "auto",
        "start": config.start is None and config.starts_at_constant,
        "engine": config.engine == "auto",
    }
    options = ", ".join(
        f"{key} {value:g}" for key, value in method.schedule.options.items() if value or key != "warmup"
    )
    return {
        "optimizer": method.optimizer.name,
        "options": plain(method.optimizer.options),
        "batch_size": "full" if method.batches.full else method.batches.size,
        "sampling": None if method.batches.full else method.batches.sampling,
        "step_size": method.step,
        "search_options": method.search.options if method.search else {},
        "schedule": method.schedule.definition.name + (f" ({options})" if options else ""),
        "standardize": config.is_standardized,
        "gradient_noise": method.noise,
        "max_iterations": method.cap,
        "max_epochs": float(method.batches.epochs(np.array(method.cap))),
        "seed": config.seed,
        "engine": method.engine,
        "automatic": [key for key, was_chosen in chosen.items() if was_chosen],
    }


def data_summary(plan: Plan) -> DataSummary | None:
    if (training := plan.training) is None or plan.config.data is None:
        return None
    dataset, reading = training.dataset, training.dataset.reading
    return {
        "samples": len(training.rows),
        "validation_samples": len(training.validation or ()),
        "split_seed": plan.config.data.seed if plan.config.data.share else None,
        "dropped_rows": reading.dropped_rows,
        "target": dataset.target,
        "features": list(dataset.features),
        "columns": {column.name: list(column.labels) for column in dataset.columns},
        "degree": dataset.degree,
        "centres": {column.name: column.centre for column in dataset.columns if column.centre},
        "fills": {column.name: column.fill for column in dataset.columns if column.fill is not None},
        "classes": list(dataset.classes) if dataset.classes else None,
        "ignored_columns": list(reading.ignored),
        "notes": [*reading.notes, *(f"left out {name}: {why}" for name, why in reading.ignored.items())],
        "digest": training.digest,
    }


def warnings_of(plan: Plan, end: Floats, least: float) -> list[str]:
    """`least` is the best loss that was seen."""
    config, training, objective = plan.config, plan.training, plan.problem.objective
    warnings = list(training.dataset.reading.warnings) if training else []
    if training and isinstance(config.data, FileData) and config.data.digest not in (None, training.digest):
        warnings.append(
            f"The data in {' or '.join(file.name for file in config.data.files)} has changed since this "
            "config was stored, so the numbers may differ. Remove data.digest from the config to "
            "accept the new data."
        )
    if not config.diagnostics:
        return warnings
    if objective.is_convex and not (objective.has_cheap_hessian or any(plan.reference)):
        why = (
            f"Above {MOST_PARAMETERS:,} parameters"
            if objective.size > MOST_PARAMETERS
            else "For data this sparse"
        )
        warnings.append(f"{why} the optimum is left out. gdrun check seeks it.")
    if slopes := objective.disagreement(plan.problem.start.theta) or objective.disagreement(end):
        warnings.append(f"Your function's gradient is not that of its value: {slopes}. Mend it first.")
    if config.optimum is not None:
        found, given = plan.reference.optimum, objective.sign * config.optimum
        best, what = (found.loss, "the best loss is") if found else (min(least, given), "the run got to")
        if not plan.is_about(best, given):
            warnings.append(
                f"optimum is {config.optimum:g}, but {what} {objective.sign * best:g}, so gaps are wrong."
            )
    return warnings


def optimum_summary(plan: Plan, optimum: Optimum) -> OptimumSummary:
    parameters = None if optimum.parameters is None else by_name(plan, optimum.parameters)
    loss = plan.objective.sign * optimum.loss + 0.0
    return {"loss": loss, "parameters": parameters, "unique": optimum.unique}


def analysis_summary(plan: Plan, theta: Floats, endpoint: str | None) -> AnalysisSummary:
    objective, start = plan.problem.objective, plan.problem.start.theta
    if plan.config.maximize and endpoint:
        endpoint = {"minimum": "maximum", "maximum": "minimum"}.get(endpoint, endpoint)
    points, optimum = [start] if theta is start else [start, theta], plan.reference.optimum
    convex = is_convex(objective, points) if plan.config.diagnostics else None
    condition = finite(condition_number(objective, theta, optimum)) if plan.is_analysed else None
    limit = finite(plan.step_limit(theta))
    return {"convex": convex, "condition": condition, "step_limit": limit, "endpoint": endpoint}


def resolved(plan: Plan) -> Config:
    """With no `auto` left. It gives this very run again."""
    config, method = plan.config, plan.method
    chosen: dict[str, Any] = {"optimizer": config.solver, "batch_size": config.rows_per_update}
    chosen |= {"standardize": config.is_standardized, "engine": method.engine, "stop": plan.stop_in_force}
    chosen["start"] = "constant" if config.starts_at_constant else config.from_zero().start
    if config.is_automatic:
        # It stays so, since its replay must also reach the answer or fail.
        kept = {"optimizer": "auto", "start": chosen["start"], "compare": None, "sweep": None}
        return config.model_copy(update=kept | {"engine": method.engine})
    # From random starts, each repeat may choose its own step.
    if config.repeats == 1 or not config.starts_at_random:
        chosen |= {"step_size": method.search or method.step, "schedule": method.schedule}
    if config.max_epochs is None:
        chosen["max_iterations"] = method.cap
    return config.model_copy(update=chosen | {"compare": None, "sweep": None})


def settings_in_force(plan: Plan) -> dict[str, Any]:
    settings, data = export(resolved(plan)), plan.config.data
    if plan.training and data:
        dataset, digest = plan.training.dataset, plan.training.digest
        if isinstance(data, FileData):
            settings["data"] |= {**dataset.reading.settled, "digest": digest}
        elif is_too_large_to_write(data):
            columns = {"target": dataset.target, "features": [column.name for column in dataset.columns]}
            split = {"validation": data.validation, "seed": data.seed, "degree": data.degree}
            meaning = {key: export_value(getattr(data, key, None)) for key in ("labels", "fill", "missing")}
            used = [*columns["features"], dataset.target]
            meaning["labels"] = [name for name in meaning["labels"] or () if match(name, used)]
            meaning["dates"] = dataset.reading.settled.get("dates", getattr(data, "dates", None))
            given = {key: value for key, value in meaning.items() if value}
            stored = {"file": names.SPARSE_DATA} if is_sparse(dataset.x) else {"file": names.DATA, **columns}
            settings["data"] = {**stored, **given, **split, "digest": digest}
    return settings
