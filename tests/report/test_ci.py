from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import gdrun
from gdrun.report import ci

GATED = {
    "function": "x^2",
    "start": 8,
    "step_size": 0.25,
    "max_iterations": 3,
    "expect": {"status": "converged", "loss": {"max": 2}},
}
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def junit(record):
    return ci.junit(record.summary["name"], 0.0, record.summary["checks"], None)


def texts_of(markdown):
    """Each heading, paragraph and cell as it is shown. None may hold markup."""
    inlines = [token.children for token in PARSER.parse(markdown) if token.type == "inline"]
    assert {child.type for children in inlines for child in children} == {"text"}
    return ["".join(child.content for child in children) for children in inlines]


@pytest.fixture(params=["run", "compare", "sweep"])
def result(request):
    if request.param == "compare":
        return gdrun.compare(["bgd", "adam"], on=GATED)
    return gdrun.run(GATED) if request.param == "run" else gdrun.sweep(GATED, {"step_size": [0.1, 0.25]})


def test_junit_has_a_case_for_each_check(result):
    suite, checks = ElementTree.fromstring(junit(result.record))[0], result.summary["checks"]
    cases = [(case.get("name"), case.findtext("failure")) for case in suite]
    assert cases == [(check["name"], None if check["passed"] else check["detail"]) for check in checks]
    assert int(suite.get("tests")) == len(checks)
    assert 0 < int(suite.get("failures")) == len(suite.findall("*/failure")) < len(checks)


def test_markdown_shows_each_check_and_the_numbers(result):
    texts = texts_of(ci.markdown(result.record))
    for check in result.summary["checks"]:
        place = texts.index(check["name"])
        assert texts[place + 1 : place + 3] == ["passed" if check["passed"] else "FAILED", check["detail"]]
    assert texts[texts.index("x") :].count("1")


def test_without_checks_the_reports_are_still_valid():
    record = gdrun.sweep("bowl", {"seed": [0, 1]}).record
    assert ElementTree.fromstring(junit(record)).attrib == {"tests": "1", "failures": "0", "errors": "0"}
    assert "check" not in texts_of(ci.markdown(record))


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"\\`*_[]()<>|~&#!-+=:;\"'a1 é中", "&amp;", "<b>", "]]>"]), max_size=9))
@example(["<script>", "[a](b)", "|", "**x**", "_y_", "\\|"])
def test_markup_in_a_name_stays_text(parts):
    name = " ".join(f"{''.join(parts)}z{''.join(parts)}".split())
    record = gdrun.compare([{"name": name}], on=GATED, name=name).record
    assert ElementTree.fromstring(junit(record)).find("*/testcase").get("name") == f"{name}: status"
    assert {f"gdrun: {name}-compare", f"{name} (best)", f"{name}: status"} <= set(
        texts_of(ci.markdown(record))
    )


def test_control_characters_mentions_and_links_are_defused():
    record = gdrun.run(GATED, name="a\x1bb\nc @all #1 https://example.invalid").record
    assert ElementTree.fromstring(junit(record))[0].get("name").startswith("a\ufffdb\nc")
    assert ci.markdown(record).startswith("### gdrun: a\ufffdb c \\@all \\#1 https\\://example.invalid\n")
