"""What the files and folders of a result are called."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from gdrun.results.summary import RunSummary

SUMMARY, CONFIG, TRACE, PARAMETERS = "summary.json", "config.yaml", "trace.csv", "parameters.npy"
SCENE, BAND, RUNS, TRIALS = "scene.npz", "band.csv", "runs.csv", "trials.csv"
TIMES, DATA, JOURNAL, BEST = "times.csv", "data.parquet", "journal.jsonl", "best"
SPARSE_DATA = "data.npz"
THIN_TRACES = "traces.npz"
# Lists what gdrun wrote to a folder, so that nothing else in it is ever replaced.
MANIFEST = "manifest.txt"
NUMBER_FILES = (
    SUMMARY,
    CONFIG,
    TRACE,
    TIMES,
    PARAMETERS,
    SCENE,
    BAND,
    RUNS,
    TRIALS,
    DATA,
    SPARSE_DATA,
    JOURNAL,
    MANIFEST,
    THIN_TRACES,
)

MOST_PARAMETERS_IN_CSV = 200


def has_parameters_in_csv(run: RunSummary) -> bool:
    """Else they are in `PARAMETERS`."""
    return run["parameters"] is not None and len(run["parameters"]) <= MOST_PARAMETERS_IN_CSV


def portable(name: str) -> str:
    """One folder name that every file system accepts."""
    reduced = re.sub(r"[^\w.=+-]+", "-", unicodedata.normalize("NFKC", name))
    reduced = reduced.encode(errors="ignore")[:100].decode(errors="ignore").strip("-.")
    is_reserved_on_windows = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", reduced, re.IGNORECASE)
    return f"_{reduced}" if is_reserved_on_windows else reduced or "run"


def subfolders(names: Iterable[str]) -> list[str]:
    """A folder for each contender, distinct from the others in any letter case and from every file."""
    folders: dict[str, str] = {}
    for name in names:
        folder = re.sub(r"\.(?=[^\W\d])", "_", portable(name))
        while folder.casefold() in folders:
            folder += f"-{len(folders) + 1}"
        folders[folder.casefold()] = folder
    return list(folders.values())


def nested(problems: Mapping[str, Iterable[str]]) -> list[str]:
    """The folder of each problem of a suite; and after all of those, its contenders' folders."""
    outer = subfolders(problems)
    return outer + [
        f"{name}/{each}" for name, inner in zip(outer, problems.values(), strict=True) for each in inner
    ]
