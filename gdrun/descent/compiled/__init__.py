"""The engine for long runs: numba compiles the loops around parts that work one number at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from gdrun.arrays import Floats
from gdrun.descent import numpy_engine
from gdrun.descent.compiled.jit import compile_cached
from gdrun.descent.compiled.parts import scalar_parts
from gdrun.descent.compiled.rows import Kind, Table, describe, row_sums
from gdrun.descent.loops import Loop, Parts, sampled_loop, single_row_loop
from gdrun.descent.registry import Rule
from gdrun.errors import InputError
from gdrun.functions import fingerprint, snapshot
from gdrun.problems.objectives import DataObjective, Objective
from gdrun.threads import map_in_order


def prepare(make_loop: Callable[[Parts], Loop], objective: Objective, rule: Rule) -> Loop:
    """The loop, bound to its objective."""
    kind, data = describe(objective)
    if (
        make_loop not in (sampled_loop, single_row_loop)
        and isinstance(objective, DataObjective)
        and objective.rows.is_worth_sharing
    ):
        # A pass over this many rows dwarfs Python's loop around it.
        parts = numpy_engine.vector_parts(rule)._replace(
            evaluate=partial(_evaluate_on_all_cores, objective, kind)
        )
        return partial(make_loop(parts), data)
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
    return compile_cached(make_loop(scalar_parts(kind, rule)), kind.cell_type)


@lru_cache(maxsize=256)
def _compiled_sums(kind: Kind) -> Loop:
    return compile_cached(row_sums(kind, drawn=False), kind.cell_type)


def _evaluate_on_all_cores(
    objective: DataObjective, kind: Kind, table: Table, theta: Floats, gradient: Floats
) -> float:
    add_rows, rows = _compiled_sums(kind), objective.rows

    def on_stripe(span: tuple[int, int]) -> Floats:
        sums, own = np.zeros(1 + len(theta)), table._replace(scratch=np.empty_like(table.scratch))
        sums[0] = add_rows(own, rows.indices, *span, 1.0, theta, sums[1:])
        return sums

    return objective.finish(
        np.sum(map_in_order(on_stripe, rows.stripes), axis=0) / len(rows), theta, gradient
    )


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
