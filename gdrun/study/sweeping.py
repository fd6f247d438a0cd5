"""Runs a grid of settings, keeping the summary of each and the trace of the best."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gdrun.config.arguments import grid_of
from gdrun.config.export import export
from gdrun.config.layers import Draft, Layer
from gdrun.config.schema import Config
from gdrun.config.validation import validate_each
from gdrun.config.yaml_text import dump_value
from gdrun.errors import InputError
from gdrun.functions import fingerprint
from gdrun.problems.problem import DataProblem
from gdrun.study import describing
from gdrun.study.comparing import mixed_spaces, named_checks
from gdrun.study.executors import Executor, plan_for
from gdrun.study.journal import Journal
from gdrun.study.records import SweepRecord
from gdrun.study.running import Finished, execute, record_of
from gdrun.study.summary import FORMAT, Check, RunSummary, SweepSummary
from gdrun.study.watch import Watch
from gdrun.study.workshop import Workshop
from gdrun.version import __version__


@dataclass(frozen=True)
class Grid:
    base: Draft
    axes: dict[str, list[Any]]
    # Where the axes were written.
    origin: Layer

    @classmethod
    def of(cls, base: Draft, over: dict[str, Any] | None) -> "Grid":
        origin = Layer((), "--over")
        if not over:
            over, layer = base.settings.get("sweep"), base.layer_of(("sweep",))
            if not over or not isinstance(over, dict) or layer is None:
                raise InputError(
                    "There is nothing to sweep. Add --over step_size=0.1,0.01, or a sweep: mapping."
                )
            origin = replace(layer, within=("sweep",))
        return cls(base, grid_of(over), origin)

    def __len__(self) -> int:
        return math.prod(map(len, self.axes.values()))

    @cached_property
    def name(self) -> str:
        return f"{self.base.settings.get('name') or 'run'}-sweep"

    def point(self, index: int) -> dict[str, Any]:
        point = {}
        for key, values in reversed(self.axes.items()):
            index, position = divmod(index, len(values))
            point[key] = values[position]
        return dict(reversed(point.items()))

    def configs(self, indices: Sequence[int]) -> Iterator[Config]:
        layers = (replace(self.origin, entries=tuple(self.point(index).items())) for index in indices)
        return validate_each(map(self.base.with_layer, layers))

    def file_points(self) -> range:
        """Points that between them name every data file of the sweep."""
        return range(len(self) if any(key.lower() in ("data", "data.file") for key in self.axes) else 1)

    def label(self, index: int) -> str:
        pairs = self.point(index).items()
        return ", ".join(
            f"{key}={value if isinstance(value, str | int | float) else dump_value(value)}"
            for key, value in pairs
        )


def rehearse(grid: Grid, workshop: Workshop, watch: Watch) -> dict[str, str]:
    """Refuse any bad point before the first run starts. Returns what a resumed sweep must agree on."""
    watch.begin("checking", len(grid))
    data, code, settings = set(), set(), ""
    for index, config in enumerate(grid.configs(range(len(grid)))):
        try:
            plan = plan_for(config, workshop)
        except InputError as error:
            raise InputError(f"At {grid.label(index)}: {error}") from None
        data.add(plan.problem.training.digest if isinstance(plan.problem, DataProblem) else "")
        code |= {config.rule.chosen.recipe.function, config.function if callable(config.function) else None}
        if index == 0:
            # The rows themselves count as data, wherever their file now lies.
            given = export(config.model_copy(update={"description": None, "compare": None, "sweep": None}))
            given["data"] = {
                key: value for key, value in given.get("data", {}).items() if key not in ("file", "x", "y")
            }
            settings = describing.digest_of(given, grid.axes)
        watch.advance(1)
    plugins = describing.digest_of(sorted(map(fingerprint, code)))
    return {
        "data": describing.digest_of(sorted(data)),
        "settings": settings,
        "plugins": plugins,
        "version": __version__,
    }


class Sweep:
    def __init__(self, grid: Grid, workshop: Workshop, watch: Watch, journal: Journal) -> None:
        self._grid, self._workshop, self._watch, self._journal = grid, workshop, watch, journal
        # The best run of this sitting. The others' traces are dropped as they end.
        self._leader: Finished | None = None

    def run(self, executor: Executor) -> None:
        grid, journal = self._grid, self._journal
        wanted = [index for index in range(len(grid)) if index not in journal.runs]
        self._watch.begin("sweeping", len(wanted))
        for position, finished in executor.run(grid.configs(wanted)):
            run, index = finished.summary, wanted[position]
            if run["status"] == "interrupted":
                continue
            run["name"], run["index"], run["settings"] = grid.label(index), index, grid.point(index)
            run["source"] = grid.base.source
            journal.add(run)
            if self._leader is None or _rank(run) < _rank(self._leader.summary):
                self._leader = finished

    def record(self) -> SweepRecord:
        grid, runs = self._grid, [run for _, run in sorted(self._journal.runs.items())]
        best, reason = _best(runs)
        first = next(grid.configs([0]))
        checks: list[Check] = named_checks(runs[best]) if best is not None else []
        if (
            best is None
            and first.expect.given()
            and not all(run["checks"] and all(c["passed"] for c in run["checks"]) for run in runs)
        ):
            checks = [
                {"name": "expect", "passed": False, "detail": f"there is no best run to judge: {reason}"}
            ]
        summary: SweepSummary = {
            "format": FORMAT,
            "name": grid.name,
            "over": grid.axes,
            "best": best,
            "reason": reason,
            "runs": runs,
            "advice": [*mixed_spaces(runs), *(_edge(grid, runs[best]) if best is not None else ())],
            "checks": checks,
            "interrupted": len(runs) < len(grid),
            "fingerprint": self._journal.fingerprint,
            "seconds": {},
            "versions": dict(describing.VERSIONS),
            "output": None,
        }
        settings = {key: value for key, value in export(first).items() if key not in ("compare", *grid.axes)}
        return SweepRecord(
            summary, settings | {"sweep": grid.axes}, None if best is None else self._in_full(runs[best])
        )

    def _in_full(self, run: RunSummary) -> Any:
        """The run with its trace, which is made again if an earlier sitting made it."""
        plan, finished = plan_for(next(self._grid.configs([run["index"]])), self._workshop), self._leader
        if finished is None or finished.summary is not run:
            self._watch.begin("running the best again", 1)
            finished = execute(plan, self._workshop, self._watch)
            if finished.summary["status"] == "interrupted":
                return None
        return record_of(plan, finished._replace(summary=run))


def _rank(run: RunSummary) -> tuple[float, float, int]:
    held_out = run["data"] and run["data"]["validation_samples"]
    loss = run["validation_loss"] if held_out else -run["loss"] if run["problem"]["maximize"] else run["loss"]
    is_out = run["status"] == "diverged" or loss is None
    return math.inf if is_out or loss is None else loss, run["epochs"], run["index"]


def _yardstick(run: RunSummary) -> dict[str, Any]:
    """What must be equal in runs whose losses are ranked."""
    problem, data = run["problem"], run["data"]
    if data is None:
        return {"function": problem["digest"]}
    return {
        "data": (data["digest"], data["validation_samples"], data["split_seed"]),
        "loss": (problem["loss"], problem["loss_options"]),
        "l2, and no data.validation is held out to judge by": None
        if data["validation_samples"]
        else problem["l2"],
    }


def _best(runs: Sequence[RunSummary]) -> tuple[int | None, str]:
    if not runs:
        return None, "no run has finished"
    first = _yardstick(runs[0])
    for run in runs:
        if differing := [key for key, value in _yardstick(run).items() if first.get(key) != value]:
            return None, f"the losses are not comparable: the runs differ in {differing[0]}"
    best = min(range(len(runs)), key=lambda position: _rank(runs[position]))
    if math.isinf(_rank(runs[best])[0]):
        return None, "every run diverged"
    return best, f"it has the best {'final' if runs[best]['validation_loss'] is None else 'validation'} loss"


def _edge(grid: Grid, best: RunSummary) -> list[str]:
    steps, step = grid.axes.get("step_size", []), best["settings"].get("step_size")
    if (
        len(steps) < 3
        or not all(isinstance(each, int | float) for each in steps)
        or best["status"] == "converged"
    ):
        return []
    if step not in (min(steps), max(steps)):
        return []
    low, high = (step, step * 30) if step == max(steps) else (step / 30, step)
    return [
        f"The best step, {step:g}, is at the edge of the range. "
        f"Look further: --over step_size=log:{low:.3g}:{high:.3g}:8."
    ]
