"""A network's gradient on a batch, for networks so small that each call of NumPy costs more than its sums.

A unit's signals on a few rows lie side by side, so that every inner loop runs along the rows.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdrun.arrays import Floats, Integers
from gdrun.problems.network import ACTIVATIONS, NetworkObjective
from gdrun.solvers.kernels import any_rows
from gdrun.solvers.kernels.any_rows import Form, RowData

# The inner loops take this from their arrays: with a constant they are unrolled, and then not vectorized.
_ROWS = 32


class NetworkForm(NamedTuple):
    rows: Form
    activation: str

    @property
    def cell_type(self) -> str:
        return self.rows.cell_type


class NetworkData(NamedTuple):
    rows: RowData
    # The number of each layer's first unit, from the inputs to past the outputs; and of its first parameter.
    units: NDArray[np.uint64]
    places: NDArray[np.uint64]
    spread: float
    # Room for each unit's output, and for the loss's slope in its input. A last unit gives the biases' 1.
    signals: Floats
    slopes: Floats


def describe(objective: NetworkObjective) -> tuple[NetworkForm, NetworkData]:
    (form, rows), network = any_rows.describe(objective), objective.scaler.network
    layers = network.layers(objective.rows.width, objective.outputs)
    units = np.cumsum([0, objective.rows.width, *(fan_out for _, fan_out in layers)], dtype=np.uint64)
    places = np.cumsum([0, *((fan_in + 1) * fan_out for fan_in, fan_out in layers)], dtype=np.uint64)
    return NetworkForm(form._replace(is_lazy=False), network.activation), NetworkData(
        rows, units, places, objective.scaler.spread, *np.ones((2, int(units[-1]) + 1, _ROWS))
    )


def _mix(
    out: Floats, to: Any, source: Floats, first: Any, last: Any, theta: Floats, at: Any, stride: Any
) -> None:
    """Adds the units from `first` to `last` to the unit `to`, with weights that lie `stride` apart."""
    unit, two = first, np.uint64(2)
    while unit + np.uint64(3) < last:
        a, b, c, d = (
            theta[at],
            theta[at + stride],
            theta[at + two * stride],
            theta[at + two * stride + stride],
        )
        for r in range(out.shape[1]):
            out[to, r] += (
                a * source[unit, r]
                + b * source[unit + np.uint64(1), r]
                + c * source[unit + two, r]
                + d * source[unit + np.uint64(3), r]
            )
        unit, at = unit + two * two, at + two * two * stride
    for rest in range(unit, last):
        a, at = theta[at], at + stride
        for r in range(out.shape[1]):
            out[to, r] += a * source[rest, r]


def _fill(out: Floats, unit: Any, value: float) -> None:
    for r in range(out.shape[1]):
        out[unit, r] = value


def _dot(a: Floats, unit: Any, b: Floats, other: Any) -> float:
    total = 0.0
    for r in range(a.shape[1]):
        total += a[unit, r] * b[other, r]
    return total


def _forward(apply: Callable[[Any], Any]) -> Callable[..., None]:
    def forward(data: NetworkData, theta: Floats) -> None:
        signals, units = data.signals, data.units
        for layer in range(len(units) - 2):
            first, last, end, place = units[layer], units[layer + 1], units[layer + 2], data.places[layer]
            for to in range(last, end):
                _fill(signals, to, theta[data.places[layer + 1] - (end - to)])
                _mix(signals, to, signals, first, last, theta, place + (to - last), end - last)
                if end < units[-1]:
                    for r in range(signals.shape[1]):
                        signals[to, r] = apply(signals[to, r])

    return forward


def _backward(slope_of: Callable[[Any], Any]) -> Callable[..., None]:
    def backward(data: NetworkData, theta: Floats, gradient: Floats) -> None:
        signals, slopes, units = data.signals, data.slopes, data.units
        for layer in range(len(units) - 3, -1, -1):
            first, last, end, at = units[layer], units[layer + 1], units[layer + 2], data.places[layer]
            for unit in range(first, last):
                if layer:
                    _fill(slopes, unit, 0.0)
                    _mix(slopes, unit, slopes, last, end, theta, at, np.uint64(1))
                    for r in range(signals.shape[1]):
                        slopes[unit, r] *= slope_of(signals[unit, r])
                for to in range(last, end):
                    gradient[at], at = gradient[at] + _dot(signals, unit, slopes, to), at + np.uint64(1)
            for to in range(last, end):
                gradient[at], at = gradient[at] + _dot(signals, units[-1], slopes, to), at + np.uint64(1)

    return backward


def batch_gradient(form: NetworkForm) -> Callable[..., None]:
    """In the unit of the loss that a rule sees."""
    activation, load = ACTIVATIONS[form.activation], any_rows.reader(form.rows).load
    forward, backward = _forward(activation.apply), _backward(activation.slope)
    to_slopes = any_rows.slopes_in_place(form.rows)

    def of_batch(
        data: NetworkData, indices: Integers, begin: int, end: int, theta: Floats, gradient: Floats
    ) -> None:
        rows, outputs = data.rows, np.int64(data.units[-2])
        for j in range(len(theta)):
            gradient[j] = rows.l2[j] * theta[j] / data.spread**2
        for first in range(begin, end, _ROWS):
            count = min(_ROWS, end - first)
            for r in range(count):
                for j in range(load(rows, indices[first + r])[1]):
                    data.signals[j, r] = rows.row[j]
            forward(data, theta)
            for r in range(_ROWS):
                for k in range(rows.outputs):
                    rows.slopes[k] = rows.offset + data.spread * data.signals[outputs + k, r]
                if r < count:
                    to_slopes(rows, rows.y[indices[first + r]])
                for k in range(rows.outputs):
                    data.slopes[outputs + k, r] = (
                        rows.slopes[k] / (data.spread * (end - begin)) if r < count else 0.0
                    )
            backward(data, theta, gradient)

    return of_batch
