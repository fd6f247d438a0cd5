"""Polyak's step size."""

from collections.abc import Iterator

from gdrun.arrays import Floats
from gdrun.problems.problem import Problem
from gdrun.solvers.line_searches import Search
from gdrun.solvers.whole_vector import optimizer


@optimizer(search=None, takes_noise=True)
def polyak(problem: Problem, theta: Floats, steps: Search, *, floor: float = 0.0) -> Iterator[Floats]:
    """d = g, with the step (f − floor) / ‖g‖², on any batch (Polyak, 1969; Loizou and others, 2021)."""
    for rows, step in zip(problem.batches(), steps, strict=False):
        loss, gradient = problem.loss_and_gradient(theta, rows)
        excess, square = max(loss - problem.objective.sign * floor, 0.0), float(gradient @ gradient)
        # The trace shows the step that was really taken.
        steps.step = step * (excess / square if square else 0.0)
        theta = theta - steps.step * gradient
        yield theta
