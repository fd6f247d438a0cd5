"""The forms that `data` takes."""

import codecs
import os
import re
from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, cast

import numpy as np
from pydantic import Discriminator, Tag
lazy from scipy.sparse import csr_array

from gdrun.arrays import Matrix, is_sparse
from gdrun.config import values
from gdrun.config.section import Section, key, required
from gdrun.config.values import FLAG, NON_NEGATIVE, NUMBER, TEXT, Unfit, ValueType, count, list_of, to_number
from gdrun.data.generate import Distribution
from gdrun.formula import Formula, parse
from gdrun.options import Range

parse_once = lru_cache(maxsize=64)(parse)
FORMULA = values.of_type(
    "a formula", {"type": "string"}, str, int, float, convert=lambda text: parse_once(str(text))
)
_MOST_CELLS_COPIED = 2**21


def _read_distribution(value: Any) -> Distribution:
    if not isinstance(value, Mapping) or len(value) != 1:
        raise Unfit
    [(typed, pair)] = value.items()
    name, numbers = values.keyword("linspace", "uniform", "normal").read(typed), list_of(NUMBER).read(pair)
    if len(numbers) != 2 or not abs(numbers[0] - numbers[1]) < 1e300:
        raise Unfit
    if name == "normal" and numbers[1] < 0:
        raise ValueError("has a negative deviation.")
    if name == "uniform" and numbers[1] < numbers[0]:
        raise ValueError("must give its lower end first.")
    return Distribution(name, *numbers)


def _read_array(value: Any, labels: bool = False) -> Matrix:
    if is_sparse(value) and not labels:
        return _read_sparse(value)
    if isinstance(value, list | tuple | range):
        value = _from_lists(list(value), labels)
    elif not hasattr(value, "__array__"):
        raise Unfit
    if np.ma.is_masked(value):
        raise ValueError("has masked cells. Remove those rows, or fill them in.")
    array = np.asarray(value)
    if array.dtype.kind in "OUST" and array.ndim and not (labels and array.dtype.kind == "U"):
        array = _from_lists(array.tolist(), labels)
    if labels and array.shape[1:] == (1,):
        array = array[:, 0]
    if array.size == 0 or array.dtype.kind not in "biufU" or not 1 <= array.ndim <= 2 - labels:
        raise Unfit
    is_native = array.dtype.isnative and array.dtype.char not in "?eg"
    if is_native and labels:
        return np.ascontiguousarray(array)
    # Large arrays are read in place. Others get the form that a file does, and so the same compiled loop.
    is_in_place = is_native and array.size > _MOST_CELLS_COPIED
    return array if is_in_place else np.ascontiguousarray(array, dtype=np.float64)


def _read_sparse(value: Any) -> Matrix:
    """The caller's own arrays, if they are CSR in float64 with each cell stored once and in order."""
    if value.ndim != 2 or 0 in value.shape or value.dtype.kind not in "biuf":
        raise Unfit
    x = csr_array(value, dtype=np.float64)
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    return cast(Matrix, x)


def _from_lists(rows: list[Any], labels: bool) -> Matrix:
    if labels and any(isinstance(cell, bool) for cell in rows):
        return np.array([str(cell).lower() for cell in rows])
    numbers: list[Any] = []
    for number, row in enumerate(rows, start=1):
        is_list = isinstance(row, list | tuple) or (isinstance(row, np.ndarray) and row.ndim > 0)
        try:
            numbers.append([to_number(cell) for cell in row] if is_list else to_number(row))
        except Unfit:
            if labels and all(isinstance(cell, str) and cell.strip() for cell in rows):
                return np.array(rows)
            raise ValueError(f"item {number:,} is {values.show(row)}. Give finite numbers only.") from None
        if type(numbers[-1]) is not type(numbers[0]) or (is_list and len(row) != len(numbers[0])):
            raise ValueError(
                f"item {number:,} is {values.show(row)}. Give every row the length of the first."
            )
    return np.array(numbers)


def _read_encoding(value: Any) -> str:
    try:
        codecs.lookup(str(value))
    except LookupError, ValueError:
        raise Unfit from None
    return str(value)


_PAIR = {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2}
DISTRIBUTION = ValueType(
    "{linspace: [a, b]}, {uniform: [a, b]} or {normal: [mean, deviation]}",
    {"type": "object", "properties": dict.fromkeys(("linspace", "uniform", "normal"), _PAIR)},
    _read_distribution,
)
ROWS = ValueType("a list of numbers, or a list of rows", {"type": "array"}, _read_array)
TARGETS = ValueType("a list of numbers or of labels", {"type": "array"}, partial(_read_array, labels=True))
SHARE = values.number(Range("a share from 0 up to, but not including, 1", lambda value: 0 <= value < 1))
NAMES = list_of(TEXT)


def names_file(key: str, value: Any) -> bool:
    """Whether this value of `data.KEY` is a path. Text such as "0.2" or "20%" is meant as a share."""
    is_share = key == "validation" and isinstance(value, str) and re.fullmatch(r"[-+\d\s.,/%eE]*", value)
    return key in ("file", "validation") and isinstance(value, str | os.PathLike) and not is_share


def _read_validation_file(value: Any) -> str:
    if not names_file("validation", value):
        raise Unfit
    return str(value)


class AnyData(Section):
    validation: Annotated[
        float | str, SHARE | ValueType("a file", {"type": "string"}, _read_validation_file)
    ] = key(0.0, "The rows held out to measure validation_loss: a share of the data, or another file.")
    degree: Annotated[int, count(1)] = key(1, "Add all products of the numeric features up to this degree.")
    seed: Annotated[int, count(0)] = key(0, "Draws generated data and the validation split.")

    @property
    def share(self) -> float:
        """Of its own rows that are held out."""
        return 0.0 if isinstance(self.validation, str) else self.validation

    @property
    def files(self) -> list[Path]:
        return [Path(value) for name, value in self if names_file(name, value)]


class GeneratedData(AnyData):
    samples: Annotated[int, count(1)] = required("The number of rows.")
    noise: Annotated[float, NON_NEGATIVE] = key(0.0, "The deviation of Gaussian noise added to the target.")


class FormulaData(GeneratedData):
    """data generated from a formula"""

    features: Annotated[
        dict[str, Distribution], values.mapping_of(DISTRIBUTION, "a mapping such as {x: {uniform: [0, 1]}}")
    ] = required("How each feature is drawn.")
    target: Annotated[Formula, FORMULA] = required("The target, in terms of the features.")


class RandomData(GeneratedData):
    """data generated at random"""

    features: Annotated[int, count(1)] = required("The number of features, named x1, x2 and so on.")
    condition: Annotated[float, values.number(Range("a number from 1 up", lambda value: value >= 1))] = key(
        1.0, "The condition number of the features' covariance."
    )


class ShapeData(GeneratedData):
    """classes generated in a shape"""

    shape: Annotated[str, values.keyword("blobs", "spirals")] = required(
        "How the classes lie over x1 and x2."
    )
    classes: Annotated[int, count(2)] = key(2, "The number of classes.")
    noise: Annotated[float, NON_NEGATIVE] = key(
        0.1, "The deviation of each point from its place in the shape."
    )


class InlineData(AnyData):
    """inline data"""

    x: Annotated[Matrix, ROWS] = required("One feature named x, or rows of features named x1, x2 and so on.")
    y: Annotated[Matrix, TARGETS] = required("The target of each row.")


class TableData(AnyData):
    target: Annotated[str | None, TEXT] = key(None, "The column to predict. By default the last numeric one.")
    features: Annotated[tuple[str, ...] | None, NAMES] = key(
        None, "The columns to use. By default all usable ones."
    )
    exclude: Annotated[tuple[str, ...], NAMES] = key((), "Columns to leave out.")
    missing: Annotated[tuple[str | float, ...], list_of(NUMBER | TEXT)] = key(
        (), "Further marks for a missing cell, such as -200."
    )
    labels: Annotated[tuple[str, ...], NAMES] = key(
        (), "Columns that are labels as typed, NA and numbers too."
    )
    dates: Annotated[str | None, values.keyword("dmy", "mdy", "ymd")] = key(
        None, "Whether the day, the month or the year comes first, where no date shows it."
    )
    fill: Annotated[str | None, values.keyword("median")] = key(
        None, "Fill missing numbers from the training rows, and make a missing label one of its own."
    )


class FrameData(TableData):
    """a data frame"""

    x: Annotated[object, values.ANYTHING] = required("From Python: a pandas or polars frame.")
    y: Annotated[object, values.ANYTHING] = key(None, "The target, if it is not a column of the frame.")


class FileData(TableData):
    """a data file"""

    file: Annotated[str, TEXT] = required("A table in any of the usual formats; relative to the config.")
    separator: Annotated[str | None, TEXT] = key(None, "What stands between cells.")
    decimal: Annotated[str | None, values.keyword(".", ",")] = key(None, "The decimal mark.")
    skip_rows: Annotated[int | None, count(0)] = key(None, "Lines to pass over at the top.")
    header: Annotated[bool | None, FLAG] = key(None, "Whether the first row names the columns.")
    names: Annotated[tuple[str, ...] | None, NAMES] = key(
        None, "A name for each column, in place of a header."
    )
    max_rows: Annotated[int | None, count(1)] = key(None, "Read only so many rows of data.")
    encoding: Annotated[
        str | None, ValueType("an encoding, such as utf-8 or gbk", {"type": "string"}, _read_encoding)
    ] = key(None, "How the text is encoded.")
    sheet: Annotated[
        str | int | None, values.of_type("a name or a number", {"type": ["string", "integer"]}, str, int)
    ] = key(None, "A workbook's sheet, by name or counted from 1.")
    digest: Annotated[str | None, TEXT] = key(
        None, "Written by gdrun, to warn when a replay meets other data."
    )


FORMS: tuple[type[AnyData], ...] = (FormulaData, RandomData, ShapeData, InlineData, FileData, FrameData)


def _form_of(given: Any) -> str | None:
    if not isinstance(given, Mapping):
        return type(given).__name__ if isinstance(given, AnyData) else None
    keys = {str(name).lower(): value for name, value in given.items() if value is not None}
    if "file" in keys:
        return "FileData"
    if "shape" in keys:
        return "ShapeData"
    if "x" in keys or "y" in keys:
        return "FrameData" if hasattr(keys.get("x"), "columns") else "InlineData"
    if "samples" not in keys and not isinstance(keys.get("features"), Mapping | int):
        return "FileData"
    has_formula = isinstance(keys["features"], Mapping) if "features" in keys else "target" in keys
    return "FormulaData" if has_formula else "RandomData"


Data = Annotated[
    Annotated[FormulaData, Tag("FormulaData")]
    | Annotated[RandomData, Tag("RandomData")]
    | Annotated[ShapeData, Tag("ShapeData")]
    | Annotated[InlineData, Tag("InlineData")]
    | Annotated[FileData, Tag("FileData")]
    | Annotated[FrameData, Tag("FrameData")],
    Discriminator(_form_of),
]
