"""Polyak's step size."""

from collections.abc import Iterator

from gdrun.arrays import Floats
from gdrun.problems.problem import Point, Problem
from gdrun.solvers.line_searches import Search
from gdrun.solvers.whole_vector import optimizer


@optimizer(search=None, takes_noise=True)
def polyak(problem: Problem, theta: Floats, search: Search, *, floor: float = 0.0) -> Iterator[Point]:
    """d = g, with the step (f − floor) / ‖g‖², on any batch (Polyak, 1969; Loizou and others, 2021)."""
    point: Point | None = problem.at(theta)
    while point:
        loss, gradient = problem.sample(point)
        excess, square = max(loss - problem.objective.sign * floor, 0.0), float(gradient @ gradient)
        if point := search(point, -gradient, excess / square if square else 0.0):
            yield point
