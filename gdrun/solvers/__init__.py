"""The loop: rules, steps, sampling and stopping, on two engines."""

import gdrun.solvers.rules  # noqa: F401  (registers the bundled rules)
