"""The engine for long runs: numba compiles the loops around parts that work one number at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from numba.core.errors import NumbaError

from gdrun.errors import InputError
from gdrun.functions import fingerprint, snapshot
from gdrun.problems.objectives import Objective
from gdrun.solvers.kernels import crew
from gdrun.solvers.kernels.jit import compile_cached
from gdrun.solvers.kernels.loops import Loop, Parts
from gdrun.solvers.kernels.parts import scalar_parts
from gdrun.solvers.kernels.rows import row_sums
from gdrun.solvers.kernels.table import Kind, describe
from gdrun.solvers.registry import Rule


def prepare(
    make_loop: Callable[[Parts], Loop], objective: Objective, rule: Rule, batch_size: int | None
) -> Loop:
    """The loop, bound to its objective."""
    kind, data = describe(objective, batch_size)
    if rule.is_bundled:
        return partial(_compiled(make_loop, kind, rule), data)
    loop = _compiled(make_loop, kind, _as_it_stands(rule, fingerprint(rule.function)))
    return partial(_explain_failure, rule, loop, data)


@lru_cache(maxsize=64)
def _as_it_stands(rule: Rule, version: str) -> Rule:
    """numba reads a function's globals once, so a rule whose globals have changed must be a new function."""
    return replace(rule, function=snapshot(rule.function, {}))


@lru_cache(maxsize=256)
def _compiled(make_loop: Callable[[Parts], Loop], kind: Kind, rule: Rule) -> Loop:
    if not kind.shared:
        return compile_cached(make_loop(scalar_parts(kind, rule, row_sums(kind))), kind.cell_type)
    add_rows, take_stripes = crew.shared(row_sums(kind), kind.drawn)
    loop = crew.leading_or_helping(make_loop(scalar_parts(kind, rule, add_rows)), take_stripes)
    return partial(crew.run_with_helpers, compile_cached(loop, kind.cell_type, alone=False))


def _explain_failure(rule: Rule, loop: Loop, *arguments: Any) -> Any:
    try:
        return loop(*arguments)
    except NumbaError as error:
        lines = [line.strip() for line in str(error).splitlines()]
        causes = [line for line in lines if line.startswith(("Un", "Use of", "NRT", "Cannot", "Invalid"))]
        raise InputError(
            f"numba cannot compile the rule {rule.name}: {(causes or lines)[0]}\n"
            "A compiled rule sees one number at a time, and may use arithmetic and NumPy's elementwise "
            "functions. Rewrite it so, or run it as it is with -s engine=numpy."
        ) from error
