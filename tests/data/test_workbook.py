import datetime

import pytest

ROWS = [[1.5, 3], [2, 5.25], [4, -9]]


@pytest.mark.parametrize(
    "rows",
    [
        [["x", "y"], *ROWS],
        [[], [None, "Readings"], [], [None, "x", "y"], [None, "s", "m"], *([None, *row] for row in ROWS)],
        [["x", "y"], ROWS[0], [], [" "], *ROWS[1:]],
        [["x", "y"], ["1,5", "3"], ["2", "5,25"], ["4", "-9"]],
        [["x", "day", "y"], *([x, datetime.date(2024, 1, 5), y] for x, y in ROWS)],
        {"Notes": [["About the trial"], ["Year", 2024]], "Empty": [], "Data": [["x", "y"], *ROWS]},
    ],
)
def test_everyday_sheets_give_the_same_table(read, rows):
    dataset = read(rows)
    assert (dataset.features, dataset.target) == (("x",), "y")
    assert (dataset.x[:, 0].tolist(), dataset.y.tolist()) == ([1.5, 2, 4], [3, 5.25, -9])


def test_small_numbers_keep_their_digits_beside_text(read):
    tiny = [1.23456789012345e-12, 0.1234567890123456]
    dataset = read([["x", "y"], [tiny[0], tiny[1]], ["n/a", 2], ["#DIV/0!", 3], [tiny[1], tiny[0]]])
    assert (dataset.x[:, 0].tolist(), dataset.y.tolist(), dataset.reading.dropped_rows) == (
        tiny,
        tiny[::-1],
        2,
    )


def test_truth_values_are_labels(read):
    assert read([["on", "y"], [True, 1], [False, 2], [True, 4]]).features == ("on=true",)


def test_a_stray_word_names_its_cell(refusal):
    rows = [[], [None, "x", "y"], [None, 1, 2], [None, 2, "lots"], [None, 4, 3], [None, 5, 7]]
    assert "sheet Data, cell C4" in refusal(rows)


def test_a_total_row_is_refused(refusal):
    assert "row 5 is a total row" in refusal([["x", "y"], *ROWS, ["Total", -0.75]])


def test_other_sheets_are_pointed_out_and_can_be_picked(read, refusal):
    book = {"First": [["x", "y"], *ROWS], "Second": [["u", "v"], *ROWS]}
    assert "-s data.sheet=Second" in read(book).reading.warnings[0]
    assert read(book, sheet="second").target == read(book, sheet=2).target == "v"
    assert "First, Second" in refusal(book, sheet=3)


@pytest.mark.parametrize(
    ("content", "told"), [([], "empty"), ([["x", "y"]], "no rows"), (b"PK\x03\x04 cut short", "workbook")]
)
def test_workbooks_without_a_table(refusal, content, told):
    assert told in refusal(content)


def test_the_content_counts_and_not_the_ending(save, read_path):
    workbook = save([["x", "y"], *ROWS]).read_bytes()
    assert (
        read_path(save(workbook, "d.csv")).target == read_path(save("x,y\n1,2\n3,5\n", "d.xls")).target == "y"
    )
