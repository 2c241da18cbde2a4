"""Spells constants for Polars, each in the type that is wanted of it."""

import math
import re
from datetime import UTC, datetime
from unicodedata import normalize

import numpy as np
from sqlglot import Dialect, exp

from daskeval.expressions.parsing import Node
from daskeval.expressions.types import ValueType

_MONTH_LENGTH = len("2027-01")
_KEYWORDS = set(" ".join(Dialect.get_or_raise("duckdb").tokenizer_class.KEYWORDS).split())
_ADVICE = {
    ValueType.TIME: " Write a date like 2027-01-31, and a span like INTERVAL '1 day'.",
    ValueType.INTERVAL: " Write one like INTERVAL '1 day'.",
}


def constant_text(node: Node) -> str | None:
    """Return a number or a quoted value as it was written, or None for any other node."""
    if isinstance(node, exp.Neg) and node.this.is_number and isinstance(node.this, exp.Literal):
        return "-" + node.this.name
    return node.name if isinstance(node, exp.Literal) else None


def is_whole(numeral: str) -> bool:
    return numeral.removeprefix("-").isdecimal() and -(2**63) <= int(numeral) < 2**64


def fits_32_bits(numeral: str) -> bool:
    """Tell whether a 32-bit float is spelt as this number, as one is for 0.7 and none is for 16777217."""
    with np.errstate(over="ignore"):
        return float(str(np.float32(numeral))) == float(numeral)


def spell_constant(text: str, wanted: ValueType) -> str:
    """Return the SQL for a constant. If it is not of this type, raise a ValueError that says so."""
    try:
        return _SPELLERS[wanted](text)
    except (ValueError, KeyError, OverflowError):
        raise ValueError(f"{text!r} is not {wanted}, which is needed here.{_ADVICE.get(wanted, '')}") from None


def quoted(text: str) -> str:
    escaped = normalize("NFC", text).replace("'", "''")
    return f"'{escaped}'"


def quoted_name(name: str) -> str:
    """Return a column's name, in double quotes unless it is a plain word that SQL has no use for."""
    if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.upper() not in _KEYWORDS:
        return name
    return '"' + name.replace('"', '""') + '"'


def _number(text: str) -> str:
    if is_whole(text):
        return str(int(text))
    if not math.isfinite(float(text)):
        raise ValueError
    return f"{float(text):.17e}"  # without an exponent, Polars would make it a decimal


def _time(text: str) -> str:
    time = datetime.fromisoformat(f"{text}-01" if len(text) == _MONTH_LENGTH else text)
    if time.tzinfo:
        time = time.astimezone(UTC).replace(tzinfo=None)
    return f"TIMESTAMP '{time.isoformat(' ', 'microseconds')}'"


def _boolean(text: str) -> str:
    return {"true": "TRUE", "1": "TRUE", "false": "FALSE", "0": "FALSE"}[text.lower()]


_SPELLERS = {ValueType.NUMBER: _number, ValueType.TEXT: quoted, ValueType.TIME: _time, ValueType.BOOLEAN: _boolean}
