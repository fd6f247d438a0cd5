"""Data frames, Parquet and NumPy files."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from gdrun.data.options import Choice
from gdrun.data.reader import read_frame, write_table
from gdrun.errors import InputError

COLUMNS = {
    "size": [1.5, None, 4.0, 2.0],
    "town": ["b", "a", "a", "b"],
    "^n.*$": [3, 1, 2, 7],
    "y": [1.0, 2, 4, 8],
}
frames = pytest.mark.parametrize("frame_of", [pd.DataFrame, pl.DataFrame])


@frames
def test_a_frame_keeps_its_names(frame_of):
    dataset = read_frame(frame_of(COLUMNS), None, Choice())
    assert dataset.features == ("size", "town=b", "^n.*$")
    assert (dataset.x.tolist(), dataset.y.tolist()) == ([[1.5, 1, 3], [4, 0, 2], [2, 1, 7]], [1, 4, 8])


@frames
@pytest.mark.parametrize(
    "y_of", [list, np.array, pd.Series, pl.Series, lambda y: np.array(y)[:, None], pd.DataFrame]
)
def test_the_target_can_come_apart(frame_of, y_of):
    dataset = read_frame(frame_of({"x": [1, 2, 4], "y": [7, 1, 3]}), y_of([5.0, np.nan, 6.0]), Choice())
    assert (dataset.x.tolist(), dataset.y.tolist()) == ([[1, 7], [4, 3]], [5, 6])
    assert dataset.target not in dataset.features


@frames
def test_a_target_taken_from_the_frame_is_no_feature(frame_of):
    frame = frame_of({"price": [7, 1, 3], "x": [1, 2, 4]})
    dataset = read_frame(frame, frame["price"], Choice())
    assert (dataset.features, dataset.target) == (("x",), "price")


def test_the_types_of_pandas():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, 2, None, 5, 7], "Int64"),
            "half": np.array([1, 2, 3, 4, 6], np.float16),
            "grade": pd.Categorical([1, 2, 1, 2, 1]),
            "on": [True, False, True, True, False],
            "mixed": [1, "2.5", 3.0, 4, 5],
            "day": pd.to_datetime(["2024-01-01", None, "2024-01-01", "2024-01-02", "2024-01-02"]),
            "wait": pd.to_timedelta([1, 2, 3, 4, 9], unit="s"),
            "y": [1.0, 2, 3, 4, 9],
        }
    )
    before = frame.copy(deep=True)
    dataset = read_frame(frame, None, Choice(missing=(9,), exclude=("wait",)))
    assert dataset.features == ("count", "half", "grade=2", "on=true", "mixed")
    assert dataset.x.tolist() == [[1, 1, 0, 1, 1], [2, 2, 1, 0, 2.5], [5, 4, 1, 1, 4]]
    pd.testing.assert_frame_equal(frame, before)


def test_the_types_of_polars():
    frame = pl.DataFrame({"x": [1, 2, 4], "list": [[1], [2], [3]], "none": [None] * 3, "y": [1, 5, 2]})
    dated = frame.with_columns(
        pl.col("x").cast(pl.Decimal(9, 2)),
        **{str(kind): pl.col("x").cast(kind) for kind in (pl.Date, pl.Time, pl.Datetime, pl.Duration)},
    )
    dataset = read_frame(dated, None, Choice(target="y"))
    assert dataset.x.tolist() == [[1, 1e-6], [2, 2e-6], [4, 4e-6]]
    assert read_frame(dated, None, Choice(features=("Date",))).x.tolist() == [[1], [2], [4]]
    assert read_frame(dated, None, Choice(features=("Time",))).x.tolist() == [[1e-9], [2e-9], [4e-9]]
    with pytest.raises(InputError, match="list"):
        read_frame(dated, None, Choice(features=("list",)))


@pytest.mark.parametrize(
    ("frame", "y", "told"),
    [
        (pd.DataFrame({"x": [1, 2]}), [1, 2, 3], "2 rows"),
        (pd.DataFrame({"x": [1, 2]}), "y", "is a str"),
        (pd.DataFrame({"x": [1, np.inf, 3], "y": [1, 2, 4]}), None, "row 2, column x"),
        (pd.DataFrame([[1, 2], [3, 5]], columns=["a", "a"]), None, "duplicate"),
        (pl.DataFrame(), None, "no rows"),
        ({"x": [1]}, None, "dict"),
    ],
)
def test_bad_frames(frame, y, told):
    with pytest.raises(InputError, match=told):
        read_frame(frame, y, Choice())


@pytest.mark.parametrize("y", [[0.1, 0.2, 0.1, 0.2, 0.1, 0.1], ["no", "yes", "no", "yes", "yes", "no"]])
def test_a_written_table_reads_back_bit_for_bit(tmp_path, read_path, y):
    x = np.random.default_rng(0).normal(size=6)
    frame = pd.DataFrame({"x": x, "grade": pd.Categorical([10, 2, 3, 10, 2, 3]), "id": range(6), "*": x * x})
    keys = {"features": ("grade", "x", "id", "*"), "classes": True}
    dataset = read_frame(frame, y, Choice(**keys))
    write_table(dataset, tmp_path / "d[1].parquet")
    again = read_path(tmp_path / "d[1].parquet", target=dataset.target, **keys)
    assert (again.x.tobytes(), again.y.tobytes()) == (dataset.x.tobytes(), dataset.y.tobytes())
    assert (again.columns, again.classes) == (dataset.columns, dataset.classes)


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "i2", "U8"])
@pytest.mark.parametrize("order", "CF")
def test_an_array_file_has_numbered_columns(tmp_path, read_path, dtype, order):
    array = np.random.default_rng(0).integers(0, 90, size=(2500, 11))
    np.save(tmp_path / "d.npy", array.astype(dtype, order=order))
    dataset = read_path(tmp_path / "d.npy")
    assert dataset.target == "x11"
    assert np.array_equal(np.column_stack([dataset.x, dataset.y]), array)


def test_an_array_of_records_has_names(tmp_path, read_path):
    np.save(tmp_path / "d.npy", np.array([(1, 2.5), (2, 4.5)], [("n", "i4"), ("cost", "f8")]))
    assert read_path(tmp_path / "d.npy").features == ("n",)


@pytest.mark.parametrize(
    "array", [np.zeros((2, 2, 2)), np.array([{}, {}]), np.zeros((0, 2)), np.array([[1j, 2], [3j, 1]])]
)
def test_arrays_that_are_no_table(tmp_path, read_path, array):
    np.save(tmp_path / "d.npy", array)
    with pytest.raises(InputError, match=r"d\.npy"):
        read_path(tmp_path / "d.npy")
