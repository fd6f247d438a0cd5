"""Rows to predict for."""

import numpy as np
import pandas as pd
import pytest

from gdrun.data.dataset import Column
from gdrun.data.options import Choice, Layout
from gdrun.data.reader import read_new_rows
from gdrun.errors import InputError

AREA, TOWN = Column("area"), Column("town", ("New York", "Oslo", "Rome"))
GAP = [np.nan] * 3


@pytest.mark.parametrize(
    ("columns", "content", "rows"),
    [
        ([AREA, TOWN], "town,area\nRome,5\n", [[5, 0, 1]]),
        ([AREA, TOWN], "Flats\n\nprice;TOWN;Area\n;oslo;1,5\n?;New York;2\n", [[1.5, 1, 0], [2, 0, 0]]),
        ([AREA, TOWN], "area,town\n,Rome\n1,\n-200,Oslo\n2,Oslo\nNA,NA\n", [GAP, GAP, GAP, [2, 1, 0], GAP]),
        ([AREA, TOWN], "area,town\n,Rome\n", [GAP]),
        ([AREA, TOWN], [["area", "town"], [5, "Rome"]], [[5, 0, 1]]),
        ([AREA], "area\n7\n", [[7]]),
        ([AREA], "area\n1,5\n2,25\n", [[1.5], [2.25]]),
        ([AREA], 'area\n1\n\n""\n3\n\n', [[1], [np.nan], [np.nan], [3]]),
        ([AREA], "area,note\nm²,\n7,a\n7,b\n", [[7], [7]]),
        ([TOWN], "town\nNew York\nNew York\nRome\n", [[0, 0], [0, 0], [0, 1]]),
        ([Column("x1")], "7\n", [[7]]),
        ([Column("x1"), Column("x2")], "1,2\n", [[1, 2]]),
        ([Column("x1"), Column("x2")], "1,,9\n2,,8\n", [[np.nan] * 2] * 2),
        ([Column("x1", TOWN.labels)], "Rome\nOslo\n", [[0, 1], [1, 0]]),
        ([Column("2019"), Column("2020")], "2020,2019\n1,2\n", [[2, 1]]),
        ([Column("grade", ("1", "2", "x"))], "grade\n2\n1\n", [[1, 0], [0, 0]]),
    ],
)
def test_one_row_comes_out_for_each_that_goes_in(save, columns, content, rows):
    np.testing.assert_array_equal(
        read_new_rows(save(content), columns, Layout(), Choice(missing=(-200,))), rows
    )


def test_a_frame_is_matched_by_name():
    frame = pd.DataFrame({"town": ["Oslo", None], "other": [[], []], "area": [1, 2]})
    np.testing.assert_array_equal(read_new_rows(frame, [AREA, TOWN], Layout(), Choice()), [[1, 1, 0], GAP])


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("aera,town\n1,Rome\n", "no column 'area'.*aera"),
        ("area,town\n1,Rome\n2,Bern\n", "line 3.*'Bern'.*Oslo"),
        ("area,town\nlarge,Rome\n", "line 2.*'large'"),
        ("area,town\nlarge,Rome\n2,Oslo\n3,Oslo\n", "line 2.*'large'"),
        ('area,town\n"1,650",Rome\n', "data.decimal"),
    ],
)
def test_rows_that_do_not_suit_the_fit(save, content, told):
    with pytest.raises(InputError, match=told):
        read_new_rows(save(content), [AREA, TOWN], Layout(), Choice())
