"""Finds keys that are valid alone but do not go together."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from gdrun import spelling
from gdrun.config.data import FormulaData
from gdrun.config.schema import Config
from gdrun.config.yaml_text import KeyPath
from gdrun.errors import InputError
from gdrun.formula import Formula
from gdrun.solvers.schedules import CONSTANT
from gdrun.solvers.solver import PLAIN_NAMES


class Fault(NamedTuple):
    path: KeyPath
    message: str


def contradictions(config: Config, broken: Collection[str | int]) -> Iterator[Fault]:
    """A check is passed over when it rests on a key that is `broken`, and so already reported."""
    checks = (
        (_features, ()),
        (_function_start, ("start",)),
        (_model_start, ("start",)),
        (_batch_size, ("optimizer", "batch_size")),
        (_line_search, ("optimizer", "batch_size")),
        (_stop_and_expect, ()),
    )
    yield from _problem(config, broken)
    for check, needs in checks:
        if not any(key in broken for key in needs):
            yield from check(config)


def _problem(config: Config, broken: Collection[str | int]) -> Iterator[Fault]:
    has_data, has_function = (
        getattr(config, key) is not None or key in broken for key in ("data", "function")
    )
    if has_data == has_function:
        message = "a config takes data or a function, not both. Remove one."
        yield Fault(("function",), message) if has_data else Fault((), "a config needs data or a function.")
        return
    for key, home in config.foreign_keys(has_function).items():
        # These two are harmless when they are off.
        if key in config.model_fields_set and (
            key not in ("maximize", "standardize") or getattr(config, key) is True
        ):
            yield Fault((key,), f"applies only to {home}. Remove it.")
    if config.start == "constant" and not (config.is_linear and config.intercept):
        yield Fault(("start",), "constant applies only to a linear model with an intercept. Give numbers.")
    if config.start == "search" and not (
        config.bounds if has_function else isinstance(config.model, Formula)
    ):
        where = "a model that is a formula, or a function with bounds"
        yield Fault(("start",), f"search applies only to {where}. Give numbers.")
    if config.is_network and isinstance(config.bounds, dict):
        yield Fault(("bounds",), "a network takes one pair for all its weights, such as [-1, 1].")
    if isinstance(config.function, Formula) and config.rows:
        yield Fault(("rows",), "applies only to a Python function. Remove it.")
    if has_function and config.rows_per_update != "full" and not config.rows:
        yield Fault(
            ("batch_size" if config.batch_size else "optimizer",),
            "a function has no rows to sample. Use optimizer: bgd, with gradient_noise for a noisy descent."
            + " Or give its count as rows, and take them as a second argument." * callable(config.function),
        )


def _features(config: Config) -> Iterator[Fault]:
    if config.data and config.data.degree > 1 and isinstance(config.model, Formula):
        yield Fault(("data", "degree"), "does not go with a formula as the model. Write the powers in that.")
    if getattr(config.data, "features", None) in ({}, ()):
        yield Fault(("data", "features"), "is empty. Name at least one feature.")
    elif isinstance(config.data, FormulaData):
        try:
            config.data.target.bind((), tuple(config.data.features))
        except InputError as error:
            yield Fault(("data", "target"), str(error))


def _function_start(config: Config) -> Iterator[Fault]:
    function, start = config.function, config.start
    is_searched = start == "search" and isinstance(config.bounds, dict)
    if callable(function) and not (is_searched or (isinstance(start, tuple | dict) and start)):
        yield Fault(
            ("start",),
            "a Python function needs a list or a mapping here, to tell how many parameters it has.",
        )
    if not isinstance(function, Formula):
        return
    example = ", ".join(f"{name}: 1" for name in function.variables[:4])
    if not function.variables and not (isinstance(start, dict) and start):
        yield Fault(("function",), "has no variable, so there is nothing to descend. Write one, such as x.")
    elif start is None:
        yield Fault(("function",), f"needs a start, such as start: {{{example}}}.")
    elif isinstance(start, dict):
        if missing := [name for name in function.variables if name not in start]:
            products = " For a product, write a * between the names." if max(map(len, missing)) > 1 else ""
            yield Fault(
                ("start",), f"has no value for the function's {spelling.listing(missing)}. Add it.{products}"
            )
        yield from _unused(function, start)
    elif not (isinstance(start, tuple) and len(start) == len(function.variables)):
        yield from _run_together(function.variables)


def _run_together(names: tuple[str, ...]) -> Iterator[Fault]:
    """Beside x and y, xy is more likely their product than a third variable."""
    for name in names:
        for first in (first for first in names if name.startswith(first) and name[len(first) :] in names):
            yield Fault(
                ("function",),
                f"for a product, write {name} as {first}*{name[len(first) :]}. "
                "If it is a variable of its own, name it in start.",
            )


def _model_start(config: Config) -> Iterator[Fault]:
    if isinstance(config.model, Formula) and config.function is None:
        if isinstance(config.start, dict) and config.start:
            yield from _unused(config.model, config.start)
        elif config.start != "search":
            yield Fault(
                ("model",), "needs a start that maps each parameter, such as {a: 1}, or start: search."
            )


def _unused(formula: Formula, start: dict[str, float]) -> Iterator[Fault]:
    for name in start:
        if name not in (*formula.variables, *formula.constants):
            yield Fault(
                ("start", name), f"is not in the formula. {spelling.suggest(name, formula.variables)}"
            )


def _batch_size(config: Config) -> Iterator[Fault]:
    name = config.solver.name
    implied = PLAIN_NAMES.get(name)
    if implied in ("full", 1) and config.rows_per_update != implied:
        yield Fault(
            ("batch_size",),
            f"{config.batch_size} contradicts {name}, whose batch size is {implied}. Use optimizer: mbgd.",
        )
    traits = config.solver.definition.traits
    if traits.batch_size and config.gradient_noise:
        yield Fault(("gradient_noise",), f"{name} is made to remove noise. Remove this, or use sgd.")
    elif not (traits.takes_noise or traits.batch_size) and (
        config.rows_per_update != "full" or config.gradient_noise
    ):
        yield Fault(
            ("gradient_noise" if config.gradient_noise else "batch_size",),
            f"{name} needs the exact gradient of all rows. Remove this, or use a method such as adam.",
        )


def _line_search(config: Config) -> Iterator[Fault]:
    name, traits = config.solver.name, config.solver.definition.traits
    if not traits.takes_step and (
        config.step_size not in ("auto", 1) or config.schedule not in (None, CONSTANT)
    ):
        yield Fault(
            ("optimizer",), f"{name} finds its own steps. Remove step_size and schedule, or use newton."
        )
        return
    if config.step_size == "auto" or isinstance(config.step_size, float):
        return
    obstacles = {
        f"optimizer {name}": not traits.search,
        f"batch_size {config.rows_per_update}": config.rows_per_update != "full",
        "a schedule": config.schedule is not None and config.schedule != CONSTANT,
        "gradient_noise": config.gradient_noise > 0,
    }
    if found := [what for what, present in obstacles.items() if present]:
        yield Fault(
            ("step_size",),
            f"a line search does not go with {' or '.join(found)}. Use a number, or -s step_size=auto.",
        )


def _stop_and_expect(config: Config) -> Iterator[Fault]:
    for key, partner in (("patience", "loss_change"), ("stationary", "relative_gradient")):
        if getattr(config.stop, key) is not None and getattr(config.stop, partner) is None:
            yield Fault(("stop", key), f"applies only with stop.{partner}. Add that, or remove this.")
    if config.expect.status == ():
        yield Fault(("expect", "status"), "is an empty list, so it could never pass.")
