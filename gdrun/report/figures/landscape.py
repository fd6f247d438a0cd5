"""The landscape made ready to draw: its axes, its contour levels, and each run's way across it."""

from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from gdrun.arrays import Floats, Integers
from gdrun.report.figures import style
from gdrun.report.figures.lettering import legible
from gdrun.report.figures.options import OptionError, PlotOptions
from gdrun.report.figures.scales import Scale, limited, linear_scale
from gdrun.report.figures.subject import Contender, Subject
from gdrun.report.figures.traces import Course, telling_rows, until_lost
from gdrun.results.scene import MOST_DRAWN, Landscape
from gdrun.results.scene.view import ASPECT

_BANDS = 14
_LARGEST = 1e300


def outline(frame: Floats) -> Floats:
    """The way round a frame, back to its first corner."""
    return np.asarray(frame[[[0, 1, 1, 0, 0], [0, 0, 1, 1, 0]], [[0], [1]]].T)


class LandscapePlot:
    """With one parameter the second axis is the loss, and the landscape is a curve."""

    def __init__(
        self, subject: Subject, landscape: Landscape | None = None, options: PlotOptions | None = None
    ) -> None:
        landscape = landscape or subject.scene.landscape
        if landscape is None:
            raise OptionError(f"Beyond {MOST_DRAWN:,} parameters no path is drawn. Leave out --animate.")
        self.subject, self.landscape = subject, landscape
        self.is_curve = self.landscape.dimensions == 1
        self.loss = np.clip(self.landscape.loss, -_LARGEST, _LARGEST)
        names = [subject.parameter_label(column) for column in range(self.landscape.dimensions)]
        names = [f"{name}, standardized" if self.landscape.standardized else name for name in names]
        if self.landscape.is_slice:
            names = ["main direction", "second direction"]
        ends = self.landscape.frame.T.tolist()
        sides = [Scale(name, low, high) for name, (low, high) in zip(names, ends, strict=True)]
        self.x, self.y = sides[0], self._height_of_curve() if self.is_curve else sides[1]
        # The height of the panel over its width. Cropping keeps the proportions of the axes.
        self.shape = 1 / ASPECT * (self.x.high - self.x.low) / (self.y.high - self.y.low)
        if options:
            self.x, self.y = limited(self.x, options.xlim), limited(self.y, options.ylim)
        self.shape *= (self.y.high - self.y.low) / (self.x.high - self.x.low)

    def _height_of_curve(self) -> Scale:
        """The walls are cut off a little above the highest point that a run visits."""
        sign = self.subject.sign
        curve, visited = sign * self.loss[np.isfinite(self.loss)], sign * self.visited_losses()
        best = curve.min(initial=visited.min())
        worst = visited.max() + 0.3 * (visited.max() - best) if np.ptp(visited) else np.inf
        worst = min(worst, curve.max(initial=visited.max()))
        return linear_scale(self.subject.loss_name, sign * np.array([best, worst]))

    def visited_losses(self) -> Floats:
        """The losses of the runs while they are in the frame."""
        losses = [np.array([self.subject.summary["start_loss"]])]
        low, high = self.landscape.frame
        for route in map(self.route, self.subject.contenders):
            losses.append(route[((route[:, :-1] >= low) & (route[:, :-1] <= high)).all(axis=1), -1])
        return np.concatenate(losses).clip(-_LARGEST, _LARGEST)

    @cached_property
    def levels(self) -> Floats:
        """The rising edges of the contour bands; none if the loss is level.

        Bands are set by the area that they cover, least near the best loss, so a narrow valley gets
        several whatever the units are.
        """
        known = np.isfinite(self.loss)
        loss = self.loss[known]
        if not len(loss) or np.ptp(loss) <= 1e-13 * np.abs(loss).max():
            return np.empty(0)
        low, high = self.landscape.frame
        down, along = np.gradient((self.landscape.mesh - low) / (high - low), axis=(0, 1))
        areas = np.abs(down[..., 1] * along[..., 0] - down[..., 0] * along[..., 1])[known] + 1e-12
        shares = np.linspace(0, 1, _BANDS + 1) ** 2.6
        shares = shares if self.subject.sign > 0 else 1 - shares
        edges = np.unique(np.quantile(loss, shares, weights=areas, method="inverted_cdf"))
        gaps = np.minimum(np.diff(edges)[:-1], np.diff(edges)[1:])
        # Round numbers, as far as that keeps them apart.
        unit = 10 ** np.floor(np.log10(np.maximum(gaps / 2, 1e-300)))
        return np.unique([edges[0], *(np.round(edges[1:-1] / unit) * unit), edges[-1]])

    @property
    def band_colours(self) -> Floats:
        shares = np.linspace(0, 1, len(self.levels) - 1)
        return np.asarray(style.LANDSCAPE(shares if self.subject.sign > 0 else 1 - shares))

    @property
    def optimum(self) -> Floats:
        """One row like those of `route`, or none."""
        known, point = self.subject.optimum, self.landscape.optimum
        if not known or not known["parameters"]:
            return np.empty((0, self.landscape.dimensions + 1))
        return np.column_stack([point, np.full(len(point), known["loss"])])

    def route(self, contender: Contender, rows: Integers | None = None) -> Floats:
        """For those rows, or the telling ones: the coordinates on the landscape, then the loss."""
        trace = contender.run.trace
        points = np.column_stack([self.landscape.locate(trace.parameters), trace.loss])
        rows = telling_rows(*points.T, most=3000) if rows is None else rows
        return np.asarray(np.clip(points[rows], -_LARGEST, _LARGEST))

    def course(self, contender: Contender, rows: Integers | None = None) -> Course:
        """The route on the two axes."""
        return until_lost(
            self.route(contender, rows)[:, :2], self.x, self.y, may_return=not contender.diverged
        )

    def draw(self, axes: Axes) -> None:
        """The landscape and the optimum, but no paths."""
        axes.grid(False)
        axes.set_box_aspect(None if self.is_curve else self.shape)
        coordinates = np.moveaxis(self.landscape.mesh, -1, 0)
        if self.is_curve:
            x, heights = coordinates[0], self.y.place(self.loss)
            axes.fill_between(
                x, heights, self.y.low, color=style.LANDSCAPE(0.5), alpha=0.6, lw=0, gid="ground"
            )
            axes.plot(x, heights, color=style.CONTOUR, lw=2)
        elif len(self.levels):
            bands = axes.contourf(*coordinates, self.loss, self.levels, colors=self.band_colours)
            bands.set(edgecolor=style.CONTOUR, linewidth=0.35, antialiased=True, gid="ground")
        self._draw_walls(axes)
        for point in self.optimum:
            axes.plot(*point[:2], **style.OPTIMUM, label=self.subject.optimum_name, gid="optimum")

    def _draw_walls(self, axes: Axes) -> None:
        """A veil over what is out of bounds."""
        frame = np.array([(self.x.low, self.y.low), (self.x.high, self.y.high)])
        allowed = frame.copy()
        for side, walls in enumerate(self.landscape.walls.T):
            allowed[:, side] = walls.clip(*frame[:, side])
        if (allowed != frame).any():
            # The ring that runs backwards is a hole.
            rings = (Path(ring, closed=True) for ring in (outline(frame), outline(allowed)[::-1]))
            veil = Path.make_compound_path(*rings)
            axes.add_patch(PathPatch(veil, **style.OUT_OF_BOUNDS, label="out of bounds", gid="veil"))

    def remark(self) -> str:
        problem, landscape = self.subject.summary["problem"], self.landscape
        remarks = []
        if problem["kind"] == "function" and problem["formula"]:
            remarks.append(legible(problem["formula"], "", 80) + " ·" * landscape.is_slice)
        if landscape.is_slice:
            through = f"the {self.subject.optimum_name}" if len(landscape.optimum) else "the end"
            remarks.append(
                f"{len(landscape.origin):,} parameters, seen on a plane through {through}. "
                f"It holds {np.floor(1000 * landscape.share + 1e-6) / 10:g}% of the way there."
            )
        if landscape.standardized:
            remarks.append("Drawn in the standardized space that was descended.")
        if not landscape.exact:
            remarks.append("The landscape is estimated from a sample of the rows.")
        return " ".join(filter(None, remarks))
