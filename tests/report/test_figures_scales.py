import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from gdrun.report.figures.lettering import shorten
from gdrun.report.figures.scales import LogScale, Scale, distinct_labels, fitting_scale
from gdrun.report.figures.traces import telling_rows, until_lost

PLAIN = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-", ",")
numbers = st.floats(-1e300, 1e300)


def value_of(label):
    """Read a tick label as a person would."""
    for at, letter in enumerate(label):
        if letter in "⁻⁰¹²³⁴⁵⁶⁷⁸⁹":
            factor = label[: at - 2].translate(PLAIN).rstrip("×")
            return float({"": "1", "-": "-1"}.get(factor, factor) + "e" + label[at:].translate(PLAIN))
    return float(label.translate(PLAIN))


@given(st.lists(numbers, min_size=1, max_size=8))
def test_every_value_has_a_place_in_its_order(values):
    scale = fitting_scale("loss", values)
    places = scale.place(sorted(values))
    assert scale.low < places[0] and places[-1] < scale.high
    assert (np.diff(places) >= 0).all()


@given(st.lists(numbers.filter(lambda value: value == 0 or abs(value) > 1e-300), min_size=1, max_size=8))
def test_a_tick_stands_where_its_label_says(values):
    scale = fitting_scale("loss", values)
    ticks = [(at, value_of(label)) for at, label in scale.ticks(6)]
    assert len(ticks) >= 2
    for at, value in ticks:
        # Far enough out, an axis has ticks for numbers that no float can hold.
        if 1e-307 < abs(value) < np.inf:
            assert scale.place(value) == pytest.approx(at, abs=0.01 * (scale.high - scale.low))


@pytest.mark.parametrize(
    ("values", "logarithmic"),
    [
        ([600, 1, 0.01], True),
        ([1, 1e-9, 0], True),
        ([0.7, 0.3], False),
        ([6, 0.001, -1], False),
        ([0], False),
    ],
)
def test_the_scale_is_logarithmic_where_that_helps(values, logarithmic):
    assert isinstance(fitting_scale("loss", values), LogScale) == logarithmic


def test_zero_has_its_own_tick_below_the_smallest_loss():
    scale = fitting_scale("loss", [1, 1e-20, 0])
    assert scale.ticks(6)[0] == (scale.place(0), "0")
    assert scale.place(0) < scale.place(1e-20)


def test_labels_tell_close_values_apart():
    assert distinct_labels([1.0000001, 1.0000002]) == ["1.0000001", "1.0000002"]
    assert distinct_labels([-0.0, 500_000, 1e6]) == ["0", "500,000", "1,000,000"]


@given(st.integers(0, 199_999), st.sampled_from([-50, 50]))
def test_thinning_keeps_the_ends_and_any_spike(row, height):
    values = np.sin(np.arange(200_000.0))
    values[row] = height
    rows = telling_rows(values, most=400)
    assert {0, row, 199_999} <= set(rows.tolist())
    assert len(rows) <= 402


def test_a_line_that_leaves_for_good_ends_on_the_edge():
    side = Scale("", -1, 1)
    leaving, returning = np.array([[0, 0], [4, 2], [-9, -9]]), np.array([[0, 0], [4, 2], [0.5, 0]])
    assert until_lost(leaving, side, side).points.tolist() == [[0, 0], [1, 0.5]]
    assert until_lost(returning, side, side).points.tolist() == returning.tolist()


@given(st.text(), st.integers(5, 40))
def test_any_name_becomes_one_short_line(name, most):
    short = shorten(name, most)
    assert short.isprintable() and cell_len(short) <= 2 * most
