"""Seeded properties of the reader: known tables come back whole, and nothing but `InputError` escapes."""

import csv
import io
import random

import numpy as np
import pytest

from gdrun.data.dataset import Column
from gdrun.data.options import Choice, Layout
from gdrun.data.reader import read_new_rows
from gdrun.errors import InputError

NUMBERS = ["1", "2", "0", "-3.5", "7.25", "12", "1e308", "-200", "40"]
ODDITIES = [
    *[
        "",
        "",
        " ",
        "NA",
        "x",
        "y",
        "a",
        "a",
        "b",
        "id",
        "Total",
        "mean",
        "m",
        "1,5",
        "1,650",
        "$4",
        "5%",
        "(2)",
    ],
    *[
        "inf",
        "2024-01-05",
        "1/2/2020",
        "2021",
        "Source: a survey",
        "A/5 21",
        "é",
        "\ufeff",
        "\0",
        '"',
        '"a,b"',
        '"1\n2"',
        "#",
        "# x",
        "sep=",
        "\r",
        "*",
        "١",
        "x^",
    ],
]
KEYS = {
    "header": [True, False],
    "skip_rows": [1, 3],
    "decimal": [",", "."],
    "target": ["x", "y", "x1"],
    "features": [["x"], ["x1"], ["a", "x"], []],
    "missing": [[-200], ["a", "1"]],
    "classes": [True, None],
    "labels": [["x"], ["a"], ["x1"]],
    "names": [["x", "y"], ["a", "x", "y"]],
    "max_rows": [1, 3],
    "dates": ["dmy"],
    "fill": ["median"],
    "keeps_constants": [True],
}


def _any_content(rng):
    width, oddness = rng.randint(1, 4), rng.choice([0.05, 0.3, 0.9])
    rows = [rng.sample(["x", "y", "a", "id", ""], width)] * (rng.random() < 0.7)
    for _ in range(rng.randint(0, 7)):
        count = width if rng.random() < 0.93 else rng.randint(0, 5)
        rows.append([rng.choice(ODDITIES if rng.random() < oddness else NUMBERS) for _ in range(count)])
    if rng.random() < 0.1:
        return [[float(cell) if cell in NUMBERS else cell.strip("#") for cell in row] for row in rows]
    return "\n".join(map(rng.choice([",", ";", "\t", " ", "  ", "|"]).join, rows))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(4))
def test_any_content_gives_finite_rows_or_an_input_error(read, save, seed):
    rng, accepted = random.Random(seed), 0
    for _ in range(60):
        content = _any_content(rng)
        keys = {key: rng.choice(values) for key, values in KEYS.items() if rng.random() < 0.1}
        columns = (Column("x"), Column("a", ("a", "b")))
        try:
            dataset = read(content, **keys)
            assert np.isfinite(dataset.x).all() and np.isfinite(dataset.y).all()
            assert dataset.x.shape == (len(dataset.y), len(dataset.features))
            columns, accepted = dataset.columns, accepted + 1
        except InputError:
            pass
        try:
            assert read_new_rows(save(content), columns, Layout(), Choice()).ndim == 2
        except InputError:
            continue
    assert accepted > 0


@pytest.mark.parametrize("seed", range(4))
def test_a_table_comes_back_however_it_was_saved(read, seed):
    rng = random.Random(seed)
    for _ in range(25):
        height, width = rng.randint(4, 12), rng.randint(2, 5)
        table = [[rng.randint(-99999, 999999) / 100 for _ in range(width)] for _ in range(height)]
        separator, decimal = rng.choice(",;\t|"), rng.choice(".,")
        style = rng.choice(["{:.2f}", "{:,.2f}", "{:.2f} kg", "{:.8e}", "€{:,.2f}"])
        marks = str.maketrans(".,", decimal + ("," if decimal == "." else "."))
        rows = [[style.format(value).translate(marks) for value in row] for row in table]
        names = [f"column name {at}" for at in range(width)]
        if rng.random() < 0.5:
            rows = [[f"Shop {at}, east", *row] for at, row in enumerate(rows)]
            names = ["shop", *names]
        rows.insert(rng.randrange(height), [])
        if rng.random() < 0.7:
            rows = [names, *[["kg"] * len(names)] * (rng.random() < 0.3), *rows]
        rows = [["Survey of 2024"], []] * (rng.random() < 0.3) + rows
        content = io.StringIO()
        csv.writer(
            content, delimiter=separator, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        ).writerows(rows)
        dataset = read(content.getvalue())
        assert np.column_stack([dataset.x, dataset.y]).tolist() == table, content.getvalue()
