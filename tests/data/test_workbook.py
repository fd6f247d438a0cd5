import datetime
import io
import zipfile

import pytest
import xlsxwriter

from gdrun.errors import InputError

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


@pytest.fixture
def sheet(tmp_path):
    """A workbook that `draw` fills, with the text `old` replaced in its XML by `new`."""

    def build(draw, old=b"", new=b""):
        content = io.BytesIO()
        with xlsxwriter.Workbook(content) as book:
            draw(book.add_worksheet(), book)
        with zipfile.ZipFile(content) as source, zipfile.ZipFile(tmp_path / "d.xlsx", "w") as copy:
            for name in source.namelist():
                copy.writestr(name, source.read(name).replace(old, new))
        return tmp_path / "d.xlsx"

    return build


def test_merged_cells_hold_their_value_but_make_no_rows(sheet, read_path):
    def draw(cells, book):
        cells.merge_range("A1:C1", "A trial")
        cells.write_row("A2", ["soil", "dose", "y"])
        cells.merge_range("A3:A4", "clay")
        cells.merge_range("A5:A8", "sand")
        cells.merge_range("B4:B6", 2.5)
        cells.write("B3", 1)
        cells.write_column("C3", [3, 5, 4, 9])
        cells.merge_range("A9:C9", "Source: a survey")

    dataset = read_path(sheet(draw))
    assert (dataset.features, dataset.reading.dropped_rows) == (("soil=sand", "dose"), 0)
    assert dataset.x.tolist() == [[0, 1], [0, 2.5], [1, 2.5], [1, 2.5]]


def _with_formulas(*values):
    def draw(cells, book):
        for at, row in enumerate([["x", "z", "y"], *([x, None, y] for x, y in ROWS)]):
            cells.write_row(at, 0, row)
        for at, value in enumerate(values, 1):
            cells.write_formula(at, 1, f"=A{at + 1}^2", None, value)

    return draw


@pytest.mark.parametrize(
    ("value", "old", "new"), [("", b"", b""), ("", b"<v></v>", b"<v/>"), ("", b"<v></v>", b""), (0, b"", b"")]
)
def test_a_formula_with_no_stored_value_is_refused_if_it_is_wanted(sheet, read_path, value, old, new):
    path = sheet(_with_formulas(value, value, value), old, new)
    with pytest.raises(InputError, match="cell B2 holds a formula"):
        read_path(path)
    assert read_path(path, exclude=["z"]).features == ("x",)


@pytest.mark.parametrize(
    ("old", "new"), [(b"#NUM!", b"#SPILL!"), (b't="e"><f>A3^2</f><v>#NUM!', b't="str"><f>A3^2</f><v>')]
)
def test_a_formula_whose_value_is_an_error_or_empty_is_a_missing_cell(sheet, read_path, old, new):
    assert read_path(sheet(_with_formulas(0, "#NUM!", 16), old, new)).x.tolist() == [[1.5, 0], [4, 16]]


def test_a_stored_number_is_itself_among_text_with_decimal_commas(read, refusal):
    assert read([["x", "y"], [1.125, 1], ["2,50", 2], ["1.250,5", 4]]).x[:, 0].tolist() == [
        1.125,
        2.5,
        1250.5,
    ]
    assert "'5%'" in refusal([["x", "y"], [0.125, 1], ["5%", 2], [0.5, 4]])


def test_times_keep_their_fractions(sheet, read_path):
    def draw(cells, book):
        cells.write_row("A1", ["at", "clock", "lap", "y"])
        for row in (1, 2):
            moment = datetime.datetime(1970, 1, 2, 6, 0, row, 250_000)
            values = moment, moment.time(), datetime.timedelta(hours=30, seconds=row + 0.25)
            for at, form in enumerate(["yyyy-mm-dd hh:mm", "hh:mm", "[h]:mm:ss"]):
                cells.write(row, at, values[at], book.add_format({"num_format": form}))
            cells.write(row, 3, row)

    x = read_path(sheet(draw), features=["at", "clock", "lap"]).x
    assert x[0] * [86_400, 1, 1] == pytest.approx([108_001.25, 21_601.25, 108_001.25], abs=1e-4, rel=0)


def _ods(save, *rows):
    """A cell is a value, or a value and its attributes. A sheet of notes, with a merged cell, comes first."""

    def cell(value, attributes=""):
        tag = "covered-table-cell" if value == "covered" else "table-cell"
        if isinstance(value, int):
            attributes += f' office:value-type="float" office:value="{value}"'
        elif value and value != "covered":
            return (
                f'<table:{tag} office:value-type="string" {attributes}><text:p>{value}</text:p></table:{tag}>'
            )
        return f"<table:{tag} {attributes}/>"

    def sheet(name, rows):
        lines = ("".join(cell(*it) if isinstance(it, tuple) else cell(it) for it in row) for row in rows)
        blank = f'<table:table-row table:number-rows-repeated="2">{cell("")}</table:table-row>'
        body = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
        return f'<table:table table:name="{name}">{blank}{body}</table:table>'

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    sheets = sheet("Notes", [[("About", 'table:number-rows-spanned="9"')]]) + sheet("Data", rows)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>{sheets}"
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return save(content.getvalue(), "d.ods")


def test_merged_cells_in_ods_hold_their_value(save, read_path):
    margin, tall = ("", 'table:number-columns-repeated="2"'), 'table:number-rows-spanned="2"'
    rows = [["soil", "dose", "y"], [("clay", tall), 1, 3], ["covered", (2, tall), 5]]
    rows += [[("sand", tall), "covered", 4], ["covered", 7, 9]]
    dataset = read_path(_ods(save, *([margin, *row] for row in rows)))
    assert (dataset.features, dataset.x.tolist()) == (("soil=sand", "dose"), [[0, 1], [0, 2], [1, 2], [1, 7]])


def test_a_formula_with_no_stored_value_in_ods_is_refused(save, read_path):
    formula = 'table:formula="of:=1+1"'
    with pytest.raises(InputError, match="cell B5 holds a formula"):
        read_path(_ods(save, ["x", "y"], [1, (2, formula)], [2, ("", formula)], [3, 5], [4, 4]))
