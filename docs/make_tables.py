"""Writes the tables in the docs that come from the code: python docs/make_tables.py"""

import contextlib
import io
import re
from pathlib import Path

import gdrun
from gdrun.config import data, schema
from gdrun.config.export import export_value
from gdrun.config.values import ValueType
from gdrun.config.yaml_text import dump_value
from gdrun.report import tables
from gdrun.report.catalogue import catalogue
from gdrun.report.terminal.screen import Screen

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs/config.md", ROOT / "docs/methods.md"]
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


def comparison():
    """The first table that users see, without the seconds, which differ from run to run."""
    columns = tables.comparison(gdrun.compare(["bgd", "sgd", "mbgd"]).summary)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        Screen().table([each for each in columns if each.heading not in ("seconds", "gap", "sampling")])
    return f"```text{printed.getvalue()}```\n"


def blocks():
    made = {"config": keys(schema.Config), "stop": keys(schema.Stop), "expect": keys(schema.Expect)}
    for title, entries in catalogue().items():
        rows = [[f"`{name}`", description, options] for name, description, options in entries]
        width = 3 if any(entry.options for entry in entries) else 2
        made[title] = table(["Name", "Definition", "Options"][:width], [row[:width] for row in rows])
    return made | {"data": data_forms(), "comparison": comparison()}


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
