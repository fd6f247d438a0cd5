"""Resolves a `Config` into a `Plan`, with no `auto` left. `check` and `run` share it."""

import math
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from gdrun import spelling
from gdrun.arrays import Floats
from gdrun.config.schema import Config, Stop
from gdrun.config.values import LARGEST_COUNT
from gdrun.data.inline import encode_rows
from gdrun.errors import InputError
from gdrun.experiments.cache import Cache
from gdrun.experiments.classes import suited_to
from gdrun.experiments.costs import Costs
from gdrun.limits import require_memory
from gdrun.options import Definition, Spec
from gdrun.problems.endpoint import Optimum
from gdrun.problems.linear import LinearObjective
from gdrun.problems.names import MOST_LISTED
from gdrun.problems.network import NetworkObjective
from gdrun.problems.objectives import MOST_PARAMETERS, DataObjective, Objective
from gdrun.problems.problem import Problem
from gdrun.problems.training import Training
from gdrun.solvers import checkpoints
from gdrun.solvers.automatic import choose_optimizer
from gdrun.solvers.blame import blaming
from gdrun.solvers.first_order import goes_row_by_row
from gdrun.solvers.kernels.engines import has_kernel
from gdrun.solvers.line_searches import search_named
from gdrun.solvers.log import ALWAYS_TRACED
from gdrun.solvers.monitor import Budget
from gdrun.solvers.reference import Reference
from gdrun.solvers.sampling import Batches, Stream, generator
from gdrun.solvers.schedules import CONSTANT, COSINE
from gdrun.solvers.solver import AutoStep, EngineName, Method, Optimizer, Traits
from gdrun.solvers.stopping import StopRules

DEFAULT_ITERATIONS, DEFAULT_EPOCHS, DEFAULT_RELATIVE_GRADIENT = 20_000, 100, 1e-10
_DEFAULT_HESSIANS, _DENSELY_WATCHED_CELLS = 3000, 20_000
# Where the loss has no minimum and no Hessian shows when it has settled, the gradient's share that does.
_SETTLED = 3e-3
# And where l2 proves how near the optimum is, the share from which that is tested.
_PROVABLE = 1e-7
# How a network is trained by default: the batch size, and the least updates and epochs.
_NETWORK_BATCH, _NETWORK_UPDATES, _NETWORK_EPOCHS = 128, 5000, 10
# The iterations that a run under the default rule is taken to need, where only its cost is at stake.
# On a function, many runs go on to the cap.
_USUAL_ITERATIONS = {"search": 300, "step": 2000, "function": 10_000}


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config
    training: Training | None
    # In original units; `problem` has it in the space descended.
    objective: Objective
    start: Floats
    problem: Problem
    method: Method
    budget: Budget
    # What gdrun found, if it looked.
    reference: Reference
    # A rough guess at the descent's seconds.
    cost: float

    @property
    def optimum(self) -> Optimum | None:
        """What gaps are measured from. A loss that the user gave wins."""
        found, given = self.reference.optimum, self.config.optimum
        if given is None:
            return found
        loss = self.objective.sign * given
        agrees = found and self.is_about(found.loss, loss)
        return found._replace(loss=loss) if found and agrees else Optimum(loss, None, None)

    def is_about(self, loss: float, other: float) -> bool:
        """As near as a loss that a user types."""
        return math.isclose(loss, other, rel_tol=1e-3, abs_tol=1e-12 * abs(self.problem.start.loss))

    @property
    def stop_in_force(self) -> Stop:
        """With the default rule written out, so that it holds under a cap too."""
        stop = self.budget.stop
        default = {"relative_gradient": stop.relative_gradient, "stationary": True} if stop.stationary else {}
        return self.config.stop.model_copy(update=default)

    @property
    def is_worth_a_thread(self) -> bool:
        """Only compiled loops release Python's lock, and only long ones repay the handover."""
        return self.method.engine == "compiled" and self.cost > 1e-3

    def auto_step(self) -> AutoStep:
        return _auto_step(self.problem, self.method)

    def step_limit(self, theta: Floats) -> float | None:
        """Of the method in use, on all rows. Under `auto`, of the plain descent that a step would give."""
        solver = self.config.solver
        stability = solver.definition.traits.stability
        lipschitz = stability and self.is_analysed and self.problem.objective.lipschitz(theta)
        return stability(*solver.values) / lipschitz if stability and lipschitz else None

    @property
    def is_analysed(self) -> bool:
        is_at_hand = any(self.reference) and self.objective.can_be_analysed
        return self.config.diagnostics and (self.objective.has_cheap_hessian or is_at_hand)

    @property
    def lists_parameters(self) -> bool:
        """Whether the summary holds them."""
        return _is_listed(self.objective)

    def in_original_units(self, theta: Floats) -> Floats:
        """What lies on a bound lies exactly on it."""
        descended, given = self.problem.objective.penalty, self.objective.penalty
        parameters = given.project(self.problem.objective.scaler.to_original(theta))
        if self.config.is_standardized:
            parameters = self.objective.aligned(parameters)
        if given.has_bounds:
            np.copyto(parameters, given.lower, where=theta <= descended.lower)
            np.copyto(parameters, given.upper, where=theta >= descended.upper)
        return parameters


def make_plan(config: Config, cache: Cache, training: Training | None = None) -> Plan:
    """`training` stands in for the config's own data, where that cannot be reached."""
    training = training or (cache.training(config) if config.data else None)
    config = suited_to(training, config) if training else config
    original = objective = cache.objective(config, training)
    _check_names(config, original, training)
    is_open = config.is_automatic and config.standardize == "auto"
    if is_open and isinstance(original, LinearObjective) and original.suits_its_own_units:
        config = config.model_copy(update={"standardize": False})
    batches = _batches(config, training)
    if config.is_network and config.is_standardized:
        objective = original.standardized
    start = (
        cache.found_start(original, config.seed) if config.start == "search" else _start(config, objective)
    )
    start = original.penalty.project(start)
    optimizer = (
        choose_optimizer(original, start, config.is_standardized) if config.is_automatic else config.solver
    )
    traits = optimizer.definition.traits
    if refusal := optimizer.definition.refusal(original):
        raise InputError(f"optimizer: {optimizer.name} {refusal}")
    cap, search = _cap(config, traits, batches), _search(config, traits, batches)
    budget = _budget(config, original, batches, cap)
    # The engine must not hang on what is recorded, since the engines round differently.
    checks, height = 0 if batches.full else budget.watched.count(cap), batches.samples
    if isinstance(original, LinearObjective):
        # Compressing least squares costs about a pass for each 16 parameters.
        repays = original.has_cheap_hessian and original.size <= 16 * (cap if batches.full else 2 + checks)
        repays &= optimizer.name != "working_set"  # which does so itself, if need be
        height = min(height, original.size) if repays and original.is_quadratic else height
        compress = original.size <= 32 if budget.is_screened else repays
        objective = original.variant(config.is_standardized, config.starts_at_constant, compress)
        start[0] += objective.scaler.offset
    usual = _USUAL_ITERATIONS["function" if config.function else "search" if search else "step"]
    usual, effort = 50 if traits.finds_its_steps else usual, None if search else traits.effort
    costs = Costs(
        original,
        batches,
        height,
        min(cap, usual) if budget.stop.stationary or (budget.stop.given and traits.finds_its_steps) else cap,
        checks,
        effort,
        goes_row_by_row(optimizer.definition, original, batches, config.gradient_noise),
    )
    engine = _engine(config, optimizer, costs, cache.runs * config.repeats)
    problem = cache.problem(objective, start, engine)
    reference = cache.reference(original, start) if _wants_optimum(config, original, cache) else Reference()
    is_needed = not original.is_smooth and (search or budget.stop.given)
    problem = replace(problem, optimum=cache.reference(original, start).optimum if is_needed else None)
    schedule, noise = config.schedule or CONSTANT, config.gradient_noise
    step = search.name if search else config.step_size if isinstance(config.step_size, float) else 0.0
    method = Method(optimizer, step, search, schedule, batches, noise, cap, config.seed, engine, cache.orders)
    if not step:
        step, decays = _auto_step(problem, method)
        method = replace(method, step=step, schedule=config.schedule or (COSINE if decays else CONSTANT))
    if config.is_network and config.is_automatic and cap:
        method = replace(method, optimizer=cache.network_optimizer(problem, method))
    plan = Plan(config, training, original, start, problem, method, budget, reference, costs.seconds(engine))
    if config.stop.gap is None:
        return plan
    if plan.optimum is None:
        raise InputError(
            "stop.gap needs the optimum, and this problem has none that is known. "
            "Give the best loss as optimum, or use stop.gradient_norm."
        )
    return replace(plan, budget=replace(budget, stop=replace(budget.stop, optimum=plan.optimum.loss)))


def _auto_step(problem: Problem, method: Method) -> AutoStep:
    if declared := method.traits.step:
        return AutoStep(declared, False)
    with blaming(method.optimizer.definition):
        return method.optimizer.definition.auto_step(problem, method)


def _wants_optimum(config: Config, objective: Objective, cache: Cache) -> bool:
    if not cache.runs or (config.optimum is None and (config.stop.gap is not None or config.expect.gap)):
        return True
    suits_a_study = (objective.can_be_analysed or objective.kind == "linear") and not cache.is_for_one_run
    return config.diagnostics and (objective.has_cheap_hessian or suits_a_study)


def _is_listed(objective: Objective) -> bool:
    return objective.kind != "network" and objective.size <= MOST_LISTED


def _check_names(config: Config, objective: Objective, training: Training | None) -> None:
    if config.expect.parameters and not _is_listed(objective):
        raise InputError("expect.parameters: this model has too many to list. Use expect.loss.")
    for name in config.expect.parameters or ():
        if spelling.match(name, objective.names) is None:
            raise InputError(
                f"expect.parameters: there is no parameter {name}. {spelling.suggest(name, objective.names)}"
            )
    if config.predict and training:
        encode_rows(config.predict, training.dataset.columns)


def _batches(config: Config, training: Training | None) -> Batches:
    samples, size = len(training.rows) if training else config.rows or 1, config.rows_per_update
    size = _NETWORK_BATCH if config.is_network and config.is_automatic else size
    if size == "full" or size >= samples:
        return Batches(samples, samples, "cyclic")
    return Batches(samples, size, config.sampling, config.solver.definition.traits.takes_snapshots)


def _cap(config: Config, traits: Traits, batches: Batches) -> int:
    iterations, epochs = config.max_iterations, config.max_epochs
    if config.is_network and config.is_automatic and not config.has_cap:
        return max(_NETWORK_UPDATES, _NETWORK_EPOCHS * batches.per_pass)
    if iterations is None and epochs is None:
        most = _DEFAULT_HESSIANS if traits.forms_hessian else DEFAULT_ITERATIONS
        iterations, epochs = (most, None) if batches.full else (None, DEFAULT_EPOCHS)
    caps = [] if iterations is None else [iterations]
    if epochs is not None:
        caps.append(int(batches.iterations(np.array(min(epochs, LARGEST_COUNT / batches.samples)))))
    return min(caps)


def _budget(config: Config, objective: Objective, batches: Batches, cap: int) -> Budget:
    given: dict[str, Any] = config.stop.given() | {"every": _checkpoints(config.stop.every, batches)}
    stop = StopRules(**given | ({"loss": objective.sign * given["loss"]} if "loss" in given else {}))
    if batches.full and not stop.given and (config.is_automatic or not config.has_cap):
        share = _SETTLED if objective.is_plainly_separable else DEFAULT_RELATIVE_GRADIENT
        if config.is_automatic and objective.least_curvature and not objective.has_cheap_hessian:
            share = _PROVABLE
        stop = replace(stop, relative_gradient=share, stationary=True)
    stop = replace(stop, wants_minimum=config.is_automatic)
    is_large = isinstance(objective, DataObjective) and objective.rows.cells > _DENSELY_WATCHED_CELLS
    is_large |= bool(config.rows) or (config.is_network and objective.samples * objective.size > 1e6)
    watched = checkpoints.automatic(cap, is_large and not batches.full)
    asked = _checkpoints(config.record_every, batches)
    is_bare = not (config.diagnostics or asked or (stop.given and not stop.stationary))
    usual = checkpoints.automatic(cap, True) if objective.size > MOST_PARAMETERS else watched
    recorded = checkpoints.only_the_end(cap) if is_bare else asked or usual
    kept = recorded.count(cap) + (0 if recorded is watched else watched.count(cap))
    traced = objective.size * (recorded.count(cap) if objective.size > MOST_PARAMETERS else kept)
    size = (8 * kept + (traced if objective.size <= ALWAYS_TRACED else 0)) * 8 * (3 + config.repeats)
    require_memory(size, "The trace", "Raise record_every, or lower the cap or the repeats.")
    is_screened = is_bare and not (batches.full or stop.given) and objective.has_loss_bound
    # The cap on iterations reckons with one gradient for each, and a method may take more.
    usual_epochs = math.inf if config.has_cap or batches.full or config.is_automatic else DEFAULT_EPOCHS
    return Budget(
        stop, usual_epochs if config.max_epochs is None else config.max_epochs, watched, recorded, is_screened
    )


def _checkpoints(every: int | str | None, batches: Batches) -> checkpoints.Checkpoints | None:
    if isinstance(every, int):
        return checkpoints.Every(every)
    return checkpoints.EveryEpoch(batches) if every == "epoch" else None


def _search(config: Config, traits: Traits, batches: Batches) -> Spec[Definition] | None:
    step = config.step_size
    if step != "auto":
        return None if isinstance(step, float) else search_named(step) if isinstance(step, str) else step
    is_steady = batches.full and not (config.schedule or config.gradient_noise)
    knows_a_step = config.is_linear and config.loss.definition.lipschitz < math.inf
    return traits.search if is_steady and (traits.finds_its_steps or not knows_a_step) else None


def _engine(config: Config, chosen: Spec[Optimizer], costs: Costs, runs: int) -> EngineName:
    optimizer, engine = chosen.definition, cast(EngineName, config.engine)
    if config.engine == "auto":
        may_compile = optimizer.traits.may_compile and not callable(config.function)
        engine = costs.quicker_engine(runs) if may_compile else "numpy"
    if engine == "compiled":
        if callable(config.function):
            raise InputError(
                "engine: numba cannot compile a Python function. Use a formula, or -s engine=numpy."
            )
        optimizer.require_compilable(chosen.values)
    is_sampled = not (costs.batches.full or (config.is_network and config.gradient_noise))
    return engine if costs.is_row_by_row or has_kernel(costs.objective, is_sampled) else "numpy"


def _start(config: Config, objective: Objective) -> Floats:
    """In original units."""
    start, names = config.start, objective.names
    if isinstance(objective, NetworkObjective) and start in (None, "random"):
        return objective.scaler.to_original(objective.drawn_start(generator(config.seed, Stream.START)))
    if start == "random":
        return generator(config.seed, Stream.START).standard_normal(len(names))
    if isinstance(start, dict):
        values = {spelling.match(name, names) or name: value for name, value in start.items()}
        if unknown := next((name for name in values if name not in names), None):
            raise InputError(f"start: there is no parameter {unknown}. {spelling.suggest(unknown, names)}")
        return np.array([values.get(name, 0.0) for name in names])
    if isinstance(start, tuple) and len(start) != len(names):
        raise InputError(f"start has {len(start)} numbers. Give {len(names)}, for {spelling.listing(names)}.")
    return np.full(len(names), 0.0 if start in (None, "constant") else start)
