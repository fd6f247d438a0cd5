"""Builds what a config describes, once for all the runs that share it: data, objective, start and optimum."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from gdrun import spelling
from gdrun.arrays import Floats, nbytes
from gdrun.caching import BoundedCache
from gdrun.config.data import (
    AnyData,
    FileData,
    FormulaData,
    FrameData,
    InlineData,
    RandomData,
    ShapeData,
    TableData,
)
from gdrun.config.schema import Config
from gdrun.data import generate, inline
from gdrun.data.dataset import Dataset
from gdrun.data.degree import raised
from gdrun.data.options import Choice, Layout
from gdrun.errors import InputError
from gdrun.experiments.building import build_objective
from gdrun.experiments.watch import Watch
from gdrun.formula import Formula
from gdrun.options import Spec
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import DataObjective, Objective
from gdrun.problems.problem import Problem
from gdrun.problems.training import Training
from gdrun.solvers.kernels.engines import Meter
from gdrun.solvers.reference import MOST_STEPS, Reference, find_minimum
from gdrun.solvers.sampling import Order
from gdrun.solvers.solver import EngineName, Method, Optimizer
from gdrun.solvers.start_search import STEPS, find_start
from gdrun.solvers.weight_decay import with_best_decay
lazy from gdrun.data import reader
lazy from gdrun.data.held_out import with_held_out

_ROOM, _ENTRY_BYTES = 2**29, 2**20


@dataclass(eq=False)
class Cache:
    # How many runs the study holds: many short ones are worth compiling for. 0 if nothing is descended.
    runs: int = 1
    watch: Watch = field(default_factory=Watch)
    is_for_one_run: bool = False

    def __post_init__(self) -> None:
        # Runs that differ only in their step share one drawn order.
        room = 0 if self.is_for_one_run else 2**26
        self.orders = BoundedCache[Order](room, lambda it: it.indices.nbytes + 1024)
        # Each entry keeps its config, since a key may hold the id of an array in it.
        self._trainings = BoundedCache[tuple[Config, Training]](_ROOM, lambda entry: _size(entry[1].dataset))
        self._objectives = BoundedCache[tuple[Config, Objective]](_ROOM, lambda entry: _size(entry[1]))
        self._problems = BoundedCache[Problem](_ROOM, lambda problem: _size(problem.objective))
        self._starts = BoundedCache[Floats](100, lambda _: 1)
        self._optimizers = BoundedCache[Spec[Optimizer]](100, lambda _: 1)
        self._references = BoundedCache[tuple[Objective, Reference]](_ROOM, lambda entry: _size(entry[0]))

    def training(self, config: Config) -> Training:
        data = config.data
        assert data is not None

        def build() -> tuple[Config, Training]:
            return config, Training.of(_prepared(config, data), data.share, data.seed)

        return self._trainings.get(data_key(config), build)[1]

    def objective(self, config: Config, training: Training | None) -> Objective:
        names = tuple(config.start) if isinstance(config.start, dict) else np.size(config.start)  # type: ignore[arg-type]
        key = (training, *map(_identity, config.definition().values()), None if config.is_linear else names)
        return self._objectives.get(key, lambda: (config, build_objective(config, training)))[1]

    def problem(self, objective: Objective, start: Floats, engine: EngineName) -> Problem:
        # One more loop to compile pays only where a pass is dear.
        is_dear = isinstance(objective.compact, DataObjective) and len(objective.compact.rows.stripes) > 1
        engine = engine if is_dear and self.runs else "numpy"
        key = objective, start.tobytes(), engine
        return self._problems.get(key, lambda: _problem(objective, start, engine))

    def found_start(self, objective: Objective, seed: int) -> Floats:
        with self.watch.aside("searching for a start", STEPS) as may_go_on:
            return self._starts.get((objective, seed), lambda: find_start(objective, seed, may_go_on))

    def network_optimizer(self, problem: Problem, method: Method) -> Spec[Optimizer]:
        key = problem.objective, problem.start.theta.tobytes(), method.seed, method.cap
        with self.watch.aside("choosing a weight decay") as may_go_on:
            return self._optimizers.get(key, lambda: with_best_decay(problem, method, may_go_on))

    def reference(self, objective: Objective, start: Floats) -> Reference:
        """Only a formula that is not quadratic may have a domain, and so needs a start. Any will do."""
        if not objective.is_convex:
            return Reference()
        near = None if objective.is_quadratic or isinstance(objective, DataObjective) else start
        return self._references.get(objective, lambda: (objective, self.minimum_below(objective, near)))[1]

    def minimum_below(self, objective: Objective, start: Floats | None) -> Reference:
        with self.watch.aside("finding the optimum", MOST_STEPS) as may_go_on:
            return find_minimum(objective, start, may_go_on)


def _size(holder: Dataset | Objective) -> int:
    rows = holder.rows if isinstance(holder, DataObjective) else holder
    return _ENTRY_BYTES + (0 if isinstance(rows, Objective) else nbytes(rows.x) + rows.y.nbytes)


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


def _classifies(config: Config) -> bool | None:
    """None where no loss is given, so that the target decides."""
    return bool(config.loss.definition.classifies) if "loss" in config.model_fields_set else None


def _choice(config: Config, data: TableData) -> Choice:
    optional: tuple[str, ...] = ()
    features, target = data.features, None
    if isinstance(config.model, Formula) and isinstance(config.start, dict):
        # Only the columns that the formula uses may cost a row for a missing cell.
        features = features or tuple(name for name in config.model.variables if name not in config.start)
        optional = tuple(name for name in config.model.constants if name not in config.start)
        target = config.model.defines
    elif isinstance(config.model, Formula):
        features, target = features or (), config.model.defines
        optional = (*config.model.variables, *config.model.constants)
    return Choice(
        data.target,
        features,
        data.exclude,
        data.missing,
        data.labels,
        data.fill,
        held_out=(data.share, data.seed),
        optional_features=optional,
        likely_target=target,
        classes=_classifies(config),
        keeps_constants=not config.intercept,
    )


def _prepared(config: Config, data: AnyData) -> Dataset:
    """With what every form of data may add to its own rows."""
    dataset = _dataset(config)
    if isinstance(data.validation, str):
        layout = layout_of(data) if isinstance(data, FileData) else Layout(dates=getattr(data, "dates", None))
        choice = _choice(config, data) if isinstance(data, TableData) else Choice()
        dataset = with_held_out(dataset, Path(data.validation), layout, choice)
    return raised(dataset, data.degree)


def _dataset(config: Config) -> Dataset:
    data: AnyData | None = config.data
    classes = bool(_classifies(config))
    if isinstance(data, InlineData):
        return inline.from_arrays(data.x, data.y, _classifies(config))
    if isinstance(data, FormulaData):
        return generate.from_formula(data.samples, data.features, data.target, data.noise, data.seed, classes)
    if isinstance(data, RandomData):
        return generate.at_random(data.samples, data.features, data.condition, data.noise, data.seed, classes)
    if isinstance(data, ShapeData):
        shaped = generate.in_shape(data.samples, data.shape, data.classes, data.noise, data.seed)
        return replace(shaped, classes=None) if _classifies(config) is False else shaped
    if isinstance(data, FrameData):
        return reader.read_frame(data.x, data.y, _choice(config, data), data.dates)
    assert isinstance(data, FileData)
    return reader.read_file(Path(data.file), layout_of(data), _choice(config, data))


def layout_of(data: FileData) -> Layout:
    return Layout(**{key: getattr(data, key) for key in vars(Layout())})


def _problem(objective: Objective, start: Floats, engine: EngineName) -> Problem:
    theta = objective.penalty.project(objective.scaler.from_original(start))
    problem = Problem.of(objective, theta, Meter(engine, objective).loss_and_gradient)
    _, loss, gradient = problem.start
    if not (math.isfinite(loss) and np.isfinite(gradient).all()):
        values = [f"{name} = {value:g}" for name, value in zip(objective.names, start, strict=True)]
        what = "gradient" if math.isfinite(loss) else "loss"
        raise InputError(
            f"start: the {what} is not finite at {spelling.listing(values, 6)}: "
            "a value overflows, or lies outside the formula's domain. Choose another start."
        )
    if isinstance(objective, LinearObjective):
        problem.loss_scale = objective.loss_at_zero if theta.any() else loss
    return problem
