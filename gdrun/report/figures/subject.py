"""A run or a comparison as the figures see it: contenders on one problem, each with its own look."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from gdrun.arrays import Floats
from gdrun.problems.names import label_of
from gdrun.report.figures import style
from gdrun.report.figures.lettering import can_draw, legible
from gdrun.report.figures.options import Clock, OptionError
from gdrun.report.figures.scales import Scale, linear_scale, log_scale
from gdrun.report.figures.sheet import Heading, Key
from gdrun.results.records import ComparisonRecord, Record, RunRecord
from gdrun.results.scene import Scene
from gdrun.results.thinning import trace_of

# Time is logarithmic if a contender would be squeezed into less than this share of a linear axis.
_SQUEEZED = 0.03


class Contender:
    def __init__(self, run: RunRecord, name: str, index: int, width: float) -> None:
        self.run, self.name, self.index, self.width = run, name, index, width
        self.colour, self.shape = style.colour_of(index), style.shape_of(index)
        self.diverged = run.summary["status"] == "diverged"
        self.line: style.Look = {"color": self.colour, "lw": width, "zorder": 3}
        mark = style.DIVERGED if self.diverged else style.END | {"marker": self.shape}
        self.end: style.Look = mark | {"mfc": self.colour}

    def time(self, clock: Clock) -> Floats:
        if getattr(self.run.trace, clock) is None:
            raise OptionError("This result was stored without its times. Choose --x iteration or --x epoch.")
        return np.asarray(getattr(self.run.trace, clock), dtype=np.float64)


class Subject:
    def __init__(self, record: Record, only: Sequence[str] = (), needs_parameters: bool = True) -> None:
        """A sweep's contenders are its thin traces. If `only` names contenders, the others are not drawn."""
        self.record, self._only = record, only
        self.runs = _runs_of(record)
        if needs_parameters:
            self.runs = tuple(replace(run, trace=run.trace.with_parameters()) for run in self.runs)
        # Contenders share their problem, so the first one's summary describes it.
        self.summary = self.runs[0].summary
        self.alone = len(self.runs) == 1
        problem = self.summary["problem"]
        self.loss_name = problem["loss"] if problem["kind"] == "function" else f"loss ({problem['loss']})"
        # Times a loss, this gives a number that is better when lower.
        self.sign = -1.0 if problem["maximize"] else 1.0
        reference = record.summary.get("reference") if isinstance(record, ComparisonRecord) else None
        self.optimum = reference or next(filter(None, (run.summary["optimum"] for run in self.runs)), None)
        local = reference and reference["kind"] == "local"
        self.optimum_name = f"local {'maximum' if problem['maximize'] else 'minimum'}" if local else "optimum"

    @property
    def optimal_parameters(self) -> Floats:
        """A row of values, or no row if they are unknown."""
        names, known = self.runs[0].trace.names, self.optimum and self.optimum["parameters"]
        return np.array([known[name] for name in names] if known else [], np.float64).reshape(-1, len(names))

    @property
    def inputs(self) -> int:
        """The features, without any products."""
        data = self.summary["data"]
        return sum(max(len(labels) - 1, 1) for labels in data["columns"].values()) if data else 0

    @cached_property
    def scene(self) -> Scene:
        assert self.record.scene is not None
        return self.record.scene()

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """Each name that no installed font can draw -> what figures write instead."""
        data = self.summary["data"]
        names = {run.summary["name"]: f"run {at}" for at, run in enumerate(self.runs, 1)}
        letter = "θ" if self.summary["problem"]["kind"] == "model" else "x"
        weights = (name for name in self.summary["parameters"] or () if name != "intercept")
        names |= {name: f"{letter}{at}" for at, name in enumerate(weights, 1)}
        if data:
            names |= {name: f"x{at}" for at, name in enumerate(data["features"], 1)} | {data["target"]: "y"}
            names |= {label_of(name): f"class {at}" for at, name in enumerate(data["classes"] or ())}
        return {name: stand_in for name, stand_in in names.items() if not can_draw(name)}

    def spell(self, name: str, most: int = 36) -> str:
        return legible(name, self.stand_ins.get(name, ""), most)

    def parameter_label(self, column: int) -> str:
        """A linear model's parameter has its feature's name, which alone would read as the feature."""
        name = self.runs[0].trace.names[column]
        weight = self.summary["problem"]["kind"] == "linear" and name.partition("[")[0] != "intercept"
        return "weight of " * weight + self.spell(name, 20)

    @cached_property
    def contenders(self) -> list[Contender]:
        # Later lines are thinner, so that one which retraces another leaves it visible.
        widths = np.linspace(3.0, 1.4, len(self.runs)) if 1 < len(self.runs) < 6 else [1.8] * len(self.runs)
        every = [
            Contender(run, self.spell(run.summary["name"]), at, widths[at])
            for at, run in enumerate(self.runs)
        ]
        return [each for each in every if each.run.summary["name"] in self._only] or every

    @cached_property
    def clock(self) -> Clock:
        """Where iterations differ in cost, a race by iterations would show the wrong winner."""
        ends = (run.summary for run in self.runs if run.summary["iterations"])
        costs = [end["epochs"] / end["iterations"] for end in ends]
        return "epoch" if costs and max(costs) > 1.01 * min(costs) else "iteration"

    @property
    def steady(self) -> list[Contender]:
        """The contenders that axes are fitted to: one that diverged would flatten the others."""
        return [each for each in self.contenders if not each.diverged] or self.contenders

    def heading(self, title: str, remark: str = "") -> Heading:
        name = "best run" if "index" in self.summary else self.record.summary["name"]
        name = legible(name, "", 40) if self.alone else ""
        note = "Names that no installed font can draw are numbered in order. report.html has the key."
        title = f"{name}: {title}" if name else title[0].upper() + title[1:]
        return Heading(title, remark, note if self.stand_ins else "")

    @property
    def _best(self) -> int | None:
        is_a_race = isinstance(self.record, ComparisonRecord) and not self.alone
        return self.record.summary.get("best") if is_a_race else None  # type: ignore[return-value]

    def keys(self, alone: str, **changes: Any) -> list[Key]:
        """A legend entry for each contender. A single run's is called `alone`."""
        return [
            Key(
                (alone if self.alone else each.name)
                + (" (diverged)" if each.diverged else " (best)" if each.index == self._best else ""),
                each.end | each.line | {"linestyle": "-"} | changes,
            )
            for each in self.contenders
        ]

    def time_scale(self, clock: Clock, label: str | None = None) -> Scale:
        times = [each.time(clock) for each in self.contenders]
        end = max(time[-1] for time in times)
        busy = [_busy_until(each.time(clock), each.run.trace.loss) for each in self.steady]
        first = min((time[time > 0][0] for time in times if time[-1] > 0), default=1)
        if end > 300 * first and min(busy) < _SQUEEZED * end:
            return log_scale(f"{label or clock}, log scale", [0, first, end])
        return linear_scale(label or clock, [0, end or 1], whole=clock == "iteration")


def _runs_of(record: Record) -> tuple[RunRecord, ...]:
    if isinstance(record, RunRecord | ComparisonRecord):
        return record.runs if isinstance(record, ComparisonRecord) else (record,)
    tables, scene = record.thin_traces, cast("Callable[[], Scene]", record.scene)
    kept = (run for run in record.summary["runs"] if run["index"] in tables)
    return tuple(RunRecord(run, {}, trace_of(tables[run["index"]], run), None, scene) for run in kept)


def _busy_until(time: Floats, loss: Floats) -> float:
    """When the curve has all but reached its final level, as it would be drawn."""
    with np.errstate(all="ignore"):
        height = np.log(loss) if loss.min() > 0 else loss
        settled = np.abs(height - height[-1]) <= 0.1 * np.abs(height[0] - height[-1])
    return float(time[np.argmax(settled)] or time[-1])
