"""The docs are true: commands and snippets run, tables match the code, and links lead somewhere."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gdrun.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"# ([\w.-]+\.(?:yaml|py|csv))\n")


def text_of(page):
    return page.read_text(encoding="utf-8")


# tests/report/test_pasting.py runs the tour's commands, and then their advice.
RUNNABLE = [
    page
    for page in PAGES
    if re.search("```python" if page.name == "tour.md" else "```(sh|python)", text_of(page))
]


@pytest.fixture
def call(cli, monkeypatch):
    """Run a command in this process; or in its own, if its plugin would stay registered."""
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, exit):
        if "--plugin" in arguments:
            return cli(*arguments, exit=exit)
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == exit, done.output
        return done

    return run


def run_line(line, call, draws):
    words = shlex.split(line, comments=True)
    expected = re.search(r"#.* exit (\d+)$", line)
    target = None
    if ">" in words:
        words, target = words[:-2], words[-1]
    assert words[0] == "gdrun", line
    quick = ["--no-plots"] if words[1] in ("run", "compare", "sweep") and not draws else []
    done = call(*words[1:], *quick, exit=int(expected[1]) if expected else 0)
    assert "could not be" not in done.stderr
    if target:
        Path(target).write_text(done.stdout, encoding="utf-8")


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_commands_and_snippets_run(page, call, folder):
    script = ""
    for language, body in FENCE.findall(text_of(page)):
        if named := FILE_NAME.match(body):
            content = body[named.end() :] if language == "csv" else body
            (folder / named[1]).write_text(content, encoding="utf-8")
        elif language == "python":
            script += body
        elif language == "sh":
            for line in body.replace("\\\n", "").splitlines():
                run_line(line, call, draws=page.name == "README.md")
    if script:
        (folder / "snippets.py").write_text(script, encoding="utf-8")
        done = subprocess.run([sys.executable, "snippets.py"], capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr


def test_generated_tables_are_current(folder):
    for page, text in runpy.run_path(str(ROOT / "docs/make_tables.py"))["updated"]().items():
        assert text_of(page) == text, "run python docs/make_tables.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", text_of(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in text_of(PAGES[0]) for page in PAGES[1:])
