"""Builds the data and the problem that a config describes, once for all the runs that share them."""

from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gdrun.caching import BoundedCache
from gdrun.config.data import AnyData, FileData, FormulaData, FrameData, InlineData, RandomData, TableData
from gdrun.config.schema import Config
from gdrun.data import generate, inline
from gdrun.data.dataset import Dataset
from gdrun.data.options import Choice, Layout
from gdrun.errors import InputError
from gdrun.formula import Formula, Program
from gdrun.problems.model import Model
from gdrun.problems.problem import DataProblem, FunctionProblem, LinearProblem, ModelProblem, Problem
from gdrun.problems.training import Training
from gdrun.solvers.sampling import new_order_cache

# The same program object means the same compiled loop, from one run to the next.
_bind = lru_cache(maxsize=64)(Formula.bind)
_ENTRY_BYTES = 2**20


class Cache:
    def __init__(self, runs: int = 1, shares_orders: bool = True) -> None:
        # How many runs the study holds: many short ones are worth compiling for.
        self.runs = runs
        self.orders = new_order_cache(shares_orders)
        # Each entry keeps its config, since a key may hold the id of an array in it.
        self._trainings = BoundedCache[tuple[Config, Training]](2**29, lambda entry: _size(entry[1]))
        self._problems = BoundedCache[tuple[Config, Problem]](2**29, lambda entry: _problem_size(entry[1]))

    def training(self, config: Config) -> Training:
        data = config.data
        assert data is not None

        def build() -> tuple[Config, Training]:
            return config, Training.of(_dataset(config), data.validation, data.seed)

        return self._trainings.get(data_key(config), build)[1]

    def problem(self, config: Config, training: Training | None = None) -> Problem:
        """`training` stands in for the config's own data, where that cannot be reached."""
        if config.data is not None and training is None:
            training = self.training(config)
        names = tuple(config.start) if isinstance(config.start, dict) else np.size(config.start)  # type: ignore[arg-type]
        shape = config.function, config.model, config.intercept, config.loss, config.l2, config.maximize
        key = (training, *map(_identity, shape), None if config.is_linear else names)
        return self._problems.get(key, lambda: (config, _problem(config, training)))[1]


def _size(training: Training) -> int:
    return training.dataset.x.nbytes + training.dataset.y.nbytes + _ENTRY_BYTES


def _problem_size(problem: Problem) -> int:
    return _size(problem.training) if isinstance(problem, DataProblem) else _ENTRY_BYTES


def _identity(value: Any) -> Hashable:
    if isinstance(value, dict):
        return tuple(value.items())
    is_table = hasattr(value, "shape") or isinstance(value, list)
    return id(value) if is_table or not isinstance(value, Hashable) else value


def data_key(config: Config) -> Hashable:
    """Equal for two configs whose data is sure to be the same."""
    assert config.data is not None
    given = tuple((key, _identity(value)) for key, value in config.data)
    return given, _choice(config, config.data) if isinstance(config.data, TableData) else _classifies(config)


def _classifies(config: Config) -> bool:
    return bool(config.loss.definition.classifies)


def _choice(config: Config, data: TableData) -> Choice:
    optional: tuple[str, ...] = ()
    features, target = data.features, None
    if isinstance(config.model, Formula) and isinstance(config.start, dict):
        # Only the columns that the formula uses may cost a row for a missing cell.
        features = features or tuple(name for name in config.model.variables if name not in config.start)
        optional = tuple(name for name in config.model.constants if name not in config.start)
        target = config.model.defines
    return Choice(data.target, features, data.exclude, data.missing, optional, target, _classifies(config))


def _dataset(config: Config) -> Dataset:
    data: AnyData | None = config.data
    classes = _classifies(config)
    if isinstance(data, FormulaData):
        return generate.from_formula(data.samples, data.features, data.target, data.noise, data.seed, classes)
    if isinstance(data, RandomData):
        return generate.at_random(data.samples, data.features, data.condition, data.noise, data.seed, classes)
    if isinstance(data, InlineData):
        return inline.from_arrays(data.x, data.y, classes)
    from gdrun.data import reader

    if isinstance(data, FrameData):
        return reader.read_frame(data.x, data.y, _choice(config, data))
    assert isinstance(data, FileData)
    return reader.read_file(Path(data.file), layout_of(data), _choice(config, data))


def layout_of(data: FileData) -> Layout:
    return Layout(data.separator, data.decimal, data.skip_rows, data.header, data.encoding, data.sheet)


def _problem(config: Config, training: Training | None) -> Problem:
    start, function = config.start, config.function
    if training is None:
        sign = -1.0 if config.maximize else 1.0
        if isinstance(function, Formula):
            names = tuple(start) if isinstance(start, dict) else function.variables
            return FunctionProblem(names, _bind(function, names), sign)
        assert function is not None and isinstance(start, tuple | dict)
        names = tuple(start) if isinstance(start, dict) else tuple(f"x{j + 1}" for j in range(len(start)))
        return FunctionProblem(names, function, sign)
    features, loss = training.dataset.features, config.loss
    if isinstance(config.model, Formula):
        assert isinstance(start, dict)
        if clash := next((name for name in start if name in features), None):
            raise InputError(
                f"start: {clash} is a column of the data. Give the model's parameter another name."
            )
        program = bind_model(config.model, tuple(start), features)
        return ModelProblem(tuple(start), training, loss, config.l2, Model(program, _classifies(config)))
    if config.intercept and "intercept" in features:
        raise InputError(
            "The data has a column named intercept. Rename it, or use it alone: -s intercept=false."
        )
    names = ("intercept",) * config.intercept + features
    return LinearProblem(names, training, loss, config.l2, Model(None, _classifies(config)), config.intercept)


def bind_model(formula: Formula, parameters: tuple[str, ...], features: tuple[str, ...]) -> Program:
    try:
        return _bind(formula, parameters, features)
    except InputError as error:
        raise InputError(
            f"model: {error}\nEach name must be a numeric column, or a parameter in start."
        ) from None
