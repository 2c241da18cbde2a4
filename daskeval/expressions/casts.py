"""Spells CAST for Polars, which left alone guesses a date's format afresh in each block."""

from daskeval.expressions.literals import quoted
from daskeval.spelling import TRUTHS

_TIME_FORMATS = ("%Y-%m-%d", "%Y%m%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S%.f")
_ZONED_FORMAT = "%Y-%m-%d %H:%M:%S%.f%#z"
_SEPARATED_NUMBER = r"^[-+]?(\d+,\d+|\d{1,3}([., ]\d{3})+([.,]\d+)?)$"  # a null would lose it without a word


def cast_text(text: str, sql_type: str, is_strict: bool) -> str:
    """Return the SQL that reads a text as BIGINT, DOUBLE, BOOLEAN or TIMESTAMP. Unless strict, bad text gives null."""
    text = f"nullif(trim({text}), '')"
    attempts = _attempts(text, sql_type)
    value = f"coalesce({', '.join(attempts)})" if len(attempts) > 1 else attempts[0]
    is_refused = f"{value} IS NULL"
    if not is_strict:
        if sql_type not in ("BIGINT", "DOUBLE"):
            return value
        is_refused += f" AND regexp_like({text}, {quoted(_SEPARATED_NUMBER)})"
    unread = f"CASE WHEN {is_refused} THEN {text} END"
    check = f"strptime({unread}, '%Y-%m-%d')" if sql_type == "TIMESTAMP" else f"CAST({unread} AS BIGINT)"
    return f"CASE WHEN {check} IS NULL THEN {value} END"  # the check fails on any unread text, and shows it


def _attempts(text: str, sql_type: str) -> list[str]:
    """Return the ways to read a text, each of which gives null where it does not fit."""
    number = f"TRY_CAST({text} AS DOUBLE)"
    if sql_type == "DOUBLE":
        return [number]
    if sql_type == "BIGINT":
        return [f"TRY_CAST({text} AS BIGINT)", f"TRY_CAST({number} AS BIGINT)"]
    if sql_type == "BOOLEAN":
        words = " ".join(f"WHEN {quoted(word)} THEN {truth}" for word, truth in TRUTHS.items())
        return [f"CASE lower({text}) {words} END", f"{number} != 0"]
    spaced = f"replace({text}, 'T', ' ')"
    zoned = f"CAST(try_strptime({spaced}, '{_ZONED_FORMAT}') AS TIMESTAMP)"
    return [*(f"try_strptime({spaced}, '{form}')" for form in _TIME_FORMATS), zoned]
