"""One function for each command. None prints, and none writes unless it is given a destination."""

import math
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, overload

from gdrun.api.results import Comparison, Result, Stored, Suite, Sweep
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
from gdrun.experiments.suite import Entry, SuiteRunner
from gdrun.experiments.summarizing import summarize_check
from gdrun.experiments.sweep import Sweeper
from gdrun.experiments.watch import Watch
from gdrun.results.baseline import Baseline
from gdrun.results.matching import Match
from gdrun.results.records import ComparisonRecord, RunRecord, SuiteRecord
from gdrun.results.store import loading, names, saving
from gdrun.results.store.folder import Destination
from gdrun.results.summary import CheckSummary, all_runs
from gdrun.threads import cores, repeatable_arithmetic

PathLike = str | os.PathLike[str]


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
    match: PathLike | None = None,
    match_tolerance: float = 1e-9,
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
    command = _Command(baseline, baseline_tolerance, destination, watch or Watch(), match, match_tolerance)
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


@overload
def compare(
    methods: Source | Sequence[Any], /, *, on: Source | None = None, **options: Any
) -> Comparison: ...
@overload
def compare(
    methods: Source | Sequence[Any], /, *, on: list[Any] | tuple[Any, ...], **options: Any
) -> Suite: ...
@repeatable_arithmetic()
def compare(
    methods: Source | Sequence[Any],
    /,
    *,
    on: Source | list[Any] | tuple[Any, ...] | None = None,
    tune: bool = False,
    resume: PathLike | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    overrides: Sequence[str] = (),
    baseline: PathLike | None = None,
    baseline_tolerance: float = 0.01,
    match: PathLike | None = None,
    match_tolerance: float = 1e-9,
    destination: Destination | None = None,
    watch: Watch | None = None,
    **settings: Any,
) -> Comparison | Suite:
    """Compare several configs, the `compare:` list of one, or several optimizers `on` one config's problem.

    An optimizer is written `"adam:step_size=0.1"` or `{"optimizer": "adam", "step_size": 0.1}`.
    With `tune`, each contender first gets its best step size. With a list as `on`, the result is a suite,
    which a `destination` stores part by part, so that `resume` can finish it.
    """
    if resume is not None:
        if not isinstance(on, list | tuple):
            raise InputError("--resume finishes a comparison on several problems. Give each with --on.")
        resume = loading.folder_of(Path(resume))
        destination = Destination(resume, overwrite=True)
    command = _Command(baseline, baseline_tolerance, destination, watch or Watch(), match, match_tolerance)
    is_list = isinstance(methods, Iterable) and not isinstance(methods, str | Mapping)
    listed = list(methods) if is_list else [methods]  # type: ignore[arg-type]
    layers, resources = _layers(overrides, settings), Resources(jobs, cluster)
    if isinstance(on, list | tuple):
        return _on_several(command, _entries(listed, on, layers), tune, resources, resume)
    name, drafts = contenders.gather(listed, on, layers)
    configs, cache = contenders.configs_of(drafts), Cache(watch=command.watch)
    command.check_destination(configs, names.subfolders(config.name for config in configs))
    contenders.require_one_problem(configs, cache, on_one_config=on is not None or len(listed) == 1)
    study = Comparer(name, Entry(name, drafts, configs).plans(cache), cache, command.watch)

    def conclude() -> Comparison:
        return command.conclude(Comparison(study.record([draft.source for draft in drafts])))

    try:
        with resources.executor(cache, command.watch) as executor:
            if tune:
                study.tune(executor, {})
            study.run(executor)
    except ClusterError as error:
        if destination is None or not study.done:
            raise
        kept = f"{len(study.done)} of {len(configs)} runs are kept in {conclude().folder}."
        raise ClusterError(f"{error} {kept}") from error
    return conclude()


def _entries(methods: Sequence[Any], problems: Sequence[Source], layers: Sequence[Layer]) -> list[Entry]:
    if not problems:
        raise InputError("on is an empty list. Name a problem or more.")
    entries: dict[str, Entry] = {}
    for at, problem in enumerate(problems):
        name, drafts = contenders.gather(methods, problem, layers)
        name = name.removesuffix("-compare")
        while name in entries:
            name += f"-{at + 1}"
        entries[name] = Entry(name, drafts, contenders.configs_of(drafts))
    return list(entries.values())


def _on_several(
    command: _Command, entries: list[Entry], tune: bool, resources: Resources, resume: Path | None
) -> Suite:
    if command.match:
        raise InputError("--match holds runs against one stored run, so it takes one problem. Drop an --on.")
    cache, destination = Cache(watch=command.watch), command.destination
    folders = {entry.name: names.subfolders(config.name for config in entry.configs) for entry in entries}
    command.check_destination(
        (config for entry in entries for config in entry.configs), names.nested(folders)
    )
    for entry in entries:
        contenders.require_one_problem(entry.configs, cache, on_one_config=True)
    study = SuiteRunner(entries, tune, cache)
    if resume is not None:
        study.recover(resume)

    def conclude() -> Suite:
        suite = command.conclude(Suite(study.record()))
        if destination and suite.summary["interrupted"]:
            study.write_journal(destination)
        return suite

    has_begun = False
    try:
        with resources.executor(cache, command.watch) as executor, study.kept_in(destination):
            has_begun = True
            study.run(executor, destination)
    except ClusterError as error:
        if destination is None or not has_begun:
            raise
        folder = conclude().folder
        kept = f"{len(study.done)} of {len(entries)} problems are kept. Finish them with --resume {folder}."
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


def load(folder: PathLike) -> Result | Comparison | Suite | Sweep:
    """Open a stored result."""
    path = loading.folder_of(Path(folder))
    record = loading.load(path)
    if isinstance(record, RunRecord):
        return Result(record, path)
    if isinstance(record, SuiteRecord):
        return Suite(record, path)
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
    match: PathLike | None = None
    match_tolerance: float = 0.0
    began: float = field(default_factory=time.perf_counter)

    def __post_init__(self) -> None:
        for option, tolerance in (("baseline", self.tolerance), ("match", self.match_tolerance)):
            if not (isinstance(tolerance, int | float) and 0 <= tolerance < math.inf):
                raise InputError(f"--{option}-tolerance must be a number from 0 up, not {tolerance}.")
        self._match, self._baseline = None, None
        if self.match is not None:
            if not isinstance(stored := loading.load(loading.folder_of(Path(self.match))), RunRecord):
                raise InputError(
                    f"--match takes one run, and {self.match} holds several. Name a folder in it."
                )
            self._match = Match(stored, self.match_tolerance)
        if self.baseline is None:
            return
        summary = loading.load_summary(loading.folder_of(Path(self.baseline)))
        if summary.get("interrupted") or summary.get("status") == "interrupted":
            raise InputError(
                f"The baseline {self.baseline} was interrupted. Use a result that ran to its end."
            )
        self._baseline = Baseline(all_runs(summary), self.tolerance)

    def check_destination(self, configs: Iterable[Config], subfolders: Iterable[str] = ()) -> None:
        if self.destination:
            inputs = [file for config in configs if config.data for file in config.data.files]
            self.destination.check(
                subfolders, inputs + [Path(each) for each in (self.baseline, self.match) if each]
            )

    def conclude[AnyResult: Stored[Any]](self, result: AnyResult) -> AnyResult:
        summary = result.summary
        if self._baseline:
            summary["checks"] += self._baseline.judge(all_runs(summary))
        if self._match:
            runs = getattr(result.record, "runs", None)
            summary["checks"] += self._match.judge(runs or [result.record], bool(runs))
        summary["seconds"]["total"] = time.perf_counter() - self.began
        if self.destination:
            if self.destination.command:
                summary["command"] = self.destination.command
            self.watch.begin("storing")
            result.folder = saving.save(result.record, self.destination)
        return result
