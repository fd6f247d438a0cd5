"""Collects a descent's iterates, with the parameters of only so many."""

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.solvers.solver import Iterates

# Beyond this many parameters, a trace holds them at so few rows that they make about 10 MB.
ALWAYS_TRACED, MOST_TRACED_NUMBERS = 10_000, 1_250_000


class Log:
    """Keeps the parameters of each `stride`-th iterate, and doubles the stride when there are too many."""

    def __init__(self, start: Iterates, most: float) -> None:
        self._parts, self._most, self._count, self._stride = list[Iterates](), most, 0, 1
        self._points = list[tuple[int, Floats]]()
        self.add(start)

    @property
    def reached(self) -> int:
        return int(self._parts[-1].iteration[-1])

    def add(self, iterates: Iterates) -> None:
        if not iterates.size:
            return
        if self._most < np.inf:
            for iteration, theta in zip(iterates.iteration.tolist(), iterates.theta, strict=True):
                if self._count % self._stride == 0:
                    self._points.append((iteration, theta.copy()))
                if len(self._points) > max(self._most, 1):
                    self._points, self._stride = self._points[::2], 2 * self._stride
                self._count += 1
            iterates = iterates._replace(theta=np.empty((iterates.size, 0)))
        self._parts.append(iterates)

    def ending_on(self, last: Iterates) -> tuple[Iterates, Integers | None]:
        """The iterates; and, if their `theta` lacks rows, the iterations of those that it has."""
        end = int(last.iteration[0])
        iterates = Iterates.join(
            [*self._parts, last._replace(theta=last.theta[:, : self._parts[0].theta.shape[1]])]
        )
        iterates = iterates.pick(np.append(iterates.iteration[:-1] < end, True))
        if self._most == np.inf:
            return iterates, None
        kept, thetas = zip(
            *(point for point in self._points if point[0] < end), (end, last.theta[0]), strict=True
        )
        return iterates._replace(theta=np.array(thetas)), np.array(kept) if len(
            kept
        ) < iterates.size else None
