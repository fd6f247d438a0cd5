"""Each parameter against time, with its optimum."""

import math

import numpy as np
from matplotlib.collections import LineCollection

from gdrun.report.figures import style
from gdrun.report.figures.scales import Scale, linear_scale
from gdrun.report.figures.sheet import Key, Sheet
from gdrun.report.figures.subject import Subject
from gdrun.report.figures.traces import draw_history, telling_rows
from gdrun.report.wording import describe_method

_MOST_PANELS = 12
# Columns of panels -> the size of each.
_CELLS = {1: (7.8, 4.2), 2: (4.6, 3.5), 3: (3.6, 3.0), 4: (3.3, 2.5)}
_MOST_BUNDLED_POINTS, _MOST_LINES = 60_000, 1500


def paint_parameters(subject: Subject, sheet: Sheet) -> None:
    count = len(subject.runs[0].trace.names)
    remark = describe_method(subject.summary) if subject.alone else ""
    if count <= _MOST_PANELS:
        _paint_panels(subject, sheet, list(range(count)), remark)
    elif subject.alone:
        _paint_bundle(subject, sheet, remark)
    else:
        ends = [each.run.trace.parameters[[0, -1]] for each in subject.steady]
        farthest = np.argsort(-np.ptp(np.vstack(ends), axis=0), kind="stable")[:_MOST_PANELS]
        _paint_panels(subject, sheet, sorted(farthest), f"The {_MOST_PANELS} of {count} that moved most.")


def _scale(subject: Subject, label: str, columns: slice) -> Scale:
    tables = [each.run.trace.parameters for each in subject.steady]
    tables += [run.trace.parameters[:1] for run in subject.runs] + [subject.optimal_parameters]
    parts = [table[:, columns] for table in tables if len(table)]
    return linear_scale(label, [(part.min(), part.max()) for part in parts])


def _paint_panels(subject: Subject, sheet: Sheet, shown: list[int], remark: str) -> None:
    across = len(shown) if len(shown) <= 3 else math.ceil(math.sqrt(len(shown)))
    grid = math.ceil(len(shown) / across), across
    sheet.arrange(subject.heading("parameters", remark), subject.keys("value"), _CELLS[across], grid)
    x = subject.time_scale(clock := sheet.options.x or subject.clock)
    for index, column in enumerate(shown):
        y = _scale(subject, subject.parameter_label(column), slice(column, column + 1))
        axes = sheet.panel(x, y, index)
        for each in subject.contenders:
            draw_history(axes, each, x, y, each.time(clock), each.run.trace.parameters[:, column])
        for best in subject.optimal_parameters[:, column]:
            axes.axhline(best, **style.OPTIMUM_LEVEL, label=subject.optimum_name)


def _paint_bundle(subject: Subject, sheet: Sheet, remark: str) -> None:
    """Too many for a panel each: all in one, with each optimum as a dash at the right."""
    (contender,) = subject.contenders
    total = len(contender.run.trace.names)
    shown = slice(None, None, -(-total // _MOST_LINES))
    table = contender.run.trace.parameters[:, shown]
    count = table.shape[1]
    dash: style.Look = {"marker": "_", "ms": 9, "mew": 0.8, "color": style.INK, "linestyle": "none"}
    keys = [Key("one parameter", {"color": contender.colour, "lw": 1})]
    keys += [Key(f"its {subject.optimum_name}", dash)] if subject.optimal_parameters.size else []
    sheet.arrange(
        subject.heading(f"{'all' if count == total else f'{count:,} of'} {total:,} parameters", remark),
        keys,
        _CELLS[1],
    )
    clock = sheet.options.x or subject.clock
    x, y = subject.time_scale(clock), _scale(subject, "value", slice(None))
    axes = sheet.panel(x, y)
    rows = telling_rows(table.min(axis=1), table.max(axis=1), most=max(40, _MOST_BUNDLED_POINTS // count))
    time = x.place(contender.time(clock)[rows])
    lines = [np.column_stack([time, values]) for values in y.place(table[rows]).T]
    faint = float(np.clip(4 / np.sqrt(count), 0.1, 0.8))
    axes.add_collection(LineCollection(lines, color=contender.colour, lw=0.9, alpha=faint))
    axes.plot(np.full(count, time[-1]), y.place(table[-1]), ".", ms=3, color=contender.colour)
    for best in subject.optimal_parameters[:, shown]:
        axes.plot(np.full(count, (time[-1] + x.high) / 2), best, alpha=max(faint, 0.4), **dash)
