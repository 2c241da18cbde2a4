"""Refuses ids that were stored as floats too large to keep all their digits."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.sources.values.buffers import filled, from_numpy, is_text, stored, text_parts
from daskeval.sources.values.faults import BadValue

_MINUS = ord("-")
_SIGNS_OF_FLOATS = (b".", b",", b"+")
_AFTER_FIRST_DIGIT = list(b".,eE")
_MARKS = list(b".,")
_EXACT_LIMIT = 2**53  # from here on, a float64 stands for several integers
_PRINTED_FLOAT = r"^-?(\d([.,]\d+[eE]\+?|[eE]\+)\d{2,3}|\d{16,}[.,]0)$"
_EXCEL_ROUNDED = re.compile(r"-?\d([.,]\d{1,5})?E\+1[1-9]")  # as Excel saves a number of twelve digits or more


def refuse_rounded_ids(array: pa.Array) -> None:
    """Check a plain array of any type."""
    if is_text(array.type):
        _refuse_rounded_texts(array)
    elif pa.types.is_floating(array.type):
        values = filled(stored(array), array, np.nan)
        exact_limit = 2.0 ** (np.finfo(values.dtype).nmant + 1)
        is_rounded = np.isfinite(values) & (np.abs(values) >= exact_limit)
        if is_rounded.any():
            raise _lost_digits(str(float(values[is_rounded.argmax()])))


def _refuse_rounded_texts(array: pa.Array) -> None:
    """Refuse an id like 1.5e+18, which was a float before it was written as text."""
    offsets, data = text_parts(array)
    written = data[offsets[0] : offsets[-1]].tobytes()
    if not any(sign in written for sign in _SIGNS_OF_FLOATS):
        return
    second = data[offsets[:-1] + 1 + (data[offsets[:-1]] == _MINUS)]
    last_but_one = data[offsets[1:] - 2]
    is_long = np.diff(offsets) > len(str(_EXACT_LIMIT))
    may_be_float = np.isin(second, _AFTER_FIRST_DIGIT) | (np.isin(last_but_one, _MARKS) & is_long)
    texts = array.filter(from_numpy(may_be_float))
    for text in texts.filter(pc.match_substring_regex(texts, _PRINTED_FLOAT)).cast(pa.string()).to_pylist():
        if abs(float(text.replace(",", "."))) >= _EXACT_LIMIT or _EXCEL_ROUNDED.fullmatch(text):
            raise _lost_digits(text)


def _lost_digits(text: str) -> BadValue:
    return BadValue(
        f"holds {text}, a float too large to keep all of an id's digits, so different ids may have become one. "
        "Export the ids again, as integers or as text.",
        text,
    )
