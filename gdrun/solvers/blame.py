"""Turns an exception in an optimizer that is not gdrun's own into bad input, at the user's line."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gdrun.errors import InputError
from gdrun.options import Definition
from gdrun.problems import functions

_PACKAGE = Path(__file__).parents[1]


def is_installed(file: str) -> bool:
    """Whether the file belongs to Python, to gdrun or to a library, and not to the user."""
    path = Path(file)
    in_a_library = {"site-packages", "dist-packages"} & set(path.parts) or file.startswith("<frozen ")
    return bool(in_a_library) or any(map(path.is_relative_to, (_PACKAGE, Path(sysconfig.get_path("stdlib")))))


def described(error: BaseException) -> str:
    """With the last of the user's lines that it passed through."""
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
    except Exception as error:
        # What the user's objective raises reaches them unchanged.
        files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        if optimizer.is_bundled or isinstance(error, InputError | MemoryError) or functions.__file__ in files:
            raise
        raise InputError(f"The optimizer {optimizer.name} failed: {described(error)}") from error
