"""Methods that learn the curvature from gradients."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from gdrun.arrays import Floats
from gdrun.options import Count, Whole
from gdrun.problems.preconditioner import Preconditioner
from gdrun.problems.problem import Point, Problem
from gdrun.solvers.line_searches import Search, search_named
from gdrun.solvers.whole_vector import optimizer, too_many_for_a_matrix


@optimizer(search=search_named("wolfe"), refusal=too_many_for_a_matrix)
def bfgs(problem: Problem, theta: Floats, steps: Search) -> Iterator[Point]:
    """d = Hg, where each move updates the inverse Hessian H (Nocedal and Wright, algorithm 6.1)."""
    return bfgs_from(problem.at(theta), None, steps)


def bfgs_from(point: Point, inverse: Floats | None, steps: Search) -> Iterator[Point]:
    while True:
        found = None if inverse is None else steps.search(point, -inverse @ point.gradient, 1.0)
        if found is None:  # start afresh
            found, inverse = steps.search(point, -point.gradient), None
        if found is None:
            return
        yield found
        s, y, point = found.theta - point.theta, found.gradient - point.gradient, found
        if s @ y > 0:
            inverse = np.eye(len(s)) * (s @ y) / (y @ y) if inverse is None else inverse
            inverse = inverse - np.outer(s, y @ inverse) / (s @ y)
            inverse = inverse + np.outer(s - inverse @ y, s) / (s @ y)


@optimizer(search=search_named("wolfe"))
def lbfgs(
    problem: Problem,
    theta: Floats,
    steps: Search,
    *,
    memory: Count = 10,
    hessian_every: Whole = 0,
    sketches: Whole = 0,
) -> Iterator[Point]:
    """BFGS from the last few moves alone, with no matrix (Nocedal and Wright, algorithm 7.5)."""
    initial: Preconditioner | None = None
    point, made = problem.at(theta), 0.0
    pairs = deque[tuple[Floats, Floats]](maxlen=int(min(memory, 1e9)))
    for k in count(1):
        if hessian_every and k % hessian_every == 0:
            initial, made = problem.curvature(point.theta).inverse_times, sketches
            pairs.clear()
        elif k == 3**made and made < sketches:
            initial, made = problem.preconditioner(point.theta), made + 1
        has_learnt = pairs or initial
        found = steps.search(point, -two_loops(point.gradient, pairs, initial), 1.0) if has_learnt else None
        if found is None:  # start afresh
            pairs.clear()
            found, initial = steps.search(point, -point.gradient), None
        if found is None:
            return
        yield found
        s, y, point = found.theta - point.theta, found.gradient - point.gradient, found
        if s @ y > 0:
            pairs.append((s, y))


def two_loops(
    gradient: Floats, pairs: Sequence[tuple[Floats, Floats]], initial: Preconditioner | None = None
) -> Floats:
    """The moves update a multiple of `initial`, or of the identity."""
    initial = initial or np.asarray
    shares = []
    for s, y in reversed(pairs):
        shares.append(s @ gradient / (s @ y))
        gradient = gradient - shares[-1] * y
    direction = initial(gradient)
    if pairs:
        s, y = pairs[-1]
        direction = direction * (s @ y) / (y @ initial(y))
    for s, y in pairs:
        direction = direction + (shares.pop() - y @ direction / (s @ y)) * s
    return direction


@optimizer(search=search_named("wolfe", c2=0.1))
def cg(problem: Problem, theta: Floats, steps: Search) -> Iterator[Point]:
    """Conjugate gradient: d ← g + βd, with Polak and Ribière's β, or 0 if less (Nocedal and Wright, 5.2)."""
    point = problem.at(theta)
    direction = -point.gradient
    while found := steps.search(point, direction):
        yield found
        beta = found.gradient @ (found.gradient - point.gradient) / (point.gradient @ point.gradient)
        point, direction = found, max(0.0, float(beta)) * direction - found.gradient
        if not direction @ point.gradient < 0:
            direction = -point.gradient
