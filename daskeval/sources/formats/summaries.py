"""Rows that people add to a table and that are not data: units under the header, and totals."""

import math
import re
from collections.abc import Sequence

from daskeval.spelling import NULL_SPELLINGS as MISSING

Row = Sequence[str]

_TOTAL = (
    r"(?:grand |sub[- ]?|sous-)?tota(?:ls?|le|al|ux)(?: général| general| geral)?|sum(?:me|ma|a)?|somme|gesamt\w*"
    r"|insgesamt|итого|всего|合计|合計|总计|總計|総計|小计|小計|합계|Σ"
)
_MEAN = r"average|avg|mean|overall|mittelwert|moyenne|平均值?"
_OTHER = rf"{_MEAN}|median|all|count|min|max|std"
# Few files need these four, so they are compiled on first use.
_SAYS_TOTAL, _IS_MEAN = (rf"(?i)(?<!\w)(?:{words})(?!\w)" for words in (_TOTAL, _MEAN))
_IS_TOTAL = rf"(?i)\W*(?:{_TOTAL})\W*(?:\(.*\))?"
_IS_SUMMARY = rf"(?i)\W*(?:{_TOTAL}|{_OTHER})(?:\W.*)?|.* total\W*"
_MENTION = re.compile(rf"(?<!\w)(?:{_TOTAL}|{_OTHER})(?!\w)", re.IGNORECASE)
_IS_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[$€£]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)? ?%?|(?i:[-+]?inf\w*|true|false)")
_IS_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_FEWEST = 2  # rows that show what a column holds
_MANY = 8


def mentions_summary(text: str) -> bool:
    """A quick test that spares most files the others."""
    return _MENTION.search(text) is not None


def stands_out(row: Row, above: Sequence[Row], mark: str) -> bool:
    """A quick test of a last row: it has a gap, a word among numbers, or a number as large as those above together."""
    for column, cell in enumerate(row):
        total = _value(cell, mark)
        if total is None:
            if (not cell and all(each[column] for each in above)) or (_is_word(cell) and _holds_numbers(above, column)):
                return True
        elif total % 1 and abs(total) >= sum(abs(_value(each[column], mark) or 0) for each in above):
            return True
    return False


def is_number(cell: str) -> bool:
    return _IS_NUMBER.fullmatch(cell) is not None


def has_number(row: Row) -> bool:
    return any(map(_IS_NUMBER.fullmatch, row))


def _is_word(cell: str) -> bool:
    return cell not in MISSING and not _IS_NUMBER.fullmatch(cell)


def _holds_numbers(rows: Sequence[Row], column: int) -> bool:
    cells = [row[column] for row in rows if row[column] not in MISSING]
    return len(cells) >= _FEWEST and all(map(_IS_NUMBER.fullmatch, cells))


def is_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether a first row, which has no numbers, says what the columns are measured in."""
    words = [column for column, cell in enumerate(row) if _is_word(cell)]
    if any(_holds_numbers(below, column) for column in words):
        return True
    bracketed = [all(_IS_BRACKETED.fullmatch(each[column]) for column in words) for each in (row, *below)]
    return bool(words and below) and bracketed[0] and not any(bracketed[1:])


def find_totals(rows: Sequence[Row], is_whole: bool, mark: str) -> int | None:
    """The index of a row of totals or averages, among a file's last rows. `is_whole` if they are all of its rows."""
    numbers = [[_value(cell, mark) for cell in row] for row in rows]
    with_numbers = [index for index, row in enumerate(rows) if has_number(row)]
    if rows and len(cells := list(filter(None, rows[-1]))) == 1 < len(rows[-1]) and re.fullmatch(_IS_TOTAL, cells[0]):
        return len(rows) - 1 if not any(cells[0] in row for row in rows[:-1]) else None
    if not with_numbers:
        return None
    for column in range(len(rows[0])):
        marked = [index for index in with_numbers if re.fullmatch(_IS_SUMMARY, rows[index][column])]
        others = sorted(set(with_numbers) - set(marked))
        if not marked or not others:
            continue
        body = [rows[index] for index in others]
        words = [rows[index][column] for index in marked]
        says_total = any(re.search(_SAYS_TOTAL, word) for word in words)
        closes = marked[0] > others[-1] and len(set(words)) == len(words)  # unlike a class or a slice
        if not (says_total or closes):
            continue
        is_total = any(re.fullmatch(_IS_TOTAL, word) for word in words)
        if _holds_numbers(body, column) or (closes and (is_total or not is_whole)):
            return marked[0]
        if all(_sums_up(numbers, index, others, bool(re.search(_IS_MEAN, rows[index][column]))) for index in marked):
            return marked[0]
    *others, last = with_numbers
    return last if _is_unnamed_total(rows[last], [rows[index] for index in others], is_whole, mark) else None


def _is_unnamed_total(row: Row, body: Sequence[Row], is_whole: bool, mark: str) -> bool:
    """A last row of sums, whose heading is blank or in a language not listed above."""
    if len(body) <= _FEWEST:
        return False
    is_odd = _has_gap(row, body) or any(_is_word(c) and _holds_numbers(body, i) for i, c in enumerate(row))
    verdicts = []
    for column, cell in enumerate(row):
        terms = [value for each in body if (value := _value(each[column], mark))]
        if (total := _value(cell, mark)) is not None and len(terms) >= _FEWEST:
            is_sum = _is_near(total, sum(terms)) if is_whole else min(terms) > 0 and total >= sum(terms)
            verdicts.append(is_sum)
            is_odd |= is_whole and is_sum and len(terms) >= _MANY and _is_precise(total)
    return is_odd and bool(verdicts) and (all(verdicts) if is_whole else any(verdicts))


def _has_gap(row: Row, body: Sequence[Row]) -> bool:
    return any(not cell and all(each[column] for each in body) for column, cell in enumerate(row))


def _sums_up(numbers: Sequence[Sequence[float | None]], index: int, others: Sequence[int], is_mean: bool) -> bool:
    """Whether a row holds the sums, or the means, of all the other rows or of the run of them just above it."""
    start, unmarked = index, set(others)
    while start - 1 in unmarked:
        start -= 1
    for group in (others, range(start, index)):
        verdicts = []
        for column, shown in enumerate(numbers[index]):
            terms = [value for each in group if (value := numbers[each][column]) is not None]
            if shown is not None and len(terms) >= _FEWEST:
                verdicts.append(shown not in terms and _is_near(shown, sum(terms) / (len(terms) if is_mean else 1)))
                if verdicts[-1] and _is_precise(shown):
                    return True
        if verdicts and all(verdicts):
            return True
    return False


def _is_precise(value: float) -> bool:
    """Whether it has too many digits to match by chance."""
    return value % 1 != 0 and len(str(value).strip("-0.").replace(".", "")) >= 3


def _is_near(shown: float, exact: float) -> bool:
    """Whether `shown` is `exact`, perhaps rounded to no fewer than three digits."""
    return math.isclose(shown, exact, rel_tol=1e-9) or (
        math.isfinite(exact) and any(shown == float(f"{exact:.{digits}g}") for digits in range(3, 10))
    )


def _value(cell: str, mark: str) -> float | None:
    if not cell[-1:].isdigit():
        return None
    try:
        value = float(cell.replace(".", "").replace(",", ".") if mark == "," else cell.replace(",", ""))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
