import numpy as np
import pytest


@pytest.fixture
def path():
    """A result's parameters, one row for each recorded iteration."""

    def of(result):
        return np.column_stack([result.trace[f"parameters.{name}"] for name in result.summary["parameters"]])

    return of


@pytest.fixture
def table():
    """23 rows, so that most batch sizes leave a short last batch, with unequal means and sizes."""
    chance = np.random.default_rng(5)
    x = chance.standard_normal((23, 3)) * [0.5, 1, 2] + [1, -0.5, 0]
    return {"x": x, "y": x @ [1, -2, 0.5] + 0.7 + chance.standard_normal(23)}
