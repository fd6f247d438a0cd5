"""The engine for long runs: numba compiles the loops around parts that work one number at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, cast

import numba
import numpy as np

from gdrun.arrays import Floats
from gdrun.errors import InputError
from gdrun.functions import fingerprint, snapshot
from gdrun.problems.linear import LinearObjective
from gdrun.problems.network import NetworkObjective
from gdrun.problems.objectives import DataObjective, Objective
from gdrun.solvers.kernels import any_rows, layers, numpy_engine
from gdrun.solvers.kernels.any_rows import Form
from gdrun.solvers.kernels.data import KernelData, Variant, describe
from gdrun.solvers.kernels.jit import compile_cached
from gdrun.solvers.kernels.lazy import lazy_loop
from gdrun.solvers.kernels.loops import Loop, Parts
from gdrun.solvers.kernels.parts import scalar_parts
from gdrun.solvers.kernels.rows import row_sums
from gdrun.solvers.updates import UpdateRule
from gdrun.threads import map_in_order

# Numbers left unused around a stripe's sums, so that no two cores write near each other.
_PADDING = 32


def prepare(
    make_loop: Callable[[Parts], Loop], objective: Objective, rule: UpdateRule, batch_size: int | None
) -> Loop:
    """The loop, bound to its objective. `batch_size` is for sampled loops."""
    if numba.config.DISABLE_JIT:
        return numpy_engine.prepare(make_loop, objective, rule)
    variant, data = _described(objective)
    if batch_size is None and isinstance(objective, DataObjective) and len(objective.rows.stripes) > 1:
        # Beside a pass over so many rows, a loop in Python costs little, and it can use threads.
        evaluate = _in_stripes(_compiled_sums(variant), cast(KernelData, data))
        return partial(
            make_loop(numpy_engine.vector_parts(rule, objective)._replace(evaluate=evaluate)), objective
        )
    if rule.is_bundled:
        return partial(_compiled(make_loop, variant, rule), data)
    loop = _compiled(make_loop, variant, _as_it_stands(rule, fingerprint(rule.function)))
    return partial(_explain_failure, rule, loop, data)


def _described(objective: Objective) -> tuple[Any, Any]:
    if isinstance(objective, NetworkObjective):
        return layers.describe(objective)
    if isinstance(objective, LinearObjective) and (objective.rows.is_sparse or objective.outputs > 1):
        return any_rows.describe(objective)
    return describe(objective)


@lru_cache(maxsize=64)
def _as_it_stands(rule: UpdateRule, version: str) -> UpdateRule:
    """numba reads a function's globals once, so a rule whose globals have changed must be a new function."""
    return replace(rule, function=snapshot(rule.function, {}))


@lru_cache(maxsize=256)
def _compiled(
    make_loop: Callable[[Parts], Loop], variant: Variant | Form | layers.NetworkForm, rule: UpdateRule
) -> Loop:
    if not isinstance(variant, Variant):
        of_batch = (
            any_rows.batch_gradient(variant) if isinstance(variant, Form) else layers.batch_gradient(variant)
        )
        parts = scalar_parts(Variant(), rule)._replace(batch_gradient=of_batch, update_on_row=None)
        return compile_cached(make_loop(parts), variant.cell_type)
    return compile_cached(
        make_loop(scalar_parts(variant, rule)), variant.cell_type, in_registers=not variant.loss
    )


@lru_cache(maxsize=64)
def row_by_row(form: Form) -> Loop:
    loop = lazy_loop(form)
    return loop if numba.config.DISABLE_JIT else compile_cached(loop, form.cell_type)


@lru_cache(maxsize=256)
def _compiled_sums(variant: Variant) -> Callable[..., float]:
    return compile_cached(row_sums(variant), variant.cell_type)


def _in_stripes(add_rows: Callable[..., float], data: KernelData) -> Callable[..., float]:
    """An `evaluate` that sums each stripe of rows on whichever core is free, and the stripes in order."""

    def on_stripe(theta: Floats, span: tuple[int, int]) -> Floats:
        sums, own = _padded(1 + len(theta)), data._replace(scratch=_padded(len(data.scratch)))
        sums[0] = add_rows(own, data.indices, *span, 1.0, theta, sums[1:])
        return sums

    def evaluate(objective: DataObjective, theta: Floats, gradient: Floats) -> float:
        sums = np.sum(map_in_order(partial(on_stripe, theta), objective.rows.stripes), axis=0)
        return objective.penalized(sums / data.height, theta, gradient)

    # Compiles it now, since a loop of no iterations would not.
    on_stripe(np.zeros(len(data.l2)), (0, 0))
    return evaluate


def _padded(size: int) -> Floats:
    return np.zeros(size + 2 * _PADDING)[_PADDING:-_PADDING]


def _explain_failure(rule: UpdateRule, loop: Loop, *arguments: Any) -> Any:
    try:
        return loop(*arguments)
    except numba.NumbaError as error:
        lines = [line.strip() for line in str(error).splitlines()]
        causes = [line for line in lines if line.startswith(("Un", "Use of", "Cannot", "Invalid"))]
        raise InputError(
            f"numba cannot compile the rule {rule.name}: {(causes or lines)[0]}\n"
            "A compiled rule sees one number at a time, and may use arithmetic and NumPy's elementwise "
            "functions. Rewrite it so, or run it as it is with -s engine=numpy."
        ) from error
