"""A long formula, run from its table of instructions, gives what its written-out function gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import gdrun
from gdrun.formula import parse
from gdrun.formula.interpreter import interpret


@pytest.mark.parametrize("seed", range(40))
def test_random_formulas_give_the_same_digits(random_formula, seed):
    program = parse(random_formula(seed, kinks=True)).bind(["x", "unused", "y"], ["skipped", "z"])
    instructions = program.instructions
    for row in np.random.default_rng(seed).choice([0, 1, 0.3, 2.5, -2, 1000, np.nan], (8, 5)):
        p, x, found, expected = row[:3], row[3:], np.empty(3), np.empty(3)
        value = interpret(p, x, found, instructions, np.empty(instructions.slots))
        assert_equal((value, found), (program.value_and_gradient(p, x, expected), expected))


def test_a_compiled_formula_of_500_variables_takes_the_steps_worked_by_hand():
    formula = "+".join(f"x{j}^4+x{j}*x{j + 1}" for j in range(1, 500))
    point = start = np.linspace(-1, 1, 500)
    for _ in range(20):
        quartic = np.append(4 * point[:-1] ** 3, 0)
        point = point - 0.01 * (quartic + np.append(point[1:], 0) + np.append(0, point[:-1]))
    result = gdrun.run(
        {"function": formula}, start=start, step_size=0.01, max_iterations=20, engine="compiled"
    )
    assert_allclose(list(result.summary["parameters"].values()), point, rtol=1e-12)


@pytest.mark.parametrize("kind", ["climbed", "model", "sampled model"])
def test_every_operation_compiles(random_formula, kind):
    formula = " + ".join(f"tanh{random_formula(seed, kinks=True)}" for seed in range(60))
    assert parse(formula).bind(["x", "y"], ["z"]).is_long
    config = {"function": formula, "start": [0.3, -0.7, 0.9], "maximize": True}
    if kind != "climbed":
        data = {"samples": 300, "features": {"z": {"uniform": [-2, 2]}}, "target": "t = z^2"}
        config = {"data": data, "model": formula, "start": {"x": 0.3, "y": -0.7}, "optimizer": "mbgd"}
        config["batch_size"] = 3 if kind == "sampled model" else "full"
    one, other = (
        gdrun.run(config, step_size=1e-4, max_iterations=4, engine=engine).trace
        for engine in ("numpy", "compiled")
    )
    for name, column in one.items():
        assert_allclose(other[name], column, rtol=1e-9, err_msg=name)
