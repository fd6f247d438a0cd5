"""What a column is: labels or numbers, codes, dates, mostly empty; and how gaps are filled."""

import datetime
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import gdrun
from gdrun.data.options import Choice
from gdrun.data.reader import read_frame


def table(*cells, also=""):
    rows = (
        f"{cell}\t{f'{row * 7 % 5}{chr(9)}' * bool(also)}{row * row + 2}\n" for row, cell in enumerate(cells)
    )
    return f"v\t{f'{also}{chr(9)}' * bool(also)}y\n" + "".join(rows)


@pytest.mark.parametrize(
    "labels",
    [
        ["1Bed", "1Bed", "1Bed", "2fmCon", "Studio"],
        ["1Story", "2Story", "1Story", "1.5Fin", "SLvl"],
        ["0", "1", "2", "3+"],
        ["2WD", "4WD", "AWD"],
        ["1A", "2A", "2B"],
        ["α1", "α2", "α3"],
    ],
)
def test_repeating_values_that_start_like_numbers_are_labels(read, labels):
    assert read(table(*labels * 3)).columns[0].labels == tuple(sorted(set(labels), key=str.lower))


def test_names_in_other_alphabets_are_no_numbers(read):
    assert read("β1,β2,y\n1,2,3\n2,1,7\n5,5,1\n").features == ("β1", "β2")


def test_codes_among_whole_numbers_are_an_id(read):
    dataset = read(
        table("A/5 21171", "PC 17599", 113803, 373450, 330877, 17463, "LINE", also="x"), target="y"
    )
    assert dataset.features == ("x",) and "v (codes" in dataset.reading.warnings[0]


@pytest.mark.parametrize("words", [["A/5 21171"], ["about 14", "approx 9"], ["5k", "12k"], ["lost", "n.d."]])
def test_other_words_among_whole_numbers_are_refused(refusal, words):
    assert repr(words[0]) in refusal(table(12, 13, *words, 15, 7, also="x"))


@pytest.mark.parametrize("form", ["£{}", "¥{}", "{} €", "{}°C", "{} m²", "{}µg", "£{},000"])
@pytest.mark.parametrize("decoded_as", [None, "cp1250", "cp1251", "cp874", "cp437"])
def test_a_shared_sign_is_a_unit_however_it_is_decoded(read, form, decoded_as):
    values = [row * 7 + 30 for row in range(40)]
    dataset = read(table(*map(form.format, values)).encode("cp1252"), encoding=decoded_as)
    assert dataset.x[:, 0].tolist() == [value * (1000 if "," in form else 1) for value in values]


def test_a_mostly_empty_column_goes_rather_than_its_rows(read):
    content = "pool,lot,zone,y\n" + "".join(
        f"{'' if n % 4 else 'ab'[n % 8 // 4]},{'NA' if n % 3 else n},{'uv'[n % 2]},{n}\n" for n in range(24)
    )
    dataset = read(content, target="y")
    assert (len(dataset.y), dataset.features) == (24, ("zone=v",))
    assert "pool (mostly empty), lot (mostly empty)" in dataset.reading.warnings[0]
    assert len(read(content, features=["lot"]).y) == 8


def test_constant_is_judged_on_the_rows_that_are_kept(read):
    # Without a, its rows come back, and on those b varies.
    dataset = read("a,b,x,y\n1,5,1,1\n1,5,2,4\n1,5,3,2\n,6,4,8\n2,,5,3\n,7,6,1\n")
    assert (dataset.features, dataset.x[:, 0].tolist()) == (("b", "x"), [5, 5, 5, 6, 7])


def test_a_constant_takes_the_place_of_the_intercept(save):
    path = save("one,zero,x,y\n1,0,0,5\n1,0,1,7\n1,0,3,11\n")
    assert gdrun.run(path, intercept=False).summary["parameters"] == approx({"one": 5, "x": 2})
    assert gdrun.run(path).summary["parameters"] == approx({"intercept": 5, "x": 2})


@pytest.mark.parametrize(
    "content",
    [
        "v,y\nNA,1\n01,2\n1,4\nNA,3\n,9\n1.10,5\n",
        [["v", "y"], ["NA", 1], ["01", 2], [1, 4], ["NA", 3], [None, 9], ["1.10", 5]],
    ],
)
def test_declared_labels_are_taken_as_typed(read, content):
    dataset = read(content, labels=["V"])
    assert (dataset.columns[0].labels, dataset.y.tolist()) == (("01", "1", "1.10", "NA"), [1, 2, 4, 3, 5])


def test_truth_values_have_one_spelling_from_any_source(read):
    frame = pd.DataFrame({"alone": [True, False, True], "y": [1, 2, 4]})
    assert (
        read(frame.to_csv(index=False)).features
        == read_frame(frame, None, Choice()).features
        == ("alone=true",)
    )


def test_huge_numbers_leak_no_warning_of_numpy(read):
    assert (
        read(table("1e308", "-1.7e308", "1.7e308", "1.7e308", 2, 3).replace("\t3\n", "\t0,5\n")).x.max()
        == 1.7e308
    )


DATE_FORMS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%m-%d-%y",
    "%d %b %Y",
    "%B %d, %Y",
    "%d-%b-%y",
]
CLOCK_FORMS = ["", " %H:%M:%S", "T%H:%M:%S.%f%z", " %I:%M:%S %p"]


@pytest.mark.parametrize("day", DATE_FORMS)
@pytest.mark.parametrize("clock", CLOCK_FORMS)
def test_dates_alone_are_the_feature(read, day, clock):
    rng = random.Random(day + clock)
    zone = datetime.timezone(datetime.timedelta(minutes=rng.choice([-210, 60]) * ("z" in clock)))
    step = 86_400 if not clock else 0.25 if "f" in clock else 1
    seconds = [13 * 86_400, *(rng.randrange(int(3e9 / step)) * step for _ in range(9))]
    dataset = read(
        table(*(datetime.datetime.fromtimestamp(it, zone).strftime(day + clock) for it in seconds))
    )
    assert dataset.x[:, 0] * 86_400 == approx(seconds, abs=1e-3, rel=0)


@pytest.mark.parametrize("cells", [["1970-02", "1970-04"], ["Feb 1970", "Apr 1970"], ["2/1970", "1970Q2"]])
def test_a_month_or_quarter_is_its_first_day(read, cells):
    assert read(table(*cells)).x[:, 0].tolist() == [31, 90]


def test_dates_beside_other_features_are_left_out_with_a_warning(read):
    dataset = read(table("2024-01-05", "2024-02-01", "2024-03-09", also="x"), target="y")
    assert dataset.features == ("x",) and "-s data.features='[x, v]'" in dataset.reading.warnings[0]


def test_typed_times_keep_their_zone_and_fractions():
    moments = pd.date_range("2024-10-27 00:00", periods=5, freq="3600500ms", tz="Europe/Berlin")
    frame = pd.DataFrame({"at": moments, "lap": pd.to_timedelta([1500, 2, 3, 4, 7]), "y": [1, 2, 4, 3, 5]})
    typed = pl.DataFrame(
        {
            "at": pl.Series([moment.to_pydatetime() for moment in moments]),
            "lap": pl.Series([1500, 2, 3, 4, 7]).cast(pl.Duration("ns")),
            "y": [1, 2, 4, 3, 5],
        }
    )
    for each in (frame, typed):
        x = read_frame(each, None, Choice(features=("at", "lap"))).x
        assert x[:, 0] * 86_400 == approx([moment.timestamp() for moment in moments], abs=1e-3, rel=0)
        assert x[0, 1] == approx(1.5e-6)


def test_a_stored_fit_remembers_the_order_of_its_dates(save):
    fit = gdrun.run(save("day,y\n13/01/1970,12\n02/01/1970,1\n01/02/1970,31\n"))
    assert fit.predict(save("day\n03/02/1970\n", "new.csv")) == approx([33])
    assert fit.predict(["1970-01-11", datetime.date(1970, 1, 21)]) == approx([10, 20])


GAPPY = "a,town,y\n1,Rome,3\n,Oslo,6\n4,,9\n9,Rome,20\n2,Oslo,4\n7,,15\n30,Rome,\n5,Oslo,8\n"


def test_gaps_are_filled_in_the_fit_its_replay_and_its_predictions(save, folder):
    first = gdrun.run(save(GAPPY), **{"data.fill": "median"})
    design = [
        [1, 1, 1, 0],
        [1, 4.5, 0, 0],
        [1, 4, 0, 1],
        [1, 9, 1, 0],
        [1, 2, 0, 0],
        [1, 7, 0, 1],
        [1, 5, 0, 0],
    ]
    weights = np.linalg.lstsq(design, [3, 6, 9, 20, 4, 15, 8])[0]
    assert list(first.summary["parameters"]) == ["intercept", "a", "town=Rome", "town=(missing)"]
    expected = np.array([[1, 4.5, 1, 0], [1, 2, 0, 1]]) @ weights
    from_frame = gdrun.run({"data": {"x": pd.read_csv(save(GAPPY)), "fill": "median"}})
    for stored in (first.save(plots=False), from_frame.save(plots=False)):
        for fit in (gdrun.load(stored), gdrun.run(stored / "config.yaml")):
            assert fit.predict(save("town,a\nRome,NA\n,2\n", "new.csv")) == approx(expected)
            assert fit.predict([[None, "Rome"], {"a": 2, "town": None}]) == approx(expected)


def test_a_fill_is_taken_from_the_training_rows_alone():
    frame = pl.DataFrame(
        {"a": [None, *(float(n**2) for n in range(1, 20))], "y": [2.0**n for n in range(20)]}
    )
    for seed in range(4):
        fit = gdrun.run(
            {"data": {"x": frame, "fill": "median", "validation": 0.5, "seed": seed}}, max_iterations=0
        )
        # At the start the loss is half the mean square of the training targets, whose bits tell them.
        total = round(2 * 10 * fit.summary["loss"])
        median = np.median([n**2 for n in range(1, 20) if total >> 2 * n & 1])
        assert fit.summary["data"]["fills"] == {"a": median}
        assert fit.predict(np.array([np.nan])) == fit.predict(np.array([median]))


def test_declared_labels_and_names_serve_for_new_rows(save):
    keys = {"data.names": ["region", "zip", "y"], "data.labels": ["region", "zip"]}
    fit = gdrun.run(save("NA,01,11\nEU,01,1\nNA,1,13\nEU,1,3\n"), **keys)
    assert fit.predict(save("NA,1\nEU,01\n", "new.csv"), header=False) == approx([13, 1])
    assert fit.predict(save("zip,region\n1,NA\n01,EU\n", "new.csv")) == approx([13, 1])
    other_header = save("r,z,t\nNA,1,0\nEU,01,0\n", "new.csv")
    with pytest.raises(gdrun.InputError, match=r"-s data.names='\[region, zip, y\]'"):
        fit.predict(other_header)
    assert fit.predict(other_header, names=["region", "zip", "y"]) == approx([13, 1])


@pytest.mark.parametrize("source", ["file", "lists"])
def test_two_text_labels_call_for_the_logistic_loss(save, folder, source):
    x, y = [1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"]
    path = save("x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y, strict=True)))
    config = {"data": {"file": path, "target": "y"} if source == "file" else {"x": x, "y": y}}
    result = gdrun.run(config)
    assert result.summary["parameters"] == gdrun.run(config, loss="logistic").summary["parameters"]
    assert result.config["loss"] == "logistic"
    tuned = gdrun.compare(["bgd", "adam"], on=config, tune=True, max_iterations=20)
    assert {run["problem"]["loss"] for run in tuned.summary["runs"]} == {"logistic"}


@pytest.mark.parametrize("keys", [{"data.target": "k"}, {"data.target": "x"}])
def test_logistic_needs_two_classes(save, keys):
    with pytest.raises(gdrun.InputError, match=r"3 values.*loss=softmax"):
        gdrun.check(save("x,z,k\n1,5,a\n2,3,b\n3,9,c\n"), loss="logistic", **keys)


@pytest.mark.parametrize("scale", ["k", "M", " million", "bn", "万元", "‰"])
def test_a_bare_number_among_scaled_ones_is_refused(read, refusal, scale):
    rows = f"x,y\n5{scale},1\n6{scale},2\n8{scale},4\n"
    assert "'700' is not a finite number" in refusal(rows + "700,3\n")
    assert read(rows + "0,3\n").x[:, 0].tolist() == [5, 6, 8, 0]


@pytest.mark.filterwarnings("error")
def test_numbers_near_the_largest_are_read_without_overflow_warnings(read):
    rows = "".join(f"{at},5;{cell};{at}\n" for at, cell in enumerate([1.7e308, 1.7e308, -1.7e308, 1.5, 2, 3]))
    assert read("x;z;y\n" + rows, fill="median").x[:, 1].max() == 1.7e308


def test_a_fit_on_a_frame_keeps_its_marks_and_order_of_dates(folder):
    frame = pd.DataFrame({"day": ["1/1/1970", "3/1/1970", "14/1/1970", "?"], "y": [0, 2, 13, 5]})
    stored = gdrun.run({"data": {"x": frame, "missing": ["never"]}}).save(plots=False)
    new = pd.DataFrame({"day": ["2/1/1970", "never"]})
    for fit in (gdrun.load(stored), gdrun.run(stored / "config.yaml")):
        assert fit.predict(new) == pytest.approx([1, float("nan")], nan_ok=True)


@pytest.mark.parametrize(
    ("form", "keys"),
    [
        ("%a, %d %b %Y", {}),
        ("%A %B %d, %Y", {}),
        ("%d%b%Y", {}),
        ("%d/%m/%y", {}),
        ("%y-%m-%d", {"dates": "ymd"}),
    ],
)
def test_further_ways_to_write_a_date(read, form, keys):
    days = [datetime.date(2020, 1, 3), datetime.date(2020, 1, 14), datetime.date(2020, 3, 29)]
    dataset = read("d;y\n" + "".join(f"{day:{form}};{day.day}\n" for day in days), **keys)
    assert dataset.x[:, 0].tolist() == [(day - datetime.date(1970, 1, 1)).days for day in days]


def test_declared_labels_stay_apart_in_predictions(save):
    file = save("k,y\n007,1\n7,2\n7.0,3\nAa,4\nAA,5\nb,6\n")
    fit = gdrun.run({"data": {"file": file, "labels": ["k"]}})
    assert fit.predict(file) == approx([1, 2, 3, 4, 5, 6])
    assert fit.predict(["7.0", "AA", "B"]) == approx([3, 5, 6])
    with pytest.raises(gdrun.InputError, match="never aa"):
        fit.predict(["aa"])
