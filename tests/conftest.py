import json
import os
import subprocess
import sys
import sysconfig

import pytest
from hypothesis import settings

from gdrun.solvers.solver import OPTIMIZERS

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
# As in an activated environment, where printed commands begin with plain `gdrun`.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def forget_optimizers(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = dict(OPTIMIZERS)
    yield
    OPTIMIZERS.clear()
    OPTIMIZERS.update(before)


@pytest.fixture
def command():
    """The start of a gdrun command line, for a test that manages the process itself."""
    return [sys.executable, "-m", "gdrun"]


@pytest.fixture
def cli(folder, command):
    """Run gdrun in `folder`, and check its exit code. With --json, `.summary` is what it printed."""

    def run(*arguments, exit=0, env=None, **options):
        done = subprocess.run(
            [*command, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            env=os.environ | (env or {}),
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == exit, done.stdout + done.stderr
        done.summary = json.loads(done.stdout) if "--json" in arguments and done.stdout else None
        return done

    return run
