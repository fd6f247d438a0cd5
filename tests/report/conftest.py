import pytest
from typer.testing import CliRunner

from gdrun.cli import app


@pytest.fixture
def call(folder, monkeypatch):
    """As `cli`, but in this process, so not for plugins. It keeps its hands off pytest's signals."""
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, exit=(0,)):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code in exit, done.output
        return done

    return run
