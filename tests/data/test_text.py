"""The layout of text files: separators, titles, headers, encodings and ragged rows."""

import numpy as np
import pytest

from gdrun.config.sources import text_of
from gdrun.data.files import text
from gdrun.errors import InputError

BODY = "1.5,3\n2,5.25\n4,-9\n"
X, Y = [[1.5], [2], [4]], [3, 5.25, -9]
WITH_HEADER = {
    "plain": "x,y\n" + BODY,
    "windows line ends": "x,y\r\n1.5,3\r\n2,5.25\r\n4,-9\r\n",
    "old mac line ends": "x,y\r1.5,3\r2,5.25\r4,-9",
    "byte-order mark": "\ufeffx,y\n" + BODY,
    "semicolons and decimal commas": "x;y\n1,5;3\n2;5,25\n4;-9\n",
    "tabs": "x\ty\n1.5\t3\n2\t5.25\n4\t-9\n",
    "uneven tabs": "x\ty\n1.5\t\t3\n2\t5.25\n4\t\t\t-9\n",
    "aligned": "   x     y\n 1.5     3\n   2  5.25\n   4    -9\n",
    "aligned with decimal commas": "x y\n1,5 3\n2 5,25\n4 -9\n",
    "aligned under a title": "Readings of 3 March\nx y\n1.5 3\n2 5.25\n4 -9\n",
    "header as a comment": "# x y\n1.5 3\n2 5.25\n4 -9\n",
    "printed frame": "     x     y\n0  1.5  3.00\n1  2.0  5.25\n2  4.0 -9.00\n",
    "markdown": "```\n| x | y |\n|---|---|\n| 1.5 | 3 |\n| 2 | 5.25 |\n| 4 | -9 |\n```\n",
    "all quoted": '"x","y"\n"1.5","3"\n"2","5.25"\n"4","-9"\n',
    "quoted decimal commas": 'x,y\n"1,5",3\n2,"5,25"\n4,-9\n',
    "spaces around cells": ' x , "y"\n1.5 , "3"\n 2, 5.25 \n4 ,-9\n',
    "separator line": "sep=;\nx;y\n1.5;3\n2;5.25\n4;-9\n",
    "title with a comma": "Readings, March\n\nx,y\n" + BODY,
    "export details": "Exported by,Ann\nRows,3\n\nx,y\n" + BODY,
    "comments": "# a comment\n" * 40 + "x,y\n1.5,3\n# another\n2,5.25\n4,-9\n",
    "group names": "input,output\nx,y\n" + BODY,
    "units": "x,y\nkm/h,m²\n" + BODY,
    "units in brackets": "Trial,\nx,y\n(furlongs),[stone]\n" + BODY,
    "empty rows": "\n\nx,y\n\n1.5,3\n,\n  \n2,5.25\n4,-9\n,,,\n\n",
    "empty columns": ",x,,y,\n,1.5,,3,\n,2,,5.25,\n,4,,-9,\n",
    "separator after each row": "x,y\n1.5,3,\n2,5.25,\n4,-9,\n",
    "separator after some rows": "x,y,\n1.5,3\n2,5.25,\n4,-9\n",
    "line break in a cell": 'x,note,y\n1.5,"a\nb",3\n2,"c, d",5.25\n4,"say ""e""",-9\n',
    "inch marks": 'x,note,y\n1.5,5" disk,3\n2,tape,5.25\n4,card,-9\n',
    "other separators in text": "x,tags,y\n1.5,a|b;c,3\n2,d|e;f,5.25\n4,g|h;i,-9\n",
    "numbers in text": "x\tday\ty\n1.5\t1 Jan 2024\t3\n2\t2 Jan 2024\t5.25\n4\t3 Jan 2024\t-9\n",
    "note beside the table": "x,y,\n1.5,3,17\n2,5.25,\n4,-9,\n",
}


@pytest.mark.parametrize("content", WITH_HEADER.values(), ids=WITH_HEADER)
def test_everyday_layouts_give_the_same_table(read, content):
    dataset = read(content)
    assert (dataset.features, dataset.target) == (("x",), "y")
    assert (dataset.x.tolist(), dataset.y.tolist(), dataset.reading.dropped_rows) == (X, Y, 0)


@pytest.mark.parametrize(
    "content",
    [BODY, "A title\n" + BODY, "1,5;3\n2;5,25\n4;-9\n", " 1.5  3\n 2 5.25\n4 -9", ",1.5,3\n,2,5.25\n,4,-9"],
)
def test_without_a_header_columns_are_numbered(read, content):
    dataset = read(content)
    assert (dataset.features, dataset.target, dataset.x.tolist(), dataset.y.tolist()) == (("x1",), "x2", X, Y)


def test_a_first_row_that_is_mostly_labels_can_be_data(read):
    assert read("a,u,1\nb,v,4\na,v,2\nb,u,8\n").y.tolist() == [1, 4, 2, 8]


def test_a_header_cell_may_span_two_rows(read):
    dataset = read("age,score,\n,before,after\n31,2,3\n45,1,7\n")
    assert (dataset.features, dataset.target) == (("age", "before"), "after")


def test_names_that_could_be_units_need_names_right_above(read):
    assert read("Readings, March\n\nt,h\n" + BODY).target == "h"


def test_an_incomplete_first_row_is_counted(read):
    assert read("a,\nb,4\na,2\nb,8\na,3\n").reading.dropped_rows == 1


def test_a_header_of_numbers_is_data_until_it_is_declared(read):
    content = "2019,2020,2021\n1,5,3\n2,1,4\n"
    assert len(read(content).y) == 3
    assert "data.header=true" in read(content).reading.warnings[0]
    assert read(content, header=True).features == ("2019", "2020")


def test_aligned_names_and_labels_may_hold_single_spaces(read):
    dataset = read("home town  body mass\nNew York   3\nRome       4\nNew York   6\nRome       9\n")
    assert (dataset.features, dataset.target) == (("home town=Rome",), "body mass")


@pytest.mark.parametrize(
    ("separator", "content"),
    [(":", "x:y\n1:3\n2:5\n"), ("tab", "x\ty\n1\t3\n2\t5\n"), ("；", "x；y\n1；3\n2；5\n")],
)
def test_a_separator_can_be_named(read, separator, content):
    assert read(content, separator=separator).y.tolist() == [3, 5]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-16", ("Größe", "价格")),
        ("utf-16-le", ("size", "price")),
        ("cp1252", ("Größe der Fläche", "Preis für Käufer")),
        ("cp1251", ("площадь квартиры", "цена продажи")),
        ("gbk", ("人均可支配收入", "人均消费支出")),
        ("shift_jis", ("部屋の面積", "販売の価格")),
    ],
)
def test_encodings_are_told_from_the_letters(read, save, encoding, names):
    content = ",".join(names) + "\n" + BODY * 500
    dataset = read(content.encode(encoding))
    assert (*dataset.features, dataset.target) == names
    assert text_of(save(content.encode(encoding))) == content


def test_a_config_loses_its_mark_and_what_is_not_text_is_refused(save, refusal):
    assert text_of(save(b"\xef\xbb\xbfa: 1")) == "a: 1"
    for raw in (bytes(range(256)), "Größe: 1".encode("utf-16")[:-1]):
        with pytest.raises(InputError, match="UTF-8"):
            text_of(save(raw))
        assert "UTF-8" in refusal(raw)


@pytest.mark.parametrize(
    ("content", "keys", "told"),
    [
        ("x,y\n1,3\n2\n4,9\n", {}, ["line 3", "ragged"]),
        ("x,y\n1,3\n\n2,5,7\n4,9\n", {}, ["line 4", "ragged"]),
        ("x,y\n1,5,3\n2,5,5\n", {}, ["line 2", "ragged"]),
        ("x,z,y\n1,3\n2,5\n", {}, ["line 2", "ragged"]),
        ('x,t,y\n1,"a,b",3\n2,c\n4,d,9\n', {}, ["line 3", "ragged"]),
        ("1,3\n2,5,1\n4,9,2\n5,1,2\n", {}, ["line 1", "ragged"]),
        ("x z y\n1 3\n2 5 1\n4 9 2\n5 1 2\n", {}, ["line 2", "ragged"]),
        ('x,y,t\n1,3,a\n2,5,"b\n4,9,c\n5,8,d\n', {}, ["line 3", "quote"]),
        ("x,y\n1,3\n2,5\nx,y\n4,9\n5,1\n", {}, ["line 4", "second header", "-s data.skip_rows=3"]),
        ("x,x,y\n1,2,3\n2,1,5\n", {}, ["duplicate", "'x'", "-s data.names='[x, x (2), y]'"]),
        ("x,y\nabout 1,3\n2,5\n4,9\n5,1\n", {}, ["line 2", "'about 1'"]),
        ("town,y\nRome,lots\nOslo,5\nRome,9\nOslo,1\n", {}, ["line 2", "'lots'"]),
        ('x,t,y\n1,"a\nb",3\n2,c,oops\n4,d,9\n5,e,1\n', {}, ["line 4", "'oops'"]),
        ("x,y\n1,3\n2,5\n\nu,v\n4,9\n5,1\n", {}, ["line 5", "second header", "-s data.skip_rows=4"]),
        ("1st,2nd\n1,3\n2,5\n4,9\n", {}, ["line 1", "-s data.header=true"]),
        ("x,y\n", {}, ["no rows"]),
        ("", {}, ["empty"]),
        ("x,y\n1,2\n", {"skip_rows": 9}, ["skip_rows"]),
        ("x,y\n1,2\n", {"separator": "ab"}, ["data.separator"]),
        ("x,y\n1,2\n", {"decimal": ";"}, ["data.decimal"]),
        ("x,y\n1,2\n", {"sheet": 1}, ["data.sheet"]),
        ("x,y\n1,2\n", {"encoding": "klingon"}, ["klingon", "data.encoding"]),
        (b"x,\xff\n1,2\n", {"encoding": "utf-8"}, ["data.encoding"]),
    ],
)
def test_a_refusal_names_the_place_and_the_fix(refusal, content, keys, told):
    message = refusal(content, **keys)
    assert [part for part in told if part not in message] == []


def test_pages_of_prose_lead_to_the_keys_that_skip_them(read, refusal):
    prose = "The trial ran for 12 days, as planned.\nEstimate:   0.25   0.01\nAuthor:   unknown\n\n" * 10
    content = prose + "Data:  y   x\n" + "".join(f"   {2 * n}.5    {n}\n" for n in range(6))
    assert "-s data.skip_rows=41 -s data.header=false" in refusal(content)
    assert read(content, skip_rows=41, header=False, target="x1").x[:, 0].tolist() == list(range(6))


def test_a_name_with_brackets_is_no_pattern(save, read_path):
    save("x,y\n7,7\n8,9\n", "d1.csv")
    assert read_path(save("x,y\n" + BODY, "d[1].csv")).y.tolist() == Y


@pytest.mark.parametrize(("name", "told"), [("d.csv.zst", "Unpack"), ("d.parquet", "Parquet")])
def test_other_formats_are_refused_by_name(save, read_path, name, told):
    with pytest.raises(InputError, match=told):
        read_path(save("x,y\n" + BODY, name))


class TestManyBlocks:
    @pytest.fixture(autouse=True)
    def small_blocks(self, monkeypatch):
        monkeypatch.setattr(text, "BLOCK_SIZE", 500)

    def test_every_digit_survives(self, read):
        table = np.random.default_rng(0).normal(size=(600, 3))
        lines = [f'{a!r},"two\nlines {a}",{b!r},{c!r}\n' for a, b, c in table.tolist()]
        dataset = read("a,note,b,y\n" + "".join(lines))
        assert np.array_equal(np.column_stack([dataset.x, dataset.y]), table)
        assert dataset.x.flags.c_contiguous

    def test_a_late_cell_decides_its_whole_column(self, read):
        dataset = read("x;y\n" + "1.250;1\n2.500;2\n" * 300 + "NA;5\n1.000,5;3\n")
        assert dataset.x[[0, 1, -1], 0].tolist() == [1250, 2500, 1000.5]

    def test_a_late_point_among_decimal_commas_separates_thousands(self, read):
        dataset = read("day;x;y\n" + "1.2.2024;0,5;1\n2.2.2024;NA;2,25\n" * 300 + "3.2.2024;1.250;3\n")
        assert (dataset.x[[0, -1], 0].tolist(), dataset.reading.dropped_rows) == ([0.5, 1250], 300)
        assert "decimal commas in x, y" in dataset.reading.notes

    def test_any_number_of_comments_costs_no_row(self, read):
        assert len(read("x,y\n" + "1,1\n%note\n2,3\n" * 1500).y) == 3000

    def test_max_rows_reads_no_further_than_it_must(self, read):
        assert len(read("x,y\n" + "1,1\n2,3\n" * 1500 + '"never closed\n', max_rows=700).y) == 700

    def test_a_late_fault_has_its_physical_line(self, refusal):
        assert "line 902" in refusal("x,y\n" + "1,1\n\n2,2\n" * 300 + "oops,3\n")
