"""Tells what kind of file something is. The content decides, since endings are often wrong or absent."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Literal

from gdrun.data.decoding import detect_encoding

Archive = Literal["gzip", "bzip2", "xz", "zip"]
Format = Literal[
    Archive, "workbook", "parquet", "npy", "npz", "mat", "json", "arff", "libsvm", "markup", "text"
]

UNREAD_SUFFIXES = frozenset(
    {".zst", ".7z", ".rar", ".tar", ".tgz", ".pkl", ".pickle", ".feather", ".arrow", ".h5", ".hdf5"}
    | {".sav", ".dta", ".rds", ".rdata", ".sqlite", ".numbers", ".pdf"}
)
# Where the content shows no format, these endings still say which complaint is the helpful one.
_BY_SUFFIX: dict[str, Format] = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), "libsvm"),
    **{".parquet": "parquet", ".mat": "mat", ".arff": "arff"},
}
DATA_SUFFIXES = frozenset(
    {".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", ".prn", ".pq", ".npy", ".npz"}
    | {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".gz", ".bz2", ".xz", ".zip"}
    | UNREAD_SUFFIXES
    | _BY_SUFFIX.keys() - {".json"}
)
_SIGNATURES: dict[bytes, Format] = {
    b"\x1f\x8b": "gzip",
    b"BZh[1-9](1AY|\x17rE)": "bzip2",
    b"\xfd7zXZ": "xz",
    b"PK(\x03\x04|\x05\x06)": "zip",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"\x93NUMPY": "npy",
    rb"MATLAB \d\.\d MAT": "mat",
}
_HEAD_BYTES = 2**16
_JSON_TABLE = re.compile(r'\s*(\[\s*(\{\s*"|\[)|\{\s*".*\}\s*\n\s*\{)')
_CONFIG_KEY = re.compile(r'(?i)"(data|function)(\.|"\s*:\s*[^\s\[])')


def format_of(path: Path) -> Format:
    with path.open("rb") as stream:
        raw = stream.read(_HEAD_BYTES)
    signed = next((name for signature, name in _SIGNATURES.items() if re.match(signature, raw)), None)
    if signed:
        return _zip_format(path) if signed == "zip" else signed
    text = _roughly_decoded(raw)
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] not in "#%"]
    if _JSON_TABLE.match(text):
        return "json"
    if re.match(r"(?i)\s*<(!doctype|html|table|\?xml)\b", text):
        return "markup"
    if lines and lines[0].lower().startswith("@relation"):
        return "arff"
    return "libsvm" if _is_libsvm(lines[:20]) else _BY_SUFFIX.get(path.suffix.lower(), "text")


def is_data_file(path: Path) -> bool:
    """Whether a file that is given in place of a config holds data. JSON may be either."""
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml") or suffix in DATA_SUFFIXES or not path.is_file():
        return suffix in DATA_SUFFIXES
    with suppress(OSError), path.open("rb") as stream:
        if suffix != ".json":
            return format_of(path) != "text"
        text = _roughly_decoded(stream.read(2**24))
        return bool(_JSON_TABLE.match(text)) or not _CONFIG_KEY.search(text)
    return False


def _roughly_decoded(raw: bytes) -> str:
    """Only ASCII matters here, so the encoding does only where it has other codes for that."""
    encoding = b"\0" in raw and detect_encoding([raw])
    return raw.decode(encoding or "utf-8", errors="replace").removeprefix("\ufeff")


def _zip_format(path: Path) -> Format:
    """Workbooks and NumPy's archives are zip files too."""
    with suppress(zipfile.BadZipFile, ValueError, NotImplementedError), zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        if {"[Content_Types].xml", "mimetype"} & set(members):
            return "workbook"
        if path.suffix.lower() != ".zip" and all(name.endswith(".npy") for name in members):
            return "npz"
    return "zip"


def _is_libsvm(lines: list[str]) -> bool:
    """A number, then mostly index:value. With a leading zero, or alone in each row, 8:30 is a time of day."""
    if len(lines) > 2 and all(re.fullmatch(r"\S+\s+\d\d?:[0-5]\d", line) for line in lines):
        return False
    words = [word for line in lines for word in line.partition("#")[0].split()[1:50]]
    pairs = sum(re.fullmatch(r"(?i)(0|[1-9]\d*|qid):[^:]*", word) is not None for word in words)
    return 2 * pairs > len(words) and re.match(r"[-+]?[\d.,]+([eE][-+]?\d+)?(\s|$)", lines[0]) is not None
