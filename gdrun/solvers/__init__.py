"""Solvers make iterates, and a monitor judges them."""

import gdrun.solvers.rules  # isort: skip
import gdrun.solvers.newton  # noqa: F401  (each registers its optimizers, in the order of listings)
