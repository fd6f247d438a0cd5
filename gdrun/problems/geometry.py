"""What can be said of a problem without descending: its optimum, its curvature, and the kind of a point."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.objectives import Objective

Endpoint = Literal["not_stationary", "minimum", "maximum", "saddle", "flat"]

_STATIONARY = 1e-3
_FLAT = 1e-13


@dataclass(frozen=True, eq=False)
class Optimum:
    loss: float
    # In original units.
    parameters: Floats
    unique: bool


@dataclass(frozen=True)
class Curvature:
    """Of the space descended."""

    largest: float | None
    condition: float | None

    @property
    def step_limit(self) -> float | None:
        return 2 / self.largest if self.largest else None


@dataclass(frozen=True)
class Place:
    """Where a run stands."""

    endpoint: Endpoint | None
    # A Newton step, as a share of the parameters' size or of the way travelled, whichever is more.
    remaining: float = 0.0

    @property
    def is_stationary(self) -> bool:
        return self.endpoint != "not_stationary"


ON_A_SLOPE = Place("not_stationary", np.inf)


def place_by_move(move: Floats, theta: Floats, start: Floats) -> Place:
    """A minimum if the Newton step `move` is negligible."""
    size = max(np.linalg.norm(theta), np.linalg.norm(theta - start))
    remaining = float(np.linalg.norm(move) / size) if move.any() else 0.0
    return Place("minimum" if remaining <= _STATIONARY else "not_stationary", remaining)


class Spectrum:
    """The eigenvalues of a Hessian, scaled to a unit diagonal so that units cannot pass for flatness."""

    def __init__(self, hessian: Floats) -> None:
        diagonal = np.abs(np.diag(hessian))
        self._scale = np.where(diagonal > 1e-100, diagonal, 1.0) ** -0.5
        self.values, self._vectors = np.linalg.eigh(hessian * self._scale * self._scale[:, None])
        self.values[np.abs(self.values) <= _FLAT * np.abs(self.values).max()] = 0.0

    def newton_step(self, gradient: Floats) -> Floats:
        """The move to the nearest stationary point of the quadratic, in the directions that curve."""
        curved = self.values != 0
        along = (gradient * self._scale) @ self._vectors[:, curved]
        return np.asarray(-(self._vectors[:, curved] @ (along / self.values[curved])) * self._scale)

    def slopes_where_flat(self, gradient: Floats, theta: Floats) -> bool:
        """Whether the function falls in a direction that does not curve, by more than rounding."""
        along = (gradient * self._scale) @ self._vectors[:, self.values == 0]
        rounding = 1e-9 * np.abs(self.values).max() * np.linalg.norm(theta / self._scale)
        return bool(np.linalg.norm(along) > rounding + 1e-9 * np.linalg.norm(gradient * self._scale))


class Geometry:
    """Knows nothing: it stands in where an analysis would cost more than the descent."""

    @property
    def optimum(self) -> Optimum | None:
        return None

    def convex(self, points: list[Floats]) -> bool | None:
        """True when proved, False when a counterexample was found near `points`."""
        return None

    def curvature(self, theta: Floats) -> Curvature:
        return Curvature(None, None)

    def place(self, theta: Floats, start: Floats) -> Place:
        return Place(None)

    def has_arrived(self, theta: Floats, start: Floats) -> bool:
        """Whether a run that stops by default may stop here."""
        return self.place(theta, start).is_stationary


@dataclass(frozen=True, eq=False)
class LocalGeometry(Geometry):
    """For any smooth objective, from its Hessian at single points. All is said of the function descended."""

    objective: Objective
    size: int
    # −1 when the objective is the user's function upside down.
    sign: float = 1.0
    quadratic: bool = False
    # What composition rules proved of the user's function.
    proved_convex: bool = False
    proved_concave: bool = False
    # True when a dozen more Hessians cost nothing to speak of.
    cheap: bool = False

    def _spectrum(self, theta: Floats) -> Spectrum | None:
        hessian = self.objective.hessian(theta)
        return Spectrum(hessian) if np.isfinite(hessian).all() else None

    @cached_property
    def _bowl(self) -> Spectrum | None:
        """The spectrum of a quadratic, which is the same everywhere."""
        return self._spectrum(np.zeros(self.size)) if self.quadratic else None

    @property
    def is_bowl(self) -> bool:
        """Whether every stationary point is proved to be a minimum."""
        return self.proved_convex if self.sign > 0 else self.proved_concave

    def is_hill_at(self, theta: Floats) -> bool:
        """Whether it curves down at `theta`, and is proved to curve up nowhere."""
        is_proved = self.quadratic or (self.proved_concave if self.sign > 0 else self.proved_convex)
        spectrum = self._spectrum(theta) if is_proved else None
        return spectrum is not None and bool(spectrum.values[0] < 0 and spectrum.values[-1] <= 0)

    @cached_property
    def optimum(self) -> Optimum | None:
        if self._bowl is None or self._bowl.values[0] < 0:
            return None
        theta = np.zeros(self.size)
        for _ in range(3):  # the later steps remove the first one's rounding
            theta = theta + self._bowl.newton_step(self.objective.loss_and_gradient(theta)[1])
        loss, gradient = self.objective.loss_and_gradient(theta)
        if self._bowl.slopes_where_flat(gradient, theta) or not np.isfinite(loss):
            return None
        return Optimum(loss, theta, unique=bool(self._bowl.values[0] > 0))

    def convex(self, points: list[Floats]) -> bool | None:
        if self.proved_convex:
            return True
        if self._bowl is not None:
            return bool((self.sign * self._bowl.values >= 0).all())
        for theta in self._probes(points):
            spectrum = self._spectrum(theta)
            if spectrum is None or not np.isfinite(self.objective.loss_and_gradient(theta)[0]):
                continue
            if (self.sign * spectrum.values).min() < -1e-6 * np.abs(spectrum.values).max():
                return False
        return None

    def _probes(self, points: list[Floats]) -> list[Floats]:
        """The points, and others between and around them. Fewer where a Hessian is dear."""
        if not self.cheap:
            return points
        middle = np.mean(points, axis=0)
        reach = np.maximum(np.abs(points).max(axis=0), 1.0)
        scatter = np.random.default_rng(0).uniform(-1, 1, (12, self.size)) * reach
        return [*points, middle, *(scatter[:4] / 4), *(middle + 2 * scatter[4:])]

    def curvature(self, theta: Floats) -> Curvature:
        hessian = self.objective.hessian(theta)
        if not np.isfinite(hessian).all():
            return Curvature(None, None)
        least, most = np.linalg.eigvalsh(hessian)[[0, -1]]
        return Curvature(
            float(most) if most > 0 else None, float(most / least) if least > 1e-15 * most > 0 else None
        )

    def place(self, theta: Floats, start: Floats) -> Place:
        gradient = self.objective.loss_and_gradient(theta)[1]
        spectrum = self._spectrum(theta)
        if spectrum is None:
            return ON_A_SLOPE if gradient.any() else Place(None)
        if spectrum.slopes_where_flat(gradient, theta):
            return ON_A_SLOPE
        move = spectrum.newton_step(gradient)
        place = place_by_move(move, theta, start)
        if not place.is_stationary:
            return place
        kind = self._kind(spectrum, self._spectrum(theta + 4 * move) or spectrum)
        if kind == "minimum" and place.remaining > 1e-6:
            # Far out on a tail such as that of exp(−x²) Newton's step is short, but the slope never turns.
            further = self.objective.loss_and_gradient(theta + 30 * move)[1]
            if further @ move <= 0:
                return ON_A_SLOPE
        return Place(kind, place.remaining)

    def has_arrived(self, theta: Floats, start: Floats) -> bool:
        """Stricter than `place` in a bowl, where digits come quickly: a far start must not excuse them."""
        place, spectrum = self.place(theta, start), self._spectrum(theta)
        if place.endpoint != "minimum" or place.remaining <= 1e-6 or spectrum is None:
            return place.is_stationary
        gradient = self.objective.loss_and_gradient(theta)[1]
        left = self.objective.loss_and_gradient(theta + spectrum.newton_step(gradient))[1]
        # A Newton step leaves much of the slope where the bottom is flat, as that of x⁴ is.
        return not np.linalg.norm(left) < 0.1 * np.linalg.norm(gradient)

    def _kind(self, spectrum: Spectrum, beyond: Spectrum) -> Endpoint:
        """Just `beyond` an inflection, such as that of x³, the curvature has the other sign."""
        signs = set(np.sign(spectrum.values)) | (set(np.sign(beyond.values)) - {0})
        if signs >= {-1, 1}:
            return "saddle"
        if signs == {0} or (0 in signs and not (self.is_bowl or self.quadratic)):
            return "flat"
        return "minimum" if 1 in signs else "maximum"
