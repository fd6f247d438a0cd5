"""Reads a result folder again, wherever it has been moved to."""

import csv
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path, PureWindowsPath
from typing import Any, get_args

import numpy as np
from pydantic import TypeAdapter, ValidationError

from gdrun.config import yaml_text
from gdrun.config.rewriting import Key, is_path, rewritten
from gdrun.data.dataset import feature_names
from gdrun.data.products import count_products
from gdrun.errors import InputError
from gdrun.results.models import columns_of, parameter_names
from gdrun.results.records import ComparisonRecord, Deferred, Record, RunRecord, SuiteRecord, SweepRecord
from gdrun.results.store import names
from gdrun.results.summary import FORMAT, ComparisonSummary, RunSummary, SuiteSummary, SweepSummary, all_runs
from gdrun.results.trace import Band, Trace
from gdrun.solvers.stopping import Status
lazy from gdrun.results.scene import Scene

_adapter = cache(TypeAdapter)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong inside is put down to the file at `path`."""
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, ValidationError):
            cause = f"{'.'.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}"
        state = "is missing" if isinstance(error, FileNotFoundError) else f"is damaged ({cause:.150})"
        raise InputError(f"{path} {state}. Restore it, or make the result again.") from error


def checked[Form](form: type[Form], value: Any) -> Form:
    _adapter(form).validate_python(value, strict=True)  # type: ignore[arg-type]
    return value  # type: ignore[no-any-return]


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def folder_of(path: Path) -> Path:
    return path.parent if path.name == names.SUMMARY else path


def load_summary(folder: Path) -> Any:
    path = folder / names.SUMMARY
    if (folder / names.JOURNAL).is_file() and not path.exists():
        raise InputError(
            f"{folder} holds work that was cut off. Finish it: repeat its command with --resume {folder}."
        )
    if not path.is_file():
        cause = f"it has no {names.SUMMARY}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a gdrun result: {cause}. Name a folder such as outputs/bgd-001.")
    with reading(path):
        summary = json.loads(path.read_bytes(), parse_constant=_refuse_constant)
    if not isinstance(summary, dict) or not isinstance(summary.get("format"), int):
        raise InputError(f"{folder} is not a gdrun result: another program wrote its {names.SUMMARY}.")
    if summary["format"] > FORMAT:
        raise InputError(
            f"{folder} has the newer format {summary['format']}, and this gdrun reads {FORMAT}. Upgrade."
        )
    with reading(path):
        form = SweepSummary if "over" in summary else ComparisonSummary if "runs" in summary else RunSummary
        checked(SuiteSummary if "problems" in summary else form, summary)
        for run in all_runs(summary):
            _require_consistent(run)
    return summary


def _require_consistent(run: RunSummary) -> None:
    """What types alone cannot tell, and a prediction or a baseline rests on."""
    if run["status"] not in get_args(Status):
        raise ValueError(f"there is no status {run['status']}")
    if data := run["data"]:
        columns = columns_of(data)
        factors, degree = sum(not column.labels for column in columns), data.get("degree", 1)
        # Counted first, since naming them all would never end under a damaged degree.
        if degree < 1 or count_products(factors, degree) > len(data["features"]):
            raise ValueError("its degree does not match its features")
        features = feature_names(columns, degree)
        listed = run["parameters"]
        if list(features) != data["features"] or (
            listed and tuple(listed) != parameter_names(run, len(listed))
        ):
            raise ValueError("its parameters do not match its columns")


def load(folder: Path) -> Record | SuiteRecord:
    summary = load_summary(folder)
    if "problems" in summary:
        subfolders = names.subfolders(problem["name"] for problem in summary["problems"])
        return SuiteRecord(summary, tuple(load_problems(folder, subfolders)))
    if "over" in summary:
        has_best = summary["best"] is not None and (
            (folder / names.BEST).exists() or not summary["interrupted"]
        )
        with reading(folder / names.SUMMARY):
            best = summary["runs"][summary["best"]] if has_best else None
        scene = Deferred(partial(_scene, folder.resolve())) if (folder / names.SCENE).exists() else None
        in_full = best and _run(folder / names.BEST, best)
        return SweepRecord(summary, _config(folder), in_full, load_thin_traces(folder), scene)
    if "runs" in summary:
        subfolders = names.subfolders(run["name"] for run in summary["runs"])
        runs = tuple(_run(folder / name, run) for name, run in zip(subfolders, summary["runs"], strict=True))
        return ComparisonRecord(summary, runs, Deferred(partial(_scene, folder.resolve())))
    return _run(folder, summary)


def load_problems(folder: Path, subfolders: Sequence[str]) -> list[ComparisonRecord]:
    problems = []
    for name in subfolders:
        if not isinstance(problem := load(folder / name), ComparisonRecord):
            raise InputError(f"{folder / name} is not a comparison. Restore it, or make the result again.")
        problems.append(problem)
    return problems


def load_thin_traces(folder: Path) -> dict[int, Any]:
    """A sweep of an earlier release has none."""
    if not (path := folder / names.THIN_TRACES).exists():
        return {}
    with reading(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as tables:
        return {int(index): tables[index] for index in tables}


def _run(folder: Path, summary: RunSummary) -> RunRecord:
    config, band, write_data = _config(folder), None, None
    if summary["repeats"]:
        with reading(folder / names.BAND):
            band = Band(**_columns(folder / names.BAND))
    with reading(folder / names.CONFIG):
        file = config["data"].get("file") if summary["data"] else None
    if file and _is_own_data(folder, file) and (folder / file).is_file():
        write_data = partial(shutil.copyfile, (folder / file).resolve())
    scene = Deferred(partial(_scene, folder.resolve()))
    return RunRecord(summary, config, _trace(folder, summary), band, scene, write_data)


def _config(folder: Path) -> dict[str, Any]:
    """As it was before it was stored: the user's own data files have their whole paths."""

    def absolute(key: Key, value: Any) -> Any:
        is_relative = is_path(key, value) and not (PureWindowsPath(value).root or _is_own_data(folder, value))
        return str((folder / value).resolve()) if is_relative else value

    with reading(folder / names.CONFIG):
        text = (folder / names.CONFIG).read_text(encoding="utf-8")
        return rewritten(yaml_text.load(text, names.CONFIG).value, absolute)


def _is_own_data(folder: Path, file: str | None) -> bool:
    """A user's file may have the same name, but has no result beside it."""
    is_so_named = str(file).removeprefix("../") in (names.DATA, names.SPARSE_DATA)
    return is_so_named and (folder / str(file)).with_name(names.SUMMARY).is_file()


def _columns(path: Path) -> dict[str, Any]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        header = next(rows)
        table = np.fromiter(
            ([float(cell or "nan") for cell in row] for row in rows), (np.float64, len(header))
        )
    columns = dict(zip(header, table.T, strict=True))
    return columns | {"iteration": columns["iteration"].astype(np.int64)}


def _trace(folder: Path, summary: RunSummary) -> Trace:
    listed, parameters = summary["parameters"], None
    own_names = tuple(listed or ())
    kept = np.array(summary["parameter_iterations"]) if "parameter_iterations" in summary else None
    if not names.has_parameters_in_csv(summary):
        with reading(folder / names.PARAMETERS), (folder / names.PARAMETERS).open("rb") as file:
            parameters = np.lib.format.read_array(file)
            own_names = own_names or parameter_names(summary, parameters.shape[1])
            parameters = parameters.reshape(-1, len(own_names))
    with reading(folder / names.TIMES):
        seconds = _columns(folder / names.TIMES)["seconds"] if (folder / names.TIMES).exists() else None
    with reading(folder / names.TRACE):
        columns = _columns(folder / names.TRACE)
        if parameters is None:
            parameters = np.column_stack([columns.pop(f"parameters.{name}") for name in own_names])
        columns.setdefault("validation_loss", None)
        trace = Trace(own_names, **columns, parameters=parameters, seconds=seconds, kept=kept)
        end = int(trace.iteration[-1]), len(parameters), listed and parameters[-1].tolist()
        rows = len(trace.with_parameters().iteration)
        if end != (summary["iterations"], rows, listed and list(listed.values())):
            raise ValueError("it does not end where the summary does")
        return trace


def _scene(folder: Path) -> Scene:
    path = folder / names.SCENE
    with reading(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
        return Scene.from_arrays(dict(arrays))
