"""LIBSVM text, with lines such as `+1 3:0.5 17:1`, to a sparse matrix."""

import numpy as np
import polars as pl
lazy from scipy.sparse import csr_array

from gdrun.data.dataset import Reading
from gdrun.data.files.file import File
from gdrun.data.options import Layout
from gdrun.data.rows import index_type
from gdrun.data.sparse import SparseTable
from gdrun.data.table import Table
from gdrun.errors import InputError

_BLOCK_SIZE = 2**21
_LARGEST_INDEX = 2**31 - 2


def read_libsvm(file: File, layout: Layout) -> SparseTable:
    x, y, first = parse_libsvm(file, layout)
    reading = Reading(["LIBSVM format" + ", counting features from 0" * (first == 0)])
    return SparseTable(x, Table(file.name, ["y"], [y], reading=reading), first)


def parse_libsvm(file: File, layout: Layout) -> tuple[csr_array, pl.Series, int]:
    """The features, the labels, and the index of the first column: 1, or 0 if the file uses that."""
    if layout.max_rows is None:
        file.require_memory(4 * file.size)
    blocks, line, height = [], 1, 0
    with file.opened(layout.encoding or file.encoding()) as stream:
        while height != layout.max_rows and (lines := stream.readlines(_BLOCK_SIZE)):
            rows = _rows(lines, line)
            rows = rows if layout.max_rows is None else rows.head(layout.max_rows - height)
            blocks.append(_parsed(rows, file))
            line, height = line + len(lines), height + rows.height
    if not height:
        raise InputError(f"{file} is empty. It needs rows of data.")
    rows, cells = (pl.concat(frames) for frames in zip(*blocks, strict=True))
    indices = cells["index"].to_numpy()
    first = int(indices.min(initial=1))
    starts = np.concatenate([[0], rows["count"].to_numpy().cumsum(dtype=np.int64)])
    starts = starts.astype(index_type(len(indices)))
    shape = height, int(indices.max(initial=0)) + 1 - first
    x = csr_array((cells["value"].to_numpy(writable=True), indices - first, starts), shape=shape)
    x.sort_indices()
    if not x.has_canonical_format:
        row = next(
            row for row in range(height) if not np.diff(x.indices[starts[row] : starts[row + 1]]).all()
        )
        raise InputError(f"{file}, line {rows['line'][row]}: an index comes twice. Keep one of its values.")
    return x, rows["label"], first


def _rows(lines: list[str], first_line: int) -> pl.DataFrame:
    """The line and the words of each row. Comments, and the query ids of ranking data, are no features."""
    text = pl.col("text").str.replace_all(r"#.*|\ufeff|\s(?i:qid):\S*", "")
    frame = pl.DataFrame({"text": lines}).with_row_index("line", first_line)
    return frame.select("line", words=text.str.extract_all(r"\S+")).filter(pl.col("words").list.len() > 0)


def _parsed(rows: pl.DataFrame, file: File) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each row's label and count of cells; and each cell's index and value."""
    words, word = pl.col("words"), pl.col("word")
    labels = rows.select("line", word=words.list.first(), count=words.list.len() - 1)
    labels = labels.with_columns(label=word.cast(pl.Float64, strict=False))
    pair = word.str.splitn(":", 2).struct
    cells = rows.filter(words.list.len() > 1).select("line", word=words.list.slice(1)).explode("word")
    cells = cells.with_columns(
        index=pair[0].cast(pl.Int32, strict=False), value=pair[1].cast(pl.Float64, strict=False)
    )
    is_cell = pl.col("index").is_between(0, _LARGEST_INDEX) & pl.col("value").is_finite()
    for frame, is_sound, expected in (
        (labels, pl.col("label").is_finite(), "a number, which a LIBSVM line starts with"),
        (cells, is_cell, "index:value, such as 3:0.5, as LIBSVM needs"),
    ):
        if (bad := frame.filter(~is_sound.fill_null(False))).height:
            raise InputError(
                f"{file}, line {bad['line'][0]}: {bad['word'][0][:60]!r} is not {expected}. Correct it."
            )
    return labels.drop("word"), cells.select("index", "value")
