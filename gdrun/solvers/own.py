"""`gdrun.optimizer`: a user's generator, torch class or optax factory."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, overload

import numpy as np

from gdrun.arrays import Floats
from gdrun.errors import InputError
from gdrun.options import Option, open_options
from gdrun.problems.problem import Point, Problem
from gdrun.solvers import external
from gdrun.solvers.blame import until_overflow
from gdrun.solvers.line_searches import SEARCHES, Search, search_named
from gdrun.solvers.solver import Method, Solver, Traits, register_own
from gdrun.solvers.whole_vector import Stepwise, WholeVector
from gdrun.spelling import suggest


@overload
def optimizer[Code: Callable[..., Any]](code: Code, /, *, step: float | None = None) -> Code: ...
@overload
def optimizer[Code: Callable[..., Any]](
    *, step: float | None = None, search: str | None = None
) -> Callable[[Code], Code]: ...
def optimizer(code: Any = None, /, *, step: float | None = None, search: str | None = None) -> Any:
    """Register a generator `(problem, theta, steps, *, options...)`, which yields each new point.

    `step` is what `step_size: auto` means for it. With `search`, such as "wolfe", `auto` is that line search,
    and the generator moves by `steps.search(point, direction)`. A class of torch's kind or a factory of
    optax's kind can be registered too. Either way the optimizer gets the name of `code`.
    """
    if code is None:
        return partial(optimizer, step=step, search=search)
    if search is not None and search not in SEARCHES:
        raise InputError(f"@gdrun.optimizer: there is no search {search!r}. {suggest(str(search), SEARCHES)}")
    if not inspect.isgeneratorfunction(code):
        if search:
            raise InputError("@gdrun.optimizer: only a function that yields its points can take a search.")
        register_own(external.adapted(code), step)
        return code
    parameters = list(inspect.signature(code).parameters.values())
    leading = [each for each in parameters if each.kind is not each.KEYWORD_ONLY]
    if len(leading) != 3 or any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in leading):
        raise InputError(
            f"The optimizer {code.__name__} must have three parameters before the *, and named options after "
            f"it. Write it as def {code.__name__}(problem, theta, steps, *, option=0.9)."
        )
    traits = Traits(takes_noise=not search, takes_kinks=True, may_compile=False, finds_its_steps=bool(search))
    register_own(_Own(code, traits._replace(search=search_named(search) if search else None)), step)
    return code


@dataclass(frozen=True, eq=False)
class _Own(WholeVector):
    @cached_property
    def options(self) -> dict[str, Option]:
        return open_options(list(inspect.signature(self.function).parameters.values())[3:], True)

    def solver(self, problem: Problem, methods: Sequence[Method]) -> Solver:
        return Stepwise(
            partial(until_overflow, self._checked), problem, methods[0], problem.objective.loss_unit
        )

    def _checked(self, problem: Problem, theta: Floats, steps: Search, **options: Any) -> Iterator[Any]:
        """A fault is raised at the user's `yield`, so that it is told with that line."""
        points, penalty = self.function(problem, theta, steps, **options), problem.objective.penalty
        for point in points:
            try:
                given = point.theta if isinstance(point, Point) else problem.as_parameters(point, "It yields")
                if penalty.has_bounds and ((given < penalty.lower) | (given > penalty.upper)).any():
                    raise ValueError("It yields a point out of bounds. Yield problem.prox(theta, step)")
            except (ValueError, TypeError) as error:
                points.throw(error)
                raise
            yield point if isinstance(point, Point) else np.asarray(given)
