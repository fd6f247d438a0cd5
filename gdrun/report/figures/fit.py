"""The data, and what the runs have fitted to it."""

from itertools import count
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gdrun.arrays import Floats
from gdrun.problems.names import label_of
from gdrun.report.figures import style
from gdrun.report.figures.lettering import legible
from gdrun.report.figures.scales import Scale, linear_scale, named_scale
from gdrun.report.figures.sheet import MOST_RUN_PANELS, Heading, Key, Sheet, grid_for
from gdrun.report.figures.subject import Subject
from gdrun.report.figures.viewpoint import slope_view
from gdrun.report.wording import number

_POINT: style.Look = {"linestyle": "none", "marker": "o", "mew": 0, "color": "#3e4c59"}
_TWO_CLASSES: tuple[style.Look, ...] = (_POINT, _POINT | {"marker": "^", "color": "#c78a00"})
_HELD_OUT: style.Look = _POINT | {"mfc": "none", "mew": 0.9, "color": style.COLOURS[1], "label": "held out"}


class _Data:
    """The points of a data problem, with their names and axes."""

    def __init__(self, subject: Subject) -> None:
        summary, fit = subject.summary["data"], subject.scene.fit
        assert summary is not None and fit is not None
        self.subject, self.fit = subject, fit
        self.classes = [subject.spell(label_of(name)) for name in summary["classes"] or ()]
        self.target = subject.spell(summary["target"])
        self.is_softmax = subject.summary["problem"]["loss"] == "softmax"
        is_chance = self.classes and not self.is_softmax
        self.predicted = f"probability of {self.target} = {self.classes[1]}" if is_chance else self.target
        held = fit.held_out.reshape(-1, 2)[:, 0]
        columns = zip(summary["features"], (np.append(column, held) for column in fit.x.T), strict=False)
        self.features = [linear_scale(subject.spell(name), values) for name, values in columns]
        # Many points are drawn small and faint, so that their density shows.
        crowd = np.log10(len(fit.y))
        self.dots: style.Look = {
            "ms": np.interp(crowd, [1, 3], [6, 2.8]),
            "alpha": np.interp(crowd, [1, 3], [0.9, 0.45]),
        }
        self.fits = [(each, fit.after[each.index]) for each in subject.contenders]

    def groups(self) -> list[tuple[Key, Any]]:
        """The key and the rows of each class; or of all the data."""
        if not self.classes:
            return [(Key("data", _POINT), slice(None))]
        many = (_POINT | {"color": style.colour_of(at), "marker": style.shape_of(at)} for at in count())
        looks = zip(self.classes, _TWO_CLASSES if len(self.classes) == 2 else many, strict=False)
        return [
            (Key(f"{self.target} = {name}", look), self.fit.y == at) for at, (name, look) in enumerate(looks)
        ]

    def scatter(self, axes: Axes, *columns: Floats) -> None:
        for key, rows in self.groups():
            axes.plot(*(column[rows] for column in columns), **key.look | self.dots, zorder=2.5)

    def keys(self, alone: str) -> list[Key]:
        """The points; then the runs, a single one being called `alone`."""
        return [key for key, _ in self.groups()] + self.subject.keys(alone, marker="")

    def heading(self, title: str, judged: bool = True) -> Heading:
        summary, shown = self.subject.summary, len(self.fit.y)
        remarks = [legible(summary["problem"]["formula"] or "", "", 70)] if judged else []
        if judged and self.subject.alone:
            metrics = (summary["metrics"] or {}).items()
            rows = "training " * (summary["validation_loss"] is not None)
            remarks += [f"{rows}{name} {number(value, 4)}" for name, value in metrics if value is not None]
        remarks.append(
            f"{shown:,} rows" if shown == self.fit.total else f"{shown:,} of {self.fit.total:,} rows"
        )
        return self.subject.heading(title, ", ".join(filter(None, remarks)))

    def height(self, label: str) -> Scale:
        """Holds the targets, and the fits as far as they stay near them."""
        if self.is_softmax:
            return named_scale(label, self.classes)
        y = np.append(self.fit.y, self.fit.held_out.reshape(-1, 2)[:, 1])
        room = np.ptp(y) or abs(y[0]) or 1
        fits = [
            np.clip(after, y.min() - room, y.max() + room) for each, after in self.fits if not each.diverged
        ]
        return linear_scale(label, np.concatenate([y, *map(np.ravel, fits)]))


def paint_fit(subject: Subject, sheet: Sheet) -> None:
    data = _Data(subject)
    {1: _paint_curve, 2: _paint_sheets}.get(len(data.features), _paint_agreement)(data, sheet)


def curve_panel(subject: Subject, sheet: Sheet, index: int) -> tuple[Axes, Scale]:
    """The points of one feature, for curves to be drawn over; and the scale of their heights."""
    data = _Data(subject)
    axes = sheet.panel(data.features[0], y := data.height(data.predicted), index)
    data.scatter(axes, data.fit.x[:, 0], data.fit.y)
    if data.fit.held_out.size:
        axes.plot(*data.fit.held_out.T, **_HELD_OUT | data.dots, zorder=2.4)
    return axes, y


def paint_data(subject: Subject, sheet: Sheet) -> None:
    """Two features: the points in three dimensions, or classes from above with their regions."""
    data = _Data(subject)
    if data.classes:
        _paint_regions(data, sheet)
        return
    sheet.arrange(data.heading("the data", judged=False), [], (7.8, 5.4))
    z = linear_scale(data.target, data.fit.y)
    axes = sheet.space([*data.features, z], *slope_view(data.fit.x, data.fit.y))
    # The shadows on the floor show where in space each point is.
    axes.plot(*data.fit.x.T, z.low, **style.vary(_POINT | data.dots, color="#d5dae0"))
    data.scatter(axes, *data.fit.x.T, data.fit.y)


def _paint_curve(data: _Data, sheet: Sheet) -> None:
    sheet.arrange(data.heading("data and fit"), data.keys("fit"), (7.8, 4.4))
    fit, (axes, y) = data.fit, curve_panel(data.subject, sheet, 0)
    # The start is shown when the runs share it and it crosses the picture.
    if (fit.before == fit.before[0]).all() and ((fit.before > y.low) & (fit.before < y.high)).any():
        axes.plot(fit.mesh, y.place(fit.before[0]), **style.DASHED, color=style.FAINT, label="at the start")
    for contender, after in data.fits:
        axes.plot(fit.mesh, y.place(after), **style.vary(contender.line, lw=contender.width + 0.5))


def _paint_sheets(data: _Data, sheet: Sheet) -> None:
    z = data.height(data.predicted)
    sheet.arrange(data.heading("data and fit"), data.keys("fit"), (7.8, 5.4))
    axes = sheet.space([*data.features, z], *slope_view(data.fit.x, data.fit.y))
    x, y = np.moveaxis(data.fit.mesh, -1, 0)
    for contender, after in data.fits:
        heights = np.where((after >= z.low) & (after <= z.high), after, np.nan)
        stride = round((len(x) - 1) / 8)
        look = {"color": contender.colour, "rstride": stride, "cstride": stride}
        if not np.isnan(heights).all():
            if data.subject.alone:
                axes.plot_surface(x, y, heights, **look, alpha=0.13, shade=False, lw=0)
            axes.plot_wireframe(x, y, heights, **look, alpha=0.7, lw=contender.width * 0.45)
    data.scatter(axes, *data.fit.x.T, data.fit.y)


def _paint_regions(data: _Data, sheet: Sheet) -> None:
    """A panel for each run."""
    fits, groups = data.fits[:MOST_RUN_PANELS], data.groups()
    keys, cell = [key for key, _ in groups][:24], (7.8, 5.6) if len(fits) == 1 else (4.2, 4.0)
    sheet.arrange(data.heading("the classes, and their regions"), keys, cell, grid_for(len(fits)))
    x, y = np.moveaxis(data.fit.mesh, -1, 0)
    for index, (contender, after) in enumerate(fits):
        axes = sheet.panel(data.features[0], data.features[1], index)
        axes.grid(False)
        axes.set_title("" if data.subject.alone else contender.name, size="medium", pad=5)
        for at, (key, _) in enumerate(groups):
            share = _smoothed(after == at) if data.is_softmax else after if at else 1 - after
            if np.nanmax(share) > 0.5:
                axes.contourf(x, y, share, [0.5, 2], colors=key.look["color"], alpha=0.16, antialiased=True)
            if np.nanmin(share) < 0.5 < np.nanmax(share):
                axes.contour(x, y, share, [0.5], colors=style.MUTED, linewidths=1)
        data.scatter(axes, *data.fit.x.T)


def _smoothed(is_inside: Any) -> Floats:
    """So that a region's edge does not show the steps of the mesh."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(is_inside, 2, "edge"), (5, 5))
    return np.asarray(windows.mean(axis=(2, 3)))


def _paint_agreement(data: _Data, sheet: Sheet) -> None:
    """Predicted against actual. Classes are spread into two strips, so that their points do not coincide."""
    actual, y = data.fit.y, data.height(data.predicted if data.classes else f"predicted {data.target}")
    x: Scale = Scale(f"actual {data.target}", y.low, y.high)
    perfect, label = [y.low, y.high], "a perfect fit"
    if data.classes:
        x, perfect, label = named_scale(x.label, data.classes), [0.5, 0.5], "even odds"
        actual = actual + np.random.default_rng(0).uniform(-0.3, 0.3, len(actual))
    keys = data.subject.keys("a row", linestyle="none")
    sheet.arrange(data.heading("predicted against actual"), keys, (7.0, 5.0))
    axes = sheet.panel(x, y)
    axes.plot([x.low, x.high], perfect, **style.vary(style.OPTIMUM_LEVEL, zorder=3), label=label)
    for contender, after in data.fits:
        look = style.vary(_POINT | data.dots, color=contender.colour, marker=contender.shape)
        axes.plot(actual, y.place(after), **look)
