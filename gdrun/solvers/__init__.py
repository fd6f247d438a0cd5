"""Solvers make iterates, and a monitor judges them."""

# Each registers its optimizers, in the order of listings.
from gdrun.solvers import rules, polyak, quasi_newton, newton, least_squares  # noqa: F401, I001
from gdrun.solvers import proximal, coordinate, variance_reduced  # noqa: F401
