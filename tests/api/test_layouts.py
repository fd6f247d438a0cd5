"""Large arrays are read where they lie, and how they lie changes no digit."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdrun

SAMPLES, WIDTH = 400_000, 10
LAYOUTS = {
    "Fortran": np.asfortranarray,
    "inner columns": lambda x: np.column_stack([x[:, 0] * np.nan, x, x[:, 0] * np.nan])[:, 1:-1],
    "every other row": lambda x: np.repeat(x, 2, axis=0)[::2],
    "every other column": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "backwards": lambda x: x[::-1].copy()[::-1],
}
SGD = {"optimizer": "sgd", "max_epochs": 1}
METHODS = {
    "default": {},
    "sgd": SGD,
    "short": {"optimizer": "mbgd", "max_iterations": 5, "engine": "numpy"},
    "huber": {"loss": "huber", "step_size": 0.1, "max_iterations": 3},
}


@pytest.fixture(scope="module")
def table():
    chance = np.random.default_rng(0)
    x = chance.standard_normal((SAMPLES, WIDTH)) + np.arange(WIDTH)
    return x, x @ chance.standard_normal(WIDTH) + chance.standard_normal(SAMPLES)


@pytest.mark.parametrize("method", METHODS)
def test_the_layout_changes_no_digit(table, method):
    def trace(x):
        return gdrun.run({"data": {"x": x, "y": table[1], "validation": 0.1}}, **METHODS[method]).trace

    expected = trace(table[0])
    for name, layout in LAYOUTS.items():
        for column, values in trace(layout(table[0])).items():
            assert_array_equal(values, expected[column], err_msg=f"{column}, {name}")


@pytest.mark.parametrize(
    ("layout", "settings"),
    [
        (np.asarray, SGD),
        (np.asarray, SGD | {"max_epochs": 12}),
        (LAYOUTS["inner columns"], SGD),
        (np.asfortranarray, {}),
    ],
)
def test_the_matrix_is_not_copied_and_no_order_is_hoarded(table, layout, settings, monkeypatch):
    monkeypatch.setattr("gdrun.threads.cores", lambda: 2)  # each core holds a block or two
    config = {"data": {"x": layout(table[0]), "y": table[1]}, **settings}
    gdrun.run(config)  # which compiles
    tracemalloc.start()
    gdrun.run(config)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.3 * table[0].nbytes


@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.int32, np.float32])
def test_a_saved_run_replays_to_the_byte_without_a_warning(folder, kind):
    chance = np.random.default_rng(0)
    x, y = chance.integers(0, 9, (60_000, 21)).astype(kind), np.round(chance.uniform(-0.4, 1.4, 60_000))
    assert np.signbit(y).any()
    gdrun.run({"data": {"x": x, "y": y}}, loss="logistic", **SGD).save("first", plots=False)
    again = gdrun.run("first/config.yaml")
    assert again.summary["warnings"] == []
    assert (again.save("again", plots=False) / "trace.csv").read_bytes() == (
        folder / "first/trace.csv"
    ).read_bytes()


@pytest.mark.parametrize("kind", [np.int8, np.float32, np.int64])
def test_a_large_array_of_another_type_gives_the_same_to_rounding(table, kind):
    x, y = table[0].round(), table[1]
    one, other = (gdrun.run({"data": {"x": each, "y": y}}, **SGD).trace for each in (x, x.astype(kind)))
    for column, values in one.items():
        assert_allclose(other[column], values, rtol=1e-7, atol=1e-11, err_msg=column)
