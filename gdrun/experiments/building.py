"""Puts together the objective that a config describes, in original units: model, loss, penalty and rows."""

from dataclasses import replace

import numpy as np

from gdrun import spelling
from gdrun.arrays import Floats
from gdrun.config.schema import Config
from gdrun.errors import InputError
from gdrun.formula import Formula
from gdrun.limits import require_memory
from gdrun.problems.functions import CallableObjective, FormulaObjective
from gdrun.problems.linear import LinearObjective
from gdrun.problems.model import ModelObjective, bind, bind_model, bind_narrowly, narrowed
from gdrun.problems.names import linear_names, network_names
from gdrun.problems.network import Network, NetworkObjective, NetworkScaler
from gdrun.problems.objectives import Objective
from gdrun.problems.penalty import Penalty
from gdrun.problems.scaling import Scaler
from gdrun.problems.softmax import SoftmaxObjective
from gdrun.problems.training import Training

# A name, and the vectors that a method and its trace hold.
_BYTES_PER_PARAMETER = 400


def build_objective(config: Config, training: Training | None) -> Objective:
    if training is None:
        return _of_a_function(config)
    if isinstance(config.model, Formula):
        return _of_a_formula(config, config.model, training)
    dataset = training.dataset
    classes = dataset.classes if dataset.classes and config.loss.definition.target == "classes" else ()
    if isinstance(config.model, Network):
        return _of_a_network(config, config.model, training, len(classes) or 1)
    if config.intercept and "intercept" in dataset.features:
        raise InputError(
            "The data has a column named intercept. Rename it, or use it alone: -s intercept=false."
        )
    if not config.intercept and (far := next((it for it in dataset.columns if it.centre), None)):
        raise InputError(
            f"data.degree: the powers of {far.name} keep their digits only around {far.centre:.15g}, which "
            "without an intercept is another model. Lower the degree, or use -s intercept=true."
        )
    design, outputs = training.design(config.intercept), len(classes) or 1
    _require_room(design.original.size * outputs, "Use fewer features or classes.")
    names = linear_names(dataset.features, config.intercept, classes)
    scaler = design.standardized if config.penalty_units == "standardized" else design.original
    penalty = _penalty(config, names, replace(scaler, outputs=outputs))
    return (SoftmaxObjective if classes else LinearObjective).of(names, design, config.loss, penalty)


def _require_room(size: int, fix: str) -> None:
    require_memory(_BYTES_PER_PARAMETER * size, f"A model of {size:,} parameters", fix)


def _of_a_function(config: Config) -> Objective:
    start, function = config.start, config.function
    numbered = (f"x{j + 1}" for j in range(len(start) if isinstance(start, tuple) else 0))
    own = function.variables if isinstance(function, Formula) else numbered
    if start == "search" and isinstance(config.bounds, dict) and not isinstance(function, Formula):
        own = tuple(config.bounds)
    names = tuple(start if isinstance(start, dict) else own)
    scaler, sign = Scaler.unit(len(names), False), -1.0 if config.maximize else 1.0
    penalty = _penalty(config, names, scaler)
    if isinstance(function, Formula):
        return FormulaObjective(names, scaler, penalty, sign=sign, formula=bind(function, names))
    assert function is not None
    require_memory(24 * (config.rows or 0), f"rows: {config.rows}", "Give the true count.")
    return CallableObjective(
        names, scaler, penalty, function, np.arange(config.rows) if config.rows else None, sign=sign
    )


def _of_a_formula(config: Config, formula: Formula, training: Training) -> Objective:
    start, features = config.start, training.dataset.features
    if config.loss.definition.target == "classes":
        raise InputError(
            "model: a formula gives one score for each row, and softmax needs one for each class. "
            "Use a linear model or a network, or a target of two classes under loss: logistic."
        )
    if not isinstance(start, dict):
        start = dict.fromkeys((name for name in formula.variables if not spelling.match(name, features)), 0.0)
        if not 0 < len(start) < len(formula.variables) or training.dataset.target in start:
            raise InputError(
                "start: search needs a model with both parameters and columns, and without the target. "
                f"The columns are {spelling.listing(features, 8)}."
            )
    if clash := next((name for name in start if name in features), None):
        raise InputError(f"start: {clash} is a column of the data. Give the model's parameter another name.")
    names, scaler = tuple(start), Scaler.unit(len(start), False)
    program, columns = (
        bind_narrowly(formula, names, features)
        if training.rows.is_sparse
        else (bind_model(formula, names, features), None)
    )
    penalty, rows = _penalty(config, names, scaler), narrowed(training.rows, columns)
    return ModelObjective(names, scaler, penalty, rows, config.loss, columns, formula=program)


def _of_a_network(config: Config, network: Network, training: Training, outputs: int) -> Objective:
    width = training.rows.width
    _require_room(network.size(width, outputs), "Lower model.hidden.")
    names, scaler = (
        network_names(network, width, outputs),
        NetworkScaler.around(Scaler.unit(width, True), network, outputs),
    )
    objective = NetworkObjective(names, scaler, Penalty.none(len(names)), training.rows, config.loss)
    scaler = objective.standardized.scaler if config.penalty_units == "standardized" else scaler
    return replace(objective, penalty=_penalty(config, names, scaler))


def _penalty(config: Config, names: tuple[str, ...], scaler: Scaler) -> Penalty:
    """`l1` and `l2` are meant for the coordinates of `scaler`, and `bounds` for the original ones."""
    none, weights = Penalty.none(len(names)), scaler.is_weight / scaler.units
    bounds = _bounds(config, names, scaler) if config.bounds else (none.lower, none.upper)
    return Penalty(config.l2 * weights * weights, config.l1 * weights if config.l1 else none.l1, *bounds)


def _bounds(config: Config, names: tuple[str, ...], scaler: Scaler) -> Floats:
    """A row of lower bounds, and a row of upper ones."""
    bounds = np.repeat([[-np.inf, np.inf]], len(names), axis=0)
    if isinstance(config.bounds, dict):
        places = {name: j for j, name in enumerate(names)}
        for typed, pair in config.bounds.items():
            if (name := typed if typed in places else spelling.match(typed, names)) is None:
                raise InputError(f"bounds: there is no parameter {typed}. {spelling.suggest(typed, names)}")
            bounds[places[name]] = pair
    else:
        bounds[scaler.is_weight > 0] = config.bounds
    return np.ascontiguousarray(bounds.T)
