"""Makes the user's names fit to draw: one line, not too long, and in letters that some font has."""

from functools import cache

from matplotlib import font_manager
from rich.cells import cell_len

# What Linux, macOS and Windows ship for Chinese, Japanese and Korean.
_CJK_FAMILIES = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Source Han Sans SC",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
    "Hiragino Sans GB",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
)


@cache
def families() -> tuple[str, ...]:
    """Matplotlib's own font, then the installed ones that it falls back on."""
    installed = set(font_manager.get_font_names())
    return ("DejaVu Sans", *(family for family in _CJK_FAMILIES if family in installed))


@cache
def _letters(family: str) -> frozenset[int]:
    file = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return frozenset(font_manager.get_font(file).get_charmap())


def can_draw(text: str) -> bool:
    rare = {ord(letter) for letter in one_line(text) if not letter.isascii()}
    return all(any(code in _letters(family) for family in families()) for code in rare)


def one_line(text: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def shorten(text: str, most: int) -> str:
    """Cut from the middle, since names that start alike differ at the end."""
    text = one_line(text)
    if cell_len(text) <= most:
        return text
    half = max(1, (most - 1) * len(text) // cell_len(text) // 2)
    return f"{text[:half]}…{text[-half:]}"


def legible(text: str, stand_in: str, most: int = 36) -> str:
    return shorten(text, most) if can_draw(text) else stand_in
