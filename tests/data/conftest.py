import datetime
from dataclasses import fields, replace

import pytest
import xlsxwriter

from gdrun.data.options import Choice, Layout
from gdrun.data.reader import read_file
from gdrun.errors import InputError


@pytest.fixture(scope="session")
def read_path():
    """Read a file with `data` keys, as a config gives them."""

    def read(path, **keys):
        layout = {field.name: keys.pop(field.name) for field in fields(Layout) if field.name in keys}
        keys = {key: tuple(value) if isinstance(value, list) else value for key, value in keys.items()}
        dataset = read_file(path, Layout(**layout), Choice(**keys))
        # So that all formats can be compared cell by cell.
        return replace(dataset, x=dataset.x.toarray()) if hasattr(dataset.x, "toarray") else dataset

    return read


@pytest.fixture
def save(tmp_path):
    """Write text or bytes as they are, and a list of rows or a mapping of sheets as a workbook."""

    def save(content, name="d.csv"):
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            return path
        path = tmp_path / "d.xlsx"
        with xlsxwriter.Workbook(path) as book:
            day = book.add_format({"num_format": "yyyy-mm-dd"})
            for title, rows in (content if isinstance(content, dict) else {"Data": content}).items():
                sheet = book.add_worksheet(title)
                for at, row in enumerate(rows):
                    for column, cell in enumerate(row):
                        if str(cell).startswith("#"):
                            sheet.write_formula(at, column, "=1/0", None, cell)
                        else:
                            sheet.write(at, column, cell, day if isinstance(cell, datetime.date) else None)
        return path

    return save


@pytest.fixture
def read(save, read_path):
    """Read some content, and check on the way that the keys it settles give the same again."""

    def read(content, **keys):
        path = save(content)
        dataset = read_path(path, **keys)
        replay = read_path(path, **(keys | dataset.reading.settled))
        assert (replay.x.tobytes(), replay.y.tobytes()) == (dataset.x.tobytes(), dataset.y.tobytes())
        assert (replay.columns, replay.classes) == (dataset.columns, dataset.classes)
        assert set(replay.reading.ignored) == set(dataset.reading.ignored)
        assert not any("No target" in warning for warning in replay.reading.warnings)
        return dataset

    return read


@pytest.fixture
def refusal(save, read_path):
    """The message with which some content is refused."""

    def refusal(content, **keys):
        with pytest.raises(InputError) as caught:
            read_path(save(content), **keys)
        return str(caught.value)

    return refusal
