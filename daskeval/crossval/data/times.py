"""Puts times in order with all their digits. The readers keep a float's worth of a number, or a date's microseconds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.sources.values.buffers import is_text, plain, stored

_EXACT = pa.decimal128(37, 9)
_NUMBER = r"^[-+]?\d{1,27}(\.\d{0,9})?$"
_LONG_INTEGER = r"^-?\d{16,}$"
_NANOSECONDS = r":\d\d[.,]\d{6}(?P<digits>\d{1,3})"
_LARGEST_EXACT_FLOAT = 2**53


def are_long_numbers(sample: pa.Array) -> bool:
    """Tell whether these are texts only because a float would not hold their digits."""
    return is_text(sample.type) and bool(pc.any(pc.match_substring_regex(sample, _LONG_INTEGER)).as_py())


def remainders(read: np.ndarray, given: pa.Array) -> np.ndarray:
    """Return what each time lost when `given` was read as numbers or as dates."""
    given = plain(given)
    lost = np.zeros(len(read))
    if pa.types.is_timestamp(given.type) and given.type.unit == "ns":
        lost[:] = stored(given, np.int64) % 1000
    elif read.dtype.kind != "f":
        if is_text(given.type):
            digits = pc.struct_field(pc.extract_regex(given.cast(pa.string()), _NANOSECONDS), "digits")
            lost[:] = pc.utf8_rpad(digits.fill_null(""), 3, "0").cast(pa.int64())
    elif _may_be_rounded(read, given.type):
        texts = pc.utf8_trim_whitespace(given.cast(pa.string()))
        rows = np.flatnonzero(pc.match_substring_regex(texts, _NUMBER).fill_null(False))
        lost[rows] = pc.subtract(texts.take(rows).cast(_EXACT), pa.array(read[rows]).cast(_EXACT)).cast(pa.float64())
    return lost


def _may_be_rounded(read: np.ndarray, given_type: pa.DataType) -> bool:
    if pa.types.is_floating(given_type):
        return False
    return pa.types.is_decimal(given_type) or bool((abs(read) >= _LARGEST_EXACT_FLOAT).any())


def time_ranks(read: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """Return each row's rank among the distinct times."""
    order = np.lexsort((lost, read))
    read = read[order]
    lost = lost[order]
    ranks = np.zeros(len(order), np.int64)
    ranks[order[1:]] = np.cumsum((read[1:] != read[:-1]) | (lost[1:] != lost[:-1]))
    return ranks
