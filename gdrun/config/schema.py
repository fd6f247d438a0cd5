"""Every key of a config: its kind, its default and its meaning."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, get_args

import numpy as np
from pydantic import model_validator

from gdrun.config import values
from gdrun.config.data import FORMULA, Data
from gdrun.config.section import Section, key
from gdrun.config.values import (
    FLAG,
    NON_NEGATIVE,
    NUMBER,
    POSITIVE,
    TEXT,
    count,
    keyword,
    list_of,
    of_type,
)
from gdrun.formula import Formula
from gdrun.options import Definition, Spec
from gdrun.problems.losses import LOSSES, Loss
from gdrun.problems.network import ACTIVATIONS, Network
from gdrun.solvers.external import find_optimizer
from gdrun.solvers.line_searches import SEARCHES
from gdrun.solvers.sampling import Sampling
from gdrun.solvers.schedules import SCHEDULES
from gdrun.solvers.solver import OPTIMIZERS, PLAIN_NAMES, Optimizer
from gdrun.solvers.stopping import Status

Start = float | tuple[float, ...] | dict[str, float] | Literal["random", "constant", "search"]


class Interval(NamedTuple):
    lower: float
    upper: float


_NUMBERS = values.ValueType(
    "a list of numbers", {"type": "array", "items": {"type": "number"}}, list_of(NUMBER).read
)
_START = (
    NUMBER
    | keyword("random", "constant", "search")
    | values.mapping_of(NUMBER, "a mapping from names to numbers")
    | _NUMBERS
)
_FUNCTION = values.ValueType(
    FORMULA.wording, FORMULA.schema, lambda value: value if callable(value) else FORMULA.read(value)
)


def _read_network(value: dict[str, Any]) -> Network:
    given = {key.lower(): entry for key, entry in value.items() if entry is not None}
    if unknown := [key for key in given if key not in ("hidden", "activation")]:
        raise ValueError(f"a network has no key {unknown[0]}. It has hidden and activation.")
    hidden = values.labelled("hidden", list_of(count(1)), given.get("hidden", []))
    if not hidden:
        raise ValueError("a network needs the sizes of its layers, as in {hidden: [32, 32]}.")
    return Network(
        hidden, values.labelled("activation", keyword(*ACTIVATIONS), given.get("activation", "relu"))
    )


def _read_interval(value: Any) -> Interval:
    if not isinstance(value, list) or len(value) != 2:
        raise values.Unfit
    ends = zip(value, (-math.inf, math.inf), strict=True)
    interval = Interval(*(open_ if end in (None, open_) else values.to_number(end) for end, open_ in ends))
    if interval.lower > interval.upper:
        raise ValueError(
            f"is empty: {interval.lower:g} is above {interval.upper:g}. Give the lower end first."
        )
    return interval


_LAYERS = {"hidden": list_of(count(1)).schema, "activation": {"enum": list(ACTIVATIONS)}}
_NETWORK = of_type(
    "a network such as {hidden: [32, 32]}",
    {"type": "object", "properties": _LAYERS},
    dict,
    convert=_read_network,
)
_ENDS = {"type": "array", "items": {"type": ["number", "null"]}, "minItems": 2, "maxItems": 2}
_INTERVAL = values.ValueType("a pair such as [0, 1] or [0, null]", _ENDS, _read_interval)
_BOUNDS = _INTERVAL | values.mapping_of(_INTERVAL, "a mapping from parameters to such pairs")
_SEARCH = values.spec_from(SEARCHES)
_STEP = (
    POSITIVE
    | keyword("auto", *SEARCHES)
    | of_type("such a name with options", _SEARCH.schema, dict, convert=_SEARCH.read)
)
_NAMED = values.spec_from(
    OPTIMIZERS,
    " There are also torch.*, optax.* and scipy.*. Your own needs --plugin FILE.py.",
    find_optimizer,
)


class Stop(Section):
    loss: Annotated[float | None, NUMBER] = key(None, "The loss is this good or better.")
    gap: Annotated[float | None, NON_NEGATIVE] = key(None, "The loss is within this of the optimum's.")
    gradient_norm: Annotated[float | None, NON_NEGATIVE] = key(None, "The gradient norm is at most this.")
    relative_gradient: Annotated[float | None, NON_NEGATIVE] = key(
        None, "The gradient norm is at most this share of the start's."
    )
    stationary: Annotated[bool | None, FLAG] = key(
        None, "Count relative_gradient only at a stationary point, as the default rule does."
    )
    loss_change: Annotated[float | None, NON_NEGATIVE] = key(
        None, "The loss changes by at most this, on `patience` tests running."
    )
    patience: Annotated[int | None, count(1)] = key(None, "See loss_change. By default 5.")
    every: Annotated[int | Literal["epoch"] | None, count(1) | keyword("epoch")] = key(
        None, "When to test. By default on each full-batch iteration, or on the rows that `auto` records."
    )


class Bounds(Section):
    min: Annotated[float | None, NUMBER] = key(None, "The least value that passes.")
    max: Annotated[float | None, NUMBER] = key(None, "The largest value that passes.")
    near: Annotated[float | None, NUMBER] = key(None, "The value expected.")
    within: Annotated[float | None, NON_NEGATIVE] = key(None, "How far from `near` it may be.")

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Bounds:
        if not self.given() or (self.near is None) != (self.within is None):
            raise ValueError("needs min, max, or near together with within.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("has its min above its max, so it could never pass.")
        return self


class Expect(Section):
    status: Annotated[tuple[str, ...] | None, list_of(keyword(*get_args(Status)))] = key(
        None, "How the run must end."
    )
    loss: Bounds | None = key(None, "Bounds on the final loss.")
    gap: Bounds | None = key(None, "Bounds on the final loss less the optimum's.")
    validation_loss: Bounds | None = key(None, "Bounds on the final loss of the rows held out.")
    iterations: Bounds | None = key(None, "Bounds on the updates made.")
    epochs: Bounds | None = key(None, "Bounds on the passes over the data.")
    parameters: dict[str, Bounds] | None = key(None, "Bounds on parameters, by name.")


class _Labels(Section):
    name: Annotated[str, TEXT] = key("run", "Names the run and its folder. By default the file's stem.")
    description: Annotated[str | None, TEXT] = key(None, "A line shown above the results.")


class ProblemSpec(Section):
    """Every key that defines what is minimized. Caching, comparing and baselines follow from these."""

    data: Data | None = key(None, "The rows to fit: generated, inline or from a file.")
    function: Annotated[Formula | Callable[..., Any] | None, _FUNCTION] = key(
        None, "A function to minimize, in place of data."
    )
    rows: Annotated[int | None, count(1)] = key(
        None, "How many rows a Python function is a mean over. It is then called with a batch's rows too."
    )
    model: Annotated[Formula | Network | Literal["linear"], keyword("linear") | _NETWORK | FORMULA] = key(
        "linear",
        "The model. A network also takes an activation: relu, tanh or sigmoid. A formula is written in "
        "columns and parameters, and `start` maps each parameter.",
    )
    intercept: Annotated[bool, FLAG] = key(True, "Whether a linear model has a constant term.")
    loss: Annotated[Spec[Loss], values.spec_from(LOSSES)] = key(
        Spec("half_mse", LOSSES["half_mse"]),
        "What a wrong prediction costs. For a target of text labels, logistic or softmax.",
    )
    l2: Annotated[float, NON_NEGATIVE] = key(
        0.0, "Adds l2/2 · ‖weights‖²: all of a formula's parameters, but no intercept or bias."
    )
    l1: Annotated[float, NON_NEGATIVE] = key(
        0.0, "Adds l1 · Σ|weight|, which sets some weights to exactly 0."
    )
    penalty_units: Annotated[str, keyword("original", "standardized")] = key(
        "original", "Whether l1 and l2 act on the weights of the features as they are, or as standardized."
    )
    bounds: Annotated[Interval | dict[str, Interval] | None, _BOUNDS] = key(
        None, "Where parameters may lie: {x: [12, 30], k: [0, null]}, or one pair for all weights."
    )
    maximize: Annotated[bool, FLAG] = key(False, "Climb the function instead.")

    @property
    def is_linear(self) -> bool:
        return self.function is None and self.model == "linear"

    @property
    def is_network(self) -> bool:
        return self.function is None and isinstance(self.model, Network)

    def definition(self) -> dict[str, Any]:
        """All but the data, which is known by its rows."""
        return {key: getattr(self, key) for key in ProblemSpec.model_fields if key != "data"}

    def foreign_keys(self, is_function: bool) -> dict[str, str]:
        """The keys of a config that do not apply to this kind of problem, and what they apply to."""
        foreign = (
            dict.fromkeys(("model", "loss", "l2", "l1", "predict"), "data")
            if is_function
            else {
                "maximize": "a function",
                "rows": "a Python function; for data, see data.samples and data.max_rows",
            }
        )
        if is_function or not self.is_linear:
            foreign["intercept"] = "a linear model"
        if is_function or not (self.is_linear or self.is_network):
            foreign |= dict.fromkeys(("standardize", "penalty_units"), "a linear model or a network")
        return foreign


class SolverSpec(Section):
    """How to descend."""

    standardize: Annotated[bool | Literal["auto"], FLAG | keyword("auto")] = key(
        "auto", "Descend on scaled features. `auto` does so unless step_size is a number."
    )
    start: Annotated[Start | None, _START] = key(
        None,
        "The first point. By default 0 or `constant`, and a network's is drawn. A formula needs one, which "
        "`search` can find.",
    )
    optimizer: Annotated[Spec[Optimizer] | Literal["auto"] | None, keyword("auto") | _NAMED] = key(
        None,
        "The method, alone or as {name: adam, beta1: 0.9}. By default auto, or bgd beside a step or a batch.",
    )
    batch_size: Annotated[int | Literal["full"] | None, count(1) | keyword("full")] = key(
        None, "Rows per update. By default all; 1 for sgd, saga and svrg, and 32 for mbgd."
    )
    sampling: Annotated[Sampling, keyword(*get_args(Sampling))] = key("shuffle", "How batches are drawn.")
    step_size: Annotated[float | str | Spec[Definition], _STEP] = key(
        "auto", "The learning rate, or a line search for full-batch descent."
    )
    schedule: Annotated[Spec[Definition] | None, values.spec_from(SCHEDULES)] = key(
        None, "How the step changes. By default constant, unless an `auto` step needs a decay."
    )
    gradient_noise: Annotated[float, NON_NEGATIVE] = key(
        0.0, "The deviation of noise added to each gradient."
    )
    seed: Annotated[int, count(0)] = key(0, "Draws the order of rows, a random start and gradient noise.")
    engine: Annotated[str, keyword("auto", "numpy", "compiled")] = key(
        "auto", "What runs the loop. `auto` compiles long runs."
    )

    @property
    def names_a_method(self) -> bool:
        named = (
            self.optimizer not in (None, "auto") or self.batch_size or self.schedule or self.gradient_noise
        )
        return bool(named)

    @property
    def is_automatic(self) -> bool:
        """Whether gdrun chooses the optimizer, and so must reach the answer."""
        return self.step_size == "auto" and not self.names_a_method

    @property
    def solver(self) -> Spec[Optimizer]:
        """The optimizer in force, unless that is automatic."""
        name = "bgd" if self.batch_size in (None, "full") else "mbgd"
        return self.optimizer if isinstance(self.optimizer, Spec) else Spec(name, OPTIMIZERS[name])

    @property
    def rows_per_update(self) -> int | Literal["full"]:
        return (
            self.batch_size
            or self.solver.definition.traits.batch_size
            or PLAIN_NAMES.get(self.solver.name, "full")
        )


class BudgetSpec(Section):
    """When to stop, and what to measure."""

    max_iterations: Annotated[int | None, count(0)] = key(
        None, "The most updates. With neither cap: 20,000 at full batch, else 100 epochs."
    )
    max_epochs: Annotated[float | None, NON_NEGATIVE] = key(
        None, "The most passes over the data, line searches included."
    )
    stop: Stop = key(
        Stop.model_construct(), "Rules that end a run before its cap. The first that is met counts."
    )
    record_every: Annotated[int | Literal["auto", "epoch"], count(1) | keyword("auto", "epoch")] = key(
        "auto", "Which iterations the trace holds. It never changes a run."
    )
    diagnostics: Annotated[bool, FLAG] = key(
        True, "Whether to find the optimum, analyse, advise and keep a trace. It never changes a run."
    )
    optimum: Annotated[float | None, NUMBER] = key(None, "The best loss, if you know it. It gives the gap.")

    @property
    def has_cap(self) -> bool:
        return self.max_iterations is not None or self.max_epochs is not None


class Config(BudgetSpec, SolverSpec, ProblemSpec, _Labels):
    """What the user asked for. None is a key that was not given, where that differs from any value."""

    repeats: Annotated[int, count(1)] = key(1, "Run this many seeds, and report the median run.")
    predict: Annotated[
        tuple[Any, ...], of_type("a list of rows", {"type": "array"}, list, np.ndarray, convert=tuple)
    ] = key((), "Rows to predict before and after the descent.")
    expect: Expect = key(Expect.model_construct(), "What must hold at the end, for exit code 0.")
    compare: Annotated[list[Any] | None, of_type("a list of contenders", {"type": "array"}, list)] = key(
        None, "The contenders for `gdrun compare CONFIG`."
    )
    sweep: Annotated[
        dict[str, Any] | None, values.mapping_of(values.ANYTHING, "a mapping from keys to values")
    ] = key(None, "The grid for `gdrun sweep CONFIG`.")

    @property
    def is_standardized(self) -> bool:
        is_automatic = (self.is_linear or self.is_network) and self.standardize == "auto"
        return not isinstance(self.step_size, float) if is_automatic else self.standardize is True

    @property
    def starts_at_constant(self) -> bool:
        """Whether the intercept starts at the best constant, so that shifting the target is harmless."""
        is_regression = (
            self.is_linear and self.is_standardized and self.intercept and not self.loss.definition.classifies
        )
        by_default = is_regression and self.step_size == "auto" and self.names_a_method
        return by_default if self.start is None else self.start == "constant"

    @property
    def starts_at_random(self) -> bool:
        return self.start == "random" or (self.is_network and self.start is None)

    def from_zero(self) -> Config:
        """To stand beside a run with a numeric step, which starts at 0."""
        return self.model_copy(update={"start": 0.0}) if self.start is None and not self.is_network else self
