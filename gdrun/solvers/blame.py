"""Turns an exception in an optimizer that is not gdrun's own into divergence, or bad input at its line."""

import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gdrun.arrays import Floats
from gdrun.errors import InputError
from gdrun.options import Definition
from gdrun.problems import functions
from gdrun.problems.problem import Point, Problem

_PACKAGE = Path(__file__).parents[1]
# Beyond this, a product of a few numbers overflows.
_HUGE = 1e100


def is_installed(file: str) -> bool:
    """Whether the file belongs to Python, to gdrun or to a library, and not to the user."""
    path = Path(file)
    in_a_library = {"site-packages", "dist-packages"} & set(path.parts) or file.startswith("<frozen ")
    return bool(in_a_library) or any(map(path.is_relative_to, (_PACKAGE, Path(sysconfig.get_path("stdlib")))))


def described(error: BaseException) -> str:
    """With the last of the user's lines that it passed through."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return f"{error.filename}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    frames = (
        frame for frame in traceback.extract_tb(error.__traceback__) if not is_installed(frame.filename)
    )
    # Compiled extensions name the files that they were built from.
    own = [frame for frame in frames if not frame.filename.endswith((".pyx", ".pxi", ".pxd"))]
    if not own:
        return cause
    return f"{own[-1].filename}, line {own[-1].lineno}: {cause}" + f"\n    {own[-1].line}" * bool(
        own[-1].line
    )


@contextmanager
def blaming(optimizer: Definition) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        # What the user's objective raises reaches them unchanged.
        files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        if optimizer.is_bundled or isinstance(error, InputError | MemoryError) or functions.__file__ in files:
            raise
        raise InputError(f"The optimizer {optimizer.name} failed: {described(error)}") from error


def until_overflow(
    function: Callable[..., Iterator[Any]], problem: Problem, theta: Floats, /, *more: Any, **options: Any
) -> Iterator[Point | Floats]:
    """The points of a generator. One that fails on overflowing numbers, as an SVD does, has only diverged."""
    last = None
    try:
        for last in function(problem, theta, *more, **options):
            yield last
    except ArithmeticError, ValueError, RuntimeError:
        if last is None or not _overflows(problem, last.theta if isinstance(last, Point) else last):
            raise
        yield np.full_like(theta, np.nan)


def _overflows(problem: Problem, theta: Floats) -> bool:
    return not (np.abs(theta).max() < _HUGE and np.abs(np.append(*problem.evaluate(theta))).max() < _HUGE)
