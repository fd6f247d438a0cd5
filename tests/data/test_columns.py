"""From cells to features: numbers, missing cells, labels, the target and the warnings."""

import shlex

import pytest
import yaml

from gdrun.data.options import setting


def table(*cells):
    return "x\ty\n" + "".join(f"{cell}\t{row * row + 2}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.650", "2.100"], [1.65, 2.1]),
        (["1,650", "2,5"], [1.65, 2.5]),
        (["1,650", "0,125"], [1.65, 0.125]),
        (["1,650", "2,100.5"], [1650, 2100.5]),
        (["1,650", "2,100,000"], [1650, 2100000]),
        (["1.650", "2.100,5"], [1650, 2100.5]),
        (["1.650", "2.100.000"], [1650, 2100000]),
        (["1 650,5", "2\u00a0100", "3\u202f000"], [1650.5, 2100, 3000]),
        (["1'650.5", "12,34,567"], [1650.5, 1234567]),
        (["$1,650", "-$20", "($3.50)", "$-4"], [1650, -20, -3.5, -4]),
        (["1,5 €", "20 €"], [1.5, 20]),
        (["12.5%", "7 %", "0"], [12.5, 7, 0]),
        (["12 m²", "7m²", "3"], [12, 7, 3]),
        (["−1.5", "2-", "(3)", "+4", "１２"], [-1.5, -2, -3, 4, 12]),
        (["1E-3", ".5", "5."], [0.001, 0.5, 5]),
        (["1,5E-3", "2"], [0.0015, 2]),
        (["5 kg", "-1.5 kg", "1,200.5 kg"], [5, -1.5, 1200.5]),
        (["-$-5", "-$6"], [-5, -6]),
        (["(5) kg", "(6) kg"], [-5, -6]),
    ],
)
def test_numbers_as_people_write_them(read, cells, values):
    assert read(table(*cells)).x[:, 0].tolist() == values


def test_a_comma_that_nothing_settles_needs_the_key(read, refusal):
    content = table("980", "1,650")
    message = refusal(content)
    assert "line 3" in message and "'1,650'" in message and "data.decimal" in message
    assert read(content, decimal=",").x[1, 0] == 1.65
    assert read(content, decimal=".").x[1, 0] == 1650


def test_a_lone_point_beside_decimal_commas_is_pointed_out(read):
    content = "x;y\n1.250;0,5\n2.500;1,5\n"
    assert "data.decimal" in read(content, target="y").reading.warnings[0]
    assert read(content, decimal=",").x[:, 0].tolist() == [1250, 2500]


@pytest.mark.parametrize(
    ("usual", "stray"),
    [("{}", word) for word in ("about 3", "inf", "-Infinity", "1e999", "<5", "3k", "-", "(3", "1.2.3")]
    + [("{} kg", "300 g"), ("${}", "€3"), ("{}%", "0.05"), ("{}.5", "2,5"), ("{},5", "inf")]
    + [("Rs{}", "Rs.500"), ("$+{}", "$+-3")],
)
def test_a_stray_cell_is_named(read, refusal, usual, stray):
    content = table(usual.format(1), usual.format(2), stray, usual.format(4))
    message = refusal(content)
    assert "line 4, column x" in message and "data.missing" in message
    assert read(content, missing=[stray]).reading.dropped_rows == 1


@pytest.mark.parametrize(
    "mark", ["", " ", "NA", "nan", "N/A", "Null", "?", "#DIV/0!", "#n/a", "-200", "-200.0", "Lost"]
)
@pytest.mark.parametrize("usual", ["{}", "{} kg"])
def test_missing_cells_drop_their_rows(read, mark, usual):
    dataset = read(table(usual.format(1), mark, usual.format(4)), missing=[-200, "lost"])
    assert (dataset.x[:, 0].tolist(), dataset.y.tolist(), dataset.reading.dropped_rows) == ([1, 4], [2, 6], 1)


@pytest.mark.parametrize(("last", "value"), [("7 kg", 7), (" (7)kg ", -7), ("n/a", 69_999)])
def test_the_end_of_a_long_column_may_be_written_otherwise(read, last, value):
    x = read(table(*(f"{row} kg" for row in range(70_000)), last)).x[:, 0]
    assert (x[:70_000].tolist(), x[-1]) == (list(range(70_000)), value)


def test_a_row_of_marks_is_dropped_not_skipped(read):
    assert read("x,y\n1,2\nNA,NA\n,\n3,5\n").reading.dropped_rows == 1


def test_a_column_that_is_not_used_drops_and_refuses_nothing(read):
    dataset = read("x,z,y\n1,,2\n2,oops,5\n4,1,6\n7,2,1\n", exclude=["Z"])
    assert (len(dataset.y), dataset.reading.ignored) == (4, {"z": "excluded"})


def test_labels_become_columns(read):
    dataset = read(table("Rome", "berne", " ROME ", "Zürich", "Zu\u0308rich", "Rome", "berne.", "berne"))
    assert dataset.features == ("x=Rome", "x=Zürich")
    assert dataset.x.T.tolist() == [[1, 0, 1, 0, 0, 1, 0, 0], [0, 0, 0, 1, 1, 0, 0, 0]]


def test_a_number_that_a_spreadsheet_turned_into_a_date_is_named(refusal):
    assert "line 2, column x: '01.05.2024'" in refusal(table("01.05.2024", 2, 3.5))


def test_labels_may_resemble_numbers_and_dates(read):
    assert read(table("Market 1", "Market 2", "Market 1", "Market 2")).features == ("x=Market 2",)
    assert read(table("3rd", "1st", "3rd", "3rd", "1st")).features == ("x=3rd",)


def test_what_varies_only_on_dropped_rows_makes_no_feature(read):
    dataset = read("t,k,x,y\na,1,1,2\nb,1,2,5\nc,2,3,\na,1,4,1\nb,1,6,7\n")
    assert (dataset.features, dataset.reading.ignored) == (("t=b", "x"), {"k": "constant"})


@pytest.mark.parametrize(
    ("name", "cells", "why"),
    [
        ("who", ["Ann", "Bob", "Cy", "Di"], "text that does not repeat"),
        ("who", [f"kind {n % 21}" for n in range(63)], "text with over 20 values"),
        ("day", ["2024-01-05", "2024-01-05", "2024-01-06", "2024-01-06"], "dates"),
        ("day", ["5.1.2024", "5.1.2024", "6.1.2024", "6.1.2024"], "dates"),
        ("Date", [45296, 45297, 45299, 45300], "dates"),
        ("k", [7, 7, 7, 7], "constant"),
        ("k", ["", "NA", "", ""], "empty"),
        ("No.", [1, 2, 3, 4], "a row counter"),
        ("PassengerId", [1, 2, 3, 4], "a row counter"),
        ("编号", [1, 2, 3, 4], "a row counter"),
        ("", [0, 1, 2, 3], "a row counter"),
    ],
)
def test_columns_that_are_left_out(read, name, cells, why):
    dataset = read(f"x1,y,{name}\n" + "".join(f"{n * n},{n % 3},{cell}\n" for n, cell in enumerate(cells)))
    assert (dataset.features, dataset.target) == (("x1",), "y")
    assert dataset.reading.ignored == {name or "column 3": why}


def test_features_bring_back_what_would_be_left_out(read):
    content = "id,k,who,day,y\n1,7,Ann,1970-01-02,2\n2,7,Bob,1970-01-03 12:00,5\n"
    assert read(content, features=["day", "ID", "k", "who"]).x.tolist() == [[1, 1, 7, 0], [2.5, 2, 7, 1]]


@pytest.mark.parametrize("header", ["day,y\n", ""])
def test_a_count_under_another_name_is_a_feature(read, header):
    assert read(header + "1,2\n2,4\n3,6\n").x[:, 0].tolist() == [1, 2, 3]


def test_a_model_suggests_the_target_and_further_features(read):
    content = "Y,x,e,z\n1,2,3,4\n5,7,6,9\n"
    dataset = read(content, features=["x"], optional_features=["e", "pi"], likely_target="y")
    assert (dataset.target, dataset.features, dataset.reading.warnings) == ("Y", ("x", "e"), ())
    assert read(content, features=["z"], likely_target="absent").target == "e"


@pytest.mark.parametrize(("low", "high", "classes"), [("No", "yes", ("No", "yes")), (2, 10, (2, 10))])
def test_the_later_class_is_one(read, low, high, classes):
    dataset = read(f"x,c\n1,{high}\n2,{low}\n4,{high}\n", classes=True)
    assert (dataset.y.tolist(), dataset.classes) == ([1, 0, 1], classes)


@pytest.mark.parametrize(
    ("content", "keys", "told"),
    [
        ("x,z,c\n1,2,a\n2,1,b\n4,4,a\n", {}, "-s loss=logistic -s data.target=c"),
        ("x,c\n1,a\n2,b\n4,a\n", {"target": "c"}, "-s loss=logistic"),
        ("x,c\n1,a\n2,b\n4,c\n", {"target": "c"}, "3 values"),
        ("area,price\n1,2\n2,4\n", {"target": "prize"}, "Did you mean price?"),
        ("x,y\n1,2\n2,4\n", {"exclude": ["z"]}, "data.exclude"),
        ("x,y\n1,2\n2,4\n", {"target": "y", "features": ["y"]}, "both"),
        ("k,y\n1,2\n1,4\n", {}, "k (constant)"),
        ("x,z,y\n1,,2\n2,,3\n,3,4\n,4,6\n", {}, "every row"),
        ("d,y\n01/02/2024,1\n03/02/2024,2\n", {"features": ["d"]}, "-s data.dates=dmy"),
        ("d,y\n2024-02-30,1\n2024-03-02,2\n", {"features": ["d"]}, "2024-01-31"),
        ("t,t=b,y\na,1,1\nb,2,2\na,4,4\nb,3,1\n", {}, "'t=b'"),
    ],
)
def test_choices_that_cannot_work(refusal, content, keys, told):
    assert told in refusal(content, **keys)


SHOPS = "shop,x,y\nA,1,3\nB,2,5\nC,4,9\nD,7,15\n"


@pytest.mark.parametrize(
    "row", ["Total,14,32", "合计,,32", "Total 2024,14,32", "Average,3.5,8", ",14,32", ",,32"]
)
def test_a_total_row_is_refused(refusal, row):
    assert "line 6" in (message := refusal(SHOPS + row)) and "total row" in message


def test_a_total_row_can_be_dropped_by_its_label(read):
    dataset = read(SHOPS + "Total,14,32\n", missing=["total"])
    assert (dataset.y.tolist(), dataset.reading.dropped_rows) == ([3, 5, 9, 15], 1)


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1,2\n2,4\n4,8\n7,14\n",
        "x,y\n1,2\n2,4\n3,6\n4,8\n10,20\n",
        "rating,x,y\ngood,1,3\npoor,2,5\ngood,4,9\naverage,9,2\n",
        "kind,x,y\n" + "total,1,3\npartial,2,5\n" * 3,
    ],
)
def test_rows_that_only_resemble_totals_are_samples(read, content):
    assert len(read(content).y) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (table(1, 2, -200, 3, -200, 5), "-s data.missing='[-200]'"),
        (table(1, 2, 9999, 3, 5), "-s data.missing='[9999]'"),
        (table(1, 2, "", 3, 5), "-s data.fill=median"),
        ("x,z,y\n1,2,1\n,3,5\n4,1,2\n2,7,7\n", "-s data.exclude='[x]'"),
        ("x,y\n1,0\n2,1\n4,1\n", "-s loss=logistic"),
        ("id,x,y\n11,1,2\n17,2,5\n12,4,3\n", "-s data.exclude='[id]'"),
    ],
)
def test_warnings_name_the_key(read, content, told):
    (warning,) = read(content, target="y").reading.warnings
    assert told in warning


def test_a_clean_table_warns_only_of_a_guessed_target(read):
    content = "flag,x,y\n0,1,2\n1,1,5\n0,2,3\n0,3,9\n1,5,4\n"
    assert read(content, target="y").reading.warnings == ()
    (warning,) = read(content).reading.warnings
    assert "y" in warning and "data.target" in warning


@pytest.mark.parametrize(
    "value", [",", ".", ";", "\t", "it's", "a: b", "12", "true", ["a, b", "#", -200.0, "好"]]
)
def test_an_advised_option_survives_the_shell_and_yaml(value):
    flag, assignment = shlex.split(setting("key", value))
    assert (flag, yaml.safe_load(assignment.removeprefix("data.key="))) == ("-s", value)


GRADES = "name,hours,score\nAda,2,51\nBo,4,62\nCy,5,60\nDi,9,75\nEd,10,82\n"


@pytest.mark.parametrize(
    "foot",
    [
        "\nAverage,6,66\nMedian,5,62\nStd dev,3.39,12.39\n",
        "Min,2,51\nMax,10,82\nCount,5,5\n",
        "Variance,11.5,153.5\n",
    ],
)
def test_every_summary_row_at_the_foot_is_named_at_once(read, refusal, foot):
    labels = [line.split(",")[0] for line in foot.strip().splitlines()]
    assert f"[{', '.join(labels)}]" in refusal(GRADES + foot)
    assert read(GRADES + foot, missing=labels).y.tolist() == [51, 62, 60, 75, 82]


def test_a_student_called_max_is_a_sample(read):
    assert len(read(GRADES + "Max,7,70\n").y) == 6


def test_points_in_euro_prices_are_questioned_unless_they_mark_cents(read):
    def warnings(prices):
        rows = "".join(f"{area};{price} €\n" for area, price in zip((50, 75, 120), prices, strict=True))
        return " ".join(read("area;price\n" + rows, target="price").reading.warnings)

    assert "data.decimal" in warnings(["159.562", "201.000", "359.900"])
    assert not warnings(["159.56", "201.00", "359.90"])


def test_a_footnote_is_not_taken_for_the_start_of_the_table(read):
    assert read(GRADES + "\nSource: a survey\n").y.tolist() == [51, 62, 60, 75, 82]
    assert len(read(GRADES + "\n# Source: a survey\n").y) == 5
