"""Finds a start: the best of many draws, on the data's scales or within bounds, are descended."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gdrun.arrays import Floats
from gdrun.data.rows import Rows
from gdrun.errors import InputError
from gdrun.problems.model import Model, ModelObjective
from gdrun.problems.objectives import Objective
from gdrun.solvers.reference import descent
from gdrun.solvers.sampling import Stream, generator

_DRAWS, _MOST_ROWS = 1500, 1000
# For each parameter that is not linear, up to four: how many of the best go on, and for how many iterations.
_ROUNDS = ((15, 12), (4, 50), (1, 500))
# Of a model with several parts, such as peaks, the best may have only some right. So parts are drawn again.
_REDRAWS = 2
STEPS = (1 + _REDRAWS) * len(_ROUNDS)


def find_start(objective: Objective, seed: int, may_go_on: Callable[[], bool]) -> Floats:
    if not isinstance(objective, ModelObjective):
        return _in_the_box(objective.well_scaled, generator(seed, Stream.START), may_go_on)
    x, y = objective.rows.spread(_MOST_ROWS)
    if len(y) < len(objective.rows):
        # The edge of a model's domain is set by the extreme rows.
        whole = objective.rows.take(slice(None))[0]
        ends = objective.rows.take(np.append(whole.argmin(axis=0), whole.argmax(axis=0)))
        x, y = np.vstack([x, ends[0]]), np.append(y, ends[1])
    objective, chance = replace(objective, rows=Rows(x.astype(np.float64), y)), generator(seed, Stream.START)
    draws = _within_bounds(objective, _draws(objective.rows.x, y, objective.size, chance), chance)
    linear = _linear_parameters(objective, draws)
    best = _raced(objective, draws, linear, may_go_on)
    if not len(best):
        raise InputError("start: no start was found at which the model is finite on all rows. Give one.")
    for _ in range(_REDRAWS * (objective.size - len(linear) > 3)):
        draws = _within_bounds(objective, _draws(objective.rows.x, y, objective.size, chance), chance)
        draws = np.where(chance.random(draws.shape) < 0.4, draws, best)
        best = _best(objective, np.vstack([best, _raced(objective, draws, linear, may_go_on)]), 1)
    return _rounded(objective, _plainest(objective, best[0]))


def _in_the_box(objective: Objective, chance: np.random.Generator, may_go_on: Callable[[], bool]) -> Floats:
    """For a function: the draw from which a short descent gets lowest."""
    lower, upper = objective.penalty.lower, objective.penalty.upper
    if len(unbounded := np.flatnonzero(~np.isfinite(upper - lower))):
        name = objective.names[unbounded[0]]
        raise InputError(f"start: search needs both bounds of each variable. Give bounds for {name}.")
    draws = chance.uniform(lower, upper, (_DRAWS, objective.size))
    losses = np.nan_to_num(list(map(objective.loss_at, draws)), nan=np.inf)
    best = [draws[at] for at in np.argsort(losses)[:40] if losses[at] < np.inf]
    if not best:
        raise InputError("start: no start was found within the bounds at which the function is finite.")
    ends = [objective.loss_at(_descended(objective, draw, 20 * may_go_on())) for draw in best]
    return np.asarray(best[np.argmin(ends)])


def _raced(
    objective: ModelObjective, draws: Floats, linear: list[int], may_go_on: Callable[[], bool]
) -> Floats:
    """The winner as one row, or none if no draw is finite."""
    parts = _parts(objective, draws)
    starts = objective.penalty.project(np.vstack([_solved(objective, part, linear) for part in parts]))
    for count, iterations in _ROUNDS:
        starts = _best(objective, starts, count * min(objective.size - len(linear), 4) or 1)
        for start in starts if may_go_on() else ():
            start[:] = _descended(objective, start.copy(), iterations)
    return _best(objective, starts, 1)


def _plainest(objective: ModelObjective, theta: Floats) -> Floats:
    """A width that enters squared is given as positive."""
    loss = objective.loss_at(theta)
    for j in np.flatnonzero(theta < 0):
        flipped = objective.penalty.project(np.where(np.arange(len(theta)) == j, -theta, theta))
        theta = flipped if objective.loss_at(flipped) == loss else theta
    return theta


def _rounded(objective: ModelObjective, theta: Floats) -> Floats:
    """To as few digits as still lead straight back, so that a person can read it, and see a descent."""
    least = objective.loss_at(theta)
    for digits in range(2, 8):
        start = objective.penalty.project(np.array([float(f"{value:.{digits}g}") for value in theta]))
        is_near = objective.loss_at(start) <= least + 0.05 * (objective.constant_loss - objective.floor)
        end = objective.loss_at(_descended(objective, start, 15)) if is_near else np.inf
        if end <= least + 1e-9 * (least - objective.floor) + objective.rounding(theta, least):
            return start
    return theta


def _draws(x: Floats, y: Floats, size: int, chance: np.random.Generator) -> Floats:
    """A parameter may be a place or a width along a column, a rate along one, a level of y, or plain."""
    shape = (_DRAWS, size)
    column = chance.integers(x.shape[1], size=shape)
    place, span = x[chance.integers(len(x), size=shape), column], np.ptp(x, axis=0)[column]
    length = np.where(chance.random(shape) < 0.5, np.abs(place), span)
    factor = 10 ** chance.uniform(-1.5, 1.5, shape) * np.where(chance.random(shape) < 0.75, 1, -1)
    level, plain = y[chance.integers(len(y), size=shape)], factor / np.sqrt(np.abs(factor))
    kinds = [
        place,
        length * factor,
        span * np.abs(factor) / 30,
        factor / length,
        factor / length**2,
        level * plain,
        plain,
    ]
    shares = [0.2, 0.12, 0.13, 0.2, 0.05, 0.08, 0.22]
    return np.nan_to_num(np.choose(chance.choice(len(kinds), shape, p=shares), kinds), posinf=1.0, neginf=1.0)


def _within_bounds(objective: Objective, draws: Floats, chance: np.random.Generator) -> Floats:
    """A draw outside is drawn again between the bounds, or mirrored in the only one."""
    penalty = objective.penalty
    if not penalty.has_bounds:
        return draws
    anywhere = penalty.lower + chance.random(draws.shape) * (penalty.upper - penalty.lower)
    mirrored = 2 * penalty.project(draws) - draws
    return np.where(np.isfinite(anywhere) & (mirrored != draws), anywhere, mirrored)


def _linear_parameters(objective: ModelObjective, draws: Floats) -> list[int]:
    """Those in which the model is linear together, so that least squares finds them."""
    x, linear = objective.rows.x[:20], list[int]()
    hessians = [objective.formula.hessian(draw, x.T, np.linspace(1, 2, len(x))) for draw in draws[:40]]
    is_coupled = (np.nan_to_num(hessians) != 0).any(axis=0)
    for j in range(objective.size if objective.loss.definition.target == "number" else 0):
        linear += [j] * (not is_coupled[j, [*linear, j]].any())
    return linear


def _parts(objective: ModelObjective, points: Floats) -> list[Floats]:
    """Of a size that fits the processor's cache, with a number for each row."""
    return np.array_split(points, 1 + len(points) * len(objective.rows) // 2**15)


def _solved(objective: ModelObjective, draws: Floats, linear: list[int]) -> Floats:
    if not linear:
        return draws
    draws[:, linear], x = 0.0, objective.rows.x
    derivatives = np.empty((objective.size, len(draws), len(x)))
    scores = objective.formula.value_and_gradient(draws.T[..., None], x.T, derivatives)
    columns = np.nan_to_num(derivatives[linear].swapaxes(0, 1), posinf=0.0, neginf=0.0)
    sizes = np.abs(columns).max(axis=2, keepdims=True) + 1e-300
    columns /= sizes
    gram = columns @ columns.mT + 1e-13 * len(x) * np.eye(len(linear))
    draws[:, linear] = (np.linalg.solve(gram, columns @ (objective.rows.y - scores)[..., None]) / sizes)[
        ..., 0
    ]
    return draws


def _best(objective: ModelObjective, points: Floats, count: int) -> Floats:
    """No two of one loss: many draws fall on the same plateau, and a wave has aliases. The smallest stays."""
    points = points[np.argsort(np.log(np.abs(points) + 1e-300).sum(axis=1))]
    model, rows = Model.of(objective), objective.rows
    losses = [objective.loss(model.scores(part, rows.x), rows.y)[0] for part in _parts(objective, points)]
    means = np.concatenate([each.mean(axis=1) for each in losses]) + objective.penalty.value(points)
    rounded, firsts = np.unique([float(f"{loss:.5e}") for loss in means], return_index=True)
    return np.asarray(points[firsts[np.isfinite(rounded)][:count]])


def _descended(objective: Objective, theta: Floats, iterations: int) -> Floats:
    for point in descent(objective, theta, iterations):
        theta = point.theta
    return theta
