import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdrun.report.wording import advice_of, table_rows
from gdrun.wording import counted, number


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "–"),
        (np.nan, "–"),
        (-0.0, "0"),
        (-3.0, "-3"),
        (1234567, "1234567"),
        (1e20, "1e+20"),
        (2 / 3, "0.666667"),
    ],
)
def test_number(value, text):
    assert number(value) == text


def test_counted():
    assert [counted(count, "row") for count in (1, 0.5, 1000)] == ["1 row", "0.5 rows", "1,000 rows"]


def test_by_default_all_rows_up_to_101_and_else_40_that_are_dense_at_the_start():
    assert len(table_rows(np.arange(101), None)) == 101
    rows = table_rows(np.arange(1001), None)
    assert len(rows) == 40 and rows[:11].tolist() == list(range(11))


@given(st.integers(1, 3000), st.integers(2, 300), st.integers(1, 50))
def test_as_many_rows_as_asked_with_the_first_and_the_last(count, wanted, every):
    rows = table_rows(np.arange(count) * every, wanted)
    assert (len(rows), rows[0], rows[-1]) == (min(count, wanted), 0, count - 1)


def test_shared_advice_is_given_once():
    runs = [{"name": "a", "advice": ["Wait."]}, {"name": "b", "advice": ["Wait.", "Stop."]}]
    assert advice_of(runs) == ["a, b: Wait.", "b: Stop."]
