"""One function for each command. None prints, and none writes unless it is given a destination."""

import math
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from gdrun.api.results import Comparison, Result, Stored, Sweep
from gdrun.config import sources
from gdrun.config.arguments import set_layer
from gdrun.config.layers import Draft, Layer
from gdrun.config.schema import Config
from gdrun.config.sources import Source
from gdrun.config.validation import locating, validate, validate_each
from gdrun.errors import ClusterError, InputError
from gdrun.experiments import advice, contenders
from gdrun.experiments.cache import Cache
from gdrun.experiments.compare import Comparer
from gdrun.experiments.executors import Resources
from gdrun.experiments.grid import Grid, dry_run
from gdrun.experiments.journal import Journal
from gdrun.experiments.plan import Plan, make_plan
from gdrun.experiments.run import Callback, execute, record_of
from gdrun.experiments.summarizing import summarize_check
from gdrun.experiments.sweep import Sweeper
from gdrun.experiments.watch import Watch
from gdrun.results.baseline import Baseline
from gdrun.results.records import ComparisonRecord, RunRecord
from gdrun.results.store import loading, names, saving
from gdrun.results.store.folder import Destination
from gdrun.results.summary import CheckSummary
from gdrun.threads import cores, repeatable_arithmetic

PathLike = str | os.PathLike[str]
AnyResult = TypeVar("AnyResult", bound=Stored[Any])


@repeatable_arithmetic()
def run(
    config: Source,
    /,
    *,
    callback: Callback | None = None,
    jobs: int | None = None,
    overrides: Sequence[str] = (),
    baseline: PathLike | None = None,
    baseline_tolerance: float = 0.01,
    destination: Destination | None = None,
    watch: Watch | None = None,
    **settings: Any,
) -> Result:
    """Run one experiment. `config` is a path, a name or a dict, and keyword `settings` override its keys.

    `callback` gets each recorded row as a dict. `overrides` are settings as `--set` takes them. With a
    `destination` the numbers are stored there, and a `watch` follows the work or ends it early.
    """
    if not (callback is None or callable(callback)):
        raise InputError(f"callback must be a function that takes a row, such as print, not {callback!r}.")
    command = _Command(baseline, baseline_tolerance, destination, watch or Watch())
    draft = sources.read(config).with_layers(_layers(overrides, settings))
    checked, threads = validate(draft), Resources(jobs).jobs or cores()
    cache = Cache(watch=command.watch, is_for_one_run=True)
    command.check_destination([checked])
    plan = _plan(draft, checked, cache)
    command.watch.begin("descending", 1)
    finished = execute(plan, cache, command.watch, threads, callback)
    finished.summary["advice"] = advice.advise(plan, finished, cache, command.watch)
    finished.summary["source"] = draft.source
    return command.conclude(Result(record_of(plan, finished)))


@repeatable_arithmetic()
def compare(
    methods: Source | Sequence[Any],
    /,
    *,
    on: Source | None = None,
    tune: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    overrides: Sequence[str] = (),
    baseline: PathLike | None = None,
    baseline_tolerance: float = 0.01,
    destination: Destination | None = None,
    watch: Watch | None = None,
    **settings: Any,
) -> Comparison:
    """Compare several configs, the `compare:` list of one, or several optimizers `on` one config's problem.

    An optimizer is written `"adam:step_size=0.1"` or `{"optimizer": "adam", "step_size": 0.1}`.
    With `tune`, each contender first gets its best step size.
    """
    command = _Command(baseline, baseline_tolerance, destination, watch or Watch())
    is_list = isinstance(methods, Iterable) and not isinstance(methods, str | Mapping)
    listed = list(methods) if is_list else [methods]  # type: ignore[arg-type]
    name, drafts = contenders.gather(listed, on, _layers(overrides, settings))
    configs, cache = contenders.configs_of(drafts), Cache(watch=command.watch)
    command.check_destination(configs, names.subfolders(config.name for config in configs))
    contenders.require_one_problem(configs, cache, on_one_config=on is not None or len(listed) == 1)
    plans = [_plan(draft, config, cache) for draft, config in zip(drafts, configs, strict=True)]
    study = Comparer(name, plans, cache, command.watch)

    def conclude() -> Comparison:
        record = study.record()
        for summary, draft in zip(record.summary["runs"], drafts, strict=True):
            summary["source"] = draft.source
        return command.conclude(Comparison(record))

    try:
        with Resources(jobs, cluster).executor(cache, command.watch) as executor:
            if tune:
                study.tune(executor)
            study.run(executor)
    except ClusterError as error:
        if destination is None or not study.done:
            raise
        kept = f"{len(study.done)} of {len(plans)} runs are kept in {conclude().folder}."
        raise ClusterError(f"{error} {kept}") from error
    return conclude()


@repeatable_arithmetic()
def sweep(
    config: Source,
    /,
    over: Mapping[str, Any] | None = None,
    *,
    resume: PathLike | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    overrides: Sequence[str] = (),
    baseline: PathLike | None = None,
    baseline_tolerance: float = 0.01,
    destination: Destination | None = None,
    watch: Watch | None = None,
    **settings: Any,
) -> Sweep:
    """Run a grid of settings. `over` maps keys to lists, or to text such as `"log:1e-4:1:20"`.

    With a `destination` each run is stored as it ends, and `resume` finishes such a sweep in its folder.
    """
    if resume is not None:
        resume = loading.folder_of(Path(resume))
        destination = Destination(resume, overwrite=True)
    command = _Command(baseline, baseline_tolerance, destination, watch or Watch())
    grid = Grid.of(sources.read(config).with_layers(_layers(overrides, settings)), over)
    resources, cache = Resources(jobs, cluster), Cache(len(grid), command.watch)
    command.check_destination(grid.configs(grid.file_points()), [names.BEST])
    journal = Journal(dry_run(grid, cache, command.watch))
    if resume is not None:
        journal.recover(Path(resume))
    study = Sweeper(grid, cache, command.watch, journal)
    try:
        with resources.executor(cache, command.watch) as executor, journal.kept_in(destination, grid.name):
            study.run(executor)
    except ClusterError as error:
        if destination is None or not journal.is_open:
            raise
        folder = command.conclude(Sweep(study.record())).folder
        kept = f"{len(journal.runs):,} of {len(grid):,} runs are kept. Finish them with --resume {folder}."
        raise ClusterError(f"{error} {kept}") from error
    return command.conclude(Sweep(study.record()))


@repeatable_arithmetic()
def check(
    config: Source, /, *, overrides: Sequence[str] = (), watch: Watch | None = None, **settings: Any
) -> CheckSummary:
    """Validate a config and analyse its problem, without descending."""
    draft = sources.read(config).with_layers(_layers(overrides, settings))
    checked, cache = validate(draft), Cache(0, watch or Watch())
    list(validate_each(contenders.listed_contenders(draft)))
    if checked.sweep:
        grid = Grid.of(draft, None)
        for _ in grid.configs(range(len(grid))):
            pass  # each is validated as it is made, and there may be too many to keep
    plan = _plan(draft, checked.model_copy(update={"diagnostics": True}), cache)
    return summarize_check(plan, advice.before_run(plan), draft.source)


def load(folder: PathLike) -> Result | Comparison | Sweep:
    """Open a stored result."""
    path = loading.folder_of(Path(folder))
    record = loading.load(path)
    if isinstance(record, RunRecord):
        return Result(record, path)
    return Comparison(record, path) if isinstance(record, ComparisonRecord) else Sweep(record, path)


def _plan(draft: Draft, config: Config, cache: Cache) -> Plan:
    with locating(draft):
        return make_plan(config, cache)


def _layers(overrides: Sequence[str], settings: Mapping[str, Any]) -> list[Layer]:
    return [set_layer(overrides), Layer.of(settings)]


@dataclass
class _Command:
    """What every command does before and after its own work."""

    baseline: PathLike | None
    tolerance: float
    destination: Destination | None
    watch: Watch
    began: float = field(default_factory=time.perf_counter)

    def __post_init__(self) -> None:
        self._baseline = None
        if self.baseline is None:
            return
        if not (isinstance(self.tolerance, int | float) and 0 <= self.tolerance < math.inf):
            raise InputError(f"--baseline-tolerance must be a number from 0 up, not {self.tolerance}.")
        summary = loading.load_summary(loading.folder_of(Path(self.baseline)))
        if summary.get("interrupted") or summary.get("status") == "interrupted":
            raise InputError(
                f"The baseline {self.baseline} was interrupted. Use a result that ran to its end."
            )
        self._baseline = Baseline(summary.get("runs", [summary]), self.tolerance)

    def check_destination(self, configs: Iterable[Config], subfolders: Iterable[str] = ()) -> None:
        if self.destination:
            inputs = [file for config in configs if config.data for file in config.data.files]
            self.destination.check(subfolders, inputs + ([Path(self.baseline)] if self.baseline else []))

    def conclude(self, result: AnyResult) -> AnyResult:
        summary = result.summary
        if self._baseline:
            summary["checks"] += self._baseline.judge(summary.get("runs", [summary]))
        summary["seconds"]["total"] = time.perf_counter() - self.began
        if self.destination:
            if self.destination.command:
                summary["command"] = self.destination.command
            self.watch.begin("storing")
            result.folder = saving.save(result.record, self.destination)
        return result
