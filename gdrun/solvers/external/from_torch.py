"""Runs a class of `torch.optim`, or one of its kind, in float64."""

import inspect
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from gdrun.arrays import Floats, Integers
from gdrun.options import Option, open_options
from gdrun.problems.problem import Problem
from gdrun.solvers.external.adapter import External, first_order, pieces, with_l1
from gdrun.solvers.line_searches import Search
from gdrun.solvers.solver import Optimizer


@cache
def offered() -> dict[str, Optimizer]:
    classes = {name: each for name, each in vars(torch.optim).items() if inspect.isclass(each)}
    return {
        name: adapted(each, f"torch.{name}")
        for name, each in sorted(classes.items())
        if issubclass(each, torch.optim.Optimizer) and each is not torch.optim.Optimizer
    }


def adapted(kind: type, name: str) -> Optimizer:
    return External(_descend, first_order(_parameters(kind).get("lr"), 1e-3), name, kind, _options)


def _parameters(kind: type) -> dict[str, inspect.Parameter]:
    """Those after the tensors. A class that hands on its `**options` has those of its base too."""
    found: dict[str, inspect.Parameter] = {}
    for each in (each for each in kind.__mro__[:-1] if "__init__" in vars(each)):
        own = list(inspect.signature(each).parameters.values())
        found = {it.name: it for it in own[1:] if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)} | found
        if all(it.kind is not it.VAR_KEYWORD for it in own):
            break
    return found


def _options(kind: type) -> dict[str, Option]:
    return open_options([each for name, each in _parameters(kind).items() if name != "lr"], False)


@contextmanager
def _float64() -> Iterator[None]:
    """Also for the states that an optimizer makes without naming a type."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


# torch has one default type and one random state for all threads.
_TURN = threading.RLock()


@contextmanager
def _as_its_own(chance: torch.Generator) -> Iterator[None]:
    """In float64, and with a run's own random numbers."""
    with _TURN, _float64():
        before = torch.get_rng_state()
        torch.set_rng_state(chance.get_state())
        try:
            yield
        finally:
            chance.set_state(torch.get_rng_state())
            torch.set_rng_state(before)


def _descend(
    kind: type, seed: int, problem: Problem, theta: Floats, steps: Search, /, **options: Any
) -> Iterator[Floats]:
    model, chance, rate = _Model(kind, problem, theta), torch.Generator().manual_seed(seed), steps.step
    with _as_its_own(chance):
        optimizer = kind(model.tensors, **({"lr": rate} if "lr" in _parameters(kind) else {}), **options)
    takes_closure = bool(inspect.signature(optimizer.step).parameters)
    for rows, step in zip(problem.batches(), steps, strict=False):
        if step != rate:
            _reschedule(optimizer, rate, step)
            rate = step
        # A schedule-free method descends at one point, and reports another.
        getattr(optimizer, "train", bool)()
        model.backward(rows, afresh=True)
        with _as_its_own(chance):
            optimizer.step(*[partial(model.backward, rows)] * takes_closure)
        model.project()
        getattr(optimizer, "eval", bool)()
        yield problem.objective.penalty.project(model.theta)


def _reschedule(optimizer: Any, old: float, new: float) -> None:
    """In proportion, since a class may give each group a rate of its own, or adapt it."""
    for group in optimizer.param_groups:
        if "lr" not in group:
            raise TypeError("its param_groups have no lr for a schedule to change. Use schedule=constant")
        group["lr"] = new * (group["lr"] / old if old else 1.0)


class _Model:
    """The parameters as the tensors of a model, whose gradients come from the problem."""

    def __init__(self, kind: type, problem: Problem, theta: Floats) -> None:
        self._problem, self._is_sparse = problem, issubclass(kind, torch.optim.SparseAdam)
        # Muon takes only matrices.
        rank = 2 if issubclass(kind, getattr(torch.optim, "Muon", ())) else 0
        self._shapes = [(1,) * (rank - len(shape)) + shape for shape in problem.shapes]
        self.tensors = [torch.tensor(piece, requires_grad=True) for piece in pieces(theta, self._shapes)]
        self._last: tuple[Floats, float, Floats] | None = None

    @property
    def theta(self) -> Floats:
        return np.concatenate([tensor.detach().numpy() for tensor in self.tensors], axis=None)

    def backward(self, rows: Integers | None, afresh: bool = False) -> Any:
        """As a closure does. One more call at the same point is no more work."""
        theta = self.theta
        if afresh or self._last is None or not np.array_equal(theta, self._last[0]):
            self._last = theta, *with_l1(self._problem, theta, rows)
        for tensor, piece in zip(self.tensors, pieces(self._last[2].copy(), self._shapes), strict=True):
            tensor.grad = torch.from_numpy(piece).to_sparse() if self._is_sparse else torch.from_numpy(piece)
        return torch.tensor(self._last[1], dtype=torch.float64)

    def project(self) -> None:
        if (penalty := self._problem.objective.penalty).has_bounds:
            for tensor, piece in zip(
                self.tensors, pieces(penalty.project(self.theta), self._shapes), strict=True
            ):
                tensor.detach().numpy()[...] = piece
