"""Archives, JSON, ARFF, MATLAB, NumPy archives and LIBSVM."""

import bz2
import gzip
import io
import json
import lzma
import random
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from pytest import approx

import gdrun
from gdrun import limits
from gdrun.errors import InputError

X, Y = [[1.5, 0], [2, 7], [4, 1], [0, 3]], [3, 5.25, -9, 1]
RECORDS = [{"x1": a, "x2": b, "y": y} for (a, b), y in zip(X, Y, strict=True)]
CSV = pd.DataFrame(RECORDS).to_csv(index=False)
LIBSVM = "3 1:1.5\n5.25 1:2 2:7\n-9 1:4 2:1\n1 2:3\n"
ARFF = (
    "% a comment\n@RELATION r\n@attribute x1 real\n@Attribute 'x2' NUMERIC\n@attribute y real\n@DATA\n"
    + CSV[8:]
)


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def variables(form, **arrays):
    content = io.BytesIO()
    if form == "mat":
        scipy.io.savemat(content, arrays, do_compression=True)
    else:
        np.savez_compressed(content, **arrays)
    return content.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda raw: zipped({"d": raw}),
}
TEXTS = {
    "d.csv": CSV,
    "records.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"count": 4, "data": RECORDS}),
    "columns.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
    "index.json": pd.DataFrame(RECORDS).to_json(orient="index"),
    "matrix.json": json.dumps({"title": "A trial", "x": X, "y": Y}),
    "named.json": json.dumps({"columns": list(RECORDS[0]), "rows": [list(it.values()) for it in RECORDS]}),
    "cases.json": json.dumps([*RECORDS[:3], {key.upper(): cell for key, cell in RECORDS[3].items()}]),
    "tabs.arff": ARFF.replace(",", "\t"),
    "split.json": pd.DataFrame(RECORDS).to_json(orient="split"),
    "rows.json": json.dumps([list(RECORDS[0]), *(list(each.values()) for each in RECORDS)]),
    "rows.jsonl": "\n".join(map(json.dumps, [list(RECORDS[0]), *(list(each.values()) for each in RECORDS)])),
    "lines.json": "\n\n".join(map(json.dumps, RECORDS)),
    "d.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "d.arff": ARFF,
    "libsvm": LIBSVM,
    "spaced.t": "# made by hand\n\n+3\tqid:1  1:15e-1 # first\n 5.25 2:7 1:2 \n-9 1:4 2:1\n1 2:3",
}
FILES = {name: text.encode() for name, text in TEXTS.items()} | {
    "d.mat": variables("mat", X=X, y=Y, other=[1]),
    "sparse.mat": variables("mat", X=scipy.sparse.csc_array(X), y=np.array(Y)[:, None]),
    "d.npz": variables("npz", x=X, Y=Y),
    "folder.zip": zipped({"a/": "", "a/d.csv": CSV, "__MACOSX/a/._d.csv": "", "a/.DS_Store": ""}),
    "plain.csv.gz": CSV.encode(),
}
WEIGHTS = np.linalg.lstsq(np.column_stack([np.ones(4), X]), Y)[0]


@pytest.mark.parametrize("name", FILES)
def test_each_format_fits_replays_and_predicts_alike(save, folder, name):
    path = save(FILES[name], name)
    stored = gdrun.run(path).save(plots=False)
    for fit in (gdrun.load(stored), gdrun.run(stored / "config.yaml")):
        assert fit.summary["parameters"] == approx(dict(zip(["intercept", "x1", "x2"], WEIGHTS, strict=True)))
        assert fit.predict(path) == approx(WEIGHTS[0] + X @ WEIGHTS[1:])


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith("zip")])
@pytest.mark.parametrize("packing", PACKERS)
def test_each_format_may_be_packed_and_cut_short(save, read_path, name, packing):
    raw = zipped({name: FILES[name]}) if packing == "zip" else PACKERS[packing](FILES[name])
    dataset = read_path(save(raw, f"{name}.{packing}"), max_rows=3)
    assert (dataset.x.tolist(), dataset.y.tolist()) == (X[:3], Y[:3])


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("ascii", "\r")])
def test_text_formats_may_be_saved_in_any_way(save, name, encoding, end):
    path = save(TEXTS[name].replace("\n", end).encode(encoding), name.upper())
    assert list(gdrun.check(path)["optimum"]["parameters"].values()) == approx(WEIGHTS)


def test_a_config_may_still_be_json(save):
    config = json.dumps({"max_iterations": 3, "data": {"x": X, "y": Y}})
    assert gdrun.run(save(config, "c.json")).summary["iterations"] <= 3


def test_json_cells_of_mixed_types(read_path, save):
    cells = ['1.125,"on":true,"in":{"a":1}', '"2,50","on":false', 'NaN,"on":true', '3,"on":true']
    dataset = read_path(
        save("[" + ",".join(f'{{"y":{y},"x":{x}}}' for y, x in enumerate(cells)) + "]", "d.json"), target="y"
    )
    assert (dataset.features, dataset.x.tolist()) == (("x", "on=true"), [[1.125, 1], [2.5, 0], [3, 1]])


def test_arff_labels_quotes_and_gaps(read):
    top = (
        "@relation r\n@attribute who string\n@attribute 'home town' {Zürich,'Rome, IT'}\n@attribute k {0,1}\n"
    )
    rows = (
        "'O\\'Neil, A',Zürich,0,1\nb, 'Rome, IT' ,1,2\nc,?,1,3 % it's\n\"d\",Zürich, 1,4\ne,'Rome, IT',0,9\n"
    )
    dataset = read(f"{top}@attribute y real\n@data\n{rows}".encode("cp1252"), encoding="cp1252")
    assert dataset.features == ("home town=Zürich", "k=1")
    assert (dataset.x.tolist(), dataset.y.tolist()) == ([[1, 0], [0, 1], [1, 1], [0, 0]], [1, 2, 4, 9])


@pytest.mark.parametrize("form", ["mat", "npz"])
def test_keys_name_the_variables(save, read_path, form):
    content = variables(
        form, X=np.eye(2), y=[1, 2], Xval=X, yval=Y, age=[1, 2, 4, np.nan], k=["a", "b", "a", "b"]
    )
    path = save(content, f"d.{form}")
    assert read_path(path, features=["Xval"], target="yval").x.tolist() == X
    dataset = read_path(path, features=["age", "Xval"], target="k", classes=None)
    assert (dataset.features, dataset.classes, len(dataset.y)) == (("age", "Xval1", "Xval2"), ("a", "b"), 3)
    assert read_path(path, features=["x2"]).x.tolist() == [[0], [1]]


@pytest.mark.parametrize("seed", range(3))
def test_libsvm_keeps_every_column_and_digit(read, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(30, 12)) * (rng.random((30, 12)) < 0.3), rng.normal(size=30)
    x[:, 3], x[:, -1], x[5] = 0, 1, 0
    cells = [" ".join(f"{at + 1}:{value!r}" for at, value in enumerate(row) if value) for row in x.tolist()]
    content = "".join(f"{label!r} {row}\n" for label, row in zip(y.tolist(), cells, strict=True))
    dataset = read(content)
    assert np.array_equal(dataset.x, x) and np.array_equal(dataset.y, y)
    assert np.array_equal(read(content, features=["x5", "X2", "x1"], exclude=["x1"]).x, x[:, [4, 1]])


def test_libsvm_indices_mean_the_same_in_every_file(save):
    fit = gdrun.run(save("1 0:1\n10 1:1\n100 2:1\n0\n", "d"))
    assert list(fit.summary["parameters"]) == ["intercept", "x0", "x1", "x2"]
    assert fit.predict(save("0 1:2\n0 1:1 9:5\n", "new")) == approx([20, 10])


def test_times_of_day_are_not_libsvm(read):
    assert read("1 08:30 5\n2 12:30 7\n4 09:15 8\n").y.tolist() == [5, 7, 8]


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        *((f"d.{ending}", pack(CSV.encode() * 9)[:-12], "damaged") for ending, pack in PACKERS.items()),
        ("d.zip", zipped({"a.csv": CSV, "b.csv": CSV}), "a.csv, b.csv"),
        ("d.gz", gzip.compress(gzip.compress(CSV.encode())), "archive in an archive"),
        ("d.tar.gz", gzip.compress(bytes(512)), "tar"),
        ("d.json", '[{"x": 1},\n{"x": }]', "line 2"),
        ("d.json", "[1, 2]", "no table"),
        ("d.json", '{"a": {"b": 1}}', "no table"),
        ("d.json", '[{"x": 1}, 7]', "record 2"),
        ("d.json", "[" * 100_000, "not valid JSON"),
        ("d.jsonl", '{"x": 1, "y": 1}\n\n{"x": "one", "y": 2}\n{"x": 3, "y": 2}', "line 3, column x"),
        ("d.arff", ARFF + "1,2,3,4\n", "line 11"),
        ("d.arff", ARFF + "{0 1}\n", "sparse"),
        ("d.mat", variables("mat", A=X, b=Y, c=1), "no variable X. It holds A, b, c"),
        ("d.mat", variables("mat", X=X, y=[1, 2]), "transposed"),
        ("d.mat", variables("mat", X={"a": 1}, y=Y), "rows and columns"),
        ("d.mat", variables("mat", data=X), "Save the features as X and the target as y"),
        ("d.xls", "<html><table><tr><td>1</td></tr></table></html>", "does not read HTML"),
        ("d.mat", "# Created by Octave\n", "-v7"),
        ("d.npz", variables("npz", X=np.array([{}] * 4), y=Y), "not objects"),
        ("d.npz", variables("npz", X=X, y=X), "2 columns"),
        *(
            ("d", f"{LIBSVM}\n1 1:2 {word}\n", f"line 6: '{word}'")
            for word in ["2", "2:", "a:1", "-2:1", "2:nan", "2:1:1"]
        ),
        ("d", LIBSVM + "1,2 1:1\n", "line 5: '1,2'"),
        ("d", LIBSVM + "1 2:1 2:5\n", "line 5: an index comes twice"),
        ("d", LIBSVM * 5000 + "1 2000000000:1\n", "memory"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_bad_file_is_refused_with_its_place(save, name, content, told):
    with pytest.raises(InputError, match=told):
        gdrun.check(save(content, name))


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz"])
def test_a_bomb_is_refused_from_its_first_bytes(save, read_path, monkeypatch, packing):
    monkeypatch.setattr(limits, "_available", lambda: 2**32)
    # Its end is damaged, so it would get another message if it were unpacked that far.
    bomb = PACKERS[packing](b"0" * 2**22) * 1024
    with pytest.raises(InputError, match="memory"):
        read_path(save(bomb[: len(bomb) // 8] + bytes(len(bomb)), f"d.{packing}"))


@pytest.mark.parametrize("members", [["d.csv"], ["X.npy"], ["[Content_Types].xml"]])
def test_a_zip_is_refused_by_the_size_that_it_declares(save, read_path, monkeypatch, members):
    monkeypatch.setattr(limits, "_available", lambda: 2**26)
    with pytest.raises(InputError, match="memory"):
        read_path(save(zipped(dict.fromkeys(members, b"0" * 2**25))))


@pytest.mark.parametrize("name", [name for name in FILES if "mat" not in name])
def test_any_damage_gives_rows_or_an_input_error(save, read_path, name):
    rng, refused = random.Random(name), 0
    for _ in range(25):
        raw, at = FILES[name], rng.randrange(len(FILES[name]))
        raw = (
            raw[:at]
            + rng.choice([b"", b"\xff", b"{", b":", b"\n", b"'"])
            + raw[at + rng.choice([1, 9, 999]) :]
        )
        try:
            assert np.isfinite(read_path(save(raw, name)).x).all()
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("code", [0, 8, 19, 0x7F, 0xFF09])
def test_a_mat_file_with_a_damaged_type_code_is_refused(save, cli, code):
    content = io.BytesIO()
    scipy.io.savemat(content, {"X": X, "y": Y})
    tag = np.array([9, 64], np.uint32).tobytes()  # 64 bytes of doubles
    assert content.getvalue().count(tag) == 1
    damaged = content.getvalue().replace(tag, np.array([code, 64], np.uint32).tobytes())
    assert "Save it again" in " ".join(cli("check", save(damaged, "d.mat"), exit=2).stderr.split())


def test_a_cell_array_holds_labels(save, read_path):
    labels = np.array(["b", "a", "", "b"], object)
    dataset = read_path(save(variables("mat", X=X, y=labels), "d.mat"), classes=None)
    assert (dataset.classes, dataset.y.tolist()) == (("a", "b"), [1, 0, 1])


@pytest.mark.parametrize("form", ["mat", "npz"])
def test_new_rows_may_be_one_sample_under_the_fits_own_name(save, form):
    file = save(variables(form, A=X, b=Y), f"d.{form}")
    fit = gdrun.run({"data": {"file": file, "features": ["A"], "target": "b"}})
    for new in ({"A": X[1:2]}, {"X": X[1]}):
        assert fit.predict(save(variables(form, **new), f"new.{form}")) == approx([WEIGHTS @ [1, *X[1]]])
    with pytest.raises(InputError, match=r"no variable A\. It holds C, d\. Save"):
        fit.predict(save(variables(form, C=X, d=Y), f"new.{form}"))


def test_json_says_which_lists_it_passed_over(save, read_path):
    content = json.dumps({"meta": RECORDS, "u": [1, 2], "errors": []})
    assert "records in meta, not u." in read_path(save(content, "d.json")).reading.warnings[0]


def test_json_is_not_offered_a_header_that_it_does_not_take(save, read_path):
    with pytest.raises(InputError, match="line 1") as caught:
        read_path(save('["one", 1]\n[2, 3]\n[3, 5]\n', "d.jsonl"))
    assert "header" not in str(caught.value)


def test_json_objects_become_columns_and_uneven_lists_are_told(save, read_path):
    records = [{"f": {"a": a, "b": b}, "tags": [1] * y, "y": y} for y, (a, b) in enumerate(X)]
    dataset = read_path(save(json.dumps(records), "d.json"), target="y")
    assert (dataset.features, dataset.x.tolist()) == (("f.a", "f.b"), X)
    assert "tags (nested)" in dataset.reading.warnings[0]


def test_a_nominal_value_of_arff_may_be_na(read):
    dataset = read("@relation r\n@attribute k {EU, NA}\n@attribute y real\n@data\nEU 1\n'NA' 2\n? 3\n")
    assert (dataset.features, dataset.y.tolist()) == (("k=NA",), [1, 2])


def test_a_number_and_a_time_are_no_libsvm(read):
    assert read("4 1:10\n5 2:30\n9 12:05\n").x[:, 0].tolist() == [4200, 9000, 43500]
