"""The compiled engine's own exp and log1p, against the C library's."""

import math

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from gdrun.problems import losses
from gdrun.solvers.kernels.jit import compile_cached

decay = compile_cached(losses.decay, "float64")
log_of_one_plus = compile_cached(losses.log_of_one_plus, "float64")


@given(st.floats(-800, 800))
@example(math.inf)
@example(744.0)
@example(0.0)
def test_decay(x):
    truth = math.exp(-abs(x))
    assert abs(decay(x) - truth) <= 4 * math.ulp(truth)


@given(st.floats(0, 1))
def test_log_of_one_plus(x):
    assert abs(log_of_one_plus(x) - math.log1p(x)) <= 4 * math.ulp(math.log1p(x))


def test_nan_stays_nan():
    assert np.isnan([decay(math.nan), log_of_one_plus(math.nan)]).all()
