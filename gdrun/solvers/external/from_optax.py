"""Runs a factory of `optax`, or one of its kind, in float64."""

import inspect
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import Any

import jax
import numpy as np
import optax

from gdrun.arrays import Floats, norm
from gdrun.errors import InputError
from gdrun.options import Option, open_options
from gdrun.problems.problem import Problem
from gdrun.solvers.external.adapter import External, first_order, pieces, with_l1
from gdrun.solvers.line_searches import Search
from gdrun.solvers.solver import Optimizer

Factory = Callable[..., Any]
_RATES = "learning_rate", "max_learning_rate", "lr"
# These take another optimizer, or a gradient for each row.
_PARTS = "scale_by", "_", "dpsgd", "schedule_free"


@cache
def offered() -> dict[str, Optimizer]:
    found = {name: each for module in (optax.contrib, optax) for name, each in vars(module).items()}
    return {
        name: adapted(each, f"optax.{name}")
        for name, each in sorted(found.items())
        if inspect.isfunction(each) and _rate(each) and not (name.startswith(_PARTS[:2]) or name in _PARTS)
    }


def _rate(factory: Factory) -> inspect.Parameter | None:
    parameters = inspect.signature(factory).parameters
    return next((parameters[name] for name in _RATES if name in parameters), None)


def adapted(factory: Factory, name: str) -> Optimizer:
    rate = _rate(factory)
    if rate is None and list(inspect.signature(factory).parameters)[2:3] == ["steps"]:
        raise InputError(f"The optimizer {name} must yield each new point. Write yield in place of return.")
    # A rate of None leaves the direction as it is.
    traits = first_order(rate, 1.0 if rate and rate.default is None else 1e-3)
    return External(_descend, traits, name, factory, _options)


def _options(factory: Factory) -> dict[str, Option]:
    rate = _rate(factory)
    return open_options(
        [each for each in inspect.signature(factory).parameters.values() if each != rate], False
    )


class _NeedsTheLoss(Exception):
    """Raised while tracing an update that evaluates the loss itself, as a line search does."""


def _refuse(*arguments: Any, **more: Any) -> None:
    raise _NeedsTheLoss


class _Updater:
    def __init__(
        self, factory: Factory, options: tuple[tuple[str, Any], ...], shapes: tuple[Any, ...]
    ) -> None:
        rate, self._shapes = _rate(factory), shapes
        self._made: Callable[[Any], Any] = lambda step: factory(
            **({rate.name: step} if rate else {}), **dict(options)
        )
        self._compiled: Any = jax.jit(partial(self._update, _refuse))

    def start(self, theta: Floats, step: float) -> Any:
        made = self._made(step)
        if not (hasattr(made, "init") and hasattr(made, "update")):
            raise TypeError(f"it gives {type(made).__name__}, and no GradientTransformation")
        # With the types that an update returns, so that it is compiled only once.
        state = made.init(pieces(jax.numpy.asarray(theta), self._shapes))
        return jax.tree.map(lambda leaf: jax.numpy.asarray(leaf, jax.numpy.asarray(leaf).dtype), state)

    def __call__(self, evaluate: Callable[[Floats], tuple[float, Floats]], *arguments: Any) -> Any:
        """Compiled, unless the optimizer calls back."""
        if self._compiled:
            try:
                return self._compiled(*arguments)
            except _NeedsTheLoss, jax.errors.ConcretizationTypeError:
                self._compiled = None
        with jax.disable_jit():
            return self._update(_differentiable(evaluate), *arguments)

    def _update(self, loss_at: Any, theta: Any, state: Any, step: Any, loss: Any, gradient: Any) -> Any:
        parameters, slopes = (pieces(jax.numpy.asarray(each), self._shapes) for each in (theta, gradient))
        # Sophia calls the loss obj_fn, and a line search hands all that it does not know on to value_fn.
        extra = dict.fromkeys(["value_fn", "obj_fn"], lambda point, obj_fn=None: loss_at(_flat(point)))
        at_hand = {"value": jax.numpy.asarray(loss), "grad": slopes}
        moves, state = optax.with_extra_args_support(self._made(step)).update(
            slopes, state, parameters, **extra, **at_hand
        )
        parameters = reported = optax.apply_updates(parameters, moves)
        if isinstance(state, optax.contrib.ScheduleFreeState):
            reported = optax.contrib.schedule_free_eval_params(state, parameters)
        return _flat(parameters), _flat(reported), state


def _flat(parameters: Any) -> Any:
    return jax.numpy.concatenate([each.ravel() for each in parameters])


def _differentiable(evaluate: Callable[[Floats], tuple[float, Floats]]) -> Any:
    """The loss, to JAX. Its second derivatives are central differences of the gradient."""
    # A value and its slope are asked for one after the other, and are one evaluation.
    known = lru_cache(maxsize=1)(lambda point: evaluate(np.frombuffer(point).copy()))
    loss_at: Any = jax.custom_jvp(lambda theta: jax.numpy.asarray(known(np.asarray(theta).tobytes())[0]))
    gradient_at: Any = jax.custom_jvp(lambda theta: jax.numpy.asarray(known(np.asarray(theta).tobytes())[1]))

    def with_curvature(points: Any, moves: Any) -> tuple[Any, Any]:
        theta, move = np.asarray(points[0]), np.asarray(moves[0])
        nudge = 1e-5 * max(norm(theta), 1e-2) / (norm(move) or 1.0)
        change = evaluate(theta + nudge * move)[1] - evaluate(theta - nudge * move)[1]
        return gradient_at(theta), jax.numpy.asarray(change / (2 * nudge))

    loss_at.defjvp(lambda points, moves: (loss_at(*points), moves[0] @ gradient_at(*points)))
    gradient_at.defjvp(with_curvature)
    return loss_at


_updater = lru_cache(maxsize=64)(_Updater)


def _descend(
    factory: Factory, problem: Problem, theta: Floats, steps: Search, **options: Any
) -> Iterator[Floats]:
    update, state = _updater(factory, tuple(options.items()), tuple(problem.shapes)), None
    project = problem.objective.penalty.project
    for rows, step in zip(problem.batches(), steps, strict=False):
        evaluate = partial(with_l1, problem, rows=rows)
        with jax.enable_x64(True):
            state = update.start(theta, step) if state is None else state
            moved, reported, state = update(evaluate, theta, state, step, *evaluate(theta))
        theta = project(np.array(moved))
        yield project(np.asarray(reported))
