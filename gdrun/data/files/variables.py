"""MATLAB's .mat and NumPy's .npz, which hold variables by name, to a table."""

import re
import subprocess
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
lazy from scipy.io import whosmat
lazy from scipy.sparse import csr_array, load_npz

from gdrun.data.dataset import Reading
from gdrun.data.files.archives import require_room_for_members
from gdrun.data.files.file import File
from gdrun.data.options import Choice, setting
from gdrun.data.sparse import NPZ_PARTS, SparseTable
from gdrun.data.table import Table
from gdrun.data.typed import as_series
from gdrun.errors import InputError
from gdrun.spelling import listing, match

Shapes = Mapping[str, tuple[int, ...]]


def read_variables(file: File, form: str, choice: Choice) -> tuple[Table | SparseTable, Choice]:
    """`features` and `target` name variables. Features that do not are columns of X."""
    shapes = _shapes(file, form)
    wishes = ([match(name, shapes) for name in names] for names in (choice.features or (), choice.expected))
    named = next((names for names in wishes if names and all(names)), None)
    columns = None if named or choice.expected else choice.features
    features = list(dict.fromkeys(filter(None, named or [match("X", shapes)])))
    asked = choice.target or (choice.likely_target and match(choice.likely_target, shapes)) or "y"
    # Rows to predict need no target.
    needs_target = bool(choice.target or not choice.expected)
    targets = list(filter(None, [match(asked, shapes)])) if needs_target else []
    if unknown := [
        name for name in columns or () if not (match(name, shapes) or re.fullmatch(r"[xX]\d+", name))
    ]:
        raise _absent(file, shapes, unknown[0], choice)
    if not features or (needs_target and not targets):
        raise _absent(file, shapes, asked if features else listing(choice.features or ["X"]), choice)
    if set(targets) & set(features):
        raise InputError(f"{targets[0]} is both the target and a feature. Take it out of data.features.")

    arrays = _load(file, form, [*features, *targets])
    y = [_matrix(file, name, arrays[name], None) for name in targets]
    if y and y[0].shape[1] != 1:
        raise InputError(f"{file}: the target {targets[0]} has {y[0].shape[1]} columns. Save it as one.")
    # With no target to tell, a vector is one sample if the fit needs several features of it.
    height = y[0].shape[0] if y else None
    is_sample = not y and len(features) == 1 < len(choice.expected)
    x = {name: _matrix(file, name, arrays[name], height, is_sample) for name in features}
    choice = replace(choice, target=next(iter(targets), None), features=columns)
    settled = {"target": choice.target, "features": list(columns or features)}
    reading = Reading([f"the variables {listing(arrays)}"], settled=settled)
    if len(x) == 1 and hasattr(sparse := x[features[0]], "tocsr"):
        table = Table(file.name, targets, [*_columns(y)], reading=reading)
        return SparseTable(csr_array(sparse, dtype=np.float64), table), choice
    names = [column for name, matrix in x.items() for column in _names(name, matrix.shape[1], x)]
    table = Table(file.name, [*names, *targets], [*_columns([*x.values(), *y])], reading=reading)
    return table, replace(choice, features=columns or tuple(names))


@contextmanager
def _reporting_damage(file: File, form: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # A damaged file fails deep in either library, in many ways.
        fix = (
            "in MATLAB or Octave, with save -v7"
            if form == "mat"
            else "with arrays of numbers or text, not objects"
        )
        raise InputError(f"{file} cannot be read: {str(error).rstrip('.')}. Save it again {fix}.") from None


def _shapes(file: File, form: str) -> Shapes:
    """Of each variable, without loading any."""
    with _reporting_damage(file, form):
        if form == "npz":
            require_room_for_members(file, 3)
            with np.load(file.path, allow_pickle=False) as archive:
                is_sparse = set(NPZ_PARTS) <= set(archive.files)
                return dict.fromkeys(
                    ["X", *(set(archive.files) - set(NPZ_PARTS))] if is_sparse else archive.files, ()
                )
        found = whosmat(str(file.path), appendmat=False)
    file.require_memory(24 * max((prod(shape) for _, shape, kind in found if kind != "sparse"), default=0))
    return {name: shape for name, shape, _ in found}


def _load(file: File, form: str, names: Sequence[str]) -> dict[str, Any]:
    with _reporting_damage(file, form):
        if form == "npz":
            with np.load(file.path, allow_pickle=False) as archive:
                return {name: archive[name] if name in archive else _sparse_in(file) for name in names}
        with TemporaryDirectory(prefix="gdrun-") as folder:
            program = [sys.executable, "-P", "-Xutf8", str(Path(__file__).with_name("matlab.py"))]
            done = subprocess.run([*program, str(file.path), folder, *names], capture_output=True)
            if done.returncode:
                raise ValueError(done.stdout.decode(errors="replace").strip() or "it is damaged")
            copies = sorted(Path(folder).iterdir(), key=lambda copy: int(copy.stem))
            arrays = [load_npz(copy) if copy.suffix == ".npz" else np.load(copy) for copy in copies]
        return dict(zip(names, arrays, strict=True))


def _sparse_in(file: File) -> Any:
    x = load_npz(file.path)
    x.check_format()
    return csr_array(x)


def _absent(file: File, shapes: Shapes, name: str, choice: Choice) -> InputError:
    fix = "Name those to fit in data.features and data.target."
    if choice.expected:
        fix = "Save it with the names that the fit's own data has."
    elif len(shapes) < 2:
        fix = "Save the features as X and the target as y, or fetch the file again if it was cut short."
    elif len(shapes) == 2:
        # The wider is the features; where that does not tell, the first.
        features, target = sorted(shapes, key=lambda each: -prod(shapes[each]))
        options = f"{setting('features', [features])} {setting('target', target)}"
        fix = f"To predict {target} from {features}, add {options}."
    return InputError(f"{file} has no variable {name}. It holds {listing(shapes) or 'none'}. {fix}")


def _matrix(file: File, name: str, array: Any, height: int | None, is_sample: bool = False) -> Any:
    """With a row for each sample. A vector may lie either way."""
    if array.ndim not in (1, 2) or array.dtype.kind in "cV" or 0 in array.shape:
        raise InputError(
            f"{file}: {name} holds {array.dtype} in the shape {array.shape}. Save rows and columns."
        )
    matrix = array[None] if array.ndim == 1 else array
    matrix = matrix.T if matrix.shape[0] == 1 != height and not is_sample else matrix
    if height not in (None, matrix.shape[0]):
        fix = "Save it transposed" if matrix.shape[1] == height else "Give it a row for each"
        raise InputError(
            f"{file}: {name} has {matrix.shape[0]:,} rows, and the target {height:,} values. {fix}."
        )
    return matrix


def _names(variable: str, width: int, variables: Mapping[str, Any]) -> list[str]:
    """A vector keeps its name. The columns of X, or of a matrix that stands alone, are x1, x2, …"""
    if width == 1 and variable != "X":
        return [variable]
    stem = "x" if len(variables) == 1 or variable == "X" else variable
    return [f"{stem}{number + 1}" for number in range(width)]


def _columns(matrices: Sequence[Any]) -> Iterator[Any]:
    for matrix in matrices:
        dense = matrix.toarray() if hasattr(matrix, "toarray") else matrix
        yield from map(as_series, np.ascontiguousarray(dense.T))
