"""What a run, a comparison and a sweep leave behind: all that is stored, drawn or predicted from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdrun.arrays import Floats
from gdrun.results.summary import ComparisonSummary, RunSummary, SweepSummary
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
    scene: "Callable[[], Scene]"
    # Writes data that came from Python to a file, for `config` to point at.
    write_data: Callable[[Path], object] | None = None


@dataclass(frozen=True, eq=False)
class ComparisonRecord:
    summary: ComparisonSummary
    runs: tuple[RunRecord, ...]
    # One scene that holds every contender's path.
    scene: "Callable[[], Scene]"


@dataclass(frozen=True, eq=False)
class SweepRecord:
    summary: SweepSummary
    # The settings that every point starts from, for display.
    config: dict[str, Any]
    best: RunRecord | None
    # A run's place in the grid -> its trace, as `thinning` keeps it.
    thin_traces: Mapping[int, Floats] = field(default_factory=dict)
    # One scene for them all, if they descend one problem.
    scene: "Callable[[], Scene] | None" = None


Record = RunRecord | ComparisonRecord | SweepRecord
