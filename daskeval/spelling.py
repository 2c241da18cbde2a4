"""How values are spelt as classes and slices: which spellings are one value, which are missing, and their order.

A reader spells each value with `spell_value`, or with `spell_cell` if it has no type. That text names its slice. Its
class is `class_name` of that text, which also joins `true` with `1`.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np

# How R, pandas, Excel, Hive, C and databases write a value that is not there.
NULL_SPELLINGS = (
    *("", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaT", "\\N"),
    *("NaN", "nan", "NAN", "-NaN", "-nan", "NULL", "null", "Null", "None"),
)
_INFINITIES = ("inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity")
# An infinity is a number, but no more use as a label than a null is.
MISSING_SPELLINGS = frozenset(NULL_SPELLINGS + _INFINITIES)
EXCEL_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
DEFAULT_POSITIVE = "1"
BRACKETED = r"(?s)^(\[.*\]|\(.*\)|\{.*\}|set\(\))$"  # the pattern of a list, a tuple or a set
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"  # between thousands
DATABASE_NULL = "\\N"  # which, unlike NA, is nobody's name
# How PostgreSQL, R and people write true and false.
BOOLEAN_PAIRS = [("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("on", "off")]
TRUTHS = {word: word == pair[0] for pair in BOOLEAN_PAIRS for word in pair}

# Two of one set are a mixture even on their own, whereas `no` and `off`, or `N` and `0`, may be different values.
_SYNONYMS = [{"true", "t", "1"}, {"false", "f", "0"}, {"yes", "y"}, {"no", "n"}]
_LETTER_BOOLEANS = [{"t", "f"}, {"T", "F"}]  # PostgreSQL's and R's
_BOOLEAN_CLASSES = {"true": "1", "false": "0"}
_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_PRINTED_FLOAT = re.compile(r"[-+]?(0|[1-9]\d*)\.(0+|\d+[eE][-+]\d\d)", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?|[-+]?[1-9]\d{0,2}(\.\d{3})+,\d+", re.ASCII)
_THOUSANDS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+\.\d+", re.ASCII)
_THOUSANDS_SPACED = re.compile(rf"[-+]?[1-9]\d{{0,2}}([{SPACERS}]\d{{3}})+([.,]\d+)?", re.ASCII)
_MOST_DIGITS = 40  # of a whole number that is written out


def spell_value(value: Any) -> str | None:
    """Spell a typed value: numbers at their shortest, booleans in lower case, dates in ISO form."""
    if value is None or isinstance(value, str):
        return normalize("NFC", value) if value else None  # é has two encodings, which look the same
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        if value != value:
            return None
        return str(int(value)) if value.is_integer() and abs(float(value)) < 2**63 else str(value)
    if isinstance(value, Decimal):
        return str(int(value)) if value == int(value) else format(value, "f").rstrip("0")
    if isinstance(value, bytes):
        return spell_value(value.decode(errors="backslashreplace"))
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def spell_cell(cell: str | None, decimal_mark: str) -> str | None:
    """Spell a cell of a delimited file. `1.0` is 1 and `TRUE` is true, but `007` and `1.10` may be codes, and stay."""
    text = normalize("NFC", (cell or "").strip())
    if text == DATABASE_NULL:
        return None
    if not text[-1:].isdigit():
        return text.lower() if text.lower() in _BOOLEAN_CLASSES else text or None
    if text[0] == "\N{MINUS SIGN}":
        text = "-" + text[1:]
    if _THOUSANDS_SPACED.fullmatch(text) and not text.replace(" ", "").isdigit():  # 602 001 may be a postal code
        text = re.sub(f"[{SPACERS}]", "", text)
    if _THOUSANDS_COMMA.fullmatch(text):
        text = text.replace(",", "")
    elif decimal_mark == "," and _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(".", "").replace(",", ".")
    elif decimal_mark == "," and text.endswith(".000"):  # perhaps thousands
        return text
    return _as_integer(text) if _PRINTED_FLOAT.fullmatch(text) else text


def class_name(text: str) -> str:
    """Name the class that a text stands for. `1`, `+1`, `1.0` and `true` are one class. `007` and `7` are two."""
    if is_number(text):
        return _as_integer(text)
    return _BOOLEAN_CLASSES.get(text.lower()) or normalize("NFC", text)


def _as_integer(numeral: str) -> str:
    """Write a whole number in plain digits, and leave any other as it is."""
    number = Decimal(numeral)
    is_whole = number.adjusted() < _MOST_DIGITS and number == number.to_integral_value()
    return str(int(number)) if is_whole else numeral


def is_number(name: str) -> bool:
    """Tell whether a name is a number. With a leading zero, it is a code."""
    return _NUMBER.fullmatch(name) is not None


def is_fraction(name: str) -> bool:
    return is_number(name) and not float(name).is_integer()


def has_default_positive(names: Iterable[str]) -> bool:
    """Tell whether it goes without saying which of these classes is the positive one."""
    names = set(names)
    return names <= {"0", "1"} or names <= {"-1", "1"}


def spells_missing(values: Iterable[str | None]) -> set[str]:
    """Pick out `NA` and its like, if all the other values are numbers or booleans. Among text they are text."""
    present = {value for value in values if value is not None}
    spellings = present & MISSING_SPELLINGS
    others = present - spellings
    if not (spellings and others):
        return set()
    if others in _LETTER_BOOLEANS or all(is_number(class_name(value)) for value in others):
        return spellings
    return set()


def mixes_booleans(values: Iterable[str | None]) -> bool:
    """Tell whether these are only true and false, written in several ways that would count as different values."""
    pairs = [*BOOLEAN_PAIRS, ("1", "0")]
    words = [value.lower() for value in set(values) if value is not None and value not in MISSING_SPELLINGS]
    if not set().union(*pairs).issuperset(words):
        return False
    whole_pairs = [pair for pair in pairs if set(words).issuperset(pair)]
    return len(whole_pairs) > 1 or any(sum(map(words.count, synonyms)) > 1 for synonyms in _SYNONYMS)


def natural_order(name: str | None) -> tuple[int, float, str]:
    """Give a sort key that puts numbers in their order, then text, then the missing value."""
    if name is None:
        return 2, 0.0, ""
    return (0, float(name), name) if is_number(name) else (1, 0.0, name)


def sorted_classes(names: Iterable[str]) -> list[str]:
    return sorted(names, key=natural_order)
