import errno
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gdrun
from gdrun.results.store import names, saving
from gdrun.results.store.folder import Destination

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(4000, 3)) * [1, 30, 0.1] + [0, 100, 0]
Y = X @ [1, 0.1, 3] + RANDOM.normal(size=4000)
FRAME = {"größe": X[:60, 0], "town": ["a", "b", "c"] * 20, "row": np.arange(1, 61), "price": Y[:60]}
CSV = "Prices\n\nsize;town;price\n1,5;a;3\n2,5;b;4,5\n-200;a;1\n4;a;9\n5,5;b;9,5\n7;b;15\n"
SMALL = {"data": {"samples": 50, "features": 3, "condition": 20, "noise": 0.1}}
VALLEY = {"function": "(1 - x)^2 + 5(y - x^2)^2", "start": [-1, 1]}
SAMPLED = {"optimizer": "adam", "batch_size": 500, "max_epochs": 1.5}
REPLAYS = {
    "the default step and stop rule": SMALL,
    "an auto step with a decay": SMALL | {"optimizer": "sgd", "max_epochs": 2.5},
    "an auto step at full batch": SMALL | {"optimizer": "momentum"},
    "a batch above the rows": SMALL | {"optimizer": "mbgd", "batch_size": 80},
    "a batch size alone": SMALL | {"batch_size": 7, "max_iterations": 30},
    "both caps": SMALL | {"optimizer": "sgd", "max_epochs": 1, "max_iterations": 70},
    "backtracking": VALLEY,
    "an exact search": SMALL | {"step_size": "exact", "stop": {"gap": 1e-9, "every": 3}},
    "noise and a schedule": VALLEY
    | {"gradient_noise": 0.1, "schedule": {"name": "step", "every": 9, "factor": 0.5}, "max_iterations": 40},
    "a random start": SMALL | {"start": "random", "seed": 3, "optimizer": "rmsprop", "max_iterations": 30},
    "repeats": SMALL | {"optimizer": "sgd", "repeats": 4, "max_epochs": 1, "record_every": "epoch"},
    "repeats from random starts": SMALL
    | {"start": "random", "repeats": 3, "optimizer": "adam", "max_epochs": 9},
    "ascent": "hill",
    "validation and classes": "logistic",
    "a formula model": "curve",
    "divergence": "diverge",
    "a penalty": SMALL | {"loss": {"name": "huber", "delta": 0.3}, "l2": 0.1},
    "201 parameters": {"data": {"samples": 20, "features": 200}, "optimizer": "bgd", "max_iterations": 5},
    "odd names": {"data": {"samples": 9, "features": {'a,"b': {"normal": [0, 1]}}, "target": '`a,"b`'}},
    "a file": {"data": {"file": "d.csv", "missing": [-200]}},
    "text classes": {"data": {"x": [1, 2, 3, 4], "y": ["no", "yes", "no", "yes"]}, "loss": "logistic"},
    "small float32 arrays": {"data": {"x": X[:99].astype(np.float32), "y": Y[:99].astype(np.float32)}},
    "large arrays": {"data": {"x": X, "y": Y, "validation": 0.2}, **SAMPLED},
    "large float32 arrays": {"data": {"x": X.astype(np.float32), "y": Y}},
    "large integer arrays": {
        "data": {"x": (X * 20).astype(np.int16), "y": Y > 10},
        "loss": "logistic",
        **SAMPLED,
    },
    "a constant column": {"data": {"x": np.c_[X, np.ones(4000)], "y": Y}, "intercept": False},
    "one long column": {"data": {"x": np.arange(20_000), "y": np.sin(np.arange(20_000))}},
    "a pandas frame": {"data": {"x": pd.DataFrame(FRAME), "target": "price"}},
    "a polars frame": {"data": {"x": pl.DataFrame(FRAME).drop("price"), "y": Y[:60]}},
    "a formula on a frame": {
        "data": {"x": pl.DataFrame(FRAME)},
        "model": "a * größe + pi",
        "start": {"a": 1},
    },
}


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def stored(config, out, **settings):
    return gdrun.run(config, **settings).save(out, plots=False)


@pytest.mark.parametrize("kind", REPLAYS)
def test_a_moved_result_replays_byte_for_byte_from_another_folder(folder, monkeypatch, kind):
    (folder / "d.csv").write_text(CSV)
    original = gdrun.run(REPLAYS[kind])
    original.save("first", plots=False)
    (folder / "elsewhere").mkdir()
    moved = (folder / "first").rename(folder / "elsewhere/moved")
    (folder / "d.csv").rename(folder / "elsewhere/d.csv")
    monkeypatch.chdir(folder / "elsewhere")
    replay = gdrun.run(moved / "config.yaml")
    assert contents(replay.save("again", plots=False))["trace.csv"] == contents(moved)["trace.csv"]
    assert replay.summary["status"] == original.summary["status"]
    assert not any("changed" in warning for warning in replay.summary["warnings"])
    loaded = gdrun.load(moved)
    assert loaded.summary == original.summary
    np.testing.assert_equal(loaded.trace, original.trace)


def test_contenders_and_a_best_run_replay(folder):
    problem = {"data": {"x": X, "y": Y}, "max_epochs": 1, "batch_size": 500}
    gdrun.compare(["bgd", "adam"], on=problem, jobs=1).save("compared", plots=False)
    gdrun.sweep(problem, {"batch_size": [400, 800]}, jobs=1).save("swept", plots=False)
    for at, part in enumerate(("compared/bgd", "compared/adam", "swept/best")):
        again = stored(f"{part}/config.yaml", f"again{at}")
        assert contents(again)["trace.csv"] == contents(folder / part)["trace.csv"]


def test_a_replay_warns_when_the_data_has_changed(folder):
    (folder / "d.csv").write_text(CSV)
    stored("d.csv", "first")
    (folder / "d.csv").write_text(CSV.replace("15", "16"))
    assert any("has changed" in warning for warning in gdrun.run("first/config.yaml").summary["warnings"])


def test_the_trace_has_the_stated_columns_and_many_parameters_go_to_an_array(folder):
    header, start = contents(stored("bowl", "few"))["trace.csv"].decode().splitlines()[:2]
    assert header == "iteration,epoch,loss,gap,gradient_norm,step_size,parameters.x,parameters.y"
    assert [float(cell) for cell in start.split(",")[:5]] == pytest.approx([0, 0, 200, 200, 800**0.5])
    wide = stored(REPLAYS["201 parameters"], "wide")
    assert b"parameters" not in contents(wide)["trace.csv"]
    assert np.load(wide / "parameters.npy").shape == (6, 201)


def test_results_that_start_together_get_folders_of_their_own(folder):
    results = [gdrun.run("bowl") for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        folders = list(pool.map(lambda result: result.save(plots=False).as_posix(), results))
    assert sorted(folders) == [f"outputs/bowl-00{number}" for number in range(1, 9)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("../../up", "up"),
        ("/a/b", "a-b"),
        ("C:\\x", "C-x"),
        ("..", "run"),
        ("con", "_con"),
        ("房价\n*", "房价"),
    ],
)
def test_a_name_becomes_one_portable_folder_name(folder, name, expected):
    assert stored("bowl", None, name=name).as_posix() == f"outputs/{expected}-001"


def test_contenders_never_share_a_folder_or_take_a_file_name():
    folders = names.subfolders(["a", "A", "a-2", "summary.json", "x" * 300, "x" * 301])
    assert len({name.casefold() for name in folders} - {"summary.json"}) == 6


class TestOverwrite:
    def test_it_is_needed_for_a_folder_that_is_not_empty(self, folder):
        stored("bowl", "out")
        with pytest.raises(gdrun.InputError, match="--overwrite"):
            stored("bowl", "out")

    def test_it_replaces_the_whole_earlier_result_and_nothing_else(self, folder):
        gdrun.compare(["bgd", "adam"], on="bowl", jobs=1).save("out", plots=False)
        gdrun.load("out/adam").plot("svg")
        mine = {"notes.txt": b"1", "bgd/notes.txt": b"2", "loss.png": b"3"}
        for name, content in mine.items():
            (folder / "out" / name).write_bytes(content)
        with pytest.warns(UserWarning, match="loss.png is not gdrun's"):
            gdrun.run("doubling").save("out", overwrite=True)
        after = contents(folder / "out")
        assert mine.items() <= after.items()
        assert [name for name in after if "/" in name] == ["bgd/notes.txt"]
        assert gdrun.load("out").summary["name"] == "doubling"

    @pytest.mark.parametrize("name", ["config.yaml", "summary.json", "manifest.txt", "adam"])
    def test_it_refuses_to_land_on_a_file_of_the_user(self, folder, name):
        (folder / "out").mkdir()
        (folder / "out" / name).write_text("mine")
        with pytest.raises(gdrun.InputError, match="is kept"):
            gdrun.compare(["bgd", "adam"], on="bowl", jobs=1).save("out", overwrite=True)
        assert contents(folder / "out") == {name: b"mine"}

    @pytest.mark.parametrize("reading", [{"baseline": "out"}, {"data": {"file": "out/trace.csv"}}])
    def test_it_spares_what_the_command_reads(self, folder, reading):
        before = contents(stored("doubling", "out"))
        with pytest.raises(gdrun.InputError, match="which this command reads"):
            gdrun.run("doubling", destination=Destination("out", overwrite=True), **reading)
        assert contents(folder / "out") == before

    def test_an_edited_manifest_cannot_reach_outside(self, folder):
        (folder / "mine.txt").write_text("mine")
        with (stored("bowl", "out") / "manifest.txt").open("a") as manifest:
            manifest.write(f"../mine.txt\n{folder / 'mine.txt'}\n")
        gdrun.run("bowl").save("out", overwrite=True, plots=False)
        assert (folder / "mine.txt").read_text() == "mine"

    def test_a_failed_write_leaves_everything_as_it_was(self, folder, monkeypatch):
        def fill_the_disk(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        before = contents(stored("bowl", "out"))
        monkeypatch.setattr(saving, "_write_summary", fill_the_disk)
        for out in ("out", "new"):
            with pytest.raises(OSError, match=f"No space left on device: '{out}'"):
                gdrun.run("doubling").save(out, overwrite=True)
        assert contents(folder / "out") == before
        assert not (folder / "new").exists()


def test_a_read_only_folder_is_refused_before_the_work(folder, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions do not bind an administrator
    with pytest.raises(PermissionError, match="cannot be written"):
        gdrun.run("bowl", destination=Destination("out"), callback=pytest.fail)


def changed_summary(**changes):
    return lambda text: json.dumps(json.loads(text) | changes)


@pytest.mark.parametrize(
    ("file", "damage", "words"),
    [
        ("summary.json", None, "it has no summary.json"),
        ("summary.json", lambda text: text[:50], "summary.json is damaged"),
        ("summary.json", lambda text: "[1]", "another program"),
        ("summary.json", lambda text: '{"format": 1}', "summary.json is damaged"),
        ("summary.json", changed_summary(format=2), "newer format 2"),
        ("summary.json", changed_summary(loss="low"), "summary.json is damaged"),
        ("summary.json", changed_summary(status="fine"), "summary.json is damaged"),
        ("summary.json", changed_summary(parameters={"z": 2.0}), "do not match its columns"),
        ("trace.csv", None, "trace.csv is missing"),
        ("trace.csv", lambda text: "\n".join(text.splitlines()[:5]), "trace.csv is damaged"),
        ("trace.csv", lambda text: text.replace(",", ";"), "trace.csv is damaged"),
        ("config.yaml", lambda text: "[", "config.yaml is damaged"),
        ("config.yaml", lambda text: "name: doubling", "config.yaml is damaged"),
    ],
)
def test_a_damaged_or_foreign_folder_is_bad_input(folder, file, damage, words):
    path = stored("doubling", "out") / file
    path.write_text(damage(path.read_text())) if damage else path.unlink()
    with pytest.raises(gdrun.InputError, match=words):
        gdrun.load("out")
    if file == "summary.json":
        with pytest.raises(gdrun.InputError, match=words):
            gdrun.run("doubling", baseline="out")


def test_a_loaded_result_can_be_saved_again_with_its_data(folder):
    first = contents(stored({"data": {"x": X, "y": Y}}, "first"))
    gdrun.load("first").save("second", plots=False)
    shutil.rmtree("first")
    assert contents(stored("second/config.yaml", "third"))["trace.csv"] == first["trace.csv"]


def test_saving_a_replay_over_its_folder_keeps_the_only_copy_of_the_data(folder):
    frame = pl.DataFrame({"a": [1.0, 2.0, 4.0], "b": [2.0, 3.0, 7.0]})
    gdrun.run({"data": {"x": frame, "target": "b"}}).save("out", plots=False)
    before = contents(folder / "out")
    with pytest.raises(gdrun.InputError, match=r"would replace .*data\.parquet"):
        gdrun.run("out/config.yaml").save("out", overwrite=True, plots=False)
    assert contents(folder / "out") == before
