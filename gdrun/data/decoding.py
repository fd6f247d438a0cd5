"""Bytes to text."""

from collections.abc import Iterable

from gdrun.errors import InputError

_SAMPLE_BYTES = 200_000


def decode(raw: bytes, encoding: str | None = None) -> str:
    """The text in `raw`, without a byte-order mark."""
    encoding = encoding or detect_encoding([raw])
    try:
        return raw.decode(encoding).removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise InputError(f"It cannot be read as {encoding}: {error}. Save it as UTF-8.") from None


def detect_encoding(blocks: Iterable[bytes]) -> str:
    """The encoding of a text, given in blocks of whole lines."""
    # Rows of digits drown the few letters that tell encodings apart, so chardet sees only those lines.
    sample = bytearray()
    for block in blocks:
        if not _is_plain(block):
            sample += b"".join(line for line in block.splitlines(keepends=True) if not _is_plain(line))
        if len(sample) > _SAMPLE_BYTES:
            break
    if not sample:
        return "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(sample, encoding_era=era, prefer_superset=True, compat_names=False)["encoding"]
    if encoding is None:
        raise InputError("It does not hold text in any common encoding. Save it as UTF-8.")
    return encoding


def _is_plain(raw: bytes) -> bool:
    return raw.isascii() and b"\0" not in raw
