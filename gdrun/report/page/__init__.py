"""A result as HTML: one offline page to play with, or a fragment for a notebook."""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from gdrun.config.yaml_text import dump
from gdrun.report import wording
from gdrun.report.figures import FIGURES
from gdrun.report.figures.subject import Subject
from gdrun.report.page.facts import facts_of, groups_of, loss_table, tables_of
from gdrun.report.page.player import build_player
from gdrun.results.records import ComparisonRecord, Record, RunRecord, SweepRecord

_TEMPLATES = Environment(
    loader=PackageLoader(__name__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(wording=wording, groups_of=groups_of)


def render_page(record: Record, pngs: Mapping[str, bytes], failures: list[str] | None = None) -> str:
    """`report.html`. `pngs` maps file names to figures; a sweep's best run has its own under `best/`.

    A player that cannot be built is left out, and `failures` gains a sentence that says why.
    """
    shown = record.best if isinstance(record, SweepRecord) else record
    subject, player = shown and Subject(shown), None
    try:
        player = subject and build_player(subject)
    except Exception as error:
        if failures is not None:
            failures.append(f"The page's player could not be made: {type(error).__name__}: {error}")
    configured = record.runs if isinstance(record, ComparisonRecord) else (record,)
    return _render(
        "page.html",
        record,
        pngs,
        player=player,
        stand_ins=subject.stand_ins if subject else {},
        trace=loss_table(shown) if isinstance(shown, RunRecord) else None,
        configs=[(each.summary["name"], dump(each.config)) for each in configured],
    )


def render_inline(record: Record, pngs: Mapping[str, bytes]) -> str:
    """The outcome, the summary and the figures, with no script and no styles that could leak."""
    return _render("inline.html", record, pngs)


def _render(template: str, record: Record, pngs: Mapping[str, bytes], **more: Any) -> str:
    runs = [record.summary] if isinstance(record, RunRecord) else record.summary["runs"]
    if isinstance(record, SweepRecord):
        runs = [record.best.summary] if record.best else []
    figures = [
        {"caption": caption, "name": name, "content": b64encode(content).decode()}
        for stem, caption in FIGURES.items()
        for name, content in pngs.items()
        if PurePosixPath(name).stem == stem
    ]
    return _TEMPLATES.get_template(template).render(
        kind={RunRecord: "run", ComparisonRecord: "comparison", SweepRecord: "sweep"}[type(record)],
        summary=record.summary,
        runs=runs,
        facts=facts_of(record),
        tables=tables_of(record),
        figures=figures,
        **more,
    )
