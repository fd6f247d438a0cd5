"""Runs a factory of `optax`, or one of its kind, in float64."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import jax
import numpy as np
import optax

from gdrun.arrays import Floats, Integers, norm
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
    parameters = [each for each in inspect.signature(factory).parameters.values() if each != rate]
    return open_options(
        [each.replace(default=None) if each.name == "key" else each for each in parameters], False
    )


class _NeedsTheLoss(Exception):
    """Raised while tracing an update that evaluates the loss itself, as a line search does."""


def _refuse(*arguments: Any, **more: Any) -> None:
    raise _NeedsTheLoss


class _Updater:
    def __init__(
        self, factory: Factory, options: tuple[tuple[str, Any], ...], shapes: tuple[Any, ...]
    ) -> None:
        rate, given, self._shapes = _rate(factory), dict(options), shapes
        wants_key = "key" in _options(factory) and not given.keys() & {"key", "seed"}
        self._made: Callable[[Any, Any], Any] = lambda step, key: factory(
            **({rate.name: step} if rate else {}), **({"key": key} if wants_key else {}), **given
        )
        self._compiled: Any = jax.jit(partial(self._update, _refuse))

    def start(self, theta: Floats, step: float, key: Any) -> Any:
        made = self._made(step, key)
        if not (hasattr(made, "init") and hasattr(made, "update")):
            raise TypeError(f"it gives {type(made).__name__}, and no GradientTransformation")
        # With the types that an update returns, so that it is compiled only once.
        state = made.init(pieces(jax.numpy.asarray(theta), self._shapes))
        return jax.tree.map(lambda leaf: jax.numpy.asarray(leaf, jax.numpy.asarray(leaf).dtype), state)

    def __call__(self, loss: _Loss, *arguments: Any) -> Any:
        """Compiled, unless the optimizer calls back or cannot be traced."""
        if compiled := self._compiled:
            try:
                return compiled(*arguments)
            except _NeedsTheLoss, jax.errors.JAXTypeError:
                self._compiled = None
        with jax.disable_jit():
            return self._update(loss.for_jax(), *arguments)

    def _update(
        self, loss_at: Any, theta: Any, state: Any, step: Any, key: Any, loss: Any, gradient: Any
    ) -> Any:
        parameters, slopes = (pieces(jax.numpy.asarray(each), self._shapes) for each in (theta, gradient))
        # Sophia calls the loss obj_fn, and a line search hands all that it does not know on to value_fn.
        extra = dict.fromkeys(["value_fn", "obj_fn"], lambda point, obj_fn=None: loss_at(_flat(point)))
        at_hand = {"value": jax.numpy.asarray(loss), "grad": slopes}
        moves, state = optax.with_extra_args_support(self._made(step, key)).update(
            slopes, state, parameters, **extra, **at_hand
        )
        parameters = reported = optax.apply_updates(parameters, moves)
        for part in filter(_is_schedule_free, jax.tree.leaves(state, is_leaf=_is_schedule_free)):
            reported = optax.contrib.schedule_free_eval_params(part, parameters)
        return _flat(parameters), _flat(reported), state


def _is_schedule_free(state: Any) -> bool:
    return isinstance(state, optax.contrib.ScheduleFreeState)


def _flat(parameters: Any) -> Any:
    return jax.numpy.concatenate([each.ravel() for each in parameters])


class _Loss:
    """On one batch. No point is paid for twice, as with `optax.value_and_grad_from_state`."""

    def __init__(self, problem: Problem, rows: Integers | None) -> None:
        self._problem, self._rows = problem, rows
        self.known: dict[bytes, tuple[float, Floats]] = {}

    def at(self, theta: Any) -> tuple[float, Floats]:
        if (key := np.asarray(theta).tobytes()) not in self.known:
            self.known[key] = with_l1(self._problem, np.array(theta), self._rows)
        return self.known[key]

    def _curved(self, theta: Floats, move: Floats) -> Floats:
        """The Hessian times `move`, as a central difference. It counts as one evaluation."""
        nudge = 1e-5 * max(norm(theta), 1e-2) / (norm(move) or 1.0)
        exact = replace(self._problem, noise=None)
        ahead = exact.loss_and_gradient(theta + nudge * move, self._rows)[1]
        self._problem.epochs = exact.epochs
        behind = exact.loss_and_gradient(theta - nudge * move, self._rows)[1]
        return (ahead - behind) / (2 * nudge)

    def for_jax(self) -> Any:
        loss_at: Any = jax.custom_jvp(lambda theta: jax.numpy.asarray(self.at(theta)[0]))
        gradient_at: Any = jax.custom_jvp(lambda theta: jax.numpy.asarray(self.at(theta)[1]))
        loss_at.defjvp(lambda points, moves: (loss_at(*points), moves[0] @ gradient_at(*points)))
        gradient_at.defjvp(
            lambda points, moves: (
                gradient_at(*points),
                jax.numpy.asarray(self._curved(np.asarray(points[0]), np.asarray(moves[0]))),
            )
        )
        return loss_at


_updater = lru_cache(maxsize=64)(_Updater)


def _descend(
    factory: Factory, seed: int, problem: Problem, theta: Floats, steps: Search, /, **options: Any
) -> Iterator[Floats]:
    update, state = _updater(factory, tuple(options.items()), tuple(problem.shapes)), None
    project, searched = problem.objective.penalty.project, dict[bytes, tuple[float, Floats]]()
    with jax.enable_x64(True):
        key = jax.random.key(seed)
    for rows, step in zip(problem.batches(), steps, strict=False):
        loss, here = _Loss(problem, rows), theta.tobytes()
        if rows is None and here in searched:
            loss.known[here] = searched[here]
        at_hand = loss.at(theta)
        with jax.enable_x64(True):
            state = update.start(theta, step, key) if state is None else state
            moved, reported, state = update(loss, theta, state, step, key, *at_hand)
        # An update that stands still has not searched, and pays for its next gradient.
        del loss.known[here]
        theta, searched = project(np.array(moved)), loss.known
        yield project(np.asarray(reported))
