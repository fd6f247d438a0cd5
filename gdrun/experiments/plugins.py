"""Loads a file of the user's own optimizers. Only `--plugin` does this: a config never runs code."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path

from gdrun.errors import InputError
from gdrun.solvers.blame import described
from gdrun.solvers.solver import OPTIMIZERS


def load_plugins(paths: Iterable[Path]) -> None:
    for path in paths:
        _load(path)


def _load(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"--plugin {path}: there is no such file.")
    before = dict(OPTIMIZERS)
    # As for a script, the modules beside it can be imported. Last, so that they can hide no library.
    sys.path.append(str(path.resolve().parent))
    name = f"gdrun plugin {path.stem}"
    module = module_from_spec(ModuleSpec(name, SourceFileLoader(name, str(path))))
    module.__file__, sys.modules[name] = str(path), module
    try:
        with redirect_stdout(sys.stderr):  # stdout may be JSON
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        if isinstance(error, InputError) and f"{path}, line " in str(error):
            raise
        cause = described(error)
        raise InputError(f"--plugin {'' if cause.startswith(str(path)) else f'{path}: '}{cause}") from error
    finally:
        # Pickles carry the code of a module that cannot be imported.
        del sys.modules[name]
    if before == OPTIMIZERS:
        raise InputError(
            f"--plugin {path} defines no optimizer. Put @gdrun.rule or @gdrun.optimizer above its function."
        )
