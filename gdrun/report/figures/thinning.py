"""Picks the rows of a long trace that are worth drawing."""

from itertools import pairwise

import numpy as np

from gdrun.arrays import Floats, Integers


def telling_rows(*columns: Floats, most: int = 2000) -> Integers:
    """About `most` row numbers at most: the first, the last, and each column's extremes in every stretch.

    No spike is lost. Stretches are shortest at the start, so a logarithmic axis is served as well.
    """
    count = len(columns[0])
    if count <= most:
        return np.arange(count)
    each = most // (4 * len(columns))
    edges = np.union1d(np.geomspace(1, count, each).astype(int), np.linspace(0, count, each).astype(int))
    rows = {0, count - 1}
    for column in columns:
        for start, stop in pairwise(edges.tolist()):
            stretch = column[start:stop]
            rows.update((start + int(stretch.argmin()), start + int(stretch.argmax())))
    return np.array(sorted(rows))
