"""The order of many rows, where the next epoch's is drawn while the last is in use."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gdrun.caching import BoundedCache
from gdrun.solvers.sampling import Batches, orders


def epochs(samples, size=1, sampling="shuffle", seed=0, count=2):
    """Each epoch's rows in order, and the sizes of all batches."""
    drawn, sizes = [], []
    for order in orders(None, Batches(samples, size, sampling), seed, 10**9, BoundedCache(0, lambda _: 1)):
        drawn.append(order.indices)
        passes = len(order.indices) // order.period
        sizes += [np.diff([*np.arange(order.updates // passes) * size, order.period])] * passes
        if sum(map(len, drawn)) >= count * samples:
            break
    return np.concatenate(drawn).reshape(-1, samples)[:count], np.concatenate(sizes[:count])


@settings(max_examples=15)
@given(
    samples=st.sampled_from([2**15 + 1, 2**16, 2**18 - 1, 2**18 + 1]) | st.integers(40_000, 700_000),
    size=st.sampled_from([1, 7, 1000, 30_000, 300_000]),
)
def test_every_row_comes_once_and_only_the_last_batch_is_short(samples, size):
    size = min(size, samples - 1)
    rows, sizes = epochs(samples, size)
    assert_array_equal(np.sort(rows), [np.arange(samples)] * 2)
    assert_array_equal(sizes, np.tile(np.diff([*range(0, samples, size), samples]), 2))


@pytest.mark.parametrize("samples", [2000, 2**15, 300_007])
def test_an_epoch_is_numpys_permutation(samples):
    chance = np.random.default_rng(np.random.SeedSequence(5, spawn_key=(3, 0)))
    assert_array_equal(epochs(samples, seed=5)[0][0], chance.permutation(samples))


def test_file_order_is_kept():
    assert_array_equal(epochs(300_000, 7, "cyclic")[0], [np.arange(300_000)] * 2)


@pytest.mark.parametrize("samples", [33_000, 2**17, 300_007])
def test_the_order_passes_for_a_shuffled_one(samples):
    first, second = epochs(samples)[0] / samples
    other_seed, positions = epochs(samples, seed=1)[0][0] / samples, np.arange(samples) / samples
    lagged = [np.roll(first, lag) for lag in (1, 2, 128, 256, 512)]
    # Independent numbers fill a 16 × 16 grid evenly: χ² has mean 225 and deviation 21.
    for partner in (second, other_seed, positions, *lagged):
        counts = np.histogram2d(first, partner, 16)[0]
        assert 130 < ((counts - samples / 256) ** 2).sum() / (samples / 256) < 330
    # Rows sorted by their target must give batches whose means scatter as those of random ones do.
    for feature in (first, first * samples % 64 / 64):
        assert_allclose(feature[:32_000].reshape(-1, 32).mean(axis=1).var(), 1 / 12 / 32, rtol=0.2)
