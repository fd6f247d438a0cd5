"""What a sweep keeps of its runs for the page's sliders: a thin trace of each, for up to 400."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from gdrun.arrays import Floats
from gdrun.results.summary import RunSummary
from gdrun.results.trace import Trace

MOST_RUNS = 400
# These keep a page under 5 MB, and the stored traces under 12.
_ROWS_OF_ALL, _MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 101 * MOST_RUNS, 1001, 20, 10**6
_MEASURES = ("iteration", "epoch", "loss", "gap", "gradient_norm", "step_size", "validation_loss")


def kept_runs(lengths: Sequence[int]) -> set[int]:
    """Places in a grid with axes of those lengths: all, or a coarser grid that spans it."""
    counts = list(lengths)
    while math.prod(counts) > MOST_RUNS:
        counts[counts.index(max(counts))] = min(max(counts) - 1, MOST_RUNS)
    axes = (np.linspace(0, length - 1, count).round() for length, count in zip(lengths, counts, strict=True))
    strides = [math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]
    return {int(np.dot(point, strides)) for point in product(*axes)}


def thinned(trace: Trace, runs: int) -> Floats:
    """As a table, for one of so many `runs`. With too many parameters, it has only the measures."""
    most, affordable = min(_MOST_ROWS, _ROWS_OF_ALL // runs), _MOST_CELLS // (runs * len(trace.names))
    has_path, count = affordable >= _FEWEST_ROWS and trace.kept is None, len(trace.iteration)
    rows, most = np.arange(count), min(most, affordable) if has_path else most
    if count > most:
        # Every step at first, where a path zigzags most, then ever longer strides.
        later = np.geomspace(most // 2, count - 1, most - most // 2).round().astype(np.int64)
        rows = np.union1d(rows[: most // 2], later)
    measures = [trace.measures().get(name, np.full(count, np.nan))[rows] for name in _MEASURES]
    return np.column_stack([*measures, trace.parameters[rows]] if has_path else measures)


def trace_of(table: Floats, run: RunSummary) -> Trace:
    iteration, epoch, loss, gap, norm, step, held_out = table.T[: len(_MEASURES)]
    parameters = table[:, len(_MEASURES) :]
    # A network's summary names none, and the plane that they are drawn on needs no names.
    names = tuple(run["parameters"] or map(str, range(parameters.shape[1])))[: parameters.shape[1]]
    validation = None if np.isnan(held_out).all() else held_out
    return Trace(names, iteration.astype(np.int64), epoch, loss, gap, norm, step, validation, parameters)


def framing(traces: Sequence[Trace], sign: float, is_best: Sequence[bool]) -> list[Trace]:
    """What a landscape should hold. Of runs that would shrink the others' paths, that is only the start.

    Those climb further above their start than any falls below it, or are in the tenth that roams furthest.
    """
    losses = [sign * trace.loss for trace in traces]
    ceiling = 2 * max(loss[0] for loss in losses) - min(loss.min() for loss in losses)
    is_tame = np.array([loss.max() <= ceiling for loss in losses])
    if not is_tame.any():
        return list(traces)
    reach = np.array([np.abs(trace.parameters - trace.parameters[0]).max() for trace in traces])
    is_tame &= reach <= np.quantile(reach[is_tame], 0.9, method="higher")
    return [
        trace if is_held else _start_of(trace)
        for trace, is_held in zip(traces, is_tame | is_best, strict=True)
    ]


def _start_of(trace: Trace) -> Trace:
    columns = {name: column[:1] for name, column in vars(trace).items() if isinstance(column, np.ndarray)}
    return replace(trace, **columns)  # type: ignore[arg-type]
