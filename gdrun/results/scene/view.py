"""Chooses what part of a landscape to show."""

from collections.abc import Callable, Sequence

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.results.trace import Trace

# Points of a landscape, along the last axis of an array -> the loss at each.
LossOn = Callable[[Floats], Floats]

# Width over height of the panel that a frame fills.
ASPECT = 4 / 3
_MOST_ROWS = 5000
_MARGIN = 0.12
# Sides that differ by less than this factor are drawn to one scale, so that right angles look right.
# Parameters that share their units are, until the path would be a mere line.
_SIMILAR, _SIMILAR_IN_ONE_UNIT = 5.0, 100.0
# The valleys that a run did not take may widen its frame by this factor.
_WIDEST_BASIN = 3.0
_FARTHEST = 1e150


def _slid_off(trace: Trace) -> bool:
    """Whether the ground levelled under the run, and then fell away more steeply than at its start."""
    slope, loss, calmest = trace.gradient_norm, trace.loss, int(trace.gradient_norm.argmin())
    went_on = (loss[-1] - loss[calmest]) * (loss[calmest] - loss[0]) > 0
    return bool(went_on and 2 * slope[calmest] < slope[0] < slope[-1])


def passed_saddle(traces: Sequence[Trace]) -> Floats | None:
    """Of the runs that slid off a saddle, the point nearest to it."""
    passes = [(trace.gradient_norm.min(), at) for at, trace in enumerate(traces) if _slid_off(trace)]
    if not passes:
        return None
    nearest = traces[min(passes)[1]]
    return np.asarray(nearest.parameters[nearest.gradient_norm.argmin()])


def worth_showing(traces: Sequence[Trace], saddle: Floats | None) -> list[Floats]:
    """Each run's parameters. One that runs away gives its first few, or only its start if others stay.

    Around a `saddle`, a run that is still on its way counts while it is no further from it than at its start.
    """
    paths, stays = [], []
    for trace in traces:
        drawn = trace.parameters[:, :2]
        rows = np.union1d(spread_rows(len(drawn), _MOST_ROWS), [drawn.argmin(axis=0), drawn.argmax(axis=0)])
        path, slope = np.clip(trace.parameters[rows], -_FARTHEST, _FARTHEST), trace.gradient_norm[rows]
        if saddle is not None and slope[-1] > 0.1 * slope[0]:
            distance = np.abs(path - saddle).max(axis=1)
            path, slope = path[distance <= distance[0]], slope[distance <= distance[0]]
        distance = np.abs(path - path[0]).max(axis=1)
        speeding = distance[-1] > 3 * distance[: (len(path) + 1) // 2].max()
        stays.append(not speeding or slope[-1] <= 10 * slope[0])
        paths.append(path if stays[-1] else path[: max(1, int(np.argmin(slope <= 3 * slope[0])))])
    return [path if stay or not any(stays) else path[:1] for path, stay in zip(paths, stays, strict=True)]


def spread_rows(count: int, most: int) -> Integers:
    """Row numbers that are dense at the start, where a descent moves most."""
    if count <= most:
        return np.arange(count)
    return np.unique(np.geomspace(1, count, most).round().astype(np.int64) - 1)


def frame_around(points: Floats, shares_units: bool = False) -> Floats:
    """The lower and upper corner of a frame that holds `points` with a margin."""
    low, high = points.min(axis=0), points.max(axis=0)
    centre, sides = (low + high) / 2, (high - low) * (1 + 2 * _MARGIN)
    moved = sides > 1e-9 * np.maximum(np.abs(centre), 1e-3 * sides.max())
    sides = np.where(moved, sides, sides[moved].max() if moved.any() else 2 * max(np.abs(centre).max(), 1))
    sides = np.maximum(sides, 1e-9 * np.abs(centre))
    if len(sides) == 2 and sides.max() < (_SIMILAR_IN_ONE_UNIT if shares_units else _SIMILAR) * sides.min():
        sides = np.array([ASPECT, 1]) * max(sides[0] / ASPECT, sides[1])
    return np.array([centre - sides / 2, centre + sides / 2])


def close_frame(paths: Sequence[Floats], goal: Floats, whole: Floats) -> Floats | None:
    """A frame of the shape of `whole` around the goal and the later part of the paths, if that is small."""
    sides = whole[1] - whole[0]
    for skipped in (0.1, 0.5):
        points = np.vstack([goal, *(path[int(skipped * len(path)) :] for path in paths if len(path) >= 20)])
        share = (np.ptp(points, axis=0) / sides).max() * (1 + 2 * _MARGIN)
        # Paths that glide into the goal look the same at every scale, and their second half tells nothing.
        if 0.002 < share < 0.2 and (skipped < 0.5 or len(paths) > 1):
            return np.asarray(
                (points.min(axis=0) + points.max(axis=0)) / 2 + np.outer([-0.5, 0.5], share * sides)
            )
    return None


def mesh_on(frame: Floats, count: int) -> Floats:
    """`count` points along each side: (count, 1) or (count, count, 2)."""
    return np.stack(np.meshgrid(*np.linspace(frame[0], frame[1], count).T), axis=-1)


def breadth(loss_on: LossOn, points: Floats) -> Floats:
    """Two points on either side of a slice's origin, where the loss has changed enough to show its shape.

    A nearly straight path would else get so thin a frame that any hollow looked like a narrow valley.
    """
    length = np.ptp(points[:, 0])
    sides = np.multiply.outer(np.geomspace(1e-3, 0.3, 12) * length, [[0, -1], [0, 1]])
    level, start = loss_on(np.array([[0, 0], points[0]]))
    gentle = np.abs(loss_on(sides) - level).max(axis=1) <= 0.3 * abs(start - level)
    return np.asarray(sides[gentle][-1:].reshape(-1, 2))


def basin(loss_on: LossOn, frame: Floats, trace: Trace) -> Floats:
    """Points around `frame` that are better than the run's start, if they form one compact patch; else none.

    They bring the valleys that the run did not take into view.
    """
    centre, reach = frame.mean(axis=0), (frame[1] - frame[0]) * (8 if frame.shape[1] == 1 else 2)
    mesh = mesh_on(np.array([centre - reach, centre + reach]), 201 if frame.shape[1] == 1 else 41)
    better = (loss_on(mesh) - trace.loss[0]) * np.sign(trace.loss[-1] - trace.loss[0]) > 0
    points: Floats = mesh[better]
    if not len(points) or better[(slice(1, -1),) * better.ndim].sum() < len(points):
        return points[:0]
    # A thin valley can slip through the edge between two points of the mesh, but fills little of its box.
    box = np.prod(np.ptp(np.argwhere(better), axis=0) + 1)
    is_near = (np.ptp(np.vstack([points, frame]), axis=0) <= _WIDEST_BASIN * (frame[1] - frame[0])).all()
    return points if is_near and len(points) > 0.4 * box else points[:0]
