"""A suite's performance profile (Dolan and Moré, 2002)."""

import numpy as np

from gdrun.report import suite
from gdrun.report.figures import style
from gdrun.report.figures.lettering import legible
from gdrun.report.figures.scales import as_asked, linear_scale, log_scale
from gdrun.report.figures.sheet import Heading, Key, Sheet
from gdrun.results.standings import ratios
from gdrun.results.summary import SuiteSummary

# So that lines which lie on one another stay apart, also in print.
_DASHES = "-", (0, (4, 1.5)), (0, (1, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 1.5))


def paint_profile(summary: SuiteSummary, sheet: Sheet) -> None:
    table, options = ratios(summary["standings"]), sheet.options
    span = np.array([1, 1.5 * table[np.isfinite(table)].max(initial=2.0)])
    x = as_asked(log_scale("epochs, as a multiple of the fewest", span), span, options.xscale, options.xlim)
    shown = [at for at, name in enumerate(summary["contenders"]) if name in options.only] or summary[
        "ranking"
    ]
    looks = {
        at: {
            "color": style.colour_of(at),
            "marker": style.shape_of(at),
            "linestyle": _DASHES[at % len(_DASHES)],
            "lw": 2,
            "ms": 5,
        }
        for at in shown
    }
    keys = [
        Key(legible(summary["contenders"][at], f"contender {at + 1}"), look) for at, look in looks.items()
    ]
    remark = (
        f"The share of {len(table)} problems on which a method needs at most so many times the fewest epochs "
        f"to {suite.goal_of(summary)}. Higher is better."
    )
    sheet.arrange(Heading("Performance profile", remark), keys, (7.8, 4.8))
    axes = sheet.panel(x, linear_scale("share of problems", [0, 1]))
    for at, look in reversed(looks.items()):
        steps = np.unique(np.append(table[np.isfinite(table[:, at]), at], span))
        shares = (table[:, at] <= steps[:, None]).mean(axis=1)
        axes.plot(
            x.place(steps),
            shares,
            drawstyle="steps-post",
            markevery=np.isin(steps, table[:, at]).tolist(),
            **style.vary(look),
        )
