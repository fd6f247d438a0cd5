"""Writes the numbers of a result. Figures are added afterwards, so that they can never cost these."""

import csv
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gdrun.config.rewriting import Key, is_path, rewritten
from gdrun.config.yaml_text import dump, dump_value
from gdrun.results.records import ComparisonRecord, Record, RunRecord, SuiteRecord, SweepRecord
from gdrun.results.store import names
from gdrun.results.store.folder import Destination
from gdrun.results.summary import RunSummary
lazy from gdrun.results.scene import Scene

_ROWS_AT_ONCE = 10_000


def subfolders_of(record: Record | SuiteRecord) -> list[str]:
    if isinstance(record, SuiteRecord):
        return names.nested({each.summary["name"]: subfolders_of(each) for each in record.problems})
    if isinstance(record, ComparisonRecord):
        return names.subfolders(run.summary["name"] for run in record.runs)
    return [names.BEST] if isinstance(record, SweepRecord) else []


def data_files_of(record: Record | SuiteRecord) -> list[Path]:
    """The files that the result's configs point to, and that saving it does not write again."""
    if isinstance(record, SuiteRecord):
        return [file for problem in record.problems for file in data_files_of(problem)]
    parts = record.runs if isinstance(record, ComparisonRecord) else (record,)
    entries = (entry for part in parts for entry in part.config.get("data", {}).items())
    files = (Path(value) for key, value in entries if is_path(("data", key), value))
    return [file for file in files if file.is_absolute()]


def save(record: Record | SuiteRecord, destination: Destination) -> Path:
    def write(staging: Path, folder: Path) -> None:
        if isinstance(record, RunRecord):
            _write_run(record, staging, folder, staging)
        elif isinstance(record, ComparisonRecord):
            _write_comparison(record, staging, folder)
        elif isinstance(record, SuiteRecord):
            for problem, name in zip(record.problems, subfolders_of(record), strict=False):
                write_problem(problem, name, staging, folder)
            _write_summary(record, staging, folder)
        else:
            _write_sweep(record, staging, folder)

    return destination.replace_with(record.summary["name"], write)


def as_json(summary: Mapping[str, Any]) -> str:
    # The encoder that indents is too slow for a sweep of many thousand runs.
    indent = 2 if len(summary.get("runs", ())) <= 200 else None
    return json.dumps(summary, indent=indent, ensure_ascii=False, allow_nan=False) + "\n"


def _write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def _dumped(config: Mapping[str, Any], folder: Path) -> str:
    """Within the working folder a data file gets a relative path, so that the project can be moved."""
    project, home = Path.cwd().resolve(), folder.resolve()

    def portable(key: Key, value: Any) -> Any:
        is_inside = (
            is_path(key, value) and Path(value).is_relative_to(project) and home.is_relative_to(project)
        )
        return Path(os.path.relpath(value, home)).as_posix() if is_inside else value

    return dump(rewritten(config, portable))


def _write_summary(record: Record | SuiteRecord, staging: Path, folder: Path) -> None:
    record.summary["output"] = folder.as_posix()
    _write_text(staging / names.SUMMARY, as_json(record.summary))


def _write_run(record: RunRecord, staging: Path, folder: Path, data_home: Path) -> None:
    """Data that came from Python is written once, to `data_home`: `staging` or the folder above it."""
    staging.mkdir(exist_ok=True)
    trace, config = record.trace, record.config
    if record.write_data:
        file = _data_file(record)
        if not (data_home / file).exists():
            record.write_data(data_home / file)
        config = config | {"data": config["data"] | {"file": "../" * (data_home != staging) + file}}
    _write_text(
        staging / names.CONFIG,
        "# Every setting in force. `gdrun run` on this file repeats the run.\n" + _dumped(config, folder),
    )
    is_wide = not names.has_parameters_in_csv(record.summary)
    _write_columns(staging / names.TRACE, trace.measures() if is_wide else trace.columns())
    if trace.seconds is not None:
        _write_columns(staging / names.TIMES, {"iteration": trace.iteration, "seconds": trace.seconds})
    if is_wide:
        np.save(staging / names.PARAMETERS, trace.parameters)
    if record.band:
        _write_columns(staging / names.BAND, vars(record.band))
    _write_scene(record, staging)
    _write_summary(record, staging, folder)


def _data_file(record: RunRecord) -> str:
    return Path(record.config["data"]["file"]).name


def _write_scene(record: Record, staging: Path) -> None:
    if record.scene is None:
        return
    try:
        scene: Scene = record.scene()
    except Exception as error:  # a picture must never cost the numbers
        first = record.summary if isinstance(record, RunRecord) else record.summary["runs"][0]
        first["warnings"].append(f"The landscape for the figures could not be worked out: {error}")
        return
    arrays: dict[str, Any] = scene.to_arrays()
    np.savez(staging / names.SCENE, **arrays)


def _write_comparison(record: ComparisonRecord, staging: Path, folder: Path) -> None:
    for run, name in zip(record.runs, subfolders_of(record), strict=True):
        _write_run(run, staging / name, folder / name, staging)
    if trials := record.summary["trials"]:
        _write_rows(staging / names.TRIALS, trials)
    _write_scene(record, staging)
    _write_summary(record, staging, folder)


def write_problem(record: ComparisonRecord, name: str, staging: Path, folder: Path) -> None:
    (staging / name).mkdir()
    _write_comparison(record, staging / name, folder / name)


def _write_sweep(record: SweepRecord, staging: Path, folder: Path) -> None:
    config = record.config
    if record.best:
        _write_run(record.best, staging / names.BEST, folder / names.BEST, staging)
        if record.best.write_data:
            config = config | {"data": record.best.config["data"] | {"file": _data_file(record.best)}}
    heading = "# The settings and the grid of this sweep. `gdrun sweep` on this file repeats it.\n"
    _write_text(staging / names.CONFIG, heading + _dumped(config, folder))
    _write_rows(staging / names.RUNS, list(map(_sweep_row, record.summary["runs"])))
    tables: dict[str, Any] = {str(index): table for index, table in record.thin_traces.items()}
    np.savez(staging / names.THIN_TRACES, **tables)
    _write_scene(record, staging)
    _write_summary(record, staging, folder)


def _sweep_row(run: RunSummary) -> dict[str, Any]:
    keys = ("status", "iterations", "epochs", "loss", "gap", "gradient_norm", "validation_loss")
    row = {
        "run": run["index"],
        **{f"settings.{key}" if key in keys else key: value for key, value in run["settings"].items()},
    }
    row |= {key: run.get(key) for key in keys} | {"seconds": run["seconds"]["descent"]}
    if run["repeats"]:
        row["diverged_seeds"] = run["repeats"]["diverged"]
    if names.has_parameters_in_csv(run):
        row |= {f"parameters.{name}": value for name, value in (run["parameters"] or {}).items()}
    return row


def csv_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if isinstance(value, list | dict | bool):
        value = dump_value(value)
    return (
        f"'{value}"
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        else value
    )


def _write_rows(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    header = list(dict.fromkeys(key for row in rows for key in row))
    _write_csv(path, map(csv_cell, header), ([csv_cell(row.get(key)) for key in header] for row in rows))


def _write_columns(path: Path, columns: Mapping[str, Any]) -> None:
    def rows() -> Iterable[Sequence[Any]]:
        for first in range(0, len(columns["iteration"]), _ROWS_AT_ONCE):
            parts = [column[first : first + _ROWS_AT_ONCE] for column in columns.values()]
            yield from zip(*map(_cells, parts), strict=True)

    _write_csv(path, columns, rows())


def _cells(column: Any) -> list[Any]:
    """Python's own numbers print at full precision. What is unknown is left empty."""
    return [None if value != value else value for value in column.tolist()]


def _write_csv(path: Path, header: Iterable[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)
