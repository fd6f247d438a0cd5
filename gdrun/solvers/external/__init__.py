"""The optimizers of torch, optax and SciPy. A library is imported only when one of them is named."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

from gdrun import spelling
from gdrun.errors import InputError
from gdrun.solvers.solver import OPTIMIZERS, Optimizer

# A library -> what it offers, and how to install it.
LIBRARIES = {
    "torch": ("Any class of torch.optim, such as torch.NAdam.", "pip install torch"),
    "optax": ("Any optimizer of optax or optax.contrib, such as optax.lion.", "pip install optax"),
    "scipy": ("Any method of scipy.optimize.minimize, such as scipy.L-BFGS-B.", "pip install scipy"),
}


def _adapter(library: str, name: str) -> Any:
    try:
        return import_module(f"{__name__}.from_{library}")
    except ImportError as error:
        raise InputError(
            f"{name} needs {library}, which cannot be imported ({error}). Run: {LIBRARIES[library][1]}"
        ) from None


def library_of(name: str) -> str | None:
    library, dot, _ = name.partition(".")
    return spelling.match(library, LIBRARIES) if dot else None


def find_optimizer(typed: str) -> tuple[str, Optimizer] | None:
    """Its name as it is spelt, and the optimizer. Nothing else of a library can be found."""
    if not (library := library_of(typed)):
        name = spelling.match(typed, OPTIMIZERS)
        return (name, OPTIMIZERS[name]) if name else None
    offered: dict[str, Optimizer] = _adapter(library, typed).offered()
    wanted = typed.partition(".")[2].removeprefix("optim.").removeprefix("contrib.")
    if not (name := spelling.match(wanted, offered)):
        raise InputError(f"{library} has no optimizer {wanted}. {spelling.suggest(wanted, offered, 80)}")
    return offered[name].name, offered[name]


def adapted(code: Callable[..., Any]) -> Optimizer:
    """A user's own class or factory."""
    name = getattr(code, "__name__", type(code).__name__)
    if inspect.isclass(code) and hasattr(code, "step"):
        library = "torch"
    elif inspect.isfunction(code) and list(inspect.signature(code).parameters)[:2] != ["problem", "theta"]:
        library = "optax"
    else:
        raise InputError(
            f"gdrun.optimizer takes a function that yields each new point, a torch optimizer's class, or an "
            f"optax factory. {name} is none of these."
            + " Write yield in place of return."
            * inspect.isfunction(code)
        )
    found: Optimizer = _adapter(library, name).adapted(code, name)
    return found
