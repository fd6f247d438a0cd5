"""Dense networks: their layers, their start, their coordinates, and their gradient by backpropagation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from gdrun.arrays import Floats, Matrix
from gdrun.data.rows import Rows
from gdrun.problems.objectives import DataObjective, PullBack
from gdrun.problems.scaling import Scaler


class Activation(NamedTuple):
    apply: Callable[[Floats], Floats]
    # From the unit's output.
    slope: Callable[[Floats], Floats]
    # The variance of a first weight, times the layer's inputs, that keeps signals at their size.
    variance: float


ACTIVATIONS = {
    "relu": Activation(lambda z: np.maximum(z, 0.0), np.sign, 2.0),
    "tanh": Activation(np.tanh, lambda a: 1.0 - a * a, 1.0),
    "sigmoid": Activation(lambda z: 0.5 + 0.5 * np.tanh(0.5 * z), lambda a: a * (1.0 - a), 4.0),
}


@dataclass(frozen=True)
class Network:
    hidden: tuple[int, ...]
    activation: str = "relu"

    def layers(self, inputs: int, outputs: int) -> list[tuple[int, int]]:
        return list(pairwise((inputs, *self.hidden, outputs)))

    def size(self, inputs: int, outputs: int) -> int:
        return sum((fan_in + 1) * fan_out for fan_in, fan_out in self.layers(inputs, outputs))


@dataclass(frozen=True, eq=False)
class NetworkScaler(Scaler):
    """The inputs are scaled as a linear model's, and the score is `offset` + `spread` · the last layer."""

    network: Network = field(kw_only=True)
    spread: float = 1.0

    @classmethod
    def around(cls, inputs: Scaler, network: Network, outputs: int) -> NetworkScaler:
        return cls(True, inputs.shift, inputs.gain, outputs=outputs, network=network)

    @cached_property
    def size(self) -> int:
        return self.network.size(len(self.gain), self.outputs)

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        layers = self.network.layers(len(self.gain), self.outputs)
        return [shape for layer in layers for shape in (layer, layer[1:])]

    @cached_property
    def _spans(self) -> list[tuple[tuple[int, int], tuple[int, ...]]]:
        return list(
            zip(pairwise(accumulate(map(math.prod, self.shapes), initial=0)), self.shapes, strict=True)
        )

    def split(self, points: Floats) -> list[Floats]:
        """Views of each layer's weights and then its biases."""
        return [points[..., a:b].reshape(*points.shape[:-1], *shape) for (a, b), shape in self._spans]

    @cached_property
    def is_weight(self) -> Floats:
        return np.concatenate([np.full(math.prod(shape), len(shape) - 1.0) for shape in self.shapes])

    @cached_property
    def units(self) -> Floats:
        units = np.ones(self.size)
        first, *_, last, bias = self.split(units)
        first *= self.gain[:, None]
        last *= self.spread
        bias *= self.spread
        return units

    @property
    def original(self) -> NetworkScaler:
        return replace(super().original, spread=1.0)  # type: ignore[call-arg, return-value]

    def move(self, points: Floats, to: Scaler) -> Floats:
        moved = points * self.units
        first, bias, *_, last = self.split(moved)
        bias += (to.shift - self.shift) @ first
        last += self.offset - to.offset
        return moved / to.units

    def slopes_to_original(self, slopes: Floats) -> Floats:
        first, bias, *_ = self.split(moved := slopes / self.units)
        first += self.shift[:, None] * bias[:, None]
        return moved

    def forward(self, theta: Floats, x: Matrix) -> tuple[Floats, PullBack]:
        activation, parts = ACTIVATIONS[self.network.activation], self.split(theta)
        scores, to_weights = self.product(parts[0], x)
        scores, signals = scores + parts[1], []
        for weights, bias in zip(parts[2::2], parts[3::2], strict=True):
            signals.append(activation.apply(scores))
            scores = signals[-1] @ weights + bias

        def pull_back(slope: Floats) -> Floats:
            slope, gradients = self.spread * slope.reshape(len(slope), -1), []
            for signal, weights in zip(signals[::-1], parts[-2:1:-2], strict=True):
                gradients += [slope.sum(axis=0), signal.T @ slope]
                slope = slope @ weights.T * activation.slope(signal)
            return np.concatenate([to_weights(slope), slope.sum(axis=0), *gradients[::-1]], axis=None)

        return (scores if self.outputs > 1 else self.offset + self.spread * scores[:, 0]), pull_back


@dataclass(frozen=True, eq=False)
class NetworkObjective(DataObjective):
    kind = "network"
    has_cheap_hessian = can_be_analysed = False
    takes_sparse = True
    scaler: NetworkScaler

    def forward(self, theta: Floats, x: Matrix) -> tuple[Floats, PullBack]:
        return self.scaler.forward(theta, x)

    @cached_property
    def standardized(self) -> NetworkObjective:
        """From the objective in original units. A numeric target is scaled too."""
        scaler = NetworkScaler.around(Scaler.standardized(self.rows, True), self.scaler.network, self.outputs)
        if self.loss.definition.target == "number":
            mean, variance = self.rows.target_moments
            scaler = replace(scaler, offset=mean, spread=math.sqrt(variance) or 1.0)
        elif self.loss.definition.target == "count":
            scaler = replace(scaler, offset=self.best_constant)
        return replace(self, scaler=scaler, penalty=self.penalty.in_units(scaler.units))

    def drawn_start(self, chance: np.random.Generator) -> Floats:
        """Weights of a variance that suits the activation (He and others, 2015). Biases spread the bends."""
        theta, variance = np.zeros(self.size), ACTIVATIONS[self.scaler.network.activation].variance
        parts = self.scaler.split(theta)
        for weights, bias in zip(parts[:-2:2], parts[1:-2:2], strict=True):
            weights[:] = chance.normal(0.0, math.sqrt(variance / len(weights)), weights.shape)
            bias[:] = chance.uniform(-1, 1, bias.shape) * math.sqrt(variance / len(weights))
        # A small last layer starts near the constant fit.
        parts[-2][:] = chance.normal(0.0, 0.3 / math.sqrt(len(parts[-2])), parts[-2].shape)
        return theta

    @property
    def loss_unit(self) -> float:
        return self.scaler.spread**2

    @property
    def row_width(self) -> int:
        return sum(self.scaler.network.hidden) + self.outputs

    @property
    def has_kinks(self) -> bool:
        return self.scaler.network.activation == "relu"

    @property
    def is_least_squares(self) -> bool:
        return False

    @property
    def has_loss_bound(self) -> bool:
        return self.loss.definition.lipschitz < math.inf

    def loss_bound(self, thetas: Floats, known: Floats, loss: float, gradient: Floats) -> Floats:
        """From the root mean square of each layer's signals. No activation gives more than 1 + |z|."""
        parts, signal = self.scaler.split(thetas), self._input_length
        for weights, bias in zip(parts[::2], parts[1::2], strict=True):
            signal = np.linalg.norm(weights, axis=(1, 2)) * signal + np.linalg.norm(np.abs(bias) + 1, axis=1)
        # A loss that curves by at most L and is never negative has a slope of at most √(2L · loss).
        reach = self.scaler.spread * signal * math.sqrt(self.loss_lipschitz / 2)
        return np.asarray((math.sqrt(self.loss_at_zero) + reach) ** 2 + self.penalty.value(thetas))

    @cached_property
    def _input_length(self) -> float:
        if not self.scaler.is_original:
            return math.sqrt(self.rows.width)
        return math.sqrt(self.rows.mean(lambda x, y: (x * (1.0 * x)).sum(), as_stored=True))

    def lipschitz(self, theta: Floats) -> float:
        """By power iteration on a sample, with differences of the gradient. They are long, to span kinks."""
        sample = replace(self, rows=Rows(*self.rows.spread(256, as_stored=True)))
        gradient, vector = sample.loss_and_gradient(theta)[1], np.random.default_rng(0).normal(size=self.size)
        for _ in range(10):
            vector *= 0.01 / (np.linalg.norm(vector) or 1.0)
            vector = (sample.loss_and_gradient(theta + vector)[1] - gradient) / 0.01
        return float(np.nan_to_num(np.linalg.norm(vector), posinf=0.0))

    def row_lipschitz(self, theta: Floats) -> float:
        """Over a sample, for the first output."""
        x, y = self.rows.spread(32, as_stored=True)
        pull_back, unit = self.forward(theta, x)[1], np.eye(1, self.outputs)
        squares = (np.sum(pull_back(row[:, None] * unit) ** 2) for row in np.eye(len(y)))
        return float(max(squares)) * self.loss_lipschitz + float(self.penalty.l2.max())
