"""The words that label rows of totals and averages, and a quick search of raw text for cells that may hold one."""

import numpy as np
import pyarrow as pa

from daskeval.compiled import inline, kernel, pooled
from daskeval.compiled.instructions import item
from daskeval.sources.formats.scanning import PaddedBytes, gather, is_line_end

# These patterns serve both Python and Arrow.
_GAP = r"[ -/:-@\[-`{-~：]"
_TOTAL = (
    r"(?:grand |sub[- ]?|sous-)?tota(?:ls?|le|al|ux)(?: général| general| geral)?|sum(?:me|ma|a)?|somme|gesamt[a-z]*"
    r"|zwischensumme|insgesamt|итого|всего|[合总總総小][计計]|합계|Σ"
)
_MEAN = r"average|avg|mean|overall|mittelwert|moyenne|平均值?"
IS_TOTAL = rf"(?i)^{_GAP}*(?:{_TOTAL}){_GAP}*(?:\(.*\){_GAP}*)?$"
SAYS_TOTAL = rf"(?i)^(?:.*{_GAP})?(?:{_TOTAL})(?:{_GAP}.*)?$"
SAYS_MEAN = rf"(?i)^(?:.*{_GAP})?(?:{_MEAN})(?:{_GAP}.*)?$"
IS_SUMMARY = (
    rf"(?i)^{_GAP}*(?:grand )?(?:{_TOTAL}|{_MEAN}|median|all|count|min|max|std)(?:{_GAP}.*)?$|^.* total{_GAP}*$"
)

_LOWER_CASE = 0x20  # the bit that makes a Latin letter small
# A stem is three bytes of a word. A pattern would take longer to search a file than the parser takes to read it.
_STEM_BYTES = "ota sum omm amt era mea 计 計 계 均".replace(" ", "").encode() + "го".encode()[1:]
_STEMS = np.frombuffer(_STEM_BYTES, np.uint8).reshape(-1, 3) | _LOWER_CASE
_FIRST_NON_ASCII = 0x80
_STRETCH = 1024  # bytes that are tested at once, on vectors
_LONGEST_LABEL = 64


@inline
def _is_stem(data: np.ndarray, at: int, first: int, second: int, third: int) -> bool:
    return (
        (np.uint8(item(data, at) | _LOWER_CASE) == first)
        & (np.uint8(item(data, at + 1) | _LOWER_CASE) == second)
        & (np.uint8(item(data, at + 2) | _LOWER_CASE) == third)
    )


@inline
def _cell_edge(data: np.ndarray, at: int, limit: int, step: int, separator: int) -> int:
    """Walk to the byte that bounds a cell, but no further than `limit`."""
    while at != limit and item(data, at) != separator and not is_line_end(item(data, at)):
        at += step
    return at


@kernel
def _find(data: np.ndarray, size: int, separator: int, starts: np.ndarray, lengths: np.ndarray) -> int:
    """List the short cells that hold a stem, as far as there is room, and count them."""
    count = 0
    for first_byte in range(0, size, _STRETCH):
        stop = min(first_byte + _STRETCH, size)
        highest = np.uint8(0)
        for at in range(first_byte, stop):
            highest |= np.uint8(item(data, at))
        for first, second, third in _STEMS:
            if first >= _FIRST_NON_ASCII > highest:
                continue
            is_there = False
            for at in range(first_byte, stop):
                is_there |= _is_stem(data, at, first, second, third)
            if not is_there:
                continue
            for at in range(first_byte, stop):
                if _is_stem(data, at, first, second, third) and count < len(starts):
                    starts[count] = _cell_edge(data, at, max(at - _LONGEST_LABEL, -1), -1, separator) + 1
                    lengths[count] = _cell_edge(data, at, at + _LONGEST_LABEL, 1, separator) - starts[count]
                    count += lengths[count] < _LONGEST_LABEL
    return count


def possible_labels(rows: PaddedBytes, separator: str) -> tuple[np.ndarray, pa.Array]:
    """Return the offsets and the text of the cells that may hold one of the words, in no order."""
    size = len(rows.data)
    starts, lengths = pooled((2, size // _STEMS.shape[1] + 1), np.int32)
    count = _find(rows.padded, size, ord(separator), starts, lengths)
    return starts[:count], gather(rows, starts[:count], lengths[:count])
