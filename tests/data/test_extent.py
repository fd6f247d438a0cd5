"""Where a table begins and ends: headers of years, comments, row names, notes, flags and second tables."""

import random
from itertools import product

import pytest

X = list(range(1, 11))
Y = [3 * x + x % 3 + 0.5 for x in X]
BODY = "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True))
ALIGNED = BODY.replace(",", " ")
PLOTS = "".join(f"plot {'abcdefghij'[x - 1]},{x},{y}\n" for x, y in zip(X, Y, strict=True))


def is_whole(dataset):
    return (dataset.x[:, -1].tolist(), dataset.y.tolist(), dataset.reading.dropped_rows) == (X, Y, 0)


def numbered(lines, form):
    return "".join(form.format(number, line) + "\n" for number, line in enumerate(lines.splitlines(), 1))


@pytest.mark.parametrize(
    "top",
    [
        "site,2021,2022\n",
        ",2021,2022\n",
        "Report,March,final\nsite,2021,2022\n",
        "Yields,,\n\nsite,2021,2022\n,kg,kg\n",
        "place,yield,yield\nsite,2021,2022\n",
        '"Data Source","A bank",\n\n"Last Updated","2024-06-28",\n\n"site","2021","2022",\n',
    ],
)
def test_years_beside_a_name_are_a_header(read, top):
    dataset = read(top + PLOTS)
    assert (dataset.features, dataset.target, is_whole(dataset)) == (("2021",), "2022", True)


def test_years_over_numbers_like_them_are_questioned(read):
    content = "site,2021,2022\na,1900,1950\nb,2010,2050\nc,1850,1800\n"
    assert "-s data.header=true" in read(content).reading.warnings[0]


def test_figures_in_pages_of_text_are_no_first_table(refusal):
    prose = "A line of text.\n" * 15 + "B0 1.5 0.25\nB1 2.5 0.5\nB2 3.5 0.75\n" + "Some more text.\n" * 9
    assert "-s data.skip_rows=27 -s data.header=false" in refusal(prose + ALIGNED)


def test_years_name_the_columns_of_a_sheet(read):
    assert read([["site", 2021, 2022], ["a", 1, 5], ["b", 2, 4], ["c", 7, 1]]).features == ("2021",)


def test_a_wide_export_with_empty_years(read):
    years = range(1960, 2024)
    rows = [
        [
            f"Land {chr(65 + n)}",
            "GDP",
            *("" if y < 2020 - n % 4 * 3 and n % 3 else n * y % 97 for y in years),
            "",
        ]
        for n in range(26)
    ]
    dataset = read(
        "".join(",".join(map(str, row)) + "\n" for row in [["Country", "Series", *years, ""], *rows])
    )
    assert (dataset.target, dataset.reading.ignored["1960"]) == ("2023", "mostly empty")
    assert "2022" in dataset.features


@pytest.mark.parametrize(
    "content",
    [
        "Ann,1950,2020\nBob,1960,2019\nCy,1944,2001\nDi,1970,2022\n",
        "name,a,b\nAnn,1950,2020\nBob,960,219\nCy,144,3301\nDi,170,222\n",
        "Rome,2001,5.5\nOslo,2002,6\nRome,2003,8\nOslo,2004,3\n",
    ],
)
def test_a_sample_may_hold_years(read, content):
    assert len(read(content).y) == 4


def test_a_stray_word_beside_a_date_makes_no_header(refusal):
    assert "line 2, column y" in refusal("day,y\n2021-03-11,lots\n2021-03-12,2\n2021-03-13,5\n")


@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("# by the lab\n# x y\n" + ALIGNED, "y"),
        ("% x y\n" + ALIGNED, "y"),
        ("# x y\n# (s) (m)\n" + ALIGNED, "y"),
        ("# text, more\n" * 500 + "x,y\n" + BODY, "y"),
        ("x,y\n# checked, twice\n# 0,1\n" + BODY, "y"),
        ("# two words\n\n" + ALIGNED, "x2"),
        ("# two words\n#\n" + ALIGNED, "x2"),
        ("# two words\n# and three more\n" + ALIGNED, "x2"),
        ("# Readings, March\n# by the lab\n" + BODY, "x2"),
        ("# 10 2\n" + ALIGNED, "x2"),
        ("# x y\n" + ALIGNED.replace("\n5 ", "\n\n# later\n# 7\n5 "), "y"),
    ],
)
def test_a_comment_is_the_header_only_right_above_the_data(read, content, target):
    dataset = read(content)
    assert (dataset.target, is_whole(dataset)) == (target, True)


@pytest.mark.parametrize(
    "content",
    [
        '"x" "y"\n' + numbered(ALIGNED, '"{0}7" {1}'),
        "x\ty\n" + numbered(BODY.replace(",", "\t"), "{0}3\t{1}"),
        "x,y\n" + PLOTS,
        "x,y\n" + numbered(BODY, "{0},{1}"),
        '"x";"y"\n' + numbered(BODY.replace(",", ";").replace(".", ","), '"{0}";{1}'),
        "          x  y\n" + PLOTS.replace(",", "  "),
    ],
)
def test_a_header_one_cell_short_leaves_row_names(read, content):
    dataset = read(content)
    assert (dataset.features, dataset.target, is_whole(dataset)) == (("x",), "y", True)
    assert read(content, names=["u", "v"]).features == ("u",)


def test_a_title_over_years_is_not_one_cell_short(refusal):
    assert "ragged" in refusal("Readings, March\n" + numbered(BODY, "{0}000,{1}"))


# Between spaces these are rows of a number and a stray word.
NUMBERED_FEET = ["(10 rows)", "\nNotes:\n1. Provisional\n2. Estimated, see text"]
FEET = [
    "Source: town survey",
    "Source: town survey,",
    "Source:,town survey",
    "Source: two authors, a journal, 2020",
    "END",
    "© 2024 A Town",
    ",\n,\nData from database: Indicators,\nLast Updated: 12/16/2024,",
]


@pytest.mark.parametrize(
    ("foot", "form"), [*product([*FEET, *NUMBERED_FEET], ["commas", "sheet"]), *product(FEET, ["spaces"])]
)
def test_notes_at_the_foot_are_skipped_and_reported(read, foot, form):
    content = f"x,y\n{BODY}{foot}\n"
    if form == "sheet":
        content = [["x", "y"], *zip(X, Y, strict=True), *([line] for line in foot.split("\n"))]
    dataset = read(content.replace(",", " ") if form == "spaces" else content, target="y")
    (warning,) = dataset.reading.warnings
    assert is_whole(dataset) and "notes under the table" in warning


@pytest.mark.parametrize(("last", "told"), [("11", "ragged"), ("11,lots", "'lots'"), ("lots,11", "'lots'")])
def test_a_damaged_last_row_is_no_note(refusal, last, told):
    assert told in refusal(f"x,y\n{BODY}{last}\n")


def test_an_incomplete_last_row_is_no_note(read):
    assert read("town,y\nRome,1\nOslo,4\nRome,2\nOslo,7\nRome,\n").reading.dropped_rows == 1


@pytest.mark.parametrize("flagged", [{9, 10}, {1}, set(range(2, 11))])
@pytest.mark.parametrize(("gap", "flag"), [(" ", "not checked"), (",", "*"), ("\t", "E")])
def test_flags_after_the_last_cell_are_skipped_and_reported(read, flagged, gap, flag):
    rows = [f"{x}{gap}{y}" + f"{gap}{flag}" * (x in flagged) for x, y in zip(X, Y, strict=True)]
    dataset = read("\n".join([f"x{gap}y", *rows]), target="y")
    assert is_whole(dataset) and f" {min(flagged) + 1}" in dataset.reading.warnings[0]


def test_the_rest_of_a_label_is_no_flag(refusal):
    assert "line 3" in refusal("y,town\n1,Rome\n2,Washington, DC\n4,Rome\n3,Oslo\n")


@pytest.mark.parametrize("rows", [1, 4, 10, 99])
def test_max_rows_counts_rows_of_data(read, rows):
    content = "A title\nx,y\n\n" + BODY.replace("3,9.5\n", "3,9.5\n\n# a, comment\n,\n")
    assert read(content, max_rows=rows).y.tolist() == Y[:rows]


def test_names_stand_in_for_any_header(read, refusal):
    for content in (BODY, "x,y\n" + BODY, "same,same\n" + BODY):
        dataset = read(content, names=["area", "price"])
        assert (dataset.features, dataset.target, is_whole(dataset)) == (("area",), "price", True)
    assert "has 2 columns" in refusal(BODY, names=["area"])


@pytest.mark.parametrize("seed", range(4))
def test_the_first_table_is_found_whatever_stands_around_it(read, refusal, seed):
    rng = random.Random(seed)

    def table(stem, height):
        width = rng.randint(2, 4)
        numbers = [[rng.randint(-999, 999) / 8 for _ in range(width)] for _ in range(height)]
        return [[f"{stem} {'abcd'[at]}" for at in range(width)], *numbers]

    for _ in range(15):
        first, second = table("first", rng.randint(3, 30)), table("second", rng.randint(1, 60))
        above = rng.choice([[], [["A survey"], []], [["# a comment"]]])
        between = rng.choice([[], [[]], [[], ["Other figures"]]])
        below = rng.choice([[], [["Source: a survey"]], [*between, *second]])
        rows, separator = [*above, *first, *below], rng.choice(",;\t")
        if rng.random() < 0.5:  # as a spreadsheet saves it
            rows = [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]
        content, keys = "".join(separator.join(map(str, row)) + "\n" for row in rows), {}
        if len(below) > 1:
            assert f"-s data.max_rows={len(first) - 1}" in refusal(content), content
            keys = {"max_rows": len(first) - 1}
        assert read(content, **keys).y.tolist() == [row[-1] for row in first[1:]], content


@pytest.mark.parametrize("aside", ["# Oslo,9,900", "#T5,9,900"])
def test_a_row_that_is_commented_out_among_text_is_skipped_and_told(read, aside):
    dataset = read(f"k,x,y\na,1,3\nb,2,5\n{aside}\na,4,8\nb,5,1\n", target="y")
    assert (dataset.y.tolist(), *dataset.reading.warnings) == (
        [3, 5, 8, 1],
        "Skipped what starts with #, on line 4.",
    )
    assert read("x,y\n1,3\n2,5\n#9,900\n4,8\n").y.tolist() == [3, 5, 8]
    assert read("k,x,y\na,1,3\nb,2,5\n#1 Pizza,4,8\nc,5,1\n").y.tolist() == [3, 5, 8, 1]
    assert read("k,x,y\n#f00,1,3\n#0f0,2,5\n#f00,4,8\nnone,5,1\n").y.tolist() == [3, 5, 8, 1]


@pytest.mark.parametrize("foot", ["Source: ONS, Land Registry, 2021", "\nGenerated,2024,", "Source,2020,"])
def test_a_note_may_be_as_wide_as_the_table(read, foot):
    dataset = read(f"t,x,y\n1,1,3\n2,5,5\n4,2,9\n{foot}\n", target="y")
    assert dataset.y.tolist() == [3, 5, 9] and "notes under the table" in dataset.reading.warnings[0]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("    x  y\n17  1  3\n5   2  5\n9   4  8\n", "x"),
        ("x,y\nm2,1000 EUR\n1,3\n2,5\n4,8\n", "x"),
        ("# of rooms,y\n1,3\n2,5\n4,8\n", "# of rooms"),
        ("x,y\n1,3;\n2,5;\n4,8;\n", "x"),
        ("x,y\n1,3 # ok\n2,5 # ok\n4,8 # late\n", "x"),
        ('x,y\n"=""1""",3\n"=""2""",5\n"=""4""",8\n', "x"),
        ("x y\n1.0D+00 0.3d+01\n2.0D+00 50.0D-01\n4.0D+00 8.0D+00\n", "x"),
        ("x,y\n1 kg,3\n2 Kg,5\n4 kg,8\n", "x"),
    ],
)
def test_further_ways_to_write_one_table(read, content, name):
    dataset = read(content)
    assert (dataset.features, dataset.x[:, 0].tolist(), dataset.y.tolist()) == ((name,), [1, 2, 4], [3, 5, 8])


def test_a_name_may_be_given_with_the_sign_that_its_header_lost(read):
    assert read("% fat,x,y\n1,1,3\n2,7,5\n", features=["% fat"]).x.tolist() == [[1], [2]]
