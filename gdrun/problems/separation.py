"""Proves that a linear model has no minimum: some direction fits rows ever better, and none worse."""

from typing import Any

import numpy as np

from gdrun.arrays import Floats, is_sparse
lazy from gdrun.problems.linear import LinearObjective

# A row with a smaller margin is not on its way to a perfect fit.
_OVERLAP = 12.0


def all_margins(objective: LinearObjective, theta: Floats, offset: float = 0.0) -> Floats:
    def of(x: Any, y: Floats) -> Floats:
        return objective.margins(objective.forward(theta, x)[0] - offset, y)

    stripes = objective.rows.map_stripes(
        lambda blocks: np.concatenate([of(x, y) for x, y in blocks]), 1, objective.outputs, True
    )
    margins = np.concatenate(stripes)
    return margins if objective.outputs == 1 else margins[margins != np.inf]


def is_shown_by(objective: LinearObjective, theta: Floats) -> bool:
    found, direction = all_margins(objective, theta), theta
    if found.min() > 1e-6 * found.max() and found.min() > 0:
        return objective.penalty.is_endless_along(direction)
    if found.max() < _OVERLAP or not objective.can_be_analysed:
        return False
    # Where classes overlap in part, the direction must leave the scores of those rows as they are.
    if found.min() < _OVERLAP:
        direction = objective.idle_on(theta, _OVERLAP)
        found = all_margins(objective, direction, objective.scaler.offset)
    is_proof = found.max() > 1 and found.min() >= -1e-10 * found.max()
    return bool(is_proof and objective.penalty.is_endless_along(direction))


def has_a_telling_feature(objective: LinearObjective) -> bool:
    """One that keeps its sign, and is 0 in all rows of some class or with a count, but not in all rows."""
    is_count = not objective.is_nonnegative
    classes = np.arange(max(objective.outputs, 2))

    def sums(x: Any, y: Floats) -> Floats:
        groups = ((y > 0) if is_count else y)[:, None] == classes
        signs = x.sign() if is_sparse(x) else np.sign(x, dtype=np.float64)
        return np.stack([abs(signs).T @ groups.astype(np.float64), signs.T @ groups.astype(np.float64)])

    present, signed = objective.rows.mean(sums, breadth=len(classes), as_stored=True)
    keeps_its_sign = (present.sum(axis=1) == np.abs(signed.sum(axis=1))) & present.any(axis=1)
    return bool((keeps_its_sign & (present[:, int(is_count) :] == 0).any(axis=1)).any())
