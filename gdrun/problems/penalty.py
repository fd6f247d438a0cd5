"""What is asked of the parameters beside a good fit: l2/2 · θ² + l1 · |θ|, within bounds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdrun.arrays import Floats, Values


def shrunk(value: Values, threshold: Values, lower: Values, upper: Values) -> Values:
    """The proximal step of l1 within bounds, for arrays and single numbers alike."""
    towards_zero = value - np.minimum(np.maximum(value, -threshold), threshold)
    return np.minimum(np.maximum(towards_zero, lower), upper)


@dataclass(frozen=True, eq=False)
class Penalty:
    """A number for each parameter. A loss includes all of this, and a gradient only the smooth part, l2."""

    l2: Floats
    l1: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def none(cls, size: int) -> Penalty:
        return cls(np.zeros(size), *(np.broadcast_to(each, size) for each in (0.0, -np.inf, np.inf)))

    @cached_property
    def has_l1(self) -> bool:
        return bool(self.l1.any())

    @cached_property
    def has_bounds(self) -> bool:
        return bool(np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    @cached_property
    def is_smooth(self) -> bool:
        return not (self.has_l1 or self.has_bounds)

    @cached_property
    def shrinks(self) -> bool:
        return self.has_l1 or bool(self.l2.any())

    def in_units(self, units: Floats) -> Penalty:
        """For parameters of which 1 stands for `units`."""
        bounds = (self.lower / units, self.upper / units) if self.has_bounds else (self.lower, self.upper)
        return Penalty(self.l2 * units * units, self.l1 * units if self.has_l1 else self.l1, *bounds)

    def value(self, theta: Floats) -> Values:
        """At a point, or at each row of points."""
        smooth = 0.5 * np.vecdot(self.l2 * theta, theta)
        return smooth + np.abs(theta) @ self.l1 if self.has_l1 else smooth

    def prox(self, theta: Floats, step: float) -> Floats:
        return theta if self.is_smooth else np.asarray(shrunk(theta, step * self.l1, self.lower, self.upper))

    def project(self, theta: Floats) -> Floats:
        return np.clip(theta, self.lower, self.upper) if self.has_bounds else theta

    def subgradient(self, theta: Floats, gradient: Floats) -> Floats:
        """The shortest. It is 0 at a minimum, and minus it is the steepest way down."""
        if self.is_smooth:
            return gradient
        least = np.where(theta > self.lower, gradient + np.where(theta > 0, self.l1, -self.l1), -np.inf)
        most = np.where(theta < self.upper, gradient + np.where(theta < 0, -self.l1, self.l1), np.inf)
        return np.minimum(np.maximum(least, 0.0), most)

    def cell(self, theta: Floats, subgradient: Floats) -> tuple[Floats, Floats]:
        """The box around `theta` in which the loss is smooth. It pins what an edge or a kink holds."""
        side = np.where(theta == 0, -subgradient, theta) * (self.l1 > 0)
        is_on_an_edge = (theta <= self.lower) | (theta >= self.upper) | ((theta == 0) & (self.l1 > 0))
        is_held = is_on_an_edge & (subgradient == 0)
        lower = np.where(side > 0, np.maximum(self.lower, 0.0), self.lower)
        upper = np.where(side < 0, np.minimum(self.upper, 0.0), self.upper)
        return np.where(is_held, theta, lower), np.where(is_held, theta, upper)

    def is_endless_along(self, direction: Floats) -> bool:
        """Whether no bound stands in the way."""
        rounding = 1e-9 * np.abs(direction).max()
        ahead = np.where(direction > 0, self.upper, self.lower)
        return not np.isfinite(ahead[np.abs(direction) > rounding]).any()
