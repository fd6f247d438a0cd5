"""A result for a CI system: JUnit XML for its checks, and Markdown for a job summary."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from gdrun.report import suite as suites
from gdrun.report import tables, wording
from gdrun.report.advice import pieces_of
from gdrun.report.tables import TableColumn
from gdrun.results.records import ComparisonRecord, Record, RunRecord, SuiteRecord
from gdrun.results.summary import Check

_MOST_RUNS, _MOST_CHECKS = 101, 500
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#@$!]|(?<![^\W_])_|_(?![^\W_])|:(?=[\w/+-])|(?<=www)\.")


def junit(name: str, seconds: float, checks: Sequence[Check], failure: str | None) -> bytes:
    """`failure` is why the command failed, beside any check. There is always a case, as Jenkins needs one."""
    if failure or not checks:
        checks = [*checks, {"name": "run", "passed": not failure, "detail": failure or ""}]
    failures = sum(not check["passed"] for check in checks)
    counts = {"tests": str(len(checks)), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=name, time=f"{seconds:.3f}")
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", classname=f"gdrun.{name}", name=check["name"])
        if not check["passed"]:
            ElementTree.SubElement(case, "failure", message=check["detail"]).text = check["detail"]
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f"<?xml version='1.0' encoding='utf-8'?>\n{text}\n".encode()


def markdown(record: Record | SuiteRecord) -> str:
    if isinstance(record, SuiteRecord):
        lead, columns = record.summary["verdict"], suites.standings(record.summary)
    elif isinstance(record, RunRecord):
        run = record.summary
        lead = f"{wording.outcome(run)} Final {run['problem']['loss']}: {wording.number(run['loss'], 7)}."
        columns = tables.parameters(run)
    elif isinstance(record, ComparisonRecord):
        lead, columns = wording.verdict(record.summary), tables.comparison(record.summary)
    else:
        lead = f"{wording.verdict(record.summary)} Runs: {wording.tally(record.summary)}."
        columns = tables.sweep(record.summary, _MOST_RUNS)
    # GitHub refuses a summary of over 1 MiB.
    every = sorted(record.summary["checks"], key=lambda check: check["passed"])
    checks = record.summary["checks"] if len(every) <= _MOST_CHECKS else every[:_MOST_CHECKS]
    lead += f" Of {len(every):,} checks, {_MOST_CHECKS} are listed, the failed ones first." * (
        len(every) > _MOST_CHECKS
    )
    verdicts = [
        TableColumn("check", [check["name"] for check in checks], numeric=False),
        TableColumn("result", ["passed" if check["passed"] else "FAILED" for check in checks], numeric=False),
        TableColumn("detail", [check["detail"] for check in checks], numeric=False),
    ]
    parts = [f"### gdrun: {_text(record.summary['name'])}", _text(lead), _table(columns), _table(verdicts)]
    # A job's folders are gone by the time that its summary is read, so the advice ends in its options.
    advice = pieces_of({"advice": [], **record.summary, "command": None}, None)
    parts.append("\n".join(f"- Advice: {_text(piece.words)}" for piece in advice))
    return "".join(f"{part}\n\n" for part in parts if part)


def _text(text: str) -> str:
    """On one line, with each sign that could start markup, a link or a mention escaped."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(_NOT_XML.sub("\ufffd", text).split()))


def _table(columns: Sequence[TableColumn]) -> str:
    if not columns or not columns[0].cells:
        return ""
    headings = [
        f"epochs to close {each.heading}" if each.group.startswith("epochs to close") else each.heading
        for each in columns
    ]
    rows = [map(_text, headings), ("--:" if column.numeric else "---" for column in columns)]
    rows += [map(_text, row) for row in zip(*(column.cells for column in columns), strict=True)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
