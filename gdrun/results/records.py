"""What a run, a comparison and a sweep leave behind: all that is stored, drawn or predicted from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdrun.arrays import Floats
from gdrun.errors import InputError
from gdrun.results.summary import ComparisonSummary, RunSummary, SuiteSummary, SweepSummary
from gdrun.results.trace import Band, Trace

if TYPE_CHECKING:
    from gdrun.results.scene import Scene


@dataclass(frozen=True, eq=False)
class RunRecord:
    summary: RunSummary
    # Every setting in force, as `config.yaml` holds it.
    config: dict[str, Any]
    trace: Trace
    band: Band | None
    # Worked out on first use, so a caller who wants only numbers never pays for it.
    scene: Callable[[], Scene]
    # Writes data that came from Python to a file, for `config` to point at.
    write_data: Callable[[Path], object] | None = None


@dataclass(frozen=True, eq=False)
class ComparisonRecord:
    summary: ComparisonSummary
    runs: tuple[RunRecord, ...]
    # One scene that holds every contender's path.
    scene: Callable[[], Scene]


@dataclass(frozen=True, eq=False)
class SweepRecord:
    summary: SweepSummary
    # The settings that every point starts from, for display.
    config: dict[str, Any]
    best: RunRecord | None
    # A run's place in the grid -> its trace, as `thinning` keeps it.
    thin_traces: Mapping[int, Floats] = field(default_factory=dict)
    # One scene for them all, if they descend one problem.
    scene: Callable[[], Scene] | None = None


@dataclass(frozen=True, eq=False)
class SuiteRecord:
    summary: SuiteSummary
    problems: tuple[ComparisonRecord, ...]


class Deferred:
    """A scene that is worked out on first use, or when its result is pickled."""

    def __init__(self, make: Callable[[], Scene]) -> None:
        self._make = cache(make)

    def __call__(self) -> Scene:
        return self._make()

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return Deferred, (partial(_given, self()),)
        except Exception as error:  # a picture must never cost the numbers
            return Deferred, (partial(_given, InputError(str(error))),)


def _given(scene: Scene | InputError) -> Scene:
    if isinstance(scene, InputError):
        raise scene
    return scene


Record = RunRecord | ComparisonRecord | SweepRecord
