"""What an installed gdrun needs beyond its code."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


@pytest.fixture
def installed(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(site), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    return site


def test_loops_compile_where_no_cache_can_be_written(cli, installed):
    # A file in a folder's place stops even a user who may write anywhere.
    blocked = installed / "gdrun/solvers/kernels/__pycache__"
    blocked.touch()
    env = {"PYTHONPATH": str(installed), "NUMBA_CACHE_DIR": ""}
    env |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(blocked))

    summary = cli("run", "bgd", "-s", "engine=compiled", "--no-plots", "--json", env=env).summary

    assert summary["iterations"] == 50
    assert not list(installed.rglob("*.nbi"))


def test_a_wheel_holds_the_configs_the_page_and_the_types(cli, folder, installed):
    env = {"PYTHONPATH": str(installed)}
    where = subprocess.check_output(
        [sys.executable, "-c", "import gdrun; print(gdrun.__file__)"], env=os.environ | env
    )
    assert where.decode().startswith(str(installed))

    summary = cli("compare", "bgd", "sgd", "mbgd", "--json", env=env).summary

    assert summary["runs"][0]["iterations"] == 50
    assert (folder / summary["output"] / "report.html").is_file()
    assert (installed / "gdrun/py.typed").is_file()


def test_a_short_run_imports_no_heavy_library(folder):
    script = "import sys, gdrun; gdrun.run('sgd').save(plots=False); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "polars", "matplotlib", "distributed", "jinja2"} & set(modules)
