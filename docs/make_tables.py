"""Writes the tables in the docs that come from the code: python docs/make_tables.py"""

import contextlib
import io
import os
import re
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from gdrun.cli import app
from gdrun.config import data, schema
from gdrun.config.export import export_value
from gdrun.config.values import ValueType
from gdrun.config.yaml_text import dump_value
from gdrun.report.catalogue import catalogue

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs/config.md", ROOT / "docs/methods.md", ROOT / "docs/tour.md"]
BLOCK = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def keys(section, without=()):
    rows = []
    for name, field in section.model_fields.items():
        kind = next((each.wording for each in field.metadata if isinstance(each, ValueType)), "a mapping")
        default = None if field.is_required() or name == "name" else export_value(field.default)
        shown = (
            "required"
            if field.is_required()
            else ""
            if default in (None, [], {})
            else f"`{dump_value(default)}`"
        )
        if name not in without:
            rows.append([f"`{name}`", kind, shown, field.description])
    return table(["Key", "Takes", "Default", "Meaning"], rows)


def data_forms():
    forms = [form for form in data.FORMS if form is not data.FrameData]
    parts = [f"### {form.__doc__.capitalize()}\n\n{keys(form, data.AnyData.model_fields)}" for form in forms]
    return "\n".join([*parts, f"### In every form\n\n{keys(data.AnyData)}"])


def printed(program, *arguments):
    """What the command prints in a terminal of 80 columns, in a fresh clone."""
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(terminal),
        mock.patch.dict(os.environ, COLUMNS="80", TERM="xterm"),
        mock.patch("shutil.which", return_value=None),
        mock.patch("signal.signal"),
        mock.patch("sys.argv", [program]),
    ):
        shutil.copytree(ROOT / "configs", "configs")
        app(list(arguments), standalone_mode=False)
    return "```text\n" + re.sub(r"\x1b\[[\d;]*m", "", terminal.getvalue()) + "```\n"


def blocks():
    made = {"config": keys(schema.Config), "stop": keys(schema.Stop), "expect": keys(schema.Expect)}
    for title, entries in catalogue().items():
        rows = [[f"`{name}`", description, options] for name, description, options in entries]
        width = 3 if any(entry.options for entry in entries) else 2
        made[title] = table(["Name", "Definition", "Options"][:width], [row[:width] for row in rows])
    shown = {
        "comparison": printed(".venv/bin/gdrun", "compare", "bgd", "sgd", "mbgd"),
        "lesson": printed("gdrun", "run", "bowl"),
    }
    return made | shown | {"data": data_forms()}


def updated():
    """The text that each page should have."""
    made = blocks()
    return {
        page: BLOCK.sub(lambda found: found[1] + made[found[2]] + found[3], page.read_text(encoding="utf-8"))
        for page in PAGES
    }


if __name__ == "__main__":
    for page, text in updated().items():
        page.write_text(text, encoding="utf-8")
