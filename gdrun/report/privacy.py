"""A result as others may see it: without rows of the user's data, and of each file only its name."""

import re
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from gdrun.config.rewriting import Key, is_path, rewritten
from gdrun.config.yaml_text import dump_value
from gdrun.results.records import ComparisonRecord, Record, RunRecord, SweepRecord
from gdrun.results.summary import Command
from gdrun.wording import counted

# The fields whose text may quote a setting.
_TEXTS = ("name", "reason", "verdict", "warnings", "advice", "checks")
_PRIVATE = re.compile(r"[/\\]|\b(data|data\.[xy]|predict|sweep|compare)\s*=", re.IGNORECASE)
# The one warning that quotes a cell: at its start, and again in its option.
_FAR_CELL = re.compile(r"\S+( lies far from the other values .*) add -s data\.missing=.*", re.DOTALL)


def shareable(record: Record) -> Record:
    """For the page and the figures. What is stored keeps everything."""
    censor = _Censor(record.runs[0].config if isinstance(record, ComparisonRecord) else record.config)
    if isinstance(record, RunRecord):
        return censor.run(record)
    if isinstance(record, SweepRecord):
        config, best = censor.settings(record.config), record.best and censor.run(record.best)
        return replace(record, summary=censor.summary(record.summary), config=config, best=best)
    runs = tuple(map(censor.run, record.runs))
    return replace(record, runs=runs, summary=censor.summary(record.summary))


class _Censor:
    def __init__(self, config: dict[str, Any]) -> None:
        # Rows to predict are as private as the data, and generated data is not.
        self._hides_inputs = "samples" not in config.get("data", {})
        # What was taken out of the settings so far, as a sentence would quote it -> what stands for it.
        self._stand_ins: dict[str, str] = {}

    def run(self, record: RunRecord) -> RunRecord:
        return replace(record, config=self.settings(record.config), summary=self.summary(record.summary))

    def settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        shown = rewritten(settings, self._setting)
        return shown | {key: self._text(shown[key]) for key in _TEXTS if key in shown}

    def summary(self, summary: Any) -> Any:
        shown = dict(summary)
        if "over" in summary:
            shown["over"] = self.settings({"sweep": summary["over"]})["sweep"]
        if "settings" in summary:
            shown["settings"] = self.settings(summary["settings"])
        if summary.get("source"):
            shown["source"] = self._file_name(summary["source"])
        if "command" in summary:
            shown["command"] = self._command(summary["command"])
        if "warnings" in summary:
            told = r"A value\1 list it in data.missing."
            shown["warnings"] = [_FAR_CELL.sub(told, each) for each in summary["warnings"]]
        if "runs" in summary:
            shown["runs"] = list(map(self.summary, summary["runs"]))
        if summary.get("predictions") and self._hides_inputs:
            rows = enumerate(summary["predictions"], 1)
            shown["predictions"] = [row | {"input": {"row": number}} for number, row in rows]
        return shown | {key: self._text(shown[key]) for key in _TEXTS if key in shown}

    def _command(self, command: Command) -> Command:
        """One that holds a path or rows is left out, and advice is then typed after the stored config."""
        # No stored config can stand in for a plugin, so one under the working folder keeps its path.
        if any(path.anchor or ".." in path.parts for path in map(PureWindowsPath, command["plugins"])):
            return {"arguments": [], "options": [], "plugins": []}
        words = [*command["arguments"], *(value for _, value in command["options"])]
        return {**command, "arguments": [], "options": []} if any(map(_PRIVATE.search, words)) else command

    def _setting(self, key: Key, value: Any) -> Any:
        if is_path(key, value):
            return self._file_name(value)
        is_private = key in (("data", "x"), ("data", "y")) or (key == ("predict",) and self._hides_inputs)
        if not (is_private and isinstance(value, list) and value):
            return value
        return self._stand_ins.setdefault(dump_value(value), f"({counted(len(value), 'row')}, not shown)")

    def _file_name(self, path: str) -> str:
        # This class takes either slash for a separator, and a result may come from either system.
        return self._stand_ins.setdefault(path, PureWindowsPath(path).name)

    def _text(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._text, value))
        if isinstance(value, dict):
            return {key: self._text(each) for key, each in value.items()}
        for private in sorted(self._stand_ins, key=len, reverse=True) if isinstance(value, str) else ():
            value = value.replace(private, self._stand_ins[private])
        return value
