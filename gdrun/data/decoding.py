"""Tells the encoding of a text."""

from collections.abc import Iterable

lazy import chardet

_SAMPLE_BYTES = 200_000


def detect_encoding(blocks: Iterable[bytes]) -> str | None:
    """For a text given in blocks of whole lines. None if it is in no common encoding."""
    # Rows of digits drown the few letters that tell encodings apart, so chardet sees only those lines.
    sample = bytearray()
    for block in blocks:
        if not _is_plain(block):
            sample += b"".join(line for line in block.splitlines(keepends=True) if not _is_plain(line))
        if len(sample) > _SAMPLE_BYTES:
            break
    if not sample:
        return "utf-8"
    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, prefer_superset=True, compat_names=False)["encoding"]


def _is_plain(raw: bytes) -> bool:
    return raw.isascii() and b"\0" not in raw
