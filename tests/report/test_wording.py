import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gdrun
from gdrun.report.tables import quartiles
from gdrun.report.wording import outcome, table_rows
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


def test_by_default_15_rows_that_are_dense_at_the_start():
    assert len(table_rows(np.arange(16), None)) == 16
    rows = table_rows(np.arange(1001), None).tolist()
    assert len(rows) == 15 and rows[:6] == list(range(6)) and {10, 100, 1000} <= set(rows)


@given(st.integers(1, 3000), st.integers(2, 300), st.integers(1, 50))
def test_as_many_rows_as_asked_with_the_first_and_the_last(count, wanted, every):
    rows = table_rows(np.arange(count) * every, wanted)
    assert (len(rows), rows[0], rows[-1]) == (min(count, wanted), 0, count - 1)


def test_a_run_that_used_its_budget_at_the_optimum_is_no_failure():
    there, short = (gdrun.run("bowl", max_iterations=cap).summary for cap in (100, 5))
    assert there["status"] == short["status"] == "capped"
    assert outcome(there) == "At the optimum, having used its 100 iterations."
    assert outcome(short).startswith("Capped")
    assert outcome(gdrun.run("valleys").summary).startswith("At a minimum")
    assert outcome(gdrun.run("saddle").summary).startswith("Capped")


def test_quartiles_get_the_digits_that_tell_them_apart():
    def run(*losses):
        repeats = {"losses": losses, "diverged": losses.count(None)}
        return {"repeats": repeats, "problem": {"maximize": False}}

    close, lost = run(0.01, 0.014511, 0.014513, 0.014524, 1), run(0.01, 0.014532, 2, None, None)
    assert quartiles([close, lost, run(2, 2, 2)]) == ["0.01451 to 0.01452", "0.01453 to diverged", "2"]
