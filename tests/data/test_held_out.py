"""`data.validation: FILE`."""

import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import gdrun

# y = 1 + 2x misses the rows held out by 1 and by 2.
TRAIN, HELD, LOSS = "x,y\n0,1\n1,3\n3,7\n", "y,note,x\n10,a,4\n9,b,5\n", (1 + 4) / 2 / 2
FORMS = {
    "file": {"file": "a.csv"},
    "inline": {"x": [0, 1, 3], "y": [1, 3, 7]},
    "frame": {"x": pd.DataFrame({"x": [0, 1, 3], "y": [1, 3, 7]})},
    "generated": {"samples": 3, "features": {"x": {"linspace": [0, 3]}}, "target": "1 + 2x"},
}


@pytest.fixture
def fit(folder):
    def fit(train=TRAIN, held=HELD, settings=None, **keys):
        Path("a.csv").write_text(train)
        Path("b.csv").write_text(held)
        data = keys if keys.keys() & {"x", "samples"} else {"file": "a.csv"} | keys
        first = gdrun.run({"data": {"validation": "b.csv"} | data, **(settings or {})})
        replay = gdrun.run(first.save(plots=False) / "config.yaml").summary
        assert replay["validation_loss"] == approx(first.summary["validation_loss"])
        assert replay["problem"]["digest"] == first.summary["problem"]["digest"]
        assert not any("has changed" in warning for warning in replay["warnings"])
        return first.summary

    return fit


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_data_takes_it(fit, form):
    summary = fit(**FORMS[form])
    assert summary["validation_loss"] == approx(LOSS)
    assert [summary["data"][key] for key in ("samples", "validation_samples", "split_seed")] == [3, 2, None]


def test_its_layout_is_its_own_and_its_cells_mean_the_same(fit):
    train = "A title\nx;y\n0;1\n1;3\n-200;0\n3;7\n9;9\n"
    summary = fit(train, HELD + "1,c,-200\n,d,1\n", skip_rows=1, separator=";", max_rows=4, missing=[-200])
    assert summary["validation_loss"] == approx(LOSS)
    assert "b.csv: 2 of 4 rows were dropped for missing cells." in summary["warnings"]
    assert fit("0,1\n1,3\n3,7\n", "4,10\n5,9\n", names=["u", "v"])["validation_loss"] == approx(LOSS)
    days = "d,y\n1/1/1970,1\n2/1/1970,3\n14/1/1970,27\n", "d,y\n5/1/1970,10\n6/1/1970,9\n"
    assert fit(*days)["validation_loss"] == approx(LOSS)


def test_labels_fills_and_products_come_from_the_training_rows(fit):
    # y = x² + 10 in NA, and the median of x is 2.
    train = "k,x,y\nEU,0,0\nNA,1,11\nEU,2,4\nNA,3,19\nEU,4,16\n"
    summary = fit(train, "k,x,y\nNA,100,10010\nNA,,16\n", labels=["k"], fill="median", degree=2)
    assert summary["validation_loss"] == approx(2**2 / 2 / 2)


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), ("2", "4")])
def test_classes_keep_their_numbers_where_only_one_is_held_out(fit, no, yes):
    train = f"x,y\n0,{no}\n1,{yes}\n2,{no}\n3,{yes}\n"
    summary = fit(train, f"x,y\n5,{yes.upper()}\n", {"loss": "logistic"}, target="y")
    score = summary["parameters"]["intercept"] + 5 * summary["parameters"]["x"]
    assert summary["validation_loss"] == approx(math.log1p(math.exp(-score)))
    with pytest.raises(gdrun.InputError, match=f"line 3, column y: .* no class '3', only {no}, {yes}"):
        fit(train, f"x,y\n5,{yes}\n1,3\n", {"loss": "logistic"}, target="y")


def test_libsvm_and_variables(fit):
    assert fit("1\n3 1:1\n7 1:3\n1 2:1\n", "10 1:4\n9 1:5\n")["validation_loss"] == approx(LOSS)
    np.savez("a.npz", A=[[0, 0], [1, 0], [3, 0], [0, 1]], b=[1, 3, 7, 1])
    np.savez("b.npz", A=[[4, 1], [5, 0]], b=[10, 9])
    summary = fit(file="a.npz", validation="b.npz", features=["A"], target="b")
    assert summary["validation_loss"] == approx(LOSS)


def test_its_rows_count_in_the_digest_and_its_path_does_not(fit):
    first = fit()
    Path("c.csv").write_text("x;y\n4;10\n5;9\n")
    others = [fit(validation="c.csv", seed=3), fit(held=HELD + "1,c,1\n"), fit(validation=0)]
    assert [each["problem"]["digest"] == first["problem"]["digest"] for each in others] == [
        True,
        False,
        False,
    ]
    warnings = gdrun.run(Path(first["output"], "config.yaml"), **{"data.validation": "a.csv"}).summary[
        "warnings"
    ]
    assert any("has changed" in warning for warning in warnings)


def test_its_path_is_anchored_portable_and_private(folder, monkeypatch, cli):
    home = folder / "old/private place"
    home.mkdir(parents=True)
    (home / "a.csv").write_text(TRAIN)
    (home / "b.csv").write_text(HELD)
    (home / "c.yaml").write_text("data: {file: a.csv, validation: b.csv}")
    monkeypatch.chdir(folder / "old")
    run = gdrun.run(home / "c.yaml").save("run")
    grid = gdrun.sweep(home / "c.yaml", {"data.validation": [home / "b.csv", 0.4]}).save("grid")
    for page in ((stored / "report.html").read_text(encoding="utf-8") for stored in (run, grid)):
        assert "b.csv" in page and "private place" not in page
    cli("new", "copy.yaml", "--from", home / "c.yaml")
    monkeypatch.chdir(folder)
    shutil.move("old", "new")
    for config in ("new/run/config.yaml", "new/copy.yaml"):
        assert gdrun.run(config).summary["validation_loss"] == approx(LOSS)
    assert gdrun.sweep("new/grid/config.yaml").summary["runs"][0]["validation_loss"] == approx(LOSS)


@pytest.mark.parametrize(
    ("held", "told"),
    [
        ("x,z\n1,2\n2,3\n", "no column 'y'"),
        ("z,y\n1,2\n2,3\n", "no column 'x'"),
        ("x,y\n1,2\n2,lots\n3,4\n", "line 3, column y: 'lots'"),
        ("x,y\n1,\n,2\n", "every row"),
        ("k,x,y\na,1,2\nb,2,3\nc,4,1\nTotal,7,6\n", "total row"),
        (TRAIN + "4,9\n\nu,v\n1,2\n", r"Remove it\. Save the rows held out as a plain table\.$"),
    ],
)
def test_refusals_name_the_file_and_offer_no_key_of_the_other(fit, held, told):
    with pytest.raises(gdrun.InputError, match=rf"data\.validation: .*b\.csv.*{told}|{told} of .*b\.csv"):
        fit(held=held)


@pytest.mark.parametrize(("value", "told"), [("20%", "a share"), ("1.5", "a share"), ("c.csv", "not a file")])
def test_what_is_neither_a_share_nor_a_file(fit, value, told):
    with pytest.raises(gdrun.InputError, match=told):
        fit(validation=value)
