"""How the outcome of a sweep depends on its settings: curves, a heat map, or a panel for each key."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from gdrun.arrays import Floats, Integers
from gdrun.report.figures import style
from gdrun.report.figures.lettering import legible
from gdrun.report.figures.scales import (
    Scale,
    compressed_scale,
    distinct_labels,
    fitting_scale,
    linear_scale,
    named_scale,
)
from gdrun.report.figures.sheet import Heading, Key, Sheet
from gdrun.report.wording import setting, tally
from gdrun.results.summary import SweepSummary

_BEST: style.Look = style.OPTIMUM | {"zorder": 8, "ms": 16, "mfc": "white", "mew": 1.3, "label": "best"}
_LOST: style.Look = style.DIVERGED | {"mfc": style.MUTED, "ms": 9}
_LOST_CELL, _SHORT_CELL = "#d9dde2", "#8d97a3"
_RUN: style.Look = {"linestyle": "none", "marker": "o", "ms": 3.5, "mew": 0, "color": style.FAINT}
_TRAINING: style.Look = {"lw": 1.2, "marker": "o", "ms": 4, "mfc": "white"}
_MOST_PANELS = 9


class _Knob:
    """A swept key. `chosen` has the index of each run's value, and `places` its position on `scale`."""

    def __init__(self, key: str, values: list[Any], chosen: Integers) -> None:
        self.label, self.chosen = legible(key, "the swept key"), chosen
        self.numeric = all(type(value) in (int, float) for value in values)
        numbers = np.array(values if self.numeric else range(len(values)), dtype=float)
        if self.numeric:
            self.names = distinct_labels(values, least_digits=3)
            steps = np.diff(np.sort(numbers))
            even = len(steps) > 1 and np.allclose(steps, steps[0], atol=0)
            self.scale = linear_scale(self.label, numbers) if even else fitting_scale(self.label, numbers)
        else:
            self.names = [legible(setting(value), f"value {at}", 24) for at, value in enumerate(values, 1)]
            self.scale = named_scale(self.label, self.names)
        self.places = self.scale.place(numbers[chosen])


class _Sweep:
    def __init__(self, summary: SweepSummary) -> None:
        runs = summary["runs"]
        self.summary, self.best = summary, summary["best"]
        indices = np.array([run["index"] for run in runs], dtype=np.int64)
        choices = np.unravel_index(indices, [len(values) for values in summary["over"].values()])
        knobs = list(map(_Knob, summary["over"], summary["over"].values(), choices, strict=True))
        self.knobs = [knob for knob in knobs if len(knob.names) > 1] or knobs[:1]
        self.lost = np.array([run["status"] == "diverged" for run in runs], dtype=bool)
        validated = any(run["validation_loss"] is not None for run in runs)
        losses = [run["validation_loss"] if validated else run["loss"] for run in runs]
        self.loss = np.where(self.lost, np.nan, np.array(losses, dtype=float))
        self.epochs = np.where(self.lost, np.nan, [run["epochs"] for run in runs])
        names = {run["problem"]["loss"] for run in runs}
        label = f"final {'validation ' * validated}{names.pop() if len(names) == 1 else 'loss'}"
        self.scale = named_scale(label, [""]) if self.lost.all() else fitting_scale(label, self.loss)
        # Beside the loss of rows held out.
        is_shown = validated and not self.lost.all()
        self.training = np.where(self.lost, np.nan, [run["loss"] for run in runs]) if is_shown else None
        both = np.append(self.loss, self.training) if self.training is not None else None
        self.shared_scale = (
            self.scale if both is None else fitting_scale(label.replace("validation ", ""), both)
        )
        self.sign = -1 if any(run["problem"]["maximize"] for run in runs) else 1

    @property
    def is_a_map(self) -> bool:
        """With two keys, unless one is numeric and the other has few enough names for a curve each."""
        named = [len(knob.names) for knob in self.knobs if not knob.numeric]
        return len(self.knobs) == 2 and not (len(named) == 1 and named[0] <= len(style.COLOURS))

    def heading(self, extra: str = "") -> Heading:
        remarks = [f"{tally(self.summary)}."]
        if self.best is not None:
            point = ", ".join(f"{knob.label}={knob.names[knob.chosen[self.best]]}" for knob in self.knobs)
            remarks.append(f"Best is {point}: {self.summary['reason']}.")
        return Heading(legible(self.summary["name"], "Sweep", 60), " ".join([*remarks, extra]))

    def keys(self, lost: style.Look = _LOST) -> list[Key]:
        return [Key("diverged", lost)] if self.lost.any() else []

    def line_keys(self, has_series: bool) -> list[Key]:
        colour = {"color": style.MUTED if has_series else style.colour_of(0)}
        keys = [Key("validation", colour | style.DASHED), Key("training", colour | _TRAINING)]
        return keys * (self.training is not None)

    def mark_best(self, axes: Axes, x: Floats, y: Floats) -> None:
        if self.best is not None:
            axes.plot(x[self.best], y[self.best], **_BEST)


def has_a_heat_map(summary: SweepSummary) -> bool:
    return _Sweep(summary).is_a_map


def paint_sweep(summary: SweepSummary, sheet: Sheet) -> None:
    sweep = _Sweep(summary)
    if sweep.is_a_map:
        _paint_map(sweep, sheet)
    elif len(sweep.knobs) > 2:
        _paint_profiles(sweep, sheet)
    else:
        _paint_curves(sweep, sheet, *sorted(sweep.knobs, key=lambda knob: not knob.numeric))


def _line(knob: _Knob, index: int) -> style.Look:
    joined = {"lw": 1.8, "ms": 5} if knob.numeric else {"linestyle": "none", "ms": 8}
    dotted = len(knob.names) <= 60 or not knob.numeric
    return {"color": style.colour_of(index), "marker": style.shape_of(index) if dotted else "", **joined}


def _paint_curves(sweep: _Sweep, sheet: Sheet, along: _Knob, series: _Knob | None = None) -> None:
    """The loss against one key, with a curve for each value of another; and the cost, where that differs."""
    measures = [(sweep.shared_scale, sweep.loss)]
    if len(np.unique(sweep.epochs[~sweep.lost])) > 1:
        measures.append((fitting_scale("epochs used", sweep.epochs), sweep.epochs))
    keys = [Key(name, _line(along, at)) for at, name in enumerate(series.names)] if series else []
    cell = (7.8, 4.2) if len(measures) == 1 else (5.2, 4.2) if along.numeric else (7.8, 3.0)
    grid = (1, len(measures)) if along.numeric else (len(measures), 1)
    sheet.arrange(sweep.heading(), keys + sweep.line_keys(bool(series)) + sweep.keys(), cell, grid)
    for index, (scale, values) in enumerate(measures):
        _curves_panel(sweep, sheet, index, along, scale, values, series)


def _curves_panel(
    sweep: _Sweep, sheet: Sheet, index: int, along: _Knob, scale: Scale, values: Floats, series: _Knob | None
) -> Axes:
    """Curves through the best of `values` at each place, under a strip for the runs that diverged."""
    x, curves = along.places, series.chosen if series else np.zeros_like(along.chosen)
    losers, strip = np.unique(curves[sweep.lost]), 0.07 * (scale.high - scale.low)
    axes = sheet.panel(along.scale, replace(scale, high=scale.high + strip * len(losers)), index)
    heights = scale.place(values)
    for at in np.unique(curves):
        places, group = np.unique(x[curves == at], return_inverse=True)
        best = np.full(len(places), np.nan)
        np.fmin.at(best, group, sweep.sign * heights[curves == at])
        (line,) = axes.plot(places, sweep.sign * best, **_line(along, at))
        if values is sweep.loss and sweep.training is not None:
            line.set(**style.DASHED if along.numeric else {})  # as validation is in the loss figure
            # Of the same runs.
            is_drawn = sweep.sign * heights[curves == at] == best[group]
            training = np.full(len(places), np.nan)
            training[group[is_drawn]] = scale.place(sweep.training[curves == at][is_drawn])
            joined: style.Look = {} if along.numeric else {"linestyle": "none"}
            axes.plot(places, training, **_TRAINING | joined, color=style.colour_of(at))
    for row, at in enumerate(losers[::-1]):
        lost = np.unique(x[sweep.lost & (curves == at)])
        colour = style.colour_of(at) if series else style.MUTED
        look = style.vary(_LOST, mfc=colour, mew=0 if len(lost) > 30 else _LOST["mew"])
        axes.plot(lost, np.full(len(lost), scale.high + strip * (row + 0.5)), **look)
    sweep.mark_best(axes, x, heights)
    return axes


def _paint_map(sweep: _Sweep, sheet: Sheet) -> None:
    swatch = {"linestyle": "none", "marker": "s", "ms": 11, "color": _LOST_CELL}
    scale, values, sign, keys = sweep.scale, sweep.loss, sweep.sign, sweep.keys(swatch)
    # Runs that met their stop rule all end at much the same loss, and are ranked by their epochs.
    met = np.array([run.get("cause") in ("loss", "gap") for run in sweep.summary["runs"]], dtype=bool)
    short = ~(met | sweep.lost) & met.any()
    if met.any():
        values, sign = np.where(met, sweep.epochs, np.nan), 1
        scale = fitting_scale("epochs to the stop rule", values)
        keys += [Key("stop rule not met", swatch | {"color": _SHORT_CELL})] if short.any() else []
    maps = [(scale, values)]
    if sweep.training is not None:
        label = sweep.scale.label.replace("validation", "training")
        maps.append((fitting_scale(label, sweep.training), sweep.training))
    sheet.arrange(sweep.heading(), keys, (8.4, 5.0) if len(maps) == 1 else (5.4, 4.4), (1, len(maps)))
    for index, (scale, values) in enumerate(maps):
        _map_panel(sweep, sheet, index, scale, values, sign, short)


def _map_panel(
    sweep: _Sweep, sheet: Sheet, index: int, scale: Scale, values: Floats, sign: int, short: Any
) -> None:
    rows, columns = sweep.knobs
    scale = _spread_out(scale, values, sign)
    x, y = (named_scale(knob.label, knob.names) for knob in (columns, rows))
    axes = sheet.panel(x, y, index)
    axes.grid(False)
    cells = np.ones((len(rows.names), len(columns.names), 4))
    # The best is the brightest.
    colours = colormaps["viridis_r" if sign > 0 else "viridis"].with_extremes(bad=_LOST_CELL)
    shares = (scale.place(values) - scale.low) / (scale.high - scale.low)
    cells[rows.chosen, columns.chosen] = colours(shares)
    cells[rows.chosen[short], columns.chosen[short]] = to_rgba(_SHORT_CELL)
    seams = {"edgecolor": "white", "lw": 0.6} if max(cells.shape) <= 30 else {"rasterized": True}
    edges = (np.arange(len(knob.names) + 1) - 0.5 for knob in (columns, rows))
    axes.pcolormesh(*edges, cells, **seams)
    sweep.mark_best(axes, columns.chosen.astype(float), rows.chosen.astype(float))
    if not sweep.lost.all():
        sheet.colour_bar(axes, scale, colours)


def _spread_out(scale: Scale, values: Floats, sign: int) -> Scale:
    """A few bad runs would take up all the colours, and leave one for the rest."""
    known = values[np.isfinite(values)]
    if not len(known):
        return scale
    best, usual = sign * np.min(sign * known), sign * np.quantile(sign * known, 0.75, method="lower")
    share = np.ptp(scale.place([best, usual])) / (scale.high - scale.low)
    # Runs that differ only by rounding should look alike.
    is_crowded = share < 0.1 and abs(usual - best) > 1e-9 * abs(best)
    return compressed_scale(scale.label, known, best, abs(usual - best)) if is_crowded else scale


def _paint_profiles(sweep: _Sweep, sheet: Sheet) -> None:
    """For each key, every run as a dot, and the best that each value allows."""
    knobs = sweep.knobs[:_MOST_PANELS]
    across = 2 if len(knobs) == 4 else 3
    keys = [Key("a run", _RUN), Key("the best with that value", {"color": style.colour_of(0), "marker": "o"})]
    heading = sweep.heading(f"The first {len(knobs)} keys are shown." if knobs != sweep.knobs else "")
    sheet.arrange(
        heading,
        keys + sweep.line_keys(False)[1:] + sweep.keys(),
        (3.9, 3.4),
        (math.ceil(len(knobs) / across), across),
    )
    heights = sweep.shared_scale.place(sweep.loss)
    for index, knob in enumerate(knobs):
        axes = _curves_panel(sweep, sheet, index, knob, sweep.shared_scale, sweep.loss, None)
        axes.plot(knob.places, heights, **_RUN, alpha=0.6, zorder=1.9, rasterized=len(heights) > 2000)
