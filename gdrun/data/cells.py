"""What the text of one cell can be: a number, a mark for missing, a date, a unit, a name or a label.

The patterns here run in both `re` and polars, so they keep to the syntax that the two share.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

from gdrun.spelling import fold

MISSING_MARKS = frozenset(
    {"", "na", "nan", "-nan", "n/a", "<na>", "null", "?", ".."}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!"}
    | {"#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#¡valor!", "#¡div/0!", "#н/д", "#дел/0!"}
)
MINUS_SIGNS = "−–"
# Before a header, unless it is a word of the first name.
COMMENT_SIGN = re.compile("^[#%] +(?!of )")


def _digits(decimal: str, whole: str) -> str:
    return rf"(?:(?:{whole}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eEdD][-+]?[0-9]+)?"


# Decimal mark -> an unsigned number written with it. Groups of two are the Indian way: 12,34,567.
DIGITS = {
    ".": _digits(".", r"[1-9][0-9]{0,2}(?:[, '’][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"),
    ",": _digits(",", r"[1-9][0-9]{0,2}(?:[. '’][0-9]{3})+"),
}
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₽₩₺₪฿₫]|USD|EUR|GBP|CHF|CNY|RMB|JPY|INR|Rs\.?|kr\.?)"
# One byte is too little to tell an encoding by, so a £ or ° may have been decoded as any of these.
STRAY_SIGN = "[\x80-\x9f¡-¦¬-°²-º¿-\u1fff‚\u2500-\u303f\ue000-\ufffd]"
_UNIT_SIGN = rf"[^\W\d_]|[%‰$€₹₽₩₺₪₫]|{STRAY_SIGN}"
_UNIT_AFTER = rf"(?:{_UNIT_SIGN})(?:{_UNIT_SIGN}|[/.~]| [\u0300-\u036f]){{0,11}}[23]?"
# A number with all that may stand around it: "-$1,200.50", "(3.5)", "12 kg", "7-".
DRESSED_NUMBER = (
    rf"^(?P<before>[-+(]? ?(?P<currency>{CURRENCY}|â‚¬|Â?{STRAY_SIGN})? ?[-+(]?)"
    rf"(?P<digits>{DIGITS['.']}|{DIGITS[',']})"
    rf"(?P<after>[-)]? ?(?P<unit>{_UNIT_AFTER})?\)?)$"
)

MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
DATE = (
    rf"(?i)^{WEEKDAY}"
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T,].*)?|\d{1,2}:\d\d.*"
    r"|(?:19|20)\d\d(?:[-/]\d\d|[-/ ]?q[1-4])|\d\d?/(?:19|20)\d\d"
    rf"|\d{{4}}[年년] ?\d.*|\d{{1,2}}(?:[-. ]+{MONTH}(?:[-., ]+\d.*)?|{MONTH}\d\d.*)"
    rf"|{MONTH}[-. ]+\d.*)$"
)

_UNIT = (
    r"(?:[kMGcmμunhd]?(?:m|g|s|l|L|N|J|W|Wh|V|A|Ah|Hz|Pa|bar|mol|Ω|cal|eV|rad|K)|[kKMG]B|°[CF]?|deg ?[CF]?"
    rf"|[-%‰/1]|{CURRENCY}|(?i:h|hrs?|min|sec|t|yrs?|ft|in|mi|lbs?|oz|mph|mpg|rpm|hp|psi|pp[mb]|db|ha|pcs"
    r"|sq ?ft|sqm|mmhg|bpm|pct|percent|(?:unit|year|month|week|day|hour|minute|second|degree|dollar|euro"
    r"|count|point|inche?|pound|ton|tonne|(?:kilo|milli|centi)?(?:meter|metre|gram|volt|watt|pascal|litre|liter"
    r"|joule|newton|amp|ampere|ohm)|mile)s?|kg|km|cm|mm|usd|eur|celsius|fahrenheit|kelvin|feet)"
    r"|[万亿千]?(?:元|人|吨|米)|平方米|公斤|千克|厘米|公里|岁|年|天|秒|个)"
)
_IS_UNIT = re.compile(rf"[(\[].*[)\]]|(?:1[,.]?000 )?{_UNIT}\^?-?[123]?(?:[/·* ]{_UNIT}\^?-?[123]?)*")
_IS_NUMBER = re.compile(DRESSED_NUMBER)
_IS_DATE = re.compile(DATE)
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u200b\u200e\u200f\ufeff]")


# The top rows are looked at many times, for each separator and each guess at the header.
@lru_cache(maxsize=2**14)
def is_number(cell: str) -> bool:
    if cell.isascii():
        return _IS_NUMBER.match(cell) is not None
    is_name = len(cell) == 2 and cell[0].isalpha()  # such as β1
    return not is_name and _IS_NUMBER.match(_plain(cell)) is not None


def is_date(cell: str) -> bool:
    return _IS_DATE.match(cell) is not None


@lru_cache(maxsize=2**14)
def is_missing(cell: str) -> bool:
    return fold(cell) in MISSING_MARKS


def is_unit(cell: str) -> bool:
    return _IS_UNIT.fullmatch(_plain(cell)) is not None


def tidy(text: str) -> str:
    """A name or label as it is shown: composed, trimmed, and on one line."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def label_key(label: str) -> str:
    """The form in which two spellings of one label are equal."""
    return re.sub(r"(?<=\w)\.$|(?<=\d)\.0$", "", fold(tidy(label)))


def label_finder(labels: Sequence[str]) -> Callable[[str], int]:
    """Gives a cell's position: of the label as typed, else of the only one like it, else -1."""
    typed, alike = {label: at for at, label in enumerate(labels)}, dict[str, int]()
    for at, key in enumerate(map(label_key, labels)):
        alike[key] = -1 if key in alike else at
    return lambda cell: typed.get(tidy(cell), alike.get(label_key(cell), -1))


def _plain(cell: str) -> str:
    return re.sub(f"[{MINUS_SIGNS}]", "-", unicodedata.normalize("NFKC", cell))
