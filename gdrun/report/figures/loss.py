"""The loss curve: against iterations and epochs, and as the gap to the optimum where that shows more."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from matplotlib.axes import Axes

from gdrun.arrays import Floats
from gdrun.report.figures import style
from gdrun.report.figures.scales import LogScale, Scale, fitting_scale
from gdrun.report.figures.sheet import Key, Sheet
from gdrun.report.figures.subject import Clock, Contender, Subject
from gdrun.report.figures.traces import curve, draw_history, telling_rows
from gdrun.report.wording import outcome

Measure = Callable[[Floats], Floats]

_BAND: style.Look = {"color": style.MUTED, "lw": 9, "alpha": 0.2, "solid_capstyle": "butt"}


def paint_loss(subject: Subject, sheet: Sheet) -> None:
    clocks = _clocks(subject)
    measures: list[tuple[Scale, Measure]] = [(loss_scale(subject), np.asarray), *_gap(subject)]
    grid = (len(measures), len(clocks)) if len(clocks) > 1 else (1, len(measures))
    cell = {1: (7.8, 4.2), 2: (5.2, 4.2), 4: (5.2, 3.3)}[grid[0] * grid[1]]
    sheet.arrange(subject.heading("loss", _remark(subject, len(clocks))), _keys(subject), cell, grid)
    for index, ((y, measure), (clock, x)) in enumerate(product(measures, clocks.items())):
        axes, is_loss = sheet.panel(x, y, index), index < len(clocks)
        for each in subject.contenders:
            _draw_loss(axes, each, clock, x, y, measure)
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


def _clocks(subject: Subject) -> dict[Clock, Scale]:
    if subject.alone:
        return {"iteration": subject.time_scale("iteration")}
    if all(run.summary["iterations"] == run.summary["epochs"] for run in subject.runs):
        label = "iteration (one epoch each)" if subject.summary["data"] else None
        return {"iteration": subject.time_scale("iteration", label)}
    return {"iteration": subject.time_scale("iteration"), "epoch": subject.time_scale("epoch")}


def _gap(subject: Subject) -> list[tuple[Scale, Measure]]:
    """The gap to the optimum, if the loss curve flattens out and hides how fast that closes."""
    if subject.optimum is None:
        return []
    best: float = subject.optimum["loss"]

    def gap(loss: Floats) -> Floats:
        return np.maximum(subject.sign * (loss - best), 0)

    gaps = np.concatenate([gap(each.run.trace.loss) for each in subject.steady])
    scale = fitting_scale(f"gap to the {subject.optimum_name}", gaps)
    hidden = abs(best) > max(gaps.min(), 1e-15 * gaps[0])
    return [(scale, gap)] if hidden and isinstance(scale, LogScale) else []


def _draw_loss(axes: Axes, contender: Contender, clock: Clock, x: Scale, y: Scale, measure: Measure) -> None:
    time, loss, band = contender.time(clock), contender.run.trace.loss, contender.run.band
    if band:
        time, loss = getattr(band, clock), band.median
        rows = telling_rows(band.lower, band.upper)
        lower, upper = (y.place(measure(edge[rows])) for edge in (band.lower, band.upper))
        axes.fill_between(x.place(time[rows]), lower, upper, color=contender.colour, alpha=0.2, lw=0)
    draw_history(axes, contender, x, y, time, measure(loss))


def _keys(subject: Subject) -> list[Key]:
    validated = any(run.trace.validation_loss is not None for run in subject.runs)
    repeated = any(run.band for run in subject.runs)
    grey = {"color": subject.contenders[0].colour if subject.alone else style.MUTED}
    alone = "median" if repeated else "training" if validated else subject.summary["problem"]["loss"]
    band = [Key("middle half of the seeds", _BAND | grey)] if repeated else []
    return subject.keys(alone) + band + ([Key("validation", style.DASHED | grey)] if validated else [])


def _remark(subject: Subject, clocks: int) -> str:
    if subject.alone:
        return outcome(subject.summary)
    fair = "An iteration is one update. An epoch is one pass over the data, so it measures the work done."
    medians = "Lines are medians over the seeds." if any(run.band for run in subject.runs) else ""
    return f"{fair if clocks > 1 else ''} {medians}".strip()
