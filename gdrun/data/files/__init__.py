"""From a file of any format to a `Table`: where the table begins and ends, and what its cells hold."""

from pathlib import Path

from gdrun.data.files.archives import ARCHIVES, unpacked
from gdrun.data.files.arff import read_arff
from gdrun.data.files.binary import read_npy, read_parquet
from gdrun.data.files.file import File
from gdrun.data.files.libsvm import read_libsvm
from gdrun.data.files.records import read_json
from gdrun.data.files.text import read_text
from gdrun.data.files.variables import read_variables
from gdrun.data.formats import UNREAD_SUFFIXES, Format, format_of
from gdrun.data.options import Choice, Layout, setting
from gdrun.data.sparse import SparseTable
from gdrun.data.table import Table
from gdrun.errors import InputError
lazy from gdrun.data.files.workbook import read_workbook

# The keys that apply to some formats only.
_FORMATS_OF = {
    "separator": ("text",),
    "encoding": ("text", "json", "arff", "libsvm"),
    "skip_rows": ("text", "workbook"),
    "header": ("text", "workbook"),
    "sheet": ("workbook",),
}


def read(path: Path, layout: Layout, choice: Choice) -> tuple[Table | SparseTable, Choice]:
    """The table, and the choice in terms of its columns, where it named a file's variables."""
    try:
        if not path.is_file():
            raise InputError(f"{path} is not a file. Check the path of the data.")
        with unpacked(File(path, str(path))) as file:
            form = _format(file, layout)
            if form in ("mat", "npz"):
                table, choice = read_variables(file, form, choice)
            else:
                table = _table(file, form, layout, choice)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    return table.head(layout.max_rows), choice


def _format(file: File, layout: Layout) -> Format:
    form = format_of(file.path)
    unread = f"{file.path.suffix} files" * (file.path.suffix.lower() in UNREAD_SUFFIXES)
    unread = "an archive in an archive" if form in ARCHIVES else "HTML or XML" if form == "markup" else unread
    if unread:
        raise InputError(
            f"{file}: gdrun does not read {unread}. Unpack or open it, and save the table as CSV or Parquet."
        )
    # Rows such as "5 12:30" resemble LIBSVM, so naming their separator makes them a table.
    form = "text" if form == "libsvm" and layout.separator else form
    if idle := [
        key for key, forms in _FORMATS_OF.items() if getattr(layout, key) is not None and form not in forms
    ]:
        raise InputError(
            f"data.{idle[0]} does not apply to {file}. "
            f"Remove it, or add {' '.join(setting(key, None) for key in idle)}."
        )
    return form


def _table(file: File, form: Format, layout: Layout, choice: Choice) -> Table | SparseTable:
    match form:
        case "workbook":
            return read_workbook(file, layout, choice)
        case "parquet":
            return read_parquet(file, layout)
        case "npy":
            return read_npy(file, layout)
        case "json":
            return read_json(file, layout)
        case "arff":
            return read_arff(file, layout)
        case "libsvm":
            return read_libsvm(file, layout)
    return read_text(file, layout, choice)
