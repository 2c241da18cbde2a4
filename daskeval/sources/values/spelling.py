"""The one way in which each value is written as a class or a slice."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np

from daskeval.sources.blocks import Notation

# As R, pandas, Excel, Hive and databases write a number that is not there.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A", "<NA>", "\\N", "NaT")

_WHOLE = re.compile(r"[-+]?(0|[1-9]\d*)\.(0+|\d+[eE][-+]\d\d)", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?|[-+]?[1-9]\d{0,2}(\.\d{3})+,\d+", re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+\.\d+", re.ASCII)


def spell_value(value: Any) -> str | None:
    """A typed value: numbers at their shortest, booleans in lower case, dates in ISO form."""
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


def spell_cell(cell: str | None, notation: Notation) -> str | None:
    """A cell of a delimited file. `1.0` is 1 and `TRUE` is true, but `007` and `1.10` may be codes, and stay."""
    text = normalize("NFC", (cell or "").strip())
    if not text[-1:].isdigit():
        return text.lower() if text in ("TRUE", "True", "FALSE", "False") else text or None
    if text[0] == "\N{MINUS SIGN}":
        text = "-" + text[1:]
    if "," in text:
        if _GROUPED.fullmatch(text):
            text = text.replace(",", "")
        elif notation.mark == "," and _DECIMAL_COMMA.fullmatch(text):
            text = text.replace(".", "").replace(",", ".")
    if "." in text and _WHOLE.fullmatch(text) and (number := Decimal(text)) == int(number):
        might_be_thousands = notation.mark == "," and text.endswith(".000") and "," not in (cell or "")
        return text if might_be_thousands else str(int(number))
    return text
