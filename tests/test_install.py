"""What an installed gdrun needs beyond its code."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_a_wheel_holds_the_configs_the_page_and_the_types(cli, folder, tmp_path_factory):
    installed = tmp_path_factory.mktemp("installed")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(installed), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(installed)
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
