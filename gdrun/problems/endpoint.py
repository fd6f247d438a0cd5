"""Says what kind of point a run stands on, and how far it has to go, whatever the units.

Newton's steps lead to the nearest stationary point. Each parameter's distance from it is measured on that
parameter's own scale, and small moves from it must not improve the loss.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from gdrun.arrays import Floats, norm
from gdrun.problems.curvature import Curvature, newton_step_within
from gdrun.problems.kinks import is_kinked_minimum
from gdrun.problems.linear import LinearObjective
from gdrun.problems.objectives import MOST_PARAMETERS, DataObjective, Objective

EndpointKind = Literal["not_stationary", "minimum", "maximum", "saddle", "flat"]

# Distances, as shares of a parameter's scale.
EXACT, ARRIVED, STATIONARY, FAR = 1e-8, 1e-6, 1e-3, 1e-2
_MOST_STEPS = 100


class Optimum(NamedTuple):
    loss: float
    # In original units. None where the user gave only the loss.
    parameters: Floats | None
    # None where that is unknown.
    unique: bool | None


class Endpoint(NamedTuple):
    # None where the problem is too large to tell.
    kind: EndpointKind | None
    distance: float = 0.0
    # The parameter that has furthest to go.
    furthest: int = 0
    # The parameters to which the loss does not respond.
    plateau: tuple[int, ...] = ()
    # True when the bottom is flat, as that of x⁴ is, so that digits come slowly.
    is_degenerate: bool = False
    # The stationary point, in the objective's well-scaled coordinates, and whether no other touches it.
    nearest: Floats | None = None
    is_isolated: bool | None = None

    @property
    def is_stationary(self) -> bool:
        return self.kind != "not_stationary"

    def has_arrived(self, is_strict: bool) -> bool:
        """Whether a run that stops by default may stop here. Where digits come quickly, it asks for more."""
        is_exact = self.distance <= EXACT if is_strict else self.distance <= ARRIVED or self.is_degenerate
        return self.is_stationary and (is_exact or self.kind != "minimum") and not self.plateau


ON_A_SLOPE = Endpoint("not_stationary", math.inf)


def locate(objective: Objective, theta: Floats, start: Floats, optimum: Optimum | None = None) -> Endpoint:
    """A known `optimum` of a convex objective spares Newton's steps, and also serves at a kink."""
    home = objective.well_scaled
    theta, start = (
        home.penalty.project(objective.scaler.move(point, home.scaler)) for point in (theta, start)
    )
    theta = home.aligned(theta)
    if optimum is None or optimum.parameters is None:
        found = _nearest(home, theta, start)
        if not (found.is_stationary or home.is_smooth):
            sizes = np.where(np.abs(theta) > 1e-9 * np.abs(start), np.abs(theta), np.abs(start))
            if is_kinked_minimum(home, theta, np.where(sizes > 1e-12, sizes, 1.0), STATIONARY):
                found = Endpoint("minimum", nearest=theta)
        # Newton's steps are also short at a pole, or at the edge of the domain.
        slopes = [norm(home.loss_and_gradient(each)[1]) for each in (start, theta) if found.kind == "maximum"]
        is_sheer = slopes and slopes[1] > 1e3 * slopes[0] > 0
        return ON_A_SLOPE if is_sheer or (found.is_stationary and objective.disagreement(theta)) else found
    known = _measured(home, theta, home.aligned(home.scaler.from_original(optimum.parameters)), start)[0]
    if optimum.unique or known.is_stationary:
        return known
    loss = home.loss_at(theta)
    is_lowest = loss - optimum.loss <= home.rounding(theta, loss)
    return Endpoint("minimum") if is_lowest else _nearest(home, theta, start)


def may_be_minimum(objective: Objective, theta: Floats, start: Floats) -> bool:
    """All that is tested without a Hessian: a little further the same way, and along a function's axes."""
    sizes, loss = np.maximum(np.abs(theta), np.abs(start)), objective.loss_at(theta)
    moves = np.random.default_rng(0).standard_normal((2, len(theta)))
    if objective.kind == "function" and len(theta) <= MOST_PARAMETERS:
        moves = np.vstack([moves, np.eye(len(theta))])
    moves = STATIONARY * np.vstack([theta - start, moves * np.where(sizes > 0, sizes, 1.0)])
    changes = _changes(objective, theta, moves, loss, objective.rounding(theta, loss))
    return bool((changes >= 0).all() and (changes.any() or objective.is_convex))


def _nearest(objective: Objective, theta: Floats, start: Floats) -> Endpoint:
    found = None if objective.penalty.is_smooth else _at_kinks(objective, theta, start)
    return found or _by_newton(objective, theta, start)


def _at_kinks(objective: Objective, theta: Floats, start: Floats) -> Endpoint | None:
    """Under l1 or bounds. None where neither acts at the nearest stationary point."""
    penalty, nearest, is_spent = objective.penalty, theta, False
    for _ in range(_MOST_STEPS):
        loss, gradient = objective.loss_and_gradient(nearest)
        slope, hessian = penalty.subgradient(nearest, gradient), objective.compact.hessian(nearest)
        if not np.isfinite(loss + slope.sum()):
            return ON_A_SLOPE
        lower, upper = penalty.cell(nearest, slope)
        free, move = lower < upper, np.zeros_like(theta)
        if is_spent or not slope.any():
            break
        room = (lower - nearest)[free], (upper - nearest)[free]
        move[free] = newton_step_within(
            hessian[np.ix_(free, free)], slope[free], *room, objective.rounding(nearest, loss)
        )
        move = objective.aligned(move)
        if 0 <= -slope @ move <= objective.rounding(nearest, loss) / 1000:
            break
        nearest, is_spent = (
            (nearest + move).clip(lower, upper),
            float(-slope @ move) <= objective.rounding(nearest, loss),
        )
        found, scales = _measured(objective, theta, nearest, start)
        if found.distance > 10 * FAR:
            return ON_A_SLOPE
        is_spent = bool(is_spent or np.abs(move / scales).max() <= 1e-10)
    else:
        return ON_A_SLOPE
    if free.all() and not penalty.has_l1:
        return None
    found, scales = _measured(objective, theta, nearest, start)
    values = Curvature.of(hessian[np.ix_(free, free)]).values
    # What a bound holds must be pressed against it: on a level, any place would do.
    is_loose = ~free & (gradient == 0) & (penalty.l1 == 0) & (penalty.lower < penalty.upper)
    is_isolated = bool((values == 0).sum() <= (objective.scaler.outputs > 1 and objective.scaler.intercept))
    found = found._replace(nearest=nearest, is_isolated=is_isolated)
    if objective.is_convex or not found.is_stationary:
        return found
    if plateau := tuple(j for j in _plateau(objective, nearest, scales) if free[j]):
        return found._replace(kind="flat", plateau=plateau)
    moves = STATIONARY * np.diag(scales)[is_loose]
    if (values < 0).any() or (
        _changes(objective, nearest, moves, loss, objective.rounding(nearest, loss)) < 0
    ).any():
        return found._replace(kind="saddle")
    is_perfect = objective.is_nonnegative and loss <= objective.rounding(nearest, loss)
    return found if is_perfect or (values == 0).sum() <= objective.redundancy else found._replace(kind="flat")


def _by_newton(objective: Objective, theta: Floats, start: Floats) -> Endpoint:
    nearest, (loss, gradient) = theta, objective.loss_and_gradient(theta)
    if objective.is_nonnegative and not objective.is_smooth and loss <= objective.rounding(theta, loss):
        return Endpoint("minimum", nearest=theta)
    if objective.kind == "function":
        # Newton's steps never reach a flat bottom at 0, and rounding hides its curvature on the way.
        zeroed = theta * (np.abs(theta) > 1e-9 * np.where(start, np.abs(start), np.abs(start).max()))
        if objective.loss_at(zeroed) <= loss + objective.rounding(theta, loss):
            nearest, gradient = zeroed, objective.loss_and_gradient(zeroed)[1]
    for steps in range(_MOST_STEPS):
        curvature = objective.curvature(nearest)
        move = curvature.newton_step(gradient)
        gain, nearest = abs(gradient @ move) / 2, nearest + move
        loss, gradient = objective.loss_and_gradient(nearest)
        if not np.isfinite(loss + gradient.sum()):
            return ON_A_SLOPE
        scales = _scales(objective, theta, nearest, loss, start)
        way, last = np.abs((nearest - theta) / scales).max(), np.abs(move / scales).max()
        if way > 10 * FAR:
            return ON_A_SLOPE
        # On a tail such as that of exp(−x²) each step is short too, but the slope never turns.
        is_spent = gain <= objective.rounding(nearest, loss)
        has_turned = gradient @ move >= 0 and is_spent
        # Beside a start that is far out any step is short, but it may still take most of the loss.
        is_short = last <= 1e-9 and (is_spent or gain <= 0.1 * abs(loss))
        if last <= (1e-4 if steps > 20 else 1e-6) * way or is_short or has_turned:
            found, scales = _measured(objective, theta, nearest, start)
            found = found._replace(is_degenerate=steps > 8, nearest=nearest)
            if found.distance > FAR:
                return found
            if not objective.is_convex:
                curvature = _confirmed(objective.curvature(nearest), curvature)
            there = _classified(objective, found, theta, curvature, scales)
            return there if found.is_stationary or there is ON_A_SLOPE else found
    return ON_A_SLOPE


def _confirmed(curvature: Curvature, before: Curvature) -> Curvature:
    """Just beside a bent valley, its floor seems to curve, by an amount that changes at each step."""
    sizes = np.abs(curvature.values)
    is_real = (np.abs(curvature.values - before.values) <= 0.1 * sizes) | (sizes > 1e-4)
    return curvature._replace(values=curvature.values * is_real)


def _measured(objective: Objective, theta: Floats, best: Floats, start: Floats) -> tuple[Endpoint, Floats]:
    """How far `theta` is from `best`, which is taken for a minimum; and the parameters' scales."""
    loss, least = objective.loss_at(theta), objective.loss_at(best)
    scales, moves, by_loss = _scales(objective, theta, best, least, start), np.abs(theta - best), 0.0
    if isinstance(objective, DataObjective):
        moves -= objective.resolution / np.maximum(objective.sensitivities(best)[0], 1e-300)
        rounding = objective.rounding(best, least)
        exact = 0.0 if objective.loss.definition.classifies else 1e-24 * objective.rows.target_moments[1]
        if least - objective.floor > rounding + exact:
            # A gap of 1% of the loss that remains is far.
            by_loss = math.sqrt(max(loss - least - rounding, 0.0) / (least - objective.floor)) / 10
    distances = moves / scales
    distance = max(float(distances.max()), by_loss)
    kind: EndpointKind = "minimum" if distance <= STATIONARY else "not_stationary"
    return Endpoint(kind, distance, int(distances.argmax())), scales


def _scales(objective: Objective, theta: Floats, best: Floats, least: float, start: Floats) -> Floats:
    """For each parameter, a move that is large for it."""
    if isinstance(objective, DataObjective):
        # A move counts by what it does to the predictions. A constant term has no size of its own, since
        # any shift of the target changes it, so it is held to the noise or to the weakest other term.
        effect, varying = objective.sensitivities(best)
        own = np.abs(best) * varying
        terms = own[own > 1e-9 * own.max()]
        weakest = terms.min() if len(terms) else float(np.abs(best * effect).max())
        least_term = max(10 * objective.residual(least), weakest, 1e-300)
        return np.maximum(own, least_term) / np.maximum(effect, 1e-150)
    moves, scales = np.abs(theta - best), np.abs(best)
    at_zero = moves > 0.1 * scales
    if at_zero.any() and not objective.loss_at(best * ~at_zero) <= least + objective.rounding(best, least):
        at_zero = moves > 1e6 * scales
    # A parameter whose place is 0 has no size either: it is held to the way it came, or by its cost.
    scales = np.where(at_zero, np.abs(start), scales)
    if (displaced := at_zero & (scales == 0)).any():
        cost = abs(objective.loss_at(np.where(displaced, theta, best)) - least)
        drop = abs(objective.loss_at(start) - least)
        scales = np.where(displaced, moves * math.sqrt(drop / max(cost, 1e-300)), scales)
    return np.where(scales > 0, scales, np.where(moves > 0, moves, 1.0))


def _classified(
    objective: Objective, found: Endpoint, theta: Floats, curvature: Curvature, scales: Floats
) -> Endpoint:
    assert found.nearest is not None
    point, flat = found.nearest, curvature.flat
    loss, gradient = objective.loss_and_gradient(point)
    rounding = objective.rounding(point, loss)
    if plateau := _plateau(objective, point, scales):
        return found._replace(kind="flat", plateau=plateau)
    moves = STATIONARY * flat / np.abs(flat / scales).max(axis=1, keepdims=True)
    if _slopes_where_flat(objective, curvature, gradient, moves, 4 * rounding):
        # Beside the bottom of x⁴ + y², the curvature of x is lost to rounding, but nothing is left to gain.
        may_be_zero = (
            objective.kind == "function" and objective.is_nonnegative and curvature.values.max() > 1e-290
        )
        is_pit = (
            may_be_zero and (_changes(objective, point, moves, 1e6 * loss, rounding, curvature) > 0).all()
        )
        return found._replace(is_degenerate=True) if is_pit else ON_A_SLOPE
    changes = _along_the_floor(objective, curvature, point, moves, loss, rounding)
    # A smooth formula is level along a parameter, even to one side, only where its numbers have underflowed.
    is_analytic = objective.kind == "function" and objective.is_smooth and not objective.is_quadratic
    level_sides = (changes[: len(flat)] == 0).sum(axis=1)
    level = flat[(level_sides > (not is_analytic)) & (np.count_nonzero(flat, axis=1) == 1)]
    if objective.is_convex and not (len(level) and is_analytic):
        is_level = (changes == 0).any() or (len(flat) and objective.kind == "linear")
        is_isolated = False if is_level else True if len(flat) <= 1 else None
        return found._replace(is_isolated=is_isolated) if (changes >= 0).all() else ON_A_SLOPE
    signs = set(np.sign(curvature.values)) - {0}
    if signs:
        # Just beyond an inflection, such as that of x³, the curvature has the other sign.
        beyond = objective.curvature(point + 4 * (point - theta)).values
        signs |= set(np.sign(beyond[np.abs(beyond) > 1e-3])) | (set(changes.flat) - {0})
    if not objective.is_smooth:
        probes = _changes(objective, point, _small_moves(curvature, point, rounding), loss, rounding)
        bending_down = probes[: len(point)][curvature.values < 0]
        # A kink may fall on both sides. A fall on one side only is a slope that the gradient hides.
        if (probes.prod(axis=1) < 0).any() and not (probes.sum(axis=1) == -2).any():
            return ON_A_SLOPE
        # It may also outweigh the curvature.
        if (probes < 0).any() or (len(bending_down) and (bending_down > 0).all()):
            signs = set(probes.flat) - {0}
    if -1 in signs:
        return found._replace(kind="saddle" if 1 in signs else "maximum")
    # A fit's level valley may lead to a better one further on, unless nothing is left to gain.
    is_sure = objective.kind == "function" or loss <= rounding or (len(point) == 1 and changes.all())
    is_zero = objective.is_nonnegative and loss <= rounding and (signs or (changes > 0).all(axis=1).any())
    is_redundant = len(flat) <= objective.redundancy and not len(level)
    if not len(flat) or is_zero or is_redundant or (is_sure and (changes >= 0).all() and not len(level)):
        return found._replace(is_isolated=True if not len(flat) else None)
    return found._replace(kind="flat", plateau=tuple(np.abs(level).argmax(axis=1).tolist()))


def _slopes_where_flat(
    objective: Objective, curvature: Curvature, gradient: Floats, moves: Floats, rounding: float
) -> bool:
    is_steep = bool((np.abs(moves @ gradient) > rounding).any())
    if isinstance(objective, LinearObjective):
        # The logistic loss curves at every score. Where it seems not to, weights are growing for ever.
        has_no_end = objective.loss.definition.target != "number" and not objective.penalty.shrinks
        return is_steep or bool(len(moves) and has_no_end)
    most = np.abs(curvature.values).max(initial=0.0)
    # Far out on a tail, the slope underflows before the curvature does.
    return is_steep or bool(most < 1e-290 and (most or gradient.any()))


def _plateau(objective: Objective, point: Floats, scales: Floats) -> tuple[int, ...]:
    """The parameters of a model whose effect is slight, and dies away altogether to one side."""
    if not isinstance(objective, DataObjective) or objective.is_convex:
        return ()
    effect = objective.sensitivities(point)[0]

    def dies_away(j: int) -> bool:
        move = STATIONARY * scales * (np.arange(len(point)) == j)
        beside = np.fmin(*(objective.sensitivities(point + each)[0][j] for each in (move, -move)))
        return not beside > effect[j] / 10

    return tuple(filter(dies_away, np.flatnonzero(np.abs(point) < scales / 10).tolist()))


def _small_moves(curvature: Curvature, point: Floats, rounding: float) -> Floats:
    """Moves whose rise by the curvature is barely above rounding, so that any kink shows instead."""
    directions = curvature.vectors.T
    mixed = np.random.default_rng(0).standard_normal((4, len(directions))) @ directions
    size = np.linalg.norm(np.linalg.solve(curvature.vectors, point))
    lengths = {math.sqrt(100 * rounding) or 1e-30, 1e-8 * float(size)} - {0.0}
    return np.vstack([length * each for length in sorted(lengths)[::-1] for each in (directions, mixed)])


def _along_the_floor(
    objective: Objective, curvature: Curvature, point: Floats, moves: Floats, loss: float, rounding: float
) -> Floats:
    """The `_changes` along flat directions. A function's floor may bend, and its units may be anything."""
    if objective.kind != "function" or not len(moves):
        return _changes(objective, point, moves, loss, rounding)
    moves = np.vstack(
        [moves, np.random.default_rng(0).standard_normal((8 * (len(moves) > 1), len(moves))) @ moves]
    )
    changes = np.zeros((len(moves), 2))
    for share in (1e-12, 1e-6, 1.0):
        changes = np.where(
            changes, changes, _changes(objective, point, share * moves, loss, rounding, curvature)
        )
    return changes


def _changes(
    objective: Objective,
    point: Floats,
    moves: Floats,
    loss: float,
    rounding: float,
    walls: Curvature | None = None,
) -> Floats:
    """For each move and its opposite: 1 if the loss rises or is not defined, −1 if it falls, else 0."""
    ends = [point + side * move for move in moves for side in (1, -1)]
    for _ in range(3):
        if walls and walls.values.any():  # back down to the floor
            ends = [end + walls.newton_step(objective.loss_and_gradient(end)[1]) for end in ends]
    losses = np.array([objective.loss_at(objective.penalty.project(end)) for end in ends])
    changes = np.nan_to_num(losses.reshape(-1, 2) - loss, nan=np.inf)
    return np.asarray(np.sign(changes) * (np.abs(changes) > 2 * rounding))
