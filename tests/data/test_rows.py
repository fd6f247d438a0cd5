import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gdrun import InputError
from gdrun.data.rows import Rows, split


def numbered(count, width=1):
    return Rows(np.arange(count * width, dtype=float).reshape(count, width), np.arange(count, dtype=float))


@pytest.mark.parametrize(("count", "width"), [(3, 1), (100_001, 9), (301, 3000)])
@pytest.mark.parametrize("least_rows", [1, 50])
def test_blocks_hold_every_training_row_once_and_in_order(count, width, least_rows):
    rows, _ = split(numbered(count, width), 0.3, seed=0)
    stripes = rows.map_stripes(lambda blocks: np.concatenate([y for _, y in blocks]), least_rows)
    assert_array_equal(np.concatenate(stripes), rows.chosen)
    assert_allclose(rows.mean(lambda x, y: x.sum(axis=0), least_rows), rows.x[rows.chosen].mean(axis=0))


def test_a_split_shares_out_all_rows_by_its_seed():
    training, held = split(numbered(50), 0.2, seed=3)
    assert len(held) == 10
    assert sorted([*training.chosen, *held.chosen]) == list(range(50))
    assert_array_equal(held.chosen, split(numbered(50), 0.2, seed=3)[1].chosen)
    assert set(held.chosen) != set(split(numbered(50), 0.2, seed=4)[1].chosen)


@pytest.mark.parametrize(("share", "missing"), [(0.01, "validate"), (0.99, "train")])
def test_a_split_needs_rows_on_both_sides(share, missing):
    with pytest.raises(InputError, match=f"no row to {missing}"):
        split(numbered(10), share, seed=0)


def test_a_spread_does_not_fall_in_with_a_period_in_the_data():
    y = numbered(6400).spread(64)[1]
    assert set(y % 4) == {0, 1, 2, 3}
    assert y.max() > 6200
