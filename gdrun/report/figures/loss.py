"""The loss curve: against iterations and epochs, and as the gap to the optimum where that shows more."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from gdrun.arrays import Floats
from gdrun.report.figures import style
from gdrun.report.figures.lettering import legible
from gdrun.report.figures.options import Clock, OptionError, PlotOptions
from gdrun.report.figures.scales import LogScale, Scale, as_asked, fitting_scale
from gdrun.report.figures.sheet import Key, Sheet
from gdrun.report.figures.subject import Contender, Subject
from gdrun.report.figures.traces import curve, draw_history, telling_rows
from gdrun.report.wording import fair_clock, outcome, verdict
from gdrun.results.records import ComparisonRecord
from gdrun.results.trace import Band, Trace

_BAND: style.Look = {"color": style.MUTED, "lw": 9, "alpha": 0.2, "solid_capstyle": "butt"}


class _Measure(NamedTuple):
    """What a panel shows: "loss", "gap" or "gradient_norm"."""

    name: str
    scale: Scale
    # From a loss. The gradient norm does not follow from one.
    of_loss: Callable[[Floats], Floats] = np.asarray

    def of(self, trace: Trace) -> Floats:
        return trace.gradient_norm if self.name == "gradient_norm" else self.of_loss(trace.loss)


def paint_loss(subject: Subject, sheet: Sheet) -> None:
    most = 1 if sheet.is_small else 2
    clocks, measures = _clocks(subject, sheet.options)[:most], _measures(subject, sheet.options)[:most]
    grid = (len(measures), len(clocks)) if len(clocks) > 1 else (1, len(measures))
    cell = {1: (7.8, 4.4), 2: (5.2, 3.8), 4: (5.2, 3.3)}[grid[0] * grid[1]]
    title = "loss" if len(measures) > 1 else measures[0].name.replace("_", " ")
    has_band = measures[0].name != "gradient_norm" and sheet.options.x != "seconds"
    keys = _keys(subject, measures[0].name, has_band)
    sheet.arrange(subject.heading(title, _remark(subject, clocks[0][0], has_band)), keys, cell, grid)
    for index, (measure, (clock, x)) in enumerate(product(measures, clocks)):
        y, is_loss = measure.scale, measure.name == "loss"
        axes = sheet.panel(x, y, index)
        for each in subject.contenders:
            _draw_loss(axes, each, clock, x, measure, each.run.band if has_band else None)
            if is_loss and (held_out := each.run.trace.validation_loss) is not None:
                axes.plot(*curve(x, y, each.time(clock), held_out).T, **each.line | style.DASHED)
        if is_loss and subject.optimum and y.low <= (level := y.place(subject.optimum["loss"])) <= y.high:
            axes.axhline(float(level), **style.OPTIMUM_LEVEL, label=subject.optimum_name)


def loss_scale(subject: Subject) -> Scale:
    """Holds the runs that stayed steady, and enough of the others to see them leave."""
    losses = [values for each in subject.steady for values in _losses(each)]
    starts = [each.run.trace.loss[:1] for each in subject.contenders]
    scale = fitting_scale(subject.loss_name, np.concatenate(losses + starts))
    if len(subject.steady) == len(subject.contenders):
        return scale
    room = 0.25 * (scale.high - scale.low)
    return (
        replace(scale, high=scale.high + room) if subject.sign > 0 else replace(scale, low=scale.low - room)
    )


def _losses(contender: Contender) -> list[Floats]:
    trace, band = contender.run.trace, contender.run.band
    spread = [band.lower, band.upper] if band else []
    return [trace.loss, *spread, *([] if trace.validation_loss is None else [trace.validation_loss])]


def _clocks(subject: Subject, options: PlotOptions) -> list[tuple[Clock, Scale]]:
    """The fair one first. Limits are in the units of one."""
    clocks: list[Clock] = [options.x or subject.clock]
    clocks += ["iteration"] if clocks == ["epoch"] and not (options.x or options.xlim) else []

    def scale(clock: Clock) -> Scale:
        times = np.concatenate([each.time(clock) for each in subject.contenders])
        return as_asked(subject.time_scale(clock), times, options.xscale, options.xlim)

    return [(clock, scale(clock)) for clock in clocks]


def _measures(subject: Subject, options: PlotOptions) -> list[_Measure]:
    """By default the loss; and the gap, if the loss flattens out and hides how fast that closes."""

    def values(measure: _Measure) -> Floats:
        return np.concatenate([measure.of(each.run.trace) for each in subject.steady])

    def fitted(measure: _Measure, label: str) -> _Measure:
        return measure._replace(scale=fitting_scale(label, values(measure)))

    loss = _Measure("loss", loss_scale(subject))
    every = {"loss": loss, "gradient_norm": fitted(loss._replace(name="gradient_norm"), "gradient norm")}
    names = [options.y or "loss"]
    if subject.optimum:
        best: float = subject.optimum["loss"]
        gap = _Measure("gap", loss.scale, partial(_gap, best, subject.sign))
        every["gap"], gaps = fitted(gap, f"gap to the {subject.optimum_name}"), values(gap)
        is_hidden = abs(best) > max(gaps.min(), 1e-15 * gaps[0]) and isinstance(every["gap"].scale, LogScale)
        names += ["gap"] if is_hidden and not (options.y or options.ylim) else []
    elif options.y == "gap":
        raise OptionError(
            "This result has no optimum to measure a gap from. Choose --y loss or gradient_norm."
        )
    return [
        each._replace(scale=as_asked(each.scale, values(each), options.yscale, options.ylim))
        for each in map(every.__getitem__, names)
    ]


def _gap(best: float, sign: float, loss: Floats) -> Floats:
    """The last bits of a loss flicker, which on a logarithmic axis would be a blot."""
    gap = sign * (loss - best)
    return np.where(gap <= 2e-15 * abs(best), 0, gap)


def _draw_loss(
    axes: Axes, contender: Contender, clock: Clock, x: Scale, measure: _Measure, band: Band | None
) -> None:
    time, values, y = contender.time(clock), measure.of(contender.run.trace), measure.scale
    if band:
        time, values = getattr(band, clock), measure.of_loss(band.median)
        rows = telling_rows(band.lower, band.upper)
        lower, upper = (y.place(measure.of_loss(edge[rows])) for edge in (band.lower, band.upper))
        axes.fill_between(x.place(time[rows]), lower, upper, color=contender.colour, alpha=0.2, lw=0)
    draw_history(axes, contender, x, y, time, values)


def _keys(subject: Subject, measure: str, has_band: bool) -> list[Key]:
    validated = measure == "loss" and any(run.trace.validation_loss is not None for run in subject.runs)
    repeated = has_band and any(run.band for run in subject.runs)
    grey = {"color": subject.contenders[0].colour if subject.alone else style.MUTED}
    name = subject.summary["problem"]["loss"] if measure == "loss" else measure.replace("_", " ")
    alone = "median" if repeated else "training" if validated else name
    band = [Key("middle half of the seeds", _BAND | grey)] if repeated else []
    return subject.keys(alone) + band + ([Key("validation", style.DASHED | grey)] if validated else [])


def _remark(subject: Subject, clock: Clock, has_band: bool) -> str:
    if not isinstance(subject.record, ComparisonRecord):
        return outcome(subject.summary)
    remarks = [legible(verdict(subject.record.summary), "", 140)]
    remarks += [fair_clock(subject.summary)] * (subject.clock == "epoch" and clock != "seconds")
    remarks += ["Lines are medians over the seeds."] * (has_band and any(run.band for run in subject.runs))
    return " ".join(remarks).strip()
