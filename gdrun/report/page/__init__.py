"""A result as HTML: one offline page to play with, or a fragment for a notebook."""

from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import PurePath, PurePosixPath
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from gdrun.report import tables, wording
from gdrun.report.advice import MOST_PIECES, pieces_of
from gdrun.report.figures import FIGURES, for_a_phone
from gdrun.report.figures.sheet import NARROW
from gdrun.report.figures.subject import Subject
from gdrun.report.figures.sweep import has_a_heat_map
from gdrun.report.page.facts import facts_of, groups_of
from gdrun.report.page.player import build_player
from gdrun.results.records import ComparisonRecord, Record, RunRecord, SweepRecord

TEMPLATES = Environment(
    loader=PackageLoader(__name__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(wording=wording, groups_of=groups_of, BEST=tables.BEST, MOST_PIECES=MOST_PIECES)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


class Picture(NamedTuple):
    name: str
    caption: str
    # In base 64. A figure with panels side by side also has them under one another, for a phone.
    content: str
    stacked: str = ""


def render_page(
    record: Record,
    pngs: Mapping[str, bytes],
    failures: list[str] | None = None,
    folder: PurePath | None = None,
) -> str:
    """`report.html`. `pngs` maps file names to figures, and `folder` is the result's, as commands name it.

    A player that cannot be built is left out, and `failures` gains a sentence that says why.
    """
    # A sweep of an earlier release kept only its best run.
    played = record.best if isinstance(record, SweepRecord) and not record.thin_traces else record
    subject, player = played and Subject(played), None
    try:
        player = subject and build_player(subject)
    except Exception as error:
        if failures is not None:
            failures.append(f"The page's player could not be made: {type(error).__name__}: {error}")
    # Someone who names no method wants the fit, and not the way there.
    wants_the_fit = isinstance(record, RunRecord) and "optimizer" in record.summary["method"]["automatic"]
    leads = ("data.png", "confusion.png", "fit.png") if "confusion.png" in pngs else ("fit.png",)
    lead = next((name for name in leads if wants_the_fit and name in pngs), None)
    # The player shows the same as the path's figure, at any width. A sweep's sliders need the megabytes.
    left_out = () if not player else ("path", "surface", "data") if player.knobs else ("path",)
    shown = {name: png for name, png in pngs.items() if PurePosixPath(name).stem not in left_out}
    pictures = [_with_stacked(record, picture, pngs[picture.name]) for picture in _pictures(shown)]
    # With no path to move, as over `l2`, a sweep's own figure says more than its sliders.
    is_played = player and "path" in player.charts
    lead = lead or (pictures[0].name if pictures and not is_played else None)
    stand_ins = subject.stand_ins if subject else {}
    is_mapped = isinstance(record, SweepRecord) and "sweep.png" in pngs and has_a_heat_map(record.summary)
    more = {"lead": lead, "stand_ins": stand_ins, "heat_map": "sweep.png" if is_mapped else None}
    return _render("page.html", record, folder, pictures, player=player, **more)


def render_inline(record: Record, pngs: Mapping[str, bytes], folder: PurePath | None = None) -> str:
    """The outcome, the summary and the figures, with no script and no styles that could leak."""
    return _render("inline.html", record, folder, _pictures(pngs))


def _pictures(pngs: Mapping[str, bytes]) -> list[Picture]:
    return [
        Picture(name, caption, b64encode(content).decode())
        for stem, caption in FIGURES.items()
        for name, content in pngs.items()
        if PurePosixPath(name).stem == stem
    ]


def _with_stacked(record: Record, picture: Picture, png: bytes) -> Picture:
    with Image.open(BytesIO(png)) as image:
        is_wide = image.width / image.info["dpi"][0] > 1.1 * NARROW
    if is_wide:
        with suppress(Exception):  # the wide one then serves
            return picture._replace(stacked=b64encode(for_a_phone(record, picture.name)).decode())
    return picture


def _render(
    template: str, record: Record, folder: PurePath | None, pictures: list[Picture], **more: Any
) -> str:
    runs = [record.summary] if isinstance(record, RunRecord) else record.summary["runs"]
    return TEMPLATES.get_template(template).render(
        kind={RunRecord: "run", ComparisonRecord: "comparison", SweepRecord: "sweep"}[type(record)],
        summary=record.summary,
        warnings=list(dict.fromkeys(warning for run in runs for warning in run["warnings"])),
        advice=pieces_of(record.summary, folder),
        is_elsewhere=folder == PurePath(),
        facts=facts_of(record),
        pictures=pictures,
        **more,
    )
